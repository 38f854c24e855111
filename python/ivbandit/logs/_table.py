"""A log's columns by their roles, in batches that fit in memory, with every row accounted for."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ivbandit._inputs import Floats
from ivbandit._names import unknown
from ivbandit.logs._batch import PLACE, Batch, group_key, text_key
from ivbandit.logs._sample import SAMPLE_ROWS, Sample
from ivbandit.policies._decision_log import NEW_CATEGORY
from ivbandit.tables import ReadOptions, _labels, _numbers
from ivbandit.tables._columns import Wanted
from ivbandit.tables._reader import Reader
from ivbandit.workers import Workers

_BATCH_NUMBERS = 1 << 21

_Result = TypeVar("_Result")


@dataclass
class _Tally:
    """What a pass saw. Only the first draws a sample."""

    sample: Sample | None
    used: int = 0
    dropped: int = 0
    missing: Counter[str] = field(default_factory=Counter)

    def merge(self, later: "_Tally") -> None:
        self.used += later.used
        self.dropped += later.dropped
        self.missing.update(later.missing)
        if self.sample and later.sample:
            self.sample.merge(later.sample)


class Table:
    """Some columns of a log.

    numeric: those that must hold numbers.
    flexible: those that may be categories instead.
    known: the categories, or none for numbers, that a saved policy has fixed.
    groups: columns of labels, which are only told apart.
    choices: the flexible columns that hold actions, each with the labels that are known to be some.
    texts: columns whose cells are left as they are.
    optional: the keys of columns in which a missing value drops no row.
    open_ended: whether a category that is not a known one becomes one more, and is no error.
    where: picks the rows that belong to the table at all.
    workers: who reads the parts of a folder.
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
        choices: Mapping[str, Sequence[str]] | None = None,
        texts: Sequence[str] = (),
        optional: Sequence[str] = (),
        open_ended: bool = False,
        where: Callable[[Batch], np.ndarray] | None = None,
        workers: Workers | None = None,
    ) -> None:
        self.workers = workers or Workers()
        self._open_ended, self._where, self._optional = open_ended, where, {PLACE, *optional}
        known, choices = known or {}, choices or {}
        wanted = {name: _flexible(name, choices.get(name)) for name in flexible}
        wanted |= {name: Wanted(name, "numbers") for name in (*numeric, *known)}
        wanted |= {name: Wanted(name, "categories", own) for name, own in known.items() if own}
        wanted |= {group_key(name): Wanted(name, "groups") for name in groups}
        wanted |= {text_key(name): Wanted(name, "text") for name in texts}
        self._names = {key: each.name for key, each in wanted.items()}
        self._reader = Reader(log, list(wanted.values()), options or ReadOptions(), workers)
        self._has_parts = self._reader.has_parts
        self._positions = dict(zip(self._names.values(), self._reader.positions, strict=True))
        keys = list(wanted)
        self._found = {keys[at]: labels for at, labels in self._reader.labels.items()}
        self._known = {name: own for name, own in known.items() if own}
        self._spellings = {self._names[keys[at]]: of for at, of in self._reader.missing.items()}
        self.groups = {name: self._found.pop(group_key(name)) for name in dict.fromkeys(groups)}
        self.categories = self._found | {
            name: [*own, NEW_CATEGORY] if open_ended else own for name, own in self._known.items()
        }
        # Of the last pass: the complete rows, the others, and how many of those each column has.
        self.rows, self.dropped, self.missing = 0, 0, Counter[str]()
        self._sample: Sample | None = None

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
        """Those of the last pass."""
        dropped = f"dropped {self.dropped} row{'s' * (self.dropped != 1)} with missing values"
        return [f"{dropped}: {self._causes()}"] * bool(self.dropped) + self._reader.warnings

    def batches(self, *, with_gaps: bool = False, width: int = 0) -> Iterator[Batch]:
        """`width` is how many numbers the caller will hold for each row. `with_gaps` drops none."""
        tally = self._new_tally()
        yield from self._batches(self._reader, tally, with_gaps, width)
        self._close(tally)

    def read(
        self, read: Callable[[Iterator[Batch]], _Result], *, in_parts: bool = False
    ) -> Iterator[_Result]:
        """What `read` makes of the batches of each part, in order. It must use them all up.

        The whole table is one part, unless it is a folder, and has workers or is asked `in_parts`.
        """
        if not (self._reader.has_parts and (in_parts or self.workers.executor)):
            yield read(self.batches())
            return
        tally, light = self._new_tally(), copy.copy(self)
        del light._reader, light.workers, light.groups, light._sample
        for result, seen in self._reader.each_part(
            partial(light._read_part, read, tally.sample is not None)
        ):
            tally.merge(seen)
            yield result
        self._close(tally)

    def ends(self, name: str, weights: str | None = None) -> tuple[float, float]:
        """The least and the greatest number in a column, of the rows that have weight."""
        found = [end for ends in self.read(partial(_ends, name, weights)) for end in ends]
        return min(found, default=0), max(found, default=0)

    def sample(self, size: int = SAMPLE_ROWS) -> Batch:
        """At most that many rows, the same ones each time, in their order."""
        if self._sample is None:
            for _ in self.read(_count):
                pass
        assert self._sample is not None
        return self._sample.of(size)

    def _new_tally(self) -> _Tally:
        return _Tally(None if self._sample else Sample())

    def _read_part(
        self, read: Callable[[Iterator[Batch]], _Result], samples: bool, reader: Reader
    ) -> tuple[_Result, _Tally]:
        tally = _Tally(Sample() if samples else None)
        return read(self._batches(reader, tally, False, 0)), tally

    def _batches(
        self, reader: Reader, tally: _Tally, with_gaps: bool, width: int
    ) -> Iterator[Batch]:
        width += len(self._names) + sum(map(len, self.categories.values()))
        step = max(_BATCH_NUMBERS // (width + 1), 1)
        count = 0
        for typed in reader:
            batch = self._with_gaps(typed, count)
            count += typed.num_rows
            gaps = {
                self._names[key]: np.isnan(each)
                for key, each in batch.columns.items()
                if not (with_gaps or key in self._optional or each.dtype == object)
            }
            if gaps := {name: mask for name, mask in gaps.items() if mask.any()}:
                tally.missing.update({name: int(mask.sum()) for name, mask in gaps.items()})
                incomplete = np.logical_or.reduce(list(gaps.values()))
                tally.dropped += int(incomplete.sum())
                batch = batch.take(~incomplete)
            if tally.sample:
                tally.sample.add(batch)
            tally.used += len(batch)
            yield from (batch.take(slice(at, at + step)) for at in range(0, len(batch), step))

    def _close(self, tally: _Tally) -> None:
        self._sample = self._sample or tally.sample
        self.rows, self.dropped, self.missing = tally.used, tally.dropped, tally.missing
        if not tally.used:
            causes = f"; values are missing: {self._causes()}" * bool(tally.dropped)
            raise ValueError(f"the table has no complete rows{causes}")

    def _with_gaps(self, typed: Any, rows_before: int) -> Batch:
        rows, *arrays = typed.columns
        columns = {
            key: array.to_numpy(zero_copy_only=False)
            if key == text_key(name)
            else _numbers.floats(array)
            for (key, name), array in zip(self._names.items(), arrays, strict=True)
        }
        # The files of a folder have no titles, and their rows are numbered throughout.
        places = rows.to_numpy() if self._has_parts else rows_before + 1 + np.arange(len(rows))
        columns[PLACE] = places.astype(np.float64)
        batch = Batch(columns, rows.to_numpy(), self.categories)
        for name in self._known:
            columns[name] = self._among_known(name, batch)
        return batch.take(self._where(batch)) if self._where else batch

    def _among_known(self, name: str, batch: Batch) -> Floats:
        found, known = self._found[name], self._known[name]
        codes = np.nan_to_num(batch.columns[name], nan=len(found)).astype(np.int64)
        places = np.array([*_labels.places_among(found, known), np.nan])[codes]
        if self._open_ended:
            places[places < 0] = len(known)
        elif (new := places < 0).any():
            reason = unknown("category", found[codes[new.argmax()]], known)
            raise ValueError(f"column {name!r}, row {batch.rows[new.argmax()]}: {reason}")
        return places

    def _causes(self) -> str:
        causes = []
        for name, count in self.missing.items():
            spellings = ", ".join(map(repr, self._spellings.get(name, ())))
            hint = f" (such as {spellings}; --missing says which labels are)" * bool(spellings)
            causes.append(f"{count} in {name!r}{hint}")
        return ", ".join(causes)


def _ends(name: str, weights: str | None, batches: Iterator[Batch]) -> list[float]:
    parts = (each.columns[name][each.columns[weights] > 0 if weights else ...] for each in batches)
    return [float(end(part)) for part in parts if len(part) for end in (np.min, np.max)]


def _count(batches: Iterator[Batch]) -> int:
    return sum(map(len, batches))


def _flexible(name: str, choices: Sequence[str] | None) -> Wanted:
    return Wanted(name, "categories" if _numbers.has_words(choices or ()) else "either", choices)
