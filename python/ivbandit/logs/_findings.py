"""What a fit found, and its verdict in plain words."""

import dataclasses
import importlib
import math
from dataclasses import dataclass, field
from typing import Any

from ivbandit import _core
from ivbandit._inputs import Floats
from ivbandit._saving import PathLike
from ivbandit._text import aligned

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
        return "p < 0.0001" if self.p_value < 1e-4 else f"p = {self.p_value:.2g}"


@dataclass(frozen=True)
class Effect:
    """A treatment's slope by two-stage least squares, and by plain regression (naive).

    All is robust to unequal noise, or to clusters, unless it is called classical. The conditional F
    is Sanderson and Windmeijer's: the instruments' strength once other treatments are allowed for.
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


@dataclass(frozen=True, eq=False)
class Curve:
    """The mean outcome if every row had each level of a treatment, with 95% bands."""

    levels: list[float]
    iv: list[Estimate]
    naive: list[Estimate]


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


@dataclass(frozen=True, eq=False)
class Fit:
    """anderson_rubin: a 95% set for a lone treatment's slope that holds under weak instruments."""

    outcome: str
    rows: int
    dropped: int
    errors: str
    kernel: str
    effects: dict[str, Effect]
    anderson_rubin: Intervals | None
    classical_anderson_rubin: Intervals | None
    endogeneity: Test
    classical_endogeneity: Test
    overidentification: Test | None
    classical_overidentification: Test | None
    curves: dict[str, Curve]
    warnings: list[str]
    _first_stage: Floats = field(repr=False)
    advice: PriceAdvice | None = None
    randomised: bool = False

    @property
    def verdict(self) -> str:
        """What the diagnostics amount to."""
        if self.randomised:
            return (
                "There are no instruments, so the treatment is taken to be randomised. "
                "If it followed anything that the controls miss, these answers are biased."
            )
        if any(effect.conditional_f < WEAK_F for effect in self.effects.values()):
            advice = (
                "Use the Anderson-Rubin set" if self.anderson_rubin is not None else "Find more"
            )
            return f"The instruments are too weak to trust the IV estimate or its error. {advice}."
        if self.overidentification and self.overidentification.p_value < SIGNIFICANCE:
            return "The instruments are strong but disagree: one is invalid, or the effect varies."
        if self.endogeneity.p_value < SIGNIFICANCE:
            return (
                "The instruments are strong, and the naive answer is biased. "
                "If they are valid, use the IV answer."
            )
        return (
            "The instruments are strong, and the data do not show that the naive answer is biased. "
            "If they are valid, the IV answer is the safer and the naive one the more precise."
        )

    def summary(self) -> str:
        """The findings as text."""
        lines = [
            f"Effect on {self.outcome}, from {self.rows:,} rows, with {self.errors} errors",
            "",
        ]
        lines += aligned(self._effect_rows())
        for rows in filter(None, (self._test_rows(), self._advice_rows())):
            lines += ["", *aligned(rows, labels=2)]
        for name, curve in self.curves.items() if self.kernel != "linear" else ():
            rows = [
                [f"{level:.4g}", str(iv), str(naive)]
                for level, iv, naive in zip(curve.levels, curve.iv, curve.naive, strict=True)
            ]
            lines += ["", *aligned([[name, f"mean {self.outcome}, IV", "naive"], *rows[::4]])]
        return "\n".join(
            [*lines, "", *(f"Warning: {warning}" for warning in self.warnings), self.verdict]
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data that JSON can hold. An infinite number becomes None."""
        found = {name: value for name, value in dataclasses.asdict(self).items() if name[0] != "_"}
        result: dict[str, Any] = finite(found | {"verdict": self.verdict})
        return result

    def write_report(self, path: PathLike) -> None:
        """One self-contained HTML page, with the response curves and the first stage."""
        # Reports are a later layer that loads matplotlib, so this one calls on it by name alone.
        importlib.import_module("ivbandit.report._page").write(self, path)

    def _effect_rows(self) -> list[list[str]]:
        rows = [["treatment", "IV effect", "std. error", "naive effect", "std. error", "F"]]
        for name, e in self.effects.items():
            iv = f"{e.estimate:.7g}", f"{e.std_error:.6g}"
            naive = f"{e.naive_estimate:.6g}", f"{e.naive_std_error:.4g}"
            rows.append([name, *iv, *naive, f"{e.conditional_f:.2f}"])
        if self.randomised:
            return [["treatment", "effect", "std. error"], *(row[:3] for row in rows[1:])]
        return rows

    def _advice_rows(self) -> list[list[str]]:
        if self.advice is None:
            return []
        return [
            ["Recommended price, with a 95% interval", str(self.advice.price)],
            ["Profit for each row at that price", str(self.advice.profit)],
            ["Gain for each row over the log's prices", str(self.advice.gain)],
        ]

    def _test_rows(self) -> list[list[str]]:
        if self.randomised:
            return []
        rows = [["Is the naive answer unbiased?", str(self.endogeneity)]]
        if self.overidentification:
            rows.append(["Do the instruments agree?", str(self.overidentification)])
        if self.anderson_rubin is not None:
            pieces = " or ".join(f"[{low:.4g}, {high:.4g}]" for low, high in self.anderson_rubin)
            rows.append(
                ["Anderson-Rubin 95% set", pieces or "empty: no slope fits every instrument"]
            )
        return rows


def estimate_of(found: "_core._Estimate") -> Estimate:
    return Estimate(found.estimate, found.low, found.high)


def strength_warnings(effects: dict[str, Effect]) -> list[str]:
    warnings = []
    for name, effect in effects.items():
        if effect.conditional_f >= WEAK_F:
            continue
        warning = f"weak instruments for {name!r}: F is {effect.conditional_f:.2f}, below {WEAK_F}"
        if effect.first_stage_f >= WEAK_F:
            warning += (
                f". Alone it is {effect.first_stage_f:.0f}, but they move the treatments together"
            )
        warnings.append(warning)
    return warnings


def finite(item: Any) -> Any:
    if isinstance(item, dict):
        return {key: finite(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [finite(value) for value in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item
