"""A price list that can value other lists, be written out, and go live."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ivbandit import _core, _inputs
from ivbandit._names import suggests_keywords, unknown
from ivbandit._saving import PathLike
from ivbandit.findings._parts import Estimate, estimate_of
from ivbandit.findings._plan import PlanFindings
from ivbandit.logs import _offers
from ivbandit.logs._batch import Batch, group_key
from ivbandit.logs._category import Category, Rows
from ivbandit.tables import ReadOptions, _writing
from ivbandit.tables._options import names_of

TABLE_BEGINNING = b"product,price,"
_DRAWN = "\0drawn"


@dataclass(frozen=True, eq=False)
class Plan(PlanFindings):
    """What :func:`price_list` found. Start with :meth:`summary` or :meth:`to_table`.

    Attributes:
        products: Their names, as text. The other lists are in this order.
        prices: Each product's price, with a 95% interval for its best price within the rules.
        current_prices: The prices that the lift is measured from.
        held_by: For each price, the rule that keeps it from going further, or None. It is
            ``"max_change"``, ``"min_margin"``, ``"bounds"``, ``"logged range"``,
            ``"uncertainty"`` or ``"weak instruments"``.
        lift: The change in the profit of all products together. 0.05 is 5% more.
        competition: The share of a dearer product's lost sales that the others win, or None without
            markets. It is negative for complements.
        elasticities: An array whose entry (j, k) is the elasticity of product j's sales in product
            k's price, at the current prices.
        strengths: The F statistic of each instrument. Below 10 it is weak.
        rows: The number of rows that were used.
        warnings: Reasons for doubt, as sentences.
        discounts: With ``amount_off`` or ``share_off``, the discount that gives each price.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> prices = np.linspace(2, 5, 500)
        >>> log = {"price": prices, "units": np.round(9000 * prices**-3)}
        >>> plan = ivb.logs.price_list(log, outcome="units", treatment="price", unit_cost=2)
        >>> round(plan.prices[0].estimate, 1), plan.evaluate({"price": 5}).high < 0
        (3.0, True)
    """

    _list: _core.PriceList = field(repr=False)
    _category: Category = field(repr=False)
    _rows: Rows = field(repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return planned, (self._category, self._rows)

    def evaluate(self, prices: Mapping[Any, float]) -> Estimate:
        """Values another list, whether or not it obeys the rules.

        Args:
            prices: New prices by product. The others keep their current ones.

        Returns:
            The change in the profit of all products, as for :attr:`lift`.
        """
        places, listed = (
            {name: j for j, name in enumerate(self.products)},
            np.array(self.current_prices),
        )
        for key, price in prices.items():
            if (name := _offers.spelt(key)) not in places and (name := str(key)) not in places:
                raise ValueError(unknown("product", name, self.products))
            listed[places[name]] = _inputs.number(price, f"the price of {name!r}")
        return estimate_of(self._list.lift_of(listed))

    def write_csv(self, path: PathLike) -> None:
        """Writes the table of :meth:`to_table` as a CSV file.

        Args:
            path: The file to write. It may replace an earlier list.
        """
        _writing.write_csv(self.to_table().to_reader(), path, TABLE_BEGINNING)

    def write_report(self, path: PathLike) -> None:
        """Writes one self-contained HTML page for a category manager.

        Args:
            path: The file to write. It may replace an earlier report.
        """
        from ivbandit.report import _plan  # matplotlib is slow to import.

        _plan.write(self, path)

    @suggests_keywords
    def start_policy(self, *, seed: int = 0) -> "ListPolicy":
        """Starts a policy that draws lists near this one, and learns from their sales.

        Args:
            seed: It decides the draws.

        Returns:
            A :class:`ListPolicy`.
        """
        return ListPolicy(self, seed=seed)


def planned(category: Category, rows: Rows) -> Plan:
    return Plan(**category.planned(rows), _category=category, _rows=rows)


class ListPolicy:
    """Draws whole price lists within a plan's rules, and plans again as their sales come.

    It holds the log in memory. To keep it between weeks, add the sales to the log's file, and give
    :func:`price_list` the column ``randomised`` that marks them.

    Args:
        plan: The plan to start from.
        seed: It decides the draws.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> prices = np.linspace(2, 5, 500)
        >>> log = {"price": prices, "units": np.round(9000 * prices**-3)}
        >>> plan = ivb.logs.price_list(log, outcome="units", treatment="price", unit_cost=2)
        >>> policy = plan.start_policy()
        >>> policy.observe({"price": [policy.choose()["price"]], "units": [330]})
        >>> policy.plan.rows
        501
    """

    @suggests_keywords
    def __init__(self, plan: Plan, *, seed: int = 0) -> None:
        self._plan, self._seed, self._turn = plan, _inputs.seed(seed), 0

    @property
    def plan(self) -> Plan:
        """The plan by all the sales so far."""
        return self._plan

    def choose(self) -> dict[str, float]:
        """Draws a list. Each call draws another, and a different one for each shop teaches most.

        Returns:
            A price for each product.
        """
        plan = self._plan
        self._turn += 1
        # The rows keep a policy that is started anew each week from repeating its noise.
        prices = plan._list.draw(self._seed, (plan.rows << 24) + self._turn)
        return dict(zip(plan.products, prices.tolist(), strict=True))

    @suggests_keywords
    def observe(self, sales: Any, *, reading: ReadOptions | None = None) -> None:
        """Learns from sales at prices that :meth:`choose` drew. They can overrule the log.

        Args:
            sales: A table with the log's columns. It needs no instruments.
            reading: How to read a table that leaves room for doubt. See :class:`ReadOptions`.
        """
        category, old = self._plan._category, self._plan._rows
        roles = dataclasses.replace(category.roles, instruments=[])
        texts = [name for name in roles.controls if name in old.batch.categories]
        reading = dataclasses.replace(
            reading := reading or ReadOptions(),
            categorical=[*names_of(reading.categorical), *texts],
        )
        new = dataclasses.replace(category, roles=roles, randomised=None).read(sales, reading)
        mark = category.randomised or _DRAWN
        self._plan = planned(
            dataclasses.replace(category, randomised=mark), _extended(old, new, mark)
        )


def _extended(old: Rows, new: Rows, mark: str) -> Rows:
    """The new rows are marked. They have 0 for what they lack, and may bring new labels."""
    first, later = old.batch, dict(new.batch.columns) | {mark: np.ones(len(new.batch))}

    def merged(known: list[str], more: list[str], key: str) -> list[str]:
        places = {label: place for place, label in enumerate(dict.fromkeys([*known, *more]))}
        later[key] = np.array([places[label] for label in more], float)[later[key].astype(int)]
        return list(places)

    groups = {
        name: merged(labels, new.groups[name], group_key(name))
        for name, labels in old.groups.items()
    }
    categories = first.categories | {
        name: merged(first.categories.get(name, []), labels, name)
        for name, labels in new.batch.categories.items()
    }
    columns = {
        name: np.concatenate(
            [
                first.columns.get(name, np.zeros(len(first))),
                later.get(name, np.zeros(len(new.batch))),
            ]
        )
        for name in {*first.columns, mark}
    }
    batch = Batch(columns, np.concatenate([first.rows, new.batch.rows]), categories)
    return Rows(batch, groups, list(dict.fromkeys(old.warnings + new.warnings)))
