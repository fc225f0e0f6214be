"""Format 2: a model as a document of what the user gave and of named fitted values.

The keys written here are the format, and the records behind them may change freely. To change a key or its meaning,
raise `FORMAT` and add a migration like `format_1`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxfront.core.covariance import KERNELS
from jaxfront.core.doubt import Doubt
from jaxfront.core.formula import Formula
from jaxfront.core.link import Link
from jaxfront.core.noise import Noise
from jaxfront.core.posterior import Posterior
from jaxfront.core.scatter import Scatter
from jaxfront.core.support import Support
from jaxfront.core.trend import Trend
from jaxfront.model.model import FunctionResult, Model
from jaxfront.model.output import Expected, Output
from jaxfront.space.constraints import AtLeast, AtMost, Between, Linear
from jaxfront.space.parameters import Categorical, Integer, Levels, Real
from jaxfront.space.space import Space

FORMAT = 2
Document = Mapping[str, Any]

# Small records by their name in the file, with the keys that they are stored under and built from.
_FLAT: dict[str, tuple[type, tuple[str, ...]]] = {
    "real": (Real, ("low", "high", "log", "step")),
    "integer": (Integer, ("low", "high", "log", "step")),
    "levels": (Levels, ("values", "log")),
    "categorical": (Categorical, ("labels",)),
    "at most": (AtMost, ("column", "value")),
    "at least": (AtLeast, ("column", "value")),
    "between": (Between, ("column", "low", "high")),
    "linear": (Linear, ("coefficients", "equals", "at_most", "at_least")),
    "softplus": (Link, ("shift", "scale", "width", "origin", "end", "edge")),
    "widening": (Doubt, ("gain", "optimism", "ceiling", "low", "high", "rate")),
    "terms": (Trend, ("waves", "left", "right", "amplitudes")),
    "latent moments": (Expected, ("mean", "variance", "noise")),
    "sum of squares": (Scatter, ("weights", "slopes", "floor")),
    "latent limits": (Support, ("variance", "low", "high")),
}


def document_of(model: Model) -> Document:
    """All of `model`, as JSON values and arrays."""
    parameters = zip(model.parameters, model.space.kinds, strict=True)
    objectives = zip(model.objectives, model.maximize, model.sources, strict=True)
    return {
        "parameters": [{"name": name, **_flat(kind)} for name, kind in parameters],
        "objectives": [
            {"name": name, "maximize": maximize, "formula": source.steps if isinstance(source, Formula) else None}
            for name, maximize, source in objectives
        ],
        "constraints": [_flat(constraint) for constraint in model.constraints],
        "rows": {"labels": model.row_labels, "settings": model.settings, "objectives": model.y},
        "options": model.options,
        "precision": model.precision,
        "notes": model.notes,
        "columns": [_column(output) for output in model.outputs],
        "highest_risk": model.highest_risk,
        "known": [
            {"name": name, "formula": known.formula.steps, "values": known.values}
            for name, known in model.known.items()
        ],
        "targets": dict(model.targets),
        "optimised": model.optimised,
        "uncontrolled": [{"name": name, "values": values.tolist()} for name, values in model.uncontrolled.items()],
    }


def model_of(document: Document) -> Model:
    """The inverse of `document_of`. It raises if the arrays do not fit together."""
    parameters = document["parameters"]
    objectives = document["objectives"]
    modelled = [column["name"] for column in document["columns"]]
    model = Model(
        space=Space(names=tuple(p["name"] for p in parameters), kinds=tuple(map(_record, parameters))),
        objectives=tuple(objective["name"] for objective in objectives),
        maximize=np.array([objective["maximize"] for objective in objectives], bool),
        row_labels=document["rows"]["labels"],
        settings=document["rows"]["settings"],
        y=document["rows"]["objectives"],
        outputs=tuple(map(_output, document["columns"])),
        sources=tuple(Formula(o["formula"]) if o["formula"] else modelled.index(o["name"]) for o in objectives),
        constraints=tuple(map(_record, document["constraints"])),
        precision=document["precision"],
        notes=document["notes"],
        options=document["options"],
        highest_risk=document["highest_risk"],
        known={k["name"]: FunctionResult(Formula(k["formula"]), k["values"]) for k in document.get("known", ())},
        targets=document.get("targets", {}),
        optimised=document.get("optimised"),
        uncontrolled={factor["name"]: _factor(factor["values"]) for factor in document.get("uncontrolled", ())},
    )
    _check_shapes(model)
    return model


def _factor(values: Sequence[object]) -> np.ndarray:
    return np.array(values, None if all(type(value) in (int, float) for value in values) else object)


def _flat(record: object) -> Document:
    name, keys = next((name, keys) for name, (kind, keys) in _FLAT.items() if type(record) is kind)
    return {"type": name, **{key: getattr(record, key) for key in keys}}


def _record(document: Document) -> Any:
    kind, keys = _FLAT[document["type"]]
    return kind(**{key: document[key] for key in keys})


def _column(output: Output) -> Document:
    return {
        "name": output.name,
        "values": output.values,
        "limits": output.limits,
        "stated_noise_std": output.stated_noise,
        "link": _flat(output.link),
        "process": _process(output.posterior),
        "doubt": _flat(output.doubt),
        "noise": {
            "latent_variance": output.noise.variance,
            "stated_std": output.noise.stated,
            "log_level": output.noise.log_level and _process(output.noise.log_level),
            "average_std": output.noise_std,
            "degrees_of_freedom": output.tails,
        },
        "held_out": _flat(output.held_out),
        "r2": output.r2,
        "predictable": output.predictable,
        "converged": output.converged,
        "support": _flat(output.support),
        "outliers": {"rows": output.outliers, "expected": output.expected, "kept": output.outliers_kept},
        "scatter": output.scatter and _flat(output.scatter),
    }


def _output(column: Document) -> Output:
    noise = column["noise"]
    return Output(
        name=column["name"],
        values=column["values"],
        limits=column["limits"],
        stated_noise=column["stated_noise_std"],
        link=_record(column["link"]),
        posterior=_posterior(column["process"]),
        doubt=_record(column["doubt"]),
        noise=Noise(
            variance=noise["latent_variance"],
            stated=noise["stated_std"],
            log_level=noise["log_level"] and _posterior(noise["log_level"]),
        ),
        noise_std=noise["average_std"],
        tails=noise["degrees_of_freedom"],
        held_out=_record(column["held_out"]),
        r2=column["r2"],
        predictable=column["predictable"],
        converged=column["converged"],
        support=_record(column["support"]),
        outliers=column["outliers"]["rows"],
        expected=column["outliers"]["expected"],
        outliers_kept=column["outliers"]["kept"],
        scatter=_record(column["scatter"]) if column.get("scatter") else None,
    )


def _process(posterior: Posterior) -> Document:
    return {
        "kernel": KERNELS[int(posterior.kernel)],
        "lengthscale": posterior.lengthscale,
        "variance": float(posterior.variance),
        "constant": float(posterior.constant),
        "centres": posterior.centres,
        "weights": posterior.weights,
        "root": posterior.root,
        "trend": posterior.trend and _flat(posterior.trend),
    }


def _posterior(process: Document) -> Posterior:
    return Posterior(
        kernel=np.asarray(KERNELS.index(process["kernel"]), np.int32),
        lengthscale=process["lengthscale"],
        variance=np.asarray(process["variance"], float),
        constant=np.asarray(process["constant"], float),
        centres=process["centres"],
        weights=process["weights"],
        root=process["root"],
        trend=process["trend"] and _record(process["trend"]),
    )


def _check_shapes(model: Model) -> None:
    n = len(model.row_labels)
    features = len(model.space.encoding.source)
    shapes: list[tuple[np.ndarray, tuple[int, ...]]] = [
        (model.settings, (n, len(model.parameters))),
        (model.y, (n, len(model.objectives))),
    ]
    shapes += [(known.values, (n,)) for known in model.known.values()]
    shapes += [(values, (n,)) for values in model.uncontrolled.values()]
    for output in model.outputs:
        shapes += [(part, (n,)) for part in (output.values, *output.held_out)]
        shapes += [(part, output.values[output.outliers].shape) for part in (output.expected, output.outliers_kept)]
        if output.scatter is not None:
            rank = output.scatter.weights.shape[-1]
            shapes.append((output.scatter.weights, (len(output.posterior.weights), rank)))
            shapes.append((output.scatter.slopes, (features + 1, rank)))
        for posterior in filter(None, [output.posterior, output.noise.log_level]):
            r = len(posterior.weights)
            shapes += [
                (posterior.lengthscale, (features,)),
                (posterior.centres, (r, features)),
                (posterior.root, (r, r)),
            ]
            if posterior.trend is not None:
                waves, left, right, amplitudes = posterior.trend
                shapes += [(part, (features + 1, left.shape[1])) for part in (left, right)]
                shapes.append((waves, (features + 1, len(amplitudes) - left.shape[1])))
    if any(array.shape != shape for array, shape in shapes):
        raise ValueError("its arrays do not fit together")
