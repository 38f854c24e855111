"""docs/mathematics/control-functions.md for one treatment and one instrument, by brute force.

Every mean over the hidden variable is a sum over all rows, and every slope is a difference.
"""

import numpy as np

LEVEL_VARIANCE = 10
STEP = 1e-5


def logistic(score):
    return 1 / (1 + np.exp(-score))


def curves(v):
    """h(v), in units of its coefficients' prior deviations."""
    bumps = [0.2 * np.exp(-((v - centre) ** 2) / 2) for centre in range(-2, 3)]
    return np.column_stack([10 * v, 0.2 * v * np.tanh(v / 2), *bumps])


def first_stage(x, z):
    """The residual with variance 1, and the basis in which it is in error by N(0, I)."""
    basis = np.linalg.qr(np.column_stack([np.ones_like(z), z]))[0]
    slope, left = basis[:, 1] @ x, x - basis @ (basis.T @ x)
    concentration = (len(x) - 2) * slope**2 / (left @ left)
    v = x - x.mean() - max(0, 1 - (1 + 2 * np.sqrt(2)) / concentration) * slope * basis[:, 1]
    return v / v.std(), basis


def slopes(function, point):
    return np.column_stack(
        [
            (function(point + h) - function(point - h)) / (2 * STEP)
            for h in STEP * np.eye(len(point))
        ]
    )


def posterior(x, y, z, ridge, link):
    """The mode and the covariance of [level, slope] in  f(x) = mean(level + slope (x - mean x)).

    Purchases have the link "logit". Counts have "log", and a variance in proportion to their mean.
    """
    inverse = logistic if link == "logit" else np.exp
    centre = np.log(y.mean() / (1 - y.mean()) if link == "logit" else y.mean())
    (v, basis), grid = first_stage(x, z), np.linspace(-9, 9, 181)
    middle = curves(v).mean(axis=0)
    hidden = curves(v) - middle

    def means(parameters):
        """Of each row, without what is added to it, and with."""
        (level, slope), gamma, error, alpha = np.split(parameters, [2, 9, 11])
        structural = inverse(grid[:, None] + hidden @ gamma).mean(axis=1)
        scores = np.log(structural / (1 - structural) if link == "logit" else structural)
        eta = np.interp(centre + level + slope * (x - x.mean()), scores, grid)
        own = curves(v + basis @ error) - middle
        linked = inverse(eta + own @ gamma)
        return linked, linked + y.mean() * own[:, : len(alpha)] @ alpha

    parameters, noise = np.zeros(11 if link == "logit" else 18), 1
    prior = np.diag([1 / LEVEL_VARIANCE, ridge, *np.ones(len(parameters) - 2)])
    for _ in range(6):
        linked, mean = means(parameters)
        variance = linked * (1 - linked) if link == "logit" else linked
        if link == "log":
            noise = np.mean((y - mean) ** 2 / variance)
        J = slopes(lambda point: means(point)[1], parameters)
        covariance = np.linalg.inv(prior + J.T / (noise * variance) @ J)
        parameters = covariance @ (J.T / (noise * variance) @ (y - mean + J @ parameters))
        parameters[9:11] = 0  # The first stage's error is integrated out, and never estimated.
    return parameters[:2] + np.array([centre, 0]), covariance[:2, :2]


def structural_function(x, y, z, ridge, link, at):
    """f at some points, and its standard errors."""
    mode, covariance = posterior(x, y, z, ridge, link)
    rows = np.column_stack([np.ones_like(at), at - x.mean()])
    f = (logistic if link == "logit" else np.exp)(rows @ mode)
    slope = f * (1 - f) if link == "logit" else f
    return f, slope * np.sqrt(np.einsum("ij,jk,ik->i", rows, covariance, rows))
