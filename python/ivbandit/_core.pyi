from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, Protocol, TypeVar

from ivbandit._inputs import Floats, Ints

variant: str
_usable: list[str]

# A private class that has only fields describes a struct, which crosses as a SimpleNamespace.

# kernels.cpp
class _Factor:
    shape: Literal["polynomial", "delta", "rbf", "matern"]
    degree: int
    offset: float
    nu: float
    lengthscales: list[float]
    columns: list[int]

class _Term:
    scale: float
    factors: list[_Factor]

class Kernel:
    @staticmethod
    def polynomial(degree: int, offset: float, /) -> Kernel: ...
    @staticmethod
    def rbf(lengthscales: Sequence[float], /) -> Kernel: ...
    @staticmethod
    def matern(nu: float, lengthscales: Sequence[float], /) -> Kernel: ...
    @staticmethod
    def delta() -> Kernel: ...
    def on(self, columns: Sequence[int], /) -> Kernel: ...
    def plus(self, other: Kernel, /) -> Kernel: ...
    def times(self, other: Kernel, /) -> Kernel: ...
    def scaled(self, scale: float, /) -> Kernel: ...
    def terms(self) -> list[_Term]: ...
    def dimension(self, X: Floats, /) -> float: ...
    def gram(self, X: Floats, Y: Floats, threads: int, /) -> Floats: ...
    def features(self, X: Floats, basis: Floats, rank: int | None, threads: int, /) -> Floats: ...

# regression.cpp
class Family:
    def __init__(self, name: str, dispersion: float, /) -> None: ...
    @staticmethod
    def names() -> list[str]: ...
    def name(self) -> str: ...
    def dispersion(self) -> float: ...

class _WithOptions:
    def __init__(self, options: dict[str, Any], /) -> None: ...
    def options(self) -> dict[str, Any]: ...

class _Model(_WithOptions):
    def columns(self) -> int: ...
    def predict(self, X: Floats, threads: int, /) -> Floats: ...
    def std_errors(self, X: Floats, threads: int, /) -> Floats: ...

class _DualIVSummary:
    solver: str
    lambda_dual: float
    lambda_primal: float
    lengthscales: Floats
    dual_lengthscales: Floats

class DualIV(_Model):
    @staticmethod
    def duals() -> list[str]: ...
    @staticmethod
    def solvers() -> list[str]: ...
    def fit(
        self, X: Floats, y: Floats, Z: Floats, weights: Floats | None, threads: int, /
    ) -> None: ...
    def partial_fit(
        self, X: Floats, y: Floats, Z: Floats, weights: Floats | None, threads: int, /
    ) -> None: ...
    def effects(self, X0: Floats, X1: Floats, threads: int, /) -> Floats: ...
    def effect_errors(self, X0: Floats, X1: Floats, threads: int, /) -> Floats: ...
    def score(
        self, X: Floats, y: Floats, Z: Floats, weights: Floats | None, threads: int, /
    ) -> float: ...
    def has_instruments(self) -> bool: ...
    def link(self) -> str: ...
    def identified(self) -> bool: ...
    def summary(self, threads: int, /) -> _DualIVSummary: ...

class KernelGLM(_Model):
    def fit(self, X: Floats, y: Floats, weights: Floats | None, threads: int, /) -> None: ...
    def score(self, X: Floats, y: Floats, weights: Floats | None, threads: int, /) -> float: ...
    def scores(self, X: Floats, threads: int, /) -> Floats: ...

# inference.cpp and linear.cpp
_Result = TypeVar("_Result")

class _Estimate:
    estimate: float
    low: float
    high: float

class _ConfidenceInterval:
    low: float
    high: float

class _ChiSquareTest:
    statistic: float
    degrees_of_freedom: int
    p_value: float

class _ClassicalAndRobust(Generic[_Result]):
    classical: _Result
    robust: _Result

class _LinearEffect:
    estimate: float
    std_error: float
    recommended: _Estimate
    cautious_error: float
    degrees_of_freedom: float
    method: str
    weak: bool
    jackknife_estimate: float
    effective_f: float
    cautious_f: float
    naive: _Estimate
    naive_std_error: float
    first_stage_f: _ClassicalAndRobust[float]
    conditional_f: _ClassicalAndRobust[float]

class _LinearDiagnosis:
    effects: list[_LinearEffect]
    endogeneity: _ClassicalAndRobust[_ChiSquareTest]
    overidentification: _ClassicalAndRobust[_ChiSquareTest]
    anderson_rubin: _ClassicalAndRobust[list[_ConfidenceInterval]]
    singular: bool
    lone_rows: int
    clusters: list[int]
    influences: list[Floats]

class _LinearDesign:
    unidentified: list[int]
    dropped_controls: list[int]
    shaky_controls: list[int]
    own_instruments: list[int]
    outcome_varies: bool
    instruments: int

class _OffPolicyValue:
    ips: _Estimate
    snips: _Estimate
    doubly_robust: _Estimate
    mean_weight: _Estimate
    effective_sample_size: float
    largest_weight: float
    rows: int
    weights_are_concentrated: bool
    mean_weight_is_off: bool

class _ErrorOfMeans:
    std_error: Floats
    margin: Floats

class _LinearPass:
    def add(
        self, values: Floats, weights: Floats | None, clusters: list[Ints], threads: int, /
    ) -> None: ...

class LinearMoments(_LinearPass):
    def __init__(
        self, controls: int, instruments: int, treatments: int, absorbed: int, /
    ) -> None: ...

class LinearIV(_LinearPass):
    def __init__(self, moments: LinearMoments, /) -> None: ...
    def design(self) -> _LinearDesign: ...
    def stages(self, values: Floats, /) -> Floats: ...
    def diagnose(self) -> _LinearDiagnosis: ...

def rows_with_company(factors: list[Ints], rows: int, /) -> Ints: ...
def absorb(
    values: Floats,
    factors: list[Ints],
    weights: Floats | None,
    clusters: list[Ints],
    threads: int,
    /,
) -> int: ...
def cross_fitted(
    controls: Floats,
    targets: Floats,
    weights: Floats | None,
    clusters: Ints | None,
    factors: list[Ints],
    threads: int,
    /,
) -> Floats: ...
def bias_from_curves(
    controls: Floats, fitted: Floats, residuals: Floats, clusters: Ints | None, /
) -> float: ...
def p_value_of_equality(
    estimates: Floats, errors: Floats, influences: Floats, degrees_of_freedom: float, /
) -> float: ...

class OffPolicy:
    def add(
        self, arms: Ints, rewards: Floats, propensities: Floats, target: Floats, model: Floats, /
    ) -> None: ...
    def value(self) -> _OffPolicyValue: ...

class CrossFittedRewards:
    def __init__(
        self, contexts: Floats, arms: Ints, rewards: Floats, row_numbers: Ints, threads: int, /
    ) -> None: ...
    def predict(
        self, contexts: Floats, row_numbers: Ints, n_arms: int, threads: int, /
    ) -> Floats: ...

class _PriceAdvice:
    price: _Estimate
    profit: _Estimate
    gain: _Estimate
    prices: list[float]
    profits: list[_Estimate]

def advise_price(
    model: DualIV, X: Floats, units: Floats, costs: Floats, low: float, high: float, threads: int, /
) -> _PriceAdvice: ...
def mean_response(
    model: DualIV, X: Floats, weights: Floats, sampled: bool, threads: int, /
) -> _Estimate: ...
def one_hot(
    columns: list[Floats], categories: Sequence[int], rows: int, drop_first: bool, /
) -> Floats: ...
def treatment_levels(values: Floats, most: int, /) -> Floats: ...
def error_of_means(sample: Floats, /) -> _ErrorOfMeans: ...
def sample_quantiles(sample: Floats, probabilities: Floats, /) -> Floats: ...
def student_critical_value(level: float, degrees_of_freedom: int, /) -> float: ...

# theory.cpp
def family_weights(family: Family, scores: Floats, counts: Floats | None, /) -> Floats: ...
def weighted_gram(kernel: Kernel, X: Floats, weights: Floats, /) -> Floats: ...
def information_gain(
    kernel: Kernel, X: Floats, ridge: float, weights: Floats | None, /
) -> float: ...
def bernstein_radius(
    G: float,
    n: float,
    ridge: float,
    delta: float,
    kernel: float,
    noise: float,
    dispersion: float,
    /,
) -> float: ...
def kappa(family: Family, score: float, /) -> float: ...

# explore.cpp
class _Draws:
    arms: Ints
    probabilities: Floats

class IGWSampler:
    def __init__(self, seed: int, /) -> None: ...
    def sample(self, scores: Floats, gamma: float, /) -> _Draws: ...

# policies.cpp
class Schedule:
    @staticmethod
    def doubling() -> Schedule: ...
    @staticmethod
    def growth(factor: float, /) -> Schedule: ...
    @staticmethod
    def known_horizon(horizon: int, /) -> Schedule: ...
    @staticmethod
    def at(ends: Sequence[int], /) -> Schedule: ...
    def end_after(self, count: int, /) -> int: ...
    def listed_ends(self) -> list[int]: ...
    def factor(self) -> float: ...

class _Rounds(Protocol):
    @property
    def size(self) -> int: ...

class _Predictions:
    mean: Floats
    std: Floats

class _Bounds:
    low: Floats
    high: Floats

class _Schema:
    context: dict[str, list[str]]
    actions: Floats
    value: Floats
    interval: list[float]
    unit_cost: float | None
    cost_column: str | None

class _Recommendation:
    arm: int
    action: float
    low: float
    high: float
    value: float

class _IntervalDecision:
    id: int
    action: float
    density: float

class _IntervalDecisions:
    actions: Floats
    densities: Floats

class _Located:
    cells: Ints
    widths: Floats
    middles: Floats

def check_intervals(ends: Floats, /) -> None: ...
def check_unit_costs(costs: Floats, /) -> None: ...
def nearest_arm(low: float, high: float, arms: int, action: float, /) -> int: ...
def locate_actions(rounds: _Rounds, actions: Floats, /) -> _Located: ...

class _LoggedDecision:
    id: int
    arm: int
    action: float | None
    probability: float
    reward: float
    context: Floats
    instrument: Floats

class _Predictor:
    def predict(self, rounds: _Rounds, /) -> Floats: ...
    def predict_with_std(self, rounds: _Rounds, /) -> _Predictions: ...
    def probabilities(self, rounds: _Rounds, /) -> Floats: ...
    def best(self, rounds: _Rounds, /) -> _Recommendation: ...
    def action_columns(self) -> int: ...

class Snapshot(_Predictor): ...

_Decision = TypeVar("_Decision")

class Policy(_Predictor, _WithOptions):
    def check(self, rounds: _Rounds, /) -> None: ...
    def before_choosing(self, rounds: _Rounds, first: int, most: int, /) -> int: ...
    def choose(
        self, rounds: _Rounds, decision: type[_Decision], labels: tuple[str, ...], /
    ) -> _Decision: ...
    def choose_batch(self, rounds: _Rounds, first: int, count: int, /) -> _Draws: ...
    def choose_actions(self, rounds: _Rounds, first: int, count: int, /) -> _IntervalDecisions: ...
    def choose_action(self, rounds: _Rounds, /) -> _IntervalDecision: ...
    def observe(self, id: int, reward: float, taken: int | None, /) -> None: ...
    def observe_batch(self, ids: Ints, rewards: Floats, taken: Ints | None, /) -> None: ...
    def after_observing(self) -> None: ...
    def warm_start(
        self,
        contexts: Floats | None,
        actions: Floats | None,
        rewards: Floats,
        instruments: Floats | None,
        threads: int,
        /,
    ) -> None: ...
    def end_epoch(self) -> None: ...
    def epoch_due(self) -> bool: ...
    def log_decisions(self, entries: list[_LoggedDecision] | None, /) -> None: ...
    def on_warning(self, messages: list[str] | None, /) -> None: ...
    def schema(self) -> _Schema: ...
    def set_schema(
        self,
        context: dict[str, list[str]],
        actions: Floats | None,
        values: Floats | None,
        interval: list[float],
        unit_cost: float | None,
        cost_column: str | None,
        /,
    ) -> None: ...
    def snapshot(self) -> Snapshot: ...
    def fresh(self, seed: int, /) -> Policy: ...
    def epoch(self) -> int: ...
    def rounds(self) -> int: ...
    def observed(self) -> int: ...
    def pending(self) -> int: ...
    def expired(self) -> int: ...
    def instrument_columns(self) -> int: ...

class Uniform(Policy): ...
class DIVELS(Policy): ...
class KernelIGW(Policy): ...

class IVBandit(Policy):
    @staticmethod
    def confoundings() -> list[str]: ...
    @staticmethod
    def targets() -> list[str]: ...
    def log_trust(self) -> float | None: ...
    def overidentification_p_value(self) -> float: ...

class OnlinePolicy(Policy):
    def interval(self, rounds: _Rounds, width: float, /) -> _Bounds: ...

class KernelUCB(OnlinePolicy): ...
class KernelTS(OnlinePolicy): ...

class GKBUCB(OnlinePolicy):
    def width(self) -> float: ...

# shortcuts.cpp
_Method = TypeVar("_Method")

def choose_shortcut(method: _Method, /) -> _Method: ...
def observe_shortcut(method: _Method, /) -> _Method: ...
def route(
    core: Policy,
    lock: object,
    decision_type: type,
    labels: tuple[str, ...],
    log_entries: list[_LoggedDecision],
) -> object: ...

# envs.cpp
class _Scenes:
    contexts: Floats
    actions: Floats
    instruments: Floats
    instruments_by_arm: bool
    value: Floats
    means: Floats
    rewards: Floats
    taken: Ints
    interval: Floats
    unit_cost: Floats

class _PastRounds:
    contexts: Floats
    actions: Floats
    rewards: Floats
    instruments: Floats

class Instance:
    def draw(self, n: int, /) -> _Scenes: ...
    def log(self) -> _PastRounds: ...

class World:
    def instance(self, seed: int, /) -> Instance: ...

class _WorldWithSettings(World):
    def __init__(self, settings: dict[str, Any], /) -> None: ...

def market_demands() -> list[str]: ...
def market_flaws() -> list[str]: ...

class Cubic(_WorldWithSettings): ...
class Crossing(_WorldWithSettings): ...
class ConfoundedArms(_WorldWithSettings): ...
class Pricing(_WorldWithSettings): ...
class RandomFunction(_WorldWithSettings): ...
class Market(_WorldWithSettings): ...
class Lottery(_WorldWithSettings): ...
class SmallRegion(_WorldWithSettings): ...
class Lines(_WorldWithSettings): ...
class NonCompliance(World): ...
class Offers(World): ...
class UnequalNoise(World): ...

class Labelled(World):
    def __init__(self, X: Floats, classes: Sequence[int], /) -> None: ...

# simulation.cpp
class _RunSeeds:
    instance: int
    policy: int

class _Curves:
    regret: Floats
    error: Floats
    earned: Floats

def run_seeds(seed: int, run: int, /) -> _RunSeeds: ...
def divels_regret_rate(rounds: Floats, /) -> Floats: ...

class Tally:
    def __init__(self, checkpoints: Sequence[int], /) -> None: ...
    def wants_error(self) -> bool: ...
    def add(
        self, means: Floats, values: Floats | None, arm: int, estimate: float, reward: float, /
    ) -> None: ...
    def curves(self) -> _Curves: ...

class Simulation:
    def __init__(
        self,
        world: World,
        policy: Policy,
        checkpoints: Sequence[int],
        seed: int,
        first_run: int,
        runs: int,
        delay: int,
        /,
    ) -> None: ...
    def advance(self, most: int, threads: int, poll: Callable[[], object], /) -> int: ...
    def curves(self, runs: int, /) -> _Curves: ...

# saving.cpp
def to_bytes(item: Policy | DualIV | KernelGLM, /) -> bytes: ...
def from_bytes(data: bytes, /) -> Any: ...
def replace_file(path: bytes, data: bytes, /) -> int: ...
