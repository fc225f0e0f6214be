"""Points with categories show as any DataFrame does."""

import pandas as pd
import pytest

import jaxfront as jf


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("show", ["__repr__", "_repr_html_", "to_string", "to_html", "to_csv"])
def test_every_column_is_shown(count, show):
    points = jf.space_filling({"dose": (0, 1), "solvent": ["water", "oil"]}, count)
    assert getattr(points, show)() == getattr(pd.DataFrame(points), show)()
