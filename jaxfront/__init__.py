"""From a table of evaluations to a Pareto front and a decision."""
