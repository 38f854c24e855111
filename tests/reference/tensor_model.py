"""The posterior over tensor features and its exploration rule, from raw rounds and one dense solve.

The features and the learnt variances are read from the policy's file. Nothing else is.
"""

import numpy as np
from scipy.spatial.distance import cdist

KINDS = 6  # Level, linear, quadratic, and three bands of the kernel.


def features(stored, X):
    """The features of X, each one's kind, and what the landmarks leave of the kernel."""
    ones = np.ones((len(X), 1))
    if not stored["dense"]:
        return ones, np.zeros(1, int), np.zeros(len(X))
    sizes, ranks = np.empty((2, len(X), len(stored["dense"])))
    for j, column in enumerate(stored["dense"]):
        x = X[:, column["index"]]
        sizes[:, j] = (x.clip(column["low"], column["high"]) - column["centre"]) * column[
            "per_scale"
        ]
        ranks[:, j] = np.interp(x, column["knots"], column["ranks"])
    linear = sizes[:, stored["linear"]]
    first, second = np.tril_indices(stored["multiplied"])
    metric = stored["metric"] if stored["metric"].size else np.diag(stored["stretches"])
    bands = np.zeros((len(X), 0))
    if stored["landmarks"].size:
        s = np.sqrt(3) * cdist((0.6 * ranks + 0.2 * sizes) @ metric, stored["landmarks"])
        bands = np.linalg.solve(stored["triangle"], ((1 + s) * np.exp(-s)).T).T
    raw = np.hstack([ones, linear, linear[:, first] * linear[:, second], bands])
    F = np.c_[ones, ((raw - stored["centre"]) * stored["unit"])[:, 1:]]
    band = 3 + np.searchsorted([8, 48], np.arange(bands.shape[1]), side="right")
    kinds = np.r_[0, [1] * linear.shape[1], [2] * len(first), band].astype(int)
    return (
        F,
        kinds,
        bool(bands.size) * (1 - (bands**2).sum(axis=1)).clip(0) * stored["unit"][-1] ** 2,
    )


def usual_variances(stored, kinds, polynomial, smooth):
    shares = np.bincount(kinds, stored.get("mean_squares", [1]), KINDS)[3:]
    return np.r_[polynomial, smooth * np.maximum(0.02 / np.where(shares > 0, shares, 1), 1)]


class Posterior:
    """A reward is  pairs(phi, psi) . theta + phi . w_arm + that arm's noise,  in standard units.

    `own` lists the stored own part of each arm, in the order of the rows of `actions`.
    """

    def __init__(self, model, own, actions, contexts, arms, rewards, weights):
        self.stored, self.own = model["posterior"], own
        self.features = self.stored["tensor"]
        self.psi, action_kinds, self.action_left_out = features(self.features["action"], actions)
        kinds = features(self.features["context"], contexts)[1]
        self.pairs = self.features["context_of"], self.features["action_of"]

        of_context = usual_variances(self.features["context"], kinds, [1, 0.1, 0.02], 3)
        of_action = usual_variances(self.features["action"], action_kinds, [0.015, 1, 0.2], 2)
        usual = np.outer(of_action, of_context)
        usual[:, 0] = of_action
        usual[1:, 1:] *= 0.3
        usual[0, 0] = 10
        own_usual = of_context * (0.3 if self.psi.shape[1] > 1 else 1)
        learnt = np.vstack([own_usual, usual]) * model["evidence"]["multiples"][:-3].reshape(
            -1, KINDS
        )
        shared = learnt[1 + action_kinds[self.pairs[1]], kinds[self.pairs[0]]]
        priors = np.r_[shared, np.tile(learnt[0, kinds], len(own))]
        self.per_context_left_out = learnt[0, kinds[-1]] + learnt[1, kinds[-1]]
        self.per_action_left_out = learnt[1 + action_kinds[-1], 0]

        self.centre = np.average(rewards, weights=weights)
        self.scale = np.average((rewards - self.centre) ** 2, weights=weights) ** 0.5
        A = self.design(contexts, arms)
        precisions = weights / np.array([part["noise"] for part in own])[arms]
        self.precision = A.T @ (precisions[:, None] * A) + np.diag(1 / priors)
        self.covariance = np.linalg.inv(self.precision)
        self.mean = self.covariance @ A.T @ (precisions * (rewards - self.centre) / self.scale)

    def design(self, contexts, arms):
        phi = features(self.features["context"], contexts)[0]
        own = np.eye(len(self.own))[arms][:, :, None] * phi[:, None]
        paired = phi[:, self.pairs[0]] * self.psi[arms][:, self.pairs[1]]
        return np.hstack([paired, own.reshape(len(phi), -1)])

    def read(self, context):
        """For each arm: its score, the variance of that, and the variance if theta were known.

        An arm's own variance follows its noise as the residuals now show it.
        """
        A = self.design(np.tile(context, (len(self.own), 1)), np.arange(len(self.own)))
        own = slice(len(self.pairs[0]), None)
        given = (A[:, own] * np.linalg.solve(self.precision[own, own], A[:, own].T).T).sum(axis=1)
        pooled = self.stored["noise"]
        change = [
            max((part["squares"] + 3 * pooled) / (part["residual_rows"] + 3), pooled / 4)
            / part["noise"]
            for part in self.own
        ]
        change = 1 if self.stored["two_valued"] else np.array(change)
        whole = (A @ self.covariance * A).sum(axis=1)
        return A @ self.mean, whole + (change - 1) * given, change * given

    def predict(self, context):
        scores, variances, _ = self.read(context)
        variances += (
            features(self.features["context"], context[None])[2] * self.per_context_left_out
        )
        variances += self.action_left_out * self.per_action_left_out
        return self.centre + self.scale * scores, self.scale * np.sqrt(variances)

    def probabilities(self, context, rewards):
        """Soft optimism among numbered arms, before the floors."""
        scores, _, variances = self.read(context)
        low, high = (np.array([rewards.min(), rewards.max()]) - self.centre) / self.scale
        room = np.clip((high - scores.max()) / 2, 0.2, 1)
        widened = 0.35 * np.log1p(self.stored["rewards"]) / self.stored["degrees_of_freedom"]
        width = np.sqrt((0.65 * room) ** 2 + widened)
        leader = scores.argmax()
        gaps = np.sqrt(variances + variances[leader])
        index = scores.clip(low) + width * (variances - variances[leader]) / gaps
        gaps[leader] = 0
        behind, first = index.max() - index, index.argmax()
        steps = behind / np.maximum(0.07 * width * np.maximum(gaps, gaps[first]), 1e-300)
        weights = np.where(steps < 12, np.exp(-steps), 0)
        return weights / weights.sum()
