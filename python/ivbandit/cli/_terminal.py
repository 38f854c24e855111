"""Tables and progress bars."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ivbandit._text import printable


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int) -> None:
    """The first `labels` columns hold text, and the rest numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    used = [index for index in range(len(header)) if any(row[index] for row in rows)]
    for index in used:
        side: Literal["left", "right"] = "left" if index < labels else "right"
        table.add_column(Text(header[index]), justify=side, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(row[index])) for index in used))
    console = Console()
    (console if console.is_terminal else Console(width=1000)).print(table)


@contextlib.contextmanager
def progress_bar(title: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar. It draws on standard error."""
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
    ) as bar:
        task = bar.add_task(printable(title), total=total)
        yield lambda amount: bar.advance(task, amount)
