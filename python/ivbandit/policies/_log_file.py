"""A CSV file to which several processes append whole rows, any of which may be killed."""

import contextlib
import csv
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from ivbandit._locks import exclusive
from ivbandit._saving import holds_other_data, is_database, replacing

_LONGEST_ROW = 1 << 21  # In bytes, as far as a torn one is looked for.


class LogFile:
    def __init__(self, path: Path, first_columns: Sequence[str]) -> None:
        self.path, self._stack = path, contextlib.ExitStack()
        self._file: BinaryIO | None = None
        self._starts: list[int] = []  # The size at which each open turn began.
        if path.is_file() and is_database(path):
            raise holds_other_data(path)
        with self.turn():
            if self.header()[: len(first_columns)] not in ([], list(first_columns)):
                raise holds_other_data(path)
            self._first_size = self._size()

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Other processes wait for the block. What it appends is cut off again if it fails."""
        with contextlib.nullcontext() if self._starts else self._stack:
            while not self._starts and not self._take(self.path):
                self._stack.close()
            self._starts.append(self._size())
            try:
                yield
            except BaseException:
                if self._file and self._size() > self._starts[-1]:
                    self._file.truncate(self._starts[-1])
                raise
            finally:
                self._starts.pop()

    def header(self) -> list[str]:
        if not self._size():
            return []
        with self.path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
            try:
                return next(csv.reader(file))
            except csv.Error:
                raise holds_other_data(self.path) from None

    def append(self, rows: bytes, width: int) -> None:
        """Within a turn."""
        assert self._file
        if (end := self._end_before(rows, width, self._file)) < self._size():
            self._file.truncate(end)
            self._starts = [min(start, end) for start in self._starts]
        rest = memoryview(rows)
        while rest:
            rest = rest[self._file.write(rest) :]

    def rewrite(self, rows: Iterable[Sequence[object]]) -> None:
        """Within a turn. The file is replaced at once, and a later failure does not undo that."""
        with replacing(self.path, b"") as draft:
            with draft.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(rows)
            self._take(draft)
        self._first_size = self._size()
        self._starts = [self._first_size] * len(self._starts)

    def _take(self, path: Path) -> bool:
        """False if the file was replaced or removed while this process waited for it."""
        self._file = file = self._stack.enter_context(path.open("a+b", buffering=0))
        self._stack.enter_context(exclusive(file.fileno()))
        return path.exists() and os.path.samestat(path.stat(), os.fstat(file.fileno()))

    def _size(self) -> int:
        assert self._file
        return os.fstat(self._file.fileno()).st_size

    def _end_before(self, rows: bytes, width: int, file: BinaryIO) -> int:
        """A killed writer may have left half a row, or the rows that this one now repeats."""
        if (size := self._size()) == 0:
            return 0
        may_repeat = size == self._first_size
        file.seek(size - 1)
        if file.read(1) == b"\n" and not may_repeat:
            return size
        start = file.seek(max(size - len(rows) - _LONGEST_ROW, 0))
        tail = file.read(size - start)
        at = tail.rfind(b"\n" + rows[: rows.index(b"\n")])
        if may_repeat and at >= 0 and rows.startswith(tail[at + 1 :]):
            self._first_size = -1
            return start + at + 1
        # A last line with no end is torn, unless an editor took off its ending.
        last = tail.rpartition(b"\n")[2]
        unquoted = b"".join(last.split(b'"')[::2])
        if last and b"\n" in tail and unquoted.count(b",") + 1 < width:
            return size - len(last)
        return size + (file.write(b"\r\n") if last else 0)
