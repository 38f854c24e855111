"""What a fit found, as a verdict in plain words, as text, and as data."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from ivbandit._inputs import Floats
from ivbandit._text import aligned
from ivbandit.findings._parts import (
    SIGNIFICANCE,
    Curve,
    Effect,
    Intervals,
    Nudge,
    PriceAdvice,
    Segments,
    Test,
    finite,
    p_text,
)

Rows = list[list[str]]

_METHODS = {
    "control_function": "on the logarithm of the mean, by a control function",
    "two_stage": "two-stage least squares",
    "jackknife": "jackknife IV",
    "anderson_rubin": "Anderson-Rubin",
    "none": "nothing is valid",
}
_CURVE_STRIDE = 4  # A continuous curve is printed at every fourth level.


@dataclass(frozen=True, eq=False)
class FitFindings:
    """`logs.Fit` describes the attributes."""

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
    source: str = ""
    roles: dict[str, Any] = field(default_factory=dict)
    dropped_by_cause: dict[str, int] = field(default_factory=dict)
    missing_by_column: dict[str, int] = field(default_factory=dict)
    version: str = ""
    segments: Segments | None = None
    nudge: Nudge | None = None
    binary: bool = False
    curved_controls: bool = False

    @property
    def verdict(self) -> str:
        """What the diagnostics amount to, in a few plain sentences."""
        sentences = [self._judgement()]
        if self.curved_controls:
            sentences.append(
                "The controls act through curves, and the fit allows for that."
                if self.roles.get("adjust") == "flexible"
                else "But the controls act nonlinearly, so fit again with adjust='flexible'."
            )
        if self.binary and not self.randomised:
            sentences.append(
                "The estimate concerns compliers: those whom the instruments move. "
                "Others may gain more or less."
            )
        return " ".join(sentences)

    def summary(self) -> str:
        """Lays the findings out for a person to read.

        Returns:
            Text with the effects, the diagnostics, the warnings and the verdict.
        """
        lines = [
            f"Effect on {self.outcome}, from {self.rows:,} rows, with {self.errors} errors",
            "",
        ]
        lines += aligned(self._effect_rows())
        for rows in (self._test_rows(), self._nudge_rows(), self._advice_rows()):
            lines += ["", *aligned(rows, labels=2)] if rows else []
        tables = [self._segment_rows()]
        tables += [self._curve_rows(name) for name in self.curves if self.kernel != "linear"]
        for rows in filter(None, tables):
            lines += ["", *aligned(rows)]
        return "\n".join(
            [*lines, "", *(f"Warning: {warning}" for warning in self.warnings), self.verdict]
        )

    def to_dict(self) -> dict[str, Any]:
        """Gives the findings as plain data that JSON can hold.

        Returns:
            A dictionary of the attributes and the verdict, in which a number that is not finite
            becomes None.
        """
        found = {name: value for name, value in dataclasses.asdict(self).items() if name[0] != "_"}
        result: dict[str, Any] = finite(found | {"verdict": self.verdict})
        return result

    def to_table(self) -> pa.Table:
        """Gives the effects as a table, over all rows and in each segment.

        Returns:
            An Arrow table with the columns ``treatment``, ``segment`` and ``rows``, and then the
            attributes of :class:`Effect`. For the fit to all rows, ``segment`` is null.
        """
        parts: list[tuple[str | None, int, dict[str, Effect]]] = [(None, self.rows, self.effects)]
        if self.segments:
            parts += [
                (label, each.rows, each.effects) for label, each in self.segments.levels.items()
            ]
        return pa.Table.from_pylist(
            [
                {"treatment": name, "segment": label, "rows": rows} | dataclasses.asdict(effect)
                for label, rows, effects in parts
                for name, effect in effects.items()
            ]
        )

    def _judgement(self) -> str:
        effects = self.effects.values()
        methods = {effect.method for effect in effects}
        if "none" in methods and self.anderson_rubin is not None:
            return "These data cannot show their own uncertainty, so no interval here is valid."
        if self.randomised:
            return (
                "There are no instruments, so the treatment is taken to be randomised. "
                "If it followed anything that the controls miss, these answers are biased."
            )
        if any(effect.weak for effect in effects):
            weak = "The instruments are too weak to trust the IV estimate or its error."
            if self.anderson_rubin is None:
                return f"{weak} No interval here is valid, so find more."
            bounded = all(math.isfinite(effect.high - effect.low) for effect in effects)
            return f"{weak} Use the Anderson-Rubin set{'' if bounded else ', which is unbounded'}."
        if all(math.isinf(effect.first_stage_f) for effect in effects):
            return (
                "The instruments determine the treatment, so the IV answer is just the naive one."
            )
        if self.overidentification and self.overidentification.p_value < SIGNIFICANCE:
            return "The instruments are strong but disagree: one is invalid, or the effect varies."
        if "jackknife" in methods:
            return (
                "The instruments are many, which biases two-stage least squares. "
                "If they are valid, use the jackknife estimate and its interval."
            )
        if self.endogeneity.p_value < SIGNIFICANCE:
            return (
                "The instruments are strong, and the naive answer is biased. "
                "If they are valid, use the IV answer."
            )
        return (
            "The instruments are strong, and the data do not show that the naive answer is biased. "
            "If they are valid, the IV answer is the safer and the naive one the more precise."
        )

    def _effect_rows(self) -> Rows:
        rows = [["treatment", "IV effect", "std. error", "naive effect", "std. error", "F"]]
        for name, e in self.effects.items():
            iv = f"{e.estimate:.7g}", f"{e.std_error:.6g}"
            naive = f"{e.naive_estimate:.6g}", f"{e.naive_std_error:.4g}"
            rows.append([name, *iv, *naive, f"{e.conditional_f:.2f}"])
        if self.randomised:
            return [["treatment", "effect", "std. error"], *(row[:3] for row in rows[1:])]
        return rows

    def _test_rows(self) -> Rows:
        rows = []
        for name, effect in self.effects.items():
            method = "" if self.randomised else f" ({_METHODS[effect.method]})"
            rows.append([f"Effect of {name}, with a 95% interval", f"{effect.recommended}{method}"])
        if self.randomised:
            return rows
        rows += [
            [f"Effective F for {name}", f"{e.effective_f:.2f}"] for name, e in self.effects.items()
        ]
        rows.append(["Is the naive answer unbiased?", str(self.endogeneity)])
        if self.overidentification:
            rows.append(["Do the instruments agree?", str(self.overidentification)])
        if self.anderson_rubin is not None:
            pieces = " or ".join(f"[{low:.4g}, {high:.4g}]" for low, high in self.anderson_rubin)
            rows.append(
                ["Anderson-Rubin 95% set", pieces or "empty: no slope fits every instrument"]
            )
        for name, p_value in self.segments.p_values.items() if self.segments else ():
            answer = (
                "too few segments with strong instruments" if p_value is None else p_text(p_value)
            )
            rows.append([f"Is the effect of {name} the same in all segments?", answer])
        return rows

    def _nudge_rows(self) -> Rows:
        if (nudge := self.nudge) is None:
            return []
        return [
            ["The nudge, and what counts as take-up", f"{nudge.nudged}, and {nudge.taking}"],
            [
                "Take-up without and with the nudge",
                f"{nudge.take_up_without:.1%} and {nudge.take_up_with:.1%}",
            ],
            ["Effect of the nudge on take-up", str(nudge.effect_on_take_up)],
            [
                "Effect of the nudge on the outcome (intention to treat)",
                str(nudge.intention_to_treat),
            ],
        ]

    def _advice_rows(self) -> Rows:
        if self.advice is None:
            return []
        return [
            ["Recommended price, with a 95% interval", str(self.advice.price)],
            ["Profit for each row at that price", str(self.advice.profit)],
            ["Gain for each row over the log's prices", str(self.advice.gain)],
        ]

    def _segment_rows(self) -> Rows:
        if self.segments is None:
            return []
        priced = any(segment.advice for segment in self.segments.levels.values())
        rows = [[self.segments.by, "rows", *self.effects, *["recommended price"] * priced]]
        for label, segment in self.segments.levels.items():
            cells = [f"{e.recommended}{', weak' * e.weak}" for e in segment.effects.values()]
            rows.append([label, f"{segment.rows:,}", *(cells or ["no fit"] * len(self.effects))])
            if priced:
                rows[-1].append(str(segment.advice.price) if segment.advice else "none")
        return rows

    def _curve_rows(self, name: str) -> Rows:
        curve = self.curves[name]
        labels = curve.labels or [f"{level:.4g}" for level in curve.levels]
        rows = [
            [label, str(iv), str(naive)]
            for label, iv, naive in zip(labels, curve.iv, curve.naive, strict=True)
        ]
        return [
            [name, f"mean {self.outcome}, IV", "naive"],
            *rows[:: 1 if curve.labels else _CURVE_STRIDE],
        ]
