"""Changes a saved policy, its decision log and an output together, or none of them."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from ivbandit._locks import exclusive
from ivbandit._saving import load_policy, write_saved
from ivbandit.policies import Policy


@contextlib.contextmanager
def taking_turn(path: Path) -> Iterator[None]:
    """Other commands on files in this folder wait. The file itself gets replaced."""
    with contextlib.ExitStack() as stack:
        if os.name == "posix":
            folder = os.open(path.resolve().parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            stack.enter_context(exclusive(folder))
        yield


@contextlib.contextmanager
def updating(path: Path, decision_log: Path | None) -> Iterator[tuple[Policy, Callable[[], None]]]:
    """Yields the policy and what saves it. If the block fails, even later, all is put back."""
    with taking_turn(path):
        policy, before, saved = load_policy(path), path.read_bytes(), False
        is_new = decision_log is not None and not decision_log.exists()

        def save() -> None:
            nonlocal saved
            policy.save(path)
            saved = True

        policy.log_decisions(decision_log)
        with policy._decision_log.file.turn() if decision_log else contextlib.nullcontext():
            is_new = is_new and not os.path.getsize(decision_log or "")
            try:
                yield policy, save
            except BaseException:
                if saved:
                    write_saved(path, before)
                if decision_log and is_new:
                    decision_log.unlink()
                raise
