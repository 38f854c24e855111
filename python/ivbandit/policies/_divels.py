"""Gong and Zhang's policy."""

from collections.abc import Sequence

from ivbandit import _core, _inputs, epochs, kernels
from ivbandit._names import suggests_keywords
from ivbandit.policies._base import MAX_PENDING, Policy, common_options


class DIVELS(Policy):
    """DIV-ELS exactly as published. Its estimate of f is biased under confounding.

    Each epoch fits dual IV to the previous epoch's rows and plays by inverse gap weighting.

    kernel: reads ``[context, action]``.
    dual_kernel: reads ``[reward, instrument]``.
    eta: larger explores less.
    eta1, eta2: scale the dual and the primal penalty.
    delta: the confidence parameter.
    schedule: one from `ivbandit.epochs`, or a list of epoch ends. By default epochs double.
    smoothness: nu for kernels of infinite rank, in place of the kernels' own.
    max_pending: beyond this many decisions without a reward, the oldest expire.
    """

    @suggests_keywords
    def __init__(
        self,
        kernel: kernels.Kernel,
        dual_kernel: kernels.Kernel,
        eta: float = 50.0,
        eta1: float = 1.0,
        eta2: float = 1.0,
        delta: float = 0.1,
        seed: int = 0,
        *,
        schedule: epochs.Schedule | Sequence[int] | None = None,
        smoothness: float | None = None,
        max_pending: int = MAX_PENDING,
    ) -> None:
        core = _core.DIVELS(
            common_options(seed, max_pending),
            kernels._native(kernel, "kernel"),
            kernels._native(dual_kernel, "dual_kernel"),
            _inputs.number(eta, "eta"),
            _inputs.number(eta1, "eta1"),
            _inputs.number(eta2, "eta2"),
            _inputs.number(delta, "delta"),
            epochs._schedule(schedule)._core,
            _inputs.optional_number(smoothness, "smoothness"),
        )
        super().__init__(core, {"kernel": kernel, "dual_kernel": dual_kernel, "eta": eta})
