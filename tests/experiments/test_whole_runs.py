"""Worlds of blocks and whole runs in TOML files, stores, clusters and figures."""

import runpy
import sys
from functools import partial

import pytest
from numpy.testing import assert_array_equal

import ivbandit as ivb
from experiments import small
from ivbandit import experiments, plotting
from ivbandit.cli._cluster import dask_client
from ivbandit.experiments import _identity

MINE = """
import numpy as np
import ivbandit as ivb

def coins(rng):
    means = rng.uniform(size=3)
    while True:
        yield ivb.envs.Rounds(actions=3, means=means, rewards=means + rng.normal(size=(16, 3)))

def dice(rounds, seed, sides=3):
    return np.random.default_rng(seed).integers(sides, size=len(rounds.rewards))

def made(sides):
    return ivb.WholeRun(lambda rounds, seed: dice(rounds, seed, sides))

@ivb.WholeRun
def decorated(rounds, seed):
    return dice(rounds, seed, 2)

READY = ivb.WholeRun(dice)
"""
TRIAL = """
horizon = 40
runs = 3
worlds = [{ type = "mine.py:coins" }]
policies = [
    { type = "mine.py:dice", sides = 2 },
    { type = "mine.py:made", sides = 2 },
    { type = "mine.py:decorated" },
    { type = "mine.py:READY" },
    { type = "Uniform" },
]
"""

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture
def trial(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "trial.toml").write_text(TRIAL)
    return tmp_path / "trial.toml"


def test_a_file_names_a_function_a_maker_or_a_whole_run(trial):
    results, code = (
        experiments.run(experiments.load(trial)),
        runpy.run_path(trial.parent / "mine.py"),
    )
    for name, sides in {"dice": 2, "made": 2, "decorated": 2, "READY": 3}.items():
        policy = ivb.WholeRun(partial(code["dice"], sides=sides))
        expected = ivb.simulate(code["coins"], policy, horizon=40, runs=3)
        assert_array_equal(results["coins", name].regret, expected.regret)
    described = set(results.to_arrow()["policy_settings"].to_pylist())
    assert {"WholeRun(mine.py:dice(sides=2))", "WholeRun(dice)"} < described


def test_an_edit_restarts_the_cells_that_use_it(trial):
    def digests():
        return [_identity.digest(cell, 0) for cell in experiments.load(trial).cells]

    before = digests()
    assert len(set(before)) == len(before)
    (trial.parent / "mine.py").write_text(MINE.replace("seed, 2)", "seed, 1)"))
    changed = [old != new for old, new in zip(before, digests(), strict=True)]
    assert changed == [False, False, True, False, False]


def test_a_package_installed_in_another_folder_is_known_by_its_version(trial, monkeypatch):
    (package := trial.parent / "target" / "compiler").mkdir(parents=True)
    (package / "__init__.py").write_text("import threading\nLOCK = threading.Lock()")
    (package.parent / "compiler-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(package.parent)
    code = "import compiler\n" + MINE.replace("seed, 2)", "seed, compiler.SIDES)")
    (trial.parent / "mine.py").write_text(code)
    cell = experiments.load(trial).cells[2]
    compiler = sys.modules["compiler"]
    try:
        before = _identity.digest(cell, 0)
        compiler.__version__ = "2.0"
        assert _identity.digest(cell, 0) != before
    finally:
        del sys.modules["compiler"]


def test_a_store_resumes(trial):
    store = trial.with_suffix(".runs")
    experiments.run(experiments.load(trial, runs=2), store=store)
    resumed = experiments.run(experiments.load(trial), store=store)
    small.assert_same(resumed, experiments.run(experiments.load(trial)))


def test_dask(trial):
    with dask_client(None, 1) as client:
        found = experiments.run(experiments.load(trial), executor=client)
    small.assert_same(found, experiments.run(experiments.load(trial)))


def test_the_figures_and_the_summary_do_without_an_error_of_f(trial):
    results = experiments.run(experiments.load(trial))
    plotting.regret(results).savefig(trial.with_suffix(".png"))
    plotting.differences(results, "dice").savefig(trial.with_suffix(".png"))
    assert "nan" not in results.summary().split()
