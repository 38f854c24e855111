"""A journal's events, with what only the deployment knows of them."""

from collections.abc import Callable, Iterable, Iterator

from ivbandit.deployment._catalogues import Catalogues, DamagedCatalogue
from ivbandit.deployment._journal import Journal
from ivbandit.policies._event import Event
from ivbandit.policies._labels import Labels
from ivbandit.policies._records import Stock


def sound(
    journal: Journal,
    labels: Labels,
    events: Iterable[Event],
    closed: int = 0,
    catalogues: Catalogues | None = None,
) -> Iterator[Event]:
    """Those that are not damaged, with their items. The journal is told of the others.

    The windows have closed through the decision numbered `closed`, and silence within one of them
    becomes the default reward.
    """
    default, catalogues = journal.default_reward, catalogues or Catalogues(journal)
    for event in events:
        if key := event.request.get("catalogue"):
            try:
                items, names = catalogues[key], event.request.get("names")
                event.request["items"] = (
                    items if names is None else Stock({name: items[name] for name in names})
                )
            except DamagedCatalogue:
                event.damaged = True
        if event.damaged:
            journal.mark_damaged(event.number)
            continue
        event.own_labels, is_closed = labels, event.number <= closed
        if event.reward is None and is_closed:
            event.reward = default
        event.settled = is_closed or (default is None and event.reward is not None)
        yield event


def in_batches(
    events: Iterable[Event], size_of: Callable[[Event], int], most: int
) -> Iterator[list[Event]]:
    """A batch ends once its events, each counted as large as the largest, are over `most`."""
    some: list[Event] = []
    largest = 0
    for event in events:
        some.append(event)
        largest = max(largest, size_of(event))
        if len(some) * largest > most:
            yield some
            some, largest = [], 0
    if some:
        yield some
