"""Finds the Python code that a TOML file names, here and in the workers that play it."""

import contextlib
import hashlib
import importlib
import sys
import threading
import traceback
import types
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ivbandit._names import unknown
from ivbandit.experiments._identity import INSTALLED

_LOADING = threading.RLock()  # A worker may unpickle two parts at once.
_NOT_THE_USERS = (*INSTALLED, str(Path(__file__).parents[1]))


@dataclass(frozen=True)
class Source:
    """A folder to import from, and perhaps a file in it. Unpickling one also loads it."""

    folder: str
    file: str = ""
    text: bytes = b""

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded, (self.folder, self.file, self.text)

    @property
    def module_name(self) -> str:
        """It follows the text, so that an edited file is never taken for one loaded before."""
        digest = hashlib.sha256(ascii(self.folder).encode() + self.text).hexdigest()
        return f"{self.file.removesuffix('.py').replace('.', '_')}_{digest[:16]}"

    def load(self) -> None:
        """Runs the text itself, once. Python's cached bytecode could miss a quick edit."""
        with _LOADING:
            if self.folder not in sys.path:
                sys.path.append(self.folder)  # Last, so that it hides no package that we need.
                importlib.invalidate_caches()
            if not self.file or (name := self.module_name) in sys.modules:
                return
            module = sys.modules[name] = types.ModuleType(name)
            module.__file__ = path = str(Path(self.folder, self.file))
            try:
                exec(compile(self.text, path, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[name]
                raise


class Finder:
    """Looks names up from the folder of one TOML file, and keeps the `sources` that it used."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self.sources: dict[Path, Source] = {}

    def find(self, reference: str) -> Any:
        """What "mine.py:name" or "my_module:name" stands for."""
        where, _, name = reference.rpartition(":")
        if not (where and name):
            raise ValueError(f'expected a type such as "mine.py:my_world", got {reference!r}')
        item: Any = self._module(where)
        for part in name.split("."):
            if not hasattr(item, part):
                public = [each for each in dir(item) if not each.startswith("_")]
                raise ValueError(f"{where}: {unknown('name', part, public)}")
            item = getattr(item, part)
        return item

    def _module(self, where: str) -> types.ModuleType:
        path = self._folder / (where if where.endswith(".py") else f"{where}.py")
        if path.is_file():
            if path not in self.sources:
                self.sources[path] = Source(str(path.parent), path.name, path.read_bytes())
            with explained(where):
                self.sources[path].load()
            return sys.modules[self.sources[path].module_name]
        if where.endswith(".py"):
            beside = [each.name for each in self._folder.glob("*.py")]
            raise ValueError(f"in {self._folder}: {unknown('file', where, beside)}")
        self.sources.setdefault(self._folder, Source(str(self._folder))).load()
        with explained(where):
            try:
                return importlib.import_module(where)
            except ModuleNotFoundError as error:
                if not f"{where}.".startswith(f"{error.name}."):
                    raise  # The module is there, and something that it imports is not.
        raise ValueError(f"the module {where!r} is neither in {self._folder} nor installed")


@contextlib.contextmanager
def explained(what: str) -> Iterator[None]:
    """Turns whatever the user's code raises into a ValueError of one line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(f"{what}: {explain(error)}") from error


def explain(error: BaseException) -> str:
    """An error from the user's own code gets its kind and its place, in place of a traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    files = (frame for frame in frames if frame.filename.endswith(".py"))
    own = [frame for frame in files if not frame.filename.startswith(_NOT_THE_USERS)]
    if not own:
        return str(error) or repr(error)
    place = f"{Path(own[-1].filename).name}, line {own[-1].lineno}"
    return f"{type(error).__name__}: {error} ({place})"


def _loaded(folder: str, file: str, text: bytes) -> Source:
    (source := Source(folder, file, text)).load()
    return source
