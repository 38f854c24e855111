"""A fit of a hundred million rows in one process, and on two Dask workers."""

import re
import tempfile
import time
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from ivbandit import envs, logs
from ivbandit.cli._cluster import dask_client
from measure import table

FILES, ROWS = 100, 1_000_000
ROLES = {"outcome": "units", "treatment": "price", "instruments": "cost", "controls": "season"}


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def timed(folder: str, executor: Any) -> tuple[float, tuple[float, float]]:
    start = time.perf_counter()
    effect = logs.fit(folder, **ROLES, executor=executor).effects["price"]
    return time.perf_counter() - start, (effect.estimate, effect.std_error)


def report() -> str:
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(FILES):
            columns = [part.ravel() for part in envs.Pricing(ROWS).log(seed=seed)]
            log = pa.table(columns, ["season", "price", "units", "cost"])
            parquet.write_table(log, f"{folder}/{seed:03}.parquet", use_dictionary=False)
        with dask_client(None, 2) as client:
            (one, expected), (two, found) = timed(folder, None), timed(folder, client)
            peak = max(client.run(peak_megabytes).values())
    gap = max(abs(a / b - 1) for a, b in zip(found, expected, strict=True))
    header = [
        "One process, s",
        "Two workers, s",
        "Ratio",
        "A worker's peak MB",
        "Relative difference",
    ]
    return table(
        header, [[f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", f"{peak:.0f}", f"{gap:.0e}"]]
    )
