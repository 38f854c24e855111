"""A fit of a large CSV file beside the time that PyArrow takes just to read its columns."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from measure import CORES, alone, table

REPEATS = 5
SETUP = """
import pyarrow.csv
from ivbandit import logs
path, names = {path!r}, ["units", "price", "cost", "income"]
"""
READ = (
    "pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(include_columns=names))"
)
FIT = 'logs.fit(path, outcome="units", treatment="price", instruments="cost", controls="income")'


def write(path: Path, rows: int) -> None:
    cost, income, hidden = np.random.default_rng(0).normal(size=(3, rows))
    price = cost + hidden
    columns = {"units": income - 2 * price + hidden, "price": price, "cost": cost, "income": income}
    rounded = {name: values.round(6) for name, values in columns.items()}
    csv.write_csv(pa.table({"id": np.arange(rows)} | rounded), path)


def report() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for count, threads in ((10**6, 1), (10**7, 1), (10**7, CORES)):
            write(path, count)
            os.environ["OMP_NUM_THREADS"] = str(threads)  # Both sides obey it.
            setup = SETUP.format(path=str(path))
            runs = [[alone(setup, work) for work in (READ, FIT)] for _ in range(REPEATS)]
            (read, _, _), (fit, _, peak) = np.median(runs, axis=0)
            figures = f"{read:.2f}", f"{fit:.2f}", f"{fit / read:.2f}", f"{peak:.0f}"
            rows.append([f"{count:,}", threads, *figures])
    os.environ["OMP_NUM_THREADS"] = "1"
    return table(["Rows", "Threads", "PyArrow reads, s", "`fit`, s", "Ratio", "Our peak MB"], rows)
