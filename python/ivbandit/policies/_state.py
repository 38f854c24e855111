"""What a policy holds: how it is made, saved, copied, described and counted."""

import copy
from collections.abc import Callable
from types import MemberDescriptorType
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ivbandit import _core, _inputs
from ivbandit._locks import new_lock
from ivbandit._names import keywords
from ivbandit._saving import PathLike, Saveable
from ivbandit._settings import describe
from ivbandit.policies import _options
from ivbandit.policies._change import Change
from ivbandit.policies._decision_log import DecisionLog
from ivbandit.policies._decisions import Decision
from ivbandit.policies._options import CommonOptions
from ivbandit.policies._predictor import Predictor
from ivbandit.policies._subclassing import MissingState

_OURS = {"_core", "_labels", "_lock", "_schema", "_decision_log", "_route", "_unsaid_warnings"}


class PolicyState(Predictor, Saveable):
    """The part of `Policy` that plays no rounds."""

    _core: _core.Policy
    _has_core: ClassVar[bool] = False  # True for the built-in policies and their subclasses.

    if not TYPE_CHECKING:
        _core = _labels = _lock = _schema = _route = MissingState()

    def _create(
        self, kind: Callable[[dict[str, Any]], Any], seed: int, common: CommonOptions, **own: Any
    ) -> None:
        self._restore(kind({"seed": _inputs.seed(seed), **_options.native(common), **own}))

    def _restore(self, core: Any) -> Self:
        self._core, self._labels = core, tuple(core.options()["labels"])
        self._lock, self._schema = new_lock(), core.schema()
        self._set_decision_log(None)
        self._unsaid_warnings: list[str] = []
        core.on_warning(self._unsaid_warnings)
        return self

    def _set_decision_log(self, decision_log: DecisionLog | None) -> None:
        self._decision_log = decision_log
        # The native shortcuts for `choose` and `observe` know nothing of a log.
        self._route = (
            None if decision_log else _core.route(self._core, self._lock, Decision, self._labels)
        )

    def _to_bytes(self) -> bytes:
        with self._lock:
            return _core.to_bytes(self._core)

    def save(self, path: PathLike) -> None:
        """Writes the policy to a file, which :func:`load` and the C++ library can read.

        The file holds the settings, all that was learnt, and the open decisions. It holds no code,
        so a subclass is saved as the built-in policy that it derives from. A crash during the call
        leaves the old file whole.

        Args:
            path: The file to write. It may replace a saved policy or model, and nothing else.
        """
        with self._lock:
            if self._decision_log:
                self._decision_log.sync()
            super().save(path)

    def __getstate__(self) -> dict[str, Any]:
        return self._own_attributes() | ({"_core": self._to_bytes()} if self._has_core else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set_own_attributes(state)
        if self._has_core:
            self._restore(_core.from_bytes(state["_core"]))

    def _fresh(self, seed: int) -> Self:
        """A copy for one run of a simulation. It has no open decisions, and gives no warnings."""
        if not self._has_core:
            return copy.deepcopy(self)
        fresh = object.__new__(type(self))
        fresh._set_own_attributes(copy.deepcopy(self._own_attributes(), {id(self): fresh}))
        fresh._restore(self._core.branch(seed))._core.on_warning(None)
        return fresh

    def _own_attributes(self) -> dict[str, Any]:
        """Those that a user's subclass has added, in its dictionary or in slots."""
        state = object.__getstate__(self)
        own = vars(self) | (state[1] if isinstance(state, tuple) else {})
        return {name: own[name] for name in own if not (self._has_core and name in _OURS)}

    def _set_own_attributes(self, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            if isinstance(slot := getattr(type(self), name, None), MemberDescriptorType):
                slot.__set__(self, value)
            else:
                vars(self)[name] = value

    def _describe(self) -> str:
        """The call that makes a policy with these settings. A simulation sets the seed itself."""
        own = self._own_attributes()
        if not self._has_core:
            plain = (name for name in own if isinstance(own[name], int | float | str))
            return describe(self, {name: own[name] for name in plain})
        kind = next(kind for kind in type(self).__mro__ if kind.__module__.startswith("ivbandit."))
        settings = _options.as_arguments(self._core.options(), keywords(kind.__init__))  # type: ignore[misc]
        return describe(self, settings | own)

    def __repr__(self) -> str:
        if not (self._has_core and "_core" in vars(self)):
            return object.__repr__(self)
        return f"<{type(self).__name__}: {self.rounds} decisions, {self.observed} rewards>"

    def log_decisions(self, path: PathLike | None) -> None:
        """Appends a row to a CSV file for each reward from now on.

        :func:`ivbandit.logs.evaluate` reads that file. A row has the id, the action, its
        propensity, the reward, the context and the instrument, and then what was taken and what was
        on offer. The propensity is the probability of the action, or its density for an
        :class:`Interval`.

        The file is synced to the disk when the policy is saved, and when logging stops. A policy
        that is saved and loaded does not go on logging by itself.

        Args:
            path: The file to append to. None stops the logging.

        Example:
            >>> import ivbandit as ivb
            >>> policy = ivb.Uniform()
            >>> policy.log_decisions("decisions.csv")
            >>> policy.observe(policy.choose(None, 2).id, 1.0)
            >>> with open("decisions.csv") as file:
            ...     file.readline().split(",")[:4]
            ['id', 'action', 'propensity', 'reward']
        """
        with self._lock:
            if self._decision_log and self._decision_log.path.exists():
                self._decision_log.sync()
            if path is None:
                self._core.log_decisions(None)
            self._set_decision_log(None if path is None else DecisionLog(self._core, path))

    @property
    def rounds(self) -> int:
        """The number of decisions made so far."""
        return self._core.rounds()

    @property
    def observed(self) -> int:
        """The number of decisions that have had a reward, or the default one. Logs do not count."""
        return self._core.observed()

    @property
    def pending(self) -> int:
        """The number of decisions that still wait for a reward."""
        return self._core.pending()

    @property
    def expired(self) -> int:
        """The number of decisions that stopped waiting for a reward."""
        return self._core.expired()

    @property
    def unfamiliar(self) -> int:
        """The number of items and values in records that were missing, or had no column."""
        return self._core.unfamiliar()

    @property
    def exposure(self) -> list[float]:
        """How much each place of the policy's slates seems to be seen, where the first has 1."""
        with self._lock:
            return self._core.exposure()

    @property
    def changes(self) -> list[Change]:
        """The latest thousand changes in the world that the policy has noticed, oldest first."""
        with self._lock:
            return [Change(*found) for found in self._core.changes()]

    @property
    def current_half_life(self) -> float:
        """The number of rewards after which an old one now counts half. It may be infinite."""
        return self._core.current_half_life()

    @property
    def epoch(self) -> int:
        """The number of the current epoch, from 1. An epoch ends when the policy refits."""
        return self._core.epoch()
