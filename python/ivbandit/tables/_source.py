"""What every format has in common: named columns, read in chunks of rows."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ivbandit._inputs import Ints
from ivbandit._names import unknown
from ivbandit.tables._cells import Cells
from ivbandit.tables._labels import folded

TYPED_ROWS = 1 << 16  # In a chunk that a library has typed.
HEADER_SEARCH_ROWS = 100
MOST_WHOLE_BYTES = 1 << 30  # Of a format that cannot be streamed, once unpacked.


class Chunk(NamedTuple):
    rows: Ints  # As a person would number them in the file. Blank rows are left out.
    columns: list[Cells]


@dataclass(frozen=True)
class Source:
    """read: takes the positions of some columns, and those among them that hold labels.

    numeric: the columns whose type is a number's, which are as quick to read again as to keep.
    by_hand: whether a point in a number may as well separate thousands.
    from_spreadsheet: whether it may be, and so may end with totals.
    nested: whether the end of a dotted name stands for the whole.
    parts: of a folder, runs of its files that other processes can read, with the same row numbers.
    roles: by an option of `evaluate`, the column that the format has for it.
    """

    names: list[str]
    read: Callable[[list[int], Collection[int]], Iterator[Chunk]]
    rows: int | None = None
    numeric: Collection[int] = ()
    by_hand: bool = False
    nested: bool = False
    from_spreadsheet: bool = False
    warnings: list[str] = field(default_factory=list)
    parts: Sequence["Source"] = ()
    roles: dict[str, str] = field(default_factory=dict)

    def position(self, name: str) -> int:
        found = matches(name, self.names, self.nested)
        if len(found) > 1:
            whole = sorted({self.names[i].strip() for i in found} - {name})
            raise ValueError(
                f"the table has {len(found)} columns named {name!r}"
                + "".join(f", such as {each!r}" for each in whole[:1])
            )
        if not found:
            raise ValueError(unknown("column", name, filter(None, map(str.strip, self.names))))
        return found[0]


def matches(name: str, names: Sequence[str], nested: bool) -> list[int]:
    """Letter case and stray spaces matter only where they tell two columns apart."""
    loose = folded(name)
    return (
        [i for i, own in enumerate(names) if own.strip() == name.strip()]
        or [i for i, own in enumerate(names) if folded(own) == loose]
        or [i for i, own in enumerate(names) if nested and folded(own).endswith(f".{loose}")]
    )


class Header(NamedTuple):
    found: int  # How many of the wanted names it has.
    filled: int
    above: int  # The rows before it.
    names: list[str]


def header_among(rows: Iterable[list[str]], wanted: Sequence[str]) -> Header:
    """The first row with the most wanted names, and then the most cells. Above it is a title."""
    names = set(map(folded, wanted))
    candidates = (
        Header(len(names & set(map(folded, row))), sum(map(bool, row)), index, row)
        for index, row in enumerate(itertools.islice(rows, HEADER_SEARCH_ROWS))
    )
    return max(candidates, key=lambda header: header[:2], default=Header(0, 0, 0, []))


def require_small(size: int, kind: str) -> None:
    if size > MOST_WHOLE_BYTES:
        raise ValueError(
            f"{kind} cannot be streamed, and this one is over the limit of "
            f"{MOST_WHOLE_BYTES >> 30} GiB unpacked; save it as CSV or Parquet"
        )
