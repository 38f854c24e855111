import numpy as np


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def bernoulli_mode(Phi, counts, sums, ridge):
    """theta and V^-1, by plain Newton steps."""
    theta = np.zeros(Phi.shape[1])
    for _ in range(50):
        mean = sigmoid(Phi @ theta)
        V = ridge * np.eye(len(theta)) + (Phi.T * counts * mean * (1 - mean)) @ Phi
        theta += np.linalg.solve(V, Phi.T @ (sums - counts * mean) - ridge * theta)
    return theta, np.linalg.inv(V)


def gaussian_posterior(kernel, X, y, new, ridge):
    """Kernel ridge predictions at new points, and their widths sqrt(phi' A^-1 phi)."""
    cross = kernel(new, X)
    weights = np.linalg.solve(kernel(X) + ridge * np.eye(len(X)), cross.T).T
    return weights @ y, np.sqrt((np.diag(kernel(new)) - (weights * cross).sum(axis=1)) / ridge)
