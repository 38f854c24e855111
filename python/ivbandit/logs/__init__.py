"""From a log of past decisions to effects, a verdict, and a policy that goes on learning."""

from ivbandit.findings._evaluation import Evaluation
from ivbandit.findings._parts import Effect, Estimate, Nudge, PriceAdvice, Segment, Segments, Test
from ivbandit.logs._evaluate import evaluate
from ivbandit.logs._fit import fit
from ivbandit.logs._plan import ListPolicy, Plan
from ivbandit.logs._price_list import price_list
from ivbandit.logs._result import Fit
from ivbandit.logs._running import decide, observe
from ivbandit.logs._start import start_policy
from ivbandit.tables import ReadOptions

__all__ = [
    "Effect",
    "Estimate",
    "Evaluation",
    "Fit",
    "ListPolicy",
    "Nudge",
    "Plan",
    "PriceAdvice",
    "ReadOptions",
    "Segment",
    "Segments",
    "Test",
    "decide",
    "evaluate",
    "fit",
    "observe",
    "price_list",
    "start_policy",
]
