"""The dense Pareto front, its uncertainty, and hypervolume."""
