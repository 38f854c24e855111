"""The default policy, and the rival that shows what its instruments buy."""

import math
from collections.abc import Sequence
from typing import Unpack

from ivbandit import _core, _families, _inputs, kernels
from ivbandit._names import position, suggests_keywords
from ivbandit.policies._base import Policy
from ivbandit.policies._options import CommonOptions, learning


class IVBandit(Policy):
    """The default policy, whose estimate of f stays right under hidden confounding.

    A hidden variable that moves both what the policy sees and what it earns misleads plain
    regression. This policy corrects for that with an instrument, which is something that moves what
    is seen and reaches the reward in no other way. Without an instrument it is an ordinary
    contextual bandit. It chooses its own features and penalties, so no argument is needed.

    Args:
        kernel: The kernel of f, which reads ``[context, action]``. None lets the policy choose its
            own features.
        dual_kernel: The kernel that reads the instrument, followed by the exogenous columns of the
            context. None lets the policy choose one.
        confounding: What the hidden variable touches. It is ``"context"``, or ``"arm"`` if each
            arm's own features are confounded and each arm has its own instrument.
        exogenous: The positions of the context's columns that the hidden variable does not touch.
            By default it may touch all of them in a round with an instrument, and none of them in a
            log.
        seed: The seed of the policy's random draws.
        half_life: The number of rewards after which an old reward counts half as much. With None
            the policy notices change and drift by itself, and ``math.inf`` never forgets.
        rank: The largest number of landmarks, which are the points that approximate a kernel with
            infinitely many features. More are slower and more exact.
        target: What :meth:`~Policy.choose` maximises. ``"reward"`` is the mean reward of making a
            choice, given all that is seen, and ``"structural"`` is f. None stands for
            ``"structural"`` where arms are confounded, and otherwise for ``"reward"``.
            :meth:`~Policy.predict` always estimates f.
        family: The kind of reward. ``"gaussian"``, ``"bernoulli"``, ``"poisson"`` and ``"gamma"``
            each fix the link between the model's score and the mean reward, and refuse rewards that
            the family cannot give. ``"auto"`` takes the link from the rewards, or uses the identity
            if there is a ``kernel``.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Example:
        The true slopes of the two arms are 1 and 2. Plain regression would find about 2 and 3.

        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> policy = ivb.IVBandit()
        >>> for z, hidden in np.random.default_rng(0).normal(size=(1500, 2)):
        ...     context = z + hidden
        ...     decision = policy.choose([context], actions=2, instrument=[z])
        ...     policy.observe(decision.id, (1 + decision.arm) * context + 2 * hidden)
        >>> policy.predict([1.0], 2).round().tolist()
        [1.0, 2.0]

    References:
        The model of a confounded context is that of Gong and Zhang (2022). See the
        :doc:`/bibliography`.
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
            notices_change=half_life != math.inf,
            **learning(kernel, half_life, rank),
        )

    @property
    def log_trust(self) -> float | None:
        """The probability that live rewards come from the world that the policy's log showed.

        The lower it is, the less the log counts, and near 0 there is an :class:`AssumptionWarning`.
        It is None unless the policy has started from a log with instruments or with prices.
        """
        with self._lock:
            return self._core.log_trust()

    def overidentification_p_value(self) -> float:
        """Tests whether the hidden variable adds the same noise to every arm.

        ``confounding="context"`` assumes that it does.

        Returns:
            The p-value. A small one means that :meth:`~Policy.predict` is biased. It is 1 where the
            test does not apply.
        """
        with self._lock:
            return self._core.overidentification_p_value()


class KernelIGW(Policy):
    """A baseline that plays by inverse gap weighting over kernel ridge regression.

    It ignores instruments, and so shows what they buy. It tunes its own penalty and noise level.

    Args:
        kernel: The kernel of f, which reads ``[context, action]``. None lets the policy choose one.
        seed: The seed of the policy's random draws.
        half_life: For a world that drifts, the number of rewards after which an old reward counts
            half as much. None never forgets.
        rank: The largest number of landmarks, which are the points that approximate a kernel with
            infinitely many features. More are slower and more exact.
        **options: The options that every policy takes. :class:`~ivbandit.Policy` lists them.

    Example:
        >>> import ivbandit as ivb
        >>> policy = ivb.KernelIGW()
        >>> for _ in range(100):
        ...     decision = policy.choose(None, 3)
        ...     policy.observe(decision.id, [0.0, 1.0, 0.5][decision.arm])
        >>> int(policy.choose(None, 3).probabilities.argmax())
        1

    References:
        The :doc:`/bibliography` credits inverse gap weighting.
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
