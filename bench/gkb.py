"""GKB-UCB on random functions: 150 arms, 5,000 rounds."""

import numpy as np

import ivbandit as ivb
from ivbandit import envs, experiments, kernels, plotting
from measure import CORES, IMAGES, mean_and_worst, table

KERNEL = kernels.RBF(0.2)
NORMS = {"bernoulli": 5, "poisson": 10}
PROBLEMS = [
    ("bernoulli", (0.15, 0.85)),
    ("bernoulli", (0.02, 0.05)),
    ("bernoulli", (0.005, 0.1)),
    ("poisson", (0.5, 5)),
    ("poisson", (2, 50)),
]


def certified_width() -> float:
    policy, sample = (
        ivb.GKBUCB(KERNEL, certified=True, norm_bound=5),
        envs.RandomFunction().sample(5000),
    )
    for rewards in sample.rewards:
        decision = policy.choose(None, sample.actions)
        policy.observe(decision.id, rewards[decision.arm])
    return policy.width


def certified_run(columns: int, norm: float, seed: int) -> tuple[float, float, bool]:
    """40 arms, and f of exactly this norm: the regret, uniform play's, and if a bound failed."""
    rng = np.random.default_rng([2026, seed])
    arms, centres, heights = (
        rng.random((40, columns)),
        rng.random((30, columns)),
        rng.normal(size=30),
    )
    scores = KERNEL(arms, centres) @ heights * norm / np.sqrt(heights @ KERNEL(centres) @ heights)
    means = 1 / (1 + np.exp(-scores))
    policy, regret, failed = ivb.GKBUCB(KERNEL, certified="likelihood", norm_bound=norm), 0.0, False
    for t in range(5000):
        decision = policy.choose(None, arms)
        if t % 25 == 0:
            low, high = policy.interval(None, arms)
            failed |= bool(((means < low) | (means > high)).any())
        policy.observe(decision.id, rng.random() < means[decision.arm])
        regret += means.max() - means[decision.arm]
    return regret, 5000 * (means.max() - means.mean()), failed


def certified_table() -> str:
    rows = []
    for columns, norm in ((1, 3), (1, 5), (2, 3), (2, 5)):
        ours, uniform, failed = np.transpose([certified_run(columns, norm, r) for r in range(40)])
        share = f"{ours.sum() / uniform.sum():.0%}"
        rows.append([columns, norm, mean_and_worst(ours), share, f"{failed.sum():.0f} of 40"])
    header = [
        "Columns of an arm",
        "Norm of f",
        "Regret",
        "Of uniform play's",
        "Runs with a failed bound",
    ]
    return table(header, rows)


def report() -> str:
    plotting.regret(experiments.run(experiments.load("gkb"), threads=CORES)).savefig(
        IMAGES / "gkb.png", dpi=90
    )
    rows = []
    for family, means in PROBLEMS:
        policies = [
            (ivb.GKBUCB(KERNEL, family), 200),
            (ivb.GKBUCB(None, family), 200),
            (ivb.KernelUCB(KERNEL), 200),
            (ivb.GKBUCB(KERNEL, family, certified="likelihood", norm_bound=NORMS[family]), 40),
            (ivb.GKBUCB(KERNEL, certified=True, norm_bound=5), 40 * (family == "bernoulli")),
            (ivb.Uniform(), 40),
        ]
        row = [f"{family} {means[0]} to {means[1]}"]
        for policy, runs in policies:
            world = envs.RandomFunction(family, means)
            regret = runs and ivb.simulate(world, policy, 5000, runs, 2026, CORES).final_regret
            row.append(mean_and_worst(regret) if runs else "refused")
        rows.append(row)
    header = [
        "Means",
        "GKBUCB",
        "GKBUCB, no kernel given",
        "KernelUCB",
        "Likelihood set",
        "Published set",
        "Uniform",
    ]
    width = (
        f"In the first problem, the published set ends with a width of {certified_width():,.0f}."
    )
    return f"{table(header, rows)}\n\n{width}\n\n{certified_table()}"
