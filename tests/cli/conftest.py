import signal

import pandas as pd
import pytest

from jaxfront import cli


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder of its own, and give its status, its output and its errors."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        try:
            status = cli.main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    handler = signal.getsignal(signal.SIGINT)
    yield command
    signal.signal(signal.SIGINT, handler)


@pytest.fixture
def table(q_data, tmp_path):
    """The arguments for x² against −(x − 1)², whose Pareto set is [0, 1]."""
    x, y = q_data
    columns = {"Run": range(25), "Dose": x[:, 0], "=Cost": y[:, 0], "Yield": -y[:, 1]}
    pd.DataFrame(columns).to_csv(tmp_path / "runs.csv", index=False)
    return "runs.csv", "--parameters", "dose", "--minimize", "=cost", "--maximize", "yield"
