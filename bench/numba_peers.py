"""What a researcher who wants speed would write in Numba instead of installing ivbandit.

Each peer is a world and a policy in one function, on one thread. The compiler vectorises the
innermost loops, so those go over whatever is plentiful: runs for the small models, features for
the large one, and rounds for DIV-ELS, which learns nothing within an epoch.
"""

import itertools
import math
from collections.abc import Callable

import numba
import numpy as np
from numpy.random import Generator

Array = np.ndarray
# From the number of runs, the horizon and a seed to each run's final regret.
Peer = Callable[[int, int, int], Array]

compiled = numba.njit(fastmath=True, error_model="numpy")
inlined = numba.njit(fastmath=True, error_model="numpy", inline="always")

MEANS = np.linspace(0.15, 0.85, 10)
LEVERS = len(MEANS)
WIDTH = 3.0  # Of LinUCB's bounds.
GROUP = 64  # The runs, or the rounds, that an innermost loop covers.

# The paper's world, and the constants of DIV-ELS.
ARMS, RHO, NOISE = 4, 0.5, math.sqrt(0.1)
ETA, DELTA = 50.0, 0.1


def _cubic_terms(columns: int) -> tuple[Array, Array]:
    """The features of (1 + x.x')^3: which three entries of [1, x] each multiplies, and by what."""
    picks = list(itertools.combinations_with_replacement(range(columns + 1), 3))
    return np.array(picks), np.sqrt([len(set(itertools.permutations(pick))) for pick in picks])


PICKS, WEIGHTS = _cubic_terms(4)  # Of [context, action].
DUAL_PICKS, DUAL_WEIGHTS = _cubic_terms(3)  # Of [reward, instrument].
PRIMAL, DUAL = len(PICKS), len(DUAL_PICKS)
PADDED = 40  # PRIMAL, rounded up to whole vectors.


def _context_terms() -> Array:
    """For each feature, its factor among 1, u, v, uu, uv, vv, uuu, uuv, uvv and vvv."""
    terms = _cubic_terms(2)[0].tolist()
    return np.array([terms.index(sorted(i if i < 3 else 0 for i in pick)) for pick in PICKS])


TERM = _context_terms()


@compiled
def _cubic_instance(rng: Generator) -> tuple[float, float, Array, Array, Array]:
    """The two slopes in the context, and each arm's offset, action and factor in each feature."""
    alpha, actions = rng.random(4), 4 * rng.random((ARMS, 2)) - 2
    offsets, factors = np.empty(ARMS), np.empty((ARMS, PRIMAL))
    for a in range(ARMS):
        offsets[a] = 1 + alpha[2] * actions[a, 0] + alpha[3] * actions[a, 1]
        x = (1.0, 1.0, 1.0, actions[a, 0], actions[a, 1])
        for f in range(PRIMAL):
            factors[a, f] = WEIGHTS[f] * x[PICKS[f, 0]] * x[PICKS[f, 1]] * x[PICKS[f, 2]]
    return alpha[0], alpha[1], offsets, actions, factors


@compiled
def _dual_iv(sums: Array, n: int, penalty: float) -> Array:
    """The coefficients of f, from the sums of psi [phi, psi, y]' over n rounds.

    With those sums averaged to [B, G, b], they are B'(BB' + penalty (G + penalty))^-1 b, which
    takes one system of the size of the dual features.
    """
    B, A, x = np.empty((DUAL, PRIMAL)), np.empty((DUAL, DUAL)), np.empty(DUAL)
    for i in range(DUAL):
        for f in range(PRIMAL):
            B[i, f] = sums[i, f] / n
    np.dot(B, B.T, A)
    for i in range(DUAL):
        for j in range(DUAL):
            A[i, j] += penalty / n * sums[i, PRIMAL + j]
        # Powers of the reward are so large that the penalty alone can vanish in rounding.
        A[i, i] = (A[i, i] + penalty * penalty) * (1 + 1e-14)
        x[i] = sums[i, PRIMAL + DUAL] / n
    for i in range(DUAL):  # Gaussian elimination: A is positive definite, so without pivoting.
        pivot = 1 / A[i, i]
        for j in range(i + 1, DUAL):
            ratio = A[j, i] * pivot
            x[j] -= ratio * x[i]
            for k in range(DUAL):
                A[j, k] -= ratio * A[i, k]
    theta = np.zeros(PRIMAL)
    for i in range(DUAL - 1, -1, -1):
        solved = x[i] / A[i, i]
        for j in range(i):
            x[j] -= A[j, i] * solved
        for f in range(PRIMAL):
            theta[f] += solved * B[i, f]
    return theta


@compiled
def _divels(rng: Generator, runs: int, horizon: int) -> Array:
    regrets, height = np.zeros(runs), PRIMAL + DUAL + 1
    x, w = np.ones((5, GROUP)), np.ones((4, GROUP))  # [1, context, action], [1, y, instrument].
    noise, dice, chosen = np.empty(GROUP), np.empty(GROUP), np.empty(GROUP, np.uint64)
    scores, store = np.empty((ARMS, GROUP)), np.empty(height * GROUP)
    sums, part = np.empty((DUAL, height)), np.empty((DUAL, height))
    for run in range(runs):
        slope_u, slope_v, offsets, actions, factors = _cubic_instance(rng)
        cubics = np.zeros((ARMS, 10))  # Each arm's estimate, as a polynomial in the context.
        highest, gamma, regret, start, epoch = offsets.max(), 0.0, 0.0, 0, 1
        while start < horizon:
            end = min(1 << epoch, horizon)
            sums[:] = 0
            for first in range(start, end, GROUP):
                n = min(GROUP, end - first)
                for t in range(n):
                    noise[t], dice[t] = NOISE * rng.standard_normal(), rng.random()
                    w[2, t], w[3, t] = rng.random(), rng.random()
                    x[1, t] = RHO * w[2, t] + (1 - RHO) * noise[t]
                    x[2, t] = RHO * w[3, t] + (1 - RHO) * noise[t]
                for a in range(ARMS):
                    c0, c1, c2, c3, c4, c5, c6, c7, c8, c9 = cubics[a]
                    for t in range(n):
                        u, v = x[1, t], x[2, t]
                        with_u = c1 + v * (c4 + v * c8) + u * (c3 + v * c7 + u * c6)
                        scores[a, t] = c0 + v * (c2 + v * (c5 + v * c9)) + u * with_u
                for t in range(n):  # Inverse gap weighting: the leader takes what the rest leave.
                    leader, top = 0, scores[0, t]
                    for a in range(1, ARMS):
                        leader, top = a if scores[a, t] > top else leader, max(top, scores[a, t])
                    arm, left = leader, dice[t]
                    for a in range(ARMS):
                        share = (a != leader) / (ARMS + gamma * (top - scores[a, t]))
                        arm = a if (left >= 0) & (left < share) else arm
                        left -= share
                    chosen[t] = arm
                for t in range(n):
                    shared, pick = slope_u * x[1, t] + slope_v * x[2, t], chosen[t]
                    mean = (shared + offsets[pick]) ** 3
                    regret += (shared + highest) ** 3 - mean
                    w[1, t], x[3, t], x[4, t] = mean + noise[t], actions[pick, 0], actions[pick, 1]
                if end == horizon:  # No fit follows the last epoch.
                    continue
                rows = store[: height * n].reshape(height, n)
                for f in range(PRIMAL):
                    i, j, k, weight = PICKS[f, 0], PICKS[f, 1], PICKS[f, 2], WEIGHTS[f]
                    for t in range(n):
                        rows[f, t] = weight * x[i, t] * x[j, t] * x[k, t]
                for f in range(DUAL):
                    i, j, k = DUAL_PICKS[f, 0], DUAL_PICKS[f, 1], DUAL_PICKS[f, 2]
                    for t in range(n):
                        rows[PRIMAL + f, t] = DUAL_WEIGHTS[f] * w[i, t] * w[j, t] * w[k, t]
                for t in range(n):
                    rows[PRIMAL + DUAL, t] = w[1, t]
                sums += np.dot(rows[PRIMAL : PRIMAL + DUAL], rows.T, part)
            epoch += 1
            if end < horizon:
                rate = math.sqrt(PRIMAL / (end - start))
                theta = _dual_iv(sums, end - start, rate)
                cubics[:] = 0
                for f in range(PRIMAL):
                    for a in range(ARMS):
                        cubics[a, TERM[f]] += theta[f] * factors[a, f]
                gamma = math.sqrt(ETA * ARMS / math.log(2 * epoch * epoch / DELTA)) / rate
            start = end
        regrets[run] = regret
    return regrets


@inlined
def _column(phi: Array, gain: Array, i: int) -> tuple[float, float, float, float, float]:
    return phi[0, i], phi[1, i], phi[2, i], phi[3, i], gain[i]


@compiled
def _linucb_35(rng: Generator, runs: int, horizon: int) -> Array:
    """One pass over the covariance applies the last round's update and multiplies by every arm."""
    regrets, terms, covariance = np.zeros(runs), np.empty(10), np.empty((PRIMAL, PADDED))
    phi, products = np.zeros((ARMS, PADDED)), np.empty((ARMS, PADDED))
    theta, last, gain = np.empty(PADDED), np.empty(PADDED), np.empty(PADDED)
    for run in range(runs):
        slope_u, slope_v, offsets, _, factors = _cubic_instance(rng)
        covariance[:], theta[:], last[:], gain[:] = np.eye(PRIMAL, PADDED), 0, 0, 0
        highest = offsets.max()
        for _ in range(horizon):
            noise = NOISE * rng.standard_normal()
            u = RHO * rng.random() + (1 - RHO) * noise
            v = RHO * rng.random() + (1 - RHO) * noise
            uu, vv = u * u, v * v
            terms[0], terms[1], terms[2], terms[3], terms[4], terms[5] = 1, u, v, uu, u * v, vv
            terms[6], terms[7], terms[8], terms[9] = uu * u, uu * v, u * vv, vv * v
            for f in range(PRIMAL):
                term = terms[TERM[f]]
                for a in range(ARMS):
                    phi[a, f] = factors[a, f] * term
            for a in range(ARMS):
                for j in range(PADDED):
                    products[a, j] = 0
            for band in range(PRIMAL // 5):  # Five rows at a time keep the sums in registers.
                i = 5 * band
                columns = (
                    _column(phi, gain, i),
                    _column(phi, gain, i + 1),
                    _column(phi, gain, i + 2),
                    _column(phi, gain, i + 3),
                    _column(phi, gain, i + 4),
                )
                for j in range(PADDED):
                    p0, p1, p2, p3 = products[0, j], products[1, j], products[2, j], products[3, j]
                    change = last[j]
                    for k in range(5):
                        f0, f1, f2, f3, step = columns[k]
                        x = covariance[i + k, j] = covariance[i + k, j] - step * change
                        p0, p1, p2, p3 = p0 + x * f0, p1 + x * f1, p2 + x * f2, p3 + x * f3
                    products[0, j], products[1, j], products[2, j], products[3, j] = p0, p1, p2, p3
            arm, top, predicted, spread = 0, -1e300, 0.0, 0.0
            for a in range(ARMS):
                mean = variance = 0.0
                for j in range(PADDED):
                    mean += theta[j] * phi[a, j]
                    variance += products[a, j] * phi[a, j]
                bound = mean + WIDTH * math.sqrt(max(variance, 0.0))
                if bound > top:
                    arm, top, predicted, spread = a, bound, mean, variance
            shared = slope_u * u + slope_v * v
            paid = (shared + offsets[arm]) ** 3
            regrets[run] += (shared + highest) ** 3 - paid
            shrink, surprise = 1 / (1 + spread), paid + noise - predicted
            for j in range(PADDED):
                last[j], gain[j] = products[arm, j], shrink * products[arm, j]
                theta[j] += surprise * gain[j]
    return regrets


# The rows of the state of a group of runs in envs.Lines. A column is a run.
MATRIX, THETA, FEATURES, PLAYED, DRAWN, SCORE, GAIN, HALF = 0, 36, 42, 60, 66, 72, 75, 81
CONTEXT, ERROR, REGRET, STEP, SHRINK, ROWS = 87, 88, 89, 90, 91, 92


@inlined
def _dot(s: Array, left: int, stride: int, right: int, r: int) -> float:
    total = 0.0
    for i in range(6):
        total += s[left + stride * i, r] * s[right + i, r]
    return total


@compiled
def _lines(rng: Generator, runs: int, horizon: int, thompson: bool) -> Array:
    """MATRIX is the covariance for LinUCB, and a square root of it for Thompson sampling.

    Potter's update keeps that root current, so no round needs a Cholesky factorisation.
    """
    regrets, s = np.empty(runs), np.empty((ROWS, GROUP))
    for first in range(0, runs, GROUP):
        n = min(GROUP, runs - first)
        s[:] = 0
        for i in range(6):
            s[MATRIX + 7 * i] = 1
        for _ in range(horizon):
            for r in range(n):
                s[CONTEXT, r], s[ERROR, r] = rng.standard_normal(), rng.standard_normal()
            for a in range(3):
                for r in range(GROUP):
                    s[FEATURES + 8 * a, r], s[FEATURES + 8 * a + 1, r] = 1.0, s[CONTEXT, r]
            if thompson:
                for i in range(6):
                    for r in range(n):
                        s[HALF + i, r] = rng.standard_normal()
                for r in range(GROUP):
                    for i in range(6):
                        s[DRAWN + i, r] = s[THETA + i, r] + _dot(s, MATRIX + 6 * i, 1, HALF, r)
                for r in range(GROUP):
                    for a in range(3):
                        s[SCORE + a, r] = _dot(s, FEATURES + 6 * a, 1, DRAWN, r)
            else:
                for a in range(3):
                    phi = FEATURES + 6 * a
                    for r in range(GROUP):
                        variance = 0.0
                        for i in range(6):
                            variance += s[phi + i, r] * _dot(s, MATRIX + 6 * i, 1, phi, r)
                        s[SCORE + a, r] = _dot(s, phi, 1, THETA, r) + WIDTH * math.sqrt(variance)
            for r in range(GROUP):
                second = s[SCORE + 1, r] > s[SCORE, r]
                third = s[SCORE + 2, r] > max(s[SCORE, r], s[SCORE + 1, r])
                half = s[CONTEXT, r] / 2
                paid = 0.2 if third else -half if second else half
                s[REGRET, r] += max(abs(half), 0.2) - paid
                for i in range(6):
                    x, y, z = s[FEATURES + i, r], s[FEATURES + 6 + i, r], s[FEATURES + 12 + i, r]
                    s[PLAYED + i, r] = z if third else y if second else x
                s[STEP, r] = paid + s[ERROR, r] - _dot(s, PLAYED, 1, THETA, r)
            if thompson:
                for r in range(GROUP):
                    for i in range(6):
                        s[HALF + i, r] = _dot(s, MATRIX + i, 6, PLAYED, r)
                for r in range(GROUP):
                    for i in range(6):
                        s[GAIN + i, r] = _dot(s, MATRIX + 6 * i, 1, HALF, r)
                for r in range(GROUP):
                    total = 1 + _dot(s, HALF, 1, HALF, r)
                    s[STEP, r] /= total
                    s[SHRINK, r] = 1 / (total + math.sqrt(total))
            else:
                for r in range(GROUP):
                    for i in range(6):
                        s[GAIN + i, r] = s[HALF + i, r] = _dot(s, MATRIX + 6 * i, 1, PLAYED, r)
                for r in range(GROUP):
                    s[SHRINK, r] = 1 / (1 + _dot(s, GAIN, 1, PLAYED, r))
                    s[STEP, r] *= s[SHRINK, r]
            for i in range(6):
                for r in range(GROUP):
                    gain = s[GAIN + i, r]
                    s[THETA + i, r] += gain * s[STEP, r]
                    gain *= s[SHRINK, r]
                    for j in range(6):
                        s[MATRIX + 6 * i + j, r] -= gain * s[HALF + j, r]
        regrets[first : first + n] = s[REGRET, :n]
    return regrets


@compiled
def _ucb1(rng: Generator, runs: int, horizon: int) -> Array:
    regrets, gaps = np.zeros(runs), MEANS.max() - MEANS
    roots = 1 / np.sqrt(np.arange(1.0, horizon + 1))
    pulls, wins = np.empty((LEVERS, GROUP), np.uint64), np.empty((LEVERS, GROUP))
    means, errors = np.zeros((LEVERS, GROUP)), np.zeros((LEVERS, GROUP))
    chosen = np.empty(GROUP, np.uint64)
    for first in range(0, runs, GROUP):
        n = min(GROUP, runs - first)
        pulls[:], wins[:] = 0, 0
        for t in range(horizon):
            if t < LEVERS:
                chosen[:] = t
            else:
                width = math.sqrt(2 * math.log(t))
                for r in range(GROUP):
                    best, top = 0, -1.0
                    for a in range(LEVERS):
                        bound = means[a, r] + width * errors[a, r]
                        best, top = a if bound > top else best, max(top, bound)
                    chosen[r] = best
            for r in range(n):
                arm = chosen[r]
                won, root = wins[arm, r] + (rng.random() < MEANS[arm]), roots[pulls[arm, r]]
                pulls[arm, r] += np.uint64(1)
                wins[arm, r], means[arm, r], errors[arm, r] = won, won * root * root, root
        for a in range(LEVERS):
            regrets[first : first + n] += gaps[a] * pulls[a, :n]
    return regrets


@compiled
def _beta_thompson(rng: Generator, runs: int, horizon: int) -> Array:
    """Marsaglia and Tsang's gamma draws, whose constants change only for the arm that is played.

    A beta draw is x / (x + y) for gamma draws x and y, so the highest has the highest x / y.
    """
    regrets, gaps = np.zeros(runs), MEANS.max() - MEANS
    d, c, drawn = np.empty(2 * LEVERS), np.empty(2 * LEVERS), np.empty(2 * LEVERS)
    for run in range(runs):
        d[:], c[:] = 2 / 3, 1 / math.sqrt(6)  # The shape less 1/3, and 1 / sqrt(9 d).
        for _ in range(horizon):
            for i in range(2 * LEVERS):
                while True:
                    z, u = rng.standard_normal(), rng.random()
                    cube, zz = (1 + c[i] * z) ** 3, z * z
                    # Their quick test, which tightens as the shape grows.
                    if cube > 0 and (
                        u < 1 - 0.2 * (c[i] * zz) ** 2
                        or math.log(u) < zz / 2 + d[i] * (1 - cube + math.log(cube))
                    ):
                        break
                drawn[i] = d[i] * cube
            arm, top = 0, -1.0
            for a in range(LEVERS):
                odds = drawn[a] / drawn[LEVERS + a]
                arm, top = a if odds > top else arm, max(top, odds)
            regrets[run] += gaps[arm]
            outcome = arm + LEVERS * (rng.random() >= MEANS[arm])
            d[outcome] += 1
            c[outcome] = 1 / math.sqrt(9 * d[outcome])
    return regrets


def _seeded(play: Callable[..., Array], *settings: object) -> Peer:
    def peer(runs: int, horizon: int, seed: int) -> Array:
        return play(Generator(np.random.SFC64(seed)), runs, horizon, *settings)

    return peer


PEERS: dict[str, Peer] = {
    "divels": _seeded(_divels),
    "linucb-6": _seeded(_lines, False),
    "thompson-6": _seeded(_lines, True),
    "linucb-35": _seeded(_linucb_35),
    "ucb1": _seeded(_ucb1),
    "beta-thompson": _seeded(_beta_thompson),
}
