"""From a model to a decision in one call, in words and as a page."""

from jaxfront.report.analysis import Analysis, make_analysis
from jaxfront.report.page import write_report

__all__ = ["Analysis", "make_analysis", "write_report"]
