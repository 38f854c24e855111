import copy
import os
import pickle
import struct
import subprocess
import sys
import time
import zlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import ivbandit as ivb
from ivbandit.kernels import RBF, Delta, Linear, Matern
from policies.catalogue import ACTIONS, POLICIES, play
from reference import file_format


@pytest.fixture
def path(tmp_path):
    return tmp_path / "polícy.ivb"


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize("rounds", [0, 1, 37, 150])
def test_a_break_changes_no_decision(path, rng, name, rounds):
    policy = POLICIES[name](seed=3, labels=["a", "b", "ç"])
    if rounds == 37 and name != "OFULIV":  # It takes no log.
        policy.warm_start(
            *rng.normal(size=(2, 50, 2)), rng.integers(2, size=50), rng.normal(size=50)
        )
    play(policy, rounds)
    waiting = [policy.choose([0, 1], ACTIONS, [1, 0]).id for _ in range(min(rounds, 3))]
    policy.save(path)
    twins = [ivb.load(path), pickle.loads(pickle.dumps(policy)), copy.deepcopy(policy)]
    outcomes = []
    for each in (policy, *twins):
        assert type(each) is type(policy)
        each.observe_batch(waiting, np.ones(len(waiting)))
        outcomes.append(play(each, 70, seed=1))
        assert each.choose([0, 1], ACTIONS, [1, 0]).label in "abç"
    for outcome in outcomes[1:]:
        assert_array_equal(outcome, outcomes[0])


@pytest.mark.parametrize(
    "model",
    [
        ivb.DualIV(),
        ivb.DualIV(2.0 * Matern(1.5, [1, 2]) + Linear() * Delta().on([1]), RBF(), 0.1, 0.1),
        ivb.KernelGLM(RBF(), "poisson", ridge=2),
    ],
)
def test_a_model_comes_back_whole(path, rng, model):
    X = pd.DataFrame({"a": rng.normal(size=80), "b": rng.integers(2, size=80)})
    y = rng.poisson(2, size=80)
    model.fit(X, y).save(path)
    loaded = ivb.load(path)
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict(X[["b", "a"]]), model.predict(X))
    if isinstance(model, ivb.DualIV):
        assert_array_equal(*(m.partial_fit(X[:9], y[:9]).predict(X, True) for m in (model, loaded)))


def test_the_header_is_as_documented(path):
    ivb.Uniform().save(path)
    data = path.read_bytes()
    assert struct.unpack("<8sQQQ", data[:32]) == (
        b"IVBANDIT",
        3,
        len(data) - 32,
        zlib.crc32(data[32:]),
    )


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[:20], "cut off"),
        (lambda data: data[:-1], "cut off"),
        (lambda data: data + b"\n", "corrupted"),
        (lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:], "corrupted"),
        (lambda data: data[:8] + b"\x07" + data[9:], "version 7, newer .* upgrade"),
        (lambda data: pickle.dumps(data), "not an ivbandit file"),
    ],
)
def test_a_damaged_file_gets_a_clear_error(path, damage, words):
    ivb.IVBandit().save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"{path.name}: .*{words}"):
        ivb.load(path)


@pytest.mark.parametrize("name", POLICIES)
def test_the_payload_is_as_documented(name):
    play(policy := POLICIES[name](seed=2**64 - 1, labels=["a", "b", "ç"]), 20)
    sections = file_format.read(data := policy._to_bytes())
    assert sections["kind"] == (1, {"name": type(policy).__name__})
    assert sections["options"][1]["labels"] == ["a", "b", "ç"]
    assert file_format.write(sections) == data


def test_sections_and_fields_may_come_in_any_order(path):
    play(policy := ivb.IVBandit(), 20)
    sections = reversed(file_format.read(policy._to_bytes()).items())
    turned = {
        name: (version, dict(reversed(fields.items()))) for name, (version, fields) in sections
    }
    path.write_bytes(file_format.write(turned))
    assert ivb.load(path)._to_bytes() == policy._to_bytes()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda file: file | {"ledger": (2, {})},
            "section 'ledger' has version 2, newer .* upgrade",
        ),
        (lambda file: file | {"journal": (1, {})}, "a section that this ivbandit does not know"),
        (lambda file: file | {"kind": (1, {"name": "GKBUCB", "more": 1})}, "corrupted"),
        (lambda file: {name: file[name] for name in file if name != "effects"}, "corrupted"),
    ],
)
def test_nothing_in_a_file_is_passed_over(path, change, words):
    path.write_bytes(file_format.write(change(file_format.read(ivb.GKBUCB()._to_bytes()))))
    with pytest.raises(ValueError, match=words):
        ivb.load(path)


def test_a_file_holds_no_scores_or_features_of_the_arms_on_offer(rng):
    def size(arms):
        policy = ivb.GKBUCB(RBF(3.0))
        for _ in range(30):
            policy.observe(policy.choose(None, np.linspace(0, 1, arms)).id, rng.integers(2))
        return len(policy._to_bytes())

    assert size(5000) < size(5) + 2000


def test_file_errors_are_pythons_own(path):
    with pytest.raises(FileNotFoundError):
        ivb.load(path)
    with pytest.raises(FileNotFoundError):
        ivb.Uniform().save(path / "inside")


def test_a_kill_during_a_save_leaves_a_whole_file(path):
    code = """
import sys, ivbandit as ivb
policy = ivb.Uniform()
policy.choose_batch(None, 8, size=50_000)
while True:
    policy.save(sys.argv[1])
    print(flush=True)
"""
    for delay in (0.003, 0.021, 0.047):
        with subprocess.Popen(
            [sys.executable, "-c", code, os.fspath(path)], stdout=subprocess.PIPE
        ) as child:
            child.stdout.readline()
            time.sleep(delay)
            child.kill()
        assert ivb.load(path).pending == 50_000


@pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")
@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_loads_after_every_late_reward(name, rng):
    policy, waiting = POLICIES[name](), []
    for context in rng.normal(size=(120, 1)):
        waiting.append(policy.choose(context, 3, context + rng.normal()).id)
        while waiting and rng.random() < 0.5:
            policy.observe(waiting.pop(rng.integers(len(waiting))), rng.integers(2))
            policy = pickle.loads(pickle.dumps(policy))
    assert (policy.rounds, policy.pending) == (120, len(waiting))
