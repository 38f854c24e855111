"""A store lets an experiment go on, and never mixes two experiments up."""

import contextlib
import copy
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import types
from pathlib import Path

import numpy as np
import pytest

import ivbandit as ivb
from experiments import small
from ivbandit import envs, experiments
from ivbandit.experiments import Experiment, _identity, _parts
from ivbandit.experiments._store import Store


@pytest.fixture
def played(monkeypatch):
    """A list that gets the number of each run as it is played."""
    runs, play = [], _parts.play

    def counted(*arguments):
        runs.extend(arguments[1])
        return play(*arguments)

    monkeypatch.setattr(_parts, "play", counted)
    return runs


@pytest.mark.parametrize(
    ("change", "new_runs", "noticed"),
    [
        ({}, 0, False),
        ({"title": "Renamed"}, 0, False),
        ({"runs": 4}, 0, False),
        ({"runs": 9}, 12, False),
        ({"rho": [0.2, 0.8, 0.9]}, 21, False),
        ({"rho": [0.2, 0.7]}, 21, True),
        ({"seed": 4}, 42, True),
        ({"horizon": 151}, 42, True),
        ({"checkpoints": [10]}, 42, True),
    ],
)
def test_only_what_is_missing_is_played(tmp_path, played, caplog, change, new_runs, noticed):
    experiments.run(small.experiment(), store=tmp_path / "runs")
    played.clear()
    resumed = experiments.run(small.experiment(**change), store=tmp_path / "runs")
    assert (len(played), "has changed" in caplog.text) == (new_runs, noticed)
    small.assert_same(resumed, experiments.run(small.experiment(**change)))


def test_another_version_starts_anew(tmp_path, played, monkeypatch):
    experiments.run(small.experiment(), store=tmp_path / "runs")
    monkeypatch.setattr("ivbandit._version.__version__", "99")
    experiments.run(small.experiment(), store=tmp_path / "runs")
    assert len(played) == 2 * 42


SCRIPT = """
import functools
import numpy as np
from scipy.stats import norm
import ivbandit as ivb
from ivbandit.experiments import Experiment
NOISE, TAGS = np.array([0.5]), {"x", "y", "z", "w"}
observe = (line for line in ())  # A global that only shares its name with an attribute.
@functools.cache
def floor():
    return 7 * len(TAGS) * norm.cdf(0)
def noise(rng, times=2):
    return floor() + noise.bias + times * NOISE[0] * rng.normal()
noise.bias = 21
def make_world(arms):
    def world(rng):
        while True:
            yield ivb.envs.Round(actions=arms, means=[1] * arms, rewards=[noise(rng)] * arms)
    return world
class Shifted(ivb.KernelUCB):
    shift = 10
    extra = functools.cached_property(lambda self: 33)
    half = staticmethod(lambda: 44)
    def observe(self, id, reward):
        super().observe(id, reward + self.shift)
policy = Shifted(width=1.5)
policy.note = "a"
cell, = Experiment({"w": make_world(3)}, {"p": policy}).cells
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.5", "0.6"),
        ("times=2", "times=3"),
        ("7 *", "8 *"),
        ("21", "22"),
        ("33", "34"),
        ("44", "45"),
        ('"y"', '"v"'),
        ("normal", "uniform"),
        ("world(3)", "world(4)"),
        ("shift = 10", "shift = 11"),
        ("reward + self", "reward - self"),
        ("1.5", "2.5"),
        ('"a"', '"b"'),
    ],
)
def test_an_edit_to_a_users_code_is_noticed(old, new):
    def digest(text):
        kept = {"__name__": "__main__"}
        exec(compile(text, "script.py", "exec"), kept)
        return _identity.digest(kept["cell"], 0)

    assert digest(SCRIPT) == digest(f"# A comment.\n{SCRIPT}") != digest(SCRIPT.replace(old, new))


def test_a_users_code_keeps_its_digest_from_process_to_process():
    code = SCRIPT + "print(ivb.experiments._identity.digest(cell, 0))"
    assert len({subprocess.check_output([sys.executable, "-c", code]) for _ in range(2)}) == 1


def test_a_module_imported_within_a_function_is_read(monkeypatch):
    def world(rng):
        import my_settings

        yield my_settings.NOISE

    monkeypatch.setitem(sys.modules, "my_settings", settings := types.ModuleType("my_settings"))
    (cell,) = Experiment({"w": world}, {"p": ivb.Uniform()}).cells
    digests = set()
    for settings.NOISE in (1, 2, 1):
        digests.add(_identity.digest(cell, 0))
    assert len(digests) == 2


def test_what_a_policy_has_learnt_counts():
    def digests(reward):
        warm = ivb.IVBandit().warm_start(None, [0, 1, 0, 1], [0, 1, 0, reward])
        policies = {"given": warm, "made": lambda seed: copy.deepcopy(warm)}
        cells = Experiment({"w": envs.Lottery()}, policies).cells
        return [_identity.digest(cell, 0) for cell in cells]

    assert digests(1) == digests(1)
    assert not set(digests(1)) & set(digests(2))


@pytest.mark.parametrize(
    "reads",
    [
        "from shop import demand; return demand.gap()",
        "import shop.demand; return shop.demand.gap()",
        "return importlib.import_module('shop.demand').gap()",
        "return globals()['own']()",
    ],
)
def test_an_edit_is_noticed_however_the_code_is_reached(tmp_path, reads):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "__init__.py").touch()
    script = f"""
import importlib, ivbandit as ivb
from ivbandit.experiments import Experiment, _identity
def own(): return GAP
def gap(): {reads}
def world(rng): yield gap()
print(_identity.digest(Experiment({{"w": world}}, {{"p": ivb.Uniform()}}).cells[0], 0))
"""

    def digest(gap):
        (tmp_path / "shop" / "demand.py").write_text(f"def gap(): return {gap}")
        (tmp_path / "study.py").write_text(script.replace("GAP", gap if "own" in reads else "0"))
        return subprocess.check_output([sys.executable, "-B", "study.py"], cwd=tmp_path)

    assert digest("1") == digest("1") != digest("2")


def test_what_cannot_be_compared_is_not_stored(tmp_path):
    policy = ivb.Uniform()
    policy.guard = threading.Lock()
    with pytest.raises(ValueError, match="a change to it would go unnoticed"):
        experiments.run(Experiment({"w": envs.Cubic()}, {"p": policy}), store=tmp_path / "runs")


def stored_runs(path):
    with (
        contextlib.suppress(sqlite3.OperationalError),
        contextlib.closing(sqlite3.connect(f"file:{path}?mode=rw", uri=True)) as database,
    ):
        return database.execute("SELECT total(runs) FROM runs").fetchone()[0]
    return 0


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("stop", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_the_same_command_finishes_after_a_stop(command, played, stop, status):
    arguments = ["run", "paper", "--runs", "2000", "--threads", "1"]
    with subprocess.Popen(
        [sys.executable, "-m", "ivbandit", *arguments],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        while not stored_runs("results/paper.runs") and child.poll() is None:
            time.sleep(0.02)
        child.send_signal(getattr(signal, stop))
    assert child.returncode == status
    kept = stored_runs("results/paper.runs")
    command(*arguments[:4])
    assert 0 < len(played) == 13 * 2000 - kept < 13 * 2000
    command(*arguments[:4], "--out", "unbroken")
    assert Path("results/paper.csv").read_text() == Path("unbroken/paper.csv").read_text()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("UPDATE runs SET curves = x'00'", "wrong length"),
        ("PRAGMA application_id = 7", "another program"),
        ("PRAGMA user_version = 3", "newer ivbandit"),
        (None, "not a database"),
    ],
)
def test_a_damaged_store_is_refused_and_left_alone(tmp_path, damage, words):
    path = tmp_path / "runs"
    experiments.run(small.experiment(runs=1), store=path)
    if damage:
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute(damage)
    else:
        path.write_text("My notes. " * 50)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=words):
        experiments.run(small.experiment(runs=1), store=path)
    assert path.read_bytes() == before


def test_a_damaged_row_is_left_out(tmp_path, caplog):
    with Store(path := tmp_path / "a.runs") as store:
        store.add("a cell", 5, np.arange(36).reshape(3, 3, 4) / 8)
    path.write_bytes(path.read_bytes().replace(np.float64(2.875).tobytes(), bytes(8)))
    with Store(path) as store:
        assert list(store.read("a cell", 4)) == []
    assert "3 of its runs are played again" in caplog.text


def test_a_change_to_a_file_that_the_code_names_is_noticed(tmp_path):
    def world(rng, path=tmp_path / "demand.csv"):
        yield path.read_text()

    def digest(content):
        (tmp_path / "demand.csv").write_text(content)
        return _identity.digest(Experiment({"w": world}, {"p": ivb.Uniform()}).cells[0], 0)

    assert digest("1") == digest("1") != digest("2")
