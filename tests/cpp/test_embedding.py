"""Builds a program in each of the three ways, and continues Python's policies in C++.

A build takes minutes, so each way has one program, and each program one way.
"""

import re
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ivbandit as ivb
from cpp.building import ROOT, build, eigen_package, installed_package, run
from policies.catalogue import POLICIES

EXAMPLE = ROOT / "cpp" / "examples" / "embed"
KEPT = ROOT / "build" / "embedding"  # So that a second run of the tests compiles nothing.


one_build = pytest.mark.xdist_group("embed")


def demonstrates(folder):
    rates = dict(re.findall(r"(\w+) +click rate (.*)", run(folder / "embed")))
    assert set(rates) == {name for name in POLICIES if "-" not in name}
    learnt = {name for name in rates if float(rates[name]) > float(rates["Uniform"]) + 0.1}
    assert learnt >= set(rates) - {"Uniform", "DIVELS"}  # DIVELS needs more rounds than these.


def serves(folder, path):
    ivb.IVBandit().save(path)
    clicks, visits = map(int, re.findall(r"\d+", run(folder / "serve", path)))
    assert visits == 300
    assert clicks > 240


@pytest.fixture(scope="module")
def embedded():
    found = f"-DIVBANDIT_SOURCE={ROOT}", eigen_package()
    return build(EXAMPLE, KEPT / "subdirectory", *found, target="embed")


@one_build
def test_as_a_subdirectory(embedded, tmp_path):
    demonstrates(embedded)
    run("cmake", "--install", embedded, "--prefix", tmp_path)
    assert not list(tmp_path.iterdir())


def test_from_a_cmake_install_without_python(tmp_path):
    without_python, prefix = "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON", KEPT / "prefix"
    build(ROOT, KEPT / "library", eigen_package(), without_python)
    run("cmake", "--install", KEPT / "library", "--prefix", prefix)
    found = f"-DCMAKE_PREFIX_PATH={prefix}", eigen_package()
    serves(build(EXAMPLE, KEPT / "prefixed", *found, target="serve"), tmp_path / "policy.ivb")


def serve(policy, rounds, seed, waiting):
    """Plays with late rewards. Returns the requests, and the answers that they got."""
    rng, requests, answers = np.random.default_rng(seed), [], []
    for z, e in rng.normal(size=(rounds, 2)).tolist():
        decision = policy.choose([z + e], 3, instrument=[z])
        requests.append(f"choose {z + e!r} {z!r}")
        answers.append(decision[:3])
        waiting.append((decision.id, float((decision.arm - 1) * (z + e) + e > 0)))
        while waiting and rng.random() < 0.5:
            id, reward = waiting.pop(rng.integers(len(waiting)))
            policy.observe(id, reward)
            requests.append(f"observe {id} {reward}")
    return requests, np.array(answers)


@one_build
@pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")
@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_from_python_goes_on_identically(embedded, tmp_path, name):
    policy, path, waiting = POLICIES[name](), tmp_path / "policy.ivb", []
    serve(policy, 35, 0, waiting)
    policy.save(path)
    requests, expected = serve(policy, 40, 1, waiting)
    text = "\n".join(["observe 999 1", *requests, "save"])
    refusal, *lines = run(embedded / "embed", path, input=text).splitlines()
    assert "unknown decision id 999" in refusal
    found = np.array([line.split() for line in lines], float)
    assert_array_equal(found, expected)
    assert (ivb.load(path).observed, ivb.load(path).epoch) == (policy.observed, policy.epoch)


def test_the_guides_program_from_the_wheel(tmp_path):
    """docs/cpp.md, with its C++ blocks joined and its Python block run first."""
    page = (ROOT / "docs" / "cpp.md").read_text(encoding="utf-8")

    def joined(language):
        return "\n".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))

    (source := KEPT / "guide").mkdir(parents=True, exist_ok=True)
    for path, text in {
        source / "CMakeLists.txt": joined("cmake"),
        source / "main.cpp": joined("cpp"),
    }.items():
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
    run(sys.executable, "-c", joined("python"), cwd=tmp_path)
    without_eigen = "-DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON"
    folder = build(source, source / "build", installed_package(), without_eigen)
    assert run(folder / "my_service", cwd=tmp_path) == joined("text")
