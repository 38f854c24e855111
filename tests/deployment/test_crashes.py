import json
import subprocess
import sys
from pathlib import Path

import pytest

from deployment.crashes import FAULTS

SCRIPT = """
import contextlib, json, pathlib, sys
from deployment import crashes, server
folder, journal, adds = sys.argv[1:]
with server.running() if journal == "postgres" else contextlib.nullcontext() as own:
    options = crashes.SUMS if adds == "True" else {}
    print(json.dumps(crashes.survive(pathlib.Path(folder), 60, own, 2 * bool(own), **options)))
"""


@pytest.mark.parametrize("adds", [False, True])
def test_kills_crashes_and_a_full_disk_lose_nothing(place, tmp_path, adds):
    journal = "postgres" if place.server else "sqlite"
    command = [sys.executable, "-c", SCRIPT, tmp_path, journal, str(adds)]
    found = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1]))
    assert found["rewarded"] > 20
    assert [fault for fault in FAULTS if found.get(fault)] == []
