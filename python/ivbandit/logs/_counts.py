"""Effects on the logarithm of a mean count, which keep the zeros and allow for selling out."""

import dataclasses
import math
import re
from typing import Any

from ivbandit import _core
from ivbandit.findings._parts import Effect, Test
from ivbandit.logs import _sales
from ivbandit.logs._batch import Batch
from ivbandit.logs._roles import Roles
from ivbandit.logs._table import Table
from ivbandit.tables import ReadOptions

_LOGGED_OUTCOME = re.compile(r"\s*(?:np\.)?log\(\s*(`[^`]+`|[^\W\d][\w.]*)\s*\)\s*(~.*)", re.DOTALL)


def without_logarithm(formula: str, log: Any, reading: ReadOptions | None) -> str | None:
    """The formula with the count itself as its outcome, if its logarithm would drop zeros."""
    if not (found := _LOGGED_OUTCOME.fullmatch(formula)):
        return None
    name = found[1].strip("`")
    least, _ = Table(log, reading, numeric=[name]).ends(name)
    return f"{found[1]} {found[2]}" if least == 0 else None


def effects(
    batch: Batch, roles: Roles, linear: dict[str, Effect]
) -> tuple[dict[str, Effect], Test]:
    """And the test that the naive ones are unbiased. The first stage is that of the linear fit."""
    sales = _sales.of_counts(batch, roles)
    found = _core.count_effects(sales)
    naive = _core.count_effects(sales._replace(instruments=None)) if roles.instruments else found
    result = {}
    for j, (name, effect) in enumerate(linear.items()):
        estimate, error = found.estimates[j].item(), found.errors[j].item()
        plain, plain_error = naive.estimates[j].item(), naive.errors[j].item()
        margin = math.inf if effect.weak else found.critical_value * error
        result[name] = dataclasses.replace(
            effect,
            estimate=estimate,
            std_error=error,
            low=estimate - margin,
            high=estimate + margin,
            naive_estimate=plain,
            naive_std_error=plain_error,
            naive_low=plain - naive.critical_value * plain_error,
            naive_high=plain + naive.critical_value * plain_error,
            method="control_function",
            jackknife_estimate=math.nan,
        )
    return result, Test(found.endogeneity, len(result), found.p_value)
