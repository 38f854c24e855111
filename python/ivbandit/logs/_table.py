"""A log's columns as numbers, in batches that fit in memory."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ivbandit import _core
from ivbandit._inputs import Floats, Ints
from ivbandit._names import unknown
from ivbandit.logs import _cells, _groups
from ivbandit.logs._sources import ReadOptions, open_source

Names = str | Sequence[str]

_ANY = "\0any"  # Stands for a column that is read only to count the rows.
_BATCH_NUMBERS = 1 << 21


def names_of(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(() if names is None else names)


@dataclass(frozen=True)
class Batch:
    """Complete rows. A category is its number among the sorted categories of its column."""

    columns: dict[str, Floats]
    rows: Ints  # As a person would number them in the file.
    categories: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, picks: Any) -> "Batch":
        columns = {name: values[picks] for name, values in self.columns.items()}
        return Batch(columns, self.rows[picks], self.categories)

    def matrix(self, names: Collection[str], *, drop_first: bool = False) -> Floats:
        """The columns side by side, with a 0/1 column for each category."""
        columns = [np.ascontiguousarray(self.columns[name]) for name in names]
        categories = [len(self.categories.get(name, ())) for name in names]
        return _core.one_hot(columns, categories, len(self), drop_first)

    def group(self, name: str) -> Ints:
        """The number of each row's label in one of the table's `groups`."""
        return self.columns[_groups.key_of(name)].astype(np.int64)

    def levels(self, name: str, most: int) -> Floats:
        """A column's distinct values, or if there are more, that many across most of its range."""
        return _core.treatment_levels(np.ascontiguousarray(self.columns[name]), most)

    def arms(self, name: str, labels: Sequence[str]) -> Ints:
        """Each row's place among the labels, which a column of numbers matches by value."""
        values = self.columns[name]
        if name in self.categories:
            own = np.array([labels.index(c) if c in labels else -1 for c in self.categories[name]])
            arms = own[values.astype(np.int64)]
        else:
            distinct, inverse = np.unique(values, return_inverse=True)
            keys = _cells.numbers(pa.array(labels, pa.string()), ".")
            near = np.isclose(
                distinct[:, None], keys, rtol=1e-6 * (distinct[:, None] % 1 != 0), atol=0
            )
            arms = np.where(near.any(axis=1), near.argmax(axis=1), -1)[inverse]
        listed = ", ".join(labels[:20]) + ", ..." * (len(labels) > 20)
        self.require(name, arms >= 0, f"is not one of the policy's actions: {listed}")
        return np.asarray(arms, np.int64)

    def require(self, name: str, good: np.ndarray, complaint: str) -> None:
        if not good.all():
            at = int(good.argmin())
            value = self.columns[name][at]
            shown = (
                repr(self.categories[name][int(value)]) if name in self.categories else f"{value:g}"
            )
            raise ValueError(f"column {name!r}, row {self.rows[at]}: {shown} {complaint}")


class Table:
    """Some columns of a log.

    numeric: those that must hold numbers.
    flexible: those that may be categories instead.
    known: the categories, or none for numbers, that a saved policy has fixed.
    groups: columns of labels, which are only told apart.
    """

    def __init__(
        self,
        log: Any,
        options: ReadOptions | None,
        *,
        numeric: Sequence[str] = (),
        flexible: Sequence[str] = (),
        known: Mapping[str, list[str]] | None = None,
        groups: Sequence[str] = (),
    ) -> None:
        self._options, known = options or ReadOptions(), known or {}
        self._names = list(dict.fromkeys([*numeric, *flexible, *known]))
        self.groups = {name: _groups.Groups() for name in groups}
        wanted = [*self._names, *groups]
        self._source = open_source(log, wanted, self._options)
        self._positions = {name: self._source.position(name) for name in wanted}
        if not self._positions:  # Rows must still be counted.
            self._positions = {_ANY: 0}
        self.categories = {name: levels for name, levels in known.items() if levels}
        self.dropped = 0  # Rows with a missing value, in the last pass.
        self._marks: dict[str, str] = {}
        self._samples: dict[int, Batch] = {}
        self._survey(must_be_numbers={*numeric, *known})

    def position(self, name: str) -> int:
        return self._positions[name]

    def labels(self, names: Iterable[str]) -> list[str]:
        """The names of the columns of ``Batch.matrix(names, drop_first=True)``."""
        return [
            label
            for name in names
            for label in (
                [f"{name}={level}" for level in self.categories[name][1:]]
                if name in self.categories
                else [name]
            )
        ]

    def warnings(self) -> list[str]:
        plural = "" if self.dropped == 1 else "s"
        return [f"dropped {self.dropped} row{plural} with missing values"] * bool(self.dropped)

    def batches(self, *, missing_is_error: bool = False, width: int = 0) -> Iterator[Batch]:
        """`width` is how many numbers the caller will hold for each row."""
        self.dropped, total = 0, 0
        width += len(self._names) + sum(map(len, self.categories.values()))
        for first_row, cells in self._read(list(self._positions)):
            rows = first_row + np.arange(len(next(iter(cells.values()))))
            columns = {name: self._values(name, cells[name], first_row) for name in self._names}
            for name, groups in self.groups.items():
                columns[_groups.key_of(name)] = groups.numbers(cells[name])
            batch = Batch(columns, rows, self.categories)
            complete = _complete(columns) if columns else ~_blank(cells[_ANY])
            if not complete.all():
                filled = ~np.logical_and.reduce([_blank(column) for column in cells.values()])
                for name in self._names if missing_is_error else ():
                    if (gaps := rows[filled & np.isnan(columns[name])]).size:
                        raise ValueError(f"column {name!r}, row {gaps[0]}: the value is missing")
                self.dropped += int((filled & ~complete).sum())
                batch = batch.take(complete)
            total += len(batch)
            step = max(_BATCH_NUMBERS // (width + 1), 1)
            yield from (
                batch.take(slice(start, start + step)) for start in range(0, len(batch), step)
            )
        if total == 0:
            raise ValueError(f"the table has no complete rows; {self.dropped} have missing values")

    def large_batches(self) -> Iterator[Batch]:
        """For models that tune themselves on their first batch: a fair sample, then the rest."""
        first = self.sample()
        yield first
        for batch in self.batches():
            if len(rest := batch.take(~np.isin(batch.rows, first.rows))):
                yield rest

    def sample(self, size: int = 20_000) -> Batch:
        """At most that many rows, the same ones each time, in their order."""
        if size not in self._samples:
            self._samples[size] = self._draw(size)
        return self._samples[size]

    def _draw(self, size: int) -> Batch:
        rng, kept, keys = np.random.default_rng(0), None, np.empty(0)
        for batch in self.batches():
            drawn = rng.random(len(batch))
            near = drawn < (keys.max() if len(keys) == size else 1)
            kept, keys = joined([kept, batch.take(near)]), np.append(keys, drawn[near])
            best = np.sort(np.argsort(keys)[:size])
            kept, keys = kept.take(best), keys[best]
        assert kept is not None  # batches() raises if there is none.
        return kept

    def _read(self, names: list[str]) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        positions = list(dict.fromkeys(self._positions[name] for name in names))
        row = self._source.first_row
        for columns in self._source.read(positions):
            yield row, {name: columns[positions.index(self._positions[name])] for name in names}
            row += len(columns[0])
            if self._options.progress:
                self._options.progress(len(columns[0]), self._source.rows)

    def _survey(self, must_be_numbers: set[str]) -> None:
        """Decides which columns are categories, and which decimal mark the others have."""
        forced = {self._source.position(name) for name in names_of(self._options.categorical)}
        untyped = [
            name
            for name in self._names
            if name not in self.categories
            and self.position(name) not in self._source.typed - forced
        ]
        surveys = {name: _cells.Survey() for name in untyped}
        by_program = self._source.delimiter in (None, ",") and self._options.decimal != ","
        for first_row, cells in self._read(untyped) if untyped else ():
            for name, survey in surveys.items():
                survey.add(_tidy(name, cells[name]), first_row, by_program)
        for name, survey in list(surveys.items()):
            if name not in must_be_numbers and (
                self.position(name) in forced or not survey.mostly_numbers
            ):
                self.categories[name] = surveys.pop(name).sorted_categories(name)
        seen = {survey.mark for survey in surveys.values()} - {None}
        usual = seen.pop() if len(seen) == 1 else "." if by_program else None
        for name, survey in surveys.items():
            mark = self._options.decimal or survey.mark or usual
            if mark is None and survey.ambiguous:
                row, cell = survey.ambiguous
                raise ValueError(
                    f"column {name!r}, row {row}: {cell!r} may have a decimal mark or a thousands "
                    "separator; say which with --decimal . or --decimal ,"
                )
            self._marks[name] = mark or "."
            if stray := survey.not_a_number.get(self._marks[name]):
                hint = "" if name in must_be_numbers else "; for categories, use --categorical"
                raise ValueError(
                    f"column {name!r}, row {stray[0]}: {stray[1]!r} is not a number{hint}"
                )

    def _values(self, name: str, cells: pa.Array, first_row: int) -> Floats:
        if name in self.categories:
            text = _tidy(name, cells)
            codes = pc.index_in(text, pa.array(self.categories[name], pa.string()))
            if codes.null_count > text.null_count:
                at = pc.index(pc.and_(codes.is_null(), text.is_valid()), True).as_py()
                reason = unknown("category", text[at].as_py(), self.categories[name])
                raise ValueError(f"column {name!r}, row {first_row + at}: {reason}")
            cells = codes
        elif name in self._marks:
            return _cells.numbers(_tidy(name, cells), self._marks[name])
        values: Floats = pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if (infinite := np.isinf(values)).any():
            raise ValueError(
                f"column {name!r}, row {first_row + infinite.argmax()}: the value is infinite"
            )
        return values


def joined(batches: Sequence[Batch | None]) -> Batch:
    parts = [batch for batch in batches if batch is not None]
    columns = {
        name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns
    }
    return Batch(columns, np.concatenate([part.rows for part in parts]), parts[0].categories)


def _complete(columns: dict[str, Floats]) -> np.ndarray:
    return np.asarray(~np.logical_or.reduce([np.isnan(values) for values in columns.values()]))


def _tidy(name: str, cells: pa.Array) -> pa.Array:
    try:
        return _cells.tidy(cells)
    except pa.ArrowNotImplementedError:
        raise ValueError(f"column {name!r} holds {cells.type}, not numbers or text") from None


def _blank(cells: pa.Array) -> np.ndarray:
    if not pa.types.is_string(cells.type):
        return np.zeros(len(cells), bool)
    return np.asarray(
        pc.fill_null(pc.equal(pc.utf8_trim_whitespace(cells), ""), False).to_numpy(
            zero_copy_only=False
        )
    )
