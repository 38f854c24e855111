"""Kernel bandits that stay right when something hidden drives both what you see and earn."""

from ivbandit import envs, epochs, kernels, theory
from ivbandit._saving import load
from ivbandit.explore import IGWSampler
from ivbandit.policies import (
    DIVELS,
    GKBUCB,
    AssumptionWarning,
    Decision,
    Decisions,
    IVBandit,
    KernelIGW,
    KernelTS,
    KernelUCB,
    Policy,
    Uniform,
)
from ivbandit.regression import DualIV, KernelGLM
from ivbandit.simulation import SimulationResult, simulate

__version__ = "0.1.0"

__all__ = [
    "DIVELS",
    "GKBUCB",
    "AssumptionWarning",
    "Decision",
    "Decisions",
    "DualIV",
    "IGWSampler",
    "IVBandit",
    "KernelGLM",
    "KernelIGW",
    "KernelTS",
    "KernelUCB",
    "Policy",
    "SimulationResult",
    "Uniform",
    "envs",
    "epochs",
    "kernels",
    "load",
    "simulate",
    "theory",
]
