"""Progress bars. They draw on standard error."""

import contextlib
from collections.abc import Callable, Iterator

from rich import progress
from rich.console import Console

from ivbandit._text import printable


@contextlib.contextmanager
def progress_bar(
    title: str, *, quiet_below: int = 0, shown: bool = True
) -> Iterator[Callable[[int, int | None], None]]:
    """Yields a function of (amount done since its last call, total if known).

    The bar starts again each time it reaches the total. Work below `quiet_below` shows none.
    """
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
        disable=not shown,
        speed_estimate_period=120,
    )
    task = bar.add_task(printable(title), total=None)

    def advance(amount: int, total: int | None) -> None:
        if bar.finished and amount:
            bar.reset(task)
        bar.update(task, advance=amount, total=total)
        if max(total or 0, bar.tasks[0].completed) >= quiet_below:
            bar.start()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
