import re

import numpy as np
import pytest

from jaxfront import demo


def test_the_tables_hold_the_hypervolumes_beside_the_papers():
    fronts = [demo.sampled_front(50, seed=seed) for seed in range(2)]
    row = demo.table_1({50: fronts}).splitlines()[2]
    rows, measured, paper_measured, true, predicted, paper = map(float, re.findall(r"[\d.]+", row))
    assert (rows, paper_measured, paper) == (50, 0.183, 0.330)
    assert measured < 0.3 < true <= 0.3422
    assert predicted == pytest.approx(0.3421, abs=0.01)
    assert [ax.get_title() for ax in demo.figure_1(fronts).axes] == ["50 evaluations"] * 2


@pytest.mark.slow
def test_the_demo_reaches_the_papers_results(tmp_path, capsys):
    demo.demo(tmp_path)
    out = capsys.readouterr().out
    lines = [line for line in out.replace(",", "").splitlines() if re.match(r" +\d", line)]
    rows, _, _, true, predicted, _ = np.array([re.findall(r"[\d.]+", line) for line in lines], float).T
    assert rows.tolist() == [20, 50, 100, 200, 1000, 50_000]
    assert (true[:5] >= [0.330, 0.341, 0.341, 0.341, 0.341]).all()
    assert (abs(predicted[2:] - 0.3421) <= [0.002, 0.002, 0.002, 0.005]).all()
    variances = re.search(r"variances: (\S+) and (\S+)", out).groups()
    assert [float(variance) for variance in variances] == pytest.approx([0.0025] * 2, rel=0.03)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["figure1.png", "figure2.png", "figure3.png"]
