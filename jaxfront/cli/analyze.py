"""`jaxfront analyze`: from a table to a summary and a folder of results."""

from argparse import Namespace

from matplotlib.figure import Figure

from jaxfront import plot
from jaxfront.cli.values import dataset_of, fixed_values, numbers_by_name
from jaxfront.files import check_folder, replacing_all
from jaxfront.report import Analysis, make_analysis, write_report
from jaxfront.storage import save
from jaxfront.tables.write import csv_text

_FILES = ("front.csv", "model.npz", "front.png", "report.html")


def run(arguments: Namespace) -> None:
    """Print the model and the recommendation, and write the results together or not at all."""
    a = arguments
    dataset, folder = dataset_of(a), a.output.expanduser()
    check_folder(folder, _FILES, keep=a.table.expanduser())
    columns = [*dict.fromkeys([*dataset.objectives, *dataset.outputs, *dataset.parameters])]
    options = {
        "perturbation": numbers_by_name(a.perturbation, dataset.parameters, "parameters"),
        "tolerance": numbers_by_name(a.tolerance, dataset.objectives, "objectives"),
        "weights": numbers_by_name(a.weights, dataset.objectives, "objectives"),
        "at_least": numbers_by_name(a.at_least, columns, "model's columns"),
        "at_most": numbers_by_name(a.at_most, columns, "model's columns"),
        "fixed": fixed_values(a.fixed, dataset.space) if a.fixed else None,
        "level": a.level,
        "min_robustness": a.min_robustness,
    }
    model = dataset.fit()
    print(model.summary(), end="\n\n", flush=True)
    analysis = make_analysis(model, region=a.region, size=a.size, seed=a.seed, **options)
    with replacing_all(folder, _FILES) as (table, saved, picture, page):
        table.write_text(csv_text(analysis.to_frame()), encoding="utf-8", newline="")
        save(model, saved)
        _picture(analysis).savefig(picture, dpi=150)
        write_report(analysis, page, title=a.table.name)
    print(f"{analysis.summary()}\n\nWrote {', '.join(_FILES)} to {folder}")


def _picture(analysis: Analysis) -> Figure:
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    draw = plot.front if len(analysis.front.objectives) <= 2 else plot.parallel
    draw(analysis.front, choice=analysis.choice, ax=figure.subplots())
    return figure
