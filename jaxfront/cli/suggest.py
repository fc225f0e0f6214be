"""`jaxfront suggest`: from a table to its next rows."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from jaxfront.cli.values import dataset_of, fixed_values, numbers_by_name
from jaxfront.experiments.design import space_filling, starting_rows
from jaxfront.experiments.suggest import suggest
from jaxfront.interface.display import frame
from jaxfront.space.names import resolve
from jaxfront.space.space import Space
from jaxfront.tables.kinds import declared_labels
from jaxfront.tables.read import read_table
from jaxfront.tables.select import select
from jaxfront.tables.write import csv_text


def run(arguments: Namespace) -> None:
    """Print the settings to measure next as CSV. All else goes to standard error."""
    a = arguments
    dataset = dataset_of(a)
    space, ref = dataset.space, numbers_by_name(a.ref, dataset.objectives, "objectives")
    options = {"fixed": fixed_values(a.fixed, space), "candidates": _candidates(a.candidates, space), "seed": a.seed}
    if (measured := dataset.measured.min()) >= (needed := starting_rows(space)):
        model = dataset.fit()
        print(model.summary(), file=sys.stderr)
        points = suggest(model, a.count, method=a.method, ref=ref, **options)
    else:
        dataset.require_ranges()
        reason = f"A model needs {needed} measured rows and has {measured}, so these settings spread over the space:"
        print(
            reason, *(f"  {line}" for line in str(space).splitlines()), *dataset.table.notes, sep="\n", file=sys.stderr
        )
        pending = {name: dataset.table[name] for name in space.names}
        points = space_filling(space, a.count, pending=pending, constraints=dataset.constraints, **options)
    sys.stdout.write(csv_text(frame(space.columns(space.settings(points)))))


def _candidates(path: Path | None, space: Space) -> dict[str, Any] | None:
    if path is None:
        return None
    try:
        table = read_table(path, space.names)
        names = [resolve(name, table.names) for name in space.names]
        declared = declared_labels(dict(zip(names, space.kinds, strict=True)))
        table = select(table, parameters=names, outputs=(), declared=declared)
    except ValueError as error:
        raise ValueError(f"In the candidates: {error}") from None
    for note in table.notes:
        print(f"In the candidates: {note}", file=sys.stderr)
    return dict(zip(space.names, table.columns, strict=True))
