"""The options that `fit`, `fit_many` and `fit_table` share: their types and defaults. `fit` explains each."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, TypedDict, TypeVar

from numpy.typing import ArrayLike

from jaxfront.space.constraints import Constraint
from jaxfront.space.names import by_name, per_name
from jaxfront.space.parameters import Parameter
from jaxfront.space.space import Space

Function = TypeVar("Function", bound=Callable[..., Any])

Kind = Parameter | type[Parameter] | ArrayLike | Sequence[object]
Kinds = Space | Mapping[str, Kind] | Sequence[Kind] | ArrayLike
Noise = ArrayLike | str | None
FailedOption = str | float | Sequence[str | float] | None
Limits = Sequence[float | None] | None


class FitOptions(TypedDict, total=False):
    """The keywords of a fit."""

    target: Mapping[str, float] | None
    uncontrolled: str | Sequence[str] | None
    bounds: Kinds | None
    space: Kinds | None
    kernel: Literal["auto", "se", "matern52"]
    link: Literal["auto", "identity"]
    calibrate: bool
    noise_std: Noise | Sequence[Noise] | Mapping[str, Noise]
    noise: Literal["auto", "constant", "varying"]
    outliers: Literal["drop", "keep"]
    failed: FailedOption
    mixtures: bool
    limits: Mapping[str, Limits] | Sequence[Limits] | None
    known: Mapping[str, Callable[[Mapping[str, Any]], object]] | None
    constraints: Constraint | Iterable[Constraint] | None
    precision: Literal["auto", "float64", "float32"]
    seed: int


DEFAULTS = FitOptions(
    target=None,
    uncontrolled=None,
    bounds=None,
    space=None,
    kernel="auto",
    link="auto",
    calibrate=True,
    noise_std=None,
    noise="auto",
    outliers="drop",
    failed=None,
    mixtures=True,
    limits=None,
    known=None,
    constraints=None,
    precision="auto",
    seed=0,
)


def with_defaults(options: FitOptions, caller: Callable[..., object]) -> FitOptions:
    """Every option, with the constraints as a tuple. An unknown one is refused in the name of the public `caller`."""
    if unknown := [name for name in options if name not in DEFAULTS]:
        keywords = [*inspect.signature(caller).parameters, *DEFAULTS]
        similar = get_close_matches(unknown[0], keywords, n=1)
        advice = f"Did you mean {similar[0]!r}?" if similar else f"See help({caller.__name__})."
        raise TypeError(f"{caller.__name__}() got an unexpected keyword argument {unknown[0]!r}. {advice}")
    return DEFAULTS | options | {"constraints": constraints_in(options)}


def constraints_in(options: FitOptions) -> tuple[Constraint, ...]:
    """The constraints, whether none, one or several were given."""
    given = options.get("constraints")
    return (given,) if isinstance(given, Constraint) else tuple(given or ())


def stated_kinds(space: Kinds | None, parameters: Sequence[str]) -> dict[str, Kind]:
    """The entries of the option `space`, under the spelling of `parameters`."""
    if isinstance(space, Space):
        space = dict(zip(space.names, space.kinds, strict=True))
    if isinstance(space, Mapping):
        return by_name(space, parameters, "parameters")
    entries = per_name(space, parameters, "space")
    return {name: entry for name, entry in zip(parameters, entries, strict=True) if entry is not None}


def shows_options(function: Function) -> Function:
    """Spell `**options` out in the signature that `help` and a notebook's completion show."""
    signature = inspect.signature(function)
    own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
    shared = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=DEFAULTS.get(name)) for name in DEFAULTS]
    function.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
    return function
