"""A round as plain data, which a journal or a log can keep as JSON and ask again."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ivbandit.policies._labels import Labels, name_of_number
from ivbandit.policies._prices import Interval, Margin
from ivbandit.policies._rounds import Rounds

Request = dict[str, Any]

PLACE = "slate_place"  # What a log calls the place in a slate, which counts from 0.

_BY_ROUND = {
    "context",
    "actions",
    "instrument",
    "interval",
    "unit_cost",
    "value",
    "cost",
    "available",
}

as_text = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def names_of(own_labels: Labels, rounds: Rounds, i: int, with_record: bool) -> Request:
    """What round i shows that its numbers do not: a record, the arms' names and availability."""
    request: Request = {}
    if rounds.named.records and with_record:
        request["context"] = rounds.named.records[i]
    if rounds.named.items:
        request["items"] = rounds.named.items
    elif rounds.labels and rounds.labels != own_labels:
        assert rounds.actions is not None
        request["actions"] = dict(zip(rounds.labels, rounds.actions.tolist(), strict=True))
    if rounds.available is not None:
        masks = rounds.available.reshape(-1, rounds.arms)
        request["available"] = (masks[i % len(masks)] > 0).tolist()
    return request


def describe(own_labels: Labels, round: Rounds) -> Request:
    """All of one round."""
    request = names_of(own_labels, round, 0, with_record=True)
    if round.interval is not None:
        request["interval"] = round.interval[0].tolist()
    elif "items" not in request and "actions" not in request:
        request["actions"] = round.arms if round.actions is None else round.actions.tolist()
    if round.contexts is not None and "context" not in request:
        request["context"] = round.contexts.ravel().tolist()
    if round.unit_cost is not None:
        request["unit_cost"] = round.unit_cost.item()
    parts = {"instrument": round.instruments, "value": round.value, "cost": round.cost}
    return request | {name: part.tolist() for name, part in parts.items() if part is not None}


def offer_of(request: Request) -> dict[str, Any]:
    """The arguments of `choose` that say what is on offer, as far as the request has them."""
    offer: dict[str, Any] = {
        name: request[name] for name in ("actions", "value", "cost", "available") if name in request
    }
    if "items" in request:
        offer["actions"] = request["items"]
    if "interval" in request:
        offer["actions"] = Interval(*request["interval"])
    if "unit_cost" in request:
        offer["value"] = Margin(request["unit_cost"])
    return offer


def batch_of(requests: Sequence[Request]) -> dict[str, Any]:
    """The arguments of `choose_batch`, for requests that have the same parts and the same names."""
    first, batch = requests[0], dict(requests[0])
    for name in first.keys() & _BY_ROUND:
        if name == "context" or not isinstance(first[name], dict | int):
            parts = [request[name] for request in requests]
            batch[name] = parts if isinstance(first[name], dict) else np.array(parts, float)
    if "interval" in batch:
        batch["interval"] = batch["interval"].T
    if (instruments := batch.get("instrument")) is not None and instruments.shape[1:2] == (1,):
        instruments = instruments.reshape(len(requests), -1)  # One row is for all arms.
    given = {"contexts": batch.get("context"), "instruments": instruments, "size": len(requests)}
    return given | offer_of(batch)


def fields_of(request: Request) -> dict[str, Any]:
    """The context by name, as a log's columns have it."""
    context = request.get("context")
    if not isinstance(context, dict):
        context = {f"context_{j}": value for j, value in enumerate(context or ())}
    return context | {PLACE: request["place"]} if "place" in request else context


def labels_of(own_labels: Labels, request: Request) -> Labels:
    named = request.get("items") or request.get("actions")
    return tuple(named) if isinstance(named, dict) else own_labels


def rows_of(request: Request) -> list[list[float]]:
    rows = request.get("actions")
    return list(rows.values()) if isinstance(rows, dict) else rows if isinstance(rows, list) else []


def doses_of(request: Request) -> list[float]:
    return [row[0] for row in rows_of(request) if len(row) == 1]


def arm_names(labels: Labels, doses: Sequence[float], arms: int) -> Sequence[str]:
    """Labels, or else the actions where each is a number of its own, or else positions."""
    if len(labels) == arms:
        return labels
    names = list(map(name_of_number, doses))
    return names if len(set(names)) == arms else list(map(str, range(arms)))
