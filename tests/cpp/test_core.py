"""Runs each C++ test case. IVBANDIT_SANITIZE=address,undefined or thread adds sanitizers."""

import os
import re

import pytest

from cpp.building import ROOT, build, installed_package, run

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
    return (
        build(SOURCE, folder, installed_package(), f"-DIVBANDIT_SANITIZE={sanitize}") / "core_tests"
    )


@pytest.mark.xdist_group("core")
@pytest.mark.parametrize("case", CASES)
def test_case(program, case):
    assert "1 good, 0 bad" in run(program, case)
