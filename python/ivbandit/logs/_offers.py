"""What a log says was on offer in each row, and which of its rows are settled."""

import functools
import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ivbandit._inputs import Floats
from ivbandit._names import unknown
from ivbandit.logs._batch import Batch
from ivbandit.policies._decision_log import FIRST_COLUMNS, column_for
from ivbandit.tables import ReadOptions, _labels, _numbers
from ivbandit.tables._columns import Wanted
from ivbandit.tables._reader import Reader, open_source

_FEW_OPEN = 0.001  # So small a share of open decisions cannot bias an estimate.
_MANY_ABSENT = 0.05


def places_of(names: Sequence[Any], labels: Sequence[str], role: str) -> list[int]:
    spelt = [_labels.label_of(name if isinstance(name, str) else float(name)) for name in names]
    places = _labels.places_among(spelt, labels)
    if -1 in places:
        raise ValueError(unknown(role, spelt[places.index(-1)], labels))
    return places


def chances_in(cells: Sequence[str], labels: Sequence[str]) -> Floats:
    """(n, K), with NaN for an arm that was not on offer.

    A cell is a JSON object of probabilities, or lists arms, whose entries are then infinite.
    """

    @functools.cache
    def places(names: tuple[Any, ...]) -> list[int]:
        return places_of(names, labels, "action")

    chances = np.full((len(cells), len(labels)), np.nan)
    for row, cell in zip(chances, cells, strict=True):
        listed = json.loads(cell) if cell.startswith(("{", "[")) else re.findall(r"[^|;,]+", cell)
        row[places(tuple(listed))] = list(listed.values()) if isinstance(listed, dict) else np.inf
    return chances


class OwnLog:
    """What a decision log or a deployment's log has beyond any other table."""

    def __init__(self, log: Any, reading: ReadOptions | None, action: str, reward: str) -> None:
        self._log, self._reading = log, reading or ReadOptions()
        self.names = open_source(log, [action, reward], self._reading).names
        self.has_offers = action == "action" and {"offered", "request"} <= set(self.names)
        self.numeric = ["settled"] if self.has_offers and "settled" in self.names else []
        self.texts = ["offered", "request"] * self.has_offers
        self.warnings: list[str] = []
        self._below = np.inf
        if tuple(self.names[: len(FIRST_COLUMNS)]) == FIRST_COLUMNS:
            self._find_open(*{"settled_below"}.intersection(self.names))

    def column_of(self, name: str) -> str:
        """That of a column of the context."""
        return column_for(name) if self.has_offers and column_for(name) in self.names else name

    def settled(self, batch: Batch) -> np.ndarray:
        if "settled" in self.numeric:
            return np.asarray(batch.columns["settled"] > 0)
        return batch.columns["id"] < self._below if self.numeric else np.ones(len(batch), bool)

    def arms(self) -> tuple[list[str], list[float]]:
        """The names of all that were ever on offer, and the ends of any intervals."""
        names: dict[str, None] = {}
        ends: list[float] = []
        for batch in Reader(self._log, [Wanted("offered", "text")], self._reading):
            for offer in map(json.loads, batch["offered"].unique().to_pylist()):
                if isinstance(offer, dict):
                    names |= dict.fromkeys(offer)
                else:
                    ends = [min(ends + offer), max(ends + offer)]
        return list(names), ends

    def _find_open(self, *marks: str) -> None:
        """There is a row for each reward, so decisions that still wait are gaps in the ids."""
        try:
            batches = list(
                Reader(
                    self._log, [Wanted(name, "numbers") for name in ("id", *marks)], self._reading
                )
            )
        except ValueError:  # Ids that are no numbers are none of ours.
            return
        ids, *found = (
            np.concatenate([_numbers.floats(batch[name]) for batch in batches])
            for name in ("id", *marks)
        )
        distinct = np.unique(ids[~np.isnan(ids)])
        if repeated := len(ids) - len(distinct):
            self.warnings.append(f"{repeated:,} rows repeat an id, so a decision may count twice")
        if found and not np.isnan(found[0]).all():
            below = np.nanmax(found[0])
            later = distinct[distinct >= below]
            if len(later) and later[-1] + 1 - below - len(later) > _FEW_OPEN * len(ids):
                self._below, self.numeric = below, ["id"]
                self.warnings.append(
                    f"left out {len(later):,} rewards that came while decisions as old as theirs "
                    "still wait, as silence has not had its say"
                )
        elif len(distinct) and len(distinct) < (1 - _MANY_ABSENT) * (np.ptp(distinct) + 1):
            self.warnings.append(
                f"the ids show {np.ptp(distinct) + 1 - len(distinct):,.0f} decisions with no row. "
                "If they wait for a reward that silence would make 0, the estimates are too high"
            )
