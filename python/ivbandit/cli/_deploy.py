"""Make a deployment, which several workers can share, from a saved policy."""

import argparse
from pathlib import Path

from ivbandit._saving import load_policy
from ivbandit.deployment import Deployment


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", type=Path)
    parser.add_argument("deployment", type=Path, help="the file to create")
    parser.add_argument("--reward-window", type=float, help="seconds that a decision waits")
    parser.add_argument("--default-reward", type=float, help="what it earns if no reward comes")


def execute(options: argparse.Namespace) -> None:
    policy = load_policy(options.policy)
    Deployment.create(
        options.deployment, policy, options.reward_window, options.default_reward
    ).close()
