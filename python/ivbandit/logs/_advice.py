"""The price that a log recommends."""

import math
from dataclasses import replace

from ivbandit import _core, _inputs
from ivbandit.findings._parts import Effect, PriceAdvice, estimate_of
from ivbandit.logs import _models, _prices
from ivbandit.logs._controls import Controls
from ivbandit.logs._linear import Dependence
from ivbandit.logs._roles import Roles
from ivbandit.logs._study import with_weight
from ivbandit.logs._table import Table


def advise(
    table: Table, roles: Roles, dependence: Dependence, bounds: _prices.Bounds
) -> tuple[PriceAdvice, list[str]]:
    """The advice and its warnings."""
    assert roles.unit_cost is not None
    (price,), sample = roles.treatment, with_weight(roles.weights, table.sample())
    warnings = _prices.logarithm_warnings(sample, price, roles.outcome)
    controls, seen = Controls.of(table, roles), table.ends(price, roles.weights)
    low, high = seen if bounds is None else _prices.interval_of(bounds)._table()[0].tolist()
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


def checked_by(effect: Effect, advice: PriceAdvice) -> tuple[PriceAdvice, list[str]]:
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
