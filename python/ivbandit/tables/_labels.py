"""Tells labels apart: which are the same, which are missing, and which a user should check."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from ivbandit._inputs import Ints
from ivbandit._text import FORMULA_START
from ivbandit.tables._cells import MOST_EXACT, Cells

# In lower case. A column of numbers takes both kinds for missing, and one of labels only the first.
MISSING = frozenset(
    (
        *("", "na", "n/a", "n.a.", "nan", "nat", "null", "#n/a", "<na>", "\\n"),
        *(".", "..", "-", "--", "\u2013", "\u2014", "?"),
    )
)
DOUBTFUL = frozenset(("none", "nil", "missing"))
TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}

# What programs add to a label: our own guard against formulas, a float's zeros, and midnight.
# Three zeros stay, since 1.000 may be a thousand.
_GUARD = re.compile(f"^'(?={FORMULA_START})")
_ZEROS = re.compile(r"(-?\d+)\.(?!000$)0+|(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?Z?")
_ROUNDED = re.compile(r"\d(\.\d+)?[eE]\+\d\d")
_CODE = re.compile(r"[A-Z]{2,5}")


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().removeprefix("'").split())


def label_of(cell: str | float) -> str:
    """The one spelling of a category, however a program or a spreadsheet wrote it."""
    if isinstance(cell, float):
        whole = cell.is_integer() and abs(cell) < MOST_EXACT
        return str(int(cell)) if whole else "" if math.isnan(cell) else repr(cell)
    text = _GUARD.sub("", unicodedata.normalize("NFC", " ".join(cell.split())))
    return (found[1] or found[2]) if (found := _ZEROS.fullmatch(text)) else text


def likeness(label: str) -> str:
    """It is equal for labels that may be one, such as North and "north.", or 007 and 7."""
    if label.isascii() and label.isdecimal():
        return label.lstrip("0")
    text = TRUTHS.get(text := folded(label_of(label)).rstrip(".,;:!"), text)
    if text.isdecimal():
        return text.lstrip("0")
    if re.fullmatch(r"-?\d*\.\d+", text):
        return f"{float(text):.7g}".lstrip("0")  # The digits of single precision.
    return text


def places_among(labels: Sequence[str], known: Sequence[str]) -> list[int]:
    """Where each label stands among the known ones, or -1. A lone likeness counts as a match."""
    exact = {label_of(label): place for place, label in enumerate(known)}
    exact |= {label: place for place, label in enumerate(known)}
    alike: dict[str, int] = {}
    for place, key in enumerate(map(likeness, known)):
        alike[key] = -1 if key in alike else place
    return [exact[label] if label in exact else alike.get(likeness(label), -1) for label in labels]


class Numbering:
    """Numbers labels in the order in which they first come. Number 0 is the empty label."""

    def __init__(self) -> None:
        self._labels = [""]
        self._by_form = {"": 0}  # Unicode has several forms of a letter, such as a wide one.
        self._by_cell: dict[str | float | None, int] = {None: 0}

    def __len__(self) -> int:
        return len(self._labels) - 1

    def labels(self) -> list[str]:
        return self._labels

    def add(self, label: str) -> int:
        code = self._by_form.setdefault(unicodedata.normalize("NFKC", label), len(self._labels))
        if code == len(self._labels):
            self._labels.append(label)
        return code

    def codes(self, cells: Cells) -> Ints:
        codes = None if cells.text is None else self._codes(cells.text)
        if cells.numbers is not None:
            numbers = cells.numbers
            if codes is not None:
                numbers = pa.array(numbers.to_numpy(zero_copy_only=False), mask=codes > 0)
            codes = self._codes(numbers) + (0 if codes is None else codes)
        assert codes is not None
        return codes

    def _codes(self, array: pa.Array) -> Ints:
        encoded = array.dictionary_encode(null_encoding="encode")
        distinct = encoded.dictionary.to_numpy(zero_copy_only=False).tolist()
        codes = np.array(list(map(self._by_cell.get, distinct, itertools.repeat(-1))), np.int64)
        for at in np.flatnonzero(codes < 0).tolist():
            codes[at] = code = self.add(label_of(distinct[at]))
            if code:  # No NaN is equal to another, so none is worth keeping.
                self._by_cell[distinct[at]] = code
        return np.asarray(codes[encoded.indices.to_numpy()])


def missing_among(labels: Sequence[str], given: Sequence[str] | None) -> set[str]:
    """Among codes such as EU and APAC, NA is one too."""
    if given is not None:
        return {"", *map(label_of, given)}
    missing = {label for label in labels if label.lower() in MISSING}
    if len(missing) < len(labels) and all(
        _CODE.fullmatch(label) for label in labels if label not in missing
    ):
        missing.discard("NA")
    return missing


def doubts(name: str, labels: Sequence[str]) -> Iterator[str]:
    """Warnings of labels that may be one category, or several."""
    first: dict[str, str] = {}
    for label in labels:
        if (other := first.setdefault(likeness(label), label)) != label:
            yield f"column {name!r} has both {other!r} and {label!r}, which are read as different"
            break
    if rounded := next(filter(_ROUNDED.fullmatch, labels), None):
        yield (
            f"column {name!r} has ids such as {rounded!r} that were rounded before they were read, "
            "so different ones may have become one"
        )
