"""Bandit policies. They all have the methods of `Policy`."""

from ivbandit.policies._base import Decision, Decisions, Policy
from ivbandit.policies._baselines import Uniform
from ivbandit.policies._divels import DIVELS

__all__ = ["DIVELS", "Decision", "Decisions", "Policy", "Uniform"]
