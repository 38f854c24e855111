"""Kernel regression for clicks, counts and durations."""

from typing import Any, Self

from numpy.typing import ArrayLike

from ivbandit import _core, _families, _inputs, kernels
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit.regression._estimator import Estimator, column_names


class KernelGLM(Estimator):
    """Penalised maximum likelihood: minimises the sum of losses + ridge |f|^2 / 2.

    family: "bernoulli", "gaussian", "poisson", "gamma" or "exponential".
    intercept: the size of a constant feature: 0 for none, `math.inf` for one without a penalty.
    dispersion: the variance for Gaussian rewards, and 1 / shape for Gamma.
    rank: the most landmarks for a kernel of infinite rank.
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
        """A weight of 2 acts as the row twice."""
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
        """Mean rewards, mu(f(X))."""
        return self._evaluate("predict", X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the deviance that the fit explains, at most 1. For Gaussian y it is R^2."""
        with self._lock:
            model: _core.KernelGLM = self._fitted()
            weights = _inputs.optional_vector(sample_weight, "sample_weight")
            return model.score(
                self._points(X), _inputs.vector(y, "y"), weights, _inputs.threads(self.threads)
            )

    def scores(self, X: ArrayLike) -> Floats:
        """f(X): log odds, log means, or for Gaussian rewards the means."""
        return self._evaluate("scores", X)

    def std_errors(self, X: ArrayLike) -> Floats:
        """sigma(X), the standard errors of the scores."""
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
