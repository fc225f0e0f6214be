"""The parts of `suggest` and `optimize`."""
