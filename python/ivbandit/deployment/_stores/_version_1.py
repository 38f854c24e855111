"""Turns a file of version 1 into today's tables."""

import contextlib
import json
import secrets
from typing import Any

import numpy as np

from ivbandit import _core
from ivbandit._database import Database
from ivbandit.deployment import _rows
from ivbandit.deployment._stores import _tables
from ivbandit.deployment._stores._store import Store
from ivbandit.deployment._versions import Versions
from ivbandit.policies._event import Event

_OLD = ("state", "parts", "decisions", "rewards", "counts")


def migrate(store: Store) -> None:
    """Within a transaction. The policy is saved again, as it held the text of its categories."""
    assert isinstance(store, Database)
    for table in _OLD:
        store.run(f"ALTER TABLE {table} RENAME TO old_{table}")
    _tables.create(store)
    ((window, default, version, draft, through, closed),) = store.run("SELECT * FROM old_state")
    ((last_reward,),) = store.run("SELECT coalesce(max(seq), 0) FROM sqlite_sequence")
    counts = dict(store.run("SELECT name, count FROM old_counts"))
    # It does not say which rows were pruned, so any before its first may have been.
    ((first,),) = store.run("SELECT min(number) FROM old_decisions")
    _tables.add_state(
        store,
        reward_window=window,
        default_reward=default,
        combine="first",
        holdout=0.0,
        seed=secrets.randbits(64),
        closed_through=closed,
        removed_decision=closed if first is None else first - 1,
        removed_reward=last_reward if counts.get("pruned") else 0,
    )
    parts = store.run(
        "SELECT bytes FROM old_parts WHERE version = ?1 AND draft = ?2 ORDER BY part",
        (version, draft),
    )
    policy = _core.to_bytes(_core.from_bytes(b"".join(part for (part,) in parts)))
    Versions(store).inherit(
        version, policy, counts.pop("learnt", 0), counts.pop("refused", 0), through
    )
    store.insert("counts", list(counts.items()))
    store.define("digest", _rows.digest)
    store.define("decision_checksum", _decision_checksum)
    store.define("reward_checksum", _reward_checksum)
    id, request = "CAST(id AS BLOB)", "CAST(request AS BLOB)"  # The text may be damaged.
    store.run(
        f"INSERT INTO decisions SELECT *, decision_checksum({id}, {request}, draw), "
        f"digest({id}), NULL FROM old_decisions"
    )
    store.run(
        "INSERT INTO rewards SELECT number, decision, x'', time, reward, taken, NULL, "
        "reward_checksum(decision, reward, taken) FROM old_rewards"
    )
    for table in _OLD:
        store.run(f"DROP TABLE old_{table}")


def _decision_checksum(id: Any, request: Any, draw: Any) -> int | None:
    """None for a row that cannot be read, which thus counts as damaged."""
    with contextlib.suppress(ValueError, TypeError, LookupError, AttributeError):
        event = Event(id.decode(), json.loads(request), request.decode(), np.frombuffer(draw))
        event.arguments()
        event.earned()
        if event.is_drawn if "interval" in event.request else 0 <= event.arm < len(event.names()):
            return _rows.decision_checksum(event.id, event.text, draw)
    return None


def _reward_checksum(decision: Any, reward: Any, taken: Any) -> int | None:
    with contextlib.suppress(*_rows.DAMAGE):
        return _rows.reward_checksum(decision, reward, taken, None)
    return None
