"""Statistics over runs, which are the first axis. The core computes them."""

from collections.abc import Sequence
from typing import Any

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats


def std_error(values: Floats) -> Any:
    """The standard error of the mean. One run has none, and gives NaN."""
    return _shaped(_core.error_of_means(_inputs.table(values, "values")).std_error, values)


def margin(values: Floats) -> Any:
    """Half of Student's 95% interval for the mean."""
    return _shaped(_core.error_of_means(_inputs.table(values, "values")).margin, values)


def quantiles(values: Floats, probabilities: Sequence[float]) -> list[Any]:
    """One result for each probability, by linear interpolation between runs."""
    sample, wanted = _inputs.table(values, "values"), _inputs.vector(probabilities, "probabilities")
    return [_shaped(row, values) for row in _core.sample_quantiles(sample, wanted)]


def _shaped(by_column: Floats, values: Floats) -> Any:
    """One number for values (runs,), and an array (checkpoints,) for (runs, checkpoints)."""
    return by_column[0] if values.ndim == 1 else by_column
