"""Kernel bandits that stay right when something hidden drives both what you see and earn."""

import importlib
from typing import Any

from ivbandit import envs, epochs, kernels, theory
from ivbandit._saving import load
from ivbandit._version import __version__ as __version__
from ivbandit.explore import IGWSampler
from ivbandit.policies import (
    DIVELS,
    GKBUCB,
    OFULIV,
    UCB1,
    AssumptionWarning,
    BetaThompson,
    Change,
    Decision,
    Decisions,
    EpsilonGreedy,
    Interval,
    IntervalDecision,
    IntervalDecisions,
    IVBandit,
    KernelIGW,
    KernelTS,
    KernelUCB,
    Margin,
    Policy,
    Recommendation,
    Slate,
    Slates,
    Snapshot,
    Uniform,
)
from ivbandit.regression import DualIV, KernelGLM
from ivbandit.simulation import SimulationResult, WholeRun, simulate


def __getattr__(name: str) -> Any:
    """These load PyArrow, matplotlib or SQLite, so they wait until they are used."""
    if name == "Deployment":
        return importlib.import_module("ivbandit.deployment").Deployment
    if name in ("deployment", "experiments", "logs", "plotting"):
        return importlib.import_module(f"ivbandit.{name}")
    raise AttributeError(f"module 'ivbandit' has no attribute {name!r}")


__all__ = [
    "DIVELS",
    "GKBUCB",
    "OFULIV",
    "UCB1",
    "AssumptionWarning",
    "BetaThompson",
    "Change",
    "Decision",
    "Decisions",
    "Deployment",
    "DualIV",
    "EpsilonGreedy",
    "IGWSampler",
    "IVBandit",
    "Interval",
    "IntervalDecision",
    "IntervalDecisions",
    "KernelGLM",
    "KernelIGW",
    "KernelTS",
    "KernelUCB",
    "Margin",
    "Policy",
    "Recommendation",
    "SimulationResult",
    "Slate",
    "Slates",
    "Snapshot",
    "Uniform",
    "WholeRun",
    "envs",
    "epochs",
    "kernels",
    "load",
    "simulate",
    "theory",
]
