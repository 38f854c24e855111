"""The decision log: a CSV file with a row for each reward, which `evaluate` reads."""

import contextlib
import csv
import io
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from ivbandit import _core
from ivbandit._saving import PathLike, sync
from ivbandit._text import spreadsheet_safe
from ivbandit.policies import _requests

FIRST_COLUMNS = ("id", "action", "propensity", "reward")
LAST_COLUMNS = ("arm", "taken", "offered", "request", "settled_below")  # The first layout has none.
_OURS = {*FIRST_COLUMNS, *LAST_COLUMNS, "time", "settled", "earned", "version"}
NEW_CATEGORY = "(new)"  # One that the policy's table did not have.

Entries = Sequence["_core._LoggedDecision"]


def column_for(name: str) -> str:
    """The name in a log of a column of the context, which none of our own can have."""
    plain = name.strip().casefold().removeprefix("'")
    taken = plain in _OURS or plain.startswith(("context.", "instrument_"))
    return f"context.{name}" if taken else name


class DecisionLog:
    """entries: rewards that the policy has learnt, and that are not in the file yet."""

    def __init__(self, policy: _core.Policy, path: PathLike) -> None:
        self.path = Path(path).absolute()
        self.path.touch()  # A path that cannot be written should fail now.
        self.entries: list[_core._LoggedDecision] = []
        self._policy, options = policy, policy.options()
        self._labels, self._has_default = (
            tuple(options["labels"]),
            options["default_reward"] is not None,
        )
        self._columns = policy.schema().context
        self._settled_below, self._width, self._may_repeat = 0, 0, True
        policy.log_decisions(self.entries)

    def flush(self) -> None:
        """Entries that cannot be written stay, for the next try."""
        with self.appending(self.entries):
            pass

    def sync(self) -> None:
        self.flush()
        sync(self.path)

    @contextlib.contextmanager
    def appending(self, entries: Entries) -> Iterator[None]:
        """Writes first, and takes the rows out again if the write or the block fails."""
        if not entries:
            yield
            return
        with self.path.open("a+b", buffering=0) as file:
            rows = self._encoded(entries)
            start = self._end_before(rows, file)
            file.truncate(start)
            try:
                rest = memoryview(rows)
                while rest:
                    rest = rest[file.write(rest) :]
                yield
            except BaseException:
                file.truncate(start)
                raise
        self._may_repeat = False
        self.entries.clear()

    def _end_before(self, rows: bytes, file: BinaryIO) -> int:
        """A killed command may have written these rows, or the start of them, already."""
        size = file.seek(0, os.SEEK_END)
        if not self._may_repeat:
            return size
        start = file.seek(max(size - len(rows) - io.DEFAULT_BUFFER_SIZE, 0))
        tail = file.read(size - start)
        if (at := tail.rfind(b"\n" + rows[: rows.index(b"\n")])) >= 0 and rows.startswith(
            tail[at + 1 :]
        ):
            return start + at + 1
        # A last line with no end is torn, unless an editor took off its ending.
        cells = next(csv.reader([tail.rpartition(b"\n")[2].decode(errors="replace")]), [])
        if b"\n" in tail and 0 < len(cells) < self._width:
            return start + tail.rfind(b"\n") + 1
        return size + (file.write(b"\r\n") if cells else 0)

    def _encoded(self, entries: Entries) -> bytes:
        with self.path.open(newline="", encoding="utf-8-sig") as text_file:
            found = next(csv.reader(text_file), [])
        first = entries[0]
        header = found or self._header(first, "context" in json.loads(first.note or "{}"))
        is_first_layout, by_record = (
            header == self._first_header(first),
            header != self._header(first, False),
        )
        if not is_first_layout and header != self._header(first, by_record):
            raise ValueError(f"{self.path} has other columns than this policy's decision log")
        self._width = len(header)
        rows = [self._row(entry, is_first_layout, by_record) for entry in entries]
        if not is_first_layout:
            settled = self._first_open({entry.id for entry in entries}) if self._has_default else ""
            rows = [[*row, settled] for row in rows]
        csv.writer(text := io.StringIO()).writerows([header, *rows] if not found else rows)
        return text.getvalue().encode()

    def _first_open(self, settling: set[int]) -> int:
        self._settled_below = first = self._policy.first_open(self._settled_below)
        while first in settling:
            first = self._policy.first_open(first + 1)
        return first

    def _first_header(self, entry: "_core._LoggedDecision") -> list[str]:
        names = list(self._columns) or [f"context_{j}" for j in range(len(entry.context))]
        instruments = [f"instrument_{j}" for j in range(len(entry.instrument))]
        return list(map(spreadsheet_safe, [*FIRST_COLUMNS, *names, *instruments]))

    def _header(self, entry: "_core._LoggedDecision", by_record: bool) -> list[str]:
        """A record has no fixed columns, and stands in `request`."""
        numbered = [f"context_{j}" for j in range(0 if by_record else len(entry.context))]
        instruments = [f"instrument_{j}" for j in range(len(entry.instrument))]
        names = list(map(column_for, self._columns)) or numbered
        return list(map(spreadsheet_safe, [*FIRST_COLUMNS, *names, *instruments, *LAST_COLUMNS]))

    def _row(
        self, entry: "_core._LoggedDecision", is_first_layout: bool, by_record: bool
    ) -> list[Any]:
        request = json.loads(entry.note or "{}")
        labels, chances = _requests.labels_of(self._labels, request), entry.probabilities.tolist()
        names = _requests.arm_names(labels, () if is_first_layout else entry.doses, len(chances))
        action: float | str
        if entry.density:
            action, propensity = entry.doses[0], entry.density
            last = ["", action, _requests.as_text(entry.doses[2:])]
        else:
            action, propensity = names[entry.arm], chances[entry.arm]
            last = [entry.arm, names[entry.taken], _requests.offered(names, chances, request)]
        context = [] if by_record and not is_first_layout else entry.context.tolist()
        cells = [entry.id, action, propensity, entry.reward, *self._decoded(context)]
        cells += entry.instrument.tolist() + ([] if is_first_layout else [*last, entry.note])
        return list(map(spreadsheet_safe, cells))

    def _decoded(self, context: list[float]) -> Iterator[float | str]:
        for categories in self._columns.values():
            own, context = context[: len(categories) or 1], context[len(categories) or 1 :]
            yield (
                own[0] if not categories else categories[own.index(1)] if 1 in own else NEW_CATEGORY
            )
        yield from context
