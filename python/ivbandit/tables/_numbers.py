"""Reads text as numbers, as people type them."""

import string
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ivbandit._inputs import Floats
from ivbandit._text import FORMULA_START
from ivbandit.tables._labels import DOUBTFUL, MISSING, TRUTHS

_STATA_MISSING = (f".{letter}" for letter in string.ascii_lowercase)
_NO_NUMBER = pa.array([*MISSING, *DOUBTFUL, *_STATA_MISSING])
_SPACES = " '\u2019\u00a0\u202f"


def floats(array: pa.Array) -> Floats:
    """NaN for null."""
    return np.asarray(array.to_numpy(zero_copy_only=False), np.float64)


def plain(text: pa.Array) -> Floats | None:
    """The numbers, if every cell is one as a program writes it."""
    try:
        return floats(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def tidy(text: pa.Array, missing: list[str]) -> pa.Array:
    """Without stray spaces, and null for any way to say that there is no number."""
    text = pc.utf8_trim_whitespace(text)
    text = pc.replace_substring_regex(text, f"^'({FORMULA_START})", r"\1")  # As we write it.
    given = pc.is_in(text, pa.array(missing, pa.string()))
    return pc.if_else(pc.or_(given, pc.is_in(pc.utf8_lower(text), _NO_NUMBER)), None, text)


def typed(text: pa.Array) -> dict[str, Floats]:
    """By each decimal mark. NaN for what is no number with that mark."""
    text = pc.replace_substring(pc.utf8_lower(text), "\u2212", "-")
    text = pc.replace_substring_regex(text, "[\\s\u00a0]*[$\u20ac\u00a3\u00a5][\\s\u00a0]*", "")
    text = pc.replace_substring_regex(text, r"^\((.*)\)$", r"-\1")  # An accountant's minus.
    text = pc.replace_substring_regex(text, r"^(\d.*)-$", r"-\1")
    for word, digit in TRUTHS.items():
        text = pc.if_else(pc.equal(text, word), digit, text)
    percent = pc.fill_null(pc.ends_with(text, "%"), False).to_numpy(zero_copy_only=False)
    text = pc.replace_substring_regex(text, "[\\s\u00a0]*%$", "")
    return {mark: _with_mark(text, mark) / np.where(percent, 100, 1) for mark in ".,"}


def has_words(labels: Sequence[str]) -> bool:
    return plain(pa.array(labels, pa.string())) is None


def _with_mark(text: pa.Array, mark: str) -> Floats:
    group = "." if mark == "," else ","
    whole = rf"([1-9]\d{{0,2}}((,\d\d)*[{group}{_SPACES}]\d{{3}})+|\d+)"
    pattern = rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?$"
    text = pc.if_else(pc.match_substring_regex(text, pattern), text, None)
    text = pc.replace_substring_regex(text, f"[{group}{_SPACES}]", "")
    return floats(pc.replace_substring(text, ",", ".").cast(pa.float64()))
