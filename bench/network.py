"""Hosts on one machine, each in a network namespace with a link that can drop. It needs root."""

import contextlib
import ctypes
import os
import random
import subprocess
import time
from collections.abc import Iterator

DROPS_A_KILL = 0.05
LONGEST_DROP = 8  # Seconds, which is beyond a worker's patience.


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


class Network:
    def __init__(self, hosts: int) -> None:
        self.names = [f"ivb{os.getpid()}h{host}" for host in range(hosts)]
        # This machine's end of each link, in the range that is set aside for benchmarks.
        self.addresses = [f"198.18.{host}.1" for host in range(hosts)]
        self._down_until: dict[str, float] = {}

    def enter(self, host: int) -> str:
        """Moves this process to that host, and returns the address of the server from there."""
        with open(f"/run/netns/{self.names[host]}") as namespace:
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
                raise OSError(ctypes.get_errno(), "cannot enter the namespace")
        return self.addresses[host]

    def disturb(self, rng: random.Random) -> bool:
        """Whether it dropped a link. The packets of open connections then just vanish."""
        self.mend(time.monotonic())
        name = rng.choice(self.names)
        if drops := rng.random() < DROPS_A_KILL and name not in self._down_until:
            self._down_until[name] = time.monotonic() + rng.uniform(0, LONGEST_DROP)
            ip(f"-n {name} link set own down")
        return drops

    def mend(self, now: float = float("inf")) -> None:
        for name in [name for name, end in self._down_until.items() if end <= now]:
            del self._down_until[name]
            ip(f"-n {name} link set own up")


@contextlib.contextmanager
def hosts(count: int) -> Iterator[Network]:
    network = Network(count)
    with contextlib.ExitStack() as stack:
        for name, near in zip(network.names, network.addresses, strict=True):
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
            ip(f"link add {name} type veth peer name own netns {name}")
            stack.callback(ip, f"link delete {name}")  # A namespace takes its time to go.
            ip(f"address add {near}/24 dev {name}")
            ip(f"-n {name} address add {near[:-1]}2/24 dev own")
            ip(f"link set {name} up")
            ip(f"-n {name} link set own up")
        yield network
