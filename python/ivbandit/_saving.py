"""Saving and loading. The core reads and writes the format; this only finds the Python class."""

import abc
import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

from ivbandit import _core
from ivbandit._addresses import is_address, without_password

PathLike = str | os.PathLike[str]

_SQLITE = b"SQLite format 3\0"


class Saveable(abc.ABC):
    """A wrapper whose whole state is in a core object."""

    _kinds: ClassVar[dict[str, type["Saveable"]]] = {}

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("ivbandit."):
            Saveable._kinds[cls.__name__] = cls

    def save(self, path: PathLike) -> None:
        """Writes the fitted model to a file, which :func:`load` and the C++ library can read.

        A crash during the call leaves the old file whole.

        Args:
            path: The file to write. It may replace a saved policy or model, and nothing else.
        """
        write_saved(path, self._to_bytes())

    @abc.abstractmethod
    def _to_bytes(self) -> bytes: ...

    @abc.abstractmethod
    def _restore(self, core: Any) -> Self:
        """Fills in an object that has not been initialised."""


@contextlib.contextmanager
def replacing(path: PathLike, beginning: bytes, source: PathLike = "") -> Iterator[Path]:
    """Yields a draft to write, which takes the file's place only if all goes well.

    It replaces only a file of its own kind, which has that beginning, and keeps its permissions.
    A new file has no permission that the source of its content lacks.
    """
    draft = _draft_for(path, beginning, source)
    try:
        yield draft
        _core.move_into_place(os.fsencode(draft), os.fsencode(Path(path).resolve()))
    finally:
        draft.unlink(missing_ok=True)


def require_replaceable(path: PathLike | None, beginning: bytes) -> None:
    """For a command that should fail before it has done any work, or written anything else."""
    if path is not None and Path(path).exists():
        _draft_for(path, beginning, "").unlink()


def _draft_for(path: PathLike, beginning: bytes, source: PathLike) -> Path:
    if is_address(path):
        raise ValueError("an output must be a file, and not an address")
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        name = _core.start_draft(os.fsencode(target), beginning, os.fsencode(source))
    except FileExistsError:
        raise holds_other_data(path) from None
    return Path(os.fsdecode(name))


def holds_other_data(path: PathLike) -> FileExistsError:
    reason = "writing would destroy the other data that it holds; remove it, or choose another name"
    return FileExistsError(errno.EEXIST, reason, os.fspath(path))


def write_saved(path: PathLike, saved: bytes, source: PathLike = "") -> None:
    if not (folder := Path(path).resolve().parent).is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(folder))
    with replacing(path, _core.SAVED_BEGINNING, source) as draft:
        draft.write_bytes(saved)


def sync(path: Path) -> None:
    """Makes a file's content and its name survive a power cut."""
    _core.sync_file(os.fsencode(path))


def sync_name(path: Path) -> None:
    """The same for its name alone, where the system allows that."""
    _core.flush_name(os.fsencode(path))


def is_database(path: PathLike) -> bool:
    """Whether it is an SQLite file or a server's address, as a deployment is.

    To close a file would drop this process's locks on it, so one that has a log is not opened.
    """
    if is_address(path) or Path(f"{Path(path).resolve()}-wal").exists():
        return True
    with open(path, "rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def load(path: PathLike) -> Any:
    """Reads a policy or a model from a file that its ``save`` method wrote.

    Loading runs no code from the file. A loaded policy makes the decisions that the saved one would
    have made, and still takes rewards for its open decisions.

    Args:
        path: The file to read. It may come from Python or from C++.

    Returns:
        The policy or the model, as an instance of its built-in class.

    Raises:
        ValueError: If the file is damaged or of another kind. Open a deployment with
            :class:`Deployment` instead.

    Example:
        >>> import ivbandit as ivb
        >>> policy = ivb.IVBandit()
        >>> decision = policy.choose([0.3], 2)
        >>> policy.save("policy.ivb")
        >>> loaded = ivb.load("policy.ivb")
        >>> loaded.observe(decision.id, 1.0)
        >>> loaded
        <IVBandit: 1 decisions, 1 rewards>
    """
    if is_database(path):
        shown = without_password(os.fspath(path))
        raise ValueError(f"{shown} is a database; open a deployment with Deployment(path)")
    try:
        return from_bytes(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def from_bytes(saved: bytes) -> Any:
    core = _core.from_bytes(saved)
    return object.__new__(Saveable._kinds[type(core).__name__])._restore(core)


def load_policy(path: PathLike) -> Any:
    loaded = load(path)
    if not hasattr(loaded, "choose"):
        raise ValueError(f"{os.fspath(path)} holds a {type(loaded).__name__}, not a policy")
    return loaded
