"""Works ahead of a loop on other threads, unless only one thread may be used."""

import collections
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from ivbandit import _inputs

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def mapped(function: Callable[[_Item], _Result], items: Iterator[_Item]) -> Iterator[_Result]:
    """As `map`, with a few items in hand for each thread."""
    if (threads := _inputs.threads(None)) == 1:
        yield from map(function, items)
        return
    waiting = collections.deque[Future[_Result]]()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)


def fetched(items: Iterator[_Item]) -> Iterator[_Item]:
    """The same items, which may not be None. Each is made while the one before it is in use."""
    if _inputs.threads(None) == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as pool:
        item = next(items, None)
        while item is not None:
            coming = pool.submit(lambda: next(items, None))
            yield item
            item = coming.result()
