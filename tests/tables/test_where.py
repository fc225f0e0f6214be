import pandas as pd
import pytest

from jaxfront.tables.read import read_table
from jaxfront.tables.where import keep_where

TABLE = read_table(
    pd.DataFrame({"Time": [1, 28, 56, None], "Mix": ["Mortar", "Concrete", "", "None"], "d<5": [1, 2, 3, 4]})
)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("Time=28", [1]),
        ("time == 28.0", [1]),
        ("Time!=28", [0, 2, 3]),
        ("Time<28", [0]),
        ("Time<=28", [0, 1]),
        ("Time>28", [2]),
        ("Time>=28", [1, 2]),
        ("Time=", [3]),
        ("mix='concrete'", [1]),
        ("Mix!=None", [0, 1, 2]),
        ("Mix!=", [0, 1, 3]),
        ("d<5>2,5", [2, 3]),
    ],
)
def test_conditions(condition, rows):
    kept = keep_where(TABLE, condition)
    assert kept.rows.tolist() == rows
    assert kept.notes[0].startswith(f"Skipped {4 - len(rows)} row")


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("Time", "is no condition"),
        ("Age=28", "matches none of the columns"),
        ("Time=14*2", "not a plain number"),
        ("Mix>3", "needs a column of numbers"),
        ("Mix!=Paste", "never is 'Paste'. It holds 'Mortar'"),
    ],
)
def test_mistakes(condition, message):
    with pytest.raises(ValueError, match=message):
        keep_where(TABLE, condition)


def test_a_computed_number_equals_the_one_that_it_is_shown_as():
    table = read_table(pd.DataFrame({"dose": [0.1 + 0.2, 0.3, 0.3000001]}))
    assert keep_where(table, "dose=0.3").rows.tolist() == [0, 1]
    assert keep_where(table, "dose>0.3").rows.tolist() == [2]


def test_a_percentage_is_refused_where_it_may_mean_a_fraction():
    table = read_table(pd.DataFrame({"signed": ["0.5%", "1%"], "plain": [10, 30], "share": [0.1, 0.3]}))
    assert keep_where(table, "signed<0.7%").rows.tolist() == keep_where(table, "plain<20%").rows.tolist() == [0]
    with pytest.raises(ValueError, match="'share' is not written in percent"):
        keep_where(table, "share<20%")
