"""Runs of the two published policies, whose decisions must stay as they were released."""

from functools import partial

import numpy as np

import ivbandit as ivb
from ivbandit.kernels import RBF, Delta, Linear, Matern, Polynomial

ROUNDS = 300
certified = partial(ivb.GKBUCB, certified=True, norm_bound=3)

# A policy, its context's columns, and the most rounds in one batch.
RUNS = {
    "divels-cubic": (partial(ivb.DIVELS, Polynomial(3), Polynomial(3)), 2, 1),
    "divels-batches": (partial(ivb.DIVELS, Polynomial(2), Linear(), schedule=[5, 40]), 2, 9),
    "divels-categories": (partial(ivb.DIVELS, Linear() * Delta().on([1]), Linear()), 1, 4),
    "divels-matern": (partial(ivb.DIVELS, Matern(1.5), RBF(), 200, eta1=1, eta2=1, seed=3), 1, 1),
    "certified-rbf": (partial(certified, RBF(0.5)), 0, 1),
    "certified-late": (partial(certified, Matern(), offset=-2, intercept=1, ridge=2), 0, 6),
    "certified-contexts": (partial(certified, Polynomial(2)), 2, 5),
    "certified-gaussian": (partial(certified, Polynomial(2), "gaussian", dispersion=0.25), 1, 1),
    "certified-gaussian-rbf": (partial(certified, RBF(), "gaussian", dispersion=0.25), 0, 3),
}


def decisions(name):
    """The arms chosen, their probabilities, and the certified width after each batch."""
    make, columns, longest = RUNS[name]
    policy, rng = make(), np.random.default_rng(4)
    actions, found = rng.uniform(-1, 1, (6, 2)), {"arms": [], "probabilities": [], "widths": []}
    while policy.rounds < ROUNDS:
        size = rng.integers(1, longest + 1)
        z, e = rng.normal(size=(size, columns)), rng.normal(size=size) / 2
        contexts = z + e[:, None] if columns else None
        options = {"value": 1 + actions[:, 0] / 4, "available": rng.permutation(6) > 0}
        made = policy.choose_batch(
            contexts, actions, z if columns else None, size=size, **options if size == 2 else {}
        )
        rewards = actions[made.arms] @ [1, -0.5] * (1 + z.sum(axis=1)) + e
        policy.observe_batch(made.ids, rewards if "gaussian" in name else rewards > 0)
        found["arms"] += made.arms.tolist()
        found["probabilities"] += made.probability.tolist()
        found["widths"] += [policy.width] if isinstance(policy, ivb.GKBUCB) else []
    return found
