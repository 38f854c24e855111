"""Says what a cell is: in words for its table, and as a digest that notices any change."""

import hashlib
import io
import pickle
import sys
import sysconfig
import types
from collections.abc import Iterator
from typing import Any

import ivbandit
from ivbandit import _core
from ivbandit.envs import World
from ivbandit.experiments._experiment import Cell
from ivbandit.policies import Policy

_INSTALLED = tuple(map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")))


def build() -> str:
    """Results are bit-equal only within one version and instruction set."""
    return f"{ivbandit.__version__}+{_core.variant}"


def describe(item: Any) -> str:
    if isinstance(item, Policy):
        return item._describe()
    if hasattr(item, "__qualname__"):
        return str(item.__qualname__)
    text = repr(item)
    return type(item).__qualname__ if " at 0x" in text else text


def digest(cell: Cell, seed: int) -> str:
    """Of all that decides a run's result. Names play no part, and nor does the number of runs."""
    pickler = _ByContent(file := io.BytesIO(), protocol=5)
    try:
        pickler.dump([build(), seed, cell.checkpoints.tolist(), cell.world, cell.policy])
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{cell!r} cannot be stored, as a change to it would go unnoticed: {error}"
        ) from None
    return hashlib.sha256(file.getvalue()).hexdigest()


class _ByContent(pickle.Pickler):
    """Never unpickled. A user's function or class stands for its code and the values it reads."""

    def reducer_override(self, item: Any) -> Any:
        content: Any
        if isinstance(item, Policy):
            content = type(item), _core.to_bytes(item._core.fresh(0)), item._own_attributes()
        elif isinstance(item, World) and _is_installed(type(item)):
            content = repr(item)
        elif isinstance(item, types.FunctionType) and not _is_installed(item):
            read = {name: item.__globals__.get(name) for name in _names_in(item.__code__)}
            content = item.__code__, item.__defaults__, item.__kwdefaults__, item.__closure__, read
        elif isinstance(item, type) and not _is_installed(item):
            own = {name: part for name, part in vars(item).items() if _is_content(name, part)}
            content = item.__bases__, own
        elif isinstance(item, types.FunctionType):  # An installed one, perhaps with no public name.
            content = item.__module__, item.__qualname__, item.__closure__
        elif isinstance(item, types.CodeType):
            constants = [
                sorted(map(repr, c)) if type(c) is frozenset else c for c in item.co_consts
            ]
            content = item.co_code, constants, " ".join(item.co_names)
        elif isinstance(item, types.ModuleType):
            public = {name: part for name, part in vars(item).items() if name[:2] != "__"}
            content = item.__name__ if _is_installed(item) else public
        elif isinstance(item, types.CellType):
            content = item.cell_contents
        elif isinstance(item, staticmethod | classmethod | property):
            content = getattr(item, "__func__", None) or item.fget  # type: ignore[union-attr]
        else:
            return NotImplemented
        # As the state, content may refer back to the item.
        return list, (), [content]


def _is_installed(item: Any) -> bool:
    name = item.__name__ if isinstance(item, types.ModuleType) else item.__module__ or ""
    if name.partition(".")[0] in ("ivbandit", *sys.builtin_module_names):
        return True
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name != "__main__" and file.startswith(_INSTALLED)


def _is_content(name: str, part: Any) -> bool:
    """Leaves out what Python keeps in a class for its own use."""
    if isinstance(part, types.FunctionType):
        return True
    return not name.startswith(("__", "_abc_")) and not isinstance(part, types.MemberDescriptorType)


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)
