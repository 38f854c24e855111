"""fit --save, decide, observe and evaluate, as one chain."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ivbandit as ivb

EVIL = "<script>alert(1)</script>$^$"
FIT = [
    "fit",
    "log.csv",
    "--outcome",
    EVIL,
    "--treatment",
    "offer",
    "--instruments",
    "mail",
    "--controls",
    "age,@shop",
]


@pytest.fixture
def customers(command, rng):
    """The offer named like a formula is worth 1 more, but keen customers got the other."""
    mail, keen, age = rng.normal(size=(3, 3000))
    formula = mail - keen > 0
    frame = pd.DataFrame(
        {
            EVIL: formula + 3 * keen,
            "offer": np.where(formula, "=SUM(A1)", "plain"),
            "mail": mail,
            "age": age,
            "@shop": rng.choice(["-north", "south"], 3000),
        }
    )
    frame.to_csv("log.csv", index=False)
    frame[:200].to_csv("today.csv", index=False)
    return frame


def test_the_whole_chain(command, customers):
    command(*FIT, "--save", "p.ivb", "--min-probability", 0.1)
    decisions = pd.read_csv(io.StringIO(command("decide", "p.ivb", "today.csv")))
    assert decisions.action.value_counts(normalize=True)["'=SUM(A1)"] > 0.8
    assert ivb.load("p.ivb").pending == 200

    decisions.assign(reward=decisions.action != "plain").to_csv("rewards.csv", index=False)
    assert "200 rewards learnt" in command(
        "observe", "p.ivb", "rewards.csv", "--taken", "action", "--log", "done.csv"
    )
    before = Path("p.ivb").read_bytes(), Path("done.csv").read_text()
    assert "already had its reward" in command(
        "observe", "p.ivb", "rewards.csv", "--log", "done.csv", fails=True
    )
    assert (Path("p.ivb").read_bytes(), Path("done.csv").read_text()) == before
    assert set(pd.read_csv("done.csv")["'@shop"]) == {"'-north", "south"}

    flags = ["--action", "action", "--reward", "reward", "--propensity", "propensity", "--json"]
    uniform, own = (
        json.loads(command("evaluate", "done.csv", *flags, "--policy", p))
        for p in ("uniform", "p.ivb")
    )
    assert uniform["snips"]["low"] < 0.5 < uniform["snips"]["high"] < own["snips"]["low"]


def test_expiry_survives_restarts_and_is_logged(command, customers):
    command(*FIT, "--save", "p.ivb", "--expire-after", 250, "--default-reward", 0)
    for day in range(2):
        command("decide", "p.ivb", "today.csv", "--out", f"{day}.csv", "--log", "done.csv")
    policy = ivb.load("p.ivb")
    assert (policy.pending, policy.expired, policy.observed) == (250, 150, 150)
    assert list(pd.read_csv("done.csv").id) == list(range(150))


@pytest.mark.parametrize("cell", ["sooth", None])
def test_a_new_or_missing_category_gets_a_decision_and_is_counted(command, customers, cell):
    command(*FIT, "--save", "p.ivb")
    customers.loc[5, "@shop"] = cell
    customers.to_csv("today.csv", index=False)
    command("decide", "p.ivb", "today.csv")
    assert (ivb.load("p.ivb").rounds, ivb.load("p.ivb").unfamiliar) == (len(customers), 1)


def test_a_command_that_fails_changes_nothing(command, customers):
    command(*FIT, "--save", "p.ivb", "--expire-after", "3000", "--default-reward", "0")
    customers.to_csv("today.csv", index=False)
    decide = "decide", "p.ivb", "today.csv", "--log", "done.csv", "--out"
    command(*decide, "out.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "No space" in command(*decide, "/dev/full", fails=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.filterwarnings("ignore:live rewards contradict")  # They are all 1.
def test_a_new_fit_does_not_take_the_ids_of_open_decisions(command, customers):
    customers.to_csv("today.csv", index=False)
    for day in ("monday.csv", "tuesday.csv"):
        command(*FIT, "--save", "p.ivb")
        command("decide", "p.ivb", "today.csv", "--out", day)
    pd.read_csv("monday.csv").assign(reward=1).to_csv("sold.csv")
    assert "skipped 3,000" in command("observe", "p.ivb", "sold.csv", "--skip-unknown")
    assert "3,000 rewards learnt" in command("observe", "p.ivb.3000", "sold.csv")


def test_a_policy_from_python_needs_its_columns_named(command, customers):
    ivb.IVBandit().save("p.ivb")
    assert "give its context columns" in command("decide", "p.ivb", "today.csv", fails=True)
    printed = command("decide", "p.ivb", "today.csv", "--context", "age", "--actions", "2:3:3")
    assert set(pd.read_csv(io.StringIO(printed)).action) == {2, 2.5, 3}


def test_the_report_keeps_text_as_text_and_no_input_is_overwritten(command, customers):
    command(*FIT, "--report", "report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "offer=plain" in page
    assert "would destroy" in command(*FIT, "--report", "log.csv", fails=True)
