"""How the cost of a round of `IVBandit()` grows with the columns, the arms and the rounds."""

import time

import ivbandit as ivb
from defaults import catalogue, with_policy
from measure import alone, table

USUAL = {"columns": 10, "arms": 5, "rounds": 5000, "described": False}
SIZES = {
    "Columns": ("columns", (10, 100, 1000), {}),
    "Numbered arms": ("arms", (20, 200, 2000), {}),
    "Arms with features": ("arms", (20, 200, 2000), {"described": True}),
    "Rounds": ("rounds", (500, 5000, 50_000, 500_000), {}),
}


def microseconds(**size: int) -> float:
    task = catalogue(seed=2026, **USUAL | size)
    loop, start = with_policy(ivb.IVBandit, task, 0), time.perf_counter()
    rounds = len(loop())
    return 1e6 * (time.perf_counter() - start) / rounds


def report() -> str:
    rows = []
    for title, (name, sizes, fixed) in SIZES.items():
        costs = (microseconds(**fixed, **{name: size}) for size in sizes)
        rows.append(
            [
                title,
                "; ".join(
                    f"{size:,}: {cost:,.0f}" for size, cost in zip(sizes, costs, strict=True)
                ),
            ]
        )
    peaks = {
        rounds: alone("", f"ivb.simulate(envs.Lines(), ivb.IVBandit(), {rounds}, 1)")[2]
        for rounds in (50_000, 500_000)
    }
    rows.append(
        [
            "Rounds, and the process's peak MB",
            "; ".join(f"{size:,}: {peak:.0f}" for size, peak in peaks.items()),
        ]
    )
    return table(["What grows", "Its size, and the microseconds of a round"], rows)
