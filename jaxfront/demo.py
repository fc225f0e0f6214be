"""The paper's tables and figures on MOP2, with every default.

Calandra, Peters and Deisenroth, "Pareto Front Modeling for Sensitivity Analysis in Multi-Objective Bayesian
Optimization".
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from jaxfront import plot
from jaxfront.execution.progress import progress
from jaxfront.files import check_folder, replacing_all
from jaxfront.fitting.fit import fit
from jaxfront.front.dense import dense_front
from jaxfront.front.front import Front
from jaxfront.front.hypervolume import hypervolume
from jaxfront.problems import mop2

# What the paper prints, for comparison only: hypervolumes from the measurements and from the model.
_PAPER_TABLE_1 = {
    20: (0.123, 0.305),
    50: (0.183, 0.330),
    100: (0.202, 0.338),
    200: (0.273, 0.338),
    1000: (0.317, 0.338),
}
_PAPER_TABLE_2 = (0.502, 0.326)
_PAPER_NOISE = (0.0024, 0.0026)

_MOP2 = mop2()
_LOW, _HIGH = _MOP2.bounds.T
_TRUE_SET = np.linspace(-1, 1, 400)[:, None] * np.full(2, np.sqrt(0.5))
_NOISE_VARIANCE = 0.0025
_SEEDS = 10
_FILES = ("figure1.png", "figure2.png", "figure3.png")
_HEADINGS = f"{'evaluations':>12}{'measured':>11}{'(paper)':>9}{'model, true':>14}{'predicted':>11}{'(paper)':>9}"


def demo(folder: Path) -> None:
    """Print Tables 1 and 2 beside the paper's figures, and draw Figures 1 to 3 in `folder`."""
    check_folder(folder, _FILES)
    print(f"MOP2. The true front's hypervolume at (1, 1) is {_MOP2.hypervolume:.4f}.\n", flush=True)
    # Tracing and compiling leave a core idle, so the studies go side by side.
    pool = ThreadPoolExecutor(3)
    try:
        large = pool.submit(sampled_front, 50_000, noise_variance=_NOISE_VARIANCE)
        mapped = pool.submit(lambda: figure_3(sampled_front(750)))
        small = [(n, pool.submit(sampled_front, n, seed=seed)) for seed in range(_SEEDS) for n in _PAPER_TABLE_1]
        fronts: dict[int, list[Front]] = {rows: [] for rows in _PAPER_TABLE_1}
        for rows, job in progress(small, "Table 1", len(small)):
            fronts[rows].append(job.result())
        print(table_1(fronts), end="\n\n", flush=True)
        print(table_2(large.result()), end="\n\n", flush=True)
        typical = [_median_front(fronts[rows]) for rows in (20, 50, 100, 200)]
        figures = [figure_1(typical), figure_2(large.result()), mapped.result()]
    finally:
        pool.shutdown(cancel_futures=True)
    with replacing_all(folder, _FILES) as paths:
        for figure, path in zip(figures, paths, strict=True):
            figure.savefig(path, dpi=110)
    print(f"Wrote {', '.join(_FILES)} to {folder}")


def sampled_front(rows: int, *, noise_variance: float = 0.0, seed: int = 0) -> Front:
    """The dense front of a model of MOP2 at uniformly random points."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(_LOW, _HIGH, (rows, 2))
    y = _MOP2(x) + np.sqrt(noise_variance) * rng.standard_normal((rows, 2))
    return dense_front(fit(x, y, bounds=_MOP2.bounds))


def hypervolumes(front: Front) -> np.ndarray:
    """(3,) of the measurements, of the true MOP2 at the front's parameters, and of the predicted front."""
    assert front.model is not None
    return np.array([hypervolume(y, _MOP2.ref) for y in (front.model.y, _MOP2(front.x), front.y)])


def table_1(fronts: Mapping[int, Sequence[Front]]) -> str:
    """The median hypervolumes of the fronts for each number of evaluations."""
    seeds = len(next(iter(fronts.values())))
    lines = [f"Table 1. Hypervolume from random evaluations, the median of {seeds} seeds.", _HEADINGS]
    for rows, found in fronts.items():
        medians = np.median([hypervolumes(front) for front in found], axis=0)
        lines.append(_line(rows, medians, _PAPER_TABLE_1[rows]))
    lines.append("'true' evaluates MOP2 at the modelled front's parameters; 'predicted' is the model's own front.")
    return "\n".join(lines)


def table_2(front: Front) -> str:
    """The hypervolumes and the learned noise of a front from noisy evaluations."""
    assert front.model is not None
    learned = " and ".join(f"{variance:.5f}" for variance in front.model.noise_std**2)
    paper = " and ".join(f"{variance:.4f}" for variance in _PAPER_NOISE)
    lines = [
        f"Table 2. The same with noise of variance {_NOISE_VARIANCE}.",
        _HEADINGS,
        _line(len(front.model.y), hypervolumes(front), _PAPER_TABLE_2),
        f"Learned noise variances: {learned} (paper: {paper}).",
    ]
    return "\n".join(lines)


def _line(rows: int, volumes: np.ndarray, paper: tuple[float, float]) -> str:
    measured, true, predicted = volumes
    paper_measured, paper_model = (f"({volume:.3f})" for volume in paper)
    return f"{rows:>12,}{measured:>11.4f}{paper_measured:>9}{true:>14.4f}{predicted:>11.4f}{paper_model:>9}"


def _median_front(fronts: Sequence[Front]) -> Front:
    by_true_volume = sorted(fronts, key=lambda front: hypervolumes(front)[1])
    return by_true_volume[len(fronts) // 2]


def figure_1(fronts: Sequence[Front]) -> Figure:
    """The measured, modelled and true fronts, a panel for each model."""
    figure = Figure(figsize=(3.6 * len(fronts), 4), layout="constrained")
    panels = figure.subplots(1, len(fronts), sharey=True, squeeze=False)[0]
    for ax, front in zip(panels, fronts, strict=True):
        assert front.model is not None
        plot.front(front, band=None, truth=_MOP2(_TRUE_SET), ax=ax)
        ax.set(title=f"{len(front.model.y)} evaluations", xlim=(-0.1, 1.1), ylim=(-0.1, 1.1))
        ax.label_outer()
        if legend := ax.get_legend():
            legend.remove()
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=5, frameon=False, markerscale=2)
    return figure


def figure_2(front: Front) -> Figure:
    """The three fronts under noise, with the noise band, and their three Pareto sets."""
    figure = Figure(figsize=(10, 5), layout="constrained")
    left, right = figure.subplots(1, 2)
    plot.front(front, band="noise", truth=_MOP2(_TRUE_SET), ax=left)
    left.set_title("Fronts under noise")
    plot.pareto_set(front, truth=_TRUE_SET, ax=right)
    right.set(title="Their parameters", xlim=(-1.2, 1.2), ylim=(-1.2, 1.2))
    return figure


def figure_3(front: Front, size: int = 200) -> Figure:
    """A grid of `size` × `size` settings coloured by robustness, in objective space and in parameter space."""
    assert front.model is not None
    figure = Figure(figsize=(10.5, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    axes = np.linspace(_LOW, _HIGH, size).T
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    plot.objective_space(front, x=grid, ax=left)
    left.set_title("Robustness in objective space")
    plot.robustness_map(front.model, front=front, size=size, ax=right)
    right.set_title("Robustness in parameter space")
    return figure
