"""`jaxfront analyze`: from a table to a summary and a folder of results."""

from argparse import Namespace
from functools import partial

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
    dataset = dataset_of(arguments)
    folder = arguments.output.expanduser()
    check_folder(folder, _FILES, keep=arguments.table.expanduser())
    columns = list(dict.fromkeys([*dataset.objectives, *dataset.outputs, *dataset.parameters]))
    # The flags are read before the fit, so that a mistake in one costs no wait.
    analyze = partial(
        make_analysis,
        region=arguments.region,
        size=arguments.size,
        seed=arguments.seed,
        perturbation=numbers_by_name(arguments.perturbation, dataset.parameters, "parameters"),
        tolerance=numbers_by_name(arguments.tolerance, dataset.objectives, "objectives"),
        weights=numbers_by_name(arguments.weights, dataset.objectives, "objectives"),
        at_least=numbers_by_name(arguments.at_least, columns, "model's columns"),
        at_most=numbers_by_name(arguments.at_most, columns, "model's columns"),
        fixed=fixed_values(arguments.fixed, dataset.space) if arguments.fixed else None,
        level=arguments.level,
        min_robustness=arguments.min_robustness,
    )
    model = dataset.fit()
    print(model.summary(), end="\n\n", flush=True)
    analysis = analyze(model)
    picture = _picture(analysis)
    with replacing_all(folder, _FILES) as (table_path, model_path, picture_path, page_path):
        table_path.write_text(csv_text(analysis.to_frame()), encoding="utf-8", newline="")
        save(model, model_path)
        picture.savefig(picture_path, dpi=150)
        write_report(analysis, page_path, title=arguments.table.name)
    print(f"{analysis.summary()}\n\nWrote {', '.join(_FILES)} to {folder}")


def _picture(analysis: Analysis) -> Figure:
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    draw = plot.front if len(analysis.front.objectives) <= 2 else plot.parallel
    draw(analysis.front, choice=analysis.choice, ax=figure.subplots())
    return figure
