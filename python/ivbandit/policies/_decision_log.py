"""The decision log: a CSV file with a row for each reward, which `evaluate` reads."""

import contextlib
import csv
import io
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ivbandit import _core
from ivbandit._saving import PathLike, sync
from ivbandit._text import spreadsheet_safe
from ivbandit.policies._event import Event
from ivbandit.policies._log_file import LogFile
from ivbandit.policies._requests import as_text

FIRST_COLUMNS = ("id", "action", "propensity", "reward")
LAST_COLUMNS = ("arm", "taken", "offered", "request", "settled_below")
_OURS = {
    *FIRST_COLUMNS,
    *LAST_COLUMNS,
    "time",
    "settled",
    "earned",
    "version",
    "holdout",
    "excluded",
}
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
        self._labels = tuple(options["labels"])
        self._has_default = options["default_reward"] is not None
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
        events, found = list(map(self._event, entries)), self.file.header()
        first = events[0]
        numbered = [f"context_{j}" for j in range(len(entries[0].context))]
        instruments = [f"instrument_{j}" for j in range(len(entries[0].instrument))]
        named = list(map(column_for, self._columns))
        # A record has no fixed columns, and stands in `request`.
        of_numbers, of_records = (
            _safe([*FIRST_COLUMNS, *context, *instruments, *LAST_COLUMNS])
            for context in (named or numbered, named)
        )
        if found == _safe([*FIRST_COLUMNS, *(self._columns or numbered), *instruments]):
            self.file.rewrite(itertools.chain([of_numbers], self._migrated(first)))
            found = of_numbers
        header = found or (of_records if "context" in first.request else of_numbers)
        if header not in (of_numbers, of_records):
            raise ValueError(f"{self.path} has other columns than this policy's decision log")
        settled = self._first_open({event.id for event in events}) if self._has_default else ""
        rows = [] if found else [header]
        for event, entry in zip(events, entries, strict=True):
            context = self._decoded(entry.context.tolist()) if header == of_numbers else ()
            rows.append(_row(event, [*context, *entry.instrument.tolist()], settled))
        csv.writer(text := io.StringIO()).writerows(rows)
        self.file.append(text.getvalue().encode(), len(header))

    def _event(self, entry: "_core._LoggedDecision") -> Event:
        """The ledger keeps the actions as numbers, and its note has the rest of the request."""
        note, (_, density, place, places) = entry.note, entry.draw[:4].tolist()
        if places and not density:
            note = as_text(
                json.loads(note or "{}")
                | {"k": int(places), "place": int(place), "slate": entry.id - int(place)}
            )
        request = {"actions": [[dose] for dose in entry.doses]} | json.loads(note or "{}")
        return Event(entry.id, request, note, entry.draw, self._labels, entry.reward, entry.taken)

    def _migrated(self, event: Event) -> Iterator[list[Any]]:
        """The rows of the first layout, which gave an action without a label by its position."""
        labels, names = event.labels(), event.names()
        arms = {
            spreadsheet_safe(name) if labels else str(arm): arm for arm, name in enumerate(names)
        }
        with self.path.open(newline="", encoding="utf-8-sig") as file:
            reader = csv.reader(file)
            width = len(next(reader))
            for id, action, *rest in (row for row in reader if len(row) >= width):
                if event.is_drawn or (action not in arms and not labels):
                    raise ValueError(f"{self.path} has other actions than this policy offers")
                name = spreadsheet_safe(names[arms[action]]) if action in arms else action
                yield [id, name, *rest, arms.get(action), *[None] * (len(LAST_COLUMNS) - 1)]

    def _first_open(self, settling: set[int]) -> int:
        self._settled_below = first = self._policy.first_open(self._settled_below)
        while first in settling:
            first = self._policy.first_open(first + 1)
        return first

    def _decoded(self, context: list[float]) -> Iterator[float | str]:
        for categories in self._columns.values():
            own, context = context[: len(categories) or 1], context[len(categories) or 1 :]
            yield (
                own[0] if not categories else categories[own.index(1)] if 1 in own else NEW_CATEGORY
            )
        yield from context


def _row(event: Event, inputs: list[Any], settled_below: int | str) -> list[Any]:
    arm = "" if event.is_drawn else event.arm
    cells = event.cells() | {"arm": arm, "settled_below": settled_below}
    return _safe([*map(cells.get, FIRST_COLUMNS), *inputs, *map(cells.get, LAST_COLUMNS)])


def _safe(cells: list[Any]) -> list[Any]:
    return list(map(spreadsheet_safe, cells))
