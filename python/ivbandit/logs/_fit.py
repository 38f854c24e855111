"""Estimates the effect of treatments from a confounded log."""

import dataclasses
from concurrent.futures import Executor
from typing import Any

from ivbandit._names import position, suggests_keywords
from ivbandit.logs import _advice, _assembly, _counts, _curves, _prices
from ivbandit.logs._design import Design
from ivbandit.logs._result import Fit
from ivbandit.logs._roles import Roles
from ivbandit.logs._sales import Discount
from ivbandit.tables import ReadOptions
from ivbandit.tables._files import rereadable
from ivbandit.tables._options import Names, names_of
from ivbandit.workers import Workers

KERNELS = ("linear", "auto")
FAMILIES = ("gaussian", "poisson")
ADJUSTMENTS = ("auto", "linear", "flexible")


@suggests_keywords
def fit(
    log: Any,
    *,
    outcome: str | None = None,
    treatment: Names = (),
    instruments: Names = (),
    controls: Names = (),
    absorb: Names = (),
    formula: str | None = None,
    cluster: Names | None = None,
    weights: str | None = None,
    by: str | None = None,
    family: str | None = None,
    censored_at: str | None = None,
    adjust: str = "auto",
    kernel: str = "linear",
    curves: bool = True,
    unit_cost: _prices.UnitCost = None,
    bounds: _prices.Bounds = None,
    amount_off: float | str | None = None,
    share_off: float | str | None = None,
    reading: ReadOptions | None = None,
    executor: Executor | None = None,
) -> Fit:
    """Estimates the effect of a treatment from a confounded log, and judges the instruments.

    It runs two-stage least squares beside plain regression, which it calls naive. Columns are named
    by their roles, and an argument that takes several takes one name or a list.

    Args:
        log: A file, a folder of Parquet files, a data frame, or a dictionary of columns. Files are
            streamed, unless ``absorb``, ``formula``, ``by`` or a flexible adjustment needs their
            columns in memory.
        outcome: The column of what was earned.
        treatment: The columns of what was chosen, perhaps in answer to something unrecorded.
        instruments: The columns that moved the treatment, and reached the outcome in no other way.
            Without any, the treatment is taken to be randomised.
        controls: Other columns that affect the outcome, and that the unrecorded thing does not
            touch.
        absorb: Columns each of whose values has an effect of its own (a fixed effect), however many
            values there are.
        formula: The five roles above in the notation of R's fixest, such as
            ``"log(q) ~ income | sku + week | log(p) ~ cost"``. It needs the extra ``formula``. Its
            terms are run as Python code, so never take one from a stranger.
        cluster: One or two columns within whose values the errors may be correlated.
        weights: A column by which rows are weighted, as in weighted least squares.
        by: A column for each of whose values the effects are also estimated separately.
            With a ``unit_cost``, each gets a price of its own.
        family: ``"poisson"`` gives effects on the logarithm of the mean outcome, and keeps the
            rows without sales. The effect of a price's logarithm is then its elasticity. It holds
            the rows in memory, and draws no curves. None is ``"gaussian"``, unless there is
            ``censored_at``, or a formula takes the logarithm of an outcome that has zeros.
        censored_at: A column of stock. A row that sold that much is a lower bound on demand.
        adjust: How the controls enter. It is ``"linear"``, or ``"flexible"`` to let them act
            through curves. ``"auto"`` is flexible only if straight lines would bias an effect,
            and never for a formula, whose terms are taken as they are written.
        kernel: The shape of the response curves. It is ``"linear"``, or ``"auto"`` for the default
            of :class:`~ivbandit.DualIV`. The effects and the diagnostics are always linear in the
            treatments.
        curves: Whether to compute the response curves.
        unit_cost: What one unit costs, as a number or a column. It says that the treatment is a
            price and the outcome the units sold, and asks for :attr:`Fit.advice`. Give 0 for the
            price with the most revenue.
        bounds: The lowest and the highest price to recommend. Each is a number or a column, and by
            default they are those of the log.
        amount_off: The full price, as a number or a column, if the treatment is a coupon's amount.
            The advice is then for the price that is paid.
        share_off: The same, if the treatment is a discount such as 0.2 for 20%.
        reading: How to read a table that leaves room for doubt. See :class:`ReadOptions`.
        executor: A ``concurrent.futures`` executor or a Dask client, whose workers each read some
            files of a folder. It cannot be used with two cluster columns, or with an argument that
            needs the columns in memory.

    Returns:
        A :class:`Fit`, with the effects, the diagnostics and a verdict.

    Example:
        The true effect of x is 2, but something hidden moves both x and y.

        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> z, hidden = np.random.default_rng(0).normal(size=(2, 2000))
        >>> log = {"z": z, "x": z + hidden, "y": 2 * (z + hidden) + 2 * hidden}
        >>> found = ivb.logs.fit(log, outcome="y", treatment="x", instruments="z")
        >>> effect = found.effects["x"]
        >>> round(effect.estimate), round(effect.naive_estimate)
        (2, 3)

    References:
        The :doc:`/bibliography` credits each of the tests and intervals.
    """
    position("kernel", kernel, KERNELS)
    position("adjust", adjust, ADJUSTMENTS)
    position("family", family or FAMILIES[0], FAMILIES)
    log, discount, notes = rereadable(log), Discount(amount_off, share_off), []
    if formula and family is None and (plain := _counts.without_logarithm(formula, log, reading)):
        formula, family = plain, "poisson"
        notes.append(
            "the outcome has zeros, which its logarithm would drop, so the effects are "
            "on the logarithm of its mean, as with family='poisson'"
        )
    counts = family == "poisson" or (family is None and censored_at is not None)
    if censored_at is not None and not counts:
        raise ValueError("censored_at needs family='poisson'")
    if counts and (adjust == "flexible" or kernel != "linear" or executor):
        raise ValueError("family='poisson' takes no flexible adjustment, no kernel and no workers")
    roles = Roles(
        outcome="" if outcome is None else str(outcome),
        treatment=names_of(treatment),
        instruments=names_of(instruments),
        controls=names_of(controls),
        absorb=names_of(absorb),
        cluster=names_of(cluster),
        weights=None if weights is None else str(weights),
        by=None if by is None else str(by),
        unit_cost=unit_cost,
        censored_at=censored_at,
        price_terms=[*_prices.bound_columns(bounds), *discount.columns()],
    )
    if unit_cost is None and bounds is not None:
        raise ValueError("bounds are those of a price, and need a unit cost; for revenue it is 0")
    if unit_cost is None and discount != Discount():
        raise ValueError("a full price serves the advice, which needs a unit cost")
    design = Design.of(
        log, reading, roles, formula, "linear" if counts else adjust, Workers(executor)
    )
    estimated = design.estimate()
    found = _assembly.linear_fit(design, estimated, kernel, curves, counts)
    found = dataclasses.replace(found, warnings=notes + found.warnings)
    if unit_cost is not None:
        found = _advice.with_advice(found, design, estimated, bounds, discount, counts)
    if curves and not counts:
        found = dataclasses.replace(
            found, curves=_curves.responses(design, estimated, found.effects, kernel)
        )
    return found
