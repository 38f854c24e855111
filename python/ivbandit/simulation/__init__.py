"""Runs a policy against a world, many times over."""

from ivbandit.simulation._simulate import SimulationResult, simulate

__all__ = ["SimulationResult", "simulate"]
