"""Decision logs and a store of runs. As in `scenarios`, the old ones must stay as they are."""

import numpy as np

import ivbandit as ivb
from compatibility import later_scenarios, scenarios
from compatibility.later_scenarios import Scenario
from ivbandit import envs, experiments

ROWS = 40


def dose(policy, rng):
    z, hidden = rng.normal(size=2).round(1)
    decision = policy.choose([z + hidden], scenarios.ARMS, instrument=[z])
    policy.observe(decision.id, round(decision.arm * z + hidden, 1))


def click_or_silence(policy, rng):
    decision = policy.choose([round(rng.random(), 1)], None)
    if rng.random() < 0.5:
        policy.observe(decision.id, 1.0)


def serve_a_shop(policy, rng):
    record = {"c": round(rng.normal(), 1), "shop": ["north", "söder"][rng.integers(2)]}
    policy.observe(policy.choose(record, None).id, round(rng.normal(), 1))


def labelled():
    return ivb.Uniform(labels=["=plain", "a, b", "hög"], expire_after=3, default_reward=0)


LOGS = {
    "doses": Scenario(lambda: ivb.IVBandit(scenarios.QUADRATIC), dose, None, ROWS),
    "silences": Scenario(labelled, click_or_silence, None, ROWS),
    "shops": Scenario(scenarios.from_a_table, serve_a_shop, None, ROWS),
    "prices": Scenario(ivb.Uniform, later_scenarios.sell, None, ROWS),  # Since version 2.
}


def write_log(name, path):
    policy = LOGS[name].make()
    policy.log_decisions(path)
    LOGS[name].advanced(policy, ROWS, seed=0).log_decisions(None)


def experiment():
    policies = {"Uniform": ivb.Uniform(), "UCB": ivb.KernelUCB(scenarios.QUADRATIC)}
    return experiments.Experiment(
        {"Crossing": envs.Crossing()}, policies, horizon=20, runs=3, checkpoints=[5]
    )


def write_store(path):
    """Returns each policy's curves, as (measures, runs, checkpoints)."""
    results = experiments.run(experiment(), store=path)
    return {
        cell.policy_name: np.stack([found.regret, found.error, found.earned]).tolist()
        for cell, found in results.cells.items()
    }
