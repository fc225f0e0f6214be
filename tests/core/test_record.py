import dataclasses
import inspect
import re
import typing

import jax
import numpy as np
import pytest

from jaxfront import core
from jaxfront.core.surrogate import Surrogate


def fields_of(kind):
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(getattr(kind, "_fields", ()))


def records_in(hint):
    """The records that a type hint leads to. A `Surrogate` is the inside of a `ModelFunction`, and not for users."""
    if inspect.isfunction(hint) or (fields_of(hint) and hint is not Surrogate):
        inner = typing.get_type_hints(hint).values()
        own = set() if inspect.isfunction(hint) else {hint}
        return own.union(*map(records_in, inner))
    return set().union(*map(records_in, typing.get_args(hint)))


RECORDS = set().union(*(records_in(getattr(core, name)) for name in core.__all__))
each_record = pytest.mark.parametrize("record", sorted(RECORDS, key=str), ids=lambda record: record.__name__)


@each_record
def test_help_explains_each_field(record):
    attributes = inspect.getdoc(record).partition("Attributes:")[2]
    assert re.findall(r"^    (\w+): (?:\([^)]*\) )?[^(].{5,}", attributes, re.MULTILINE) == fields_of(record)


@each_record
def test_large_fields_show_only_their_shape(record):
    text = repr(record(**dict.fromkeys(fields_of(record), np.zeros((30, 30)))))
    assert text == f"{record.__name__}({', '.join(f'{name}=float64[30, 30]' for name in fields_of(record))})"


def test_small_fields_show_their_values_unless_they_are_traced():
    hyper = core.Hyper(log_lengthscale=np.log([1, 2]), log_variance=0.5, log_noise=np.float32(-3), constant=np.ones(()))
    assert repr(hyper) == "Hyper(log_lengthscale=[0, 0.6931], log_variance=0.5, log_noise=-3, constant=1)"
    seen = []
    jax.eval_shape(lambda traced: seen.append(repr(traced)), hyper)
    assert "log_lengthscale=float32[2]" in seen[0]
    assert "log_lengthscale=float32[2]" in repr(jax.eval_shape(lambda same: same, hyper))
