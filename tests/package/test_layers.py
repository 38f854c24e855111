"""Holds both languages to their order: a layer uses only itself and those before it."""

import ast
import graphlib
import importlib.util
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# The private modules at the top of the package, such as _core and _inputs, form one layer.
PRIVATE = "private modules"
# The top of each tree, ivbandit/__init__.py or ivbandit.hpp, gathers the layers before it.
FRONT = "front"

PYTHON_LAYERS = [PRIVATE, "kernels", "regression", "theory", "explore", "epochs", "policies"]
PYTHON_LAYERS += ["envs", "simulation", "workers", "tables", "findings", "experiments", "plotting"]
PYTHON_LAYERS += ["report", "logs", "deployment", "cli", "__main__", FRONT]
CPP_LAYERS = ["base", "linalg", "data", "kernels", "model", "evidence", "learning", "estimators"]
CPP_LAYERS += ["explore", "policies"]
CPP_LAYERS += ["inference", "envs", "simulation", "saving", "units", FRONT, "serving"]
# An explorer is a pure function of scores, so it may know nothing of models.
CPP_RESTRICTIONS = {"explore": {"base", "data", "explore"}}

# These import by name as they run.
COMPUTED_IMPORTS = {
    "ivbandit",  # No module imports it, so what it loads when first asked closes no circle.
    "ivbandit.experiments._identity",  # It follows the imports of users' code.
    "ivbandit.experiments._user_code",  # It imports the module that a TOML file names.
}


def violations(uses, layer_of, layers, restrictions):
    """`uses` maps each module or header to those that it imports or includes."""
    found = []
    for user, used in sorted(uses.items()):
        if (layer := layer_of(user)) not in layers:
            found.append(f"{user} is in no listed layer")
            continue
        allowed = restrictions.get(layer, layers[: layers.index(layer) + 1])
        found += [
            f"{user} may not use {name}" for name in sorted(used) if layer_of(name) not in allowed
        ]
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        found.append(f"cycle among {', '.join(sorted(set(error.args[1])))}")
    return found


def python_layer(module):
    if module == "ivbandit":
        return FRONT
    topic = module.split(".")[1]
    return PRIVATE if topic.startswith("_") and topic != "__main__" else topic


def names_used(tree, package):
    """The dotted names that a module imports, at any depth, or reaches as `ivbandit.name`."""
    fronts = {"ivbandit"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
            fronts |= {alias.asname for alias in node.names if alias.name == "ivbandit"}
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) in fronts:
            yield f"ivbandit.{node.attr}"


def imports_by_computed_name(tree):
    calls = (ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call))
    return any(call.endswith(("import_module", "__import__", "resolve_name")) for call in calls)


def python_violations(root):
    sources = [
        (path, ".".join(("ivbandit", *path.relative_to(root).with_suffix("").parts)))
        for path in sorted([*root.rglob("*.py"), *root.rglob("*.pyi")])
    ]
    uses, found = {name.removesuffix(".__init__"): set() for _, name in sources}, []
    for path, full_name in sources:
        module, tree = full_name.removesuffix(".__init__"), ast.parse(path.read_bytes())
        for name in names_used(tree, package=full_name.rpartition(".")[0]):
            while name and name not in uses:  # What is no module belongs to the one that holds it.
                name = name.rpartition(".")[0]
            uses[module] |= {name} - {"", module}
        if imports_by_computed_name(tree) and module not in COMPUTED_IMPORTS:
            found.append(f"{module} imports by a computed name")
    return found + violations(uses, python_layer, PYTHON_LAYERS, {})


def cpp_layer(header):
    return header.partition("/")[0] if "/" in header else FRONT


def cpp_violations(root):
    uses, found = {}, []
    for path in sorted([*root.rglob("*.hpp"), *root.rglob("*.inc")]):
        header, text = path.relative_to(root).as_posix(), path.read_text(encoding="utf-8")
        uses[header] = set()
        for mark, name in re.findall(r'^\s*#\s*include\s*(["<])(.+?)[">]', text, re.MULTILINE):
            if name.startswith("ivbandit/") and ".." not in name:
                uses[header].add(name.removeprefix("ivbandit/"))
            elif mark == '"' or ".." in name:
                found.append(f"{header} must give the whole path of {name}")
    return found + violations(uses, cpp_layer, CPP_LAYERS, CPP_RESTRICTIONS)


def test_python_keeps_its_order():
    assert (ROOT / "python/ivbandit/__init__.py").exists()
    assert python_violations(ROOT / "python/ivbandit") == []


def test_cpp_keeps_its_order():
    assert (ROOT / "cpp/include/ivbandit/ivbandit.hpp").exists()
    assert cpp_violations(ROOT / "cpp/include/ivbandit") == []


def tree_of(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


UPWARDS = "ivbandit.tables.a may not use ivbandit.plotting"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cli/a.py": "from ivbandit import plotting"}, []),
        ({"cli/a.py": "from ivbandit import load"}, ["ivbandit.cli.a may not use ivbandit"]),
        ({"tables/a.py": "import ivbandit.plotting"}, [UPWARDS]),
        ({"tables/a.py": "def f():\n from ivbandit import plotting"}, [UPWARDS]),
        ({"tables/a.py": "if TYPE_CHECKING:\n from ..plotting import regret"}, [UPWARDS]),
        (
            {"tables/a.py": "import ivbandit as ivb\nivb.plotting.regret"},
            ["ivbandit.tables.a may not use ivbandit", UPWARDS],
        ),
        (
            {"tables/a.py": "importlib.import_module('ivbandit.plotting')"},
            ["ivbandit.tables.a imports by a computed name"],
        ),
        (
            {
                "tables/__init__.py": "from .a import f",
                "tables/a.py": "from ivbandit.tables import g",
            },
            ["cycle among ivbandit.tables, ivbandit.tables.a"],
        ),
        ({"novel/a.py": ""}, ["ivbandit.novel.a is in no listed layer"]),
    ],
)
def test_what_the_python_check_notices(tmp_path, files, expected):
    files = {"__init__.py": "", "plotting/__init__.py": "", **files}
    assert python_violations(tree_of(tmp_path, files)) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"explore/a.hpp": '#include <cmath>\n#include "ivbandit/data/b.hpp"'}, []),
        ({"base/a.hpp": "#include <ivbandit/data/b.hpp>"}, ["base/a.hpp may not use data/b.hpp"]),
        (
            {"explore/a.hpp": '#include "ivbandit/linalg/b.hpp"'},
            ["explore/a.hpp may not use linalg/b.hpp"],
        ),
        (
            {"base/a.hpp": '#include "../data/b.hpp"'},
            ["base/a.hpp must give the whole path of ../data/b.hpp"],
        ),
        (
            {
                "data/a.hpp": '#include "ivbandit/data/b.hpp"',
                "data/b.hpp": '#include "ivbandit/data/a.hpp"',
            },
            ["cycle among data/a.hpp, data/b.hpp"],
        ),
        ({"novel/a.hpp": ""}, ["novel/a.hpp is in no listed layer"]),
    ],
)
def test_what_the_cpp_check_notices(tmp_path, files, expected):
    assert cpp_violations(tree_of(tmp_path, files)) == expected
