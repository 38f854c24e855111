"""Changes a saved policy, its decision log and an output together, or none of them."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from ivbandit._saving import load_policy, replacing
from ivbandit.policies import Policy


@contextlib.contextmanager
def taking_turn(path: Path) -> Iterator[None]:
    """Other commands on files in this folder wait. The file itself gets replaced."""
    with contextlib.ExitStack() as stack:
        if os.name == "posix":
            import fcntl

            folder = os.open(path.resolve().parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def updating(path: Path, decision_log: Path | None) -> Iterator[tuple[Policy, Callable[[], None]]]:
    """Yields the policy and what saves it. If the block fails, even later, all is put back."""
    with taking_turn(path):
        policy, before, saved = load_policy(path), path.read_bytes(), False
        logged = decision_log.stat().st_size if decision_log and decision_log.exists() else None

        def save() -> None:
            nonlocal saved
            policy.save(path)
            saved = True

        try:
            policy.log_decisions(decision_log)
            yield policy, save
        except BaseException:
            if saved:
                with replacing(path) as draft:
                    draft.write_bytes(before)
            if decision_log and logged is None:
                decision_log.unlink(missing_ok=True)
            elif decision_log and logged is not None and decision_log.stat().st_size > logged:
                os.truncate(decision_log, logged)
            raise
