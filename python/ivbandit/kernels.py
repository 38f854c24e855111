"""Kernels. Combine them with ``+``, ``*``, a positive factor and ``.on(columns)``."""

import functools
import math
import numbers
import operator
from collections.abc import Sequence

from numpy.typing import ArrayLike

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats
from ivbandit._names import suggests_keywords
from ivbandit._settings import Settings

__all__ = ["RBF", "Delta", "Kernel", "Linear", "Matern", "Polynomial"]


class Kernel(Settings):
    """The base of all kernels. They are immutable."""

    _core: _core.Kernel
    __array_ufunc__ = None  # So that np.float64(2) * kernel reaches __rmul__.

    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, *, threads: int | None = None
    ) -> Floats:
        """The Gram matrix (n, m) of the rows of X (n, d) and Y (m, d). Y defaults to X."""
        left = _inputs.table(X, "X")
        right = left if Y is None else _inputs.table(Y, "Y")
        return self._core.gram(left, right, _inputs.threads(threads))

    def dimension(self, X: ArrayLike) -> int | float:
        """The number of exact features on inputs like X; ``math.inf`` with an RBF or Matern part.

        Only X's width matters, except to Delta, which has a feature for each category in X.
        """
        size = self._core.dimension(_inputs.table(X, "X"))
        return size if math.isinf(size) else round(size)

    @suggests_keywords
    def features(
        self, X: ArrayLike, *, rank: int | None = None, basis: ArrayLike | None = None
    ) -> Floats:
        """Rows F with ``F @ F.T == kernel(X)``: exactly, or nearly with at most `rank` columns.

        Landmarks and categories come from the rows of `basis`, by default X. Calls that share a
        basis share a feature map.
        """
        points = _inputs.table(X, "X")
        return self._core.features(
            points,
            points if basis is None else _inputs.table(basis, "basis"),
            None if rank is None else _inputs.integer(rank, "rank"),
            _inputs.threads(None),
        )

    def on(self, columns: int | Sequence[int]) -> "Kernel":
        """The same kernel, reading only these columns of its input."""
        return _On(self, tuple(_inputs.integers(columns, "columns").tolist()))

    def __add__(self, other: "Kernel") -> "Kernel":
        return _Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Kernel):
            return _Product(self, other)
        if not isinstance(other, numbers.Real):
            return NotImplemented
        return _Scaled(float(other), self)

    __rmul__ = __mul__


class Linear(Kernel):
    """x.x' + offset"""

    @suggests_keywords
    def __init__(self, offset: float = 1.0) -> None:
        self._settings = {"offset": _inputs.number(offset, "offset")}
        self._core = _core.Kernel.polynomial(1, self.offset)


class Polynomial(Kernel):
    """(x.x' + offset)^degree"""

    @suggests_keywords
    def __init__(self, degree: int = 3, offset: float = 1.0) -> None:
        self._settings = {
            "degree": _inputs.integer(degree, "degree"),
            "offset": _inputs.number(offset, "offset"),
        }
        self._core = _core.Kernel.polynomial(self.degree, self.offset)


class RBF(Kernel):
    """exp(-r^2 / 2), with r measured in length scales: one in all, or one a column."""

    @suggests_keywords
    def __init__(self, lengthscale: ArrayLike = 1.0) -> None:
        scales = _inputs.vector(lengthscale, "lengthscale").tolist()
        self._settings = {"lengthscale": _one_or_many(scales)}
        self._core = _core.Kernel.rbf(scales)


class Matern(Kernel):
    """The Matern kernel with nu 0.5, 1.5 or 2.5, as scikit-learn defines it."""

    @suggests_keywords
    def __init__(self, nu: float = 2.5, lengthscale: ArrayLike = 1.0) -> None:
        scales = _inputs.vector(lengthscale, "lengthscale").tolist()
        self._settings = {"nu": _inputs.number(nu, "nu"), "lengthscale": _one_or_many(scales)}
        self._core = _core.Kernel.matern(self.nu, scales)


class Delta(Kernel):
    """1 where two points are equal, else 0: for categories, or one function an arm."""

    def __init__(self) -> None:
        self._settings = {}
        self._core = _core.Kernel.delta()


class _Sum(Kernel):
    def __init__(self, left: Kernel, right: Kernel) -> None:
        self._settings = {"left": left, "right": right}
        self._core = left._core.plus(right._core)

    def __repr__(self) -> str:
        return f"({self.left!r} + {self.right!r})"


class _Product(Kernel):
    def __init__(self, left: Kernel, right: Kernel) -> None:
        self._settings = {"left": left, "right": right}
        self._core = left._core.times(right._core)

    def __repr__(self) -> str:
        return f"({self.left!r} * {self.right!r})"


class _Scaled(Kernel):
    def __init__(self, scale: float, kernel: Kernel) -> None:
        self._settings = {"scale": scale, "kernel": kernel}
        self._core = kernel._core.scaled(scale)

    def __repr__(self) -> str:
        return f"({self.scale!r} * {self.kernel!r})"


class _On(Kernel):
    def __init__(self, kernel: Kernel, columns: tuple[int, ...]) -> None:
        self._settings = {"kernel": kernel, "columns": columns}
        self._core = kernel._core.on(columns)

    def __repr__(self) -> str:
        return f"{self.kernel!r}.on({list(self.columns)})"


def _one_or_many(scales: list[float]) -> float | tuple[float, ...]:
    return scales[0] if len(scales) == 1 else tuple(scales)


def _native(kernel: object, name: str) -> _core.Kernel:
    if not isinstance(kernel, Kernel):
        raise TypeError(f"{name} must be a kernel such as kernels.RBF(), got {kernel!r}")
    return kernel._core


def _optional(kernel: object, name: str) -> _core.Kernel | None:
    return None if kernel is None else _native(kernel, name)


def _from_native(core: _core.Kernel | None) -> Kernel | None:
    """The kernel of a loaded model, as a sum of products."""
    if core is None:
        return None
    terms = []
    for term in core.terms():
        product = functools.reduce(operator.mul, map(_factor, term.factors))
        terms.append(product if term.scale == 1 else term.scale * product)
    total: Kernel = functools.reduce(operator.add, terms)
    return total


def _factor(factor: "_core._Factor") -> Kernel:
    kernel: Kernel
    match factor.shape:
        case "polynomial" if factor.degree == 1:
            kernel = Linear(factor.offset)
        case "polynomial":
            kernel = Polynomial(factor.degree, factor.offset)
        case "delta":
            kernel = Delta()
        case "rbf":
            kernel = RBF(factor.lengthscales)
        case "matern":
            kernel = Matern(factor.nu, factor.lengthscales)
    return kernel.on(factor.columns) if factor.columns else kernel
