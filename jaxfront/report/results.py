"""The folder of results that `jaxfront analyze` writes."""

import importlib
import io
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from jaxfront import plot
from jaxfront.decide.robustness import robustness
from jaxfront.files import replacing_all
from jaxfront.model.model import Model
from jaxfront.report.analysis import Analysis
from jaxfront.report.page import Page, page_template, page_text
from jaxfront.report.shown import shown_of
from jaxfront.report.steps import Steps, run_steps
from jaxfront.storage import save
from jaxfront.tables.write import csv_text

FILES = ("front.csv", "model.npz", "front.png", "report.html")
# In the order of need. The fit may import scipy.optimize too, and threads that enter a package at its top take turns.
_SLOW_IMPORTS = ("scipy.optimize", "scipy.stats", "pandas", "matplotlib.figure", "matplotlib.backends.backend_agg")


def import_ahead() -> None:
    """Start to import on a thread what only the later steps need, so that this overlaps with the fit."""

    def import_all() -> None:
        for name in _SLOW_IMPORTS:
            importlib.import_module(name)
        page_template()

    threading.Thread(target=import_all).start()


def compile_ahead_for(model: Model) -> None:
    """Start to score one row on a thread, so that the programs of a recommendation compile beside the front's."""

    def score_a_row() -> None:
        # The analysis says what is wrong with a model.
        with suppress(ValueError):
            robustness(model, model.space.points(model.settings[:1]))

    threading.Thread(target=score_a_row).start()


def write_results(
    analysis: Analysis, folder: Path, *, title: str, on_step: Callable[[str], None] | None = None
) -> None:
    """Compute the rest of `analysis`, and write `FILES` to `folder` together or not at all.

    `on_step` gets the name of each step as it is awaited, such as "Scoring robustness".
    """
    picture = io.BytesIO()
    page = Page(shown_of(analysis))
    # Drawing holds the interpreter, so it goes beside the first of the steps, which mostly wait for kernels.
    steps: Steps = {"Drawing the front": partial(_draw_front, analysis, picture), **page.steps()}
    run_steps(steps, on_step)
    if on_step is not None:
        on_step("Writing the report")
    with replacing_all(folder, FILES) as (table_path, model_path, picture_path, page_path):
        table_path.write_text(csv_text(analysis.to_frame()), encoding="utf-8", newline="")
        save(analysis.model, model_path)
        picture_path.write_bytes(picture.getvalue())
        page_path.write_text(page_text(page, title), encoding="utf-8")


def _draw_front(analysis: Analysis, file: io.BytesIO) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5.5), layout="constrained")
    draw = plot.front if len(analysis.front.objectives) <= 2 else plot.parallel
    draw(analysis.front, choice=analysis.choice, ax=figure.subplots())
    figure.savefig(file, format="png", dpi=150)
