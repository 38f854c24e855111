"""What a policy reports when it notices that the world has changed."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Change:
    """A change in how rewards answer to rounds, as :attr:`Policy.changes` lists it.

    Its times are counts of the live rewards that the policy had learnt by then.

    Attributes:
        began: An estimate of when the change began.
        noticed: When the policy noticed it.
        half_life: The half-life that the policy went on with. It is infinite unless the world
            seemed to be drifting.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> policy, noise = ivb.IVBandit(), np.random.default_rng(0).normal(size=2000)
        >>> for t in range(2000):
        ...     decision = policy.choose(None, 2)
        ...     best = 0 if t < 1000 else 1
        ...     policy.observe(decision.id, 2.0 * (decision.arm == best) + noise[t])
        >>> (change,) = policy.changes
        >>> round(change.began, -2), change.noticed < 1050
        (1000, True)
    """

    began: int
    noticed: int
    half_life: float

    def __str__(self) -> str:
        text = f"A change near reward {self.began:,} was noticed at reward {self.noticed:,}"
        if math.isinf(self.half_life):
            return f"{text}."
        return f"{text}, amid drift with a half-life of {self.half_life:,.0f} rewards."
