"""From a confounded log to a price, in a simulated shop whose true demand is known."""

from dataclasses import dataclass

import numpy as np

from ivbandit import envs, logs
from ivbandit._inputs import Floats

_LOG_ROWS = 10_000  # Enough that what plain regression gets wrong is bias, and not bad luck.


@dataclass(frozen=True, eq=False)
class Belief:
    """The profit that a method expects at each price, its choice, and what that really earns."""

    prices: Floats
    profits: Floats
    price: float
    earned: float


@dataclass(frozen=True, eq=False)
class PriceStory:
    """The log, and what is believed from it without the instrument and with it."""

    logged_prices: Floats
    logged_units: Floats
    unit_cost: float
    regression: Belief
    instrument: Belief
    truth: Belief

    @property
    def beliefs(self) -> dict[str, Belief]:
        return {
            "plain regression": self.regression,
            "with the instrument": self.instrument,
            "the truth": self.truth,
        }


def play(seed: int) -> PriceStory:
    """Both fits are the same call, but for the instrument. Neither sees the truth."""
    shop = envs.Market(log_rows=_LOG_ROWS)
    log, scene = shop.log(seed=seed), shop.sample(1, seed=seed)
    assert log is not None
    assert scene.value is not None
    prices, margins = scene.actions[:, 0], scene.value[0]
    profits, unit_cost = margins * scene.means[0], float(prices[0] - margins[0])
    table = {"price": log.actions_taken[:, 0], "units": log.rewards, "quote": log.instruments[:, 0]}

    def belief(instruments: list[str]) -> Belief:
        advice = logs.fit(
            table,
            outcome="units",
            treatment="price",
            instruments=instruments,
            unit_cost=unit_cost,
            bounds=(prices[0], prices[-1]),
            curves=False,
        ).advice
        assert advice is not None
        expected = np.array([profit.estimate for profit in advice.profits])
        price = advice.price.estimate
        return Belief(np.array(advice.prices), expected, price, np.interp(price, prices, profits))

    truth = Belief(prices, profits, prices[profits.argmax()], profits.max())
    return PriceStory(
        table["price"], table["units"], unit_cost, belief([]), belief(["quote"]), truth
    )
