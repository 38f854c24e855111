"""Sets the prices of a whole category from a confounded log."""

from typing import Any

from numpy.typing import ArrayLike

from ivbandit import _inputs
from ivbandit._names import suggests_keywords
from ivbandit.logs import _prices
from ivbandit.logs._category import Category
from ivbandit.logs._plan import Plan, planned
from ivbandit.logs._roles import Roles
from ivbandit.logs._sales import Discount, Rules
from ivbandit.tables import ReadOptions
from ivbandit.tables._files import rereadable
from ivbandit.tables._options import Names, names_of


@suggests_keywords
def price_list(
    log: Any,
    *,
    outcome: str,
    treatment: str,
    unit_cost: float | str,
    instruments: Names = (),
    product: str | None = None,
    market: Names = (),
    controls: Names = (),
    absorb: Names = (),
    cluster: Names | None = None,
    weights: str | None = None,
    censored_at: str | None = None,
    time: str | None = None,
    randomised: str | None = None,
    max_change: float | None = None,
    endings: ArrayLike | None = None,
    min_margin: float | None = None,
    bounds: _prices.Bounds = None,
    amount_off: float | str | None = None,
    share_off: float | str | None = None,
    reading: ReadOptions | None = None,
) -> Plan:
    """Finds the prices that would earn most for all products together, within a shop's rules.

    Args:
        log: A file, a folder of Parquet files, a data frame, or a dictionary of columns, with a row
            for each product in each market. It is held in memory.
        outcome: The column of the units sold. Zeros count.
        treatment: The column of prices.
        unit_cost: What one unit costs, as a number or a column.
        instruments: The columns that moved the prices, and reached sales in no other way. Without
            any, the prices are taken to be randomised.
        product: The column of products. Without it, all rows are of one.
        market: The columns that make a market, such as the store and the week. Products in one
            market compete. Without it, none do.
        controls: Other columns that affect sales.
        absorb: Columns each of whose values has an effect of its own. Each product has one anyway.
        cluster: A column within whose values shocks may be shared. By default it is ``time``, or
            else the market.
        weights: A column of the number of rows that each stands for.
        censored_at: A column of stock. A row that sold that much is a lower bound on demand.
        time: A column of numbers or dates. The current prices and costs are then the latest, and
            otherwise the current price is the median.
        randomised: A column that is 1 where a :class:`ListPolicy` drew the price, and otherwise 0.
            Those rows can overrule the others, and their instruments may hold any number.
        max_change: The largest change of a price, as a share of the current one.
        endings: What prices may end in, such as ``[0.49, 0.99]``, or ``[9]`` for 19 and 29.
        min_margin: The least ``(price - cost) / price``.
        bounds: The lowest and the highest price, each a number or a column.
        amount_off: The full price, as a number or a column, if the treatment is a coupon's amount.
            The list and the rules are then of the prices that are paid.
        share_off: The same, if the treatment is a discount such as 0.2 for 20%.
        reading: How to read a table that leaves room for doubt. See :class:`ReadOptions`.

    Returns:
        A :class:`Plan`.

    Raises:
        ValueError: If the rules leave some product no price. The message names it.

    Example:
        Both products have the elasticity -3, so the best prices are 1.5 times the costs.

        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> rng = np.random.default_rng(0)
        >>> cost, (shock, hidden) = np.tile([2, 4], 2000), 0.15 * rng.normal(size=(2, 4000))
        >>> price = 1.7 * cost * np.exp(shock + 0.3 * hidden)
        >>> units = rng.poisson(500 * np.exp(hidden) * (price / cost) ** -3)
        >>> log = {"sku": ["tea", "gin"] * 2000, "price": price, "units": units}
        >>> plan = ivb.logs.price_list(
        ...     log | {"cost": cost, "shock": shock}, outcome="units", treatment="price",
        ...     instruments="shock", unit_cost="cost", product="sku", endings=[0.49, 0.99],
        ... )
        >>> plan.to_table().select(["product", "price"]).to_pydict()
        {'product': ['gin', 'tea'], 'price': [5.99, 2.99]}
    """
    discount, clusters = Discount(amount_off, share_off), names_of(cluster)
    if len(clusters) > 1:
        raise ValueError(f"a price list takes one cluster column, got {len(clusters)}")
    if names_of(market) and product is None:
        raise ValueError("a market needs the column of its products")
    if unit_cost is None:
        raise ValueError("a price list needs a unit cost; for revenue it is 0")
    roles = Roles(
        str(outcome),
        [str(treatment)],
        names_of(instruments),
        [name for name in names_of(controls) if name != product],
        [name for name in names_of(absorb) if name != product],
        clusters,
        weights,
        unit_cost=unit_cost,
        censored_at=censored_at,
        price_terms=[*_prices.bound_columns(bounds), *discount.columns()],
    )
    named = [roles.outcome, *roles.treatment, *roles.instruments, *roles.controls]
    if twice := [name for name in named if named.count(name) > 1]:
        raise ValueError(f"column {twice[0]!r} is named twice; each column has one role")
    rules = Rules(
        _inputs.optional_number(max_change, "max_change"),
        _inputs.optional_number(min_margin, "min_margin"),
        () if endings is None else _inputs.vector(endings, "endings").tolist(),
    )
    category = Category(roles, product, names_of(market), time, randomised, bounds, discount, rules)
    return planned(category, category.read(rereadable(log), reading))
