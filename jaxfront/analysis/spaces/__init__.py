"""Parameters, the space that they span, and the part of it that a search may visit."""
