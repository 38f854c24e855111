"""The default policy beside LinUCB where the context is confounded."""

import numpy as np

import ivbandit as ivb
from ivbandit import envs, kernels
from measure import CORES, mean_and_worst, table

CUBIC = kernels.Polynomial(3)
RUNS = {1024: 2000, 16_384: 200}
CELLS = [(4, 1024), (10, 1024), (4, 16_384)]


def compare(world: envs.World, horizon: int) -> tuple[float, list[str]]:
    ours, linucb, uniform = (
        ivb.simulate(world, policy, horizon, RUNS[horizon], 2026, CORES)
        for policy in (ivb.IVBandit(CUBIC), ivb.KernelUCB(CUBIC), ivb.Uniform())
    )
    quarter = list(ours.checkpoints).index(horizon * 3 // 4)
    late = [result.final_regret - result.regret[:, quarter] for result in (ours, linucb, uniform)]
    locked = (late[0] > late[2] / 10) & (late[1] <= late[2] / 10)
    ratio = float(ours.final_regret.mean() / linucb.final_regret.mean())
    return ratio, [
        mean_and_worst(ours.final_regret),
        mean_and_worst(linucb.final_regret),
        f"{ratio:.2f}",
        f"{ours.final_error.mean():.3f} / {linucb.final_error.mean():.3f}",
        str(locked.sum()) if horizon > 1024 else "",
    ]


def report() -> str:
    rows = []
    for noise in (0, 0.5):
        ratios = []
        for kind in (envs.Cubic, envs.Crossing):
            for arms, horizon in CELLS:
                ratio, figures = compare(kind(arms, 0.5, noise=noise), horizon)
                ratios.append(ratio)
                rows.append([kind.__name__, noise, arms, f"{horizon:,}", *figures])
        mean = f"**{np.exp(np.log(ratios).mean()):.2f}**"
        rows.append(["**Geometric mean**", noise, "", "", "", "", mean, "", ""])
    header = [
        "World",
        "noise",
        "K",
        "T",
        "IVBandit",
        "LinUCB",
        "Ratio",
        "Error of f, both",
        "Locked",
    ]
    return table(header, rows)
