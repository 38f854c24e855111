"""Timing, memory and tables."""

import importlib.metadata
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

import ivbandit

CORES = os.cpu_count() or 1
IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"


def seconds(*calls: Callable[[], object], repeats: int = 5) -> list[float]:
    """The median time of each call. They take turns, so that a busy machine slows all alike."""
    times = np.empty((repeats, len(calls)))
    for repeat, index in np.ndindex(times.shape):
        start = time.perf_counter()
        calls[index]()
        times[repeat, index] = time.perf_counter() - start
    return np.median(times, axis=0).tolist()


def alone(setup: str, work: str) -> tuple[float, float, float]:
    """In a new process: the seconds of `work`, the peak MB before it, and the peak MB after."""
    script = f"""
import re, time, numpy as np, ivbandit as ivb
from ivbandit import envs, kernels
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
{setup}
before, start = peak(), time.perf_counter()
{work}
print(time.perf_counter() - start, before, peak())
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    elapsed, before, after = map(float, printed.split()[-3:])
    return elapsed, before, after


def mean_and_worst(values: np.ndarray) -> str:
    return f"{values.mean():,.0f} ({values.max():,.0f})"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    names = ("numba", "jax", "vowpalwabbit", "gittins", "scikit-learn", "linearmodels")
    peers = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)
    return (
        f"{found[1] if found else platform.processor()}, {os.cpu_count()} cores, "
        f"{platform.system()}; Python {platform.python_version()}, NumPy {np.__version__}; "
        f"ivbandit's {ivbandit._core.variant} loops.\nPeers: {peers}."
    )
