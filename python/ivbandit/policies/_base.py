"""The base of all policies."""

from typing import Any

from ivbandit.policies import _subclassing
from ivbandit.policies._choosing import Choosing

# Pickles from version 0.1 look for Decision and Decisions in this module.
from ivbandit.policies._decisions import Decision, Decisions  # noqa: F401
from ivbandit.policies._observing import Observing
from ivbandit.policies._snapshot import Snapshot


class Policy(Choosing, Observing):
    """The base of all policies, which holds the methods that they share.

    A policy plays in rounds. It sees a *context*, chooses one of K *arms*, and later observes a
    *reward*, of which more is better. Each arm is described by an *action*, which is a row of
    features. The policy learns f, the mean reward that an action causes in a context.

    A call that rejects its input leaves the policy unchanged, and threads may share a policy. To
    write your own, define ``choose`` and ``observe`` on any class, or subclass a built-in policy,
    as :doc:`/reference/python/own-policy` shows. The constructor of every built-in policy takes the
    keyword options below.

    Keyword Args:
        labels: A name for each arm. Decisions then carry the name, ``available`` and ``taken``
            accept it, and ``actions`` may be None, which stands for one arm for each name.
        min_probability: The least probability with which each available arm is played, by default
            0. A positive one lets :func:`ivbandit.logs.evaluate` value other policies from this
            one's decisions.
        max_pending: The largest number of decisions that may wait for a reward, by default
            1,000,000. Beyond it, the oldest expire.
        expire_after: A decision also expires once this many others have followed it. By default
            there is no such limit.
        default_reward: The reward that an expired decision is taken to have earned, such as 0 for
            no click. By default the policy learns nothing from an expired decision.

    Example:
        >>> import ivbandit as ivb
        >>> policy = ivb.IVBandit(labels=["plain", "coupon"], min_probability=0.05)
        >>> for _ in range(200):
        ...     decision = policy.choose(None, None)
        ...     policy.observe(decision.id, 1.0 if decision.label == "coupon" else 0.0)
        >>> policy.choose(None, None).probabilities.round(2).tolist()
        [0.05, 0.95]
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("ivbandit."):
            cls._has_core = True
        elif not cls._has_core:
            _subclassing.hide_inherited_members(Policy, cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if not self._has_core and type(self).choose is Policy.choose:
            raise TypeError(
                f"{type(self).__name__} has no way to choose. {_subclassing.HOW_TO_SUBCLASS}"
            )
        super().__init__(*args, **kwargs)  # A user's subclass may have further bases.

    def _is_native(self) -> bool:
        return self._has_core and not any(map(self._replaces, _PLAYING))

    def _replaces(self, method: str) -> bool:
        """Whether the user has put another in its place, in a class or on this instance."""
        return method in vars(self) or getattr(type(self), method) is not _OWN_METHODS[method]

    def snapshot(self) -> Snapshot:
        """Freezes what the policy believes now, so that other threads can score with it.

        Returns:
            A :class:`Snapshot`, which later rewards do not change.

        Raises:
            ValueError: For :class:`DIVELS`, :class:`Uniform` and the textbook baselines.
        """
        with self._lock:
            return Snapshot._of(self._core.snapshot(), self._labels, self._schema)


_PLAYING = ("choose", "observe", "predict", "warm_start")
_OWN_METHODS = {
    name: getattr(Policy, name) for name in (*_PLAYING, "choose_batch", "observe_batch")
}
