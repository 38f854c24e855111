"""Time and memory when the work grows tenfold. Each figure comes from a process of its own."""

import numpy as np

from measure import alone, table

CUBIC = "k = kernels.Polynomial(3); world = envs.Cubic()"
PARQUET = """
import atexit, shutil, tempfile, pyarrow as pa, pyarrow.parquet as pq
atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
names = ["season", "price", "units", "cost"]
with pq.ParquetWriter(folder + "/log", pa.schema(dict.fromkeys(names, "float64"))) as file:
    for seed in range({n} // 100_000):
        log = envs.Pricing(100_000).log(seed=seed)
        file.write_table(pa.table([part.ravel() for part in log], names))
roles = dict(outcome="units", treatment="price", instruments="cost", controls="season")
fit = ivb.logs.fit
"""
WORK = {
    "Linear fit of a Parquet log, rows": (
        10**6,
        PARQUET,
        "fit(folder + '/log', **roles, curves=False)",
    ),
    "DualIV.fit with cubic kernels, rows": (
        10**6,
        CUBIC + "; Z = np.random.rand({n}, 4); X = np.random.rand({n}, 4); y = X[:, 0].copy()",
        "ivb.DualIV(k, k, 1e-3, 1e-3).fit(X, y, Z=Z)",
    ),
    "DIVELS, runs of 1,024 rounds": (
        1000,
        CUBIC,
        "ivb.simulate(world, ivb.DIVELS(k, k), 1024, {n})",
    ),
    "DIVELS, rounds": (2**20, CUBIC, "ivb.simulate(world, ivb.DIVELS(k, k), {n}, 1)"),
    "IVBandit, rounds": (2**17, CUBIC, "ivb.simulate(world, ivb.IVBandit(k), {n}, 1)"),
    "GKBUCB, rounds": (
        5000,
        "policy = ivb.GKBUCB(kernels.RBF(0.2))",
        "ivb.simulate(envs.RandomFunction(), policy, {n}, 5)",
    ),
    "GKBUCB with a context, rounds": (
        10_000,
        "world = envs.RandomFunction(n_arms=10, context_columns=1, lengthscale=0.4)",
        "ivb.simulate(world, ivb.GKBUCB(kernels.RBF(0.4)), {n}, 1)",
    ),
}


def report() -> str:
    rows = []
    for name, (size, setup, work) in WORK.items():
        runs = [
            [alone(setup.format(n=n), work.format(n=n)) for n in (size, 10 * size)]
            for _ in range(5)
        ]
        (short, *small), (long, *large) = np.median(runs, axis=0)
        memory = [f"{after:.0f} ({after - before:.0f})" for before, after in (small, large)]
        rows.append([name, f"{size:,}", f"{short:.2f}", f"{long / short:.1f}", *memory])
    header = ["What grows", "From", "Seconds", "Time at 10x", "Peak MB (added)", "At 10x"]
    return table(header, rows)
