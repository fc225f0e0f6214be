"""From files, DataFrames and other tools' studies to a model."""
