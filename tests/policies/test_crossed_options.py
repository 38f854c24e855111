"""Every option of the default policy, crossed with every other, in one small world.

An action a from -1 to 1 has the score 2 a c in the context c. A price is 3 + a, and costs 1 a unit.
"""

import itertools
import pickle
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import expit

import ivbandit as ivb

pytestmark = pytest.mark.filterwarnings("ignore::ivbandit.AssumptionWarning")

LEVELS = np.array([-1.0, 0, 1])
NAMES = ["low", "mid", "high"]
OPTIONS = {
    "rewards": ["real", "clicks", "bernoulli", "poisson"],  # The last two are told to the policy.
    "confounding": [None, "context", "arm"],
    "log": [None, "randomised", "confounded"],
    "context": ["array", "record"],
    "arms": ["numbered", "named", "rows", "items", "prices"],
    "declined": [False, True],
    "half_life": [np.inf, 400],
}


class Case(NamedTuple):
    rewards: str
    confounding: str | None
    log: str | None
    context: str
    arms: str
    declined: bool
    half_life: float

    def __str__(self):
        return "-".join(map(str, self))

    def refusal(self):
        """Words of the error, if the combination has no meaning."""
        if self.confounding == "arm" and self.arms == "prices":
            return "interval"  # Its actions are not a list, and so have no instruments each.
        if self.declined and self.arms == "prices":
            return "has no arms"
        if self.declined and self.confounding == "arm":
            return "the arm taken must be the arm chosen"  # Its features hold the confounder.
        return None

    def mean(self, c, a, hidden=0.0):
        score = 2 * a * c + hidden / 2
        return {"real": 3 + score, "poisson": np.exp(1 + score / 2)}.get(
            self.rewards, expit(2 * score)
        )

    def worth(self, c, a):
        return self.mean(c, a) * (2 + a if self.arms == "prices" else 1)

    def reward(self, rng, c, a, hidden):
        mean = self.mean(c, a, hidden)
        if self.rewards in ("real", "poisson"):
            return rng.normal(mean, 0.3) if self.rewards == "real" else rng.poisson(mean)
        return 1.0 * (rng.random(np.shape(mean)) < mean)

    def shown(self, c):
        return (
            c[:, None] if self.context == "array" else [{"c": x, "day": "mon"} for x in c.tolist()]
        )

    def offer(self):
        items = {name: {"a": a} for name, a in zip(NAMES, LEVELS.tolist(), strict=True)}
        offers = {"numbered": 3, "named": NAMES, "rows": LEVELS[:, None], "items": items}
        return offers.get(self.arms, ivb.Interval(2, 4))

    def started(self, rng):
        family = self.rewards if self.rewards in ("bernoulli", "poisson") else "auto"
        policy = ivb.IVBandit(
            family=family, confounding=self.confounding or "context", half_life=self.half_life
        )
        if self.log is None:
            return policy
        c, z, hidden = rng.uniform(-1, 1, (3, 400))
        a = (z + hidden * (self.log == "confounded")).clip(-1, 1)
        arms = np.rint(a).astype(int) + 1
        taken = {
            "numbered": np.eye(3)[arms],
            "named": np.take(NAMES, arms).tolist(),
            "rows": LEVELS[arms],
            "items": [{NAMES[k]: {"a": k - 1.0}} for k in arms.tolist()],
            "prices": 3 + a,
        }[self.arms]
        rewards = self.reward(rng, c, a if self.arms == "prices" else LEVELS[arms], hidden)
        return policy.warm_start(
            self.shown(c), taken, rewards, z if self.log == "confounded" else None
        )

    def play(self, policy, rng, n):
        """The actions, and the share of the best action's lead over a random one that they keep."""
        z, hidden = rng.uniform(-1, 1, (2, n))
        c = (z + hidden) / 2 if self.confounding == "context" else z
        instruments = {"context": z[:, None], "arm": np.tile(LEVELS[:, None], (n, 1, 1))}
        priced = self.arms == "prices"
        made = policy.choose_batch(
            self.shown(c),
            self.offer(),
            instruments.get(self.confounding),
            value=ivb.Margin(1) if priced else None,
        )
        a = made.actions - 3 if priced else LEVELS[made.arms]
        declines = self.declined & (hidden > 0.6)
        taken = None
        if self.declined:
            taken = np.where(declines, 1, 0 if priced else made.arms)
        rewards = self.reward(rng, c, np.where(declines, 0, a), hidden)
        policy.observe_batch(made.ids, rewards, taken=taken)
        worths = self.worth(c[:, None], np.linspace(-1, 1, 41))
        blind = worths.mean(axis=1)
        return a, (self.worth(c, a) - blind).sum() / (worths.max(axis=1) - blind).sum()


def covering(strength):
    """A few cases, among which any so many options have every combination of their values."""

    def parts(case):
        return set(itertools.combinations(enumerate(case), strength))

    cases = [Case(*values) for values in itertools.product(*OPTIONS.values())]
    cases = [cases[at] for at in np.random.default_rng(0).permutation(len(cases))]
    allowed = {case: parts(case) for case in cases if not case.refusal()}
    missing = set().union(*allowed.values())
    while missing:
        best = max(allowed, key=lambda case: len(allowed[case] & missing))
        missing -= allowed[best]
        yield best


@pytest.mark.parametrize("case", list(covering(3)), ids=str)
def test_a_combination_learns_and_is_saved(case, rng):
    policy = case.started(rng)
    for _ in range(24):
        case.play(policy, rng, 25)
    loaded = pickle.loads(pickle.dumps(policy))
    (actions, share), (again, _) = (
        case.play(each, np.random.default_rng(1), 300) for each in (policy, loaded)
    )
    assert actions.tolist() == again.tolist()
    assert share > 0.5  # Blind play keeps none, and the median case 0.97.


@pytest.mark.parametrize(
    ("confounding", "arms", "declined"),
    [("arm", "prices", False), (None, "prices", True), ("arm", "rows", True)],
)
def test_a_combination_without_a_meaning_is_refused(rng, confounding, arms, declined):
    case = Case("real", confounding, None, "array", arms, declined, np.inf)
    with pytest.raises(ValueError, match=case.refusal()):
        case.play(case.started(rng), rng, 50)
