"""Figures of experiments and of fits. Each function returns a matplotlib figure."""

from ivbandit.plotting._experiments import differences, regret
from ivbandit.plotting._fits import first_stage, profit, response, segments

__all__ = ["differences", "first_stage", "profit", "regret", "response", "segments"]
