"""Dual instrumental-variable regression."""

from typing import Any, Literal, Self, overload

from numpy.typing import ArrayLike

from ivbandit import _core, _families, _inputs, _warnings, kernels
from ivbandit._inputs import Floats, column_names, in_order
from ivbandit._names import position, suggests_keywords
from ivbandit.regression._estimator import Estimator

_DUALS, _SOLVERS = _core.DualIV.duals(), _core.DualIV.solvers()


class DualIV(Estimator):
    """Instrumental-variable regression with kernels, which finds the effect of x on y.

    When something hidden moves both x and y, plain regression mistakes its doing for the effect of
    x. An instrument z moves x, and reaches y in no other way. This model finds the function f whose
    errors the instrument cannot predict, so that ``E[y - f(x) | z] = 0``.

    It follows scikit-learn's conventions, and takes arrays or data frames. A setting that is None
    is chosen from the data. One that is given is used as it is, on the raw columns.

    Args:
        kernel: The kernel of f, which reads X.
        dual_kernel: The kernel of the dual function, which reads Z and tries to predict the errors.
        lambda_dual: The penalty on the dual function, which may be 0. If it is left to the data,
            the bias that comes with many instruments is removed too.
        lambda_primal: The penalty on f, which may be 0. If it is left to the data, f also gets an
            intercept without a penalty.
        dual: What the dual function reads. It is ``"instrument"``, or ``"outcome_and_instrument"``
            for the published estimator, which is biased.
        solver: ``"features"`` is exact for kernels with finitely many features, and its time is
            linear in the rows. ``"dense"`` is exact for any kernel, but slow for many rows.
            ``"low_rank"`` approximates the kernels by landmarks. ``"auto"`` picks by cost.
        rank: The largest number of landmarks, which are the points that approximate a kernel.
        threads: The number of threads. None uses ``OMP_NUM_THREADS`` if that is set, and otherwise
            every core.
        family: The kind of outcome. ``"gaussian"``, ``"bernoulli"``, ``"poisson"`` and ``"gamma"``
            each fix the link and the range of y. ``"auto"`` takes the link from the data, or uses
            the identity if a kernel or a penalty is given. Under another link, f is the mean that y
            would have if x were set, and is found by a control function.

    Attributes:
        n_features_in_: The number of columns of X, once the model is fitted.
        feature_names_in_: The names of those columns, if X was a data frame.

    Example:
        The true slope is 2, and plain regression would find 3.

        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> z, hidden = np.random.default_rng(0).normal(size=(2, 500))
        >>> x = z + hidden
        >>> model = ivb.DualIV().fit(x, 2 * x + 2 * hidden, Z=z)
        >>> model.effect([0.0], [1.0]).round().tolist()
        [2.0]

    References:
        Gong and Zhang (2022), Algorithm 2. The :doc:`/bibliography` also has the origins of dual IV
        and of the control function.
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
        """Fits the model to n rows, and forgets any earlier fit.

        There is an :class:`AssumptionWarning` if the instruments do not identify f.

        Args:
            X: Every input of f, which means the treatments and the controls, with shape (n,
                columns).
            y: The outcome of each row.
            Z: Every variable that the hidden one does not touch, which means the instruments and
                the controls again. None says that nothing in X is confounded.
            sample_weight: A weight for each row. A weight of 2 acts as if the row came twice.

        Returns:
            The model itself.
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
        """Adds rows to those that the model has seen, in bounded memory.

        Args:
            X: The inputs of f, as for :meth:`fit`.
            y: The outcome of each row.
            Z: The instruments and the controls, as for :meth:`fit`.
            sample_weight: A weight for each row.

        Returns:
            The model itself.
        """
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
        """Estimates f, the mean outcome that the inputs would cause.

        Args:
            X: The rows at which to estimate f.
            return_std: Whether to return standard errors too. With the identity link, they allow
                for noise whose size differs from row to row.

        Returns:
            An array with an estimate for each row. With ``return_std``, a pair of such arrays,
            which hold the estimates and their standard errors.
        """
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
        """Estimates ``f(X1) - f(X0)``, the effect of changing the inputs.

        Either argument may be a single row, with which every row of the other is compared.

        Args:
            X0: The rows before the change.
            X1: The rows after it.
            return_std: Whether to return the standard errors of the differences too.

        Returns:
            An array with an effect for each row. With ``return_std``, a pair of such arrays, which
            hold the effects and their standard errors.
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
        """Measures how little the instruments can predict the model's errors. More is better.

        A score of prediction, such as R squared, would reward the bias that the model is there to
        remove. This one suits fits with the identity link. scikit-learn passes Z to it once
        ``sklearn.set_config(enable_metadata_routing=True)`` has been called.

        Args:
            X: The inputs of f, as for :meth:`fit`.
            y: The outcome of each row.
            Z: The instruments and the controls. They are needed if the fit had instruments.
            sample_weight: A weight for each row.

        Returns:
            Minus the mean square of ``E[y - f(x) | z]``, divided by the variance of y. It is near 0
            at the true f.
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

    @property
    def link_(self) -> str:
        """The link that the fit used, which is ``"identity"``, ``"log"`` or ``"logit"``."""
        with self._lock:
            model: _core.DualIV = self._fitted()
            return model.link()

    @property
    def solver_(self) -> str:
        """The solver that the fit used."""
        return self._summary().solver

    @property
    def lambda_dual_(self) -> float:
        """The penalty on the dual function that the fit used."""
        return self._summary().lambda_dual

    @property
    def lambda_primal_(self) -> float:
        """The penalty on f that the fit used. For the default kernel, it is the RBF part's."""
        return self._summary().lambda_primal

    @property
    def lengthscales_(self) -> Floats:
        """The length scale that the fit chose for each column of X.

        Each is in its column's units, or in those of a logarithm if the column is skewed. The array
        is empty if a kernel was given.
        """
        return self._summary().lengthscales

    @property
    def dual_lengthscales_(self) -> Floats:
        """The length scale that the fit chose for each column that the dual kernel reads.

        The array is empty if a dual kernel was given.
        """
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
