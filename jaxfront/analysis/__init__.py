"""The public functions: they validate, convert units, select rows and raise errors."""
