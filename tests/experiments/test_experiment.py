"""Describing an experiment, and reading its results."""

import csv
import sys
from functools import partial
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import ivbandit as ivb
from experiments import small
from ivbandit import envs, experiments, kernels
from ivbandit.experiments import Experiment, Grid, PerWorld
from ivbandit.simulation._statistics import margin
from policies.catalogue import POLICIES, play

CUBIC, UNIFORM = {"cubic": envs.Cubic()}, {"uniform": ivb.Uniform()}


@pytest.fixture(scope="module")
def results():
    return experiments.run(small.experiment())


def test_each_cell_equals_its_own_simulation(results):
    assert len(results.cells) == 6
    for cell, result in results.cells.items():
        assert cell.world.rho == cell.world_point["rho"]
        assert_array_equal(result.regret, ivb.simulate(cell.world, cell.policy, 150, 7, 3).regret)


def test_toml_and_python_say_the_same(results, tmp_path):
    (tmp_path / "same.toml").write_text("""
        horizon = 150
        runs = 7
        seed = 3
        worlds = [{ name = "crossing", type = "Crossing", grid = { rho = [0.2, 0.8] } }]
        [[policies]]
        name = "IV"
        type = "IVBandit"
        kernel = { type = "Polynomial", degree = 2 }
        [[policies]]
        name = "UCB"
        type = "KernelUCB"
        kernel = { type = "Polynomial", degree = 2 }
        grid = { width = [1, 3] }
    """)
    assert (
        experiments.run(experiments.load(tmp_path / "same.toml")).to_arrow() == results.to_arrow()
    )


def test_a_policy_may_follow_its_world_and_experiments_add_up():
    worlds = {"bumps": Grid(envs.RandomFunction, family=["poisson", "gaussian"])}
    follower = {"GKB": PerWorld(lambda world: ivb.GKBUCB(family=world.family))}
    both = Experiment(worlds, follower, horizon=9) + Experiment(CUBIC, UNIFORM, horizon=5)
    assert [cell.horizon for cell in both.cells] == [9, 9, 5]
    assert "family='gaussian'" in both.cells[1].policy._describe()


@pytest.mark.parametrize("name", POLICIES)
def test_the_settings_in_a_table_make_the_same_policy(name):
    policy = POLICIES[name](min_probability=0.01)
    remade = eval(policy._describe(), vars(ivb) | vars(kernels) | vars(ivb.epochs))
    assert_array_equal(play(remade, 40), play(policy, 40))


def test_the_table_is_tidy_and_carries_its_configuration(results):
    frame = results.to_pandas()
    assert not frame.duplicated(["world.rho", "policy", "policy.width", "run", "round"]).any()
    rows = frame[(frame["world.rho"] == 0.8) & (frame["policy.width"] == 3)]
    assert_array_equal(rows.regret, list(results.cells.values())[-1].regret.ravel())
    assert set(rows.world_settings) == {"Crossing(n_arms=4, rho=0.8, noise=0.0)"}
    assert "width=3.0" in rows.policy_settings.iloc[0]
    assert (set(frame.seed), set(frame.horizon)) == ({3}, {150})
    assert frame.version.iloc[0].startswith(ivb.__version__)

    summed = results.to_pandas(by_run=False).iloc[-1]
    final = rows[rows["round"] == 150].regret
    expected = [final.mean(), final.sem(), final.quantile(0.25), final.max()]
    assert_allclose(summed[["mean", "std_error", "q25", "worst"]].astype(float), expected)


def test_files_hold_every_digit(results, tmp_path):
    results.write(tmp_path / "all.parquet")
    results.write(tmp_path / "all.csv")
    assert pq.read_table(tmp_path / "all.parquet").to_pylist() == results.to_arrow().to_pylist()
    with open(tmp_path / "all.csv", newline="") as file:
        regrets = [float(row["regret"]) for row in csv.DictReader(file)]
    assert regrets == results.to_arrow()["regret"].to_pylist()
    with pytest.raises(ValueError, match="did you mean '.parquet'"):
        results.write(tmp_path / "all.parqet")
    assert len(list(tmp_path.iterdir())) == 2


def test_differences_are_paired(results):
    gaps = results.differences("IV")
    iv, ucb = list(results.cells)[3:5]
    assert len(gaps) == 4
    assert_array_equal(gaps[ucb], results.cells[ucb].regret - results.cells[iv].regret)
    assert results.summary(baseline="IV").count("+/-") == 4
    with pytest.raises(ValueError, match="did you mean 'UCB, width = 1'"):
        results.differences("UCB width=1")


@pytest.mark.parametrize("runs", [2, 4, 5, 6, 20, 1000])
def test_intervals_are_students(rng, runs):
    values = rng.normal(size=runs)
    _, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert margin(values) == pytest.approx(high - values.mean(), rel=2e-3)


def test_a_users_class_gets_a_seed_only_if_it_asks_and_its_settings_show():
    class Always:
        def __init__(self, arm=1):
            self.arm = arm

        def choose(self, context, actions):
            return SimpleNamespace(id=0, arm=self.arm)

        def observe(self, id, reward):
            pass

    rivals = {"class": Always, "one": Always(1), "zero": Always(0)}
    results = experiments.run(Experiment({"w": partial(small.coin_world)}, rivals, horizon=5))
    assert_array_equal(results["w", "class"].regret, results["w", "one"].regret)
    assert results.to_arrow()["policy_settings"][-1].as_py() == "Always(arm=0)"


def test_what_a_policy_has_learnt_reaches_every_run():
    world = envs.Pricing(log_rows=0)
    warm = ivb.IVBandit().warm_start(*envs.Pricing(log_rows=500).log())
    results = experiments.run(Experiment({"w": world}, {"warm": warm}, horizon=5, runs=2))
    assert_array_equal(results["w", "warm"].error, ivb.simulate(world, warm, 5, 2).error)


def test_a_frame_without_pandas_says_what_to_install(results, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        results.to_pandas()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Experiment([envs.Cubic()], UNIFORM), TypeError, "dictionary by name"),
        (lambda: Experiment(CUBIC, {}), ValueError, "at least one entry in policies"),
        (lambda: Experiment(CUBIC, {"class": ivb.Uniform}), TypeError, "must be an instance"),
        (lambda: Experiment(CUBIC, UNIFORM, rusn=3), TypeError, "did you mean 'runs'"),
        (lambda: Experiment({"w": Grid(envs.Cubic, roh=[1])}, UNIFORM), TypeError, "mean 'rho'"),
        (lambda: Experiment({"w": Grid(envs.Cubic, rho=[1, 1])}, UNIFORM), ValueError, "twice"),
        (lambda: small.experiment() + small.experiment(horizon=9), ValueError, "its own name"),
        (lambda: Grid(envs.Cubic, rho=0.5), ValueError, "list of values for 'rho'"),
        (lambda: small.experiment() + small.experiment(seed=4), ValueError, "seeds are equal"),
        (lambda: small.experiment(rho=range(10**12)), ValueError, "at most 100,000 cells"),
        (lambda: experiments.run(small.experiment(runs=10**9)), ValueError, "fewer checkpoints"),
        (lambda: experiments.run("paper"), TypeError, "load"),
        (lambda: experiments.run(small.experiment(), executor=4), TypeError, "executor"),
    ],
)
def test_a_mistake_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
