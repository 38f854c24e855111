"""One process's part in serving: a snapshot of the policy, and the decisions that it makes."""

import itertools
import threading
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ivbandit._saving import from_bytes
from ivbandit.deployment import _learning, _offers
from ivbandit.deployment._events import Reader
from ivbandit.deployment._journal import Head, Journal
from ivbandit.deployment._stores._store import lock_state
from ivbandit.deployment._versions import Versions
from ivbandit.policies import Policy, _requests
from ivbandit.policies._decisions import places_of
from ivbandit.policies._event import Event

_MOST_REQUEST_BYTES = 1 << 20


class _Current(NamedTuple):
    head: Head
    policy: Policy  # Nothing changes it, so threads share it without a lock.
    waiting: Iterator[int]  # It counts the decisions that this worker adds to the unlearnt ones.


class Worker:
    """The journal takes a decision only from a snapshot that may serve, so none need be polled."""

    def __init__(self, journal: Journal) -> None:
        self.journal, self._versions = journal, Versions(journal.store)
        self._loader = threading.Thread()
        self._own_offer: _offers.Offer | None = None
        self.current = self.loaded()
        self.reader = Reader(journal, self.current.policy._labels, [])

    def loaded(self) -> _Current:
        with self.journal.transaction(writes=False):
            head, saved = self.journal.head(), self._versions.read(self._versions.served().policy)
        return _Current(head, from_bytes(saved), itertools.count(head.unlearnt))

    def refreshed(self, *, may_lag: bool = False) -> _Current:
        """If it may lag, a policy that has only learnt more is loaded in the background."""
        head, current = self.journal.head(), self.current
        own = current.head.version
        if may_lag and head.oldest <= own < head.version and current.policy._core.has_started():
            if not self._loader.is_alive():
                self._loader = loader = threading.Thread(target=self._load, daemon=True)
                loader.start()
            head = head._replace(version=own)
        if head.version != own:
            current = self.current = self.loaded()
        elif head.stored != current.head.stored:
            current = self.current = current._replace(head=head)
        return current

    def _load(self) -> None:
        """If the server is away, the next decision finds that out."""
        try:
            self.current = self.loaded()
        except OSError:
            return

    def adopt(self, published: _learning.Published) -> None:
        """What this process has just learnt need not be read back."""
        if (head := self.journal.head()).version == published.version:
            self.current = _Current(head, published.policy, itertools.count(head.unlearnt))

    def close(self) -> None:
        if self._loader.is_alive():
            self._loader.join()
        self.journal.store.close()

    def find(self, key: str) -> Event | None:
        if event := self.journal.find(key):
            self.reader.completed([event], 0)
        return event

    def choose(self, key: str, k: int | None, *asked: Any) -> Event:
        """asked: the context, the actions, the instrument, the value, availability and the cost."""
        places = places_of(k)
        while True:
            current, fault = self.current, None
            try:
                if event := self._decide(current, key, places, *asked):
                    return event
            except (ValueError, TypeError) as error:  # The stored items may have changed.
                fault = error
            if earlier := self.find(key):
                if earlier.damaged:
                    raise ValueError(f"the record of decision {key!r} is damaged; use a new id")
                if (k_then := earlier.request.get("k")) != k:
                    raise ValueError(f"decision {key!r} was made with k={k_then}, and not k={k}")
                return earlier
            # A file is read in no time, and its workers then stay repeatable.
            if self.refreshed(may_lag=self.journal.store.is_remote) is current and fault:
                raise fault

    def _decide(
        self, current: _Current, key: str, places: int, context: Any, actions: Any, *terms: Any
    ) -> Event | None:
        """None if the id is taken, or if the journal has moved on."""
        head, policy, waiting = current
        journal, stored, catalogues = self.journal, head.stored, self.reader.catalogues
        offer = _offers.of_stored(catalogues[stored], stored, actions) if stored else None
        # Bare names are some of the policy's labels, if it has any.
        if not offer and (not policy._labels or isinstance(actions, Mapping)):
            offer = self._own_offer = _offers.of_own(actions, self._own_offer)
        round = policy._one(context, offer.items if offer else actions, *terms)
        draw, is_held_out = policy._core.propose(
            round, places, next(waiting), journal.seed, key, journal.holdout
        )
        request = _requests.describe(policy._labels, round)
        if offer:
            del request["items"]
            request |= offer.request_for(places)
        if places:
            request["k"] = places
        if is_held_out:
            request["holdout"] = True
        if len(text := _requests.as_text(request)) > _MOST_REQUEST_BYTES:
            raise ValueError(
                f"the context and the offer take {len(text):,} bytes, and the limit is "
                f"{_MOST_REQUEST_BYTES:,}; offer fewer actions, or fewer features"
            )

        if not policy._core.has_started():
            self._start(head, round)
            return None
        event = Event(key, request, text, draw, round.labels, version=head.version)
        if journal.add_decision(event, stored, self._loader.is_alive()):
            return event
        if not (offer and offer.catalogue) or journal.find(key):
            return None
        catalogues.add(offer.catalogue)
        return event if journal.add_decision(event, stored, self._loader.is_alive()) else None

    def _start(self, head: Head, round: Any) -> None:
        """For every worker. It stays the same version, as it has learnt nothing."""
        with self.journal.transaction():
            lock_state(self.journal.store)
            served = self._versions.served()
            policy = from_bytes(self._versions.read(served.policy))
            is_current = (served.number, self.journal.head().stored) == (head.version, head.stored)
            if is_current and not policy._core.has_started():
                _learning.start(policy, round)
                self._versions.replace(served, policy._to_bytes())
        self.current = self.loaded()
