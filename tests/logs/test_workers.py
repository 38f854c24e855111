"""Fits and warm starts whose files are shared among workers."""

import json
import os
import signal
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import get_context

import distributed
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ivbandit as ivb
from ivbandit import cli, logs
from ivbandit.logs import _shuffle
from ivbandit.tables import _columnar

ROLES = {"outcome": "units", "treatment": "price", "instruments": "cost"}
ROWS = 36_000


def market(rows=ROWS):
    """Sorted by region, so that no file has every category."""
    rng = np.random.default_rng(0)
    income, cost, hidden, noise = rng.normal(size=(4, rows))
    region = np.sort(rng.choice(["west", "east", "north"], rows))[::-1]
    price = 5 + cost + hidden / 2
    nudged = rng.random(rows) < 0.5
    arm = rng.choice(["a", "b", "c"], rows)
    frame = pd.DataFrame(
        {
            "income": np.where(rng.random(rows) < 0.01, np.nan, income),
            "region": region,
            "shop": rng.integers(40, size=rows) + 40 * (region == "east"),
            "weight": rng.integers(4, size=rows),
            "cost": cost,
            "price": price,
            "units": 20 - 2 * price + income + 2 * hidden + (region == "east") + noise,
            "nudged": nudged,
            "joined": (nudged + hidden > 0.5).astype(int),
            "arm": arm,
            "paid": (arm == "b") * income + noise,
        }
    )
    return frame.assign(sold=rng.poisson(np.exp(2 - price / 4 + hidden / 4)))


def saved(frame, folder, files=4):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), files)):
        frame.iloc[rows].to_parquet(folder / f"{number}.parquet", index=False)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return saved(market(), tmp_path_factory.mktemp("log") / "market")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(_columnar, "_TASK_ROWS", 20)


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        yield executor


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected.keys() - {"source"}:
            assert_same(found[key], expected[key])
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif not isinstance(expected, float):
        assert found == expected
    else:
        assert found == pytest.approx(expected, rel=1e-7, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize(
    "options",
    [
        {"controls": ["income", "region"]},
        {"controls": "income", "cluster": "shop", "weights": "weight"},
        {"treatment": "joined", "instruments": "nudged", "weights": "weight"},
        {"controls": "region", "unit_cost": 1.0},
    ],
    ids=["categories", "clusters", "nudge", "price"],
)
def test_a_split_fit_is_that_of_the_whole_table(folder, pool, options):
    found = logs.fit(folder, **ROLES | options, executor=pool)
    assert_same(found.to_dict(), logs.fit(market(), **ROLES | options).to_dict())


def test_a_split_price_under_a_link(folder, pool):
    options = ROLES | {"outcome": "sold", "unit_cost": 1.0}
    found = logs.fit(folder, **options, executor=pool)
    assert_same(found.to_dict(), logs.fit(folder, **options).to_dict())
    assert found.advice.price.estimate == pytest.approx(5, rel=0.05)


STARTS = {
    "dose": (ROLES | {"controls": "income"}, np.linspace([4], [6], 15), -4),
    "a kernel": (
        {"outcome": "units", "treatment": "joined", "instruments": "nudged"},
        [[0.0], [1.0]],
        0,
    ),
    "randomised arms": (
        {"outcome": "paid", "treatment": "arm", "controls": "income"},
        np.eye(3)[[0, 2, 1]],
        1,
    ),
}


@pytest.mark.parametrize("name", STARTS)
def test_a_split_start_has_every_row(folder, pool, name):
    roles, actions, gap = STARTS[name]
    context = [1.0] if "controls" in roles else None
    split, alone = (logs.start_policy(folder, **roles, executor=each) for each in (pool, None))
    assert_array_equal(split.predict(context, actions), alone.predict(context, actions))
    assert np.diff(split.predict(context, actions)).sum() == pytest.approx(gap, abs=0.2)

    frame = market().dropna() if context else market()
    A = pd.get_dummies(frame[[roles["treatment"]]]).to_numpy(float)
    Z = frame[[roles["instruments"]]].to_numpy(float) if "instruments" in roles else None
    C = frame[["income"]].to_numpy() if context else None
    whole = ivb.IVBandit().warm_start(C, A, frame[roles["outcome"]].to_numpy(), Z)
    means, errors = whole.predict(context, actions, return_std=True)
    assert_allclose(split.predict(context, actions), means, atol=errors.max())
    assert_allclose(split.predict(context, actions, return_std=True)[1], errors, rtol=0.15)
    split.save(folder.parent / "policy.ivb")
    assert_array_equal(
        ivb.load(folder.parent / "policy.ivb").predict(context, actions),
        split.predict(context, actions),
    )


def test_rewards_that_the_sample_gave_no_hint_of(tmp_path, pool):
    """Its rewards are all 0, so it says nothing of the link or the scale."""
    frame = market().assign(paid=0.0)
    sampled = logs._table.Table(frame, None, numeric=["paid"]).sample().rows - 1
    frame.loc[~frame.index.isin(sampled) & (frame.arm == "c"), "paid"] = 1
    folder = saved(frame, tmp_path / "log")
    policy = logs.start_policy(folder, outcome="paid", treatment="arm", executor=pool)
    assert_allclose(policy.predict(None, 3), frame.groupby("arm").paid.mean(), atol=0.01)


@pytest.mark.parametrize("order", ["units", "price"])
def test_a_log_sorted_by_what_is_confounded(tmp_path, monkeypatch, order):
    monkeypatch.setattr(_shuffle, "_PIECE_NUMBERS", 100_000)
    folder = saved(market(100_000).sort_values(order), tmp_path / "log")
    policy = logs.start_policy(folder, **ROLES, actions=[4, 6])
    assert_allclose(policy.predict(None, [[4.0], [6.0]]), [12.33, 8.33], atol=0.1)


def test_a_price_from_counts_that_are_sorted(tmp_path):
    folder = saved(market(100_000).sort_values("sold"), tmp_path / "log")
    advice = logs.fit(folder, **ROLES | {"outcome": "sold"}, unit_cost=1.0).advice
    assert advice.price.estimate == pytest.approx(5, rel=0.07)
    assert advice.profit.estimate == pytest.approx(4 * np.exp(0.75 + 1 / 32), rel=0.03)


def test_a_flag_that_the_sample_never_saw():
    frame = market().assign(flag=0.0)
    sampled = logs._table.Table(frame, None, numeric=["paid"]).sample().rows - 1
    frame.loc[frame.index.difference(sampled)[:60], "flag"] = 1
    frame["paid"] += 10 * frame.flag
    policy = logs.start_policy(frame, outcome="paid", treatment="arm", controls="flag")
    assert_allclose(policy.predict([1.0], 3), 10, atol=1)


def test_a_bad_row_keeps_its_number(tmp_path, pool):
    frame = market()
    frame.loc[30_000, "price"] = np.inf
    with pytest.raises(ValueError, match="column 'price', row 30001: the value is infinite"):
        logs.fit(saved(frame, tmp_path / "log"), **ROLES, executor=pool)


def test_a_column_whose_first_files_look_like_numbers(tmp_path, pool):
    codes = np.where(np.arange(ROWS) < ROWS // 4, market().weight.astype(str), market().arm)
    frame = market().assign(code=codes)
    found = logs.fit(saved(frame, tmp_path / "log"), **ROLES, controls="code", executor=pool)
    assert_same(found.to_dict(), logs.fit(frame, **ROLES, controls="code").to_dict())


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"absorb": "shop"}, "absorb"),
        ({"by": "region"}, "by"),
        ({"controls": "income", "adjust": "flexible"}, "a flexible adjustment"),
        ({"cluster": ["shop", "region"]}, "two-way clustering"),
        ({"formula": "units ~ 1 | price ~ cost"}, "formula"),
    ],
)
def test_what_cannot_be_split_is_refused(folder, pool, options, name):
    with pytest.raises(ValueError, match=f"^{name} needs all rows in one process"):
        logs.fit(folder, **ROLES | options, executor=pool)


def test_only_a_folder_can_be_split(folder, pool):
    for log in (market(100), folder / "0.parquet"):
        with pytest.raises(ValueError, match="must be a folder of Parquet files"):
            logs.fit(log, **ROLES, executor=pool)


class Killing(Executor):
    """It kills a worker of the cluster just after it has sent its third task."""

    def __init__(self, client):
        self.inner, self.sent = client.get_executor(pure=False), 0
        self.victim = next(iter(client.run(os.getpid).values()))

    def submit(self, *arguments):
        future = self.inner.submit(*arguments)
        self.sent += 1
        if self.sent == 3:
            os.kill(self.victim, signal.SIGKILL)
        return future


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
@pytest.mark.filterwarnings("ignore")
def test_a_fit_survives_a_killed_dask_worker(folder):
    with cli._cluster.dask_client(None, 2) as client:
        found = logs.fit(folder, **ROLES, controls="region", executor=(killing := Killing(client)))
    assert killing.sent > 3
    assert_same(found.to_dict(), logs.fit(folder, **ROLES, controls="region").to_dict())


@pytest.mark.filterwarnings("ignore")
def test_the_command_takes_a_scheduler(folder, tmp_path, capsys):
    roles = [f"--{role}={name}" for role, name in ROLES.items()]
    options = {"n_workers": 1, "processes": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options, protocol="tcp", host="127.0.0.1") as cluster:
        more = [
            "--json",
            "--scheduler",
            cluster.scheduler_address,
            "--save",
            str(tmp_path / "p.ivb"),
        ]
        assert cli.main(["fit", str(folder), *roles, *more]) == 0
    assert_same(
        json.loads(capsys.readouterr().out)["effects"],
        logs.fit(folder, **ROLES).to_dict()["effects"],
    )
    assert np.diff(
        ivb.load(tmp_path / "p.ivb").predict(None, np.linspace([4], [6], 15))
    ).sum() == pytest.approx(-4, abs=0.2)
