"""Notices a spreadsheet's last row of totals, which would count as one wild observation."""

import numpy as np
import pyarrow as pa

MOST_CELLS = 1 << 22  # Tables that people add up by hand are smaller.
_LEAST_ROWS = 10  # Among fewer, a last value equals the sum too often by chance.
_ROUNDING = 1e-5
_FAR = 3  # A sum so many times the largest of its terms is no coincidence, even in one column.


def refuse_totals(table: pa.Table) -> None:
    """The first column has the rows' numbers."""
    evidence = 0
    for column in table.columns if len(table) >= _LEAST_ROWS else ():
        if pa.types.is_floating(column.type):
            values, last = np.nan_to_num(column.to_numpy()[:-1]), column[-1].as_py()
            if last not in values and last != 0 and np.isclose(last, values.sum(), _ROUNDING, 0):
                evidence += 1 + (abs(last) > _FAR * np.abs(values).max() > 0)
    if evidence >= 2:
        row = table.column(0)[-1].as_py()
        raise ValueError(f"row {row} holds the totals of the rows above it; remove it")
