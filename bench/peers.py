"""Other bandit packages, behind the protocol that `simulate` takes."""

import random
from collections import namedtuple

import numpy as np
import vowpalwabbit

Choice = namedtuple("Choice", "id arm")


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
