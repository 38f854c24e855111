"""Finds the quickest way to play a run whose world or policy is the user's own code."""

import contextlib
import copy
import inspect
import itertools
from typing import Any

from ivbandit import _core, envs, epochs
from ivbandit._inputs import Ints
from ivbandit.policies import Policy
from ivbandit.simulation import _drawing, _feeding, _interpreted, _joining, _whole_run
from ivbandit.simulation._blocks import Block
from ivbandit.simulation._threads import Report
from ivbandit.simulation._whole_run import WholeRun


def play(
    world: Any,
    policy: Any,
    checkpoints: list[int],
    seed: int,
    run: int,
    delay: int,
    report: Report,
    arms: Ints | None,
) -> "_core._Curves":
    """It writes the arm of each round into `arms`, if that is given."""
    seeds, horizon = _core.run_seeds(seed, run), checkpoints[-1]
    drawn = _drawing.draw(world, seeds.instance, horizon)
    if isinstance(policy, Policy) and policy._is_native():
        first = next(drawn)
        drawn = itertools.chain([first], drawn)
        if isinstance(first, Block) and _feeding.fits(first, policy):
            progress = _Progress(report)
            with contextlib.suppress(_feeding.UnfitError):
                sides = _feeding.world(drawn, policy), policy._core
                native = _core.Simulation(
                    *sides, checkpoints, seed, run, 1, delay, arms is not None
                )
                epochs._run(native, horizon, 1, progress.ahead)
                if arms is not None:
                    arms[:] = native.arms(0)
                return native.curves(1)
            # The core keeps its policy to itself, so the run starts again, a round at a time.
            drawn, report = _drawing.draw(world, seeds.instance, horizon), progress.again

    player = _fresh(policy, seeds.policy)
    if isinstance(player, WholeRun):
        _whole_run.require_no_delay(delay)
        tally, rounds = _core.Tally(checkpoints), _joining.joined(world, seeds.instance, horizon)
        chosen = _whole_run.play(player, rounds, seeds.policy, tally)
        if arms is not None:
            arms[:] = chosen
        report(horizon)
        return tally.curves()

    log = world.log(seed=seeds.instance) if isinstance(world, envs.World) else None
    if log and hasattr(player, "warm_start"):
        player.warm_start(*log[:3], instruments=log.instruments)
    return _interpreted.play(_drawing.one_by_one(drawn), player, checkpoints, delay, report, arms)


class _Progress:
    """Reports each round once, though a run may start again."""

    def __init__(self, report: Report) -> None:
        self._report, self._lead = report, 0

    def ahead(self, rounds: int) -> None:
        self._lead += rounds
        self._report(rounds)

    def again(self, rounds: int) -> None:
        repeated = min(rounds, self._lead)
        self._lead -= repeated
        self._report(rounds - repeated)


def _fresh(policy: Any, seed: int) -> Any:
    if isinstance(policy, WholeRun):
        return policy
    if isinstance(policy, Policy):
        return policy._fresh(seed)
    if isinstance(policy, type):
        return policy(seed=seed) if "seed" in inspect.signature(policy).parameters else policy()
    return copy.deepcopy(policy) if hasattr(policy, "choose") else policy(seed)
