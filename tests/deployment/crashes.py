"""Workers and learners that are killed, while the disk fills, the server stops and links drop."""

import contextlib
import os
import random
import resource
import signal
import time
from collections import Counter, defaultdict

import numpy as np

import ivbandit as ivb

WORKERS, LEARNERS = 4, 2
ITEMS = ["a", "b", "c"]
FAULTS = ("lost", "doubled", "not learnt once", "learnt otherwise", "crashed by itself")
SUMS = {"reward_window": 0.05, "default_reward": 0, "combine": "sum"}


def serve(live, notes, ids, rng):
    """It notes each answer only once it has it. Workers use the same ids, as retries would."""
    id, event = f"{ids}-{rng.randrange(60)}", rng.randrange(3)
    arm = live.choose({"x": rng.random()}, ITEMS, id=id).label
    os.write(notes, f"chosen {id} - {arm}\n".encode())
    # Each event has a binary digit of its own, so a sum shows which of them it holds.
    if live.observe(id, 2**event, event=event):
        os.write(notes, f"rewarded {id} {2**event} -\n".encode())


def work(where, notes, number, is_learner, rng):
    live = None
    while True:
        try:
            live = live or ivb.Deployment(where, name="crashes")
            live.learn() if is_learner else serve(live, notes, number // 8, rng)
        except OSError:
            time.sleep(0.01)


def survive(folder, kills, server=None, stops=0, network=None, seed=0, **options):
    """Counts what was acknowledged, and what of that is lost, doubled or not learnt once."""
    where, rng = server.address() if server else folder / "live.db", random.Random(seed)
    live = ivb.Deployment.create(where, ivb.IVBandit(), name="crashes", **options)

    def start(role, number):
        is_full = not server and rng.random() < 0.2
        room, own = rng.randrange(40_000, 400_000) if is_full else -1, random.Random(rng.random())
        if (pid := os.fork()) == 0:
            try:
                notes = os.open(folder / f"notes-{number}", os.O_WRONLY | os.O_CREAT)
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
                address = server.address(network.enter(role)) if network else where
                work(address, notes, number, role >= WORKERS, own)
            finally:
                os._exit(1)
        return pid

    def kill(pid):
        os.kill(pid, signal.SIGKILL)
        found["crashed by itself"] += not os.WIFSIGNALED(os.waitpid(pid, 0)[1])

    found, running = Counter(), [start(role, role) for role in range(WORKERS + LEARNERS)]
    crashes = set(rng.sample(range(kills), stops))
    try:
        for turn in range(kills):
            time.sleep(rng.uniform(0, 0.1 if server else 0.03))
            if turn in crashes:
                server.crash()
                server.start()
            if network:
                found["links dropped"] += network.disturb(rng)
            kill(running[role := rng.randrange(len(running))])
            running[role] = start(role, len(running) + turn)
    finally:
        for pid in running:
            kill(pid)
    if network:
        network.mend()
    time.sleep(options.get("reward_window", 0))
    found["versions"] = live.status().version
    deadline = time.monotonic() + 60  # The lock of a learner that was cut off takes time to go.
    while live.learn() or (live.status().unlearnt and time.monotonic() < deadline):
        time.sleep(0.1)
    with contextlib.closing(live):
        return found + audit(live, folder, "combine" in options)


def audit(live, folder, adds):
    log, found, told = live.log().to_pylist(), Counter(), defaultdict(list)
    rows = {row["id"]: row for row in log}
    for path in folder.glob("notes-*"):
        for line in filter(lambda line: line.endswith("\n"), path.read_text().splitlines(True)):
            kind, id, amount, arm = line.split()
            found[kind] += 1
            if kind == "chosen":
                found["lost"] += rows.get(id, {}).get("action") != arm
            else:
                found["lost"] += not int(rows.get(id, {}).get("reward") or 0) & int(amount)
                told[id].append(amount)
    found["doubled"] = len(log) - len(rows)
    found["doubled"] += sum(len(own) > (len(set(own)) if adds else 1) for own in told.values())
    rewards = [int(row["reward"]) for row in log if row["reward"] is not None]
    found["doubled"] += abs(live.status().rewards - sum(each.bit_count() for each in rewards))
    policy = live.policy
    found["not learnt once"] = abs(policy.observed - len(rewards))
    live.rebuild()  # It has the same rewards, in one piece and in peace.
    means = [each.predict({"x": 0.5}, ITEMS) for each in (policy, live.policy)]
    found["learnt otherwise"] = int(not np.allclose(*means, rtol=0, atol=1e-9))
    return found
