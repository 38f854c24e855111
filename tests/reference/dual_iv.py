import itertools
import math
from collections import Counter

import numpy as np


def polynomial_features(X, degree=3, offset=1.0):
    """Monomials times the square roots of their multinomial coefficients."""
    padded = np.column_stack([np.full(len(X), math.sqrt(offset)), X])
    features = []
    for picks in itertools.combinations_with_replacement(range(padded.shape[1]), degree):
        repeats = math.prod(map(math.factorial, Counter(picks).values()))
        features.append(math.sqrt(math.factorial(degree) / repeats) * padded[:, picks].prod(axis=1))
    return np.column_stack(features)


def dense_coefficients(K, L, y, lambda_dual, lambda_primal):
    n = len(y)
    W = np.linalg.solve(L + n * lambda_dual * np.eye(n), L)
    return np.linalg.solve(W @ K + n * lambda_primal * np.eye(n), W @ y)


def feature_coefficients(Phi, Psi, y, lambda_dual, lambda_primal):
    n = len(y)
    C, B, r = Psi.T @ Psi / n, Psi.T @ Phi / n, Psi.T @ y / n
    GB = np.linalg.solve(C + lambda_dual * np.eye(len(C)), B)
    return np.linalg.solve(B.T @ GB + lambda_primal * np.eye(B.shape[1]), GB.T @ r)


def inverse_gap_weights(scores, gamma):
    best = np.argmax(scores)
    probabilities = 1 / (len(scores) + gamma * (scores[best] - scores))
    probabilities[best] += 1 - probabilities.sum()
    return probabilities
