"""Logs of past decisions: reading them, and estimating effects from them."""

from ivbandit.logs._fit import Effect, Fit, fit

__all__ = ["Effect", "Fit", "fit"]
