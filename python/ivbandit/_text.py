"""Keeps users' text as text in what the package writes."""

import re
from collections.abc import Sequence
from typing import Any

FORMULA_START = r" *[=+\-@\t\r]"
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")


def spreadsheet_safe(value: Any) -> Any:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    risky = (
        isinstance(value, str) and re.match(FORMULA_START, value) and not _NUMBER.fullmatch(value)
    )
    return f"'{value}" if risky else value


def printable(text: str) -> str:
    """Escapes control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def aligned(rows: Sequence[Sequence[str]], labels: int = 1) -> list[str]:
    """The lines of a table. The first `labels` columns hold text, and the rest numbers."""
    columns = [list(map(printable, column)) for column in zip(*rows, strict=True) if any(column)]
    padded = [
        [
            (str.ljust if index < labels else str.rjust)(cell, max(map(len, column)))
            for cell in column
        ]
        for index, column in enumerate(columns)
    ]
    return ["   ".join(row).rstrip() for row in zip(*padded, strict=True)]
