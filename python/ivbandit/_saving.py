"""Saving and loading. The core reads and writes the format; this only finds the Python class."""

import abc
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

from ivbandit import _core

PathLike = str | os.PathLike[str]


class Saveable(abc.ABC):
    """A wrapper whose whole state is in a core object."""

    _kinds: ClassVar[dict[str, type["Saveable"]]] = {}

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("ivbandit."):
            Saveable._kinds[cls.__name__] = cls

    def save(self, path: PathLike) -> None:
        """Writes a file that `ivbandit.load` and C++ can read. A crash leaves the old one whole."""
        if code := _core.replace_file(os.fsencode(path), self._to_bytes()):
            raise OSError(code, os.strerror(code), os.fspath(path))

    @abc.abstractmethod
    def _to_bytes(self) -> bytes: ...

    @abc.abstractmethod
    def _restore(self, core: Any) -> Self:
        """Fills in an object that has not been initialised."""


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a draft to write, which takes the file's place only if all goes well."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: PathLike) -> Any:
    """The policy or model in a file that `save` wrote. Loading runs no code from the file."""
    try:
        core = _core.from_bytes(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
    return object.__new__(Saveable._kinds[type(core).__name__])._restore(core)


def load_policy(path: PathLike) -> Any:
    loaded = load(path)
    if not hasattr(loaded, "choose"):
        raise ValueError(f"{os.fspath(path)} holds a {type(loaded).__name__}, not a policy")
    return loaded
