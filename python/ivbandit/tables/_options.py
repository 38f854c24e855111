"""What a user can say about a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

Names = str | Sequence[str]


def names_of(names: Names | None) -> list[str]:
    """A list of text. pandas lets a number name a column."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [str(name) for name in (names if several else [names])]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """For files that leave room for doubt.

    decimal: "." or ",". By default the numbers themselves must show which.
    encoding: of a text file. By default UTF-8, UTF-16 or Windows-1252, whichever fits.
    sheet: of a workbook. By default the first that has the columns.
    categorical: columns to read as categories, though they hold numbers.
    missing: the labels and numbers that stand for a missing value, such as ["NA", "-999"]. No other
        label is then missing, unless it is empty.
    progress: called with the rows read since its last call, and the file's rows if known.
    """

    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    categorical: Sequence[str] = ()
    missing: Sequence[str] | None = None
    progress: Callable[[int, int | None], None] | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', got {self.decimal!r}")
