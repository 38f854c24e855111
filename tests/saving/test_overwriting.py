"""No output takes the place of other data, and a log that two processes share keeps every row."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ivbandit as ivb
from ivbandit import experiments

ROLES = ["--outcome", "y", "--treatment", "x"]
DECIDE = ["decide", "policy.ivb", "rows.csv", "--context", "x", "--actions", "2"]
OUTPUTS = {
    "out": [*DECIDE, "--out"],
    "save": ["fit", "rows.csv", *ROLES, "--save"],
    "table": ["fit", "rows.csv", *ROLES, "--table"],
    "report": ["fit", "rows.csv", *ROLES, "--report"],
}


@pytest.fixture
def folder(command, rng):
    pd.DataFrame(rng.normal(size=(30, 2)), columns=["x", "y"]).to_csv("rows.csv", index=False)
    ivb.Uniform().save("policy.ivb")
    with ivb.Deployment.create("shop.db", ivb.Uniform()) as live:
        live.choose(None, 2)
        live.export("archive.csv")
        live.export("archive.parquet")


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("victim", ["shop.db", "archive.csv"])
@pytest.mark.parametrize("words", [*OUTPUTS.values(), [*DECIDE, "--log"]], ids=[*OUTPUTS, "log"])
def test_a_command_refuses_to_destroy_another_kind_of_file(command, words, victim):
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    assert "would destroy" in command(*words, victim, fails=True)
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


@pytest.mark.usefixtures("folder")
def test_a_method_refuses_too():
    trial = experiments.Experiment({"w": ivb.envs.Cubic()}, {"p": ivb.Uniform()}, horizon=2, runs=2)
    results = experiments.run(trial)
    for write in (ivb.Uniform().save, results.write):
        for victim in ("archive.csv", "archive.parquet"):
            with pytest.raises(FileExistsError, match="would destroy"):
                write(victim)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("words", OUTPUTS.values(), ids=OUTPUTS)
def test_an_output_replaces_its_own_kind_and_keeps_its_permissions(command, words):
    command(*words, "output")
    os.chmod("output", 0o640)
    first = os.stat("output")
    command(*words, "output")
    assert (os.stat("output").st_mode & 0o777, os.path.samestat(first, os.stat("output"))) == (
        0o640,
        False,
    )


def test_two_processes_write_one_decision_log(tmp_path):
    code = """
import sys, ivbandit as ivb
policy = ivb.Uniform()
policy.log_decisions(sys.argv[1])
print(flush=True), input()
for t in range(1000):
    policy.observe(policy.choose([int(sys.argv[2]) + t], 2).id, 1)
"""
    path, pipe = tmp_path / "log.csv", subprocess.PIPE
    pair = [
        subprocess.Popen([sys.executable, "-c", code, path, first], stdin=pipe, stdout=pipe)
        for first in ("0", "1000")
    ]
    for process in pair:
        process.stdout.readline()
    for process in pair:
        os.write(process.stdin.fileno(), b"\n")
    for process in pair:
        process.communicate()
    with path.open(newline="") as file:
        assert sorted(float(row["context_0"]) for row in csv.DictReader(file)) == list(range(2000))
