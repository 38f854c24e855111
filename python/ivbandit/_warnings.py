"""The warning that is given when the data contradict an assumption."""

import itertools
import sys
import traceback
import warnings


class AssumptionWarning(UserWarning):
    """The data contradict an assumption that the estimate rests on."""


def warn(message: str) -> None:
    """The warning points at the first code outside the package."""
    frames = traceback.walk_stack(sys._getframe())
    inside = (frame.f_globals.get("__name__", "").startswith("ivbandit.") for frame, _ in frames)
    level = 1 + len(list(itertools.takewhile(bool, inside)))
    warnings.warn(message, AssumptionWarning, stacklevel=level)
