"""The one module that imports the extension: the fastest variant that this processor runs.

IVBANDIT_VARIANT=baseline or avx2 overrides the choice.
"""

import importlib
import importlib.util
import os

from ivbandit import _cpu

_usable = [
    name
    for name in (("avx2", "baseline") if _cpu.has_avx2 else ("baseline",))
    if importlib.util.find_spec(f"ivbandit._core_{name}")
]
if not _usable:
    raise ImportError("this build of ivbandit needs AVX2; reinstall it with the baseline variant")
variant = os.environ.get("IVBANDIT_VARIANT") or _usable[0]
if variant not in _usable:
    raise ImportError(f"IVBANDIT_VARIANT is {variant!r}, but only {_usable} can run here")

_module = importlib.import_module(f"ivbandit._core_{variant}")
globals().update({name: item for name, item in vars(_module).items() if name[0] != "_"})
