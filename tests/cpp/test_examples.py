"""Runs the C++ examples and guides, and continues Python's policies in C++."""

import re
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ivbandit as ivb
from cpp.building import native_tests, run
from cpp.programs import GUIDES, ROOT, TUTORIAL, blocks
from policies.catalogue import POLICIES, WITHOUT_POSTERIOR

pytestmark = pytest.mark.xdist_group("core")


def example(name, *arguments, **options):
    return run(native_tests(), "--program", name, *arguments, **options)


def test_every_policy_learns_behind_a_lock():
    rates = dict(re.findall(r"(\w+) +click rate (.*)", example("embed")))
    assert set(rates) == {name for name in POLICIES if "-" not in name}
    learnt = {name for name in rates if float(rates[name]) > float(rates["Uniform"]) + 0.1}
    # DIVELS needs more rounds than these, and no baseline has a slope for each arm.
    assert learnt >= set(rates) - set(WITHOUT_POSTERIOR)


def test_the_service_learns_as_two_threads_serve(tmp_path):
    ivb.IVBandit().save(path := tmp_path / "policy.ivb")
    clicks, visits = map(int, re.findall(r"\d+", example("serve", path)))
    assert visits == 300
    assert clicks > 240


def test_no_other_page_has_code_to_compile():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    compiled = [page for page in pages if blocks(page, "cpp") or blocks(page, "cmake")]
    assert compiled == [TUTORIAL]


@pytest.mark.parametrize("name", GUIDES)
def test_a_guide_prints_what_it_shows(name, tmp_path):
    run(sys.executable, "-c", blocks(GUIDES[name], "python"), cwd=tmp_path)
    assert example(name, cwd=tmp_path) == blocks(GUIDES[name], "text")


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


@pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")
@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_from_python_goes_on_identically(tmp_path, name):
    policy, path, waiting = POLICIES[name](), tmp_path / "policy.ivb", []
    serve(policy, 35, 0, waiting)
    policy.save(path)
    requests, expected = serve(policy, 40, 1, waiting)
    text = "\n".join(["observe 999 1", *requests, "save"])
    refusal, *lines = example("embed", path, input=text).splitlines()
    assert "unknown decision id 999" in refusal
    found = np.array([line.split() for line in lines], float)
    assert_array_equal(found, expected)
    assert (ivb.load(path).observed, ivb.load(path).epoch) == (policy.observed, policy.epoch)
