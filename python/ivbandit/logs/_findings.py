"""The parts of what a fit found."""

import math
from dataclasses import dataclass
from typing import Any

from ivbandit import _core

WEAK_F = 10  # Staiger and Stock's rule of thumb.
SIGNIFICANCE = 0.05  # A test fails below this p-value, as a 95% interval would exclude its null.

Intervals = list[tuple[float, float]]


@dataclass(frozen=True)
class Estimate:
    """With a 95% interval."""

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.estimate:.4g} [{self.low:.4g}, {self.high:.4g}]"


@dataclass(frozen=True)
class Test:
    """A chi-square test."""

    __test__ = False  # Not one of pytest's.

    statistic: float
    freedom: int
    p_value: float

    def __str__(self) -> str:
        return p_text(self.p_value)


@dataclass(frozen=True)
class Effect:
    """A treatment's slope by two-stage least squares, and by plain regression (naive).

    All is robust to unequal noise, or to clusters, unless it is called classical. The conditional F
    is Sanderson and Windmeijer's: the instruments' strength once other treatments are allowed for.

    low, high: the 95% interval that is valid for the design. It may be infinite.
    method: how that was found: "two_stage", "jackknife" (around `jackknife_estimate`, for many
        instruments), "anderson_rubin" (for weaker ones), or "none".
    effective_f: Montiel Olea and Pflueger's. `cautious_f` is the same with each row or cluster left
        out in turn, and decides whether the instruments are `weak`.
    """

    estimate: float
    std_error: float
    low: float
    high: float
    naive_estimate: float
    naive_std_error: float
    first_stage_f: float
    classical_first_stage_f: float
    conditional_f: float
    classical_conditional_f: float
    effective_f: float = math.nan
    cautious_f: float = math.nan
    weak: bool = False
    method: str = "two_stage"
    jackknife_estimate: float = math.nan
    naive_low: float = math.nan
    naive_high: float = math.nan

    @property
    def recommended(self) -> Estimate:
        """The estimate to report, with its interval."""
        estimate = self.jackknife_estimate if self.method == "jackknife" else self.estimate
        return Estimate(estimate, self.low, self.high)

    @property
    def naive(self) -> Estimate:
        """That of plain regression."""
        return Estimate(self.naive_estimate, self.naive_low, self.naive_high)


@dataclass(frozen=True, eq=False)
class Curve:
    """The mean outcome if every row had each level of a treatment, with 95% bands.

    labels: the names of the levels, if the treatment has no others.
    """

    levels: list[float]
    iv: list[Estimate]
    naive: list[Estimate]
    labels: list[str] | None = None


@dataclass(frozen=True, eq=False)
class PriceAdvice:
    """The one price that would earn most if every row had it.

    profit: what a row would earn at that price, and `gain`, how much more that is than it did earn.
    seen: the lowest and the highest price in the log.
    profits: what a row would earn at each of `prices`.
    """

    price: Estimate
    profit: Estimate
    gain: Estimate
    seen: tuple[float, float]
    outside_seen: bool
    prices: list[float]
    profits: list[Estimate]


@dataclass(frozen=True)
class Segment:
    """The effects among some of the rows. There are none if `problem` says why."""

    rows: int
    effects: dict[str, Effect]
    problem: str | None


@dataclass(frozen=True)
class Segments:
    """p_values: for each treatment, of the test that its effect is the same in all segments.

    Those with weak instruments are left out of the test, which is None if fewer than two remain.
    """

    by: str
    levels: dict[str, Segment]
    p_values: dict[str, float | None]


@dataclass(frozen=True)
class Nudge:
    """The shares who take the treatment, and what a nudge adds to that and to the outcome."""

    take_up_without: float
    take_up_with: float
    effect_on_take_up: Estimate
    intention_to_treat: Estimate


def estimate_of(found: "_core._Estimate") -> Estimate:
    return Estimate(found.estimate, found.low, found.high)


def test_of(found: "_core._ChiSquareTest") -> Test:
    return Test(found.statistic, found.degrees_of_freedom, found.p_value)


def intervals_of(found: "list[_core._ConfidenceInterval]") -> Intervals:
    return [(interval.low, interval.high) for interval in found]


def effect_of(found: "_core._LinearEffect") -> Effect:
    return Effect(
        estimate=found.estimate,
        std_error=found.std_error,
        low=found.recommended.low,
        high=found.recommended.high,
        naive_estimate=found.naive.estimate,
        naive_std_error=found.naive_std_error,
        first_stage_f=found.first_stage_f.robust,
        classical_first_stage_f=found.first_stage_f.classical,
        conditional_f=found.conditional_f.robust,
        classical_conditional_f=found.conditional_f.classical,
        effective_f=found.effective_f,
        cautious_f=found.cautious_f,
        weak=found.weak,
        method=found.method,
        jackknife_estimate=found.jackknife_estimate,
        naive_low=found.naive.low,
        naive_high=found.naive.high,
    )


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


def finite(item: Any) -> Any:
    if isinstance(item, dict):
        return {key: finite(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [finite(value) for value in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item
