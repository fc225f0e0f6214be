"""Time jaxfront beside its peers, check the answers, and print the ratios."""

import argparse
import importlib
import json
import os
import pkgutil
import platform
import sys
import tempfile
import traceback
from collections.abc import Iterator
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path
from typing import Any

from bench.harness import Row, compare, measure, summarise
from bench.speed.common import MODELS, device_name

PACKAGES = (
    "jax",
    "optax",
    "numpy",
    "scipy",
    "moocore",
    "torch",
    "botorch",
    "gpytorch",
    "scikit-learn",
    "optuna",
    "pymoo",
)


def all_rows(tables: Path | None) -> list[Row]:
    """Each module's `ROWS` and, given the folder of the laboratory `tables`, its `table_rows`."""
    rows = []
    for found in pkgutil.iter_modules([str(Path(__file__).parent / "speed")]):
        module = importlib.import_module(f"bench.speed.{found.name}")
        rows += getattr(module, "ROWS", [])
        if tables and hasattr(module, "table_rows"):
            rows += module.table_rows(tables)
    return rows


def machine() -> dict[str, Any]:
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    return {
        "cpu": _processor(),
        "cores": os.cpu_count(),
        "device": measure(device_name).answer,
        "python": platform.python_version(),
        "versions": {name: installed[name] for name in PACKAGES if name in installed},
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    for entry in info.read_text().splitlines() if info.exists() else []:
        if entry.startswith("model name"):
            return entry.split(":")[1].strip()
    return platform.processor()


def line(result: dict[str, Any]) -> str:
    """One row of a Markdown table."""
    ours = result["timings"].get("jaxfront")
    peer = result["timings"].get(result["fastest"])
    cells = [
        result["job"],
        _seconds(ours) if ours else "",
        f"{ours['first']:.2g} s" if ours else "",
        f"{ours['megabytes']:.0f}" if ours else "",
        f"{result['fastest']} {_seconds(peer)}" if peer else "",
        f"{result['ratio']:.3g}×" if result["ratio"] else "",
        f"{_target(result)} {_verdict(result)}".strip(),
    ]
    return f"| {' | '.join(cells)} |"


def _target(result: dict[str, Any]) -> str:
    parts = []
    if result["target"]:
        parts.append(f"{result['target']:.3g}×")
    if result["allowance"]:
        parts.append(f"{result['allowance'] * 1e3:.3g} ms")
    return " + ".join(parts)


def _verdict(result: dict[str, Any]) -> str:
    if not result["agree"]:
        return "answers differ"
    return {True: "met", False: "missed", None: ""}[result["met"]]


def _seconds(timing: dict[str, Any]) -> str:
    seconds = timing["seconds"]
    text = f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1e3:.3g} ms"
    return f"{text}\\*" if timing["scaled"] else text


def results(chosen: list[Row], every_row: list[Row], *, peers: bool) -> Iterator[dict[str, Any] | None]:
    """Each chosen row's result, or None if it failed. A group's follows as soon as all its rows have a ratio."""
    rated = {}
    for row in chosen:
        try:
            result = compare(row, peers=peers)
        except Exception:
            # Time on an accelerator is too scarce to lose the other rows.
            print(f"{row.name} failed:\n{traceback.format_exc()}", file=sys.stderr)
            yield None
            continue
        yield result
        if row.group and result["ratio"]:
            rated[row.name] = result
            members = [other.name for other in every_row if other.group == row.group]
            if all(name in rated for name in members):
                yield summarise(row.group, [rated[name] for name in members])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="glob patterns for the jobs to run; default all")
    parser.add_argument("--tables", type=Path, help="the folder of the six laboratory tables; adds the jobs on them")
    parser.add_argument("--gpu", action="store_true", help="run the accelerator's jobs instead of the CPU's")
    parser.add_argument("--alone", action="store_true", help="skip the peers")
    parser.add_argument("--list", action="store_true", help="only list the jobs")
    parser.add_argument("--out", type=Path, help="a JSON file for the results; other jobs in it are kept")
    options = parser.parse_args()
    if options.tables and not options.tables.is_dir():
        parser.error(f"--tables is {str(options.tables)!r}, which is not a folder.")
    return options


def main() -> int:
    options = parse_options()

    def is_chosen(row: Row) -> bool:
        named = any(fnmatch(row.name.lower(), pattern.lower()) for pattern in options.patterns)
        return named and row.gpu == options.gpu

    every_row = all_rows(options.tables)
    chosen = list(filter(is_chosen, every_row))
    if options.list:
        print("\n".join(row.name for row in chosen))
        return 0
    # Each job gets a cache of its own, in the default place.
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
    if options.gpu:
        # Some peers take their hyperparameters from our fit, and must be left the GPU's memory.
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    else:
        os.environ["JAX_PLATFORMS"] = "cpu"
    saved = json.loads(options.out.read_text()) if options.out and options.out.exists() else {"jobs": {}}
    if options.out:
        saved["machine"] = machine()

    print("| Job | jaxfront | First call | MB | Fastest peer | Ratio | Target |")
    print("|---|--:|--:|--:|--:|--:|---|")
    sound = True
    for result in results(chosen, every_row, peers=not options.alone):
        if result is None:
            sound = False
            continue
        sound &= result["agree"]
        print(line(result), flush=True)
        if options.out:
            saved["jobs"][result["job"]] = result
            options.out.write_text(json.dumps(saved, indent=1, ensure_ascii=False) + "\n")
    return 0 if sound else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as models:
        os.environ.setdefault(MODELS, models)
        raise SystemExit(main())
