"""Runs each C++ test case. IVBANDIT_SANITIZE=address,undefined or thread adds sanitizers."""

import os
import re

import pytest

from cpp.building import ROOT, build, catch2_package, installed_package, run
from ivbandit import _core

SOURCE = ROOT / "tests" / "cpp"
CASES = [
    name
    for path in sorted(SOURCE.glob("*.cpp"))
    for name in re.findall(r'TEST_CASE\("(.*?)"\)', path.read_text())
]


@pytest.fixture(scope="module")
def program():
    sanitize = os.environ.get("IVBANDIT_SANITIZE", "")
    folder = ROOT / "build" / f"tests-{sanitize.replace(',', '-') or 'plain'}"
    definitions = installed_package(), *catch2_package(), f"-DIVBANDIT_SANITIZE={sanitize}"
    return build(SOURCE, folder, *definitions) / "core_tests"


@pytest.mark.xdist_group("core")
@pytest.mark.parametrize("case", CASES)
def test_case(program, case):
    literal = re.sub(r"\W", r"\\\g<0>", case)  # Catch2 reads commas and brackets as a filter.
    assert re.search(r"All tests passed \(.* in 1 test case\)", run(program, literal))


@pytest.mark.xdist_group("core")
@pytest.mark.parametrize("variant", _core._usable)
def test_each_instruction_set_matches_plain_sums(program, variant, monkeypatch):
    monkeypatch.setenv("IVBANDIT_VARIANT", variant)
    assert re.search(r"All tests passed \(.* in 2 test cases\)", run(program, "*ragged size"))
