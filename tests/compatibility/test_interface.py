"""Programs that were written against a release keep working. `pin.py` wrote the records."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from compatibility import interface, published

HERE = Path(__file__).parent
every_release = pytest.mark.parametrize(
    "release", sorted(HERE.glob("release-*")), ids=lambda folder: folder.name
)


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def still_takes(old, new):
    """Old positional arguments keep their places, old keywords stay, and new ones are optional."""
    if old is None or new is None:
        return old is None
    needed = {item for item in old if "=" not in item}  # These may have gained a default.
    new = [name if (name := item.partition("=")[0]) in needed else item for item in new]
    positional = [item for item in old if item[0] != "*"]
    return (
        new[: len(positional)] == positional
        and set(old) <= set(new)
        and all("=" in item for item in set(new) - set(old))
    )


@pytest.mark.parametrize(
    ("new", "holds"),
    [
        (["a", "b=1", "c=2", "*d=3", "*e=4"], True),
        (["a=0", "b=1", "*d=3"], True),
        (["b=1", "a", "*d=3"], False),
        (["a", "b=2", "*d=3"], False),
        (["a", "b=1"], False),
        (["a", "b=1", "*d=3", "*e"], False),
    ],
)
def test_the_comparison_of_signatures(new, holds):
    assert still_takes(["a", "b=1", "*d=3"], new) == holds


@every_release
def test_python_names_and_signatures_stay(release):
    old, new = read(release / "python.json"), interface.python_names()
    divels = "ivbandit.DIVELS.__init__"  # The changelog has the upgrade step for these defaults.
    corrected = {"eta1=1.0": "eta1=None", "eta2=1.0": "eta2=None"}
    old[divels] = [corrected.get(item, item) for item in old[divels]]
    assert [name for name in old if name not in new or not still_takes(old[name], new[name])] == []


@every_release
def test_flags_stay_and_new_ones_are_optional(release):
    old, new = read(release / "command.json"), interface.command_flags()
    kept = {
        flag: 1 if needed else 3 for flag, (_, _, needed) in old.items()
    }  # It may be optional now.
    assert [flag for flag, n in kept.items() if new.get(flag, [])[:n] != old[flag][:n]] == []
    commands = {flag.rpartition(" ")[0] for flag in old}
    added = (flag for flag in new.keys() - old.keys() if flag.rpartition(" ")[0] in commands)
    assert [flag for flag in added if new[flag][-1]] == []


@pytest.mark.parametrize("name", published.RUNS)
def test_the_published_policies_decide_as_they_did(name):
    expected, found = read(HERE / "published.json")[name], published.decisions(name)
    assert found["arms"] == expected["arms"]
    assert_allclose(found["probabilities"], expected["probabilities"], rtol=1e-6)
    assert_allclose(found["widths"], expected["widths"], rtol=1e-6)
