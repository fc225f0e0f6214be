"""The steps behind `fit`, from a checked study down to one column's calibrated process."""
