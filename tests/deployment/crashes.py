"""Workers that decide, reward and learn while they are killed, and while the disk fills."""

import contextlib
import os
import random
import resource
import signal
import time
from collections import Counter
from pathlib import Path

import ivbandit as ivb

WORKERS = 4


def work(folder: Path, number: int, seed: int, room: int) -> None:
    """It notes each answer only once it has it. Workers use the same ids, as retries would."""
    notes, rng = os.open(folder / f"notes-{number}", os.O_WRONLY | os.O_CREAT), random.Random(seed)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    while True:
        with contextlib.suppress(OSError):
            live = ivb.Deployment(folder / "live.db")
            while True:
                id = f"{number // 8}-{rng.randrange(60)}"
                arm = live.choose({"x": rng.random()}, ["a", "b", "c"], id=id).label
                os.write(notes, f"chosen {id} {arm}\n".encode())
                if live.observe(id, reward := rng.random()):
                    os.write(notes, f"rewarded {id} {reward!r}\n".encode())
                if rng.random() < 0.1:
                    live.learn()


def survive(folder: Path, kills: int, seed: int = 0) -> Counter:
    """Counts what was acknowledged, and what of that is lost, doubled or not learnt once."""
    live, rng = ivb.Deployment.create(folder / "live.db", ivb.IVBandit()), random.Random(seed)

    def start(number: int) -> int:
        full = rng.random() < 0.2
        room, own_seed = rng.randrange(40_000, 400_000) if full else -1, rng.getrandbits(32)
        if (pid := os.fork()) == 0:
            try:
                work(folder, number, own_seed, room)
            finally:
                os._exit(1)
        return pid

    found, running = Counter(), [start(number) for number in range(WORKERS)]
    for number in range(WORKERS, WORKERS + kills + WORKERS):
        time.sleep(rng.uniform(0, 0.03))
        os.kill(pid := running.pop(rng.randrange(len(running))), signal.SIGKILL)
        found["crashed by itself"] += not os.WIFSIGNALED(os.waitpid(pid, 0)[1])
        if number < WORKERS + kills:
            running.append(start(number))
    live.learn()
    log = live.log().to_pylist()
    rows, rewarded = {row["id"]: row for row in log}, Counter()
    for line in (
        line for path in folder.glob("notes-*") for line in path.read_text().splitlines(True)
    ):
        kind, id, answer = line.split() if line.endswith("\n") else ("torn", "", "")
        found[kind] += 1
        rewarded[id] += kind == "rewarded"
        if kind != "torn":
            found["lost"] += answer != str(
                rows.get(id, {}).get("action" if kind == "chosen" else "reward")
            )
    found["doubled"] = len(log) - len(rows) + sum(count > 1 for count in rewarded.values())
    settled = sum(row["reward"] is not None for row in log)
    found["not learnt once"] = abs(live.policy.observed - settled)
    return found
