"""What survives kills, a server's crashes and links that drop. The last of these needs root."""

import contextlib
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import network
from deployment import crashes, server
from measure import table

KILLS, STOPS = 1000, 20
SHOWN = ("chosen", "rewarded", "versions", "links dropped", *crashes.FAULTS)


def run(journal: str, options: dict[str, Any]) -> Counter[str]:
    with contextlib.ExitStack() as stack:
        folder, own, hosts = Path(stack.enter_context(tempfile.TemporaryDirectory())), None, None
        if "namespaces" in journal:
            hosts = stack.enter_context(network.hosts(crashes.WORKERS + crashes.LEARNERS))
        if "PostgreSQL" in journal:
            own = stack.enter_context(server.running(hosts.addresses if hosts else (), True))
        return crashes.survive(folder, KILLS, own, STOPS if own else 0, hosts, **options)


def report() -> str:
    rows = []
    for journal in ("SQLite", "PostgreSQL", "PostgreSQL, in namespaces"):
        for rewards, options in {"First": {}, "Sums": crashes.SUMS}.items():
            found = run(journal, options)
            rows.append([journal, rewards, *(f"{found[name]:,}" for name in SHOWN)])
    return table(["Journal", "Rewards", *map(str.capitalize, SHOWN)], rows)
