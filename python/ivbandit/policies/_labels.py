"""Names for arms."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ivbandit import _inputs
from ivbandit._names import unknown
from ivbandit.policies._records import names_in

Labels = tuple[str, ...]


def checked(labels: Iterable[str]) -> Labels:
    names = tuple(
        names_in(tuple(labels) if isinstance(labels, Iterator | Mapping) else labels) or ()
    )
    if not names:
        raise TypeError(f"labels must be a list of strings, got {labels!r}")
    if len(set(names)) < len(names):
        raise ValueError("labels must all differ")
    return names


def unpack(labels: Labels, actions: Any) -> tuple[Labels, Any]:
    """The labels of a call and its plain actions, from a mapping or from some labels."""
    if isinstance(actions, Mapping):
        return checked(actions), list(actions.values())
    if labels and (names := names_in(actions)):
        return checked(names), one_hot(labels, names)
    return labels, len(labels) if actions is None and labels else actions


def one_hot(labels: Labels, names: Sequence[str]) -> np.ndarray:
    return np.equal.outer([arm(labels, name) for name in names], np.arange(len(labels)))


def by_arm(labels: Labels, given: Any, name: str) -> Any:
    """Puts numbers that come under the arms' labels in order. Anything else passes through."""
    if type(given) is np.ndarray or not labels:
        return given
    is_row = _inputs.is_record(given)
    if not set(labels) & set(given.keys() if is_row else _inputs.column_names(given)):
        return given
    table = _inputs.in_order(given, name, list(labels))
    return table[0] if is_row else table


def mask(labels: Labels, available: Any) -> Any:
    """Turns the labels of the available arms into a mask. Anything else passes through."""
    if (names := names_in(available)) is None:
        return by_arm(labels, available, "available")
    arms = {arm(labels, label) for label in names}
    return [index in arms for index in range(len(labels))]


def arm(labels: Labels, label: Any) -> Any:
    """Turns a label into the number of its arm. Anything else passes through."""
    if not isinstance(label, str):
        return label
    if label not in labels:
        raise ValueError(unknown("label", label, labels))
    return labels.index(label)


def require_one_each(labels: Labels, arms: int) -> None:
    if labels and len(labels) != arms:
        raise ValueError(f"there are {len(labels)} labels but {arms} arms")


def name_of_number(action: float) -> str:
    """A whole number may be an id, and keeps every digit. A fraction drops those of rounding."""
    return f"{action:.0f}" if action % 1 == 0 and abs(action) <= 2**53 else f"{action:.12g}"
