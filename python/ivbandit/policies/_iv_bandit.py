"""The default policy, and the rival that shows what its instruments buy."""

import itertools
import math
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import Unpack

from ivbandit import _core, _inputs, kernels
from ivbandit._names import position, suggests_keywords
from ivbandit.policies._base import Policy
from ivbandit.policies._options import CONFOUNDINGS, CommonOptions


class AssumptionWarning(UserWarning):
    """The data contradict an assumption that the estimate rests on."""


class IVBandit(Policy):
    """A kernel bandit whose estimate of f stays right under confounding, with nothing to tune.

    With neither an instrument nor `taken=`, it is kernel ridge regression.

    kernel: reads ``[context, action]``. None chooses one from the data.
    dual_kernel: reads ``[instrument, exogenous context]``. None chooses one.
    confounding: what the hidden variable touches: the "context", or each "arm"'s own features.
    exogenous: the context columns that it does not touch.
    half_life: for a world that drifts, the number of rewards after which an old one counts half.
    rank: the most landmarks for a kernel of infinite rank.

    `Policy` lists the options that every policy takes.
    """

    _core: _core.IVBandit

    @suggests_keywords
    def __init__(
        self,
        kernel: kernels.Kernel | None = None,
        dual_kernel: kernels.Kernel | None = None,
        confounding: str = "context",
        exogenous: Sequence[int] | None = None,
        seed: int = 0,
        *,
        half_life: float | None = None,
        rank: int = 512,
        **options: Unpack[CommonOptions],
    ) -> None:
        self._create(
            _core.IVBandit,
            seed,
            options,
            kernel=kernels._optional(kernel, "kernel"),
            dual_kernel=kernels._optional(dual_kernel, "dual_kernel"),
            confounding=position("confounding", confounding, CONFOUNDINGS),
            exogenous=None
            if exogenous is None
            else _inputs.integers(exogenous, "exogenous").tolist(),
            half_life=_half_life(half_life),
            rank=_inputs.integer(rank, "rank"),
        )

    def overidentification_p_value(self) -> float:
        """Tests that the confounder adds the same noise to every arm, as "context" assumes.

        A small value means that `predict` is biased. It is 1 where the test does not apply.
        """
        with self._lock:
            return self._core.overidentification_p_value()

    def _review(self) -> None:
        # Tested once for each doubling, so the level is strict.
        if self.overidentification_p_value() < 1e-4:
            self._next_review = math.inf
            warnings.warn(
                "the over-identification test fails: the hidden variable seems to act differently "
                "on different arms, or the kernel is too simple, so predictions may be biased. If "
                "it is the former, give each arm its own instrument and use confounding='arm'",
                AssumptionWarning,
                stacklevel=_callers_level(),
            )


class KernelIGW(Policy):
    """Inverse gap weighting over kernel ridge regression. It ignores instruments.

    It tunes itself as `IVBandit` does, and takes the options of the same names.
    """

    @suggests_keywords
    def __init__(
        self,
        kernel: kernels.Kernel | None = None,
        seed: int = 0,
        *,
        half_life: float | None = None,
        rank: int = 512,
        **options: Unpack[CommonOptions],
    ) -> None:
        self._create(
            _core.KernelIGW,
            seed,
            options,
            kernel=kernels._optional(kernel, "kernel"),
            half_life=_half_life(half_life),
            rank=_inputs.integer(rank, "rank"),
        )


def _callers_level() -> int:
    """The stack level, for the caller of this, of the first code outside the package."""
    frames = traceback.walk_stack(sys._getframe(1))
    inside = (frame.f_globals.get("__name__", "").startswith("ivbandit.") for frame, _ in frames)
    return 1 + len(list(itertools.takewhile(bool, inside)))


def _half_life(value: float | None) -> float:
    return math.inf if value is None else _inputs.number(value, "half_life")
