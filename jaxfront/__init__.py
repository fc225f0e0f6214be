"""From a table of evaluations to a dense, denoised Pareto front and a decision."""

import lazy_loader

# The names stand in `__init__.pyi`. Loading them on first use keeps JAX out of `jaxfront --help`.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
