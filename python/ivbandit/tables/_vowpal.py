"""The logs of Vowpal Wabbit: its text format, and DSJSON.

A decision becomes a row with its action, cost, reward and probability. A feature becomes the column
namespace.name, and a feature of the action that was taken becomes chosen.namespace.name.
"""

import dataclasses
import itertools
import json
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ivbandit.tables import _json, _records
from ivbandit.tables._records import Record, Records
from ivbandit.tables._source import Source
from ivbandit.tables._text_file import TextFile

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LABEL = re.compile(rf"(ca\s+)?({_NUMBER}):({_NUMBER}):({_NUMBER})(?=\s)")
_ROLES = {"available": "_offered", "weights": "_weight"}  # No feature's name starts so.


def is_text(head: str) -> bool:
    has_bar = "|" in head.partition("\n")[0]
    return has_bar and bool(re.search(rf"(?m)^(\d+ +)*{_LABEL.pattern}.*\|", head))


def is_dsjson(head: str) -> bool:
    return '"_label_probability"' in head and '"c"' in head


def open_text(text: TextFile, wanted: Sequence[str]) -> Source:
    """With a line for each action, an empty line ends a decision."""
    blocks = [block.splitlines() for block in re.split(r"\n\s*\n", text.head.strip())]
    has_shared = any(lines[0].startswith("shared") for lines in blocks)
    labels = [
        sum(bool(_LABEL.search(line.partition("|")[0] + " ")) for line in lines) for lines in blocks
    ]
    # Among lines that are each a decision, gaps and unlabelled lines are the exception.
    several = has_shared or (
        len(blocks) > 1 and statistics.median(labels) <= 1 < max(map(len, blocks))
    )

    def records() -> Records:
        for filled, group in itertools.groupby(text.lines(), lambda line: bool(line[1].strip())):
            if filled and several:
                yield _decision(list(group))
            elif filled:
                yield from ((number, _example(number, line)) for number, line in group)

    return _source(records, wanted)


def open_dsjson(text: TextFile, wanted: Sequence[str]) -> Source:
    def records() -> Records:
        return ((number, _event(number, event)) for number, event in _json.objects(text.lines()))

    return _source(records, wanted)


def _source(records: Callable[[], Records], wanted: Sequence[str]) -> Source:
    return dataclasses.replace(_records.source_of(records, wanted, sparse=True), roles=_ROLES)


def _outcome(action: Any, cost: float | None, probability: float | None) -> Record:
    return {
        "action": action,
        "cost": cost,
        "reward": None if cost is None else 0 - cost,
        "probability": probability,
        "propensity": probability,
        "_offered": "",
        "_weight": 1.0,
    }


def _gathered(features: Iterable[tuple[str, Any]]) -> Record:
    """Repeats add up. By custom name=level gives a category, and several levels are one more."""
    found: Record = {}
    for given, amount in features:
        name, has_level, level = given.partition("=")
        value, before = level if has_level else amount, found.get(name)
        if isinstance(before, str) or (before is not None and isinstance(value, str)):
            found[name] = " ".join(sorted({*str(before).split(" "), str(value)}))
        else:
            found[name] = value if before is None or value is None else before + value
    return found


def _places(count: int) -> str:
    return "|".join(map(str, range(1, count + 1)))


def _parts(number: int, line: str) -> tuple[Record, Record]:
    """A line's outcome, and its features."""
    label, *spaces = line.split("|")
    if not spaces:
        raise ValueError(f"row {number} has no '|', so it is no Vowpal Wabbit example")
    features = []
    for words in spaces:
        space, _, scale = ("" if words[:1].isspace() else "".join(words.split()[:1])).partition(":")
        for word in words.split()[bool(space) :]:
            name, _, value = word.partition(":")
            numeric = not value or re.fullmatch(_NUMBER, value)
            amount = float(value or 1) * float(scale or 1) if numeric else value
            features.append((f"{space}.{name}" if space else name, amount))
    if found := next(_LABEL.finditer(label), None):
        action = float(found[2]) if found[1] else found[2]
        outcome = _outcome(action, float(found[3]), float(found[4]))
        # A label may also list the other actions on offer. A word that touches the bar is a tag.
        if others := re.findall(r"(?<!\S)\d+(?=\s)", label):
            outcome["_offered"] = "|".join([found[2], *others])
        return outcome, _gathered(features)
    plain = re.match(rf"\s*({_NUMBER})\s", label)
    return _outcome(None, None, None) | {"label": float(plain[1]) if plain else None}, _gathered(
        features
    )


def _apart(features: Record, outcome: Record) -> Record:
    """A feature with the name of an outcome's column gets a prefix."""
    return {
        "feature." * (name in outcome) + name: value for name, value in features.items()
    } | outcome


def _example(number: int, line: str) -> Record:
    outcome, features = _parts(number, line)
    return _apart(features, outcome)


def _decision(lines: list[tuple[int, str]]) -> tuple[int, Record]:
    """The action is its line's place among the actions, counted from 1."""
    first, outcome, features = lines[0][0], _outcome(None, None, None), {}
    if lines[0][1].lstrip().startswith("shared"):
        features = _parts(*lines.pop(0))[1]
    for place, (own, of_action) in enumerate(itertools.starmap(_parts, lines), 1):
        if own["cost"] is None:
            continue
        if outcome["cost"] is not None:
            raise ValueError(
                f"row {first} starts a decision with two labels; is an empty line missing?"
            )
        outcome = own | {"action": str(place), "_offered": _places(len(lines))}
        features |= {f"chosen.{name}": value for name, value in of_action.items()}
    return first, _apart(features, outcome)


def _features(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key in (key for key in value if not key.startswith("_")):
            yield from _features(value[key], f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _features(item, name if isinstance(item, dict) else f"{name}.{index}")
    else:
        yield name, value


def _event(number: int, event: Record) -> Record:
    """An event that was never activated has no cost. One that survived thinning stands for more."""
    action, context = event.get("_label_Action"), event.get("c", {})
    features, offered = _gathered(_features(context, "")), context.get("_multi", [])
    if action is not None and 0 < action <= len(offered):
        features |= _gathered(_features(offered[action - 1], "chosen"))
    cost = None if event.get("_skipLearn") else event.get("_label_cost")
    outcome = _outcome(
        None if action is None else str(action), cost, event.get("_label_probability")
    )
    ranking, chances = event.get("a") or [], event.get("p") or []
    known = ranking and len(ranking) == len(chances)
    outcome["_offered"] = (
        json.dumps(dict(zip(ranking, chances, strict=True))) if known else _places(len(offered))
    )
    if not 0 <= (dropped := event.get("pdrop") or 0) < 1:
        raise ValueError(
            f"row {number} has a pdrop of {dropped}, which must be at least 0 and below 1"
        )
    outcome["_weight"] = 1 / (1 - dropped)
    own = dict.fromkeys(("_label_Action", "_label_cost", "_label_probability"))
    own |= {key: value for key, value in event.items() if not isinstance(value, dict | list)}
    return _apart(features, own | outcome)
