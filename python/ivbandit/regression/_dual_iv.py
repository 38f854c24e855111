"""Dual instrumental-variable regression."""

from typing import Any, Literal, Self, overload

from numpy.typing import ArrayLike

from ivbandit import _core, _families, _inputs, _warnings, kernels
from ivbandit._inputs import Floats
from ivbandit._names import position, suggests_keywords
from ivbandit.regression._estimator import Estimator, column_names, in_order

_DUALS, _SOLVERS = _core.DualIV.duals(), _core.DualIV.solvers()


class DualIV(Estimator):
    """Finds the f with E[y - f(x) | z] = 0, though something hidden moves both x and y.

    What is None is chosen from the data. What is given is used as given, on the raw columns.

    kernel, dual_kernel: read X and Z.
    lambda_dual, lambda_primal: the two penalties; either may be 0. Left to the data, the first
        also removes the bias of many instruments, and the second brings a free intercept.
    dual: "instrument", or "outcome_and_instrument" as published, which is biased.
    solver: "features" (exact, linear in the rows), "dense" (exact, for any kernel), "low_rank"
        (at most `rank` landmarks), or "auto" to pick by cost.
    threads: by default, every core.
    family: "gaussian", "bernoulli", "poisson" or "gamma" sets the link and the range of y. "auto"
        takes the link from the data, or the identity if a kernel or a penalty is given. Under a
        link, f is the mean of y had x been set, and is found by a control function.
    """

    @suggests_keywords
    def __init__(
        self,
        kernel: kernels.Kernel | None = None,
        dual_kernel: kernels.Kernel | None = None,
        lambda_dual: float | None = None,
        lambda_primal: float | None = None,
        dual: str = "instrument",
        solver: str = "auto",
        *,
        rank: int | None = None,
        threads: int | None = None,
        family: str = "auto",
    ) -> None:
        super().__init__()
        self.kernel = kernel
        self.dual_kernel = dual_kernel
        self.lambda_dual = lambda_dual
        self.lambda_primal = lambda_primal
        self.dual = dual
        self.solver = solver
        self.rank = rank
        self.threads = threads
        self.family = family
        self._unfitted([], [])  # A mistake should show where it was made.

    @suggests_keywords
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        Z: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """X: every input of f. Z: every exogenous variable, instruments and controls alike.

        Z=None says that X itself is exogenous. A weight of 2 acts as the row twice.
        """
        return self._start("fit", X, y, X if Z is None else Z, sample_weight)

    @suggests_keywords
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        Z: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Adds rows to those seen so far, in bounded memory."""
        Z = X if Z is None else Z
        if self._model is None:
            return self._start("partial_fit", X, y, Z, sample_weight)
        with self._lock:
            Z = in_order(Z, "Z", self._model.options()["instrument_names"])
            self._model.partial_fit(*self._sample(self._points(X), y, Z, sample_weight))
        return self

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Floats: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Floats, Floats]: ...
    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """f(X), and with `return_std` its standard errors, which allow for unequal noise."""
        values = self._evaluate("predict", X)
        return (values, self._evaluate("std_errors", X)) if return_std else values

    @overload
    def effect(
        self, X0: ArrayLike, X1: ArrayLike, *, return_std: Literal[False] = False
    ) -> Floats: ...
    @overload
    def effect(
        self, X0: ArrayLike, X1: ArrayLike, *, return_std: Literal[True]
    ) -> tuple[Floats, Floats]: ...
    @suggests_keywords
    def effect(
        self, X0: ArrayLike, X1: ArrayLike, *, return_std: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """f(X1) - f(X0) for each row, and with `return_std` the standard errors of that.

        Either may be a single row, with which every row of the other is compared.
        """
        with self._lock:
            model: _core.DualIV = self._fitted()
            before, after = self._points(X0), self._points(X1)
            if len(before) == 1:
                before = before.repeat(len(after), axis=0)
            if len(after) == 1:
                after = after.repeat(len(before), axis=0)
            arguments = before, after, _inputs.threads(self.threads)
            if not _inputs.flag(return_std, "return_std"):
                return model.effects(*arguments)
            return model.effects(*arguments), model.effect_errors(*arguments)

    @suggests_keywords
    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        Z: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """Minus the mean square of E[y - f(x) | z], over the variance of y. More is better.

        It is near 0 at the true f. A score of prediction, such as R^2, would reward the bias. It
        judges the moments, and so suits fits with the identity link. scikit-learn passes Z to it
        once ``sklearn.set_config(enable_metadata_routing=True)`` has been called.
        """
        with self._lock:
            model: _core.DualIV = self._fitted()
            points = self._points(X)
            if Z is None and model.has_instruments():
                raise ValueError(
                    "a fit with instruments needs Z to be scored. In scikit-learn, call "
                    "sklearn.set_config(enable_metadata_routing=True), and pass Z as for fit"
                )
            instruments = (
                points if Z is None else in_order(Z, "Z", model.options()["instrument_names"])
            )
            return model.score(*self._sample(points, y, instruments, sample_weight))

    def get_metadata_routing(self) -> Any:
        """Tells scikit-learn that `fit` and `score` both take Z and `sample_weight`."""
        from sklearn.utils.metadata_routing import MetadataRequest  # Only scikit-learn calls this.

        request = MetadataRequest(owner=type(self).__name__)
        for method in (request.fit, request.score):
            for name in ("Z", "sample_weight"):
                method.add_request(param=name, alias=True)
        return request

    @property
    def link_(self) -> str:
        """The link that the fit used: "identity", "log" or "logit"."""
        with self._lock:
            model: _core.DualIV = self._fitted()
            return model.link()

    @property
    def solver_(self) -> str:
        """The solver that the fit used."""
        return self._summary().solver

    @property
    def lambda_dual_(self) -> float:
        """The dual penalty that the fit used."""
        return self._summary().lambda_dual

    @property
    def lambda_primal_(self) -> float:
        """The primal penalty that the fit used; for the default kernel, that of its RBF part."""
        return self._summary().lambda_primal

    @property
    def lengthscales_(self) -> Floats:
        """One for each column of X, in its units or, if it is skewed, in those of a logarithm.

        It is empty if a kernel was given.
        """
        return self._summary().lengthscales

    @property
    def dual_lengthscales_(self) -> Floats:
        """One for each column that the dual kernel reads. Empty if one was given."""
        return self._summary().dual_lengthscales

    def _summary(self) -> "_core._DualIVSummary":
        with self._lock:
            model: _core.DualIV = self._fitted()
            return model.summary(_inputs.threads(self.threads))

    def _start(self, method: str, X: Any, y: Any, Z: Any, sample_weight: Any) -> Self:
        model = self._unfitted(column_names(X), column_names(Z))
        sample = self._sample(_inputs.table(X, "X"), y, _inputs.table(Z, "Z"), sample_weight)
        getattr(model, method)(*sample)
        if not model.identified():
            _warnings.warn(
                "f is not identified: the instruments do not move every input of f on its own, by "
                "more than chance would, so part of the fit rests on its penalty alone. Z must "
                "hold the controls of X too, and at least one instrument for each other column"
            )
        self._adopt(model)
        return self

    def _sample(self, X: Floats, y: Any, Z: Floats, sample_weight: Any) -> tuple[Any, ...]:
        y = _inputs.vector(y, "y")
        X, Z = _inputs.upright(X, len(y)), _inputs.upright(Z, len(y))
        weights = _inputs.optional_vector(sample_weight, "sample_weight")
        return X, y, Z, weights, _inputs.threads(self.threads)

    def _unfitted(self, x_names: list[str], z_names: list[str]) -> _core.DualIV:
        position("dual", self.dual, _DUALS)
        position("solver", self.solver, _SOLVERS)
        return _core.DualIV(
            {
                "kernel": kernels._optional(self.kernel, "kernel"),
                "dual_kernel": kernels._optional(self.dual_kernel, "dual_kernel"),
                "lambda_dual": _inputs.optional_number(self.lambda_dual, "lambda_dual"),
                "lambda_primal": _inputs.optional_number(self.lambda_primal, "lambda_primal"),
                "dual": self.dual,
                "solver": self.solver,
                "family": _families.optional(self.family),
                "rank": None if self.rank is None else _inputs.integer(self.rank, "rank"),
                "column_names": x_names,
                "instrument_names": z_names,
            }
        )

    @staticmethod
    def _arguments(options: dict[str, Any]) -> dict[str, Any]:
        return {
            "kernel": kernels._from_native(options["kernel"]),
            "dual_kernel": kernels._from_native(options["dual_kernel"]),
            "family": options["family"] or "auto",
            **{
                name: options[name]
                for name in ("lambda_dual", "lambda_primal", "dual", "solver", "rank")
            },
        }
