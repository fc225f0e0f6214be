"""The fitted model: its predictions, their validation and support, and batches of models."""
