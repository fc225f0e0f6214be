"""From arrays or named columns to a `Model`."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Unpack

import numpy as np

from jaxfront.fitting.goals import checked_targets, refuse_two_goals
from jaxfront.fitting.inputs import named_columns
from jaxfront.fitting.options import FitOptions, constraints_in, shows_options, stated_kinds, with_defaults
from jaxfront.fitting.study import Study, fit_studies, plan_study
from jaxfront.fitting.uncontrolled import factor_names
from jaxfront.interface.arguments import Directions, TableLike
from jaxfront.interface.frames import as_pandas
from jaxfront.interface.sizes import MAX_OUTPUTS, MAX_PARAMETERS, MAX_ROWS, within
from jaxfront.model.batch import Batch, attempt, gathered
from jaxfront.model.model import Model
from jaxfront.space.constraints import Linear
from jaxfront.space.inference import make_space
from jaxfront.space.mixtures import can_keep, is_stated, mixtures
from jaxfront.space.names import listing, matches, maximize_flags
from jaxfront.space.parameters import Categorical, Integer
from jaxfront.space.space import Space


@shows_options
def fit(
    x: TableLike,
    y: TableLike,
    *,
    maximize: Directions = False,
    start: Model | None = None,
    **options: Unpack[FitOptions],
) -> Model:
    """Fit one Gaussian process to each objective.

    Args:
        x: (n, d) parameters, an array or a DataFrame. Unnamed columns are called x1, x2, …
        y: (n, m) objectives, called y1, y2, … unless a DataFrame. NaN is "not measured".
        maximize: a bool, one per objective, or the names of the maximised ones.
        start: an earlier model of the same parameters, for a quick refit.
        target: values by name. Each such objective is the distance from its value; the column is what is predicted.
        uncontrolled: columns of `x` that nobody sets, such as the day or the humidity. They are fitted and averaged
            over as they occur in the rows, count in the spread, and are no parameters of the model.
        bounds: one (low, high) per parameter. The default is the data's range. Rows outside are still used.
        space: kinds by name, such as `Integer(1, 8)`, `Real(0.01, 10, log=True)` or a list of values.
        kernel: "se", "matern52", or "auto" to weigh them, main effects and a quadratic by the evidence.
        link: "auto" lets a skewed objective of one sign take a log-like link; "identity" does not.
        calibrate: whether the uncertainty includes the doubt about the hyperparameters.
        noise_std: a number per objective, which is then not learned; or one per row, (n,) or (n, m), to which
            the fit adds whatever more noise it finds.
        noise: "constant", "varying" with the setting, or "auto" to let the evidence decide for each objective.
        outliers: "drop" leaves out the measurements that the other rows contradict; "keep" only names them.
        failed: the values that mark a failed run, such as ["failed", -999]; "" for a blank. By default, numbers
            that can only be such a code; [] for none. Fronts and suggestions keep out of where runs fail.
        mixtures: whether parameters that have the same sum in every row must keep it.
        limits: what is physically possible, as (low, high) by objective. No result passes them.
        known: formulas by objective, each from one setting by name to a number, in `jax.numpy`.
        constraints: a list of `AtMost`, `AtLeast`, `Between` and `Linear`, which fronts and suggestions honour.
        precision: "float64", "float32", or "auto" for float64 wherever the device has it.
        seed: for the folds, and the subsets of a large table.

    >>> x = np.linspace(-1, 2, 25)
    >>> model = fit(x, np.column_stack([x**2, (x - 1) ** 2]))
    >>> model.objectives, model.converged
    (('y1', 'y2'), True)
    """
    return _fitted(_array_study(x, y, maximize, start, with_defaults(options, fit)))


@shows_options
def fit_many(
    xs: Iterable[TableLike],
    ys: Iterable[TableLike],
    *,
    maximize: Directions = False,
    start: Model | Sequence[Model | None] | None = None,
    **options: Unpack[FitOptions],
) -> Batch[Model]:
    """`fit` for many studies with the same options, as one batched computation. Their row counts may differ.

    The result is a sequence of models that the analyses accept whole. A study that cannot be fitted is None in it,
    with a warning and its message in `.errors`. `start` is one earlier model, or one for each study.

    >>> x = np.linspace(0, 1, 10)
    >>> len(fit_many([x, x[:8]], [3 * x, x[:8] ** 2]))
    2
    """
    options = with_defaults(options, fit_many)
    xs = as_pandas(xs)
    if 0 < getattr(xs, "ndim", 0) < 3 and getattr(xs, "dtype", None) != np.dtype(object):
        raise ValueError(
            "xs is one table; expected a list with a table for each study, or an array (studies, rows, parameters). "
            "If they share it, write [x] * len(ys)."
        )
    xs = list(xs)
    ys = list(ys)
    starts = list(start) if isinstance(start, Sequence) else [start] * len(xs)
    for name, size in (("ys", len(ys)), ("start", len(starts))):
        if size != len(xs):
            raise ValueError(f"xs holds {len(xs)} studies but {name} holds {size}; expected the same number.")

    planned = [
        attempt(_array_study, x, y, maximize, earlier, options) for x, y, earlier in zip(xs, ys, starts, strict=True)
    ]
    fitted = iter(fit_studies([study for study in planned if isinstance(study, Study)]))
    return gathered([next(fitted) if isinstance(study, Study) else study for study in planned], {})


_DESIGN_LEVELS = 5  # as in a central composite design


def fit_columns(
    columns: Mapping[str, np.ndarray],
    *,
    parameters: Sequence[str],
    objectives: Sequence[str],
    maximize: Sequence[bool],
    start: Model | None = None,
    notes: Sequence[str] = (),
    row_labels: np.ndarray | None = None,
    trends: bool = True,
    **options: Unpack[FitOptions],
) -> Model:
    """`fit` for a table's columns (n,) by name, with the parameters' kinds inferred where they are not stated."""
    options = with_defaults(options, fit_columns)
    inputs = {name: columns[name] for name in parameters}
    _check_rows(inputs)
    notes = list(notes)
    options = _with_mixtures(inputs, options, notes)
    space = space_for(inputs, options, infer=True)
    notes += _whole_number_notes(inputs, space, options)
    settings = space.settings(inputs)
    study = plan_study(
        space,
        settings,
        columns,
        objectives,
        maximize,
        options,
        start=start,
        notes=notes,
        row_labels=row_labels,
        trends=trends,
    )
    return _fitted(study)


def space_for(inputs: Mapping[str, np.ndarray], options: FitOptions, *, infer: bool) -> Space:
    """The space that a model of the parameters in `inputs` (n,) gets."""
    sums = [constraint for constraint in constraints_in(options) if isinstance(constraint, Linear)]
    summed = [name for constraint in sums for name in constraint.coefficients]
    return make_space(inputs, options["bounds"], options["space"], infer=infer, summed=summed)


def _whole_number_notes(inputs: Mapping[str, np.ndarray], space: Space, options: FitOptions) -> list[str]:
    """A design sets a quantity to a few round levels, which look like integers. Only its user can tell."""
    stated = space_for(inputs, options, infer=False)
    factors = factor_names(options["uncontrolled"], list(inputs))
    guessed = [name for name in inputs if isinstance(space[name], Integer) and not isinstance(stated[name], Integer)]
    names = [name for name in guessed if name not in factors and len(set(inputs[name])) <= _DESIGN_LEVELS]
    if not names:
        return []
    return [
        f"Only whole numbers are tried for {listing(names)}, as the table holds no others. For finer settings, "
        f"state space={{{names[0]!r}: Real}} (--real)."
    ]


def _with_mixtures(inputs: Mapping[str, np.ndarray], options: FitOptions, notes: list[str]) -> FitOptions:
    """`options` with a constraint for each sum that the rows keep, unless the user's own rule covers its parts."""
    factors = factor_names(options["uncontrolled"], list(inputs))
    found = mixtures({name: inputs[name] for name in inputs if name not in factors}) if options["mixtures"] else []
    if not found:
        return options
    stated = space_for(inputs, options, infer=False)
    constraints = list(constraints_in(options))
    for mixture in found:
        kinds = [stated[name] for name in mixture.coefficients]
        if any(isinstance(kind, Categorical) or kind.log for kind in kinds) or is_stated(mixture, stated, constraints):
            continue
        if can_keep(mixture, stated, constraints):
            constraints.append(mixture)
            notes.append(
                f"Every row has {mixture}, so fronts and suggestions keep that sum. "
                "To free the parts, state mixtures=False (--no-mixtures)."
            )
        else:
            notes.append(f"Every row has {mixture}, but the stated ranges and constraints rule that sum out.")
    return options | {"constraints": tuple(constraints)}


def _array_study(x: TableLike, y: TableLike, maximize: Directions, start: Model | None, options: FitOptions) -> Study:
    inputs, input_notes = named_columns(x, "x", MAX_PARAMETERS)
    outputs, output_notes = named_columns(y, "y", MAX_OUTPUTS, options["failed"])
    if _rows(inputs) != _rows(outputs):
        raise ValueError(
            f"x has {_rows(inputs)} rows but y has {_rows(outputs)}; expected the same number, one per evaluation."
        )
    for name in inputs.keys() & outputs.keys():
        if not np.array_equal(inputs[name], outputs[name]):
            raise ValueError(f"x and y both have a column {name!r}, with different values. Rename one.")
    _check_rows(inputs)
    _refuse_blank_labels(inputs, options)

    formulas = [name for name in options["known"] or () if not matches(name, list(outputs), patterns=False)]
    objectives = [*outputs, *formulas]
    flags = maximize_flags(maximize, objectives)
    if maximize is not True:
        refuse_two_goals(checked_targets(options["target"], objectives), list(compress(objectives, flags)))
    notes = input_notes + output_notes
    options = _with_mixtures(inputs, options, notes)
    space = space_for(inputs, options, infer=False)
    settings = space.settings(inputs)
    return plan_study(space, settings, inputs | outputs, objectives, flags, options, start=start, notes=notes)


def _refuse_blank_labels(inputs: Mapping[str, np.ndarray], options: FitOptions) -> None:
    """A blank is the label None only where the labels are stated."""
    stated = stated_kinds(options["space"], list(inputs))
    for name, column in inputs.items():
        if column.dtype == object and name not in stated and None in (labels := column.tolist()):
            raise ValueError(
                f"x has a blank for {name!r} in row {labels.index(None)}. "
                "If it stands for the label None, state the labels with space=."
            )


def _rows(columns: Mapping[str, np.ndarray]) -> int:
    return max(map(len, columns.values()), default=0)


def _check_rows(inputs: Mapping[str, np.ndarray]) -> None:
    rows = _rows(inputs)
    if inputs and rows < 2:
        found = "is only one row" if rows else "are no rows"
        raise ValueError(f"There {found}; a model needs at least 2 rows.")
    within(rows, MAX_ROWS, "rows", "Fit a random sample of them.")


def _fitted(study: Study) -> Model:
    (model,) = fit_studies([study])
    if isinstance(model, Exception):
        raise model
    return model
