"""Every public name is in the reference, with its arguments and an example that runs."""

import dataclasses
import doctest
import importlib
import inspect
import pkgutil
import re
import typing
from pathlib import Path

import pytest

import ivbandit

PAGES = Path(__file__).resolve().parents[2] / "docs/reference/python"
MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.walk_packages(ivbandit.__path__, "ivbandit.")
    if not module.name.startswith(("ivbandit._core", "ivbandit.__main__"))
]


def public_names():
    """All that some `__all__` lists, under its first name. The command has its own reference."""
    found = {}
    for module in [ivbandit, *MODULES]:
        if "._" not in module.__name__ and module.__name__ != "ivbandit.cli":
            for name in getattr(module, "__all__", ()):
                found.setdefault(getattr(module, name), f"{module.__name__}.{name}")
    return {name: item for item, name in found.items()}


def members(kind):
    """The public methods and properties that the package gives a class."""
    found = {}
    for base in reversed(kind.__mro__) if inspect.isclass(kind) else ():
        for name, member in vars(base).items() if base.__module__.startswith("ivbandit") else ():
            is_public = name[0] != "_" or name == "__call__"
            if is_public and (inspect.isroutine(member) or isinstance(member, property)):
                found[name] = unwrapped(member)
    return found


def unwrapped(member):
    return member.fget if isinstance(member, property) else inspect.unwrap(member)


def section(item, *titles):
    """The text under those headings of an item's own docstring."""
    pattern = rf"^(?:{'|'.join(titles)}):\n((?:    .*\n|\n)+)"
    return "".join(re.findall(pattern, inspect.cleandoc(item.__doc__ or "") + "\n", re.MULTILINE))


def entries(item, *titles):
    """The names that are described there."""
    return set(re.findall(r"^    \**(\w+): \S", section(item, *titles), re.MULTILINE))


def arguments(item):
    """For a class with fields, those. A class that only passes its arguments on has none."""
    if dataclasses.is_dataclass(item):
        names = [field.name for field in dataclasses.fields(item)]
    elif inspect.isclass(item) and issubclass(item, tuple):
        names = item._fields
    elif inspect.isclass(item):
        names = inspect.signature(item.__init__).parameters
        names = () if list(names) == ["self", "args", "kwargs"] else names
    else:
        names = inspect.signature(item).parameters
    return {name for name in names if name[0] != "_"} - {"self", "cls"}


def faults(item, is_property=False):
    if not (item.__doc__ or "").strip():
        return ["has no docstring"]
    if is_property or inspect.ismodule(item):
        return []
    expected = arguments(item)
    found = [f"does not describe {name}" for name in expected - entries(item, "Args", "Attributes")]
    found += [f"has no argument {name}" for name in entries(item, "Args") - expected]
    returns = inspect.isfunction(item) and item.__annotations__.get("return") not in (None, "None")
    if returns and not section(item, "Returns", "Yields"):
        found.append("does not say what it returns")
    return sorted(found)


def in_the_reference():
    """What the pages' directives show. A method is known by its function, wherever it is shown."""
    shown = set()
    for page in PAGES.glob("*.md"):
        module = None
        for directive, name, options in re.findall(
            r"^\.\. (\w+):: ([\w.]+).*\n((?:   :.*\n)*)", page.read_text("utf-8"), re.MULTILINE
        ):
            if directive.endswith("module"):
                module = name
                shown.add(importlib.import_module(name))
                continue
            shown.add(unwrapped(item := pkgutil.resolve_name(f"{module}:{name}")))
            for listed in re.findall(r"members:(.*)", options):
                names = re.findall(r"\w+", listed) or [key for key in vars(item) if key[0] != "_"]
                shown |= {member for key, member in members(item).items() if key in names}
    return shown


PUBLIC = public_names()
EXAMPLES = [
    test
    for module in [ivbandit, *MODULES]
    for test in doctest.DocTestFinder().find(module, globs={})
    if test.examples
]


def test_the_search_finds_the_interface():
    assert {"ivbandit.IVBandit", "ivbandit.logs.fit", "ivbandit.plotting.regret"} <= PUBLIC.keys()
    assert {"choose", "predict", "save", "rounds"} <= members(ivbandit.IVBandit).keys()
    assert "ivbandit.policies._choosing.Choosing.choose" in {test.name for test in EXAMPLES}


def test_every_public_name_is_in_the_reference():
    shown = in_the_reference()
    missing = [name for name, item in PUBLIC.items() if unwrapped(item) not in shown]
    for name, item in PUBLIC.items():
        missing += [f"{name}.{key}" for key, member in members(item).items() if member not in shown]
    assert missing == []


def test_every_page_is_in_the_contents():
    listed = re.search(r"```{toctree}\n(.*?)```", (PAGES / "index.md").read_text("utf-8"), re.S)[1]
    assert {page.stem for page in PAGES.glob("*.md")} - set(listed.split()) == {"index"}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented(name):
    item = PUBLIC[name]
    found = [f"{name} {fault}" for fault in faults(item)]
    if ">>> " not in section(item, "Example", "Examples"):
        found.append(f"{name} has no example")
    for key, member in members(item).items():
        is_property = isinstance(inspect.getattr_static(item, key), property)
        found += [f"{name}.{key} {fault}" for fault in faults(member, is_property)]
    assert found == []


def test_the_shared_options_are_described_once_and_linked():
    takers = []
    for item in filter(callable, PUBLIC.values()):
        function = item.__init__ if inspect.isclass(item) else item
        for options in typing.get_args(getattr(function, "__annotations__", {}).get("options")):
            assert entries(ivbandit.Policy, "Keyword Args") == options.__annotations__.keys()
            assert ":class:`~ivbandit.Policy`" in section(item, "Args")
            takers.append(item)
    assert ivbandit.IVBandit in takers


def test_what_the_check_of_a_docstring_notices():
    def scale(x, *, by, **options) -> float:
        """Scales x.

        Args:
            x: A number.
                by: This line only continues the last.
            times: The factor.
        """

    assert faults(scale) == [
        "does not describe by",
        "does not describe options",
        "does not say what it returns",
        "has no argument times",
    ]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_runs(example, tmp_path, monkeypatch):
    """Each starts with no names, as it does for a reader who copies it."""
    monkeypatch.chdir(tmp_path)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(example, out=report.append).failed, "".join(report)
