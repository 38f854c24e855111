"""Names of the exponential families."""

from ivbandit import _core, _inputs
from ivbandit._names import position


def checked(name: str, dispersion: float | None) -> str:
    """The core's name. The exponential distribution is Gamma with dispersion 1."""
    position("family", name, (*_core.Family.names(), "exponential"))
    if name != "exponential":
        return name
    if dispersion not in (None, 1):
        raise ValueError("the exponential family has dispersion 1; use gamma for another")
    return "gamma"


def optional(name: str) -> str | None:
    """The core's name, or None for "auto"."""
    position("family", name, ("auto", *_core.Family.names(), "exponential"))
    return None if name == "auto" else checked(name, None)


def native(name: str, dispersion: float) -> _core.Family:
    return _core.Family(checked(name, dispersion), _inputs.number(dispersion, "dispersion"))
