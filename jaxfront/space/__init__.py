"""Parameters, their names, and the region that a search may visit."""
