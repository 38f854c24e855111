"""A formula means what it means in fixest: each is checked against columns made directly."""

import numpy as np
import pandas as pd
import pytest

from ivbandit import logs


@pytest.fixture
def log(rng):
    a, (b, u, hidden) = rng.uniform(1, 4, 400), rng.normal(size=(3, 400))
    z = a**2 + b + u
    frame = pd.DataFrame(
        {"a": a, "b": b, "z": z, "x": z + hidden, "g": rng.choice(list("pqr"), 400)}
    )
    frame["y"] = 2 * frame.x + a**3 + b + hidden
    frame = frame.assign(**dict.fromkeys(["exp", "Intercept", "user.age", "a b", "class", "C"], a))
    frame.loc[5, "a"], frame.loc[9, "g"], frame.loc[::7, "y"] = np.nan, None, np.nan
    return frame


def by_hand(log, controls, y=None, z=None):
    columns = [log.y if y is None else y, log.z if z is None else z, log.x, *controls]
    y, z, x, *W = pd.concat(columns, axis=1).dropna().to_numpy(float).T
    X, Z = (np.column_stack([first, np.ones(len(y)), *W]) for first in (x, z))
    return pytest.approx((np.linalg.solve(Z.T @ X, Z.T @ y)[0], len(y)), rel=1e-7)


def fitted(log, formula):
    found = logs.fit(log, formula=formula, curves=False)
    return found.effects["x"].estimate, found.rows


def levels(g):
    return [(g == level).where(g.notna()) for level in "qr"]


CONTROLS = {
    "a + a^2": lambda d: [d.a, d.a**2],
    "a**2 + I(b^3)": lambda d: [d.a**2, d.b**3],
    "log(a)^2 + b:a^2": lambda d: [np.log(d.a) ** 2, d.b * d.a**2],
    "(a + b)**2": lambda d: [d.a, d.b, d.a * d.b],
    "a*b - b": lambda d: [d.a, d.a * d.b],
    "sqrt(a) + abs(b - 1)": lambda d: [np.sqrt(d.a), abs(d.b - 1)],
    "poly(a, 2) + scale(b)": lambda d: [d.a, d.a**2, d.b],
    "bs(a, df=3)": lambda d: [d.a, d.a**2, d.a**3],
    "I(a > 2)": lambda d: [(d.a > 2).where(d.a.notna())],
    "I(a - a.mean()) + np.sin(b)": lambda d: [d.a, np.sin(d.b)],
    "factor(g)": lambda d: levels(d.g),
    "C(g, Treatment('r'))": lambda d: levels(d.g),
    "I(g == 'q')": lambda d: levels(d.g)[:1],
    "lag(a) + lag(x)": lambda d: [d.a.shift(), d.x.shift()],
    "exp(exp)": lambda d: [np.exp(d.C)],
    **dict.fromkeys(["Intercept", "user.age", "`a b`", "Q('a b')", "class", "C"], lambda d: [d.C]),
}


@pytest.mark.parametrize("terms", CONTROLS)
def test_controls(log, terms):
    assert fitted(log, f"y ~ {terms} | x ~ z") == by_hand(log, CONTROLS[terms](log))


def test_the_outcome_is_arithmetic_and_a_lag_is_the_row_above(log):
    expected = by_hand(log, [], y=log.y - log.b**2 / 2, z=log.z.shift())
    assert fitted(log, "y - b^2 / 2 ~ 1 | x ~ lag(z)") == expected


def test_a_control_may_be_listed_among_the_instruments(log):
    assert fitted(log, "y ~ b | x ~ z + b") == by_hand(log, [log.b])


def test_treatments_may_be_crossed_with_a_control(log):
    found = logs.fit(log, formula="y ~ b | x + x:b ~ z + z:b", curves=False)
    assert list(found.effects) == ["x", "x:b"]


def test_values_with_labels_are_numbers_in_arithmetic(log, tmp_path):
    log = log[["x", "z"]].assign(y=(log.y > 30).astype(np.int8))
    labels = {"y": {0: "out of work", 1: "in work", 9: "refused"}}
    log.to_stata(tmp_path / "log.dta", value_labels=labels)
    assert fitted(tmp_path / "log.dta", "y ~ 1 | x ~ z") == by_hand(log, [])


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ b + x:b | x ~ z", "contains the treatment x"),
        ("y ~ x^2 | x ~ z", "contains the treatment x"),
        ("y ~ 1 | log(x) ~ z + I(x / z)", "contains the treatment log"),
        ("y ~ (a + b)^2 | x ~ z", "a power or interactions"),
        ("y ~ sqrtt(a) | x ~ z", "unknown function 'sqrtt'; did you mean 'sqrt'"),
        ("y ~ l(a, 1) | x ~ z", "panel"),
        ("y ~ i(g) | x ~ z", r"write C\(g\)"),
        ("y ~ 1 | g[a] | x ~ z", "cannot be absorbed"),
        ("y ~ b | x ~ b", "no instrument"),
        ("g ~ 1 | x ~ z", "not one column of numbers"),
    ],
)
def test_what_is_refused_names_its_cause(log, formula, words):
    with pytest.raises(ValueError, match=words):
        logs.fit(log, formula=formula)
