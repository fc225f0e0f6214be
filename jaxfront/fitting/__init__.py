"""From columns to a model: links, priors, inference and large tables."""
