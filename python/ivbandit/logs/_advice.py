"""The price that a log recommends."""

import math
from dataclasses import replace

import numpy as np

from ivbandit import _core, _inputs
from ivbandit.findings._parts import Effect, Estimate, PriceAdvice, estimate_of
from ivbandit.logs import _models, _prices, _sales
from ivbandit.logs._batch import Batch
from ivbandit.logs._controls import Controls
from ivbandit.logs._design import Design, Estimated
from ivbandit.logs._linear import Dependence
from ivbandit.logs._result import Fit
from ivbandit.logs._roles import Roles
from ivbandit.logs._sales import Discount
from ivbandit.logs._study import with_weight
from ivbandit.logs._table import Table

_CURVE_PRICES = 33


def with_advice(
    found: Fit,
    design: Design,
    estimated: Estimated,
    bounds: _prices.Bounds,
    discount: Discount,
    counts: bool,
) -> Fit:
    """For the whole log, and for each segment."""
    by_counts = counts or discount != Discount()

    def of(
        design: Design, estimated: Estimated, effects: dict[str, Effect]
    ) -> tuple[PriceAdvice, list[str]]:
        if by_counts:
            return _by_counts(estimated.study.whole(), design.roles, bounds, discount)
        advice, cautions = _by_kernel(*design.for_kernels(), estimated.dependence, bounds)
        advice, doubts = _checked_by(next(iter(effects.values())), advice)
        return advice, cautions + doubts

    segments, rows = found.segments, estimated.study.held
    if segments is None or rows is None:
        advice, warnings = of(design, estimated, found.effects)
        return replace(found, advice=advice, warnings=found.warnings + warnings)
    levels, labels = dict(segments.levels), design.table.groups[segments.by]
    try:
        overall, warnings = of(design, estimated, found.effects)
    except ValueError as error:  # Segments may have no price in common.
        overall, warnings = None, [f"no one price suits all segments: {error}"]
    for code in np.unique(rows.group(segments.by)):
        if (segment := levels[label := labels[code]]).problem:
            continue
        try:
            part = design.part(rows.take(rows.group(segments.by) == code))
            advice, cautions = of(part, part.estimate(), segment.effects)
        except ValueError as error:
            levels[label], cautions = (
                replace(segment, problem=str(error)),
                [f"no price can be given: {error}"],
            )
        else:
            levels[label] = replace(segment, advice=advice)
        warnings += [f"in the segment {label!r}, {caution}" for caution in cautions]
    return replace(
        found,
        advice=overall,
        segments=replace(segments, levels=levels),
        warnings=found.warnings + warnings,
    )


def _by_counts(
    batch: Batch, roles: Roles, bounds: _prices.Bounds, discount: Discount
) -> tuple[PriceAdvice, list[str]]:
    """By the model of a price list, with one product."""
    sales = _sales.of_prices(batch, roles, bounds, discount)
    core = _core.PriceList(sales, [roles.treatment[0]], _sales.Rules())
    found, paid = core.findings(), sales.treatments[:, 0]
    prices = np.linspace(found.least[0], found.most[0], _CURVE_PRICES)
    profit = estimate_of(core.profit_of(found.prices))
    assert sales.costs is not None
    earned = float(np.average((paid - sales.costs) * sales.units, weights=sales.weights))
    advice = PriceAdvice(
        price=Estimate(*(each.item() for each in (found.prices, found.lows, found.highs))),
        profit=profit,
        gain=Estimate(profit.estimate - earned, profit.low - earned, profit.high - earned),
        seen=(paid.min().item(), paid.max().item()),
        outside_seen=not paid.min() <= found.prices[0] <= paid.max(),
        prices=prices.tolist(),
        profits=[estimate_of(core.profit_of(price)) for price in prices[:, None]],
    )
    warnings = _prices.logarithm_warnings(batch, roles.treatment[0], roles.outcome)
    return advice, warnings + [
        f"the recommended price is held by {holder}" for holder in found.holders if holder
    ]


def _by_kernel(
    table: Table, roles: Roles, dependence: Dependence, bounds: _prices.Bounds
) -> tuple[PriceAdvice, list[str]]:
    """The advice and its warnings."""
    assert roles.unit_cost is not None
    (price,), sample = roles.treatment, with_weight(roles.weights, table.sample())
    warnings = _prices.logarithm_warnings(sample, price, roles.outcome)
    controls, seen = Controls.of(table, roles), table.ends(price, roles.weights)
    low, high = seen
    if bounds is not None:
        floors, ceilings = _prices.ends_in(sample, bounds)
        low, high = floors.max(), ceilings.min()
    demand = _models.fitted(table, roles, controls, dependence, _models.Demand)
    found = _core.advise_price(
        demand._fitted(),
        controls.beside(sample, [price]),
        sample.column(roles.outcome),
        _prices.costs_in(sample, roles.unit_cost),
        roles.population(sample),
        low,
        high,
        _inputs.threads(None),
    )
    best = found.price.estimate
    advice = PriceAdvice(
        price=estimate_of(found.price),
        profit=estimate_of(found.profit),
        gain=estimate_of(found.gain),
        seen=seen,
        outside_seen=not seen[0] <= best <= seen[1],
        prices=found.prices,
        profits=list(map(estimate_of, found.profits)),
    )
    if advice.outside_seen:
        warnings.append(
            f"the recommended price {best:.4g} is outside those ever seen, {seen[0]:.4g} to "
            f"{seen[1]:.4g}, so it rests on the shape of the curve and not on data"
        )
    if best in (low, high):
        warnings.append("the recommended price is at a bound, and a better one may lie beyond it")
    return advice, warnings


def _checked_by(effect: Effect, advice: PriceAdvice) -> tuple[PriceAdvice, list[str]]:
    """The curve's intervals assume strong instruments. That of the linear effect does not."""
    if effect.high < 0 and not effect.weak:
        return advice, []
    any_price = replace(advice.price, low=advice.prices[0], high=advice.prices[-1])
    advice, cause = replace(advice, price=any_price), "it does not show that dearer sells less"
    if effect.weak:
        profit, gain = (
            replace(each, low=-math.inf, high=math.inf) for each in (advice.profit, advice.gain)
        )
        advice, cause = replace(advice, profit=profit, gain=gain), "its instruments are weak"
    return advice, [f"the log cannot place the best price, since {cause}"]
