"""A journal's events, with what only the deployment knows of them."""

from collections.abc import Callable, Iterable, Iterator

from ivbandit.deployment import _stretches
from ivbandit.deployment._catalogues import Catalogues, DamagedCatalogue
from ivbandit.deployment._journal import Journal
from ivbandit.deployment._stretches import Stretch
from ivbandit.deployment._versions import Versions
from ivbandit.policies._event import Event
from ivbandit.policies._labels import Labels
from ivbandit.policies._records import Stock


class Reader:
    """stretches: the times that are excluded. None takes those of the latest version."""

    def __init__(
        self, journal: Journal, labels: Labels, stretches: list[Stretch] | None = None
    ) -> None:
        self.journal, self.catalogues, self._labels = journal, Catalogues(journal), labels
        if stretches is None:
            stretches = _stretches.read(Versions(journal.store).latest().stretches)
        self._stretches = stretches

    def events(self, after: int, through: int, closed: int) -> Iterator[Event]:
        for page in self.journal.pages(after, through):
            yield from self.completed(page, closed)

    def completed(self, events: Iterable[Event], closed: int) -> list[Event]:
        """Those that are not damaged, with their items. The journal is told of the others.

        The windows have closed through the decision numbered `closed`, and silence within one of
        them becomes the default reward.
        """
        default, by_reward, sound = self.journal.default_reward, self.journal.by_reward, []
        for event in events:
            if "catalogue" in event.request:
                self._add_items(event)
            if event.damaged:
                self.journal.mark_damaged(event.number)
                continue
            event.own_labels, is_closed = self._labels, event.number <= closed
            if event.reward is None and is_closed:
                event.reward = default
            if self._stretches and _stretches.hold(self._stretches, event.time):
                event.excluded = True
            else:
                event.settled = is_closed or (by_reward and event.reward is not None)
            sound.append(event)
        return sound

    def _add_items(self, event: Event) -> None:
        request = event.request
        try:
            items, names = self.catalogues[request["catalogue"]], request.get("names")
            request["items"] = Stock({name: items[name] for name in names}) if names else items
        except DamagedCatalogue:
            event.damaged = True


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
