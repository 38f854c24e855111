"""Kernel bandits that stay right when something hidden drives both what you see and earn."""

from ivbandit import envs, epochs, kernels
from ivbandit.explore import IGWSampler
from ivbandit.policies import DIVELS, Decision, Decisions, Policy, Uniform
from ivbandit.regression import DualIV
from ivbandit.simulation import SimulationResult, simulate

__version__ = "0.1.0"

__all__ = [
    "DIVELS",
    "Decision",
    "Decisions",
    "DualIV",
    "IGWSampler",
    "Policy",
    "SimulationResult",
    "Uniform",
    "envs",
    "epochs",
    "kernels",
    "simulate",
]
