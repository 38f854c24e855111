"""Policies and models with a past, and traffic to go on with.

The files in `version-N` were written from these scenarios, so a change here must leave the old
scenarios as they are. Inputs are rounded, which makes the files compress well.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import ivbandit as ivb
from ivbandit import logs
from ivbandit.kernels import RBF, Delta, Linear, Matern, Polynomial

ARMS = np.array([[-1.0], [0.0], [1.0]])
GRID = np.linspace(-1, 1, 5)[:, None]
OPEN_DECISIONS = 3
RECORDS = pd.DataFrame({"shop": ["söder", "north"], "c": [0.5, -0.5]})


@dataclass(frozen=True)
class Traffic:
    """f(c, a) = a (c + 0.3), under whichever confounding is asked for."""

    confounded: str | None = None  # "context", "arm" or "choice".
    family: str = "gaussian"
    digits: int = 1

    def choose(self, policy, rng, size):
        """Returns the ids, the rewards and the arms taken."""
        z, e = (rng.normal(size=(2, size, 1)) / 2).round(self.digits)
        contexts, actions, instruments = z, ARMS, None
        if self.confounded == "context":
            contexts, instruments = z + e, z
        if self.confounded == "arm":
            instruments, e = rng.normal(size=(2, size, 3, 1)).round()
            actions, e = instruments + e, e[..., 0]
        made = policy.choose_batch(contexts, actions, instruments)
        taken = np.where(e[:, 0] > 0.4, 2, made.arms) if self.confounded == "choice" else made.arms
        scores = (contexts + 0.3) * actions[..., 0] + e
        rewards = scores[np.arange(size), taken].round(2)
        if self.family == "bernoulli":
            rewards = 1.0 * (rewards > 0)
        if self.family == "poisson":
            rewards = rng.poisson(np.exp(rewards))
        return made.ids, rewards, taken

    def play(self, policy, rounds, seed):
        rng = np.random.default_rng(seed)
        while rounds > 0:
            size = min(policy.rounds // 10 + 1, rounds)
            ids, rewards, taken = self.choose(policy, rng, size)
            policy.observe_batch(ids, rewards, taken=taken)
            rounds -= size


@dataclass(frozen=True)
class Scenario:
    make: Callable[[], ivb.Policy]
    rounds: int
    traffic: Traffic = Traffic()

    def played(self):
        policy = self.make()
        self.traffic.play(policy, self.rounds, seed=0)
        self.traffic.choose(policy, np.random.default_rng(1), OPEN_DECISIONS)
        return policy


def confounded_log(rows):
    context, z, e = (np.random.default_rng(2).normal(size=(3, rows)) / 2).round(1)
    action = (z + e).round(1)
    return context, action, ((context + 0.3) * action + e).round(2), z


def from_a_table():
    context, action, reward, z = confounded_log(600)
    table = {"c": context, "a": action, "y": reward, "z": z}
    table["shop"] = np.array(["north", "söder"])[np.arange(600) % 2]
    return logs.start_policy(
        pd.DataFrame(table),
        outcome="y",
        treatment="a",
        instruments="z",
        controls=["c", "shop"],
        actions=[1, 2, 3],
        revenue=True,
    )


QUADRATIC, CONTEXT = Polynomial(2), Traffic("context")
COMMON = {"labels": ["low", "mid", "hög"], "min_probability": 0.01, "seed": 7}
EXPIRING = {"max_pending": 5000, "expire_after": 4000, "default_reward": 0.0}

POLICIES = {
    "past-kept-rows": Scenario(lambda: ivb.IVBandit(rank=16), 17_000, CONTEXT),
    "forgetting": Scenario(lambda: ivb.IVBandit(QUADRATIC, half_life=400), 1500, CONTEXT),
    "exogenous": Scenario(
        lambda: ivb.IVBandit(RBF(2), RBF(), exogenous=[0], rank=16), 400, CONTEXT
    ),
    "confounded-arms": Scenario(
        lambda: ivb.IVBandit(QUADRATIC, confounding="arm"), 1500, Traffic("arm")
    ),
    "non-compliance": Scenario(lambda: ivb.IVBandit(QUADRATIC, **COMMON), 1500, Traffic("choice")),
    "categories": Scenario(lambda: ivb.IVBandit(Linear() * Delta().on([1]), **EXPIRING), 600),
    "warm-start": Scenario(lambda: ivb.IVBandit(rank=16).warm_start(*confounded_log(20_000)), 200),
    "warm-start-unplayed": Scenario(
        lambda: ivb.IVBandit(QUADRATIC).warm_start(*confounded_log(2000)), 0
    ),
    "kernel-igw": Scenario(lambda: ivb.KernelIGW(QUADRATIC, half_life=900), 600),
    "kernel-ucb-past-kept-rows": Scenario(
        lambda: ivb.KernelUCB(RBF(2), width=1), 5000, Traffic(digits=5)
    ),
    "kernel-ts": Scenario(lambda: ivb.KernelTS(QUADRATIC, **COMMON), 600),
    "gkbucb-gaussian": Scenario(lambda: ivb.GKBUCB(family="gaussian", rank=32), 600),
    "gkbucb-poisson": Scenario(
        lambda: ivb.GKBUCB(Matern(), "poisson", offset=0.5, rank=32), 600, Traffic(None, "poisson")
    ),
    "gkbucb-certified": Scenario(
        lambda: ivb.GKBUCB(QUADRATIC, certified=True, norm_bound=3), 600, Traffic(None, "bernoulli")
    ),
    "divels": Scenario(lambda: ivb.DIVELS(QUADRATIC, QUADRATIC, schedule=[9, 200]), 1500),
    "divels-rbf": Scenario(
        lambda: ivb.DIVELS(RBF(), RBF(), eta1=1, eta2=1, smoothness=2), 100, CONTEXT
    ),
}


def fitted(model, rows):
    context, action, reward, z = confounded_log(rows)
    X = np.column_stack([context, action])
    if isinstance(model, ivb.KernelGLM):
        return model.fit(X, reward > 0)
    return model.partial_fit(X, reward, Z=np.column_stack([context, z]))


MODELS = {
    "dual-iv-past-kept-rows": lambda: fitted(ivb.DualIV(rank=16), 20_000),
    "dual-iv-given": lambda: fitted(ivb.DualIV(QUADRATIC, QUADRATIC, 0.01, 0.01), 500),
    "dual-iv-dense": lambda: fitted(ivb.DualIV(RBF(), RBF(), 0.01, 0.01, solver="dense"), 80),
    "kernel-glm": lambda: fitted(ivb.KernelGLM(RBF(), rank=16), 300),
}


def knowledge(item):
    """What a user can see of a policy or a model, as plain data."""
    if not isinstance(item, ivb.Policy):
        X = np.column_stack([GRID, GRID[::-1] / 2])
        errors = item.std_errors(X) if isinstance(item, ivb.KernelGLM) else item.predict(X, True)[1]
        return {"settings": repr(item), "numbers": [*item.predict(X), *errors]}
    numbers = item.predict_batch(GRID, ARMS).ravel().tolist()
    if hasattr(item, "interval"):
        numbers += np.ravel(item.interval(GRID[0], ARMS)).tolist()
    counts = [item.rounds, item.observed, item.pending, item.expired, item.epoch]
    return {"settings": item._describe(), "counts": counts, "numbers": numbers}


def table_knowledge(policy):
    """The same, for the policy of `from_a_table`."""
    numbers = policy.predict_batch([[0.5, 0, 1], [-0.5, 1, 0]], [1, 2, 3]).ravel().tolist()
    return {"settings": policy._describe(), "counts": [policy.pending], "numbers": numbers}
