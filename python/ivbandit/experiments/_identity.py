"""Says what a cell is: in words for its table, and as a digest that notices any change."""

import contextlib
import dis
import functools
import hashlib
import inspect
import io
import os
import pickle
import re
import sys
import sysconfig
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ivbandit import _core, _settings
from ivbandit.envs import World
from ivbandit.experiments._experiment import Cell
from ivbandit.policies import Policy
from ivbandit.simulation import WholeRun
from ivbandit.workers import build

INSTALLED = tuple(map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")))
_GLOBAL_GENERATOR = np.random.mtrand._rand  # SciPy's distributions hold it, used or not.
_FILE_NAME = re.compile(r".{1,1024}\.\w{1,8}")
_BY_NAME = {"globals", "eval", "exec", "modules", "__import__", "import_module", "run_path"}
_DEFINITIONS = (
    types.FunctionType,
    types.ModuleType,
    type,
    int,
    float,
    str,
    tuple,
    list,
    dict,
    np.ndarray,
)


def describe(item: Any) -> str:
    if isinstance(item, Policy):
        return item._describe()
    if isinstance(item, WholeRun):
        return f"WholeRun({describe(item.function)})"
    if isinstance(item, functools.partial):
        keywords = (f"{name}={describe(value)}" for name, value in item.keywords.items())
        return f"{describe(item.func)}({', '.join([*map(describe, item.args), *keywords])})"
    if hasattr(item, "__qualname__"):
        return str(item.__qualname__)
    if " at 0x" not in (text := repr(item)):
        return text
    own = getattr(item, "__dict__", {})
    plain = {name: value for name, value in own.items() if isinstance(value, int | float | str)}
    return _settings.describe(item, plain)


def digest(cell: Cell, seed: int) -> str:
    """Of all that decides a run's result. Names play no part, and nor does the number of runs."""
    pickler = _ByContent(file := io.BytesIO(), protocol=5)
    try:
        # A run gives the cell's own policy a new seed, and no open decisions.
        policy = cell.policy._fresh(0) if isinstance(cell.policy, Policy) else cell.policy
        pickler.dump([build(), seed, cell.checkpoints.tolist(), cell.delay, cell.world, policy])
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{cell!r} cannot be stored, as a change to it would go unnoticed: {error}"
        ) from None
    return hashlib.sha256(file.getvalue()).hexdigest()


class _ByContent(pickle.Pickler):
    """Never unpickled. A user's function or class stands for its code and the values it reads."""

    def persistent_id(self, item: Any) -> Any:
        """Stands in for what differs from process to process, and adds the content of files."""
        if isinstance(item, set | frozenset):
            return sorted(item, key=repr)
        if (
            isinstance(item, str | Path)
            and _FILE_NAME.fullmatch(str(item))
            and os.path.isfile(item)
        ):
            with open(item, "rb") as file:  # Code that names a file may well read it.
                return [os.fsencode(item), hashlib.file_digest(file, "sha256").digest()]
        return "NumPy's global generator" if item is _GLOBAL_GENERATOR else None

    def reducer_override(self, item: Any) -> Any:
        content = _content(item)
        # As the state, the content may refer back to the item.
        return NotImplemented if content is None else (list, (), [content])


def _content(item: Any) -> Any:
    """None for what pickle takes by its content already."""
    if isinstance(item, Policy) and item._has_core:
        return type(item), _core.to_bytes(item._core), item._own_attributes()
    if isinstance(item, World) and _is_installed(type(item)):
        return repr(item)
    if isinstance(item, types.FunctionType):
        if _is_installed(item):
            return _release_of(item.__module__), item.__qualname__, item.__closure__
        given = item.__defaults__, item.__kwdefaults__, item.__closure__, vars(item)
        return item.__code__, given, dict(_read_by(item.__code__, item.__globals__))
    if isinstance(item, type):
        own = {name: part for name, part in vars(item).items() if _is_content(name, part)}
        return None if _is_installed(item) else (item.__bases__, own)
    if isinstance(item, types.ModuleType):
        own = {name: part for name, part in vars(item).items() if not name.startswith("__")}
        return _release_of(item.__name__) if _is_installed(item) else own
    if isinstance(item, types.CodeType):
        return item.co_code, item.co_consts, " ".join(item.co_names)
    if isinstance(item, types.CellType):
        return [item.cell_contents]
    if isinstance(item, functools.cached_property):
        return item.func
    if isinstance(item, property):
        return item.fget, item.fset
    if inspect.getattr_static(item, "py_func", None) and hasattr(item, "targetoptions"):
        return (
            item.py_func,
            item.targetoptions,
        )  # Numba's options, such as fastmath, change results.
    return inspect.getattr_static(item, "__wrapped__", None) and item.__wrapped__


def _release_of(module: str | None) -> str:
    package = sys.modules.get((module or "").partition(".")[0])
    return f"{module} {getattr(package, '__dict__', {}).get('__version__')}"


def _is_installed(item: Any) -> bool:
    name = item.__name__ if isinstance(item, types.ModuleType) else item.__module__ or ""
    if name.partition(".")[0] in ("ivbandit", *sys.builtin_module_names):
        return True
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name != "__main__" and (file.startswith(INSTALLED) or _has_record(name))


def _has_record(module: str) -> bool:
    """Whether an installer put the package in a folder of its own, as `pip --target` does."""
    name = module.partition(".")[0]
    folders = getattr(sys.modules.get(name), "__dict__", {}).get("__path__", ())
    return any(any(Path(folder).parent.glob(f"{name}-*.dist-info")) for folder in folders)


def _is_content(name: str, part: Any) -> bool:
    """Leaves out what Python keeps in a class for its own use."""
    if isinstance(part, types.FunctionType):
        return True
    return not name.startswith(("__", "_abc_")) and not isinstance(part, types.MemberDescriptorType)


def _read_by(code: types.CodeType, namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The globals that the code reads, and the modules that it imports as it runs."""
    if _BY_NAME.intersection(code.co_names):
        yield from _all_in_reach(code, namespace)
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for index, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval, namespace.get(step.argval)
        elif step.opname == "IMPORT_NAME":
            level, names = steps[index - 2].argval, steps[index - 1].argval
            with contextlib.suppress(ImportError):
                yield f"import {index}", __import__(step.argval, namespace, None, names, level)
        elif isinstance(step.argval, types.CodeType):
            inner = _read_by(step.argval, namespace)
            yield from ((f"{index} {name}", value) for name, value in inner)


def _all_in_reach(code: types.CodeType, namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Code that looks things up by name could read any global, and import any file near its own."""
    for name, value in namespace.items():
        if isinstance(value, _DEFINITIONS) and not name.startswith("__"):
            yield name, value
    if (file := Path(code.co_filename)).is_file():
        folders = [file.parent]
        for folder in folders:
            folders += sorted(each.parent for each in folder.glob("*/__init__.py"))
            for each in sorted(folder.glob("*.py")):
                yield str(each.relative_to(file.parent)), each.read_bytes()
