"""Runs the named benchmarks, by default those of performance, and writes tables into the docs.

Each table stands between two comments that hold the benchmark's name.
"""

import importlib
import os
import re
import sys
from pathlib import Path

# Every library gets one thread. This must precede the import of NumPy.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ[variable] = "1"

DOCS = Path(__file__).resolve().parent.parent / "docs"
sys.path.append(str(DOCS.parent / "tests"))  # For the reference problems.
PERFORMANCE = (
    "simulators",
    "defaults",
    "growth",
    "bandits",
    "speed",
    "panels",
    "reading",
    "splitting",
    "serving",
    "deployments",
    "scaling",
    "threads",
    "arithmetic",
    "latency",
)
RESULTS = (
    "tables",
    "adapting",
    "catalogues",
    "traps",
    "markets",
    "price_lists",
    "curves",
    "intervals",
    "crashes",
    "running",
    "paper",
    "rates",
    "regret",
    "worlds",
    "accuracy",
    "gkb",
)


def publish(name: str, text: str) -> None:
    print(f"\n{text}\n", flush=True)
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    for page in DOCS.glob("*.md"):
        old = page.read_text(encoding="utf-8")
        if found := marked.search(old):
            new = f"{old[: found.end(1)]}{text}\n{old[found.start(2) :]}"
            page.write_text(new, encoding="utf-8")


def main() -> None:
    groups = {"performance": PERFORMANCE, "results": RESULTS}
    groups |= {name: (name,) for name in (*PERFORMANCE, *RESULTS)}
    asked = sys.argv[1:] or ["performance"]
    if not set(asked) <= groups.keys():
        sys.exit(f"choose from: {', '.join(groups)}")
    names = [name for word in asked for name in groups[word]]
    if set(names) & set(PERFORMANCE):
        publish("machine", importlib.import_module("measure").machine())
    for name in names:
        publish(name, importlib.import_module(name).report())


if __name__ == "__main__":
    main()
