"""Moves old decisions out of a journal. This loads PyArrow."""

import time
import warnings
from array import array
from collections.abc import Iterator
from pathlib import Path

from ivbandit._saving import holds_other_data
from ivbandit.deployment import _events, _log
from ivbandit.deployment._journal import Journal
from ivbandit.policies._event import Event
from ivbandit.policies._labels import Labels

_AT_ONCE = 200  # Decisions wait while so many are removed.


def prune(journal: Journal, labels: Labels, age: float, archive: Path | None) -> int:
    if archive is not None and archive.exists():
        raise holds_other_data(archive)
    now = time.time()
    journal.close_through(closed := journal.closed_at(now))
    learnt, old = journal.published().learnt_through, journal.aged(now, age)

    def is_done(event: Event) -> bool:
        if journal.default_reward is not None:
            return event.number <= learnt
        if event.reward_number is not None:
            return event.reward_number <= learnt
        return journal.reward_window is None or event.number <= closed

    # They are chosen once, so that no decision is removed that the archive lacks.
    numbers, rewarded = array("q"), array("b")

    def chosen() -> Iterator[Event]:
        for event in filter(is_done, journal.events(0, old)):
            numbers.append(event.number)
            rewarded.append(event.reward_number is not None)
            yield event

    if archive is None:
        for _ in chosen():
            pass
    else:
        _log.write(_events.sound(journal, labels, chosen(), max(old, closed)), archive, journal)
    removed = 0
    for first in range(0, len(numbers), _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        removed += journal.remove(list(zip(numbers[some], map(bool, rewarded[some]), strict=True)))
    journal.remove_unused_catalogues()
    if not journal.erase_removed():
        warnings.warn(
            "another program is reading the deployment, so what was pruned stays in its "
            "write-ahead log; prune again once that has finished",
            stacklevel=4,
        )
    return removed
