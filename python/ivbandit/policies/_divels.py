"""Gong and Zhang's policy."""

from collections.abc import Sequence
from typing import Unpack

from ivbandit import _core, _inputs, epochs, kernels
from ivbandit._names import suggests_keywords
from ivbandit.policies._base import Policy
from ivbandit.policies._options import CommonOptions


class DIVELS(Policy):
    """Gong and Zhang's DIV-ELS as published, for comparison with other policies.

    It plays in epochs. Each epoch fits dual instrumental-variable regression to the rounds of the
    epoch before, and plays by inverse gap weighting, as :class:`IGWSampler` does. Its estimate of f
    is biased under confounding, because its dual function reads the reward. :class:`IVBandit` does
    not have that bias.

    Args:
        kernel: The kernel of f, which reads ``[context, action]``.
        dual_kernel: The kernel of the dual function, which reads ``[reward, instrument]``.
        eta: The scale of the weight that is put on gaps. A larger one explores less.
        eta1: The scale of the penalty on the dual function. By default it is 1, or 0.001 if either
            kernel has infinitely many features.
        eta2: The scale of the penalty on f. By default it is 1, or 0.01 in that case.
        delta: The probability with which the paper's bound on regret may fail. A smaller one
            explores more.
        seed: The seed of the policy's random draws.
        schedule: When epochs end, as a schedule from :mod:`ivbandit.epochs` or a list of rounds. By
            default each epoch ends at twice the round of the last.
        smoothness: The smoothness that the paper calls nu, which sets the rates for kernels with
            infinitely many features. None takes it from the kernels.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Example:
        >>> import ivbandit as ivb
        >>> cubic = ivb.kernels.Polynomial(3)
        >>> learnt = ivb.simulate(ivb.envs.Cubic(), ivb.DIVELS(cubic, cubic), horizon=256, runs=4)
        >>> blind = ivb.simulate(ivb.envs.Cubic(), ivb.Uniform(), horizon=256, runs=4)
        >>> bool(learnt.final_regret.mean() < blind.final_regret.mean() / 2)
        True

    References:
        Gong and Zhang (2022), Algorithms 1 and 3. See the :doc:`/bibliography`.
    """

    @suggests_keywords
    def __init__(
        self,
        kernel: kernels.Kernel,
        dual_kernel: kernels.Kernel,
        eta: float = 50.0,
        eta1: float | None = None,
        eta2: float | None = None,
        delta: float = 0.1,
        seed: int = 0,
        *,
        schedule: epochs.Schedule | Sequence[int] | None = None,
        smoothness: float | None = None,
        **options: Unpack[CommonOptions],
    ) -> None:
        self._create(
            _core.DIVELS,
            seed,
            options,
            kernel=kernels._native(kernel, "kernel"),
            dual_kernel=kernels._native(dual_kernel, "dual_kernel"),
            eta=_inputs.number(eta, "eta"),
            eta1=_inputs.optional_number(eta1, "eta1"),
            eta2=_inputs.optional_number(eta2, "eta2"),
            delta=_inputs.number(delta, "delta"),
            schedule=epochs._schedule(schedule)._core,
            smoothness=_inputs.optional_number(smoothness, "smoothness"),
        )
