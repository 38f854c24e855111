"""Every format version stays readable.

A folder holds files that one version wrote, and what each of them predicted. Never rewrite those of
a released version. For a new version, run this file with the new folder's name.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ivbandit as ivb
from policies.catalogue import ACTIONS, POLICIES, play

HERE = Path(__file__).parent


def predictions(item):
    return (
        item.predict([0.5, -1], ACTIONS) if isinstance(item, ivb.Policy) else item.predict(ACTIONS)
    )


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("version-*/*.ivb")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_an_old_file_opens_whole(path):
    item = ivb.load(path)
    expected = json.loads((path.parent / "predictions.json").read_text())[path.stem]
    assert_allclose(predictions(item), expected, rtol=1e-6)
    if isinstance(item, ivb.Policy):
        item.observe(12, 1)
        assert np.isfinite(play(item, 20)).all()
        assert (item.rounds, item.observed, item.pending) == (33, 33, 0)


def write_fixtures(folder):
    X = np.random.default_rng(0).normal(size=(8, 2))
    items = {name: make() for name, make in POLICIES.items() if "-" not in name}
    items["IVBandit"] = ivb.IVBandit(rank=4).warm_start(X, X[::-1], X[:, 0], X[:, 1])
    for policy in items.values():
        play(policy, 12)
        policy.choose([0, 0], ACTIONS, [0, 0])
    items["DualIV"] = ivb.DualIV().fit(X, X[:, 0], Z=X[::-1])
    items["KernelGLM"] = ivb.KernelGLM(ivb.kernels.Matern()).fit(X, X[:, 0] > 0)
    for name, item in items.items():
        item.save(folder / f"{name}.ivb")
    expected = {name: predictions(item).tolist() for name, item in items.items()}
    (folder / "predictions.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    write_fixtures(HERE / sys.argv[1])
