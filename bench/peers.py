"""Other bandit packages, behind the protocol that `simulate` takes."""

import random
from collections import namedtuple
from collections.abc import Mapping
from types import MappingProxyType

import lightgbm
import numpy as np
import vowpalwabbit
from scipy.spatial.distance import cdist, pdist

from ivbandit import Interval, Margin

Choice = namedtuple("Choice", "id arm")
Price = namedtuple("Price", "id action")


class SquareCB:
    """Vowpal Wabbit. `flags` are added to its command line."""

    def __init__(self, seed: int, flags: str) -> None:
        self.model = vowpalwabbit.Workspace(f"--cb_explore_adf --squarecb --quiet {flags}")
        self.rng = random.Random(seed)

    def choose(self, context: np.ndarray, actions: np.ndarray, instrument: object = None) -> Choice:
        lines = [f"shared |c {vw_features('c', context)}"]
        lines += [f"|a {vw_features('a', action)}" for action in actions]
        probabilities = self.model.predict(lines)
        arm = drawn(probabilities, self.rng.random())
        return Choice((lines, arm, probabilities[arm]), arm)

    def observe(self, id: tuple[list[str], int, float], reward: float) -> None:
        lines, arm, probability = id
        lines[arm + 1] = f"0:{-reward}:{probability} {lines[arm + 1]}"
        self.model.learn(lines)


class CATS:
    """Vowpal Wabbit's continuous actions. Its loss is minus the profit, standardised."""

    def __init__(self, seed: int, flags: str) -> None:
        self.flags, self.model = f"{flags} --quiet --random_seed {seed % 2**31}", None
        self.count, self.sum, self.squares = 0, 0.0, 0.0

    def choose(self, context: np.ndarray | None, actions: Interval, value: Margin) -> Price:
        if self.model is None:
            ends = f"--min_value {actions.low} --max_value {actions.high}"
            self.model = vowpalwabbit.Workspace(f"{self.flags} {ends}")
        features = "" if context is None else vw_features("c", context)
        price, density = self.model.predict(f"ca | {features}")
        price = min(max(price, actions.low), actions.high)
        return Price((price, density, features, price - value.unit_cost), price)

    def observe(self, id: tuple[float, float, str, float], reward: float) -> None:
        price, density, features, margin = id
        profit = margin * reward
        self.count, self.sum, self.squares = (
            self.count + 1,
            self.sum + profit,
            self.squares + profit**2,
        )
        mean = self.sum / self.count
        deviation = max(self.squares / self.count - mean**2, 0) ** 0.5 or 1
        self.model.learn(f"ca {price}:{(mean - profit) / deviation}:{density} | {features}")


def drawn(probabilities: list[float], uniform: float) -> int:
    arm = 0
    while (uniform := uniform - probabilities[arm]) >= 0 and arm + 1 < len(probabilities):
        arm += 1
    return arm


def vw_features(prefix: str, values: np.ndarray) -> str:
    return " ".join(f"{prefix}{i}:{value:.6g}" for i, value in enumerate(values.tolist()) if value)


class DisjointLinUCB:
    """One ridge regression for each arm, with an intercept."""

    def __init__(self, width: float) -> None:
        self.width, self.inverses, self.sums = width, np.empty(0), np.empty(0)

    def choose(self, context: np.ndarray, actions: np.ndarray) -> Choice:
        x = np.append(context, 1)
        if not self.sums.size:
            self.inverses = np.tile(np.eye(len(x)), (len(actions), 1, 1))
            self.sums = np.zeros((len(actions), len(x)))
        u = self.inverses @ x
        arm = int(np.argmax((u * self.sums).sum(axis=1) + self.width * np.sqrt(u @ x)))
        return Choice((arm, x, u[arm]), arm)

    def observe(self, id: tuple[int, np.ndarray, np.ndarray], reward: float) -> None:
        arm, x, u = id
        self.inverses[arm] -= np.outer(u, u) / (1 + u @ x)
        self.sums[arm] += reward * x


class _KeepsRounds:
    """Refits to all its rounds each time that they have grown by the factor `growth`."""

    growth: float

    def __init__(self, seed: int) -> None:
        self.rng, self.rounds, self.due = np.random.default_rng(seed), [], 16

    def observe(self, id: tuple[int, np.ndarray], reward: float) -> None:
        self.rounds.append((*id, reward))
        if len(self.rounds) >= self.due:
            self.due = self.growth * len(self.rounds)
            self.refit(*map(np.array, zip(*self.rounds, strict=True)))
        else:
            self.update(*id, reward)

    def refit(self, arms: np.ndarray, contexts: np.ndarray, rewards: np.ndarray) -> None:
        raise NotImplementedError

    def update(self, arm: int, context: np.ndarray, reward: float) -> None:
        """Between refits."""


class NystromUCB(_KeepsRounds):
    """One ridge regression for each arm, on an RBF kernel at 256 past contexts.

    Its length scale is the median distance between those. It assumes rewards from 0 to 1.
    """

    growth, width, ridge = 2, 0.25, 0.1
    landmarks: np.ndarray | None = None

    def choose(self, context: np.ndarray, actions: np.ndarray) -> Choice:
        self.arms = len(actions)
        if self.landmarks is None:
            arm = int(self.rng.integers(self.arms))
        else:
            self.x = self.features(context[None])[0]
            self.u = self.inverses @ self.x
            bounds = (self.u * self.sums).sum(axis=1) + self.width * np.sqrt(self.u @ self.x)
            arm = int(np.argmax(bounds))
        return Choice((arm, context), arm)

    def kernel(self, X: np.ndarray) -> np.ndarray:
        return np.exp(-cdist(X, self.landmarks, "sqeuclidean") / (2 * self.length**2))

    def features(self, X: np.ndarray) -> np.ndarray:
        return self.kernel(X) @ self.whitening

    def refit(self, arms: np.ndarray, contexts: np.ndarray, rewards: np.ndarray) -> None:
        self.landmarks = self.rng.permutation(contexts)[:256]
        self.length = np.median(pdist(self.landmarks)) or 1.0
        values, vectors = np.linalg.eigh(self.kernel(self.landmarks))
        self.whitening = vectors[:, values > 1e-8] / np.sqrt(values[values > 1e-8])
        F = self.features(contexts)
        rows = [arms == arm for arm in range(self.arms)]
        self.inverses = np.linalg.inv(
            [F[i].T @ F[i] + self.ridge * np.eye(F.shape[1]) for i in rows]
        )
        self.sums = np.array([rewards[i] @ F[i] for i in rows])

    def update(self, arm: int, context: np.ndarray, reward: float) -> None:
        if self.landmarks is not None:
            self.inverses[arm] -= np.outer(self.u[arm], self.u[arm]) / (1 + self.u[arm] @ self.x)
            self.sums[arm] += reward * self.x


class LightGBM(_KeepsRounds):
    """Boosted trees for each arm, under inverse gap weighting with gamma = 10 sqrt(K t)."""

    growth = 1.15
    settings = MappingProxyType(
        {"min_data_in_leaf": 5, "num_leaves": 15, "num_threads": 1, "verbose": -1}
    )
    models: Mapping[int, lightgbm.Booster] = MappingProxyType({})

    def choose(self, context: np.ndarray, actions: np.ndarray) -> Choice:
        K = len(actions)
        scores = np.full(K, 0.5)  # For an arm that has not been played enough to fit.
        for arm, model in self.models.items():
            scores[arm] = model.predict(context[None], num_threads=1)[0]
        probabilities = 1 / (K + 10 * np.sqrt(K * len(self.rounds)) * (scores.max() - scores))
        probabilities[scores.argmax()] += 1 - probabilities.sum()
        arm = drawn(probabilities.tolist(), self.rng.random())
        return Choice((arm, context), arm)

    def refit(self, arms: np.ndarray, contexts: np.ndarray, rewards: np.ndarray) -> None:
        self.models = {
            arm: lightgbm.train(dict(self.settings), lightgbm.Dataset(contexts[i], rewards[i]), 50)
            for arm in np.unique(arms)
            if (i := arms == arm).sum() >= 2
        }
