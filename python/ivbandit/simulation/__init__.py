"""Runs a policy against an environment, many times over."""

from ivbandit.simulation._simulate import SimulationResult, simulate

__all__ = ["SimulationResult", "simulate"]
