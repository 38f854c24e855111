"""A price list, as plain data."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from ivbandit._inputs import Floats
from ivbandit._text import aligned
from ivbandit.findings._parts import WEAK_F, Estimate, finite

Rows = list[list[str]]

_SHOWN_RIVALS = 3
_PLAIN_ELASTICITY = 0.005


@dataclass(frozen=True, eq=False)
class PlanFindings:
    products: list[str]
    prices: list[Estimate]
    current_prices: list[float]
    held_by: list[str | None]
    lift: Estimate
    competition: Estimate | None
    elasticities: Floats = field(repr=False)
    strengths: dict[str, float]
    rows: int
    warnings: list[str]
    discounts: list[float] | None

    def to_table(self) -> pa.Table:
        """Gives the list as a table.

        Returns:
            An Arrow table with a row for each product. Its columns are ``product``, ``price``, the
            ends ``low`` and ``high`` of an interval for the best price within the rules,
            ``current_price``, ``elasticity`` and ``held_by``, and any ``discount``.
        """
        return pa.table(
            {
                "product": self.products,
                "price": [each.estimate for each in self.prices],
                "low": [each.low for each in self.prices],
                "high": [each.high for each in self.prices],
                "current_price": self.current_prices,
                "elasticity": np.diag(self.elasticities).copy(),
                "held_by": pa.array(self.held_by, pa.string()),
            }
            | ({} if self.discounts is None else {"discount": self.discounts})
        )

    def to_dict(self) -> dict[str, Any]:
        """Gives the plan as plain data that JSON can hold.

        Returns:
            A dictionary with the rows of :meth:`to_table` under ``list``. A number that is not
            finite becomes None.
        """
        found: dict[str, Any] = finite(
            {
                "list": self.to_table().to_pylist(),
                "lift": dataclasses.asdict(self.lift),
                "competition": self.competition and dataclasses.asdict(self.competition),
                "strengths": self.strengths,
                "rows": self.rows,
                "warnings": self.warnings,
            }
        )
        return found

    def summary(self) -> str:
        """Lays the plan out for a person to read.

        Returns:
            Text with the lift, the list, the instruments' verdicts and the warnings.
        """
        lines = [self._headline(), "", *aligned(self._price_rows())]
        if self.strengths:
            lines += ["", *aligned(self._instrument_rows())]
        return "\n".join(lines + [f"\nWarning: {warning}" for warning in self.warnings])

    def _headline(self) -> str:
        lift = self.lift
        ends = f"{lift.low:+.1%} to {lift.high:+.1%}" if np.isfinite(lift.low) else "unbounded"
        return (
            f"The list changes profit by {lift.estimate:+.1%} (95% interval {ends}), "
            f"judging from {self.rows:,} rows."
        )

    def _price_rows(self) -> Rows:
        rows = [["product", "current", "price", "change", "95% interval", "elasticity", "held by"]]
        shown = ".2f" if max(self.current_prices) >= 1 else ".4f"
        for each in self.to_table().to_pylist():
            now, price = each["current_price"], each["price"]
            cells = [f"{now:{shown}}", f"{price:{shown}}", f"{price / now - 1:+.1%}"]
            cells += [
                f"{each['low']:{shown}} to {each['high']:{shown}}",
                f"{each['elasticity']:.1f}",
            ]
            rows.append([each["product"], *cells, each["held_by"] or ""])
        if self.discounts is not None:
            cells = ["discount", *(f"{each:.2f}" for each in self.discounts)]
            rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
        return rows

    def _instrument_rows(self) -> Rows:
        rows = [
            [name, f"{f:.1f}", "strong" if f >= WEAK_F else "weak"]
            for name, f in self.strengths.items()
        ]
        return [["instrument", "F", "verdict"], *rows]

    def _rival_rows(self) -> Rows:
        rows = [["If this were 10% dearer", "its own sales", "and those that move most"]]
        for k, name in enumerate(self.products):
            column = self.elasticities[:, k]
            order = [j for j in np.argsort(-abs(column), kind="stable") if j != k][:_SHOWN_RIVALS]
            rivals = [
                f"{self.products[j]} {column[j] / 10:+.1%}"
                for j in order
                if abs(column[j]) > _PLAIN_ELASTICITY
            ]
            rows.append([name, f"{1.1 ** column[k] - 1:+.0%}", ", ".join(rivals)])
        return rows
