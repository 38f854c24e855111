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
    """A number that was estimated, with a 95% interval.

    Attributes:
        estimate: The best estimate.
        low: The lower end of the interval, which may be infinite.
        high: The upper end of the interval, which may be infinite.

    Example:
        >>> import ivbandit as ivb
        >>> print(ivb.logs.Estimate(2.0, 1.5, 2.5))
        2 [1.5, 2.5]
    """

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.estimate:.4g} [{self.low:.4g}, {self.high:.4g}]"


@dataclass(frozen=True)
class Test:
    """The result of a statistical test.

    Attributes:
        statistic: The test statistic, on the scale of a chi-square distribution.
        freedom: Its degrees of freedom.
        p_value: The probability of so large a statistic if the hypothesis that is tested were true.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> z, hidden = np.random.default_rng(0).normal(size=(2, 2000))
        >>> log = {"z": z, "x": z + hidden, "y": 2 * (z + hidden) + 2 * hidden}
        >>> test = ivb.logs.fit(log, outcome="y", treatment="x", instruments="z").endogeneity
        >>> print(test.freedom, test)
        1 p < 0.0001
    """

    __test__ = False  # Not one of pytest's.

    statistic: float
    freedom: int
    p_value: float

    def __str__(self) -> str:
        return p_text(self.p_value)


@dataclass(frozen=True)
class Effect:
    """How much the outcome changes for one more unit of a treatment.

    Report :attr:`recommended`. The F statistics measure how strongly the instruments move the
    treatment, and by a rule of thumb they are weak below 10. A figure that is called classical
    assumes that the errors are independent and equally large.

    Attributes:
        estimate: The estimate by two-stage least squares.
        std_error: Its usual robust standard error (HC1, or CR1 with clusters), for comparison with
            other tools.
        low: The lower end of the 95% interval that is valid for the design. It may be infinite.
        high: The upper end of that interval.
        naive_estimate: The estimate by plain regression, which ignores the instruments.
        naive_std_error: Its robust standard error.
        first_stage_f: The F statistic of the instruments in a regression of the treatment on them.
        classical_first_stage_f: The classical form of that statistic.
        conditional_f: Sanderson and Windmeijer's F, which measures the strength that is left once
            the other treatments are allowed for.
        classical_conditional_f: The classical form of that statistic.
        effective_f: Montiel Olea and Pflueger's F, which is made for unequal or clustered errors.
        cautious_f: The effective F with each row or cluster left out in turn.
        weak: Whether the instruments are too weak to trust the estimate, by ``cautious_f``.
        method: How the interval was found. It is ``"two_stage"`` for a few strong instruments,
            ``"jackknife"`` for many, ``"anderson_rubin"`` for weaker ones, or ``"none"`` if no
            interval is valid.
        jackknife_estimate: The estimate that leaves each row or cluster out of its own first stage,
            which removes the bias of many instruments.
        naive_low: The lower end of a 95% interval around the naive estimate.
        naive_high: The upper end of that interval.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> z, hidden = np.random.default_rng(0).normal(size=(2, 2000))
        >>> log = {"z": z, "x": z + hidden, "y": 2 * (z + hidden) + 2 * hidden}
        >>> effect = ivb.logs.fit(log, outcome="y", treatment="x", instruments="z").effects["x"]
        >>> effect.low < 2 < effect.high, effect.weak, effect.method
        (True, False, 'two_stage')

    References:
        The F statistics are those of Sanderson and Windmeijer (2016), and of Montiel Olea and
        Pflueger (2013). The jackknife follows Chao, Swanson, Hausman, Newey and Woutersen (2012).
        See the :doc:`/bibliography`.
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
        """The estimate to report, with its interval. It is the jackknife's if ``method`` is."""
        estimate = self.jackknife_estimate if self.method == "jackknife" else self.estimate
        return Estimate(estimate, self.low, self.high)

    @property
    def naive(self) -> Estimate:
        """The estimate by plain regression, with its interval."""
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
    """The one price that would earn most if every row of the log had it.

    :func:`fit` gives it as :attr:`Fit.advice` when it is told a ``unit_cost``.

    Attributes:
        price: The recommended price, with an interval for the price that is truly best.
        profit: What a row would earn on average at that price.
        gain: How much more that is than a row did earn.
        seen: The lowest and the highest price in the log.
        outside_seen: Whether the recommended price lies outside those, so that it rests on the
            shape of the curve and not on data.
        prices: The prices at which the profit curve was computed.
        profits: What a row would earn on average at each of those prices.

    Example:
        Demand is ``24 - 2 * price`` and a unit costs 2, so a price of 7 earns most.

        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> cost, demand = np.random.default_rng(0).normal(size=(2, 500))
        >>> price = 6 + 0.8 * cost + 0.5 * demand
        >>> log = {"cost": cost, "price": price, "units": 24 - 2 * price + demand}
        >>> advice = ivb.logs.fit(
        ...     log, outcome="units", treatment="price", instruments="cost", unit_cost=2
        ... ).advice
        >>> round(advice.price.estimate), advice.outside_seen
        (7, False)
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
    """The fit to the rows of one segment, as found in :attr:`Segments.levels`.

    Attributes:
        rows: The number of rows in the segment.
        effects: An :class:`Effect` for each treatment, by name. It is empty if there is a
            ``problem``.
        problem: Why the segment could not be fitted or priced, or None if it was.
        advice: The segment's own price, if the fit has a unit cost.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> z, hidden = np.random.default_rng(0).normal(size=(2, 2000))
        >>> log = {"z": z, "x": z + hidden, "y": 2 * (z + hidden) + 2 * hidden}
        >>> log["shop"] = ["north", "south"] * 1000
        >>> found = ivb.logs.fit(log, outcome="y", treatment="x", instruments="z", by="shop")
        >>> north = found.segments.levels["north"]
        >>> north.rows, round(north.effects["x"].estimate), north.problem
        (1000, 2, None)
    """

    rows: int
    effects: dict[str, Effect]
    problem: str | None
    advice: PriceAdvice | None = None


@dataclass(frozen=True)
class Segments:
    """The effects for each value of a column, and a test of whether they differ.

    :func:`fit` gives it as :attr:`Fit.segments` when it is told a column ``by``.

    Attributes:
        by: The name of the column.
        levels: A :class:`Segment` for each of its values.
        p_values: For each treatment, the p-value of the test that its effect is the same in all
            segments. Segments with weak instruments are left out, and it is None if fewer than two
            remain.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> z, hidden = np.random.default_rng(0).normal(size=(2, 2000))
        >>> log = {"z": z, "x": z + hidden, "y": 2 * (z + hidden) + 2 * hidden}
        >>> log["shop"] = ["north", "south"] * 1000
        >>> log["y"][::2] += log["x"][::2]  # The effect is larger in the north.
        >>> found = ivb.logs.fit(log, outcome="y", treatment="x", instruments="z", by="shop")
        >>> list(found.segments.levels), found.segments.p_values["x"] < 0.01
        (['north', 'south'], True)
    """

    by: str
    levels: dict[str, Segment]
    p_values: dict[str, float | None]


@dataclass(frozen=True)
class Nudge:
    """What a nudge does, such as a reminder that makes people likelier to take a treatment.

    :func:`fit` gives it as :attr:`Fit.nudge` when there is one instrument and one treatment, and
    each is 0 or 1. Either may instead have two labels. The nudge is then the label that raises
    take-up, and take-up is the label whose effect :attr:`Fit.effects` has.

    Attributes:
        take_up_without: The share who took the treatment among those who were not nudged.
        take_up_with: The share who took it among those who were.
        effect_on_take_up: How much the nudge adds to that share.
        intention_to_treat: How much the nudge adds to the outcome, whether or not the treatment is
            then taken.
        nudged: The column and the value that mark those who were nudged, such as ``"sent=email"``.
        taking: The same for those who took the treatment.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> keenness, coin = np.random.default_rng(0).random((2, 5000))
        >>> nudged = coin < 0.5
        >>> joined = keenness > 0.8 - 0.5 * nudged
        >>> log = {"nudged": nudged, "joined": joined, "spent": 2 * joined + keenness}
        >>> found = ivb.logs.fit(log, outcome="spent", treatment="joined", instruments="nudged")
        >>> round(found.nudge.take_up_without, 1), round(found.nudge.take_up_with, 1)
        (0.2, 0.7)
    """

    take_up_without: float
    take_up_with: float
    effect_on_take_up: Estimate
    intention_to_treat: Estimate
    nudged: str
    taking: str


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
