"""The default policy, and the rival that shows what its instruments buy."""

from collections.abc import Sequence
from typing import Unpack

from ivbandit import _core, _families, _inputs, kernels
from ivbandit._names import position, suggests_keywords
from ivbandit.policies._base import Policy
from ivbandit.policies._options import CommonOptions, learning


class IVBandit(Policy):
    """A kernel bandit whose estimate of f stays right under confounding, with nothing to tune.

    kernel: reads ``[context, action]``. None lets the policy choose its own features.
    dual_kernel: reads ``[instrument, exogenous context]``. None chooses one.
    confounding: what the hidden variable touches: the "context", or each "arm"'s own features.
    exogenous: the context columns that it does not touch.
    half_life: for a world that drifts, the number of rewards after which an old one counts half.
    rank: the most landmarks for a kernel of infinite rank.
    target: what `choose` maximises. "reward" is the mean reward of making a choice, given all that
        is seen, and "structural" is f. None is "structural" for confounded arms, else "reward".
        `predict` always estimates f.
    family: "gaussian", "bernoulli", "poisson" or "gamma" sets the link, and refuses rewards that
        the family cannot give. "auto" takes the link from the rewards, or the identity if there is
        a `kernel`.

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
        target: str | None = None,
        family: str = "auto",
        **options: Unpack[CommonOptions],
    ) -> None:
        position("confounding", confounding, _core.IVBandit.confoundings())
        if target is not None:
            position("target", target, _core.IVBandit.targets())
        self._create(
            _core.IVBandit,
            seed,
            options,
            dual_kernel=kernels._optional(dual_kernel, "dual_kernel"),
            confounding=confounding,
            target=target,
            family=_families.optional(family),
            exogenous=None
            if exogenous is None
            else _inputs.integers(exogenous, "exogenous").tolist(),
            **learning(kernel, half_life, rank),
        )

    @property
    def log_trust(self) -> float | None:
        """The probability that live rewards come from the world that the policy's log showed.

        The lower it is, the less the log counts, and near 0 there is an `AssumptionWarning`. It is
        None unless the policy has started from a log with instruments or with prices.
        """
        with self._lock:
            return self._core.log_trust()

    def overidentification_p_value(self) -> float:
        """Tests that the confounder adds the same noise to every arm, as "context" assumes.

        A small value means that `predict` is biased. It is 1 where the test does not apply.
        """
        with self._lock:
            return self._core.overidentification_p_value()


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
            **learning(kernel, half_life, rank),
        )
