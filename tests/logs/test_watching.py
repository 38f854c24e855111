"""Candidates, lifts, intervals that can be watched, and the policy's own log."""

import json
import resource

import numpy as np
import pandas as pd
import pytest

import ivbandit as ivb
from ivbandit import logs

ROLES = {"action": "action", "reward": "reward", "propensity": "propensity"}


@pytest.fixture
def log(rng):
    x, arm = rng.normal(size=3000), rng.choice(["mail", "none"], 3000)
    reward = 5 * x + (arm == "mail") * np.sign(x) + rng.normal(0, 0.2, 3000)
    best = np.where(x > 0, "mail", "none")
    return pd.DataFrame({"x": x, "action": arm, "reward": reward, "propensity": 0.5, "new": best})


def test_a_function_and_a_column_are_the_same_candidate(log):
    def rule(row):
        return {"mail": float(row["x"] > 0), "none": float(row["x"] <= 0)}

    found = logs.evaluate(log, **ROLES, policy_column="new", context="x", baseline="logged")
    assert logs.evaluate(log, **ROLES, policy=rule, context="x", baseline="logged") == found
    assert logs.evaluate(log, **ROLES, policy=rule).ips == found.ips
    assert found.baseline.estimate == pytest.approx(log.reward.mean())
    assert found.lift.estimate == pytest.approx(found.doubly_robust.estimate - log.reward.mean())
    assert found.lift.low < 0.5 < found.lift.high
    # Pairing takes out what the context adds to both.
    assert found.lift.high - found.lift.low < (found.baseline.high - found.baseline.low) / 4
    over = logs.evaluate(log, **ROLES, policy=rule, context="x", baseline=lambda row: "none")
    assert over.lift.low < 0.5 < over.lift.high


@pytest.mark.parametrize(
    ("answer", "words"),
    [("male", "did you mean 'mail'"), ([0.2, 0.2], "sum to 1"), ([1], "each of 2")],
)
def test_a_bad_answer_is_refused(log, answer, words):
    with pytest.raises(ValueError, match=words):
        logs.evaluate(log, **ROLES, policy=lambda row: answer)


@pytest.mark.parametrize("rate", [0.25, 0.005])
def test_anytime_intervals_hold_at_every_look(rng, rate):
    missed = []
    for _ in range(25):
        arm = rng.integers(2, size=3000)
        rows = {"action": arm, "reward": rng.random(3000) < rate, "propensity": np.full(3000, 0.5)}
        looks = [
            logs.evaluate(
                {name: rows[name][:n] for name in rows}, **ROLES, anytime=True
            ).doubly_robust
            for n in range(100, 3001, 290)
        ]
        missed.append(any(not look.low < rate < look.high for look in looks))
    assert sum(missed) <= 1
    assert looks[-1].high - looks[-1].low < 8 * np.sqrt(rate / 3000)


def test_availability_is_respected(tmp_path, rng):
    policy, means = ivb.IVBandit(labels=["a", "b", "c"], min_probability=0.15), np.array([0, 1, 9])
    policy.log_decisions(tmp_path / "log.csv")
    for _ in range(30):
        available = np.c_[np.ones((50, 2)), rng.random(50) < 0.2]
        made = policy.choose_batch(None, None, available=available, size=50)
        policy.observe_batch(made.ids, means[made.arms] + rng.normal(size=50))
    own = pd.read_csv(tmp_path / "log.csv")
    listed = own[list(ROLES)].assign(menu=own.offered.map(lambda cell: list(json.loads(cell))))
    for found in (logs.evaluate(own, **ROLES), logs.evaluate(listed, **ROLES, available="menu")):
        assert found.doubly_robust.estimate == pytest.approx(0.8 * 0.5 + 0.2 * 10 / 3, abs=0.2)


def test_a_policy_is_told_from_its_own_training_rows(log):
    policy = logs.start_policy(log[:1500], outcome="reward", treatment="action", controls="x")
    seen, unseen = (
        logs.evaluate(rows, **ROLES, policy=policy) for rows in (log[500:1400], log[1500:])
    )
    assert "learnt from these rows" in seen.warnings[0]
    assert not unseen.warnings


def test_the_log_names_what_was_offered_chosen_and_taken(tmp_path):
    policy = ivb.IVBandit()
    made = policy.choose({"reward": "=1"}, ["=hat", "cap"], available=["=hat"])
    policy.save(tmp_path / "policy.ivb")
    policy = ivb.load(tmp_path / "policy.ivb")
    policy.log_decisions(tmp_path / "log.csv")
    policy.observe(made.id, 2, taken="cap")
    (row,) = pd.read_csv(tmp_path / "log.csv").to_dict("records")
    assert (row["action"], row["taken"], row["reward"], row["offered"]) == (
        "'=hat",
        "cap",
        2,
        '{"=hat":1.0}',
    )
    assert json.loads(row["request"])["context"] == {"reward": "=1"}


def test_a_users_column_cannot_collide_with_ours(log, tmp_path):
    log = log.rename(columns={"x": "Reward", "reward": "y"})
    policy = logs.start_policy(
        log, outcome="y", treatment="action", controls="Reward", min_probability=0.2
    )
    policy.log_decisions(tmp_path / "log.csv")
    made = logs.decide(policy, log[:200])
    logs.observe(policy, {"id": made["id"], "reward": [1.0] * 200})
    assert pd.read_csv(tmp_path / "log.csv")["context.Reward"].tolist() == pytest.approx(
        log.Reward[:200]
    )
    assert logs.evaluate(
        tmp_path / "log.csv", **ROLES, policy=policy
    ).snips.estimate == pytest.approx(1)


EDITS = {
    "capitals": lambda log: log.rename(columns=str.upper),
    "spaces": lambda log: log.rename(columns="{} ".format),
    "reversed": lambda log: log.iloc[:, ::-1],
    "sorted": lambda log: log.sort_index(axis=1),
    "a profit added": lambda log: log.iloc[:, :4].assign(profit=log.reward).join(log.iloc[:, 4:]),
    "a year added": lambda log: log.assign(**{"2026": log.reward}),
    "a note added": lambda log: pd.concat([log, pd.DataFrame({"taken": ["checked"]})]),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("trained", [False, True])
def test_an_edited_decision_log_gives_the_same_value(tmp_path, rng, edit, trained):
    policy = ivb.IVBandit(min_probability=0.15, seed=0)
    policy.log_decisions(tmp_path / "log.csv")
    for last in [False] * 29 + [True]:
        x = rng.normal(size=(600 if last else 100, 2))
        made = policy.choose_batch(x, 2)
        clicks = rng.random(len(x)) < np.where(made.arms == (x[:, 0] > 0), 0.9, 0.1)
        come = clicks | (not last)  # The latest silences are still on their way.
        policy.observe_batch(made.ids[come], clicks[come])
    EDITS[edit](pd.read_csv(tmp_path / "log.csv")).to_csv(tmp_path / "edited.csv", index=False)
    candidate, truth = (policy, 0.78) if trained else ("uniform", 0.5)
    clean, edited = (
        logs.evaluate(tmp_path / name, **ROLES, policy=candidate).doubly_robust
        for name in ("log.csv", "edited.csv")
    )
    assert edited.estimate == pytest.approx(truth, abs=0.04)
    assert (edited.low, edited.high) == pytest.approx((clean.low, clean.high))


def test_a_log_of_the_first_layout_is_migrated_as_it_grows(tmp_path):
    (path := tmp_path / "log.csv").write_bytes(
        b"id,action,propensity,reward,context_0\r\n7,1,0.5,3.0,0.25\r\n"
    )
    policy = ivb.Uniform()
    policy.log_decisions(path)
    made = policy.choose([1.0], [4.0, 5.0])
    policy.observe(made.id, 2.0)
    assert pd.read_csv(path)[["id", "action", "arm", "reward", "context_0"]].values.tolist() == [
        [7, 5, 1, 3, 0.25],
        [0, 4 + made.arm, made.arm, 2, 1],
    ]
    assert logs.evaluate(path, **ROLES).rows == 2


def test_clicks_wait_for_the_silences_of_their_time(tmp_path, rng):
    policy = ivb.Uniform(labels=["a", "b"], expire_after=2000, default_reward=0)
    policy.log_decisions(tmp_path / "log.csv")
    for _ in range(30):
        clicked = policy.choose_batch(None, None, size=100).ids[rng.random(100) < 0.1]
        policy.observe_batch(clicked, np.ones(len(clicked)))
    found = logs.evaluate(tmp_path / "log.csv", **ROLES)
    assert found.rows == pytest.approx(1000, abs=3)
    assert found.snips.low < 0.1 < found.snips.high


@pytest.mark.parametrize("killed", [False, True])
def test_a_retry_logs_nothing_twice(tmp_path, killed):
    policy, path = ivb.Uniform(), tmp_path / "log.csv"
    ids = policy.choose_batch(None, 2, size=300).ids
    policy.log_decisions(path)
    policy.observe_batch(ids[:50], np.ones(50))
    policy.save(tmp_path / "policy.ivb")
    if killed:
        policy.observe_batch(ids[50:], np.ones(250))
        path.write_bytes(path.read_bytes()[:-1000])
        (policy := ivb.load(tmp_path / "policy.ivb")).log_decisions(path)
    else:
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 333, limits[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                policy.observe_batch(ids[50:], np.ones(250))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    policy.observe_batch(ids[50:], np.ones(250))
    assert pd.read_csv(path).dropna(subset="offered").id.tolist() == ids.tolist()
