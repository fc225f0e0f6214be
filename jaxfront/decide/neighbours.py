"""Which sum gives each objective of a model around many points."""

from functools import partial

import numpy as np

from jaxfront.core.around import Around, Path, around, stage_count, with_centre
from jaxfront.core.interpolation import LARGEST_GAP, STAGE_SIZE, Stages, skeleton_stages
from jaxfront.core.neighbourhood import has_product_form, product_factor
from jaxfront.core.offsets import Offsets
from jaxfront.core.posterior import Posterior
from jaxfront.execution import devices
from jaxfront.execution.padding import widened_features
from jaxfront.execution.tiling import run
from jaxfront.model.model import Model
from jaxfront.model.output import Output

_PRODUCT_SPEEDUP = 8  # over the direct sum, at the least
_ACCELERATOR_SPEEDUP = 1000
# The product form is so cheap that a skeleton helps only if nearly every point will pass, which takes a gap this small.
_PRODUCT_GAP = 1e-4
_FACTOR_PAYS = 4e9  # terms from which the product's factor is computed once, by a program of its own


def plan_around(model: Model, offsets: Offsets, x: np.ndarray) -> Around:
    """The sums of `model` under `offsets`, for features like `x` (q, D)."""
    return around(model.surrogate, offsets, plan_paths(model, offsets, x))


def plan_paths(model: Model, offsets: Offsets, x: np.ndarray) -> dict[int, Path]:
    """Each modelled objective's path, by its position."""
    outputs = enumerate(model.objective_outputs)
    return {j: _plan(output, offsets, x, model.precision) for j, output in outputs if output is not None}


def path_name(path: Path | None) -> str:
    """How an objective is summed, in words."""
    if path is None:
        return "exact"
    name = "product" if path.product else "direct"
    return name if path.stages is None else f"{name} on a skeleton"


def _plan(output: Output, offsets: Offsets, x: np.ndarray, precision: str) -> Path:
    posterior = output.posterior
    product = offsets.gain is None and bool(has_product_form(posterior, x, offsets.shift, precision))
    stages = _useful_stages(posterior, offsets, x, precision, product=product)
    factor = None
    if product and stages is None and len(x) * len(offsets.shift) * len(posterior.weights) > _FACTOR_PAYS:
        factor = run(product_factor, posterior, with_centre(offsets).shift, precision=precision)
    return Path(posterior=posterior, link=output.link, product=product, stages=stages, factor=factor)


def _useful_stages(
    posterior: Posterior, offsets: Offsets, x: np.ndarray, precision: str, *, product: bool
) -> Stages | None:
    """A skeleton, if it is likely to save time. Accuracy does not rest on this choice."""
    samples = len(offsets.shift)
    centres = len(posterior.weights)
    terms = float(len(x) * samples * centres)
    if product:
        terms /= _PRODUCT_SPEEDUP
    if not devices.on_cpu():
        terms /= _ACCELERATOR_SPEEDUP
    count = stage_count(terms, samples)
    if product:
        # Mixing in a node costs as much as summing over a centre.
        count = min(count, max(centres // (2 * STAGE_SIZE), 2))
    if not count:
        return None
    scaled = widened_features(offsets.widest(x) / posterior.lengthscale)
    stages: Stages = run(partial(skeleton_stages, stages=count), scaled, posterior.kernel, precision=precision)
    return stages if stages.gap[-1] < (_PRODUCT_GAP if product else LARGEST_GAP) else None
