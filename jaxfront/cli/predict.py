"""`jaxfront predict`: from a saved model and some settings to predictions."""

import sys
from argparse import Namespace

from jaxfront.cli.settings import read_settings, tell
from jaxfront.cli.study import is_model, saved_study
from jaxfront.decide.outlook import outlook, shown_columns
from jaxfront.interface.display import frame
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
    low, high = seen.prediction.interval()
    next_low, next_high = seen.prediction.interval(noise=True)
    parts = {
        "": seen.prediction.mean,
        " std": seen.prediction.std,
        " low": low,
        " high": high,
        " next low": next_low,
        " next high": next_high,
    }
    predicted = [{name + suffix: values[:, k] for suffix, values in parts.items()} for k, name in enumerate(names)]
    chance = {} if seen.probability is None else {"probability": seen.probability}
    sys.stdout.write(csv_text(frame(space.columns(settings), *predicted, chance, {"supported": seen.supported})))
    for warning in model.warnings:
        tell(warning)
    if doubtful := len(settings) - int(seen.supported.sum()):
        tell(f"The model should not be believed at {doubtful:,} of {len(settings):,} settings: see 'supported'.")
