"""Make a deployment, which several workers can share, from a saved policy."""

import argparse
from pathlib import Path

from ivbandit._saving import load_policy
from ivbandit.cli import _common
from ivbandit.deployment import Deployment


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", type=Path)
    _common.declare_deployment(parser)
    parser.add_argument("--reward-window", type=float, help="seconds that a decision waits")
    parser.add_argument("--default-reward", type=float, help="what it earns if no reward comes")
    parser.add_argument("--holdout", type=float, default=0.0, help="the share of uniform decisions")
    parser.add_argument(
        "--combine", choices=["first", "sum"], default="first", help="a decision's rewards"
    )


def execute(options: argparse.Namespace) -> None:
    policy = load_policy(options.policy)
    Deployment.create(
        options.deployment,
        policy,
        options.reward_window,
        options.default_reward,
        **_common.given_for(Deployment.create, options),
    ).close()
