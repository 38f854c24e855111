"""Turns a journal's settled decisions into the next policy, or into all of one anew."""

import itertools
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from ivbandit import _core, _warnings
from ivbandit._inputs import Floats
from ivbandit._saving import from_bytes
from ivbandit.deployment import _stretches
from ivbandit.deployment._events import Reader
from ivbandit.deployment._journal import Journal
from ivbandit.deployment._stretches import Stretch
from ivbandit.deployment._versions import Version, Versions
from ivbandit.policies import Policy, _requests
from ivbandit.policies._event import Event
from ivbandit.policies._records import Stock


class Published(NamedTuple):
    version: int
    policy: Policy  # As workers load it.
    learnt: int  # In this call.


def start(policy: Policy, round: Any) -> None:
    """The first decision fixes the widths of the inputs."""
    policy._core.start(round)
    round.named.keep_in(policy._core)


def learn(journal: Journal) -> Published | None:
    versions = Versions(journal.store)
    with journal.store.sole_learner() as is_sole:
        through = journal.settle(versions.latest().through) if is_sole else 0
        with journal.transaction(writes=False):
            if (base := versions.latest()).through >= through:
                return None
            lessons = _Lessons(journal, from_bytes(versions.read(base.policy)), base)
        new = lessons.through(through)
        if (new.learnt, new.refused) == (base.learnt, base.refused):
            versions.advance(new)
            return None
        saved, loaded = lessons.saved()
        won = versions.publish(new._replace(number=base.number + 1), saved)
    lessons.warn()
    return Published(base.number + 1, loaded, new.learnt - base.learnt) if won else None


def rebuild(
    journal: Journal, served: Policy, origin: bytes | None, more: list[Stretch], keep: bool
) -> int:
    """It takes no lock, so learning goes on meanwhile. Returns the number of rewards learnt."""
    versions = Versions(journal.store)
    with journal.transaction(writes=False):
        latest, forgets = versions.latest(), versions.forgets()
        base = latest._replace(policy=latest.origin or "", learnt=0, refused=0, through=0)
        if origin is None and more and keep and (journal.has_pruned() or not latest.origin):
            # A version from before the stretch still knows what the journal has lost.
            recipe, first = (latest.origin, latest.stretches, forgets), min(more)[0]
            for each in versions.all():
                if each.recipe == recipe and _stretches.microseconds(each.time) < first:
                    base = each
        if not (origin or base.policy):
            raise ValueError("this deployment has not kept its first policy; give rebuild one")
        policy = from_bytes(origin or versions.read(base.policy))
    stretches = _stretches.read(latest.stretches) * keep + more
    base = base._replace(stretches=_stretches.written(stretches), forgets=forgets)
    lessons = _Lessons(journal, policy, base)
    lessons.start(served)
    through = latest.through
    for _ in range(2):  # The second pass takes what has settled during the first.
        new = lessons.through(through := journal.settle(through))
    if (refused := new.refused - latest.refused) > new.learnt:
        raise ValueError(f"the policy refuses most of the journal's rewards: {lessons.refusal}")
    erased = versions.publish_rebuilt(latest, new, lessons.saved()[0], origin)
    if erased and not journal.store.erase_removed(at_any_cost=True):
        _caution("another program is reading the deployment, so old versions stay in its log")
    if journal.has_pruned() and journal.has_removed_after(base.through):
        _caution("the rebuilt policy lacks what was learnt from decisions that have been pruned")
    if refused > 0:
        _caution(f"the rebuilt policy refused {new.refused:,} rewards: {lessons.refusal}")
    lessons.warn()
    return new.learnt


def _caution(message: str) -> None:
    warnings.warn(message, stacklevel=5)


class _Lessons:
    """A policy that goes on from some version. How the journal is cut up changes nothing."""

    def __init__(self, journal: Journal, policy: Policy, base: Version) -> None:
        self._journal, self._policy, self._reached = journal, policy, base
        self._reader = Reader(journal, policy._labels, _stretches.read(base.stretches))
        self.refusal = ""  # The latest reason.

    def start(self, served: Policy) -> None:
        """With the first decision, as a deployment does. It throws if it cannot make the last."""
        policy, last = self._policy, self._journal.last_decision()
        first = next((each for each in self._reader.events(0, last, 0) if not each.excluded), None)
        _inherit_names(policy._core, served._core, first)
        if first and not policy._core.has_started():
            start(policy, policy._one(**first.arguments()))
        for latest in self._reader.events(last - 1, last, 0):
            if not latest.excluded:
                policy._core.check(policy._one(**latest.arguments()))

    def through(self, last: int) -> Version:
        reached, by_reward = self._reached, self._journal.by_reward
        seen = refused = 0
        for page in _read_ahead(self._journal.pages(reached.through, last, by_reward=by_reward)):
            events = self._reader.completed(page, 0 if by_reward else last)
            rewarded = [each for each in events if each.reward is not None and not each.excluded]
            seen += len(rewarded)
            for _, alike in itertools.groupby(rewarded, _form_of):
                refused += self._teach(list(alike))
        self._reached = reached._replace(
            through=last, learnt=reached.learnt + seen - refused, refused=reached.refused + refused
        )
        return self._reached

    def saved(self) -> tuple[bytes, Policy]:
        """It is loaded too, since one that workers could not load would stop them all."""
        saved = self._policy._to_bytes()
        return saved, from_bytes(saved)

    def warn(self) -> None:
        for message in self._policy._unsaid_warnings:
            _warnings.warn(message)

    def _teach(self, events: list[Event]) -> int:
        """Returns how many it refused. One such must not stop all later learning."""
        policy, request = self._policy, events[0].request
        places = [each for event in events for each in event.places()] if "k" in request else events
        refusals: list[str] | None
        try:
            rounds = policy._many(**_requests.batch_of([each.request for each in events]))
            draws = list(map(_with_sum_of_one, places)) if "short" in request else None
            refusals = policy._core.learn(
                rounds,
                np.array(draws or [each.draw for each in places]),
                np.array([each.reward for each in places], float),
                np.array([-1 if each.taken is None else each.taken for each in events], np.int64),
            )
        except (ValueError, TypeError) as error:
            refusals = None if len(events) > 1 else [str(error)]
        if refusals is not None and len(refusals) < len(events):
            rounds.named.keep_in(policy._core)
        elif isinstance(items := request.get("items"), Stock):
            items.encoded = None  # Its vocabulary is not kept.
        if refusals is None:
            return sum(self._teach([each]) for each in events)
        self.refusal = refusals[-1] if refusals else self.refusal
        return len(refusals)


def _inherit_names(new: _core.Policy, old: _core.Policy, first: Event | None) -> None:
    """A request holds a frame's numbers alone. Later frames follow the first one's names."""
    context, columns = first and first.request.get("context"), old.numeric_columns()
    if isinstance(context, list) and columns and not new.reads_names():
        new.keep(new.with_columns({name: [] for name in columns}, np.array(context)))
    vocabulary, known = new.vocabulary(), old.vocabulary()
    if known.action_names or known.instrument_names:
        vocabulary.action_names = vocabulary.action_names or known.action_names
        vocabulary.instrument_names = vocabulary.instrument_names or known.instrument_names
        new.keep(vocabulary)


def _read_ahead(pages: Iterator[list[Event]]) -> Iterator[list[Event]]:
    """The core learns without Python's lock, so another thread can read the next page meanwhile."""
    with ThreadPoolExecutor(1) as reader:
        page = next(pages, None)
        while page:
            following = reader.submit(next, pages, None)
            yield page
            page = following.result()


def _form_of(event: Event) -> Any:
    """What the rounds of a batch have in common."""
    request = event.request
    offer = request.get("items") or request.get("actions")
    if type(offer) is not int:
        offer = None if type(offer) is list or offer is None else (offer, *offer)
    parts = request.keys() - {"holdout"} if "holdout" in request else request.keys()
    return offer, parts, type(request.get("context")), request.get("k"), len(event.draw)


def _with_sum_of_one(event: Event) -> Floats:
    """What a short draw leaves out is shared among the arms that have the least."""
    draw, available = event.draw.copy(), event.request.get("available", True)
    chances = draw[-len(event.chances) :]
    others = np.logical_and(available, np.arange(len(chances)) != event.arm)
    least = others & (chances == chances.min(where=others, initial=1))
    chances[least] += max(1 - chances.sum(), 0) / max(least.sum(), 1)
    return draw
