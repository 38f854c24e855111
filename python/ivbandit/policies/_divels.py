"""Gong and Zhang's policy."""

from collections.abc import Sequence
from typing import Unpack

from ivbandit import _core, _inputs, epochs, kernels
from ivbandit._names import suggests_keywords
from ivbandit.policies._base import Policy
from ivbandit.policies._options import CommonOptions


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

    `Policy` lists the options that every policy takes.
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
        **options: Unpack[CommonOptions],
    ) -> None:
        self._create(
            _core.DIVELS,
            seed,
            options,
            kernel=kernels._native(kernel, "kernel"),
            dual_kernel=kernels._native(dual_kernel, "dual_kernel"),
            eta=_inputs.number(eta, "eta"),
            eta1=_inputs.number(eta1, "eta1"),
            eta2=_inputs.number(eta2, "eta2"),
            delta=_inputs.number(delta, "delta"),
            schedule=epochs._schedule(schedule)._core,
            smoothness=_inputs.optional_number(smoothness, "smoothness"),
        )
