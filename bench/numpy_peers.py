"""What a careful NumPy user would write instead of installing ivbandit."""

import functools
import itertools
import math
from collections import Counter

import numpy as np

Array = np.ndarray


@functools.cache
def _cubic_terms(columns: int) -> tuple[Array, Array]:
    picks = list(itertools.combinations_with_replacement(range(columns + 1), 3))
    weights = [6 / math.prod(map(math.factorial, Counter(pick).values())) for pick in picks]
    return np.array(picks).T, np.sqrt(weights)


def cubic_features(X: Array) -> Array:
    """(features, rows): with the rows last, every gather copies whole contiguous lines."""
    (i, j, k), weights = _cubic_terms(X.shape[1])
    padded = np.vstack([np.ones(len(X)), X.T])
    features = padded[i] * weights[:, None]
    features *= padded[j]
    features *= padded[k]
    return features


def dual_iv(X: Array, y: Array, Z: Array, penalty: float) -> Array:
    """The coefficients of the feature form, with cubic kernels."""
    Phi, Psi, n = cubic_features(X), cubic_features(Z), len(y)
    B = Psi @ Phi.T / n
    GB = np.linalg.solve(Psi @ Psi.T / n + penalty * np.eye(len(Psi)), B)
    return np.linalg.solve(B.T @ GB + penalty * np.eye(len(Phi)), GB.T @ (Psi @ y) / n)


def divels_run(rng: np.random.Generator, arms: int, rho: float, horizon: int) -> float:
    """The regret of one run of the paper's experiment, in one vectorised step an epoch."""
    alpha, actions = rng.uniform(size=4), rng.uniform(-2, 2, (arms, 2))
    beta, gamma, regret, played = np.zeros(35), 1.0, 0.0, 0
    for m in itertools.count(1):
        n = min(2**m, horizon) - played
        z, e = rng.uniform(size=(n, 2)), math.sqrt(0.1) * rng.normal(size=n)
        X = np.empty((n, arms, 4))
        X[:, :, :2], X[:, :, 2:] = (rho * z + (1 - rho) * e[:, None])[:, None], actions
        scores = (beta @ cubic_features(X.reshape(-1, 4))).reshape(n, arms)
        rows = np.arange(n)
        p = 1 / (arms + gamma * (scores.max(axis=1, keepdims=True) - scores))
        p[rows, scores.argmax(axis=1)] += 1 - p.sum(axis=1)
        chosen = (p.cumsum(axis=1) < rng.uniform(size=(n, 1))).sum(axis=1).clip(max=arms - 1)
        base = X @ alpha + 1
        f = base * base * base
        regret += float((f.max(axis=1) - f[rows, chosen]).sum())
        played += n
        if played == horizon:
            break
        y, rate = f[rows, chosen] + e, math.sqrt(35 / n)
        beta = dual_iv(X[rows, chosen], y, np.column_stack([y, z]), rate)
        gamma = math.sqrt(200 * rho**2 * arms / math.log(2 * (m + 1) ** 2 / 0.1)) / rate
    return regret


def gkb_run(gram: Array, clicks: Array) -> None:
    """Default-mode GKB-UCB on fixed arms. clicks: (rounds, arms)."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > 1e-3  # About as many features as a pivoted Cholesky to 1e-4 keeps.
    Phi = np.column_stack([np.full(len(gram), 3.0), vectors[:, kept] * np.sqrt(values[kept])])
    counts, sums, theta = np.zeros(len(Phi)), np.zeros(len(Phi)), np.zeros(Phi.shape[1])
    A, z, v = np.eye(len(theta)), Phi @ theta, (Phi * Phi).sum(axis=1)
    gain, refit_at = 0.0, 0
    for t, row in enumerate(clicks, start=1):
        a = int(np.argmax(z + 2 * np.sqrt(v)))
        counts[a] += 1
        sums[a] += row[a]
        u = A @ Phi[a]
        h = Phi @ u
        mean = 1 / (1 + math.exp(-z[a]))
        w = mean * (1 - mean)
        j = 1 + w * h[a]
        e = (row[a] - mean) / j
        gain += math.log(j)
        if gain > math.log(2) or t >= 2 * refit_at or abs(e * h[a]) > 0.5:
            played = counts > 0
            theta, A = _logistic_mode(Phi[played], counts[played], sums[played], theta)
            z, v, gain, refit_at = Phi @ theta, (Phi @ A * Phi).sum(axis=1), 0.0, t
        else:
            theta += e * u
            z += e * h
            A -= np.outer(w / j * u, u)
            v = np.maximum(v - w / j * h * h, 0)


def _logistic_mode(Phi: Array, counts: Array, sums: Array, theta: Array) -> tuple[Array, Array]:
    while True:
        mean = 1 / (1 + np.exp(-Phi @ theta))
        V = np.eye(len(theta)) + (Phi.T * (counts * mean * (1 - mean))) @ Phi
        downhill = Phi.T @ (sums - counts * mean) - theta
        step = np.linalg.solve(V, downhill)
        theta = theta + step / max(1, np.abs(Phi @ step).max())
        if downhill @ step < 1e-3:  # The tolerance that ivbandit uses.
            return theta, np.linalg.inv(V)
