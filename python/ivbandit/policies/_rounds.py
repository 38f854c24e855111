"""Shapes a call's arguments into the rounds that the core reads."""

import itertools
import numbers
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit.policies import _labels, _records
from ivbandit.policies._labels import Labels, name_of_number
from ivbandit.policies._prices import Interval, Margin
from ivbandit.policies._records import Named

_NOTHING_NAMED = Named()


@dataclass(slots=True, eq=False)
class Rounds:
    """As the core's struct of that name, with the arms' labels and what was given by name.

    On offer is a table of actions, or one-hot rows with so many columns, or an interval.
    """

    labels: Labels
    arms: int
    actions: Floats | None = None
    one_hot_columns: int = 0
    interval: Floats | None = None
    size: int = 1
    contexts: Floats | None = None
    instruments: Floats | None = None
    instruments_by_arm: bool = False
    value: Floats | None = None
    available: Floats | None = None
    cost: Floats | None = None
    unit_cost: Floats | None = None
    named: Named = _NOTHING_NAMED
    context_pairs: Floats | None = None
    item_keys: Floats | None = None

    def set_terms(
        self, as_array: Callable[[Any, str], Floats], value: Any, available: Any, cost: Any
    ) -> None:
        if isinstance(value, Margin):
            self.unit_cost = value._table()
        elif value is not None:
            self.value = as_array(_labels.by_arm(self.labels, value, "value"), "value")
        if available is not None:
            self.available = as_array(_labels.mask(self.labels, available), "available")
        if cost is not None:
            self.cost = as_array(_labels.by_arm(self.labels, cost, "cost"), "cost")


class RoundReader:
    """How a policy or a snapshot reads its arguments."""

    _schema: "_core._Schema"
    _core: "_core._Predictor"
    _labels: Labels

    def _one(
        self,
        context: Any,
        actions: Any,
        instrument: Any = None,
        value: Any = None,
        available: Any = None,
        cost: Any = None,
    ) -> Rounds:
        if actions is None:
            actions, value = _own_offer(self._schema, context, value)
        if context is None and self._core.takes_any_record():
            context = {}
        if context is not None and type(context) is not np.ndarray and _inputs.is_record(context):
            context = [context]
        context, round = self._read(context, actions)
        if context is not None:
            round.contexts = context = _inputs.floats(context, "context")
            if context.ndim > 1 and context.shape[:-1] != (1,):
                raise ValueError(
                    f"context must have shape (columns,), got {context.shape}; "
                    "for many rounds use the batch form"
                )
        if round.actions is not None and round.actions.ndim != 2:
            raise ValueError(f"actions must have shape (arms, columns), got {round.actions.shape}")
        if instrument is not None:
            if type(instrument) is not np.ndarray:
                instrument = self._by_column(round, instrument)
            round.instruments = instrument = _inputs.floats(instrument, "instrument")
            round.instruments_by_arm = instrument.ndim > 1 and len(instrument) != 1
            if instrument.ndim > 2 or (round.instruments_by_arm and len(instrument) != round.arms):
                raise ValueError(
                    f"instrument must have shape (columns,) or ({round.arms}, columns), "
                    f"got {instrument.shape}"
                )
        round.set_terms(_inputs.vector, value, available, cost)
        return round

    def _many(
        self,
        contexts: Any,
        actions: Any,
        instruments: Any = None,
        value: Any = None,
        available: Any = None,
        cost: Any = None,
        size: int | None = None,
    ) -> Rounds:
        if actions is None:
            actions, value = _own_offer(self._schema, contexts, value)
        if contexts is None and size is not None and self._core.takes_any_record():
            contexts = [{}] * _inputs.integer(size, "size") or None
        contexts, rounds = self._read(contexts, actions)
        if contexts is not None:
            rounds.contexts = _inputs.table(contexts, "contexts")
        if rounds.actions is not None and rounds.actions.ndim > 3:
            raise ValueError(
                f"actions must have shape ([rounds,] arms, columns), got {rounds.actions.shape}"
            )
        if instruments is not None:
            if _records.is_frame(instruments):
                instruments = self._by_column(rounds, instruments)
            instruments = _inputs.floats(instruments, "instruments")
            rounds.instruments_by_arm = by_arm = instruments.ndim == 3
            rounds.instruments = (
                instruments if by_arm else _inputs.table(instruments, "instruments")
            )
        rounds.set_terms(_inputs.floats, value, available, cost)
        rounds.size = _size_of(rounds, size)
        return rounds

    def _read(self, contexts: Any, actions: Any) -> tuple[Any, Rounds]:
        """Bare names are some of the policy's labels if it has any, and otherwise items."""
        core, labels = self._core, self._labels
        if type(actions) is int and (contexts is None or type(contexts) is np.ndarray):
            return contexts, _numbered(core, labels, actions)  # Nothing has a name.
        items = _records.items_in(actions) if not labels or isinstance(actions, Mapping) else None
        kept = items.encoded if isinstance(items, _records.Stock) else None
        if kept and kept[0] is core:
            contexts, _, named = _records.read(core, contexts, ())
            labels, rows, named = kept[1], kept[2], named._replace(items=items, item_keys=kept[3])
        else:
            contexts, rows, named = _records.read(core, contexts, (items or {}).items())
            labels = tuple(items) if items else labels
            # The first round makes the vocabulary, and later ones only add to it.
            if isinstance(items, _records.Stock) and core.action_columns():
                items.encoded = core, labels, rows, named.item_keys
        if _records.is_frame(actions):
            actions, named = _records.by_column(core, named, "action", actions)
        rounds = Rounds(labels, len(items), rows) if items else _menu(core, labels, actions)
        rounds.named, rounds.context_pairs, rounds.item_keys = (
            named,
            named.context_pairs,
            named.item_keys,
        )
        return contexts, rounds

    def _by_column(self, rounds: Rounds, instruments: Any) -> Any:
        table, rounds.named = _records.by_column(
            self._core, rounds.named, "instrument", instruments
        )
        return table


def _size_of(rounds: Rounds, given: int | None) -> int:
    """The number of rounds, on which all that show it must agree."""
    sizes = {} if given is None else {"size": _inputs.integer(given, "size")}
    if rounds.contexts is not None:
        sizes["contexts"] = len(rounds.contexts)
    for name, table in {"the interval": rounds.interval, "the margin": rounds.unit_cost}.items():
        if table is not None and len(table) > 1:
            sizes[name] = len(table)
    if rounds.actions is not None and rounds.actions.ndim == 3:
        sizes["actions"] = len(rounds.actions)
    if rounds.instruments is not None:
        sizes["instruments"] = len(rounds.instruments)
    if not sizes:
        raise ValueError("nothing says how many rounds there are: give contexts, or size=")
    if len(set(sizes.values())) > 1:
        raise ValueError(f"the arguments disagree on the number of rounds: {sizes}")
    return max(sizes.values())


def _own_offer(own: "_core._Schema", contexts: Any, value: Any) -> tuple[Any, Any]:
    """The actions and values of a policy that was made from a table."""
    if value is None and (column := own.cost_column):
        value = Margin(_cells_of(contexts, column, "the unit cost", ", or as a Margin"))
    elif value is None and own.unit_cost is not None:
        value = Margin(own.unit_cost)
    elif value is None and own.value.size:
        value = own.value
    if own.interval:
        costs = value._table()[:, 0] if isinstance(value, Margin) else 0
        bounds = [_cells_of(contexts, name, "a bound") for name in own.bound_columns]
        return own_interval(own, _products_in(own, contexts), costs, bounds), value
    return own.actions if own.actions.size else None, value


def own_interval(own: "_core._Schema", products: Any, costs: Any, bounds: list[Any]) -> Interval:
    """For each round, where its product or its columns of bounds narrow the interval."""
    if not (own.product_column or own.bound_columns):
        return Interval(*own.interval)
    parts = np.broadcast_arrays(*map(np.atleast_1d, (products, costs, *(bounds or (0, 0)))))
    return Interval(*own.intervals_for(_inputs.floats(np.column_stack(parts), "bounds")).T)


def _cells_of(contexts: Any, column: str, role: str, hint: str = "") -> Any:
    try:
        return [row[column] for row in contexts] if isinstance(contexts, list) else contexts[column]
    except (LookupError, TypeError):
        raise ValueError(f"give {role} as {column!r} in a record{hint}") from None


def _products_in(own: "_core._Schema", contexts: Any) -> Any:
    """Each round's position among the categories of the products' column, or -1."""
    if (column := own.product_column) is None:
        return -1
    names, first = own.context[column], contexts[0] if isinstance(contexts, list) else contexts
    if _inputs.is_record(first) or _records.is_frame(first):
        places = {name: place for place, name in enumerate(names)}
        cells = np.atleast_1d(np.asarray(_cells_of(contexts, column, "the product"), object))
        return [
            places.get(name_of_number(each) if isinstance(each, int | float) else each, -1)
            for each in cells
        ]
    before = itertools.takewhile(lambda name: name != column, own.context)
    start = sum(len(own.context[name]) or 1 for name in before)
    flags = np.atleast_2d(_inputs.floats(contexts, "contexts"))[:, start : start + len(names)]
    return np.where(flags.any(axis=1), flags.argmax(axis=1), -1) if flags.size else -1


def one_by_one(
    choose: Callable[..., Any], size: int, contexts: Any, actions: Any, **others: Any
) -> Iterator[Any]:
    """Calls a `choose` for each round of a batch. An argument that is None is left out."""
    for i in range(size):
        own = {name: _part_of(part, i) for name, part in others.items() if part is not None}
        arms = _part_of(actions, i) if isinstance(actions, Interval) else actions
        yield choose(_part_of(contexts, i), arms, **own)


def _part_of(argument: Any, i: int) -> Any:
    """What round i has of an argument of a batch: its own row, or what all rounds share."""
    if isinstance(argument, Margin | Interval):
        table = argument._table()
        return type(argument)(*table[i % len(table)].reshape(-1).tolist())
    by_round = isinstance(argument, list) and not np.isscalar(next(iter(argument), 0))
    return argument[i] if by_round or np.ndim(argument) == 2 else argument


def _numbered(policy: "_core._Predictor", labels: Labels, count: Any) -> Rounds:
    arms = _inputs.count(count, "the number of arms")
    _labels.require_one_each(labels, arms)
    # The policy's actions have 0 columns until it has seen some.
    return Rounds(labels, arms, None, policy.action_columns() or arms)


def _menu(policy: "_core._Predictor", labels: Labels, actions: Any) -> Rounds:
    if type(actions) is not np.ndarray or actions.dtype.kind in "OU":
        if isinstance(actions, Interval):
            return Rounds((), 0, interval=actions._table())
        labels, actions = _labels.unpack(labels, actions)
        if isinstance(actions, numbers.Integral):
            return _numbered(policy, labels, actions)
    array = _inputs.floats(actions, "actions")
    if array.ndim < 2:
        if array.ndim == 0:
            raise TypeError(f"actions must be an array or a whole number of arms, got {actions!r}")
        array = array[:, None]
    _labels.require_one_each(labels, array.shape[-2])
    return Rounds(labels, array.shape[-2], array)
