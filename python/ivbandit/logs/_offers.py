"""What a log says was on offer in each row, and which of its rows are settled."""

import functools
import itertools
import json
import numbers
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ivbandit import _core
from ivbandit._inputs import Floats, Ints
from ivbandit._names import unknown
from ivbandit.logs._batch import Batch
from ivbandit.policies._decision_log import FIRST_COLUMNS, column_for
from ivbandit.tables import ReadOptions, _labels, _numbers
from ivbandit.tables._columns import Wanted
from ivbandit.tables._reader import Reader, open_source
from ivbandit.tables._source import matches

_FEW_OPEN = 0.001  # So small a share of open decisions cannot bias an estimate.
_MANY_ABSENT = 0.05
_MOST_IDS_A_ROW = 20  # Ids that are further apart do not count decisions.
_LEAST_HELD_OUT = 30  # A mean of fewer is too far from normal.
_YEAR_FIRST = r"^(\d{4}|$)"  # Such times sort as their text does. An empty one does no harm.


def spelt(name: Any) -> str:
    if isinstance(name, numbers.Integral):
        return str(int(name))  # A float would drop the last digits of a long id.
    return _labels.label_of(name if isinstance(name, str) else float(name))


def places_of(names: Sequence[Any], labels: Sequence[str], role: str) -> list[int]:
    texts = list(map(spelt, names))
    places = _labels.places_among(texts, labels)
    if -1 in places:
        raise ValueError(unknown(role, texts[places.index(-1)], labels))
    return places


def listed_in(cell: str) -> Any:
    return json.loads(cell) if cell.startswith(("{", "[")) else re.findall(r"[^|;,]+", cell)


def chances_in(cells: Sequence[str], labels: Sequence[str], empty_is_all: bool = False) -> Floats:
    """(n, K), with NaN for an arm that was not on offer.

    A cell is a JSON object of probabilities, or lists arms, whose entries are then infinite. With
    `empty_is_all`, a cell that says nothing lists them all.
    """

    @functools.cache
    def places(names: tuple[Any, ...]) -> list[int]:
        return places_of(names, labels, "action")

    chances = np.full((len(cells), len(labels)), np.nan)
    for row, cell in zip(chances, cells, strict=True):
        if empty_is_all and not cell:
            row[:] = np.inf
            continue
        listed = listed_in(cell)
        row[places(tuple(listed))] = list(listed.values()) if isinstance(listed, dict) else np.inf
    return chances


class OwnLog:
    """What a decision log or a deployment's log has beyond any other table.

    Its columns are known by their names, never by their places. One that somebody has added, such
    as a profit, may follow from the action, and would bias the estimate if taken for context.
    """

    def __init__(self, log: Any, reading: ReadOptions | None, action: str, reward: str) -> None:
        self._log, self._reading = log, reading or ReadOptions()
        source = open_source(log, [action, reward], self._reading)
        self.names, self.roles = source.names, dict(source.roles)
        is_ours = _labels.folded(action) == "action"
        if not is_ours:  # The offers name other things than such a column does.
            self.roles.pop("available", None)
        self.has_offers = is_ours and self._has("offered", "request")
        self.texts = ["offered", "request"] * self.has_offers
        self.warnings: list[str] = []
        # The columns of a context that came as an array, in its order.
        numbered = (f"context_{j}" for j in itertools.count())
        self.numbered = list(itertools.takewhile(self._has, numbered)) if self.has_offers else []
        self.context: list[str] = []  # Those of them that `request` does not hold too.
        self.used: np.ndarray | None = None  # For each row, unless all are.
        if self.has_offers and self._has("settled"):
            self._find_waiting(reward)
        elif self._has(*FIRST_COLUMNS):
            self._find_open(reward, *filter(self._has, ["settled_below"]))
            self.context = self.numbered

    def _has(self, *names: str) -> bool:
        return all(matches(name, self.names, nested=False) for name in names)

    def keep_held_out(self) -> bool:
        """False if too few decisions were held out to say anything by themselves."""
        if not (self.has_offers and self._has("settled", "holdout", "excluded")):
            return False
        used = (self._numbers("holdout")[0] > 0) & (True if self.used is None else self.used)
        if np.count_nonzero(used) < _LEAST_HELD_OUT:
            return False
        self.used = used
        self.warnings.append("used only the held-out decisions, as the others say too little")
        return True

    def column_of(self, name: str) -> str:
        """That of a column of the context."""
        return column_for(name) if self.has_offers and self._has(column_for(name)) else name

    def settled(self, batch: Batch) -> np.ndarray:
        return np.ones(len(batch), bool) if self.used is None else self.used[batch.places() - 1]

    def arms(self) -> tuple[list[str], list[float]]:
        """The names of all that were ever on offer, and the ends of any intervals."""
        names: dict[str, None] = {}
        ends: list[float] = []
        for batch in Reader(self._log, [Wanted("offered", "text")], self._reading):
            for offer in map(json.loads, filter(None, batch["offered"].unique().to_pylist())):
                if isinstance(offer, dict):
                    names |= dict.fromkeys(offer)
                else:
                    ends = [min(ends + offer), max(ends + offer)]
        return list(names), ends

    def _numbers(self, *names: str) -> list[Floats]:
        wanted = [Wanted(name, "numbers") for name in names]
        batches = list(Reader(self._log, wanted, self._reading))
        return [
            np.concatenate([[], *(_numbers.floats(batch.column(at)) for batch in batches)])
            for at in range(1, len(names) + 1)
        ]

    def _leave_out(self, count: int) -> None:
        self.warnings.append(
            f"left out {count:,} rewards that came while decisions as old as theirs still wait, "
            "as the slower outcomes have not had their say"
        )

    def _find_waiting(self, reward: str) -> None:
        settled, rewards = self._numbers("settled", reward)
        rewards[~(settled > 0)] = np.nan
        if (settled > 0).all():
            return
        order = self._by_time() if self._has("time") else np.arange(len(rewards))
        if self._has("excluded"):  # Those wait for nothing.
            order = order[~(self._numbers("excluded")[0][order] > 0)]
        latest = order[_core.fairly_answered(rewards[order]) :]
        self.used = settled > 0
        self.used[latest] = False
        if later := int(np.count_nonzero(~np.isnan(rewards[latest]))):
            self._leave_out(later)

    def _by_time(self) -> Ints:
        """The rows from the oldest to the newest, however the table was sorted."""
        batches = Reader(self._log, [Wanted("time", "text")], self._reading)
        times = pa.chunked_array([batch["time"] for batch in batches])
        if len(odd := times.filter(pc.invert(pc.match_substring_regex(times, _YEAR_FIRST)))):
            raise ValueError(
                f"column 'time' has {odd[0].as_py()!r}, and must show which of the waiting "
                "decisions are the latest. Write the year first, or sort the rows from the oldest "
                "to the newest and remove that column"
            )
        return np.asarray(pc.sort_indices(times), np.int64)

    def _find_open(self, reward: str, *marks: str) -> None:
        """There is a row for each reward, so decisions that still wait are gaps in the ids."""
        try:
            by_row, rewards, *found = self._numbers("id", reward, *marks)
        except ValueError:  # Ids that are no numbers are none of ours.
            return
        ids, rewards = by_row[known := ~np.isnan(by_row)], rewards[known]
        distinct = np.unique(ids)
        if repeated := len(ids) - len(distinct):
            self.warnings.append(
                f"{repeated:,} rows repeat an id, so unless several policies wrote them, a "
                "decision counts twice"
            )
        if not len(distinct):
            return
        span, below = np.ptp(distinct) + 1, np.inf
        has_default = bool(found) and not np.isnan(found[0]).all()
        if has_default:
            later = distinct[distinct >= (mark := np.nanmax(found[0]))]
            if len(later) and later[-1] + 1 - mark - len(later) > _FEW_OPEN * len(ids):
                below = mark
        elif len(distinct) < span <= _MOST_IDS_A_ROW * len(distinct) and not repeated:
            by_id = np.full(int(span), np.nan)
            by_id[(ids - distinct[0]).astype(np.int64)] = rewards
            below = distinct[0] + _core.fairly_answered(by_id)
        if (later := distinct[distinct >= below]).size:
            self.used = by_row < below
            self._leave_out(len(later))
        if not has_default and len(distinct) < (1 - _MANY_ABSENT) * span:
            self.warnings.append(
                f"the ids show {span - len(distinct):,.0f} decisions with no row. If they wait "
                "for a reward that silence would make 0, the estimates are too high"
            )
