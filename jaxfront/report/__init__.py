"""From a model to a decision in one call, in words and as a page."""

from jaxfront.report.analysis import Analysis, make_analysis

__all__ = ["Analysis", "make_analysis"]
