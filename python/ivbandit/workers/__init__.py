"""The caller's executor or Dask client, for experiments and for fits."""

import collections
import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

from ivbandit import _core, _version

_SECONDS_WITHOUT_WORKERS = 20  # Dask replaces a dead worker sooner, if it ever does.
_MOST_WAITING = 64  # Results wait for their turn in memory.

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def build() -> str:
    """Results are bit-equal only within one version and instruction set."""
    return f"{_version.__version__}+{_core.variant}"


def require_build(callers: str) -> None:
    if callers != build():
        raise RuntimeError(
            f"a worker has ivbandit {build()} and the caller {callers}, so their results "
            "would differ; install one version, and on mixed processors set "
            "IVBANDIT_VARIANT=baseline everywhere"
        )


class Workers:
    """Without an executor, the work is done in the calling thread."""

    def __init__(self, executor: Any = None) -> None:
        self._client: Any = None
        if hasattr(executor, "get_executor"):
            self._client, self._asked_at = executor, time.monotonic()
            self._staffed_at = self._asked_at if self._client.nthreads() else math.inf
            executor = executor.get_executor(pure=False)
        if not isinstance(executor, Executor | None):
            raise TypeError(f"executor must be a concurrent.futures executor, got {executor!r}")
        self.executor = executor

    def map(
        self, function: Callable[[_Item], _Result], items: Iterable[_Item]
    ) -> Iterator[_Result]:
        """The results come in the items' order."""
        if (executor := self.executor) is None:
            yield from map(function, items)
            return
        started = (executor.submit(_checked, build(), function, item) for item in items)
        waiting = collections.deque(itertools.islice(started, _MOST_WAITING))
        try:
            while waiting:
                result = self._result(waiting[0])
                waiting.popleft()
                waiting.extend(itertools.islice(started, 1))
                yield result
        finally:
            for future in waiting:
                future.cancel()

    def require_some(self) -> None:
        """Dask itself would wait for ever. A cluster that has had no worker yet may be starting."""
        if self._client is None or (now := time.monotonic()) < self._asked_at + 1:
            return
        self._asked_at = now
        if self._client.nthreads():
            self._staffed_at = now
        elif now > self._staffed_at + _SECONDS_WITHOUT_WORKERS:
            raise ConnectionError(
                f"the Dask cluster has had no worker for {_SECONDS_WITHOUT_WORKERS} seconds"
            )

    def cancel_together(self) -> None:
        """Dask would take a round trip to its scheduler for each task."""
        if self._client is not None and self.executor:
            self.executor.shutdown(wait=False)

    def _result(self, future: Future[_Result]) -> _Result:
        while True:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                if future.done() and isinstance(future.exception(), TimeoutError):
                    raise
                self.require_some()


def _checked(callers: str, function: Callable[[_Item], _Result], item: _Item) -> _Result:
    require_build(callers)
    return function(item)
