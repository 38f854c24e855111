"""Experiments: worlds by policies by parameter grids, over many seeds."""

from ivbandit.experiments._experiment import Cell, Experiment
from ivbandit.experiments._results import Results
from ivbandit.experiments._runner import run
from ivbandit.experiments._toml import builtin_names, load

__all__ = ["Cell", "Experiment", "Results", "builtin_names", "load", "run"]
