"""Store items in a deployment, or remove them."""

import argparse
import json
from pathlib import Path
from typing import Any

from ivbandit.cli import _common
from ivbandit.logs._batch import joined
from ivbandit.logs._table import Table
from ivbandit.tables._files import rereadable
from ivbandit.tables._reader import open_source
from ivbandit.tables._source import matches


def declare(parser: argparse.ArgumentParser) -> None:
    _common.declare_deployment(parser)
    parser.add_argument(
        "--put",
        type=Path,
        help="a table with a row for each item, or a JSON object from names to records",
    )
    parser.add_argument("--item", help="the table's column of names; leave it out for JSON")
    parser.add_argument("--remove", type=_common.names, default=[], help="the items to remove")
    _common.declare_reading(parser)


def execute(options: argparse.Namespace) -> None:
    items = _items_in(options) if options.put else {}
    with _common.opened(options) as live, live._journal.transaction():
        live.remove_items(options.remove)
        live.put_items(items)
        print(f"{len(live._stored()):,} items stored")


def _items_in(options: argparse.Namespace) -> Any:
    if options.item is None:
        try:
            items = json.loads(options.put.read_bytes())
        except ValueError as error:
            raise ValueError(f"{options.put} is not JSON ({error}); a table needs --item") from None
        if not isinstance(items, dict):
            raise ValueError(
                f"{options.put} is not one object from names to records; a table needs --item"
            )
        return items
    path = rereadable(options.put)
    with _common.reading(options) as reading:
        names = open_source(path, [options.item], reading).names
        fields = [name for name in names if not matches(options.item, [name], False)]
        table = Table(path, reading, flexible=fields, texts=[options.item], open_ended=True)
        batch = joined(list(table.batches(with_gaps=True)))
    keys = batch.text(options.item)
    if len(set(keys) - {""}) < len(keys):
        raise ValueError(f"column {options.item!r} must give each row a name of its own")
    return dict(zip(keys, batch.records(fields), strict=True))
