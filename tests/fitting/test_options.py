"""The three ways to fit share their options, and a misspelt one is caught by name."""

import inspect
from pathlib import Path

import pytest

import jaxfront as jf
from jaxfront.fitting.options import DEFAULTS, FitOptions

CALLS = {jf.fit: ([0, 1], [0, 1]), jf.fit_many: ([[0, 1]], [[0, 1]]), jf.fit_table: ("runs.csv",)}


@pytest.mark.parametrize("call", CALLS)
def test_a_misspelt_option_is_named_at_run_time(call):
    with pytest.raises(TypeError, match=rf"^{call.__name__}\(\) .* 'kernal'. Did you mean 'kernel'\?"):
        call(*CALLS[call], kernal="se")


@pytest.mark.parametrize("call", CALLS)
def test_every_option_shows_in_the_signature_and_is_explained(call):
    shown = inspect.signature(call).parameters
    for name in FitOptions.__annotations__:
        assert shown[name].default == DEFAULTS[name]
        assert f"{name}: " in jf.fit.__doc__


@pytest.mark.slow
def test_mypy_names_a_misspelt_option(monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    monkeypatch.chdir(Path(jf.__file__).parents[1])
    calls = [f"jf.{call.__name__}({str(given)[1:-1].rstrip(',')}, kernal='se')" for call, given in CALLS.items()]
    right = "jf.fit([0, 1], [0, 1], kernel='se', space={'x1': (0, 1)}, limits={'y1': (0, None)}, noise_std=0.1)"
    report = mypy.run(
        ["--config-file=", "--follow-imports=silent", "-c", "\n".join(["import jaxfront as jf", *calls, right])]
    )[0]
    assert report.count('Unexpected keyword argument "kernal"') == report.count(": error:") == 3
