"""Reads from a journal how its deployment is doing, now and over time."""

from collections import Counter

import numpy as np

from ivbandit.deployment import _lift, _stretches
from ivbandit.deployment._events import Reader
from ivbandit.deployment._journal import Journal
from ivbandit.deployment._status import Status
from ivbandit.deployment._versions import Versions
from ivbandit.policies import Policy

_LATEST_ROWS = 100_000
_MOST_NUMBERS = 1 << 27  # Of the draws that are read, which bounds the time where offers are large.
_MOST_PERIODS = 24
_LEAST_PERIOD = 200  # Decisions. Fewer would show little but noise.
_RUNS_A_PERIOD = 8  # A long period is sampled in so many runs of decisions, evenly spread.
_COUNTS = ("late", "repeated", "unknown", "damaged", "pruned", "forgotten")
_UNANSWERED = "NOT EXISTS (SELECT 1 FROM rewards WHERE decision = t.number)"


def status(reader: Reader, served: Policy) -> Status:
    journal, versions = reader.journal, Versions(reader.journal.store)
    closed, last, rows = _settled(journal)
    found = _lift.over_uniform(reader, [(max(last - rows, 0), last)], closed, anytime=True)
    with journal.transaction(writes=False):
        counts, latest, current = Counter(journal.counts()), versions.latest(), versions.served()
        closed, last, now = journal.closed(), journal.last_decision(), journal.now()
        unlearnt, since = journal.backlog(latest.through, closed)
        return Status(
            decisions=journal.count_rows("decisions", 0, last)
            + counts["pruned"]
            + counts["forgotten"],
            rewards=journal.count_rows("rewards", 0, journal.last_reward())
            + counts["pruned_rewards"]
            + counts["forgotten_rewards"],
            waiting=journal.count_rows(
                "decisions", closed, last, "1 = 1" if journal.adds_rewards else _UNANSWERED
            ),
            **{name: counts[name] for name in _COUNTS},
            learnt=latest.learnt,
            refused=latest.refused,
            unlearnt=unlearnt,
            lag=0.0 if since is None else max(now - since, 0.0),
            unfamiliar=served.unfamiliar,
            version=current.number,
            policy_age=max(now - current.time, 0.0),
            rolled_back=versions.is_pinned(),
            needs_rebuild=latest.forgets < versions.forgets(),
            excluded=[
                (_stretches.as_time(start).isoformat(), _stretches.as_time(end).isoformat())
                for start, end in _stretches.read(latest.stretches)
            ],
            changes=served.changes,
            holdout=journal.holdout,
            earned=found.earned,
            lift=found.lift,
            warnings=found.warnings,
        )


def periods(reader: Reader) -> list[_lift.Lift]:
    """The whole journal, cut into periods with equal numbers of decisions."""
    closed, last, rows = _settled(reader.journal)
    first = reader.journal.first_after("decisions", 0, last + 1) - 1
    count = min(max((last - first) // _LEAST_PERIOD, 1), _MOST_PERIODS)
    edges = np.linspace(first, last, count * _RUNS_A_PERIOD + 1).astype(int)
    longest = max(rows // (count * _RUNS_A_PERIOD), 1)
    runs = np.column_stack([edges[:-1], np.minimum(edges[1:], edges[:-1] + longest)])
    return [
        _lift.over_uniform(reader, spans, closed, anytime=False)
        for spans in runs.reshape(count, -1, 2).tolist()
    ]


def _settled(journal: Journal) -> tuple[int, int, int]:
    """The last closed decision, the last that may be settled, and how many it is cheap to read."""
    closed = journal.closed()
    last = journal.last_decision() if journal.by_reward else closed
    first = max(last - _RUNS_A_PERIOD, 0)
    width = max((len(event.draw) for event in journal.events(first, last)), default=0)
    return closed, last, min(_LATEST_ROWS, _MOST_NUMBERS // max(width, 1))
