"""From a log of several products' sales to the core's price list, and to findings."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ivbandit import _core
from ivbandit._inputs import Floats, Ints
from ivbandit.findings._parts import WEAK_F, Estimate, estimate_of
from ivbandit.logs import _prices, _sales
from ivbandit.logs._batch import Batch, by_label, joined
from ivbandit.logs._roles import Roles
from ivbandit.logs._study import with_weight
from ivbandit.logs._table import Table
from ivbandit.tables import ReadOptions, _numbers
from ivbandit.tables._options import names_of

_LEAST_CLUSTERS = 15
_SLIP = 5  # A misplaced decimal point makes a factor of 10.
_MOST_SLIPS = 0.02  # Beyond this share of the rows, the prices just vary widely.
_VAGUE_COMPETITION = 1  # The width of its interval.


class Rows(NamedTuple):
    """The batch numbers the labels of each column of groups as these do."""

    batch: Batch
    groups: dict[str, list[str]]
    warnings: list[str]


@dataclass(frozen=True)
class Category:
    """The arguments of `price_list`."""

    roles: Roles
    product: str | None
    market: list[str]
    time: str | None
    randomised: str | None
    bounds: _prices.Bounds
    discount: _sales.Discount
    rules: _sales.Rules

    def groups(self) -> list[str]:
        roles = self.roles
        return list(
            dict.fromkeys(
                [
                    *names_of(self.product),
                    *self.market,
                    *roles.absorb,
                    *roles.cluster,
                    *names_of(self.time),
                ]
            )
        )

    def read(self, log: Any, reading: ReadOptions | None) -> Rows:
        roles = self.roles
        table = Table(
            log,
            reading,
            numeric=[roles.outcome, *roles.treatment, *roles.numbers, *names_of(self.randomised)],
            flexible=[*roles.instruments, *roles.controls],
            groups=self.groups(),
        )
        batch = with_weight(roles.weights, joined(list(table.batches())))
        warnings = _prices.logarithm_warnings(batch, roles.treatment[0], roles.outcome)
        return Rows(batch, table.groups, table.warnings() + warnings)

    def planned(self, rows: Rows) -> dict[str, Any]:
        """The fields of a `Plan`."""
        batch, roles, markets = rows.batch, self.roles, None
        if self.market:
            markets = _sales.crossed(batch, self.market)
            order = np.argsort(markets, kind="stable")
            batch, markets = batch.take(order), markets[order]
        names, products = [roles.treatment[0]], np.zeros(len(batch), np.int64)
        if self.product:
            codes, labels = batch.group(self.product), rows.groups[self.product]
            used = by_label(np.unique(codes), labels)
            places = np.zeros(len(labels), np.int64)
            places[used] = np.arange(len(used))
            names, products = [labels[code] for code in used], places[codes]
        warnings = list(rows.warnings)
        if (slips := _slips(self.discount.paid(batch, roles.treatment[0]), products)).any():
            warnings.append(
                f"rows whose price is {_SLIP} times its product's usual "
                "one, or as far below it, were "
                f"left out as slips: {slips.sum():,}, such as row {batch.rows[slips][0]}"
            )
            batch, products = batch.take(~slips), products[~slips]
            markets = None if markets is None else markets[~slips]
        if markets is not None:
            _require_one_row_each(batch, markets, products, names)
            markets = markets if (np.diff(markets) == 0).any() else None  # Nothing competes.
        sales = _sales.of_prices(batch, roles, self.bounds, self.discount)._replace(
            products=products,
            markets=markets,
            is_live=batch.column(self.randomised) if self.randomised else None,
            times=_in_order(self.time, rows.groups[self.time])[batch.group(self.time)]
            if self.time
            else None,
        )
        if not sales.clusters and self.time:  # The markets of one time share their shocks.
            sales = sales._replace(clusters=[_sales.crossed(batch, [self.time])])
        core = _core.PriceList(sales, names, self.rules)
        found = core.findings()
        discounts = None
        if (full := self.discount.full_prices(batch)) is not None:
            latest = np.empty(len(names))
            order = (
                np.arange(len(batch))
                if sales.times is None
                else np.argsort(sales.times, kind="stable")
            )
            latest[products[order]] = full[order]
            discounts = self.discount.of(found.prices, latest).tolist()
        instruments = [
            label
            for name in roles.instruments
            for label in (
                [f"{name}={each}" for each in batch.categories[name][1:]]
                if name in batch.categories
                else [name]
            )
        ]
        return {
            "products": names,
            "prices": list(
                map(Estimate, *(each.tolist() for each in (found.prices, found.lows, found.highs)))
            ),
            "current_prices": found.current.tolist(),
            "held_by": [holder or None for holder in found.holders],
            "lift": estimate_of(found.lift),
            "competition": estimate_of(found.competition) if markets is not None else None,
            "elasticities": found.elasticities,
            "strengths": dict(zip(instruments, found.strengths.tolist(), strict=False)),
            "rows": len(batch),
            "warnings": warnings + self._doubts(found, sales),
            "discounts": discounts,
            "_list": core,
        }

    def _doubts(self, found: "_core._PriceFindings", sales: _sales.Sales) -> list[str]:
        warnings = []
        if not self.roles.instruments:
            warnings.append("there are no instruments, so the prices are taken to be randomised")
        if found.is_weak:
            warnings.append(
                "the instruments are weak together (F = "
                f"{found.strengths[-1]:.1f}, below {WEAK_F}), "
                "so the list keeps the current prices where the rules allow"
            )
        if sales.clusters and (count := sales.clusters[0].max() + 1) < _LEAST_CLUSTERS:
            warnings.append(f"{count} clusters are too few for the intervals to be reliable")
        if found.wild_rows:
            warnings.append(
                "rows that sold far more than the model can explain were "
                f"set aside: {found.wild_rows:,}"
            )
        if found.is_corrected:
            warnings.append(
                "the products do not compete quite as the model has it, "
                "so the list and its lift allow for what it left unexplained"
            )
        if found.competition.high - found.competition.low > _VAGUE_COMPETITION:
            warnings.append(
                "the log hardly shows what happens when all prices move together; an absorbed "
                "effect may have taken that up, or the instruments may never move them so"
            )
        if (held := found.holders.count("logged range")) > len(found.holders) / 2:
            warnings.append(
                f"{held} of {len(found.holders)} prices would go beyond all that the log has seen. "
                "Doubt the instruments and the costs, and remember that it shows neither "
                "rival shops nor customers who leave for good"
            )
        return warnings


def _slips(prices: Floats, products: Ints) -> Any:
    logarithms = np.log(prices, out=np.zeros(len(prices)), where=prices > 0)
    usual = np.bincount(products, logarithms) / np.bincount(products)
    far = (abs(logarithms - usual[products]) > np.log(_SLIP)) & (prices > 0)
    return far & (far.mean() <= _MOST_SLIPS) & (np.bincount(products, ~far) > 0)[products]


def _require_one_row_each(batch: Batch, markets: Any, products: Any, names: list[str]) -> None:
    _, firsts, counts = np.unique(
        markets * len(names) + products, return_index=True, return_counts=True
    )
    if (counts > 1).any():
        first = firsts[counts.argmax()]
        raise ValueError(
            f"the market of row {batch.rows[first]} has {counts.max()} rows "
            f"for {names[products[first]]!r}; "
            "name all the columns that make a market, such as the store and the week"
        )


def _in_order(name: str, labels: list[str]) -> Any:
    """Numbers that rise with the times."""
    numbers = _numbers.typed(pa.array(labels, pa.string()))["."]
    if not np.isnan(numbers).any():
        return numbers
    if odd := [label for label in labels if not re.match(r"\d{4}\D+\d\d", label)]:
        raise ValueError(
            f"column {name!r} has {odd[0]!r}; a time must be a number, "
            "or a date with its year first"
        )
    return np.argsort(np.argsort(labels)).astype(float)
