"""One journal that any number of processes decide from, reward and learn from."""

from ivbandit.deployment._deployment import Deployment
from ivbandit.deployment._status import Status

__all__ = ["Deployment", "Status"]
