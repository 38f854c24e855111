"""The decision log: a CSV file with a row for each reward, which `evaluate` reads."""

import contextlib
import csv
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ivbandit import _core
from ivbandit._saving import PathLike, sync
from ivbandit._text import spreadsheet_safe
from ivbandit.policies._log_file import LogFile
from ivbandit.policies._played import Played

FIRST_COLUMNS = ("id", "action", "propensity", "reward")
LAST_COLUMNS = ("arm", "taken", "offered", "request", "settled_below")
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
        self.file = LogFile(self.path, FIRST_COLUMNS)
        self.entries: list[_core._LoggedDecision] = []
        self._policy, options = policy, policy.options()
        self._labels, self._has_default = (
            tuple(options["labels"]),
            options["default_reward"] is not None,
        )
        self._columns = policy.schema().context
        self._settled_below = 0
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
        with self.file.turn():
            self._append(entries)
            yield
        self.entries.clear()

    def _append(self, entries: Entries) -> None:
        first, found = entries[0], self.file.header()
        if found == self._first_header(first):
            self.file.rewrite(self._migrated(first))
            found = self.file.header()
        header = found or self._header(first, "context" in json.loads(first.note or "{}"))
        by_record = header != self._header(first, False)
        if header != self._header(first, by_record):
            raise ValueError(f"{self.path} has other columns than this policy's decision log")
        settled = self._first_open({entry.id for entry in entries}) if self._has_default else ""
        rows = [[*self._row(entry, by_record), settled] for entry in entries]
        csv.writer(text := io.StringIO()).writerows(rows if found else [header, *rows])
        self.file.append(text.getvalue().encode(), len(header))

    def _migrated(self, entry: "_core._LoggedDecision") -> Iterator[list[Any]]:
        """The rows of the first layout, which gave an action without a label by its position."""
        played = self._played(entry)
        labels, names = played.labels, played.names()
        arms = {
            spreadsheet_safe(name) if labels else str(arm): arm for arm, name in enumerate(names)
        }
        yield self._header(entry, False)
        with self.path.open(newline="", encoding="utf-8-sig") as file:
            reader = csv.reader(file)
            width = len(next(reader))
            for id, action, *rest in (row for row in reader if len(row) >= width):
                if played.is_drawn or (action not in arms and not labels):
                    raise ValueError(f"{self.path} has other actions than this policy offers")
                name = spreadsheet_safe(names[arms[action]]) if action in arms else action
                yield [id, name, *rest, arms.get(action), *[None] * (len(LAST_COLUMNS) - 1)]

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

    def _played(self, entry: "_core._LoggedDecision") -> Played:
        """The ledger keeps the actions as numbers, and its note has the rest of the request."""
        request = {"actions": [[dose] for dose in entry.doses]} | json.loads(entry.note or "{}")
        return Played(request, entry.draw, self._labels)

    def _row(self, entry: "_core._LoggedDecision", by_record: bool) -> list[Any]:
        played = self._played(entry)
        action, propensity, taken, offered = played.logged(entry.taken)
        context = [] if by_record else entry.context.tolist()
        cells: list[Any] = [entry.id, action, propensity, entry.reward, *self._decoded(context)]
        cells += [*entry.instrument.tolist(), "" if played.is_drawn else played.arm]
        cells += [taken, offered, entry.note]
        return list(map(spreadsheet_safe, cells))

    def _decoded(self, context: list[float]) -> Iterator[float | str]:
        for categories in self._columns.values():
            own, context = context[: len(categories) or 1], context[len(categories) or 1 :]
            yield (
                own[0] if not categories else categories[own.index(1)] if 1 in own else NEW_CATEGORY
            )
        yield from context
