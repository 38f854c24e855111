"""Runs that share a vector register decide as each would through `choose` and `observe`."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ivbandit as ivb
from ivbandit import envs, experiments, simulate
from ivbandit.kernels import RBF, Linear, Matern, Polynomial
from ivbandit.simulation._simulate import lanes_of

CUBIC, SQUARE, LINE = Polynomial(3), Polynomial(2), Linear()
BY_ARM = Polynomial(1).on([0]) * Linear(offset=0).on([1, 2, 3])
ARMS = envs.Arms(np.linspace(0.15, 0.85, 10))
PAIRS = {
    "uniform": (envs.Cubic(), ivb.Uniform()),
    "divels": (envs.Cubic(), ivb.DIVELS(CUBIC, CUBIC)),
    "divels, many epochs": (
        envs.Crossing(7, noise=1),
        ivb.DIVELS(SQUARE, LINE, eta1=0.1, schedule=ivb.epochs.Growth(1.3)),
    ),
    "divels, new arms": (envs.ConfoundedArms(), ivb.DIVELS(LINE, SQUARE)),
    "linucb": (envs.Lines(), ivb.KernelUCB(BY_ARM)),
    "linucb, cubic": (envs.Cubic(5), ivb.KernelUCB(CUBIC, width=1, ridge=0.2)),
    "linucb, new arms": (envs.ConfoundedArms(2), ivb.KernelUCB(LINE)),
    "linucb, numbered arms": (ARMS, ivb.KernelUCB(Linear(offset=0))),
    "thompson": (envs.Lines(), ivb.KernelTS(BY_ARM)),
    "thompson, more arms than features": (envs.Crossing(9), ivb.KernelTS(LINE, width=0.5)),
    "ucb1": (ARMS, ivb.UCB1()),
    "ucb1, counts": (envs.RandomFunction("poisson", n_arms=30), ivb.UCB1(scale=2)),
    "beta": (ARMS, ivb.BetaThompson()),
    "greedy": (envs.Arms([0, 1, 0.8], "gaussian"), ivb.EpsilonGreedy()),
}


class ByHand:
    """Hides that the policy is built in, so that each round goes through its ledger."""

    def __init__(self, policy):
        self.policy = policy

    def __call__(self, seed):
        return self.policy._fresh(seed)


def require_the_same_decisions(world, policy, delay=0):
    quick, slow = (
        simulate(world, side, 300, 3, delay=delay, record_arms=True)
        for side in (policy, ByHand(policy))
    )
    assert_array_equal(quick.arms, slow.arms)
    rounding = 0 if platform.machine() == "x86_64" else 1e-12  # Others fuse scalar operations too.
    assert_allclose(quick.regret, slow.regret, rtol=rounding)
    assert_allclose(quick.earned, slow.earned, rtol=rounding)
    assert_allclose(quick.error, slow.error, rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize("name", PAIRS)
def test_lanes_decide_as_the_policy_does(name):
    world, policy = PAIRS[name]
    assert lanes_of(world, policy, 0) == lanes_of(envs.Cubic(), ivb.Uniform(), 0)
    require_the_same_decisions(world, policy)


@pytest.mark.parametrize("variant", ["baseline", "avx2"])
def test_so_do_those_of_narrower_registers(variant):
    script = (
        "from simulation.test_lanes import *\n"
        "for pair in PAIRS.values(): require_the_same_decisions(*pair)"
    )
    paths = os.pathsep.join(sys.path)
    ended = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"IVBANDIT_VARIANT": variant, "PYTHONPATH": paths},
        capture_output=True,
        text=True,
        check=False,
    )
    if "only these can run here" in ended.stderr:
        pytest.skip(f"this processor has no {variant}")
    assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize(
    ("world", "policy", "delay"),
    [
        (ARMS, ivb.UCB1(), 7),
        (ARMS, ivb.BetaThompson(min_probability=0.02), 0),
        (envs.Lines(), ivb.KernelTS(BY_ARM), 3),
        (envs.Lines(), ivb.KernelUCB(BY_ARM, half_life=50), 0),
        (envs.Crossing(), ivb.KernelTS(RBF()), 0),
        (envs.NonCompliance(), ivb.UCB1(), 0),
        (envs.Pricing(), ivb.EpsilonGreedy(), 2),
        (envs.ConfoundedArms(), ivb.OFULIV(), 0),
    ],
)
def test_what_lanes_cannot_play_is_played_alike_without_a_ledger(world, policy, delay):
    assert lanes_of(world, policy, delay) == 1
    require_the_same_decisions(world, policy, delay)


@pytest.mark.parametrize("name", PAIRS)
def test_a_run_does_not_depend_on_its_lane_or_its_company(name):
    world, policy = PAIRS[name]
    together = simulate(world, policy, 200, 21, threads=2)
    for first, runs in ((0, 1), (5, 1), (3, 11), (20, 1)):
        part = simulate(world, policy, 200, runs, threads=1, first_run=first)
        assert_array_equal(part.regret, together.regret[first : first + runs])
        assert_array_equal(part.error, together.error[first : first + runs])


def test_a_shorter_run_is_the_beginning_of_a_longer_one():
    world, policy = PAIRS["divels"]
    short, long = (simulate(world, policy, T, 2, record_arms=True) for T in (17_000, 40_000))
    assert_array_equal(short.arms, long.arms[:, :17_000])


def test_experiments_play_in_lanes_too():
    world, policy = PAIRS["ucb1"]
    trial = experiments.Experiment({"arms": world}, {"ucb": policy}, horizon=100, runs=19)
    result = experiments.run(trial)["arms", "ucb"]
    assert_array_equal(result.final_regret, simulate(world, policy, 100, 19).final_regret)


def test_copies_of_a_policy_that_has_learnt_draw_differently():
    policy = ivb.BetaThompson().warm_start(None, np.eye(2), [1, 1])
    arms = simulate(envs.Arms([1, 1]), policy, 40, 2, record_arms=True).arms
    assert (arms[0] != arms[1]).any()


def test_rewards_that_a_policy_cannot_take_are_refused_in_lanes():
    with pytest.raises(ValueError, match="reward"):
        simulate(envs.Cubic(noise=1e90), ivb.DIVELS(CUBIC, CUBIC))


@pytest.mark.parametrize("kernel", [RBF(), Matern()])
def test_divels_learns_at_infinite_rank_with_its_own_penalties(kernel):
    world = envs.Crossing(5, rho=0.6)
    learnt, blind = (
        simulate(world, policy, 1024, 20, seed=11).final_regret.mean()
        for policy in (ivb.DIVELS(kernel, kernel), ivb.Uniform())
    )
    assert learnt < 0.35 * blind
