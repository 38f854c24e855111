"""Statistics over runs, which are the first axis."""

from typing import Any

import numpy as np

from ivbandit._inputs import Floats


def std_error(values: Floats) -> Any:
    """Of the mean. One run has none."""
    if len(values) == 1:
        return np.full(values.shape[1:], np.nan)
    return values.std(axis=0, ddof=1) / np.sqrt(len(values))


def margin(values: Floats) -> Any:
    """Half of Student's 95% interval for the mean."""
    return _student(max(len(values) - 1, 1)) * std_error(values)


def _student(freedom: int) -> float:
    """The 97.5% quantile, to three digits: from tables, then by a series in 1 / freedom."""
    if freedom <= 4:
        return (12.706, 4.303, 3.182, 2.776)[freedom - 1]
    return 1.95996 + 2.37227 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3
