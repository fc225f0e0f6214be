import pytest

from jaxfront.space.names import expand, resolve

NAMES = ["a1", "a[1]", "Strength (Mean)", "t_res", "x0: fuel", "x1: acac", "T", "t", "params_lr"]


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        (["a[1]"], ["a[1]"]),
        (["A[1]"], ["a[1]"]),
        (["a[0-9]"], ["a1"]),
        (["strength (mean)", "T res"], ["Strength (Mean)", "t_res"]),
        (["x1: acac", "X?: *"], ["x1: acac", "x0: fuel"]),
        (["t", "T"], ["t", "T"]),
        (["lr"], ["params_lr"]),
    ],
)
def test_names_and_patterns(wanted, found):
    assert expand(wanted, NAMES) == found


def test_an_unknown_name_lists_the_columns():
    with pytest.raises(ValueError, match=r"'z\*' matches none of the columns, which are 'a1', 'a\[1\]'"):
        expand(["z*"], NAMES)


def test_a_name_that_fits_two_columns_is_refused():
    with pytest.raises(ValueError, match="could be any of the columns 'Cost', 'COST'"):
        resolve("cost", ["Cost", "COST"])
