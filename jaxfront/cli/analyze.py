"""`jaxfront analyze`: from a table to a summary and a folder of results."""

from argparse import Namespace
from functools import partial

from jaxfront.cli.values import dataset_of, fixed_values, numbers_by_name
from jaxfront.files import check_folder
from jaxfront.report import make_analysis
from jaxfront.report.results import FILES, import_ahead, write_results


def run(arguments: Namespace) -> None:
    """Print the model and the recommendation, and write the results together or not at all."""
    dataset = dataset_of(arguments)
    folder = arguments.output.expanduser()
    check_folder(folder, FILES, keep=arguments.table.expanduser())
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
    import_ahead()
    model = dataset.fit()
    print(model.summary(), end="\n\n", flush=True)
    analysis = analyze(model)
    print(analysis.summary(), end="\n\n", flush=True)
    write_results(analysis, folder, title=arguments.table.name)
    print(f"Wrote {', '.join(FILES)} to {folder}")
