"""Kernel regression for clicks, counts and durations."""

from typing import Any, Self

from numpy.typing import ArrayLike

from ivbandit import _core, _families, _inputs, kernels
from ivbandit._inputs import Floats, column_names
from ivbandit._names import suggests_keywords
from ivbandit.regression._estimator import Estimator


class KernelGLM(Estimator):
    """Kernel regression for clicks, counts and durations, without instruments.

    It is a generalised linear model whose score f comes from a kernel. The fit minimises the
    negative log-likelihood plus ``ridge / 2`` times the squared norm of f. It follows
    scikit-learn's conventions, and takes arrays or data frames.

    Args:
        kernel: The kernel of the score.
        family: The distribution of the outcome. It is ``"bernoulli"`` for clicks, ``"poisson"`` for
            counts, ``"gamma"`` or ``"exponential"`` for durations, or ``"gaussian"``.
        ridge: The penalty on the score.
        intercept: The size of a constant feature. 0 leaves it out, and ``math.inf`` gives an
            intercept without a penalty.
        dispersion: The variance of a Gaussian outcome, or one over the shape of a Gamma one.
        rank: The largest number of landmarks, which are the points that approximate a kernel with
            infinitely many features. More are slower and more exact.
        threads: The number of threads. None uses ``OMP_NUM_THREADS`` if that is set, and otherwise
            every core.

    Attributes:
        n_features_in_: The number of columns of X, once the model is fitted.
        feature_names_in_: The names of those columns, if X was a data frame.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> x, luck = np.random.default_rng(0).random((2, 2000))
        >>> clicks = luck < x  # The chance of a click is x.
        >>> model = ivb.KernelGLM(ivb.kernels.RBF(0.5), "bernoulli").fit(x, clicks)
        >>> model.predict([0.2, 0.8]).round(1).tolist()
        [0.2, 0.8]

    References:
        This is the estimator behind GKB-UCB, in Metelli, Drago and Mussi (2025). See the
        :doc:`/bibliography`.
    """

    @suggests_keywords
    def __init__(
        self,
        kernel: kernels.Kernel,
        family: str = "bernoulli",
        *,
        ridge: float = 1.0,
        intercept: float = 3.0,
        dispersion: float = 1.0,
        rank: int = 1024,
        threads: int | None = None,
    ) -> None:
        super().__init__()
        self.kernel = kernel
        self.family = family
        self.ridge = ridge
        self.intercept = intercept
        self.dispersion = dispersion
        self.rank = rank
        self.threads = threads
        self._unfitted([])  # A mistake should show where it was made.

    @suggests_keywords
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the model to n rows, and forgets any earlier fit.

        Args:
            X: The inputs, with shape (n, columns).
            y: The outcome of each row, which must be one that the family can give.
            sample_weight: A weight for each row. A weight of 2 acts as if the row came twice.

        Returns:
            The model itself.
        """
        model, y = self._unfitted(column_names(X)), _inputs.vector(y, "y")
        model.fit(
            _inputs.upright(_inputs.table(X, "X"), len(y)),
            y,
            _inputs.optional_vector(sample_weight, "sample_weight"),
            _inputs.threads(self.threads),
        )
        self._adopt(model)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Estimates the mean outcome, such as the probability of a click.

        Args:
            X: The rows at which to estimate it.

        Returns:
            An array with a mean for each row.
        """
        return self._evaluate("predict", X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Measures how well the model predicts some rows. More is better.

        Args:
            X: The inputs.
            y: The outcome of each row.
            sample_weight: A weight for each row.

        Returns:
            The share of the deviance that the fit explains, which is at most 1. For a Gaussian
            outcome it is R squared.
        """
        with self._lock:
            model: _core.KernelGLM = self._fitted()
            weights = _inputs.optional_vector(sample_weight, "sample_weight")
            return model.score(
                self._points(X), _inputs.vector(y, "y"), weights, _inputs.threads(self.threads)
            )

    def scores(self, X: ArrayLike) -> Floats:
        """Estimates the score f, which the link turns into a mean.

        Args:
            X: The rows at which to estimate it.

        Returns:
            An array with a score for each row. It is the log odds for clicks, the logarithm of the
            mean for counts and durations, and the mean for a Gaussian outcome.
        """
        return self._evaluate("scores", X)

    def std_errors(self, X: ArrayLike) -> Floats:
        """Says how well the scores are known.

        Args:
            X: The rows whose scores are in question.

        Returns:
            An array with the standard error of each of :meth:`scores`.
        """
        return self._evaluate("std_errors", X)

    def _unfitted(self, names: list[str]) -> _core.KernelGLM:
        return _core.KernelGLM(
            {
                "kernel": kernels._native(self.kernel, "kernel"),
                "family": _families.native(self.family, self.dispersion),
                "ridge": _inputs.number(self.ridge, "ridge"),
                "intercept": _inputs.number(self.intercept, "intercept"),
                "rank": _inputs.integer(self.rank, "rank"),
                "column_names": names,
            }
        )

    @staticmethod
    def _arguments(options: dict[str, Any]) -> dict[str, Any]:
        return {
            "kernel": kernels._from_native(options["kernel"]),
            "family": options["family"].name(),
            "dispersion": options["family"].dispersion(),
            **{name: options[name] for name in ("ridge", "intercept", "rank")},
        }
