"""Bandit policies. They all have the methods of :class:`~ivbandit.Policy`."""

from ivbandit._warnings import AssumptionWarning
from ivbandit.policies._base import Policy
from ivbandit.policies._baselines import OFULIV, UCB1, BetaThompson, EpsilonGreedy, Uniform
from ivbandit.policies._change import Change
from ivbandit.policies._decisions import (
    Decision,
    Decisions,
    IntervalDecision,
    IntervalDecisions,
    Recommendation,
    Slate,
    Slates,
)
from ivbandit.policies._divels import DIVELS
from ivbandit.policies._iv_bandit import IVBandit, KernelIGW
from ivbandit.policies._online import GKBUCB, KernelTS, KernelUCB
from ivbandit.policies._prices import Interval, Margin
from ivbandit.policies._snapshot import Snapshot

__all__ = [
    "DIVELS",
    "GKBUCB",
    "OFULIV",
    "UCB1",
    "AssumptionWarning",
    "BetaThompson",
    "Change",
    "Decision",
    "Decisions",
    "EpsilonGreedy",
    "IVBandit",
    "Interval",
    "IntervalDecision",
    "IntervalDecisions",
    "KernelIGW",
    "KernelTS",
    "KernelUCB",
    "Margin",
    "Policy",
    "Recommendation",
    "Slate",
    "Slates",
    "Snapshot",
    "Uniform",
]
