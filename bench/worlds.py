"""The default policy in the other worlds, and on real data."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.datasets import load_digits

import ivbandit as ivb
import peers
from ivbandit import envs, experiments, kernels, plotting
from measure import CORES, IMAGES, mean_and_worst, table

LINEAR, CUBIC = kernels.Linear(), kernels.Polynomial(3)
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
            "" if np.isnan(error) else f"{error:.3f}",
        ]
        yield [f"{name}, T = {horizon:,}, {runs} runs", label, *figures]


class Rescaled(ivb.IVBandit):
    """Sees every reward multiplied and shifted."""

    def __init__(self, scale: float, shift: float) -> None:
        super().__init__(CUBIC)
        self.scale, self.shift = scale, shift

    def observe(self, id: int, reward: float) -> None:
        super().observe(id, self.scale * reward + self.shift)

    def predict(self, context: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return (super().predict(context, actions) - self.shift) / self.scale


def rows() -> Iterator[list[str]]:
    naive = {"KernelIGW": ivb.KernelIGW(LINEAR)}
    by_arm = {"IVBandit": ivb.IVBandit(LINEAR, confounding="arm")}
    yield from compared("Confounded arms", envs.ConfoundedArms(), 65_536, 200, by_arm | naive)
    yield from compared(
        "Non-compliance",
        envs.NonCompliance(),
        16_384,
        200,
        {"IVBandit": ivb.IVBandit(LINEAR)} | naive,
    )
    both = {"IVBandit": ivb.IVBandit(), "KernelIGW": ivb.KernelIGW()}
    yield from compared("Pricing from a log", envs.Pricing(5000), 2000, 40, both)
    yield from compared(
        "Pricing from nothing", envs.Pricing(), 2000, 40, {"IVBandit": ivb.IVBandit()}
    )
    units = {
        "rewards as they are": (1, 0),
        "x 1e6": (1e6, 0),
        "x 1e-6": (1e-6, 0),
        "+ 1e5": (1, 1e5),
    }
    rescaled = {f"IVBandit, {name}": Rescaled(*change) for name, change in units.items()}
    yield from compared("Cubic", envs.Cubic(), 1024, 200, rescaled)

    X, y = load_digits(return_X_y=True)
    rivals = {
        "IVBandit": ivb.IVBandit(),
        "Vowpal Wabbit SquareCB": partial(peers.SquareCB, flags="-q ca --gamma_scale 100"),
        **{f"LinUCB, width {width}": peers.DisjointLinUCB(width) for width in (3, 1, 0.3)},
    }
    yield from compared("Digits", envs.Labelled(X / 16, y), len(y), 10, rivals)


def report() -> str:
    main_job = experiments.run(experiments.load("instruments"), threads=CORES)
    plotting.regret(main_job).savefig(IMAGES / "instruments.png", dpi=90)
    return table(["World", "Policy", "Regret", "Second half / first", "Error of f"], rows())
