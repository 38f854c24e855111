"""Names of the exponential families."""

from ivbandit import _core, _inputs
from ivbandit._names import position

# In the order of the core's enumeration. The exponential distribution is Gamma with dispersion 1.
NAMES = ("bernoulli", "gaussian", "poisson", "gamma")


def kind(name: str, dispersion: float | None) -> int:
    if name == "exponential" and dispersion not in (None, 1):
        raise ValueError("the exponential family has dispersion 1; use gamma for another")
    return min(position("family", name, (*NAMES, "exponential")), len(NAMES) - 1)


def native(name: str, dispersion: float) -> _core.Family:
    return _core.Family(kind(name, dispersion), _inputs.number(dispersion, "dispersion"))
