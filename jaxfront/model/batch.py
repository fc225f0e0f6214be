"""Results for many studies, and the analyses' way to take them whole."""

import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Protocol, TypeGuard, TypeVar, cast, overload

import numpy as np

from jaxfront.execution.devices import each_on_one_device
from jaxfront.execution.progress import progress
from jaxfront.interface.arguments import has_settings, is_table
from jaxfront.interface.display import Displayed

if TYPE_CHECKING:
    from pandas import DataFrame

Item = TypeVar("Item")
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True, repr=False, eq=False)
class Batch(Displayed, Sequence[Item | None], Generic[Item]):
    """One result for each study, in their order. A study that failed has None, and its message in `errors`."""

    results: tuple[Item | None, ...]
    errors: Mapping[int, str]

    @overload
    def __getitem__(self, index: int) -> Item | None: ...

    @overload
    def __getitem__(self, index: slice) -> "Batch[Item]": ...

    def __getitem__(self, index: int | slice) -> "Item | Batch[Item] | None":
        if not isinstance(index, slice):
            return self.results[index]
        kept = range(len(self))[index]
        errors = {new: self.errors[old] for new, old in enumerate(kept) if old in self.errors}
        return Batch(results=self.results[index], errors=errors)

    def __len__(self) -> int:
        return len(self.results)

    def summary(self) -> str:
        """How many studies there are, and why the first few that failed did."""
        failures = [f"Study {i}: {message}" for i, message in self.errors.items()]
        return "\n".join([f"{len(self):,} studies, {len(failures):,} failed", *failures[:3]])

    def to_frame(self) -> "DataFrame":
        """The results' tables, one below the other, with the study as the outer index."""
        import pandas as pd

        present: dict[int, Any] = {i: result for i, result in enumerate(self) if result is not None}
        tables = {i: pd.DataFrame(r) if isinstance(r, np.ndarray) else r.to_frame() for i, r in present.items()}
        return pd.concat(tables, names=["study"]) if tables else pd.DataFrame()


def gathered(results: Sequence[Any], earlier: Mapping[int, str]) -> Batch[Any]:
    """`results` as a batch, with a warning for those that are errors. If all are, the mistake is the call's own."""
    failed = {i: result for i, result in enumerate(results) if isinstance(result, Exception)}
    if failed and len(failed) + len(earlier) == len(results):
        raise next(iter(failed.values()))
    errors = dict(earlier) | {i: str(error) for i, error in failed.items()}
    batch = Batch(
        results=tuple(None if i in failed else result for i, result in enumerate(results)),
        errors=dict(sorted(errors.items())),
    )
    if failed:
        warnings.warn(f"{batch.summary()}\nTheir results are None; see .errors.", RuntimeWarning, stacklevel=3)
    return batch


def attempt(call: Callable[..., Item], *arguments: Any, **options: Any) -> Item | Exception:
    """What `call` returns, or the exception that it raises."""
    try:
        return call(*arguments, **options)
    except Exception as error:
        return error


class Analysis(Protocol[Arguments, Item]):
    """A call on one model or front, which also takes one for each study."""

    @overload
    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Item: ...

    @overload
    def __call__(self, studies: Sequence[object], /, *arguments: object, **options: object) -> Batch[Item]: ...


# Does shared work for all studies, given the arguments of each, and returns what is left of some of their calls.
Together = Callable[[list[dict[str, Any]]], Mapping[int, Callable[[], object]]]


def over_studies_with(together: Together) -> Callable[[Callable[Arguments, Item]], Analysis[Arguments, Item]]:
    """`over_studies` for an analysis that does part of its work for all studies `together`."""
    return lambda analysis: over_studies(analysis, together)


def over_studies(analysis: Callable[Arguments, Item], together: Together | None = None) -> Analysis[Arguments, Item]:
    """Let `analysis` take a batch or a list of models or fronts, and give a `Batch`. `x` may be one table per study."""
    signature = inspect.signature(analysis)
    subject = next(iter(signature.parameters))

    @wraps(analysis)
    def either(*arguments: Any, **options: Any) -> Any:
        models = arguments[0] if arguments else options.get(subject)
        if not _is_studies(models):
            return analysis(*arguments, **options)
        bound = signature.bind(*arguments, **options)
        bound.apply_defaults()
        given = bound.arguments
        own = _per_study(given["x"], len(models)) if "x" in given else [{}] * len(models)
        present = [i for i, model in enumerate(models) if model is not None]
        studies: list[dict[str, Any]] = [given | own[i] | {subject: models[i]} for i in present]
        begun = together(studies) if together else {}
        calls = [partial(attempt, begun.get(i, partial(analysis, **study))) for i, study in enumerate(studies)]
        finished = progress(each_on_one_device(calls), "Studies", len(calls))
        results = dict(zip(present, finished, strict=True))
        missing = {i: "It was None already." for i, model in enumerate(models) if model is None}
        earlier = missing | getattr(models, "errors", {})
        return gathered([results.get(i) for i in range(len(models))], earlier)

    return cast(Analysis[Arguments, Item], either)


def _is_studies(given: object) -> TypeGuard[Sequence[object]]:
    if not isinstance(given, Batch | list | tuple):
        return False
    return all(item is None or has_settings(item) for item in given)


def _per_study(x: Any, studies: int) -> list[dict[str, object]]:
    """Each study's own points, where `x` holds a table of points or a front for each."""
    if not _is_nested(x):
        return [{}] * studies
    tables = [item.x if has_settings(item) else item for item in x]
    if len(tables) != studies:
        raise ValueError(f"x holds points for {len(tables)} studies, but there are {studies} models.")
    return [{"x": table} for table in tables]


def _is_nested(x: object) -> bool:
    if not isinstance(x, Sequence):
        return getattr(x, "ndim", 0) == 3
    return any(has_settings(item) or is_table(item) for item in x)
