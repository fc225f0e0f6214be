"""Time jaxfront beside its peers, check the answers, and print the ratios."""

import argparse
import importlib
import json
import os
import pkgutil
import platform
import sys
import traceback
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path
from typing import Any

from bench.harness import Row, compare, measure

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


def all_rows() -> list[Row]:
    modules = pkgutil.iter_modules([str(Path(__file__).parent / "speed")])
    return [
        row for module in modules for row in getattr(importlib.import_module(f"bench.speed.{module.name}"), "ROWS", ())
    ]


def machine() -> dict[str, Any]:
    from bench.speed.common import device_name

    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    info = Path("/proc/cpuinfo")
    names = (
        [line.split(":")[1].strip() for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    return {
        "cpu": names[0] if names else platform.processor(),
        "cores": os.cpu_count(),
        "device": measure(device_name).answer,
        "python": platform.python_version(),
        "versions": {name: installed[name] for name in PACKAGES if name in installed},
    }


def line(result: dict[str, Any]) -> str:
    """One row of a Markdown table."""
    ours, peer = result["timings"]["jaxfront"], result["timings"].get(result["fastest"])
    cells = [result["job"], _seconds(ours), f"{ours['first']:.2g} s", f"{ours['megabytes']:.0f}"]
    cells += [f"{result['fastest']} {_seconds(peer)}", f"{result['ratio']:.3g}×"] if peer else ["", ""]
    verdict = "answers differ" if not result["agree"] else {True: "met", False: "missed", None: ""}[result["met"]]
    target = [f"{result['target']:.3g}×"] if result["target"] else []
    target += [f"{result['allowance'] * 1e3:.3g} ms"] if result["allowance"] else []
    return "| " + " | ".join([*cells, f"{' + '.join(target)} {verdict}".strip()]) + " |"


def _seconds(timing: dict[str, Any]) -> str:
    seconds = timing["seconds"]
    return (f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1e3:.3g} ms") + "\\*" * timing["scaled"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="glob patterns for the jobs to run; default all")
    parser.add_argument("--gpu", action="store_true", help="run the accelerator's jobs instead of the CPU's")
    parser.add_argument("--alone", action="store_true", help="skip the peers")
    parser.add_argument("--list", action="store_true", help="only list the jobs")
    parser.add_argument("--out", type=Path, help="a JSON file for the results; other jobs in it are kept")
    options = parser.parse_args()
    rows = [
        r
        for r in all_rows()
        if r.gpu == options.gpu and any(fnmatch(r.name.lower(), p.lower()) for p in options.patterns)
    ]
    if options.list:
        print("\n".join(row.name for row in rows))
        return 0
    # Some peers take their hyperparameters from our fit, and must be left the GPU's memory.
    os.environ |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if options.gpu else {"JAX_PLATFORMS": "cpu"}
    saved = json.loads(options.out.read_text()) if options.out and options.out.exists() else {"jobs": {}}
    if options.out:
        saved["machine"] = machine()
    print("| Job | jaxfront | First call | MB | Fastest peer | Ratio | Target |\n|---|--:|--:|--:|--:|--:|---|")
    sound = True
    for row in rows:
        try:
            result = saved["jobs"][row.name] = compare(row, peers=not options.alone)
        except Exception:
            # Time on an accelerator is too scarce to lose the other rows.
            print(f"{row.name} failed:\n{traceback.format_exc()}", file=sys.stderr)
            sound = False
            continue
        sound &= result["agree"]
        print(line(result), flush=True)
        if options.out:
            options.out.write_text(json.dumps(saved, indent=1, ensure_ascii=False) + "\n")
    return 0 if sound else 1


if __name__ == "__main__":
    raise SystemExit(main())
