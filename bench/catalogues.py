"""Catalogues that turn over, slates, and many stored items, beside Vowpal Wabbit."""

import os
import pickle
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import vowpalwabbit

import ivbandit as ivb
from measure import seconds, table
from peers import drawn

SEED = 2028
ROUNDS, BATCH, ITEMS, ON_OFFER, CITIES, SECTIONS = 200_000, 10, 5000, 200, 5000, 8
TURNOVER_FLAGS = (
    "--squarecb --gamma_scale 1000 -q ca -l 0.05",
    "--squarecb --gamma_scale 100 -q ca -l 0.2",
    "--epsilon 0.05 -q ca -l 0.05",
)
SLATE_ROUNDS, SLATE_RUNS, SEEN = 12_000, 10, np.array([1, 0.6, 0.3])
SLATE_FLAGS = (
    "--squarecb --gamma_scale 10 -q ca",
    "--squarecb --gamma_scale 100 -q ca -l 0.05",
    "--epsilon 0.1 -q ca -l 0.05",
)
STORED, EMBEDDING, PLACES = 10_000, 64, 10
COVERAGE_LOGS = 100


class Turnover:
    """The oldest item keeps giving way to a new one. Each city favours a section."""

    def __init__(self, seed: int) -> None:
        rng, sizes = np.random.default_rng(seed), 1 / np.arange(10, CITIES + 10)
        self.section, self.appeal = rng.integers(SECTIONS, size=ITEMS), rng.normal(0, 0.7, ITEMS)
        self.appeal += rng.normal(-2.5, 0.3, SECTIONS)[self.section]
        self.favourite = rng.integers(SECTIONS, size=CITIES)
        self.city, self.coins = (
            rng.choice(CITIES, ROUNDS, p=sizes / sizes.sum()),
            rng.random(ROUNDS),
        )

    def batches(self) -> Iterator[tuple[slice, range]]:
        for t in range(0, ROUNDS, BATCH):
            first = t * (ITEMS - ON_OFFER) // ROUNDS
            yield slice(t, t + BATCH), range(first, first + ON_OFFER)

    def rates(self, rows: slice, items: np.ndarray) -> np.ndarray:
        is_favourite = self.section[items] == self.favourite[self.city[rows]]
        return 1 / (1 + np.exp(-self.appeal[items] - is_favourite))


def our_turnover(world: Turnover) -> list[list[str]]:
    policy, earned, times, sizes = ivb.IVBandit(), np.empty(ROUNDS), [time.process_time()], []
    records = [(f"item {i}", {"section": f"section {s}"}) for i, s in enumerate(world.section)]
    for rows, offer in world.batches():
        contexts = [{"city": f"city {city}"} for city in world.city[rows]]
        made = policy.choose_batch(contexts, dict(records[offer.start : offer.stop]))
        earned[rows] = world.rates(rows, offer.start + made.arms)
        policy.observe_batch(made.ids, world.coins[rows] < earned[rows])
        if rows.stop % (ROUNDS // 4) == 0:
            times.append(time.process_time())
            sizes.append(len(pickle.dumps(policy)))
    return [
        ["`IVBandit()`", *by_quarter(earned)],
        ["Its microseconds a round", *(f"{4e6 * each / ROUNDS:.0f}" for each in np.diff(times))],
        ["Its file in MB", *(f"{size / 1e6:.1f}" for size in sizes)],
    ]


def by_quarter(earned: np.ndarray) -> list[str]:
    return [f"{rate:.3f}" for rate in earned.reshape(4, -1).mean(axis=1)]


def their_turnover(world: Turnover, flags: str) -> list[list[str]]:
    """It learns from the item that it chose alone, which is all that its default update reads."""
    model = vowpalwabbit.Workspace(f"--cb_explore_adf --quiet -b 24 {flags}")
    rng, earned = random.Random(SEED), np.empty(ROUNDS)
    lines = [f"|a item{i} section{section}" for i, section in enumerate(world.section)]
    parsed = [model.example(line) for line in lines]
    for rows, offer in world.batches():
        made = []
        for city in world.city[rows]:
            shared = model.example(f"shared |c city{city}")
            chances = model.predict([shared, *parsed[offer.start : offer.stop]])
            arm = drawn(chances, rng.random())
            made.append((shared, offer.start + arm, chances[arm]))
        earned[rows] = world.rates(rows, np.array([item for _, item, _ in made]))
        for (shared, item, chance), click in zip(
            made, world.coins[rows] < earned[rows], strict=True
        ):
            labelled = model.example(f"0:{-int(click)}:{chance} {lines[item]}")
            model.learn(
                [shared, *parsed[offer.start : item], labelled, *parsed[item + 1 : offer.stop]]
            )
    return [[f"Vowpal Wabbit `{flags}`", *by_quarter(earned)]]


def slate_share(play: Callable[..., np.ndarray], run: int) -> float:
    """Of the best slate's clicks, in the second half."""
    rng = np.random.default_rng([SEED, run])
    rates, kinds = rng.beta(2, 8, (3, 20)), rng.integers(3, size=SLATE_ROUNDS)
    coins = rng.random((SLATE_ROUNDS, 3))
    slates = play(kinds, lambda t, items: coins[t] < SEEN * rates[kinds[t], items], run)
    earned, best = rates[kinds[:, None], slates] @ SEEN, -np.sort(-rates)[kinds, :3] @ SEEN
    return float(earned[SLATE_ROUNDS // 2 :].sum() / best[SLATE_ROUNDS // 2 :].sum())


def our_slates(kinds: np.ndarray, clicks: Callable[..., np.ndarray], seed: int) -> np.ndarray:
    policy, items, slates = ivb.IVBandit(seed=seed), [f"item {i}" for i in range(20)], []
    for t, kind in enumerate(kinds):
        slate = policy.choose({"visitor": f"kind {kind}"}, items, k=3)
        policy.observe(slate.id, clicks(t, slate.arms))
        slates.append(slate.arms)
    return np.array(slates)


def thompson_slates(kinds: np.ndarray, clicks: Callable[..., np.ndarray], seed: int) -> np.ndarray:
    """It is told the kinds, and how much each place is seen."""
    rng, (views, wins), slates = np.random.default_rng(seed), np.zeros((2, 3, 20)), []
    for t, kind in enumerate(kinds):
        draws = rng.beta(1 + wins[kind], 1 + np.maximum(views[kind] - wins[kind], 0))
        slates.append(items := np.argsort(-draws)[:3])
        views[kind, items] += SEEN
        wins[kind, items] += clicks(t, items)
    return np.array(slates)


def their_slates(
    flags: str, kinds: np.ndarray, clicks: Callable[..., np.ndarray], seed: int
) -> np.ndarray:
    model = vowpalwabbit.Workspace(f"--ccb_explore_adf --quiet --random_seed {seed} {flags}")
    actions, slates = [f"ccb action |a item{i}" for i in range(20)], []
    for t, kind in enumerate(kinds):
        lines = [f"ccb shared |c kind{kind}", *actions]
        chosen = [place[0] for place in model.predict([*lines, *["ccb slot |"] * 3])]
        slates.append(items := [item for item, _ in chosen])
        outcomes = zip(chosen, clicks(t, items), strict=True)
        model.learn([*lines, *(f"ccb slot {i}:{-int(y)}:{p} |" for (i, p), y in outcomes)])
    return np.array(slates)


def stored_items(folder: Path) -> list[list[str]]:
    """The peer's lines are parsed once, and it stores nothing."""
    rng = np.random.default_rng(SEED)
    vectors, tastes = rng.normal(size=(STORED, EMBEDDING)), rng.normal(size=(3, EMBEDDING)) / 8
    live = ivb.Deployment.create(path := folder / "shop.db", ivb.IVBandit())
    live.put_items({f"item {i}": {"looks": vector} for i, vector in enumerate(vectors)})
    model = vowpalwabbit.Workspace("--ccb_explore_adf --quiet -q ca")
    numbers = (" ".join(f"{j}:{x:.4f}" for j, x in enumerate(vector)) for vector in vectors)
    parsed = [model.example(f"ccb action |a {each}") for each in numbers]
    shared, slots = (
        model.example("ccb shared |c kind0"),
        [model.example("ccb slot |") for _ in range(PLACES)],
    )
    model.learn([shared, *parsed, model.example("ccb slot 0:-1:0.1 |")])
    for t in range(300):
        slate = live.choose({"visitor": f"kind {t % 3}"}, k=PLACES)
        rates = 1 / (1 + np.exp(2 - vectors[slate.arms] @ tastes[t % 3]))
        live.observe(slate.id, rng.random(PLACES) < rates)
        if t % 50 == 49:
            live.learn()
    choose = partial(live.choose, {"visitor": "kind 0"}, k=PLACES)
    ours, theirs = seconds(choose, lambda: model.predict([shared, *parsed, *slots]), repeats=15)
    sizes = []
    for _ in range(2):
        for _ in range(200):
            choose()
        live._journal.database.run("VACUUM")
        live.close()
        sizes.append(path.stat().st_size)
    return [
        [
            f"{1e3 * ours:.1f} ms",
            f"{1e3 * theirs:.0f} ms",
            f"**{theirs / ours:.1f}**",
            f"{(sizes[1] - sizes[0]) / 200:,.0f}",
        ]
    ]


def covers(run: int) -> list[bool]:
    """Whether the interval holds the truth, for uniform slates and for a fixed one."""
    rng, names = np.random.default_rng([SEED, run]), [f"item {i}" for i in range(8)]
    rates, policy = rng.beta(2, 8, (2, 8)), ivb.IVBandit(seed=run)
    with tempfile.TemporaryDirectory() as folder:
        policy.log_decisions(log := Path(folder) / "log.csv")
        for kinds in rng.integers(2, size=(100, 20)):
            made = policy.choose_batch([{"kind": f"k{kind}"} for kind in kinds], names, k=3)
            policy.observe_batch(
                made.ids, rng.random((20, 3)) < SEEN * rates[kinds[:, None], made.arms]
            )
        candidates: list[Any] = ["uniform", lambda _: names[:3]]
        found = [
            ivb.logs.evaluate(
                log, action="action", reward="reward", propensity="propensity", policy=each
            ).doubly_robust
            for each in candidates
        ]
    truths = rates.mean() * SEEN.sum(), rates.mean(axis=0)[:3] @ SEEN
    return [each.low <= truth <= each.high for each, truth in zip(found, truths, strict=True)]


def report() -> str:
    world = Turnover(SEED)
    turnover = our_turnover(world)  # It is timed, so it runs alone.
    with tempfile.TemporaryDirectory() as folder:
        stored = stored_items(Path(folder))
    players = {"`IVBandit()`": our_slates, "Thompson sampling": thompson_slates}
    players |= {f"Vowpal Wabbit `{flags}`": partial(their_slates, flags) for flags in SLATE_FLAGS}
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for rows in pool.map(partial(their_turnover, world), TURNOVER_FLAGS):
            turnover += rows
        shares = {
            name: list(pool.map(partial(slate_share, play), range(SLATE_RUNS)))
            for name, play in players.items()
        }
        covered = np.mean(list(pool.map(covers, range(COVERAGE_LOGS))), axis=0)
    return "\n\n".join(
        [
            table(
                [
                    "Clicks a round as items come and go",
                    "First quarter",
                    "Second",
                    "Third",
                    "Fourth",
                ],
                turnover,
            ),
            table(
                ["Share of the best slate's clicks", "Mean", "Worst run"],
                [
                    [name, f"{np.mean(each):.1%}", f"{min(each):.1%}"]
                    for name, each in shares.items()
                ],
            ),
            table(
                ["Ten of 10,000 stored items", "Vowpal Wabbit", "Speed ratio", "Bytes a decision"],
                stored,
            ),
            table(
                ["Intervals that cover: uniform slates", "A fixed slate"],
                [[f"{share:.0%}" for share in covered]],
            ),
        ]
    )
