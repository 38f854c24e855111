"""GKB-UCB on random functions: 150 arms, 5,000 rounds."""

import ivbandit as ivb
from ivbandit import envs, experiments, kernels, plotting
from measure import CORES, IMAGES, mean_and_worst, table

KERNEL = kernels.RBF(0.2)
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
            (ivb.GKBUCB(KERNEL, certified=True, norm_bound=5), 40 * (family == "bernoulli")),
            (ivb.Uniform(), 40),
        ]
        row = [f"{family} {means[0]} to {means[1]}"]
        for policy, runs in policies:
            world = envs.RandomFunction(family, means)
            regret = runs and ivb.simulate(world, policy, 5000, runs, 2026, CORES).final_regret
            row.append(mean_and_worst(regret) if runs else "refused")
        rows.append(row)
    header = ["Means", "GKBUCB", "GKBUCB, no kernel given", "KernelUCB", "Certified", "Uniform"]
    width = f"In the first problem, certified mode ends with a width of {certified_width():,.0f}."
    return f"{table(header, rows)}\n\n{width}"
