"""Whatever a release saved opens whole, and goes on learning. `pin.py` wrote the files."""

import json
import lzma
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ivbandit as ivb
from compatibility import histories, later_scenarios, scenarios
from ivbandit.experiments._store import Store
from policies.catalogue import ACTIONS, play

pytestmark = pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")
HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("version-*")), ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture
def load(folder, tmp_path):
    def load(name):
        (tmp_path / "old.ivb").write_bytes(unpacked(folder / f"{name}.ivb.xz"))
        return ivb.load(tmp_path / "old.ivb")

    return load


def unpacked(path):
    return lzma.decompress(path.read_bytes())


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def assert_knows(found, expected):
    assert_allclose(found["numbers"], expected["numbers"], rtol=1e-6, atol=1e-9)
    assert found | {"numbers": None} == expected | {"numbers": None}


@pytest.mark.parametrize("name", [*scenarios.POLICIES, *scenarios.MODELS])
def test_an_old_file_keeps_its_predictions_and_options_and_saves_anew(folder, load, name):
    expected, item = read(folder / "knowledge.json")[name], load(name)
    assert_knows(scenarios.knowledge(item), expected)
    assert_knows(scenarios.knowledge(pickle.loads(pickle.dumps(item))), expected)


def test_old_pickles_open(folder):
    expected = read(folder / "knowledge.json")
    for name, item in pickle.loads(unpacked(folder / "objects.pickle.xz")).items():
        assert_knows(scenarios.knowledge(item), expected[name])


@pytest.mark.parametrize("name", scenarios.POLICIES)
def test_an_old_policy_goes_on_as_one_that_was_never_saved(load, name):
    """Both take the rewards of their open decisions, and then play through at least one refit."""
    scenario, fits = scenarios.POLICIES[name], []
    for policy in (load(name), scenario.played()):
        policy.observe_batch(np.arange(scenario.rounds, policy.rounds), np.ones(policy.pending))
        scenario.traffic.play(policy, max(scenario.rounds // 4, 50), seed=5)
        assert (policy.pending, policy.observed) == (0, policy.rounds)
        fits.append(policy.predict_batch(scenarios.GRID, scenarios.ARMS))
    if name == "gkbucb-gaussian":  # A new one has another model, which agrees where both play.
        fits = [fit.max(axis=1) for fit in fits]
    if name == "warm-start":  # It too, which agrees within its errors.
        errors = policy.predict_batch(scenarios.GRID, scenarios.ARMS, return_std=True)[1]
        assert (np.abs(fits[0] - fits[1]) < 2 * errors).all()
        return
    assert np.linalg.norm(fits[0] - fits[1]) < 0.1 * np.linalg.norm(fits[1])


@pytest.mark.parametrize("name", [name for name in scenarios.MODELS if name.startswith("dual")])
def test_an_old_model_takes_more_rows(load, name):
    old, new = (scenarios.fitted(model, 30) for model in (load(name), scenarios.MODELS[name]()))
    assert_allclose(*(scenarios.knowledge(model)["numbers"] for model in (old, new)), atol=1e-4)


since_version_2 = pytest.mark.parametrize(
    "folder", sorted(HERE.glob("version-*"))[1:], ids=lambda folder: folder.name
)


@since_version_2
@pytest.mark.parametrize("name", later_scenarios.SCENARIOS)
def test_a_later_file_keeps_its_answers_and_goes_on(folder, load, name):
    scenario, item = later_scenarios.SCENARIOS[name], load(name)
    before = read(folder / "later-knowledge.json")[name]
    assert_knows(scenario.knowledge(item), before)
    after = scenario.knowledge(scenario.advanced(item, scenario.steps // 5, seed=1))
    change = np.linalg.norm(np.subtract(after["numbers"], before["numbers"]))
    if name == "declined-offers":  # Its effect is still far from the truth, and must move there.
        truth = 0.25 * 50
        assert abs(after["numbers"][1] - truth) < abs(before["numbers"][1] - truth)
        return
    assert 0 < change < 0.3 * np.linalg.norm(before["numbers"])


@since_version_2
def test_an_old_decision_log_grows_and_is_evaluated(folder, tmp_path):
    path = shutil.copy(folder / "decisions.csv", tmp_path)
    old = pd.read_csv(path)
    scenario = later_scenarios.SCENARIOS["records"]
    policy = scenario.advanced(scenario.make(), 101, seed=0)
    policy.log_decisions(path)
    scenario.advanced(policy, 10, seed=1).log_decisions(None)
    grown = pd.read_csv(path)
    assert grown.head(len(old)).equals(old)
    found = ivb.logs.evaluate(path, action="action", reward="reward", propensity="propensity")
    assert found.rows == len(old) + 10
    assert found.ips.estimate == pytest.approx((grown.reward / 2 / grown.propensity).mean())


@pytest.mark.parametrize(
    "original",
    sorted(HERE.glob("version-*/decisions-*.csv")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_decision_log_of_either_layout_keeps_its_rows_as_it_grows(original, tmp_path):
    path, old = shutil.copy(original, tmp_path), pd.read_csv(original)
    scenario = histories.LOGS[original.stem.removeprefix("decisions-")]
    policy = scenario.played()
    policy.log_decisions(path)
    before = policy.observed
    scenario.advanced(policy, 20, seed=1).log_decisions(None)
    grown = pd.read_csv(path)
    assert len(grown) == len(old) + policy.observed - before
    kept = grown.head(len(old))
    assert kept[old.columns.drop("action")].equals(old.drop(columns="action"))
    if "prices" in original.stem:
        assert kept.action.equals(old.action)
        return
    # Old and new rows name the three arms alike.
    assert len(set(zip(old.action, kept.action, strict=True))) == old.action.nunique()
    assert grown.action.nunique() <= 3
    found = ivb.logs.evaluate(path, action="action", reward="reward", propensity="propensity")
    assert len(grown) - 3 <= found.rows <= len(grown)  # The last may wait for their silences.


def test_an_old_store_keeps_its_runs_and_takes_more(folder, tmp_path):
    expected = sorted(read(folder / "experiment.json").values())
    path = shutil.copy(folder / "experiment.runs", tmp_path)
    with Store(path) as store:
        old_cells = store.cells()
    histories.write_store(path)
    with Store(path) as store:
        parts = [dict(store.read(cell, np.shape(expected)[-1])) for cell in old_cells]
    found = [np.hstack([each[first] for first in sorted(each)]).tolist() for each in parts]
    assert sorted(found) == expected


def test_a_trained_policy_of_version_1_plays_as_well_as_it_did(tmp_path, rng):
    """Arm k pays k / 2. After 1,000 rounds, version 1 lost at most 0.00025 a round in 3 runs."""
    (path := tmp_path / "old.ivb").write_bytes(unpacked(HERE / "version-1/numbered-arms.ivb.xz"))
    regrets = []
    for _ in range(2):  # The second half is played from a file of today's version.
        policy = ivb.load(path)
        for _ in range(20):
            made = policy.choose_batch(rng.normal(size=(50, 1)), 5)
            policy.observe_batch(made.ids, made.arms / 2 + rng.normal(0, 0.3, 50))
            regrets += list(2 - made.arms / 2)
        policy.save(path)
    assert np.mean(regrets) <= 0.001


def test_an_old_policy_keeps_its_schema(folder, load):
    policy = load("schema")
    assert_knows(scenarios.table_knowledge(policy), read(folder / "schema.json"))
    decided = ivb.logs.decide(policy, scenarios.RECORDS)
    assert decided["id"] == [2, 3]
    assert set(decided["action"]) <= {"1", "2", "3"}
    ivb.logs.decide(policy, scenarios.RECORDS.assign(shop="west"))
    assert policy.unfamiliar == len(scenarios.RECORDS)


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("version-1/small/*.ivb")), ids=lambda path: path.stem
)
def test_a_young_file_of_every_kind_opens(path):
    item, expected = ivb.load(path), read(path.parent / "predictions.json")[path.stem]
    if not isinstance(item, ivb.Policy):
        return assert_allclose(item.predict(ACTIONS), expected, rtol=1e-6)
    assert_allclose(item.predict([0.5, -1], ACTIONS), expected, rtol=1e-6)
    item.observe(12, 1)
    assert np.isfinite(play(item, 20)).all()
    assert (item.rounds, item.observed, item.pending) == (33, 33, 0)
