import numpy as np
import pytest
from hypothesis import settings

from deployment import server as postgres
from ivbandit.cli import main

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_terminal_summary(terminalreporter):
    if missing := postgres.what_is_missing():
        terminalreporter.write_line(f"The tests on PostgreSQL are skipped, for want of {missing}.")


@pytest.fixture(scope="session")
def server():
    if missing := postgres.what_is_missing():
        pytest.skip(f"it needs {missing}")
    with postgres.running() as running:
        yield running


@pytest.fixture
def rng():
    return np.random.default_rng(20260101)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder. Returns what it printed, or its error line."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert (status != 0) == fails, err
        return err.splitlines()[-1] if fails else out

    return run
