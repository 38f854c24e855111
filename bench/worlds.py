"""The default policy in the other confounded worlds."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import ivbandit as ivb
from ivbandit import envs, experiments, kernels, plotting
from measure import CORES, IMAGES, mean_and_worst, table

LINEAR = kernels.Linear()
simulate = partial(ivb.simulate, seed=2026, threads=CORES)


def compared(
    name: str, world: object, horizon: int, runs: int, policies: dict[str, object]
) -> Iterator[list[str]]:
    for label, policy in policies.items():
        result = simulate(world, policy, horizon, runs, checkpoints=[horizon // 2])
        first, both = result.regret.mean(axis=0)
        error = result.final_error.mean()
        figures = [
            mean_and_worst(result.final_regret),
            f"{both / first - 1:.2f}",
            f"{result.final_earned.mean() / horizon:.2f}",
            "" if np.isnan(error) else f"{error:.3f}",
        ]
        yield [f"{name}, T = {horizon:,}, {runs} runs", label, *figures]


def rows() -> Iterator[list[str]]:
    naive = {"KernelIGW": ivb.KernelIGW(LINEAR)}
    by_arm = {
        "IVBandit": ivb.IVBandit(LINEAR, confounding="arm"),
        'IVBandit, `target="reward"`': ivb.IVBandit(LINEAR, confounding="arm", target="reward"),
    }
    yield from compared("Confounded arms", envs.ConfoundedArms(), 16_384, 40, by_arm | naive)
    plain = {"IVBandit": ivb.IVBandit(LINEAR)}
    yield from compared("Non-compliance", envs.NonCompliance(), 16_384, 200, plain | naive)
    targets = {
        "IVBandit": ivb.IVBandit(),
        'IVBandit, `target="structural"`': ivb.IVBandit(target="structural"),
    }
    yield from compared("Offers", envs.Offers(), 5000, 100, targets)
    both = {"IVBandit": ivb.IVBandit(), "KernelIGW": ivb.KernelIGW()}
    yield from compared("Pricing from a log", envs.Pricing(5000), 2000, 40, both)
    yield from compared(
        "Pricing from nothing", envs.Pricing(), 2000, 40, {"IVBandit": ivb.IVBandit()}
    )


def report() -> str:
    main_job = experiments.run(experiments.load("instruments"), threads=CORES)
    plotting.regret(main_job).savefig(IMAGES / "instruments.png", dpi=90)
    return table(
        ["World", "Policy", "Regret", "Second half / first", "Earned a round", "Error of f"], rows()
    )
