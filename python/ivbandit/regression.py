"""Dual instrumental-variable regression."""

from typing import Self

from numpy.typing import ArrayLike

from ivbandit import _core, _inputs, kernels
from ivbandit._inputs import Floats
from ivbandit._names import position, suggests_keywords

__all__ = ["DualIV"]

# In the order of the core's enumerations.
_DUALS = ("instrument", "outcome_and_instrument")
_SOLVERS = ("auto", "features", "dense", "low_rank")


class DualIV:
    """Finds the f with E[y - f(x) | z] = 0."""

    @suggests_keywords
    def __init__(
        self,
        kernel: kernels.Kernel,
        dual_kernel: kernels.Kernel,
        lambda_dual: float,
        lambda_primal: float,
        dual: str = "instrument",
        solver: str = "auto",
        *,
        rank: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.threads = threads
        self._model = _core.DualIV(
            kernels._native(kernel, "kernel"),
            kernels._native(dual_kernel, "dual_kernel"),
            _inputs.number(lambda_dual, "lambda_dual"),
            _inputs.number(lambda_primal, "lambda_primal"),
            position("dual", dual, _DUALS),
            position("solver", solver, _SOLVERS),
            None if rank is None else _inputs.integer(rank, "rank"),
        )

    @suggests_keywords
    def fit(
        self, X: ArrayLike, y: ArrayLike, Z: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        weights = None if sample_weight is None else _inputs.vector(sample_weight, "sample_weight")
        self._model.fit(
            _inputs.table(X, "X"),
            _inputs.vector(y, "y"),
            _inputs.table(Z, "Z"),
            weights,
            _inputs.threads(self.threads),
        )
        self.solver_ = _SOLVERS[self._model.solver()]
        return self

    def predict(self, X: ArrayLike) -> Floats:
        return self._model.predict(_inputs.table(X, "X"), _inputs.threads(self.threads))
