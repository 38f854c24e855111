"""Work on threads that Ctrl-C can stop, with progress reported on the calling thread."""

import collections
import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Report = Callable[[int], None]
_T = TypeVar("_T")

SECONDS_A_REPORT = 0.1


class _Stopped(BaseException):
    """Unwinds a worker. No `except Exception` in a user's policy may swallow it."""


class Relay:
    """Carries rounds played from workers to the calling thread, and the word to stop back."""

    def __init__(self) -> None:
        self._reports: collections.deque[int] = collections.deque()
        self._stopped = False

    def report(self, rounds: int) -> None:
        if self._stopped:
            raise _Stopped
        self._reports.append(rounds)

    def collect(self) -> int:
        return sum(self._reports.popleft() for _ in range(len(self._reports)))

    @contextlib.contextmanager
    def stopping_after(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._stopped = True


def share(
    work: Callable[[_T, Report], None], items: Iterable[_T], threads: int, progress: Report
) -> None:
    """Calls work(item, report) for each item. The first failure stops the rest, and is raised."""
    remaining = iter(items)

    def take_turns(report: Report) -> None:
        for item in remaining:
            work(item, report)

    if threads == 1:
        return take_turns(progress)
    from concurrent import futures  # Slow to import.

    relay = Relay()
    with futures.ThreadPoolExecutor(threads) as pool, relay.stopping_after():
        running = {pool.submit(take_turns, relay.report) for _ in range(threads)}
        while running:
            done, running = futures.wait(running, SECONDS_A_REPORT, futures.FIRST_EXCEPTION)
            for future in done:
                future.result()
            progress(relay.collect())
