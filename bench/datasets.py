"""The tables that the benchmarks use: six from laboratories, and others that no default was tuned on."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class Dataset(NamedTuple):
    """A table, and which of its columns are what."""

    table: pd.DataFrame
    parameters: list[str]
    objectives: list[str]


def laboratory_tables(folder: Path) -> dict[str, Dataset]:
    """The six public tables that docs/performance.md lists, from `folder`."""

    def read(name: str, skiprows: list[int] | None = None) -> pd.DataFrame:
        # One table has a category that is spelled None.
        return pd.read_csv(folder / f"{name}.csv", keep_default_na=False, na_values=[""], skiprows=skiprows)

    turtle = read("turtle_gait")
    films = read("thin_films")
    flow = read("suzuki_flow", skiprows=[1])
    screen = read("suzuki_screen")
    concrete = read("concrete").query("Time == 28")
    stream = read("stream_config")
    parts = ["Cement", "Fly Ash", "Slag", "Water", "HRWR", "MRWR", "Fine Aggregate", "Coarse Aggregates"]
    mix = [f"{part} (kg/m3)" for part in parts] + ["Material Source", "Temp (C)"]
    gait = ["Average_Forward_Speed", "Total_Energy_Consumed", "Cost_of_Transport"]
    return {
        "turtle_gait": Dataset(turtle, list(turtle.columns[1:8]), gait),
        "thin_films": Dataset(films, list(films.columns[1:5]), ["Conductivity - mean"]),
        "suzuki_flow": Dataset(flow, list(flow.columns[1:5]), ["yld", "ton"]),
        "suzuki_screen": Dataset(screen, list(screen.columns[:4]), list(screen.columns[4:])),
        "concrete": Dataset(concrete, mix, ["GWP", "Strength (Mean)"]),
        "stream_config": Dataset(stream, list(stream.columns[:3]), list(stream.columns[3:])),
    }


def other_tables() -> dict[str, Dataset]:
    """scikit-learn's bundled tables, and simulated ones with skew, zeros, uneven noise and outliers."""
    from sklearn import datasets

    diabetes = datasets.load_diabetes(as_frame=True).frame
    wine = datasets.load_wine(as_frame=True).frame
    cancer = datasets.load_breast_cancer(as_frame=True).frame
    shape = ["mean radius", "mean texture", "mean smoothness", "mean concavity", "mean symmetry", "radius error"]
    return {
        "diabetes": Dataset(diabetes, list(diabetes.columns[:10]), ["target"]),
        "wine": Dataset(wine, list(wine.columns[:8]), ["color_intensity", "hue", "proline"]),
        "breast_cancer": Dataset(cancer, shape, ["worst area", "area error", "worst concave points"]),
        "simulated": _simulated(),
    }


def _simulated() -> Dataset:
    rng = np.random.default_rng(0)
    rows = 200
    table = pd.DataFrame(rng.random((rows, 4)), columns=list("abcd"))
    table["kind"] = rng.choice(list("pqrs"), rows)
    a, b, c = (table[name] for name in "abc")
    effect = table["kind"].map({"p": 0, "q": 0.3, "r": -0.5, "s": 1})
    table["rate"] = np.exp(3 * a - 2 * b * c + effect + 0.2 * rng.standard_normal(rows))
    table["threshold"] = np.maximum(np.sin(3 * a) * b + 0.3 * effect - 0.3 + 0.05 * rng.standard_normal(rows), 0)
    table["uneven"] = np.sin(5 * a) + b + (0.02 + 0.4 * c) * rng.standard_normal(rows)
    table["outliers"] = (a - 0.5) ** 2 + b * c + 0.1 * effect + 0.03 * rng.standard_t(3, rows)
    return Dataset(table, parameters=[*"abcd", "kind"], objectives=["rate", "threshold", "uneven", "outliers"])
