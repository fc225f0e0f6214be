"""Problems over `widened_features`, so that tables with different numbers of parameters share their programs."""

from dataclasses import dataclass, field
from operator import itemgetter

import jax
import numpy as np
from jax import Array

from jaxfront.core.encoding import Encoding
from jaxfront.core.formula import Formula
from jaxfront.core.offsets import Offsets
from jaxfront.core.posterior import Posterior
from jaxfront.core.scatter import Scatter
from jaxfront.core.search import Problem
from jaxfront.core.trend import Trend
from jaxfront.execution.padding import widened_features, widened_posteriors
from jaxfront.execution.precision import Tree
from jaxfront.model.model import Model
from jaxfront.model.specification import passing_of

_FEW_CENTRES = 128  # with more, the padding soon costs more than compiling does


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Narrow:
    """A problem that takes `widened_features` and reads only its own."""

    problem: Problem
    features: int = field(metadata={"static": True})

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """The problem at features `x` (q, width)."""
        return self.problem(x[:, : self.features])


def widened_problem(model: Model, problem: Problem) -> Problem:
    """A `problem` of `model` that takes `widened_features`."""
    if shares_programs(model):
        return widened_parts(problem)
    return Narrow(problem=problem, features=len(model.space.encoding.source))


def shares_programs(model: Model) -> bool:
    """Whether `widened_parts` suits `model`. A formula is code of its own, and padding costs float32 digits."""
    passing = passing_of(model)
    sources = model.sources if passing is None else (*model.sources, *passing.sources)
    is_small = all(len(output.posterior.weights) <= _FEW_CENTRES for output in model.outputs)
    return is_small and model.precision == "float64" and not any(isinstance(source, Formula) for source in sources)


def widened_parts(tree: Tree) -> Tree:
    """`tree`, which holds no formula, with the same shapes for any number of features up to the same width."""
    records = Posterior, Offsets, Scatter, Encoding
    return jax.tree.map(_widened, tree, is_leaf=lambda node: isinstance(node, records))


def _widened(node: object) -> object:
    match node:
        case Posterior(lengthscale=lengthscale) if lengthscale.ndim > 1:
            members = [_widened(jax.tree.map(itemgetter(i), node)) for i in range(len(lengthscale))]
            return jax.tree.map(lambda *leaves: np.stack(leaves), *members)
        case Posterior():
            # With a trend of no terms, outputs with and without one have the same shapes too.
            no_terms = np.zeros((len(node.lengthscale) + 1, 0))
            trend = node.trend or Trend(waves=no_terms, left=no_terms, right=no_terms, amplitudes=np.zeros(0))
            return widened_posteriors(node._replace(trend=trend))
        case Offsets():
            return jax.tree.map(widened_features, node)
        case Scatter():
            return node._replace(slopes=np.vstack([widened_features(node.slopes[:-1].T).T, node.slopes[-1]]))
        case Encoding():
            return None
    return node
