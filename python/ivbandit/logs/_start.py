"""A policy that starts from a log, and remembers how to read more rows of it."""

from concurrent.futures import Executor
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ivbandit import _warnings
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit.logs import _prices, _warm
from ivbandit.logs._roles import Roles
from ivbandit.logs._schema import Schema, arms_of
from ivbandit.logs._table import Table
from ivbandit.policies import IVBandit
from ivbandit.policies._options import CommonOptions
from ivbandit.tables import ReadOptions
from ivbandit.tables._options import Names, names_of
from ivbandit.workers import Workers

_ROOM = 1.1  # A product's prices may go beyond those of the log by this factor.
_STRAY_SHARE = 0.005
_NARROW = 0.5  # Products each use less than this share of the range of all, in logarithms.


@suggests_keywords
def start_policy(
    log: Any,
    *,
    outcome: str,
    treatment: str,
    instruments: Names = (),
    controls: Names = (),
    actions: ArrayLike | None = None,
    revenue: bool = False,
    unit_cost: _prices.UnitCost = None,
    bounds: _prices.Bounds = None,
    seed: int = 0,
    reading: ReadOptions | None = None,
    executor: Executor | None = None,
    **options: Unpack[CommonOptions],
) -> IVBandit:
    """Starts a policy from a confounded log, with the controls as its context.

    The policy remembers its columns and its actions. :func:`decide` and :func:`evaluate` therefore
    need not be told them, and its ``choose`` takes a record and ``actions=None``.

    Args:
        log: A file, a folder of Parquet files, a data frame, or a dictionary of columns.
        outcome: The column of the rewards.
        treatment: The column of the actions that were taken.
        instruments: The columns that moved the treatment, and reached the outcome in no other way.
            Without any, the treatment is taken to be randomised.
        controls: The columns that the policy sees before it chooses.
        actions: The levels of the treatment to choose among. By default they are its distinct
            values, or 15 across its range if it has more.
        revenue: Whether to maximise the action times the outcome, as for a price and the units
            sold.
        unit_cost: What one unit costs, as a number or a column. The policy then maximises
            ``(price - unit_cost) * outcome``.
        bounds: In place of ``actions``, the lowest and the highest action. The policy may then
            choose any number between them. Two columns give each row its own. If a control's
            categories each had their own range of prices, as products do, each stays near that.
        seed: The seed of the policy's random draws.
        reading: How to read a table that leaves room for doubt. See :class:`ReadOptions`.
        executor: A ``concurrent.futures`` executor or a Dask client, as for :func:`fit`.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Returns:
        An :class:`~ivbandit.IVBandit` that has learnt from the log.

    Example:
        Demand is ``24 - 2 * price``, so a price of 6 brings the most revenue.

        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> cost, demand = np.random.default_rng(0).normal(size=(2, 500))
        >>> price = 6 + 0.8 * cost + 0.5 * demand
        >>> log = {"cost": cost, "price": price, "units": 24 - 2 * price + demand}
        >>> policy = ivb.logs.start_policy(
        ...     log, outcome="units", treatment="price", instruments="cost",
        ...     actions=[4, 6, 8], revenue=True,
        ... )
        >>> policy.best(None, None).action
        6.0
    """
    treatments, instruments, controls = map(names_of, (treatment, instruments, controls))
    if len(treatments) != 1:
        raise ValueError(f"a policy chooses one treatment, got {len(treatments)}")
    if bounds is not None and actions is not None:
        raise ValueError("give a list of actions or bounds, but not both")
    columns = _prices.bound_columns(bounds)
    if len(columns) == 1:
        raise ValueError("a policy's bounds are two numbers or two columns")
    roles = Roles(
        outcome, treatments, instruments, controls, unit_cost=unit_cost, price_terms=columns
    )
    table = roles.open(log, reading, Workers(executor))
    sets_prices = actions is None and (revenue or unit_cost is not None)
    product, ranges = _ranges(table, treatments[0], controls) if sets_prices else (None, None)
    if columns:
        bounds = table.ends(columns[0])[0], table.ends(columns[1])[1]
    elif bounds is None and ranges is not None:
        bounds = ranges.min(), ranges.max()
    labels, arms = arms_of(
        table.sample(), treatments[0], actions if bounds is None else _prices.interval_of(bounds)
    )
    context = {name: table.categories.get(name, []) for name in controls}
    schema = Schema(context, labels, arms).priced(revenue, unit_cost)
    if revenue or unit_cost is not None:
        for warning in _prices.logarithm_warnings(table.sample(), treatments[0], outcome):
            _warnings.warn(warning)
    if labels:
        options.setdefault("labels", labels)
    policy = IVBandit(seed=seed, **options)
    # A setting with which no decision could be made is refused now.
    first = table.sample(1)
    policy._probabilities(first.matrix(controls), arms, value=schema.value_in(first))
    schema.give_to(policy)
    policy._core.narrow_interval(product, ranges, columns)
    policy._schema = policy._core.schema()
    _warm.start(policy, table, roles)
    if controls:  # The median stands in for a number that a later record lacks.
        usual = np.array([np.median(table.sample().columns[name]) for name in context])
        policy._core.keep(policy._core.with_columns(context, usual))
    return policy


def _ranges(table: Table, price: str, controls: list[str]) -> tuple[str | None, Floats | None]:
    """The control whose categories each have a narrow range of prices, if any does, and those."""
    sample, narrowest = table.sample(), _NARROW
    prices = sample.columns[price]
    if price in sample.categories or not 0 < prices.min() < prices.max():
        return None, None
    best: tuple[str | None, Floats | None] = None, None
    for name in filter(sample.categories.__contains__, controls):
        parts = (prices[sample.codes(name) == code] for code in range(len(sample.categories[name])))
        ranges = np.array(
            [
                np.quantile(part if len(part) else prices, [_STRAY_SHARE, 1 - _STRAY_SHARE])
                for part in parts
            ]
        )
        width = np.diff(np.log(ranges))[sample.codes(name)].mean() / np.ptp(np.log(prices))
        if width < narrowest:
            best, narrowest = (name, ranges * [1 / _ROOM, _ROOM]), width
    return best
