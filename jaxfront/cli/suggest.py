"""`jaxfront suggest`: from a table or a saved model to the next rows."""

import sys
from argparse import Namespace
from textwrap import indent

import numpy as np

from jaxfront.cli.settings import dialled, read_settings, tell
from jaxfront.cli.study import study_of
from jaxfront.cli.values import fixed_values, numbers_by_name
from jaxfront.decide.outlook import outlook, shown_columns
from jaxfront.experiments.design import space_filling, starting_rows
from jaxfront.experiments.suggest import suggest
from jaxfront.interface.arguments import checked_level
from jaxfront.interface.digits import estimate_text, range_text
from jaxfront.interface.display import frame, percent
from jaxfront.model.model import Model
from jaxfront.model.specification import chance
from jaxfront.report.words import column_digits
from jaxfront.space.region import make_region
from jaxfront.tables.dataset import Dataset
from jaxfront.tables.write import csv_text

_LOST_CHANCE = 0.1


def run(arguments: Namespace) -> None:
    """Print the settings to measure next as CSV. All else goes to standard error."""
    level = 0 if arguments.level is None else checked_level(arguments.level)
    study = study_of(arguments)
    source = study.source
    space = source.space
    ref = numbers_by_name(arguments.ref, source.objectives, "objectives")
    fixed = fixed_values(arguments.fixed, space)
    candidates = arguments.candidates and read_settings(arguments.candidates, space, arguments, "candidates")
    model = None
    if isinstance(source, Dataset) and source.measured.min() < starting_rows(space):
        source.require_ranges()
        counts = f"A model needs {starting_rows(space)} measured rows and has {source.measured.min()}"
        tell(f"{counts}, so these settings spread over the space:", indent(str(space), "  "), *source.table.notes)
        region = make_region(space, source.constraints, fixed=fixed, candidates=candidates)
        rows = {name: source.table[name] for name in space.names}
        taken = space.settings(rows)
        points = space_filling(
            space,
            arguments.count,
            pending=rows,
            constraints=region.constraints,
            fixed=fixed,
            candidates=candidates,
            seed=arguments.seed,
        )
    else:
        model = study.model()
        tell(model.summary())
        region = make_region(space, model.constraints, fixed=fixed, candidates=candidates)
        taken = model.settings
        points = suggest(
            model,
            arguments.count,
            method=arguments.method,
            ref=ref,
            fixed=fixed,
            candidates=candidates,
            seed=arguments.seed,
        )
    exact = space.settings(points)
    settings = dialled(region, exact, taken)
    if model is not None:
        # Rounding may cross a limit on a formula, or on a column of which the model is sure.
        crossed = chance(model, settings) < chance(model, exact) - _LOST_CHANCE
        settings[crossed] = exact[crossed]
    sys.stdout.write(csv_text(frame(space.columns(settings))))
    sys.stdout.flush()
    if model is not None and len(settings):
        tell(*_expectations(model, settings, level))


def _expectations(model: Model, settings: np.ndarray, level: float) -> list[str]:
    """A line on each of `settings` (q, d): its predictions, the range of its run, and its chance against `level`."""
    names = shown_columns(model)
    seen = outlook(model, settings, names)
    bands = seen.bands()
    digits = column_digits(model)
    lines = ["", "What to expect of each setting, with the range that holds 95% of runs:"]
    for i in range(len(settings)):
        parts = []
        for k, name in enumerate(names):
            low = bands.next_low[i, k]
            high = bands.next_high[i, k]
            mean = estimate_text(bands.mean[i, k], high - low, digits[name])
            run = range_text(low, high, digits[name])
            if seen.is_risk[k]:
                parts.append(f"risk of failure {percent(bands.mean[i, k])}")
            else:
                parts.append(f"{name} = {mean}" if run == mean else f"{name} = {mean} ({run})")
        if seen.probability is not None:
            parts.append(f"chance of meeting the constraints {percent(seen.probability[i])}")
            if seen.probability[i] < level:
                parts[-1] += f", below the level of {percent(level)}"
        lines.append(f"  {i + 1}: {'; '.join(parts)}")
    return lines
