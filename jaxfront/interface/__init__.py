"""What every public call shares: checks of its arguments, the largest sizes, and the display of results."""
