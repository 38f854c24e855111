"""Reads cells of text as numbers, as people write them."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ivbandit._inputs import Floats
from ivbandit._text import FORMULA_START

_MISSING = pa.array(
    [
        *("", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "#n/a", "<na>", "\\n"),
        *(".", "..", "-", "--", "\u2013", "\u2014", "?"),
    ]
)
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_SPACES = " '\u2019\u00a0\u202f"
_MOST_CATEGORIES = 1000


def _pattern(decimal: str) -> str:
    group = "." if decimal == "," else ","
    whole = rf"([1-9]\d{{0,2}}((,\d\d)*[{group}{_SPACES}]\d{{3}})+|\d+)"
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?$"


def tidy(cells: pa.Array) -> pa.Array:
    """Text without stray spaces, and null for any spelling of a missing value."""
    text = pc.utf8_trim_whitespace(pc.cast(cells, pa.string()))
    text = pc.replace_substring_regex(text, f"^'({FORMULA_START})", r"\1")  # As we write it.
    return pc.if_else(pc.is_in(pc.utf8_lower(text), _MISSING), None, text)


def _plain(text: pa.Array) -> Floats | None:
    """The fast path: numbers as a program writes them."""
    try:
        return np.asarray(pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def numbers(text: pa.Array, decimal: str) -> Floats:
    """NaN for what is missing, and for what is not a number with this decimal mark."""
    if decimal == "." and (values := _plain(text)) is not None:
        return values
    text = pc.replace_substring(pc.utf8_lower(text), "\u2212", "-")
    text = pc.replace_substring_regex(text, "[\\s\u00a0]*[$\u20ac\u00a3\u00a5][\\s\u00a0]*", "")
    text = pc.replace_substring_regex(text, r"^\((.*)\)$", r"-\1")  # An accountant's minus.
    text = pc.replace_substring_regex(text, r"^(\d.*)-$", r"-\1")
    for word, digit in _TRUTHS.items():
        text = pc.if_else(pc.equal(text, word), digit, text)
    percent = pc.fill_null(pc.ends_with(text, "%"), False).to_numpy(zero_copy_only=False)
    text = pc.replace_substring_regex(text, "[\\s\u00a0]*%$", "")
    text = pc.if_else(pc.match_substring_regex(text, _pattern(decimal)), text, None)
    text = pc.replace_substring_regex(text, f"[{'.' if decimal == ',' else ','}{_SPACES}]", "")
    values = pc.cast(pc.replace_substring(text, ",", "."), pa.float64())
    return np.asarray(values.to_numpy(zero_copy_only=False) / np.where(percent, 100, 1))


@dataclass
class Survey:
    """What a column of text holds. Examples are (row, cell)."""

    counts: Counter[str] = field(default_factory=Counter)  # By mark, "fraction" and "all".
    not_a_number: dict[str, tuple[int, str]] = field(default_factory=dict)  # By decimal mark.
    ambiguous: tuple[int, str] | None = None  # Such as 1,234.
    categories: set[str] = field(default_factory=set)  # Stops growing past the limit.

    def add(self, text: pa.Array, first_row: int, point_is_certain: bool) -> None:
        present = text.is_valid().to_numpy(zero_copy_only=False)
        self.counts["all"] += int(present.sum())
        if len(self.categories) <= _MOST_CATEGORIES:
            self.categories.update(pc.unique(text).drop_null()[: 2 * _MOST_CATEGORIES].to_pylist())
        readings = {".": numbers(text, ".")}
        settled = point_is_certain and np.isfinite(readings["."][present]).all()
        readings[","] = readings["."] if settled else numbers(text, ",")

        if not settled:  # Such as "5.2 kg": no number, but surely no category either.
            self.counts["fraction"] += pc.match_substring_regex(text, r"\d[.,]\d").true_count

        def first(mask: np.ndarray) -> tuple[int, str]:
            return first_row + int(mask.argmax()), text[int(mask.argmax())].as_py()

        for mark, values in readings.items():
            self.counts[mark] += int(np.isfinite(values).sum())
            if (failed := present & ~np.isfinite(values)).any():
                self.not_a_number.setdefault(mark, first(failed))
        if (differ := np.abs(readings["."] - readings[","]) > 0).any():
            self.ambiguous = self.ambiguous or first(differ)

    @property
    def mark(self) -> str | None:
        """The decimal mark that reads more of the cells, if one does."""
        return (
            None if self.counts["."] == self.counts[","] else max(".,", key=self.counts.__getitem__)
        )

    @property
    def mostly_numbers(self) -> bool:
        return 2 * max(self.counts[kind] for kind in (".", ",", "fraction")) >= self.counts["all"]

    def sorted_categories(self, name: str) -> list[str]:
        if len(self.categories) > _MOST_CATEGORIES:
            raise ValueError(
                f"column {name!r} holds text such as {min(self.categories)!r}, "
                f"with more than {_MOST_CATEGORIES} categories"
            )
        return sorted(self.categories)
