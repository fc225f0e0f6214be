"""`jaxfront predict`: from a saved model and some settings to predictions."""

import sys
from argparse import Namespace

import numpy as np

from jaxfront.cli.settings import read_settings, tell
from jaxfront.cli.study import is_model, saved_study
from jaxfront.decide.outlook import outlook, shown_columns
from jaxfront.interface.display import frame
from jaxfront.space.region import RECORDING_SLACK, make_region
from jaxfront.tables.write import csv_text


def run(arguments: Namespace) -> None:
    """Print each setting with its predictions as CSV. All else goes to standard error."""
    path = arguments.model.expanduser()
    if path.exists() and not is_model(path):
        raise ValueError(f"{path} is not a saved model. Give the model.npz of analyze, then the settings.")
    model = saved_study(path, arguments).model()
    space = model.space
    settings = space.settings(read_settings(arguments.settings, space, arguments, "settings", arguments.sheet))
    if not len(settings):
        raise ValueError(f"{arguments.settings} has no row that gives every parameter.")
    names = shown_columns(model)
    seen = outlook(model, settings, names)
    bands = seen.bands()
    parts = {
        "": bands.mean,
        " std": seen.prediction.std,
        " low": bands.low,
        " high": bands.high,
        " next low": bands.next_low,
        " next high": bands.next_high,
    }
    predicted = [
        {name + suffix: values[:, k] for suffix, values in parts.items() if not (suffix and seen.is_risk[k])}
        for k, name in enumerate(names)
    ]
    chance = {} if seen.probability is None else {"probability": seen.probability}
    sys.stdout.write(csv_text(frame(space.columns(settings), *predicted, chance, {"supported": seen.supported})))
    for warning in model.warnings:
        tell(warning)
    if doubtful := len(settings) - int(seen.supported.sum()):
        tell(f"The model should not be believed at {doubtful:,} of {len(settings):,} settings: see 'supported'.")
    region = make_region(space, model.constraints)
    kept = region.system.holds(settings, equality_slack=RECORDING_SLACK, inequality_slack=RECORDING_SLACK)
    if region.constraints and not kept.all():
        tell(f"Take care: {np.count_nonzero(~kept):,} of {len(settings):,} settings do not keep to {region}.")
