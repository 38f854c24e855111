"""What a researcher who wants speed would write in JAX instead of installing ivbandit.

Each peer is one run, mapped over runs and compiled whole, in float64 on one thread of the CPU.
Import this module before anything else uses JAX, which reads its settings only once.
"""

import itertools
import math
import os
from collections.abc import Callable
from functools import partial

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["PJRT_NPROC"] = "1"  # The size of XLA's pools of threads.
os.environ["XLA_FLAGS"] = (
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512 "
    # The older code generator is faster here, and a small loop is best compiled as one kernel.
    "--xla_cpu_use_fusion_emitters=false "
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=65536"
)

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)

# From the number of runs, the horizon and a seed to each run's final regret.
Peer = Callable[[int, int, int], np.ndarray]
State = tuple[Array, ...]

MEANS = np.linspace(0.15, 0.85, 10)
WIDTH = 3.0  # Of LinUCB's bounds.

# The paper's world, and the constants of DIV-ELS.
ARMS, RHO, NOISE = 4, 0.5, math.sqrt(0.1)
ETA, DELTA = 50.0, 0.1


def _cubic_features(*columns: Array) -> Array:
    """The features of (1 + x.x')^3, along a new first axis."""
    x = jnp.stack(jnp.broadcast_arrays(1.0, *columns))
    picks = list(itertools.combinations_with_replacement(range(len(x)), 3))
    weights = np.sqrt([len(set(itertools.permutations(pick))) for pick in picks])
    i, j, k = np.transpose(picks)
    return weights[:, None] * x[i] * x[j] * x[k]


def _cubic_world(key: Array, horizon: int) -> State:
    """The actions, and each round's instrument, context, noise and mean rewards. Rounds go last."""
    keys = jax.random.split(key, 4)
    alpha = jax.random.uniform(keys[0], (4,))
    actions = jax.random.uniform(keys[1], (2, ARMS), minval=-2, maxval=2)
    z, noise = jax.random.uniform(keys[2], (2, horizon)), jax.random.normal(keys[3], (horizon,))
    noise *= NOISE
    context = RHO * z + (1 - RHO) * noise
    offsets = 1 + alpha[2] * actions[0] + alpha[3] * actions[1]
    means = (offsets[:, None] + alpha[0] * context[0] + alpha[1] * context[1]) ** 3
    return actions, z, context, noise, means


def _argmax(scores: Array) -> Array:
    """Over a short first axis, where comparisons in a row beat XLA's reduction."""
    best, top = jnp.zeros(scores.shape[1:], int), scores[0]
    for index in range(1, len(scores)):
        best, top = jnp.where(scores[index] > top, index, best), jnp.maximum(top, scores[index])
    return best


def _pick(rows: Array, index: Array) -> Array:
    picked = rows[0]
    for row in range(1, len(rows)):
        picked = jnp.where(index == row, rows[row], picked)
    return picked


def _dual_iv(phi: Array, psi: Array, y: Array, penalty: float) -> Array:
    """The coefficients of f, from one system of the size of the dual features."""
    n, eye = len(y), np.eye(len(psi))
    B = psi @ phi.T / n
    A = B @ B.T + penalty * (psi @ psi.T / n + penalty * eye)
    # Powers of the reward are so large that the penalty alone can vanish in rounding.
    factor = jax.scipy.linalg.cho_factor(A * (1 + 1e-14 * eye), lower=True)
    return jax.scipy.linalg.cho_solve(factor, psi @ y / n) @ B


def _divels(key: Array, horizon: int) -> Array:
    world_key, own_key = jax.random.split(key)
    actions, *world = _cubic_world(world_key, horizon)
    dice = jax.random.uniform(own_key, (horizon,))
    # A feature is one of ten terms in the context, times a factor that is fixed for each arm.
    terms = list(itertools.combinations_with_replacement(range(3), 3))
    picks = itertools.combinations_with_replacement(range(5), 3)
    term_of = [terms.index(tuple(sorted(i if i < 3 else 0 for i in pick))) for pick in picks]
    factors = _cubic_features(1.0, 1.0, *actions)
    cubics, gamma, regret, start = jnp.zeros((len(terms), ARMS)), 0.0, 0.0, 0
    for epoch in itertools.count(1):
        end = min(2**epoch, horizon)
        z, context, noise, means, left = (part[..., start:end] for part in (*world, dice))
        x = (1.0, *context)
        scores = sum(
            c[:, None] * (x[i] * x[j] * x[k]) for c, (i, j, k) in zip(cubics, terms, strict=True)
        )
        arm = leader = _argmax(scores)
        top = _pick(scores, leader)
        for a in range(ARMS):  # Inverse gap weighting: the leader takes what the rest leave.
            share = (leader != a) / (ARMS + gamma * (top - scores[a]))
            arm, left = jnp.where((left >= 0) & (left < share), a, arm), left - share
        paid = _pick(means, arm)
        regret += (means.max(axis=0) - paid).sum()
        if end == horizon:
            break
        phi = _cubic_features(*context, _pick(actions[0], arm), _pick(actions[1], arm))
        y, rate = paid + noise, math.sqrt(len(phi) / (end - start))
        theta = _dual_iv(phi, _cubic_features(y, *z), y, rate)
        cubics = np.eye(len(terms))[:, term_of] @ (theta[:, None] * factors)
        gamma = math.sqrt(ETA * ARMS / math.log(2 * (epoch + 1) ** 2 / DELTA)) / rate
        start = end
    return regret


def _linucb_35(key: Array, horizon: int) -> Array:
    actions, _, contexts, noises, all_means = _cubic_world(key, horizon)

    def step(state: State, scene: State) -> tuple[State, None]:
        (covariance, theta, regret), (context, noise, means) = state, scene
        phi = _cubic_features(*context, *actions).T
        products = phi @ covariance
        predicted, variances = (phi * theta).sum(axis=1), (phi * products).sum(axis=1)
        arm = _argmax(predicted + WIDTH * jnp.sqrt(jnp.maximum(variances, 0)))
        gain = products[arm] / (1 + variances[arm])
        theta += gain * (means[arm] + noise - predicted[arm])
        covariance -= jnp.outer(gain, products[arm])
        return (covariance, theta, regret + means.max() - means[arm]), None

    start = (jnp.eye(35), jnp.zeros(35), jnp.zeros(()))
    return lax.scan(step, start, (contexts.T, noises, all_means.T))[0][-1]


def _times(matrix: Array, vector: Array) -> Array:
    """For sizes at which a sum that fuses with its neighbours beats a call to a matrix product."""
    return sum(matrix[..., i] * vector[i] for i in range(len(vector)))


def _lines(key: Array, horizon: int, thompson: bool) -> Array:
    """The matrix is the covariance for LinUCB, and Potter's square root of it for Thompson."""

    def step(state: State, normals: Array) -> tuple[State, None]:
        matrix, theta, regret = state
        x, noise = normals[:2]
        means = jnp.stack([x / 2, -x / 2, 0.2])
        phi = np.kron(np.eye(3), [1, 0]) + np.kron(np.eye(3), [0, 1]) * x
        if thompson:
            arm = _argmax(_times(phi, theta + _times(matrix, normals[2:])))
            played = _pick(phi, arm)
            half = _times(matrix.T, played)
            gain, total = _times(matrix, half), 1 + _times(half, half)
            shrink = 1 / (total + jnp.sqrt(total))
        else:
            products = jax.vmap(partial(_times, matrix))(phi)
            variances = jax.vmap(_times)(products, phi)
            arm = _argmax(_times(phi, theta) + WIDTH * jnp.sqrt(variances))
            played, total = _pick(phi, arm), 1 + _pick(variances, arm)
            gain = half = _pick(products, arm)
            shrink = 1 / total
        paid = _pick(means, arm)
        theta += gain * ((paid + noise - _times(played, theta)) / total)
        return (matrix - jnp.outer(shrink * gain, half), theta, regret + means.max() - paid), None

    normals = jax.random.normal(key, (horizon, 8 if thompson else 2))
    return lax.scan(step, (jnp.eye(6), jnp.zeros(6), jnp.zeros(())), normals)[0][-1]


def _ucb1(key: Array, horizon: int) -> Array:
    def step(state: State, scene: State) -> tuple[State, None]:
        (pulls, wins, roots), (t, width, die) = state, scene
        arm = jnp.where(t < len(MEANS), t, _argmax((wins * roots + width) * roots))
        count, won = pulls[arm] + 1, die < jnp.asarray(MEANS)[arm]
        roots = roots.at[arm].set(lax.rsqrt(count))
        return (pulls.at[arm].set(count), wins.at[arm].add(1.0 * won), roots), None

    t, zeros = np.arange(horizon), jnp.zeros(len(MEANS))
    scenes = (t, np.sqrt(2 * np.log(t.clip(1))), jax.random.uniform(key, (horizon,)))
    return lax.scan(step, (zeros, zeros, zeros), scenes)[0][0] @ (MEANS.max() - MEANS)


def _gamma(key: Array, shapes: Array, normals: Array, uniforms: Array) -> Array:
    """Marsaglia and Tsang's method: one attempt at all shapes, and then the few that failed."""

    def attempt(shape: Array, z: Array, u: Array) -> Array:
        d = shape - 1 / 3
        cube = (1 + z * lax.rsqrt(9 * d)) ** 3
        accepted = (cube > 0) & (u < jnp.exp(z * z / 2 + d * (1 - cube + jnp.log(cube))))
        return jnp.where(accepted, d * cube, -1.0)

    def retry(state: State) -> State:
        (key, own), drawn = jax.random.split(state[0]), state[1]
        failed, (p, u) = drawn.argmin(), jax.random.uniform(own, (2,))
        z = math.sqrt(2) * lax.erf_inv(2 * p - 1)
        return key, drawn.at[failed].set(attempt(shapes[failed], z, u))

    first = attempt(shapes, normals, uniforms)
    return lax.while_loop(lambda state: state[1].min() < 0, retry, (key, first))[1]


def _beta_thompson(key: Array, horizon: int) -> Array:
    """A beta draw is x / (x + y) for gamma draws x and y, so the highest has the highest x / y."""
    arms, keys = len(MEANS), jax.random.split(key, 3)

    def step(shapes: Array, scene: State) -> tuple[Array, None]:
        key, normals, uniforms = scene
        drawn = _gamma(key, shapes, normals, uniforms[1:])
        arm = _argmax(drawn[:arms] / drawn[arms:])
        return shapes.at[arm + arms * (uniforms[0] >= jnp.asarray(MEANS)[arm])].add(1), None

    # Mapped "rbg" keys all draw from the first run's, which stops changing when its retries end.
    words = jax.random.bits(keys[0], (horizon, 2), jnp.uint32)
    scenes = (
        jax.random.wrap_key_data(words, impl="threefry2x32"),
        jax.random.normal(keys[1], (horizon, 2 * arms)),
        jax.random.uniform(keys[2], (horizon, 2 * arms + 1)),
    )
    shapes = lax.scan(step, jnp.ones(2 * arms), scenes)[0]
    return (shapes[:arms] + shapes[arms:] - 2) @ (MEANS.max() - MEANS)


def _mapped(play: Callable[[Array, int], Array], group: int) -> Peer:
    """Plays `group` runs at a time, so that their arrays stay in the cache."""

    @partial(jax.jit, static_argnums=(0, 1))
    def play_all(runs: int, horizon: int, seed: int) -> Array:
        groups = math.ceil(runs / group)
        key = jax.random.key(seed, impl="rbg")  # Faster on a CPU than the default generator.
        keys = jax.random.split(key, (groups, math.ceil(runs / groups)))
        return lax.map(jax.vmap(lambda key: play(key, horizon)), keys).ravel()[:runs]

    return lambda runs, horizon, seed: np.asarray(play_all(runs, horizon, seed))


PEERS: dict[str, Peer] = {
    "divels": _mapped(_divels, 8),
    "linucb-6": _mapped(partial(_lines, thompson=False), 128),
    "thompson-6": _mapped(partial(_lines, thompson=True), 32),
    "linucb-35": _mapped(_linucb_35, 8),
    "ucb1": _mapped(_ucb1, 128),
    "beta-thompson": _mapped(_beta_thompson, 8),
}
