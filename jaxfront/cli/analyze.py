"""`jaxfront analyze`: from a table or a saved model to a summary and a folder of results."""

from argparse import Namespace
from functools import partial

from jaxfront.cli.study import study_of
from jaxfront.cli.values import fixed_values, numbers_by_name
from jaxfront.files import check_folder
from jaxfront.model.model import Model
from jaxfront.report import make_analysis
from jaxfront.report.results import FILES, compile_ahead_for, import_ahead, write_results
from jaxfront.storage import load


def run(arguments: Namespace) -> None:
    """Print the model and the recommendation as soon as each is known, then write the results together."""
    study = study_of(arguments, whole_front=True)
    source = study.source
    path = arguments.table.expanduser()
    folder = arguments.output.expanduser()
    # A model that is analysed again in its own folder is written back as it was, unless the flags changed it.
    unchanged = isinstance(source, Model) and source.constraints == load(path).constraints
    check_folder(folder, FILES, keep=None if unchanged else path)
    # The flags are read before the fit, so that a mistake in one costs no wait.
    analyze = partial(
        make_analysis,
        region=arguments.region,
        size=arguments.size,
        seed=arguments.seed,
        perturbation=numbers_by_name(arguments.perturbation, study.parameters, "parameters"),
        tolerance=numbers_by_name(arguments.tolerance, source.objectives, "objectives"),
        weights=numbers_by_name(arguments.weights, source.objectives, "objectives"),
        at_least=study.at_least or None,
        at_most=study.at_most or None,
        fixed=fixed_values(arguments.fixed, source.space) if arguments.fixed else None,
        level=arguments.level,
        min_robustness=arguments.min_robustness,
    )
    import_ahead()
    model = study.model()
    compile_ahead_for(model)
    print(model.description(), end="\n\n", flush=True)
    analysis = analyze(model)
    print(analysis.summary(), end="\n\n", flush=True)
    write_results(analysis, folder, title=path.name, on_step=lambda step: print(f"{step}...", flush=True))
    print(f"Wrote {', '.join(FILES)} to {folder}")
