"""Names for arms."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ivbandit._names import unknown

Labels = tuple[str, ...]


def checked(labels: Iterable[str]) -> Labels:
    names = () if isinstance(labels, str) else tuple(labels)
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError(f"labels must be a list of strings, got {labels!r}")
    if len(set(names)) < len(names):
        raise ValueError("labels must all differ")
    return names


def unpack(labels: Labels, actions: Any) -> tuple[Labels, Any]:
    """The labels of a call and its plain actions, which may be a mapping from label to features."""
    if isinstance(actions, Mapping):
        return checked(actions), list(actions.values())
    return labels, len(labels) if actions is None and labels else actions


def mask(labels: Labels, available: Any) -> Any:
    """Turns the labels of the available arms into a mask. Anything else passes through."""
    if not (
        isinstance(available, Sequence | set | frozenset)
        and any(isinstance(item, str) for item in available)
    ):
        return available
    arms = {arm(labels, label) for label in available}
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
