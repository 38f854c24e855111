"""Takes decisions out of a journal, because they are old or because somebody asks."""

import warnings
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path

from ivbandit._saving import holds_other_data
from ivbandit.deployment._events import Reader
from ivbandit.deployment._versions import Versions
from ivbandit.policies._event import Event

_AT_ONCE = 200  # In SQLite, decisions wait while so many are removed.
_STILL_READ = "another program is reading the deployment, so {} stays in its write-ahead log; {}"


def prune(reader: Reader, age: float, archive: Path | None) -> int:
    if archive is not None and archive.exists():
        raise holds_other_data(archive)
    journal = reader.journal
    closed, old = journal.close_windows(), journal.aged(age)
    learnt = Versions(journal.store).latest().through

    def is_done(event: Event) -> bool:
        if not journal.by_reward:
            return event.number <= learnt
        if event.reward_number is not None:
            return event.reward_number <= learnt
        return journal.reward_window is None or event.number <= closed

    # They are chosen once, so that no decision is removed that the archive lacks.
    numbers, rewarded = array("q"), array("b")

    def chosen() -> Iterator[Event]:
        for page in journal.pages(0, old):
            done = list(filter(is_done, page))
            numbers.extend(event.number for event in done)
            rewarded.extend(event.reward_number is not None for event in done)
            yield from reader.completed(done, max(old, closed)) if archive else ()

    if archive is None:
        for _ in chosen():
            pass
    else:
        from ivbandit.deployment import _log

        _log.write(chosen(), archive, journal)
    removed = 0
    for first in range(0, len(numbers), _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        flagged = list(zip(numbers[some], map(bool, rewarded[some]), strict=True))
        removed += journal.remove(flagged, "pruned")
    reader.catalogues.remove_unused()
    if not journal.store.erase_removed(at_any_cost=False):
        warnings.warn(
            _STILL_READ.format("what was pruned", "prune again once that has finished"),
            stacklevel=4,
        )
    return removed


def forget(reader: Reader, ids: Sequence[str]) -> int:
    """Each step is taken even if no id is found, so a second call finishes one that failed."""
    journal, removed = reader.journal, 0
    for first in range(0, len(ids), _AT_ONCE):
        found = [event for id in ids[first : first + _AT_ONCE] if (event := journal.find(id))]
        with journal.transaction():
            if found:
                removed += journal.remove([(each.number, True) for each in found], "forgotten")
            if found or journal.has_pruned():  # The policy may know a decision that was pruned.
                Versions(journal.store).note_forgetting()
    again = "call forget again once that has finished"
    if not reader.catalogues.remove_unused():
        raise OSError(f"a long write keeps the items of these decisions in the journal; {again}")
    if not journal.store.erase_removed(at_any_cost=True):
        raise OSError(_STILL_READ.format("what was forgotten", again))
    return removed
