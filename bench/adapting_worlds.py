"""Plain worlds and changing ones, each with the textbook policy that suits it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

BATCH = 20  # Every policy hears of its rewards after so many rounds.
HALF_LIVES = (100, 200, 400, 800, 1600, 3200)


class Run(NamedTuple):
    means: np.ndarray  # (rounds, arms), like the rewards.
    rewards: np.ndarray
    features: np.ndarray  # (rounds, d) or (rounds, arms, d). The textbook policy is told these.
    contexts: np.ndarray | None = None
    actions: np.ndarray | None = None
    instruments: np.ndarray | None = None
    clicks: bool = False


def textbook(run: Run, rng: Generator, width: float, half_life: float = np.inf) -> np.ndarray:
    """Thompson sampling on a constant, and otherwise LinUCB. It knows the noise."""
    (rounds, K), shared = run.means.shape, run.features.ndim == 3
    F = run.features if shared else np.repeat(run.features[:, None], K, axis=1)
    d, noise = F.shape[2], run.rewards.std() if run.clicks else 1.0
    y = (run.rewards - run.clicks * run.rewards.mean()) / noise
    owner = np.zeros(K, int) if shared else np.arange(K)
    G, b, arms = np.zeros((K, d, d)), np.zeros((K, d)), np.empty(rounds, int)
    for t in range(0, rounds, BATCH):
        x = F[t : t + BATCH]
        pulls = np.einsum("tkd,kde->tke", x, np.linalg.inv(G + np.eye(d))[owner])
        errors = np.sqrt((pulls * x).sum(axis=2)) * (rng.normal(size=x.shape[:2]) if d == 1 else 1)
        arms[t : t + BATCH] = chosen = ((pulls * b[owner]).sum(axis=2) + width * errors).argmax(1)
        G, b = (sums * 0.5 ** (BATCH / half_life) for sums in (G, b))
        played = x[np.arange(len(x)), chosen]
        np.add.at(G, owner[chosen], played[:, :, None] * played[:, None])
        np.add.at(b, owner[chosen], played * y[t + np.arange(len(x)), chosen, None])
    return arms


def noisy(rng: Generator, means: np.ndarray, X: np.ndarray | None = None, used: int = 0) -> Run:
    """Unit noise. The first `used` columns matter."""
    ones = np.ones((len(means), 1))
    features = ones if X is None else np.c_[ones, X[:, :used]]
    return Run(means, means + rng.normal(size=means.shape), features, X)


def lines(rng: Generator, X: np.ndarray, arms: int = 5) -> np.ndarray:
    return X @ rng.normal(size=(X.shape[1], arms)) / np.sqrt(X.shape[1]) + 0.3 * rng.normal(
        size=arms
    )


def stepped(rng: Generator, before: np.ndarray, after: np.ndarray, rounds: int) -> np.ndarray:
    return np.where(np.arange(rounds)[:, None] < rounds * rng.uniform(0.4, 0.6), before, after)


def plain_arms(rng: Generator) -> Run:
    return noisy(rng, np.tile(rng.normal(size=10), (20_000, 1)))


def plain_clicks(rng: Generator) -> Run:
    means = np.tile(rng.uniform(0.02, 0.1, 8), (20_000, 1))
    return Run(means, 1.0 * (rng.random(means.shape) < means), np.ones((20_000, 1)), clicks=True)


def noise_columns(rng: Generator) -> Run:
    means = np.tile(0.3 * rng.normal(size=5), (10_000, 1))
    return noisy(rng, means, rng.normal(size=(10_000, 10)))


def linear(rng: Generator) -> Run:
    X = rng.normal(size=(10_000, 6))
    return noisy(rng, lines(rng, X), X, 6)


def two_of_twenty(rng: Generator) -> Run:
    X = rng.normal(size=(10_000, 20))
    return noisy(rng, lines(rng, X[:, :2]), X, 2)


def linear_items(rng: Generator) -> Run:
    actions = rng.normal(size=(5000, 10, 6))
    means = actions @ rng.normal(size=6) / np.sqrt(6)
    return noisy(rng, means)._replace(features=actions, actions=actions)


def reversed_arms(rng: Generator) -> Run:
    before = rng.uniform(0, 1, 5)
    return noisy(rng, stepped(rng, before, 1 - before, 12_000))


def reversed_clicks(rng: Generator) -> Run:
    before = rng.uniform(0.02, 0.2, 5)
    means = stepped(rng, before, 0.22 - before, 20_000)
    return Run(means, 1.0 * (rng.random(means.shape) < means), np.ones((20_000, 1)), clicks=True)


def new_lines(rng: Generator) -> Run:
    X = rng.normal(size=(12_000, 4))
    return noisy(rng, stepped(rng, lines(rng, X), lines(rng, X), 12_000), X, 4)


def one_new_line(rng: Generator) -> Run:
    X = rng.normal(size=(12_000, 4))
    before = lines(rng, X)
    return noisy(rng, stepped(rng, before, before * [-1, 1, 1, 1, 1], 12_000), X, 4)


def new_lines_confounded(rng: Generator) -> Run:
    z, hidden = rng.normal(size=(2, 12_000, 1))
    X = 0.8 * z + 0.6 * hidden
    means = stepped(rng, lines(rng, X, 3), lines(rng, X, 3), 12_000)
    rewards = means + 0.7 * hidden + rng.normal(size=means.shape)
    return Run(means, rewards, np.c_[np.ones(12_000), X, z], X, instruments=z)


def waves(rng: Generator) -> Run:
    turns = np.arange(20_000)[:, None] / rng.uniform(12_000, 24_000, 5) + rng.random(5)
    return noisy(rng, 0.7 * np.sin(2 * np.pi * turns))


def random_walks(rng: Generator) -> Run:
    return noisy(rng, 0.5 * rng.normal(size=5) + 0.007 * rng.normal(size=(20_000, 5)).cumsum(0))


def turning_lines(rng: Generator) -> Run:
    X, angle = rng.normal(size=(20_000, 4)), np.linspace(0, 2 * np.pi, 20_000)[:, None]
    return noisy(rng, np.cos(angle) * lines(rng, X) + np.sin(angle) * lines(rng, X), X, 4)


def confounded_clicks(rng: Generator) -> Run:
    """The first of eight columns is confounded. The textbook policy is told its residual."""
    X, (z, hidden) = rng.normal(size=(10_000, 8)), rng.normal(size=(2, 10_000, 1))
    X[:, :1] = 0.8 * z + 0.6 * hidden
    means = 1 / (1 + np.exp(1 - lines(rng, X, 4) - hidden))
    features = np.c_[np.ones(10_000), X, hidden]
    return Run(means, 1.0 * (rng.random(means.shape) < means), features, X, None, z, True)


def logistic_thompson(run: Run, rng: Generator) -> np.ndarray:
    """A logistic regression for each arm, with Laplace's approximation."""
    (rounds, K), F = run.means.shape, run.features
    d = F.shape[1]
    theta, H, arms = np.zeros((K, d)), np.tile(np.eye(d), (K, 1, 1)), np.empty(rounds, int)
    for t in range(0, rounds, BATCH):
        x = F[t : t + BATCH]
        errors = np.sqrt(np.einsum("td,kde,te->tk", x, np.linalg.inv(H), x))
        arms[t : t + BATCH] = (x @ theta.T + errors * rng.normal(size=errors.shape)).argmax(axis=1)
        for k in range(K):
            rows = np.flatnonzero(arms[: t + BATCH] == k)
            p = 1 / (1 + np.exp(-F[rows] @ theta[k]))
            H[k] = np.eye(d) + (F[rows].T * p * (1 - p)) @ F[rows]
            theta[k] += np.linalg.solve(H[k], F[rows].T @ (run.rewards[rows, k] - p) - theta[k])
    return arms


def steady(rng: Generator, noise: str, columns: int, rounds: int = 100_000) -> Run:
    """A world that never changes, but whose rewards could fool a test for change."""
    X = rng.normal(size=(rounds, columns)) if columns else None
    means = np.tile(0.2 * rng.normal(size=5), (rounds, 1)) if X is None else lines(rng, X)
    if noise == "clicks":
        means = 1 / (1 + np.exp(3.5 - means))
        return Run(means, 1.0 * (rng.random(means.shape) < means), means, X, clicks=True)
    errors = {
        "heavy": lambda: rng.standard_t(2.5, means.shape),
        "skewed": lambda: rng.lognormal(0, 1.3, means.shape) - np.exp(1.3**2 / 2),
        "unequal": lambda: np.exp(means) * rng.normal(size=means.shape),
    }[noise]()
    return Run(means, means + errors, means, X)


PLAIN: dict[str, Callable[[Generator], Run]] = {
    "Ten arms": plain_arms,
    "Eight arms, clicks": plain_clicks,
    "Ten columns of noise": noise_columns,
    "Linear in six columns": linear,
    "Linear in two of twenty columns": two_of_twenty,
    "Linear in the items' features": linear_items,
    "Logistic clicks, one of eight columns confounded": confounded_clicks,
}
CHANGING: dict[str, Callable[[Generator], Run]] = {
    "The arms' order is reversed": reversed_arms,
    "The same with clicks": reversed_clicks,
    "All lines change": new_lines,
    "One line of five changes": one_new_line,
    "Lines change, with an instrument": new_lines_confounded,
    "Slow waves": waves,
    "Random walks": random_walks,
    "Turning lines": turning_lines,
}
