"""The commands and their flags. Nothing here imports JAX."""

import argparse
import re
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, NoReturn

_USAGE = """%(prog)s TABLE --parameters NAME... [--minimize NAME...] [--maximize NAME...] [options]
       %(prog)s MODEL [options]"""
_EXAMPLE = """examples:
  jaxfront {0} runs.csv --parameters temp dose catalyst --maximize yield --minimize cost
  jaxfront {0} runs.csv --parameters temp dose --target viscosity=65 --at-least yield=80

Columns are named in any letter case. A quoted pattern such as "x*" stands for several."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Before Python 3.14, argparse takes -1e30 and "-2*a+b<=1" for flags.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf$)")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"jaxfront: error: {message}. See '{self.prog} --help'.\n")


class _Help(argparse.RawDescriptionHelpFormatter):
    def _format_args(self, action: argparse.Action, default_metavar: str) -> str:
        return f"{action.metavar}..." if action.nargs == "+" else super()._format_args(action, default_metavar)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        installed = next(iter(distributions(name="jaxfront")), None)
        print(f"jaxfront {installed.version if installed else '(not installed)'}")
        parser.exit()


def make_parser() -> argparse.ArgumentParser:
    """The parser of `jaxfront analyze`, `suggest`, `predict` and `demo`."""
    parser = _Parser(
        prog="jaxfront", description="From a table of evaluations to a dense, denoised Pareto front and a decision."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def table_command(name: str, purpose: str) -> argparse.ArgumentParser:
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            usage=_USAGE,
            epilog=_EXAMPLE.format(name),
            formatter_class=_Help,
        )
        command.add_argument(
            "table",
            type=Path,
            metavar="TABLE",
            help="a CSV, TSV or xlsx file with a row for each evaluation, or the model.npz that analyze wrote",
        )
        _add_table(command)
        _add_limits(command)
        _add_model(command)
        group = command.add_argument_group("the search")
        _many(group, "--fixed", metavar="NAME=VALUE", help="hold a parameter in the result; all rows are still fitted")
        group.add_argument("--seed", type=int, default=0, help="the same seed gives the same result (default: 0)")
        return command

    _add_analyze(table_command("analyze", "find the front, recommend a setting and write a report"))
    _add_suggest(table_command("suggest", "print the settings to measure next, as CSV"))
    purpose = "print a saved model's predictions at some settings, as CSV"
    _add_predict(commands.add_parser("predict", help=purpose, description=f"P{purpose[1:]}.", formatter_class=_Help))
    purpose = "reproduce the paper's tables and figures"
    demo = commands.add_parser("demo", help=purpose, description=f"{purpose.capitalize()}.")
    _add_output(demo, "jaxfront-demo")
    return parser


def table_flags_given(arguments: argparse.Namespace) -> list[str]:
    """Those of the flags in `arguments` that say how to read and fit a table, and so mean nothing to a model."""
    flags = argparse.ArgumentParser(add_help=False)
    _add_table(flags)
    _add_model(flags)
    given = [action for action in flags._actions if getattr(arguments, action.dest) != action.default]
    # These two may be meant for the candidates.
    return [action.option_strings[0] for action in given if action.dest not in ("encoding", "decimal")]


def _many(group: argparse._ActionsContainer, *flags: str, metavar: str, help: str) -> None:
    """A flag that takes several entries and may be repeated."""
    group.add_argument(*flags, nargs="+", action="extend", default=[], metavar=metavar, help=help)


def _add_output(group: argparse._ActionsContainer, default: str) -> None:
    group.add_argument(
        "-o", "--output", type=Path, default=Path(default), metavar="DIR", help=f"where to write (default: {default})"
    )


def _add_table(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("the table")
    _many(group, "--parameters", metavar="NAME", help="the columns that were set")
    _many(group, "--minimize", "--minimise", metavar="NAME", help="objectives where less is better")
    _many(group, "--maximize", "--maximise", metavar="NAME", help="objectives where more is better")
    _many(group, "--target", metavar="NAME=VALUE", help="objectives that should be near a value")
    _many(group, "--uncontrolled", metavar="NAME", help="columns that matter but cannot be set, such as the day or lot")
    _many(group, "--where", metavar="CONDITION", help='use only the rows that meet it: "Time=28", "pressure<80"')
    _add_file(group)


def _add_file(group: argparse._ActionsContainer) -> None:
    group.add_argument("--sheet", help="the sheet of a workbook, where several could hold the table")
    group.add_argument("--encoding", help="of a text file that is not UTF-8: cp1252, utf-16")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help=". or , where 1,250 leaves it open")


def _add_limits(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("the constraints (on any column; with no objective, meeting them is the goal)")
    _many(group, "--at-least", metavar="NAME=VALUE", help="the least that is acceptable")
    _many(group, "--at-most", metavar="NAME=VALUE", help="the most that is acceptable")
    _many(
        group,
        "--constraint",
        metavar="CONDITION",
        help='the same written out, "62<=viscosity<=68", or between parameters: "a+2*b=1", "b<=c"',
    )


def _add_model(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("the space (what you leave out is inferred from the table, and printed)")
    _many(group, "--real", "--bounds", metavar="NAME[=LOW:HIGH[:STEP]]", help="any number in a range")
    _many(group, "--integer", metavar="NAME[=LOW:HIGH[:STEP]]", help="a whole number in a range")
    _many(group, "--levels", metavar="NAME[=1,2,5]", help="one of a few numbers")
    _many(group, "--categorical", metavar="NAME[=A,B]", help="one of some labels, even if written as numbers")
    _many(group, "--log", metavar="NAME", help="on a log scale")
    group.add_argument(
        "--no-mixtures",
        dest="mixtures",
        action="store_false",
        help="free the parameters that have the same sum in every row",
    )
    group = command.add_argument_group("the measurements")
    _many(group, "--limits", metavar="NAME=LOW:HIGH", help="what is physically possible: yield=0:100, cost=0:")
    _many(group, "--noise", metavar="NAME=STD", help="a known standard deviation: a number, or a column")
    group.add_argument(
        "--noise-model",
        choices=["auto", "constant", "varying"],
        default="auto",
        help="whether the noise varies with the setting (default: auto, by the evidence)",
    )
    group.add_argument(
        "--failed",
        nargs="*",
        action="extend",
        metavar="VALUE",
        help="the cell values that mark a failed run (default: numbers such as -999 that can only be a code)",
    )
    group.add_argument(
        "--outliers",
        choices=["drop", "keep"],
        default="drop",
        help="what to do with a measurement that the other rows contradict; it is named either way (default: drop)",
    )


def _add_analyze(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("the front")
    _add_output(group, "jaxfront-results")
    group.add_argument(
        "--region",
        choices=["supported", "bounds", "hull"],
        default="supported",
        help="search where the model may be believed (the default), the whole space, or the rows' convex hull",
    )
    group.add_argument("--size", type=int, default=1000, help="the most points on the front (default: 1000)")
    _many(group, "--perturbation", metavar="NAME=STD", help="how imprecise a parameter is (default: 2.5%% of range)")
    _many(group, "--tolerance", metavar="NAME=CHANGE", help="the change in an objective that starts to matter")
    group = command.add_argument_group("the recommendation (default: the knee)")
    _many(group, "--weights", metavar="NAME=WEIGHT", help="how much each objective matters")
    group.add_argument(
        "--level", type=float, metavar="P", help="the probability with which the constraints must hold (default: 0.9)"
    )
    group.add_argument("--min-robustness", type=float, metavar="SCORE", help="the least score allowed, from 0 to 1")


def _add_suggest(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("the suggestions")
    group.add_argument("--count", type=int, default=1, metavar="N", help="how many settings (default: 1)")
    group.add_argument("--method", choices=["ehvi", "parego", "sms-ego"], default="ehvi", help="default: ehvi")
    _many(group, "--ref", metavar="NAME=VALUE", help="the worst value of interest, for each objective")
    group.add_argument("--candidates", type=Path, metavar="TABLE", help="the only settings to choose from")
    group.add_argument(
        "--level",
        type=float,
        metavar="P",
        help="mark the settings that meet the constraints with a lower probability; a doubtful run may teach most",
    )


def _add_predict(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", type=Path, metavar="MODEL", help="the model.npz that analyze wrote")
    command.add_argument("settings", type=Path, metavar="SETTINGS", help="a table with a column for each parameter")
    _add_file(command)
    _add_limits(command)
