"""Decides whether a column holds numbers or categories, and reads it so."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ivbandit._inputs import Floats, Ints
from ivbandit.tables import _labels, _numbers
from ivbandit.tables._cells import Cells
from ivbandit.tables._options import ReadOptions, names_of

MOST_CATEGORIES = 1000
LABELS = "labels"  # A column is read as these, or as numbers with the decimal mark "." or ",".
_LONG_ID = r"^\s*\d{16,}\s*$"  # A float may round it.
_FEW_CHOICES = 20  # Among so few numbers, "none" is one more choice.


@dataclass(frozen=True)
class Wanted:
    """kind: "either" is numbers or categories, as the cells show. "groups" are labels that are
        only told apart, of which there may be any number. "text" is left as it is.
    choices: for a column of actions, the labels that are known to be some. Others may come.
    """

    name: str
    kind: Literal["numbers", "either", "categories", "groups", "text"]
    choices: Sequence[str] | None = None


class Example(NamedTuple):
    row: int
    cell: str


class Column:
    """`survey` must see every chunk before `reading` can be relied on."""

    def __init__(self, wanted: Wanted, options: ReadOptions) -> None:
        self.name, self.kind, self._choices = wanted.name, wanted.kind, wanted.choices
        self._options, self._missing = options, names_of(options.missing)
        sentinels = _numbers.typed(pa.array(self._missing, pa.string()))[options.decimal or "."]
        self._sentinels = sentinels[~np.isnan(sentinels)]
        self.reading = LABELS if self.kind in ("categories", "groups") else "."
        self.numbering = _labels.Numbering()
        self._counts = Counter[str]()
        self._few: set[str | float] = set()
        self._strays: dict[str, Example] = {}  # The first cell that is no number, by mark.
        self._ambiguous: Example | None = None  # Such as 1,234.

    def survey(self, cells: Cells, rows: Ints) -> dict[str, Floats]:
        """Notes what the cells hold. Returns their numbers by each decimal mark."""
        if cells.listed and self.kind != "text":
            raise ValueError(f"column {self.name!r} holds a list, not numbers or text")
        if self.kind in ("categories", "groups", "text"):
            return {}
        self._counts["undeclared"] += not cells.declared
        if self._choices is not None and len(self._few) <= _FEW_CHOICES:
            for part in (part for part in (cells.numbers, cells.text) if part is not None):
                self._few.update(part.unique().drop_null()[: 2 * _FEW_CHOICES].to_pylist())
        if self._choices is not None and cells.text is not None:
            self._counts["long"] += pc.match_substring_regex(cells.text, _LONG_ID).true_count
        if cells.numbers is None:
            return self._survey_text(cells.text, rows)
        values = _numbers.floats(cells.numbers)
        self._note_numbers(values)
        if cells.text is None:
            return {".": values, ",": values}
        by_mark = self._survey_text(pc.if_else(np.isnan(values), cells.text, None), rows)
        return {mark: np.where(np.isnan(values), more, values) for mark, more in by_mark.items()}

    def merge(self, later: "Column") -> None:
        """Takes in what a copy has surveyed of later rows."""
        self._counts.update(later._counts)
        self._few |= later._few
        self._strays = later._strays | self._strays
        self._ambiguous = self._ambiguous or later._ambiguous
        for label in later.numbering.labels():
            self.numbering.add(label)
        self._require_few_labels()

    @property
    def own_mark(self) -> str | None:
        """The decimal mark that reads more of the cells, if one does."""
        point, comma = self._counts["."], self._counts[","]
        return None if point == comma or self._holds_labels() else "." if point > comma else ","

    def settle(self, usual_mark: str | None) -> None:
        """`usual_mark` is that of the other columns."""
        mark = self._options.decimal or self.own_mark or usual_mark or "."
        matters = self._ambiguous or self._strays  # If not, another mark needs no second reading.
        self.reading = LABELS if self._holds_labels() else mark if matters else "."

    def values(self, cells: Cells, by_mark: dict[str, Floats], rows: Ints) -> pa.Array:
        """Numbers with NaN for what is missing, or the labels' numbers in `numbering`."""
        if self.kind == "text":
            return _as_text(cells)
        if self.reading == LABELS:
            codes = self.numbering.codes(cells)
            self._require_few_labels()
            return pa.array(codes.astype(np.int32))
        values = by_mark[self.reading]
        if self._sentinels.size:
            values = np.where(np.isin(values, self._sentinels), np.nan, values)
        if (infinite := np.isinf(values)).any():
            row = rows[infinite.argmax()]
            raise ValueError(f"column {self.name!r}, row {row}: the value is infinite")
        return pa.array(values)

    def check(self, usual_mark: str | None, by_hand: bool) -> list[str]:
        """Refuses cells that are no numbers, or could be two. Returns warnings."""
        if self.reading == LABELS:
            return []
        if stray := self._strays.get(self.reading):
            hint = "; for categories, use --categorical" * (self.kind == "either")
            raise ValueError(f"{self._at(stray)} is not a number{hint}")
        if not self._ambiguous or self._options.decimal or self.own_mark:
            return []
        doubt = f"{self._at(self._ambiguous)} may have a decimal mark or a thousands separator"
        if by_hand and usual_mark is None:
            raise ValueError(f"{doubt}; say which with --decimal . or --decimal ,")
        follows = f"{doubt}. It follows the decimal comma of other columns; --decimal settles it"
        return [follows] * (usual_mark == "," and not by_hand)

    def labels(self) -> tuple[list[str], set[str], list[str]]:
        """The labels in use, those that are missing, and warnings."""
        labels, choices = self.numbering.labels(), self._choices or ()
        given = None if self._options.missing is None else self._missing
        missing = _labels.missing_among(labels, given) - (set(choices) - set(self._missing)) | {""}
        if given is None and not self._counts["undeclared"] and self.kind == "either":
            missing = {""}  # A declared category is meant.
        labels = [label for label in labels if label not in missing]
        warnings = list(_labels.doubts(self.name, labels))
        if self._is_padded():
            warnings.append(f"column {self.name!r} has leading zeros, so it is read as categories")
        suspects = {"na"} | (_labels.DOUBTFUL if self._choices is None else set())
        for label in labels if given is None else ():
            if label.lower() in suspects and label not in choices:
                warnings.append(
                    f"{label!r} in column {self.name!r} is read as a category; "
                    "if it means a missing value, name it with --missing"
                )
        return labels if self.kind == "groups" else sorted(labels), missing, warnings

    def _require_few_labels(self) -> None:
        if self.kind != "groups" and len(self.numbering) > MOST_CATEGORIES:
            raise ValueError(
                f"column {self.name!r} holds labels such as {self.numbering.labels()[1]!r}, "
                f"with more than {MOST_CATEGORIES} categories"
            )

    def _at(self, example: Example) -> str:
        return f"column {self.name!r}, row {example.row}: {example.cell!r}"

    def _is_padded(self) -> bool:
        counts = self._counts
        return self.kind == "either" and counts["padded"] > 0 and not counts["fractions"]

    def _holds_labels(self) -> bool:
        if self.kind != "either":
            return self.kind in ("categories", "groups")
        counts = self._counts
        numbers = max(counts["."], counts[","], counts["measures"])
        declared = counts["all"] > 0 and not counts["undeclared"]
        among_few = len(self._few) <= _FEW_CHOICES and any(
            str(cell).strip().lower() in _labels.DOUBTFUL - set(map(str.lower, self._missing))
            for cell in self._few
        )
        coded = self._is_padded() or (counts["long"] > 0 and not counts["fractions"])
        return declared or coded or among_few or 2 * numbers < counts["all"]

    def _note_numbers(self, values: Floats) -> None:
        """For cells that are the same number whatever the decimal mark."""
        if self.kind == "either":
            count = len(values) - int(np.count_nonzero(np.isnan(values)))
            self._counts.update({"all": count, ".": count, ",": count})
            self._counts["fractions"] = self._counts["fractions"] or int((values % 1 > 0).any())

    def _survey_text(self, text: pa.Array, rows: Ints) -> dict[str, Floats]:
        counts, values = self._counts, _numbers.plain(text)
        if self.kind == "either" and not counts["fractions"] and not counts["padded"]:
            counts["padded"] += pc.match_substring_regex(text, r"^\s*0\d+\s*$").true_count
        if values is not None and not np.isinf(values).any():
            decided = (self._options.decimal or self.own_mark) == "."
            if decided or not pc.match_substring(text, ".").true_count:
                self._note_numbers(values)
                return {".": values, ",": values}

        # Each spelling is read once.
        encoded = text.dictionary_encode(null_encoding="encode")
        distinct, places = _numbers.tidy(encoded.dictionary, self._missing), encoded.indices
        places = places.to_numpy()
        by_mark = {mark: each[places] for mark, each in _numbers.typed(distinct).items()}
        present = distinct.is_valid().to_numpy(zero_copy_only=False)[places]

        def first(mask: np.ndarray) -> Example:
            at = int(mask.argmax())
            return Example(int(rows[at]), distinct[places[at]].as_py()[:80])

        # Such as "5.2 kg": no number, but surely no category either.
        measures = pc.match_substring_regex(distinct, r"^[+-]?\d*[.,]\d+\s*\pL*$").fill_null(False)
        counts["measures"] += int(measures.to_numpy(zero_copy_only=False)[places].sum())
        counts["all"] += int(present.sum())
        for mark, values in by_mark.items():
            counts[mark] += int(np.isfinite(values).sum())
            counts["fractions"] += int((np.modf(values)[0] ** 2 > 0).any())
            if (failed := present & np.isnan(values)).any():
                self._strays.setdefault(mark, first(failed))
        if (differ := (by_mark["."] > by_mark[","]) | (by_mark["."] < by_mark[","])).any():
            self._ambiguous = self._ambiguous or first(differ)
        return by_mark


def _as_text(cells: Cells) -> pa.Array:
    numbers = [] if cells.numbers is None else _numbers.floats(cells.numbers).tolist()
    spelt = pa.array(map(_labels.label_of, numbers), pa.string())
    if cells.text is None:
        return spelt
    return pc.coalesce(cells.text, spelt if numbers else "")
