"""What to measure next: first designs, the acquisition search and the whole loop."""
