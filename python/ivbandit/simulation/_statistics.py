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
    """Half of the normal 95% interval for the mean."""
    return 1.96 * std_error(values)
