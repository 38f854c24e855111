"""A deployment's decisions and rewards, in the order of their numbers."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ivbandit.deployment import _rows
from ivbandit.deployment._stores import _tables
from ivbandit.deployment._stores._store import Store, lock_state
from ivbandit.policies._event import Event

_SPAN = 1 << 16  # No statement reads more rows, so a server that is silent for long has failed.
_LAST = "coalesce((SELECT max(number) FROM {0}s WHERE number > removed_{0}), removed_{0})"
_BY_DECISION = (
    f"SELECT {_rows.COLUMNS} FROM decisions d LEFT JOIN rewards r ON r.decision = d.number WHERE "
)
_BY_REWARD = (
    f"SELECT {_rows.COLUMNS} FROM rewards r JOIN decisions d ON r.decision = d.number WHERE "
)


class Head(NamedTuple):
    """What a decision is made from."""

    version: int  # The one that is served.
    stored: str | None  # The key of the stored items' catalogue.
    unlearnt: int  # About so many decisions.
    oldest: int  # Versions from this one on may go on serving while the next is loaded.


class Journal:
    """Decisions have rising numbers, and so have rewards. There may be gaps.

    A row may be committed after one with a higher number. Only `settle` rules that out.
    """

    def __init__(self, store: Store) -> None:
        self.store, self._run, self.transaction = store, store.run, store.transaction
        ((self.reward_window, self.default_reward, combine, self.holdout, seed),) = store.run(
            "SELECT reward_window, default_reward, combine, holdout, seed FROM state"
        )
        self.seed: int = seed % 2**64
        self.adds_rewards: bool = combine == "sum"
        # Whether a reward settles its decision, where otherwise the end of its window does.
        self.by_reward = self.default_reward is None and not self.adds_rewards
        dialect = store.dialect
        # A retry takes no number, since what is unlearnt is counted by the numbers.
        # A catalogue that a request brings must have been vouched for since the last sweep began.
        self._add_decision = (
            f"INSERT INTO decisions SELECT {dialect.next_decision}, ?1, clock(), ?2, ?3, ?4, ?5, "
            "?6, nullif(?7, '') FROM state s "
            "WHERE (served = ?2 OR (?9 AND ?2 BETWEEN oldest AND served)) "
            "AND coalesce(stored, '') = ?8 AND (?7 IN ('', ?8) "
            "OR EXISTS (SELECT 1 FROM catalogues c WHERE key = ?7 AND c.sweeps = s.sweeps)) "
            "AND NOT EXISTS (SELECT 1 FROM decisions WHERE digest = ?6) ON CONFLICT DO NOTHING"
        )
        self._add_reward = (
            f"INSERT INTO rewards SELECT {dialect.next_reward}, d.number, ?2, clock(), ?3, ?4, ?5, "
            "?6 FROM state, decisions d WHERE d.number = ?1 AND d.number > closed_through "
            "AND (reward_window IS NULL OR clock() <= d.time + reward_window) "
            "AND NOT EXISTS (SELECT 1 FROM rewards WHERE decision = ?1 AND event = ?2) "
            f"{dialect.keeping_decision} ON CONFLICT DO NOTHING"
        )

    @contextlib.contextmanager
    def apart(self) -> Iterator["Journal"]:
        with self.store.apart() as store:
            yield self if store is self.store else Journal(store)

    def _value(self, statement: str, *values: Any) -> Any:
        rows = self._run(statement, values)
        return rows[0][0] if rows else None

    def now(self) -> float:
        """By the clock of the database, which all hosts share."""
        return float(self._value("SELECT clock()"))

    def head(self) -> Head:
        ((version, stored, unlearnt, oldest),) = self._run(
            f"SELECT served, stored, {_LAST.format('decision')} - through, oldest "
            "FROM state JOIN versions ON version = latest"
        )
        return Head(version, stored, max(unlearnt, 0), oldest)

    def add_decision(self, event: Event, stored: str | None, is_loading: bool) -> bool:
        """False if the id is taken, the head has moved on, or the request's catalogue is absent."""
        id, text, draw = event.id, event.text, _rows.draw_of(event)
        checksum, digest = _rows.decision_checksum(id, text, draw), _rows.digest(id)
        row = self.store.escaped(id), event.version, text, draw, checksum, digest
        head = event.request.get("catalogue", ""), stored or "", is_loading
        return self.store.changes(self._add_decision, row + head) > 0

    def add_reward(
        self, decision: int, key: bytes, reward: float, taken: int | None, slate: list[float] | None
    ) -> bool:
        """False if that decision has one with this key, or its window has closed."""
        values = reward, taken, json.dumps(slate) if slate else None
        checksum = _rows.reward_checksum(decision, *values)
        return self.store.changes(self._add_reward, (decision, key, *values, checksum)) > 0

    def has_reward(self, decision: int, key: bytes) -> bool:
        found = "SELECT 1 FROM rewards WHERE decision = ?1 AND event = ?2"
        return self._value(found, decision, key) is not None

    def _events(self, statement: str, *values: Any) -> list[Event]:
        return _rows.events_in(self.store.unescaped(self._run(statement, values), _rows.ID_COLUMN))

    def find(self, id: str) -> Event | None:
        found = self._events(f"{_BY_DECISION} digest = ?1 ORDER BY r.number", _rows.digest(id))
        return found[0] if found else None

    def pages(self, after: int, through: int, *, by_reward: bool = False) -> Iterator[list[Event]]:
        """By the numbers of the decisions, or of the rewards. No writer waits for the reader."""
        table, size = "rewards" if by_reward else "decisions", _tables.FIRST_PAGE_ROWS
        statement = (
            f"{_BY_REWARD} r.number > ?1 AND r.number <= ?2 ORDER BY r.number"
            if by_reward
            else f"{_BY_DECISION} d.number > ?1 AND d.number <= ?2 ORDER BY d.number, r.number"
        )
        while after < through:
            page = self._events(statement, after, end := min(after + size, through))
            if page:
                largest = max([len(event.text) + event.draw.nbytes for event in page])
                after, size = end, _tables.next_page_rows(len(page), largest)
                yield page
            else:
                after = self.first_after(table, end, through + 1) - 1

    def events(self, after: int, through: int) -> Iterator[Event]:
        return itertools.chain.from_iterable(self.pages(after, through))

    def first_after(self, table: str, number: int, otherwise: int) -> int:
        first = self._value(f"SELECT min(number) FROM {table} WHERE number > ?1", number)
        return otherwise if first is None else int(first)

    def spans(self, table: str, after: int, through: int) -> Iterator[tuple[int, int]]:
        """Ranges of its numbers, as `after` and `through`, that hold all of its rows."""
        while (after := self.first_after(table, after, through + 1) - 1) < through:
            yield after, (after := min(after + _SPAN, through))

    def last_decision(self) -> int:
        return int(self._value(f"SELECT {_LAST.format('decision')} FROM state"))

    def last_reward(self) -> int:
        return int(self._value(f"SELECT {_LAST.format('reward')} FROM state"))

    def aged(self, age: float, after: int = 0) -> int:
        """The last decision that is so old, as all before it are. `after` is known to be.

        A time in the future comes from a clock that was wrong, and says nothing. Such a decision is
        old once a later one is.
        """
        last, now = self.last_decision(), self.now()
        within = "SELECT number FROM decisions WHERE number > ?1 AND number <= ?2 AND"
        young = f"{within} time > ?3 AND time <= ?4 ORDER BY number LIMIT 1"
        old = f"{within} time <= ?3 ORDER BY number DESC LIMIT 1"
        for start, end in self.spans("decisions", after, last):
            first_young = self._value(young, start, end, now - age, now)
            after = self._value(old, start, first_young or end, now - age) or after
            if first_young:
                break
        return after

    def closed(self) -> int:
        """The last decision whose window has closed, as have those of all before it."""
        closed = int(self._value("SELECT closed_through FROM state"))
        return closed if self.reward_window is None else self.aged(self.reward_window, closed)

    def close_windows(self) -> int:
        """As `closed`. From now on those take no reward, whatever the clock says later."""
        closed = self.closed()
        self._run("UPDATE state SET closed_through = ?1 WHERE closed_through < ?1", (closed,))
        return closed

    def settle(self, learnt: int) -> int:
        """How far a learner that has come so far may go on, by rewards or by decisions.

        A row that is still to come below that number has taken its own already, and so has a reward
        that got past a closing window. So it is enough to wait for those who are writing now.
        """
        closed = self.close_windows()
        through = self.last_reward() if self.by_reward else closed
        return through if through > learnt and self.store.wait_for_writers() else learnt

    def count(self, name: str, more: int = 1) -> None:
        self._run(
            "INSERT INTO counts VALUES (?1, ?2) "
            "ON CONFLICT (name) DO UPDATE SET count = counts.count + excluded.count",
            (name, more),
        )

    def mark_damaged(self, decision: int) -> None:
        """It counts once as "damaged", however often it is found."""
        self._run(  # One that has just been removed may have lost its catalogue, and is not.
            "INSERT INTO damaged SELECT number FROM decisions WHERE number = ?1 "
            "ON CONFLICT DO NOTHING",
            (decision,),
        )

    def counts(self) -> dict[str, int]:
        damaged = "SELECT 'damaged', count(*) FROM damaged"
        return dict(self._run(f"SELECT name, count FROM counts UNION ALL {damaged}"))

    def count_rows(self, table: str, after: int, through: int, condition: str = "1 = 1") -> int:
        statement = f"SELECT count(*) FROM {table} t WHERE number > ?1 AND number <= ?2 AND "
        spans = self.spans(table, after, through)
        return sum(self._value(statement + condition, *span) for span in spans)

    def backlog(self, learnt: int, closed: int) -> tuple[int, float | None]:
        """How much is settled beyond what has been learnt, and since when the first of it is."""
        table, last = ("rewards", self.last_reward()) if self.by_reward else ("decisions", closed)
        first = self._value(
            f"SELECT time FROM {table} WHERE number > ?1 AND number <= ?2 ORDER BY number LIMIT 1",
            learnt,
            last,
        )
        wait = 0 if self.by_reward else self.reward_window
        since = first + wait if isinstance(first, float) else None
        return self.count_rows(table, learnt, last), since

    def remove(self, decisions: Sequence[tuple[int, bool]], counted_as: str | None) -> int:
        """Each comes with whether its rewards go too. One that keeps a reward stays."""
        numbers = ", ".join(str(number) for number, _ in decisions)
        rewarded = ", ".join(["0", *(str(number) for number, flag in decisions if flag)])
        own, their_rewards = f"number IN ({numbers})", f"decision IN ({rewarded})"
        with self.transaction():
            lock_state(self.store)
            # A reward that is on its way is either seen below, or finds its decision gone.
            self._run(f"SELECT 1 FROM decisions WHERE {own} {self.store.dialect.for_update}")
            last_reward = self._value(f"SELECT max(number) FROM rewards WHERE {their_rewards}")
            rewards = self.store.changes(f"DELETE FROM rewards WHERE {their_rewards}")
            removed = self.store.changes(
                f"DELETE FROM decisions WHERE {own} "
                "AND NOT EXISTS (SELECT 1 FROM rewards WHERE decision = decisions.number)"
            )
            # No number is given out twice.
            for kind, last in (("decision", max(decisions)[0]), ("reward", last_reward or 0)):
                self._run(
                    f"UPDATE state SET removed_{kind} = ?1 WHERE removed_{kind} < ?1", (last,)
                )
            if counted_as:
                self.count(counted_as, removed)
                self.count(f"{counted_as}_rewards", rewards)
        return removed

    def has_pruned(self) -> bool:
        return self.counts().get("pruned", 0) > 0

    def has_removed_after(self, through: int) -> bool:
        """Any of what a learner that has come so far would go on with."""
        kind = "reward" if self.by_reward else "decision"
        return bool(self._value(f"SELECT removed_{kind} FROM state") > through)
