"""A fit of a hundred million rows in one process, and on two Dask workers."""

import re
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from distributed import Client
from pyarrow import parquet

from ivbandit import envs, logs
from ivbandit.cli._cluster import dask_client
from measure import seconds, table

FILES, ROWS = 100, 1_000_000
ROLES = {"outcome": "units", "treatment": "price", "instruments": "cost", "controls": "season"}


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def estimate(folder: str, executor: Any) -> tuple[float, float]:
    effect = logs.fit(folder, **ROLES, executor=executor).effects["price"]
    return effect.estimate, effect.std_error


def compared(folder: str, client: Any) -> list[str]:
    fits = partial(estimate, folder, None), partial(estimate, folder, client)
    gap = np.abs(np.divide(*(fit() for fit in fits)) - 1).max()
    one, two = seconds(*fits, repeats=3)
    peak = max(client.run(peak_megabytes).values())
    return [f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", f"{peak:.0f}", f"{gap:.0e}"]


def report() -> str:
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(FILES):
            columns = [part.ravel() for part in envs.Pricing(ROWS).log(seed=seed)]
            log = pa.table(columns, ["season", "price", "units", "cost"])
            parquet.write_table(log, f"{folder}/{seed:03}.parquet", use_dictionary=False)
        with dask_client(None, 2) as client:
            rows = [["`--workers 2`", *compared(folder, client)]]
        with Client(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as client:
            rows.append(["Dask's own settings", *compared(folder, client)])
    header = [
        "Cluster",
        "One process, s",
        "Two workers, s",
        "Ratio",
        "A worker's peak MB",
        "Relative difference",
    ]
    return table(header, rows)
