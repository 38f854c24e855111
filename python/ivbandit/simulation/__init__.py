"""Runs a policy against a world, many times over."""

from ivbandit.simulation._simulate import SimulationResult, simulate
from ivbandit.simulation._whole_run import WholeRun

__all__ = ["SimulationResult", "WholeRun", "simulate"]
