"""A small experiment, and worlds and policies that misbehave."""

import os
import signal
from functools import partial
from pathlib import Path

from numpy.testing import assert_array_equal

import ivbandit as ivb
from ivbandit import envs, kernels
from ivbandit.experiments import Experiment, Grid

KERNEL = kernels.Polynomial(2)


def experiment(rho=(0.2, 0.8), **options):
    return Experiment(
        {"crossing": Grid(envs.Crossing, rho=rho)},
        {"IV": ivb.IVBandit(KERNEL), "UCB": Grid(partial(ivb.KernelUCB, KERNEL), width=[1, 3])},
        **{"horizon": 150, "runs": 7, "seed": 3} | options,
    )


def coin_world(rng):
    means = rng.uniform(size=2)
    while True:
        yield envs.Round(actions=2, means=means, rewards=means + rng.normal())


def failing_world(rng):
    raise RuntimeError("the world fell apart")


def deadly_world(folder, spared, rng):
    """Kills the first process, other than `spared`, to play it."""
    try:
        Path(folder, "killed").touch(exist_ok=False)
    except FileExistsError:
        pass
    else:
        if os.getpid() != spared:
            os.kill(os.getpid(), signal.SIGKILL)
    return coin_world(rng)


def assert_same(results, others):
    assert list(map(repr, results.cells)) == list(map(repr, others.cells))
    for ours, theirs in zip(results.cells.values(), others.cells.values(), strict=True):
        assert_array_equal(ours.regret, theirs.regret)
        assert_array_equal(ours.error, theirs.error)
