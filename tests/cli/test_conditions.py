import numpy as np
import pytest

from jaxfront import AtLeast, AtMost, Between, Linear
from jaxfront.cli.conditions import typed_constraints
from jaxfront.tables.table import Table

NAMES = ("a", "b", "c", "Latency-", "size<5um", "2-propanol", "Flow rate", "450", "share")
TABLE = Table(NAMES, (*[np.array([0.5])] * 8, np.array(["20%"], object)), np.arange(1))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("latency- <= 80", [AtMost("Latency-", 80)]),
        ("size<5um>1e-3", [AtLeast("size<5um", 0.001)]),
        ("a + 2*B = 1", [Linear({"a": 1, "b": 2}, equals=1)]),
        ("-0.5 a-Latency->=-3", [Linear({"a": -0.5, "Latency-": -1}, at_least=-3)]),
        ("flow_rate - 1e-3 B <= 1", [Linear({"Flow rate": 1, "b": -0.001}, at_most=1)]),
        ("2-propanol + 2a <= 1", [Linear({"2-propanol": 1, "a": 2}, at_most=1)]),
        ("62<=a<=68", [Between("a", 62, 68)]),
        ("68 ≥ size<5um > -62", [Between("size<5um", -62, 68)]),
        ("80 <= a", [AtLeast("a", 80)]),
        ("450 <= 450", [AtMost("450", 450)]),
        ("10% <= share <= 30%", [Between("share", 10, 30)]),
        ("b<=c", [Linear({"b": 1, "c": -1}, at_most=0)]),
        ("a + 1 >= 2*b - 5", [Linear({"a": 1, "b": -2}, at_least=-6)]),
        ("1<=a+b<=2", [Linear({"a": 1, "b": 1}, at_least=1, at_most=2)]),
        ("a<b<c", [Linear({"a": 1, "b": -1}, at_most=0), Linear({"b": 1, "c": -1}, at_most=0)]),
        ("0<a<b", [AtLeast("a", 0), Linear({"a": 1, "b": -1}, at_most=0)]),
    ],
)
def test_a_constraint_is_read_with_the_tables_names(text, expected):
    assert list(typed_constraints(text, TABLE)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("68<=a<=62", "is no range"),
        ("62<=a>=68", "is no range"),
        ("a<=much", "'much' is neither a column"),
        ("a*b<=1", r"'a\*b' is neither a column"),
        ("a<=", "neither a column"),
        ("a", "is no condition"),
        ("1<2", "depends on no column"),
        ("a!=1", "--where"),
        ("a<=1,250", "not a plain number"),
        ("10%<=a<=30%", "not written in percent"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        typed_constraints(text, TABLE)
