"""`jaxfront suggest`: from a table to its next rows."""

import sys
from argparse import Namespace
from itertools import product
from textwrap import indent

import numpy as np

from jaxfront.cli.values import dataset_of, fixed_values, numbers_by_name
from jaxfront.experiments.design import space_filling, starting_rows
from jaxfront.experiments.suggest import suggest
from jaxfront.interface.display import frame
from jaxfront.space.constraints import is_on_column
from jaxfront.space.names import resolve
from jaxfront.space.space import Space
from jaxfront.tables.kinds import declared_labels
from jaxfront.tables.read import read_table
from jaxfront.tables.select import select
from jaxfront.tables.write import csv_text


def run(arguments: Namespace) -> None:
    """Print the settings to measure next as CSV. All else goes to standard error."""
    dataset = dataset_of(arguments)
    space = dataset.space
    ref = numbers_by_name(arguments.ref, dataset.objectives, "objectives")
    fixed = fixed_values(arguments.fixed, space)
    candidates = None if arguments.candidates is None else _candidates(arguments, space)
    measured = dataset.measured.min()
    needed = starting_rows(space)
    if measured >= needed:
        model = dataset.fit()
        _tell(model.summary())
        points = suggest(
            model,
            arguments.count,
            method=arguments.method,
            ref=ref,
            fixed=fixed,
            candidates=candidates,
            seed=arguments.seed,
        )
    else:
        dataset.require_ranges()
        _tell(f"A model needs {needed} measured rows and has {measured}, so these settings spread over the space:")
        _tell(indent(str(space), "  "), *dataset.table.notes)
        points = space_filling(
            space,
            arguments.count,
            pending={name: dataset.table[name] for name in space.names},
            constraints=[constraint for constraint in dataset.constraints if not is_on_column(constraint, space)],
            fixed=fixed,
            candidates=candidates,
            seed=arguments.seed,
        )
    sys.stdout.write(csv_text(frame(space.columns(space.settings(points)))))


def _tell(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)


def _candidates(arguments: Namespace, space: Space) -> dict[str, np.ndarray]:
    """The table's `--encoding` and `--decimal` apply only where needed, since this file may come from elsewhere."""
    for encoding, decimal in product((None, arguments.encoding), (None, arguments.decimal)):
        try:
            table = read_table(arguments.candidates, space.names, encoding=encoding, decimal=decimal)
            names = [resolve(name, table.names) for name in space.names]
            declared = declared_labels(dict(zip(names, space.kinds, strict=True)))
            table = select(table, parameters=names, outputs=(), declared=declared)
            break
        except ValueError as error:
            problem = error
    else:
        raise ValueError(f"In the candidates: {problem}")
    for note in table.notes:
        _tell(f"In the candidates: {note}")
    return dict(zip(space.names, table.columns, strict=True))
