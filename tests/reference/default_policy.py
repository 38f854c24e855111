"""The posterior and exploration rule of IVBandit over a kernel, from raw rounds and dense algebra.

The features and the learnt variances are read from the policy's file. Nothing else is.
"""

from dataclasses import dataclass

import numpy as np


def monomials(stored, X):
    if stored["centre"].size:
        X = (X - stored["centre"]) * stored["per_scale"]
    lists = np.split(stored["columns"], np.cumsum(stored["factors"])[:-1])
    columns = []
    for parent, scale, factors in zip(stored["parents"], stored["scales"], lists, strict=True):
        columns.append(scale * X[:, factors].prod(axis=1) * (columns[parent] if parent >= 0 else 1))
    return np.column_stack(columns)


def features(stored, X):
    """The standardised features of X, and what their landmarks leave of an RBF kernel."""
    parts = [monomials(part["monomials"], X) for part in stored["map"]["exact"]]
    residuals = np.zeros(len(X))
    if landmarks := stored["map"].get("landmarks"):
        lengths = landmarks["kernel"]["terms"][0]["factors"][0]["lengthscales"]
        gram = np.exp(-0.5 * (((X[:, None] - landmarks["points"]) / lengths) ** 2).sum(axis=2))
        parts.append(np.linalg.solve(landmarks["triangle"], gram.T).T)
        residuals = np.maximum(1 - (parts[-1] ** 2).sum(axis=1), 0)
    return (np.hstack(parts) - stored["centre"]) * stored["unit"], residuals


@dataclass
class Rounds:
    contexts: np.ndarray
    instruments: np.ndarray | None
    chosen: np.ndarray  # The actions' features.
    taken: np.ndarray
    rewards: np.ndarray


def noise_ratios(rounds, actions):
    """Each arm's variance of rewards over the pooled one, with three rewards' worth of that."""
    by_arm = [rounds.rewards[(rounds.chosen == action).all(axis=1)] for action in actions]
    squares, counts = np.array([(len(y) * y.var(), len(y)) for y in by_arm]).T
    pooled = squares.sum() / (counts - 1).sum()
    return ((squares / pooled + 3) / (counts + 2)).clip(1)


class Posterior:
    """theta = [gamma, level, beta] for y = level + phi beta + h gamma, in standard units.

    The sources are the regression of y on [h, phi], and the moments E[(1, psi) (y - f)] = 0.
    """

    def __init__(self, file, rounds, priors, noises):
        stored, sums = file["features"][1]["list"], file["effects"][1]["evidence"]["record"]["sums"]
        self.phi, n = stored[sums["primal"]], len(rounds.rewards)
        weights = 0.5 ** (np.arange(n)[::-1] / file["options"][1]["half_life"])
        self.rows, self.centre = weights.sum(), np.average(rounds.rewards, weights=weights)
        self.scale = np.average((rounds.rewards - self.centre) ** 2, weights=weights) ** 0.5

        def centred(A):
            return np.sqrt(weights)[:, None] * (A - np.average(A, axis=0, weights=weights))

        def projected(A, on, ridge=0.0):
            return A.T @ on @ np.linalg.pinv(on.T @ on + ridge * np.eye(on.shape[1])) @ on.T @ A

        h = psi = np.empty((n, 0))
        self.groups = [1, *self.phi["groups"]]
        if rounds.instruments is not None:
            controls = stored[sums["noise"]["controls"]]
            h = features(controls, np.hstack([rounds.instruments, rounds.contexts]))[0]
            psi = features(stored[sums["noise"]["duals"]], rounds.instruments)[0]
            self.groups = [*controls["groups"], *self.groups]
        chosen, taken = (
            features(self.phi, np.hstack([rounds.contexts, actions]))[0]
            for actions in (rounds.chosen, rounds.taken)
        )
        y, nothing = (rounds.rewards[:, None] - self.centre) / self.scale, np.zeros((n, 1))
        everything = centred(np.hstack([h, nothing, taken, y]))
        structural = centred(np.hstack([0 * h, nothing, taken, y]))
        self.squares = [everything.T @ everything, structural.T @ structural]
        self.complied = np.array_equal(chosen, taken)
        regression = self.squares[0]
        if not self.complied:  # The arm chosen is the instrument for the arm taken.
            regression = projected(everything, centred(np.hstack([h, chosen])), ridge=0.1)
        level = np.r_[np.zeros(h.shape[1]), 1, np.average(taken, axis=0, weights=weights), 0]
        moments = projected(structural, centred(psi)) + self.rows * np.outer(level, level)

        total = regression / noises[0] + moments / noises[1]
        self.priors, self.noises, self.D = np.repeat(priors, self.groups), noises, taken.shape[1]
        self.covariance = np.linalg.inv(total[:-1, :-1] + np.diag(1 / self.priors))
        self.mean = self.covariance @ total[:-1, -1]
        self.determined = 1 - np.diag(self.covariance) / self.priors

    def predict(self, X):
        F, residuals = features(self.phi, X)
        G, last = np.c_[np.ones(len(X)), F], slice(-self.D - 1, None)
        variances = (G @ self.covariance[last, last] * G).sum(axis=1) + self.unexplained(residuals)
        return self.centre + self.scale * G @ self.mean[last], self.scale * np.sqrt(variances)

    def unexplained(self, residuals):
        return self.priors[-1] * self.phi["unit"][-1] ** 2 * residuals

    def probabilities(self, X, noise_ratios):
        """Of the arms X of one round."""
        F, residuals = features(self.phi, X)
        scores = F @ self.mean[-self.D :]
        leader = scores.argmax()
        gaps, unknown = F - F[leader], self.unexplained(np.maximum(2 * residuals - 1, 0))
        others = np.arange(len(X)) != leader
        variance = ((gaps @ self.covariance[-self.D :, -self.D :] * gaps).sum(1) + unknown)[others]
        prior = (gaps**2 @ self.priors[-self.D :] + unknown)[others]
        widened = variance * noise_ratios[others]
        z = (scores[leader] - scores[others]) / np.sqrt(widened)
        d = max(self.determined[-self.D :].sum(), 1)
        width, caution = 0.6 * (1 + 2 / d), 12 / (d * (1 + d / 40))
        plausible = (widened / variance.max()).clip(max=1) / (1 + (z / width) ** 5)
        untested = caution * np.minimum(variance / prior, 1) ** 2 / (1 + z)
        weights = np.ones(len(X))
        weights[others] = np.where(z < 40, plausible + untested, 0)
        return weights / weights.sum()

    def next_variances(self):
        """MacKay's step: each variance is a sum of squares over its degrees of freedom, with a
        hyperprior that counts as `strength` observations of `usual`."""

        def step(squares, degrees, usual, strength):
            return (squares + strength * usual) / (degrees + strength)

        controls = len(self.groups) - 1 - len(self.phi["groups"])
        hyperpriors = [(0.03 ** (1 + degree), 0.5) for degree in range(controls)]
        hyperpriors += [None, (1, 1)] + [(0.02, 0.5)] * (len(self.phi["groups"]) - 1)
        means, degrees = (
            np.split(v, np.cumsum(self.groups)[:-1]) for v in (self.mean, self.determined)
        )
        priors = [
            step(mean @ mean, own.sum(), *hyperprior) if hyperprior else 1e10
            for mean, own, hyperprior in zip(means, degrees, hyperpriors, strict=True)
        ]
        contrast, used = np.r_[self.mean, -1], [self.determined.sum()] * 2
        if self.complied:
            used[0] = (self.covariance * self.squares[0][:-1, :-1]).sum() / self.noises[0]
        noises = [
            step(contrast @ squares @ contrast, self.rows - 1 - spent, *hyperprior)
            for squares, spent, hyperprior in zip(
                self.squares, used, [(0.02, 0.3), (1, 1)], strict=True
            )
        ]
        return priors, noises
