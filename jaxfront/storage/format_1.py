"""From format 1, a dump of records by their class and field names, to a document of format 2."""

from typing import Any

import numpy as np

from jaxfront.fitting.primitives import from_format_1
from jaxfront.storage.schema import Document

_TYPES: dict[str, dict[str, Any]] = {
    "Real": {"type": "real", "step": None},
    "Integer": {"type": "integer", "step": 1},
    "Levels": {"type": "levels"},
    "Categorical": {"type": "categorical"},
    "AtMost": {"type": "at most"},
    "AtLeast": {"type": "at least"},
    "Linear": {"type": "linear"},
    "Link": {"type": "softplus"},
    "HeldOut": {"type": "latent moments"},
    "Support": {"type": "latent limits"},
}


def migrated(dump: Document) -> Document:
    """The same rows, space, constraints, formulas and processes. Format 1 did not record the options."""
    model = _plain(dump)
    parameters = zip(model["space"]["names"], model["space"]["kinds"], strict=True)
    objectives = zip(model["objectives"], model["maximize"], model["sources"], strict=True)
    return {
        "parameters": [{"name": name, **kind} for name, kind in parameters],
        "objectives": [
            {
                "name": name,
                "maximize": maximize,
                "formula": None if isinstance(source, int) else from_format_1(source["steps"]).steps,
            }
            for name, maximize, source in objectives
        ],
        "constraints": model["constraints"],
        "rows": {"labels": model["row_labels"], "settings": model["settings"], "objectives": model["y"]},
        "options": {},
        "precision": model["precision"],
        "notes": model["notes"],
        "columns": [_column(output) for output in model["outputs"]],
        "highest_risk": None,
    }


def _plain(value: Any) -> Any:
    """`value` with each record as the mapping of its fields."""
    match value:
        case {"record": name, "fields": fields}:
            return _TYPES.get(name, {}) | {key: _plain(field) for key, field in fields.items()}
        case {"mapping": mapping}:
            return mapping
        case tuple():
            return tuple(map(_plain, value))
    return value


def _column(output: Document) -> Document:
    posterior = output["posterior"]
    return {
        "name": output["name"],
        "values": output["values"],
        "limits": (-np.inf, np.inf),
        "stated_noise_std": None,
        "link": output["link"],
        "process": posterior | {"kernel": ("se", "matern52")[int(posterior["kernel"])], "trend": None},
        # Its process was stored with the variance already widened.
        "doubt": {"type": "widening", "gain": 1.0, "optimism": 1.0, "ceiling": 0.0, **output["extrapolation"]},
        "noise": {
            "latent_variance": output["noise"],
            "stated_std": 0.0,
            "log_level": None,
            "average_std": output["noise_std"],
            # Its Student-t errors were scaled to have the Gaussian's 95% interval.
            "degrees_of_freedom": np.inf,
        },
        "held_out": output["held_out"] | {"noise": output["noise"] + 0 * output["values"]},
        "r2": output["r2"],
        "predictable": output["predictable"],
        "converged": output["converged"],
        "support": output["support"],
        "outliers": {"rows": np.zeros(0, int), "expected": np.zeros(0), "kept": np.zeros(0, bool)},
    }
