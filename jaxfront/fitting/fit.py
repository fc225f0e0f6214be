"""From arrays or named columns to a `Model`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jaxfront.fitting.study import Study, fit_studies, plan_study
from jaxfront.interface.arguments import is_frame, is_series, numbers
from jaxfront.interface.sizes import MAX_OUTPUTS, MAX_PARAMETERS, MAX_ROWS, within
from jaxfront.model.batch import Batch, attempt, gathered
from jaxfront.model.model import Model
from jaxfront.space.constraints import Constraint, Linear
from jaxfront.space.inference import make_space
from jaxfront.space.names import maximize_flags
from jaxfront.space.space import default_names


def fit(x: Any, y: Any, *, bounds: Any = None, maximize: Any = False, **options: Any) -> Model:
    """Fit one Gaussian process to each objective.

    Args:
        x: (n, d) parameters, an array or a DataFrame. Unnamed columns are called x1, x2, …
        y: (n, m) objectives, called y1, y2, … unless a DataFrame. NaN is "not measured".
        bounds: one (low, high) per parameter. The default is the data's range. Rows outside are still used.
        maximize: a bool, one per objective, or the names of the maximised ones.
        space: kinds by name, such as `Integer(1, 8)`, `Real(0.01, 10, log=True)` or a list of values.
        kernel: "se", "matern52", or "auto" to choose for each objective by the evidence.
        link: "auto" lets a skewed objective of one sign take a log-like link; "identity" does not.
        calibrate: whether to widen the uncertainty until it covers held-out rows.
        noise_std: a number per objective, which is then not learned; or one per row, (n,) or (n, m), to which
            the fit adds whatever more noise it finds.
        limits: what is physically possible, as (low, high) by objective. No result passes them.
        known: formulas by objective, each from one setting by name to a number, in `jax.numpy`.
        constraints: a list of `AtMost`, `AtLeast` and `Linear`, which fronts and suggestions honour.
        start: an earlier model of the same parameters, for a quick refit.
        precision: "float64", "float32", or "auto" for float64 wherever the device has it.
        seed: for the folds, and the subsets of a large table.

    >>> x = np.linspace(-1, 2, 25)
    >>> model = fit(x, np.column_stack([x**2, (x - 1) ** 2]))
    >>> model.objectives, model.converged
    (('y1', 'y2'), True)
    """
    return _fitted(array_study(x, y, bounds=bounds, maximize=maximize, **options))


def fit_many(xs: Iterable[Any], ys: Iterable[Any], *, start: Any = None, **options: Any) -> Batch[Model]:
    """`fit` for many studies with the same options, as one batched computation. Their row counts may differ.

    The result is a sequence of models that the analyses accept whole. A study that cannot be fitted is None in it,
    with a warning and its message in `.errors`. `start` is one earlier model, or one for each study.

    >>> x = np.linspace(0, 1, 10)
    >>> len(fit_many([x, x[:8]], [3 * x, x[:8] ** 2]))
    2
    """
    if 0 < getattr(xs, "ndim", 0) < 3 and getattr(xs, "dtype", None) != np.dtype(object):
        raise ValueError(
            "xs is one table; expected a list with a table for each study, or an array (studies, rows, parameters). "
            "If they share it, write [x] * len(ys)."
        )
    xs, ys = list(xs), list(ys)
    starts = list(start) if isinstance(start, Sequence) else [start] * len(xs)
    for name, given in (("ys", ys), ("start", starts)):
        if len(given) != len(xs):
            raise ValueError(f"xs holds {len(xs)} studies but {name} holds {len(given)}; expected the same number.")
    # Every study reads the options, and the first would use an iterator up.
    options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
    planned = [attempt(array_study, x, y, start=s, **options) for x, y, s in zip(xs, ys, starts, strict=True)]
    fitted = iter(fit_studies([study for study in planned if isinstance(study, Study)]))
    return gathered([next(fitted) if isinstance(study, Study) else study for study in planned], {})


def fit_columns(
    columns: Mapping[str, np.ndarray],
    *,
    parameters: Sequence[str],
    objectives: Sequence[str],
    maximize: Sequence[bool],
    **options: Any,
) -> Model:
    """`fit` for a table's columns (n,) by name, with the parameters' kinds inferred where they are not stated."""
    return _fitted(_study(columns, parameters, objectives, maximize, infer=True, **options))


def array_study(x: Any, y: Any, *, maximize: Any = False, **options: Any) -> Study:
    """What `fit` fits."""
    inputs, outputs = _named(x, "x", MAX_PARAMETERS), _named(y, "y", MAX_OUTPUTS)
    rows = [len(next(iter(side.values()))) for side in (inputs, outputs)]
    if rows[0] != rows[1]:
        raise ValueError(f"x has {rows[0]} rows but y has {rows[1]}; expected the same number, one per evaluation.")
    for name in inputs.keys() & outputs.keys():
        if not np.array_equal(inputs[name], outputs[name]):
            raise ValueError(f"x and y both have a column {name!r}, with different values. Rename one.")
    objectives = [*dict.fromkeys([*outputs, *(options.get("known") or ())])]
    return _study(inputs | outputs, [*inputs], objectives, maximize_flags(maximize, objectives), infer=False, **options)


def _study(
    columns: Mapping[str, np.ndarray],
    parameters: Sequence[str],
    objectives: Sequence[str],
    maximize: Sequence[bool],
    *,
    infer: bool,
    bounds: Any = None,
    space: Any = None,
    constraints: Constraint | Sequence[Constraint] | None = None,
    **options: Any,
) -> Study:
    inputs = {name: columns[name] for name in parameters}
    rows = max(map(len, inputs.values()), default=0)
    if inputs and rows < 2:
        raise ValueError(f"There {('are no rows', 'is only one row')[rows]}; a model needs at least 2 rows.")
    within(rows, MAX_ROWS, "rows", "Fit a random sample of them.")
    constraints = [constraints] if isinstance(constraints, Constraint) else list(constraints or ())
    summed = [name for c in constraints if isinstance(c, Linear) for name in c.coefficients]
    made = make_space(inputs, bounds, space, infer=infer, summed=summed)
    return plan_study(made, made.settings(inputs), columns, objectives, maximize, constraints=constraints, **options)


def _fitted(study: Study) -> Model:
    (model,) = fit_studies([study])
    if isinstance(model, Exception):
        raise model
    return model


def _named(given: Any, letter: str, most: int) -> dict[str, np.ndarray]:
    """The columns of an array or a DataFrame: floats, or objects for a DataFrame's text and categories."""
    if is_series(given) and given.name is not None:
        given = given.to_frame()
    if isinstance(given, Mapping):
        import pandas as pd

        given = pd.DataFrame(given)
    if is_frame(given) and not all(isinstance(name, int) for name in given.columns):
        if given.columns.has_duplicates:
            raise ValueError(f"{letter} has two columns called {given.columns[given.columns.duplicated()][0]!r}.")
        return {str(name): _frame_column(column, letter) for name, column in given.items()}
    table = numbers(given, letter)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or not table.shape[1]:
        raise ValueError(f"{letter} has shape {table.shape}; expected (rows, columns), with a row per evaluation.")
    within(table.shape[1], most, f"columns in {letter}", "Each row is one evaluation: is it transposed?")
    return dict(zip(default_names(letter, table.shape[1]), table.T, strict=True))


def _frame_column(column: Any, letter: str) -> np.ndarray:
    """Labels if it is declared as a category or holds only words; else numbers, where a stray word is an error."""
    import pandas as pd

    if column.dtype.kind == "O" and not (hashable := column.map(pd.api.types.is_hashable).to_numpy(bool)).all():
        row = hashable.argmin()
        raise ValueError(
            f"{letter} has {column.iloc[row]!r} for {column.name!r} in row {row}; expected a number or a label. "
            "Give each part a column, or turn it into text."
        )
    words = column.dtype.kind == "O" and pd.to_numeric(column, errors="coerce").isna().mean() > 0.5
    if letter == "x" and (words or column.dtype == "category" or column.dtype.kind == "b"):
        if column.isna().any():
            raise ValueError(f"x has a blank for {column.name!r} in row {column.isna().argmax()}.")
        return column.to_numpy(object)
    return numbers(column, f"{column.name!r} in {letter}")
