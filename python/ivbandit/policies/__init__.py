"""Bandit policies. They all have the methods of `Policy`."""

from ivbandit.policies._base import Decision, Decisions, Policy
from ivbandit.policies._baselines import Uniform
from ivbandit.policies._divels import DIVELS
from ivbandit.policies._iv_bandit import IVBandit, KernelIGW
from ivbandit.policies._online import GKBUCB, KernelTS, KernelUCB
from ivbandit.policies._snapshot import Snapshot
from ivbandit.policies._warnings import AssumptionWarning

__all__ = [
    "DIVELS",
    "GKBUCB",
    "AssumptionWarning",
    "Decision",
    "Decisions",
    "IVBandit",
    "KernelIGW",
    "KernelTS",
    "KernelUCB",
    "Policy",
    "Snapshot",
    "Uniform",
]
