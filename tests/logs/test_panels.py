"""Absorbed effects, weights, clusters and formulas, against pyfixest on public data."""

import numpy as np
import pandas as pd
import pyblp
import pyfixest
import pytest
from numpy.testing import assert_allclose

from ivbandit import logs
from logs.public_data import STUDIES

pytestmark = pytest.mark.filterwarnings("ignore:::pyfixest", "ignore:.*(singleton|inplace)")


def nevo():
    frame = pd.read_csv(pyblp.data.NEVO_PRODUCTS_LOCATION)
    outside = 1 - frame.groupby("market_ids").shares.transform("sum")
    frame = frame.rename(columns=lambda name: name.replace("demand_instruments", "z"))
    return frame.assign(utility=np.log(frame.shares / outside))


def card():
    frame = STUDIES["card"].frame()
    return frame.assign(region=frame.filter(like="reg66").to_numpy().argmax(axis=1))


def savings():
    return STUDIES["401k"].frame()


def ragged():
    """Three effects whose levels are uneven, with some that are seen once."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 4)), columns=["z", "w", "e", "v"])
    frame = frame.assign(firm=rng.zipf(1.3, 3000) % 700, year=rng.integers(12, size=3000))
    frame = frame.assign(worker=rng.integers(900, size=3000), size=rng.lognormal(size=3000))
    frame["x"] = frame.z + frame.e + np.sin(frame.firm) + frame.v
    return frame.assign(y=2 * frame.x + frame.w + frame.e + np.cos(frame.worker) + frame.year)


CEREALS = "utility ~ 1 | product_ids + city_ids | prices ~ z0 + z1 + z7 + z12"
PANELS = [
    (nevo, CEREALS, [], None),
    (nevo, CEREALS, ["city_ids"], None),
    (nevo, CEREALS, ["market_ids", "product_ids"], "shares"),
    (nevo, "utility ~ sugar | city_ids^quarter | prices ~ z3 + z7", ["product_ids"], None),
    (card, "lwage ~ exper + expersq + black | region | educ ~ nearc4", [], "weight"),
    (card, "log(wage) ~ exper + I(exper**2) + C(region) | educ ~ nearc4", ["age"], None),
    (card, "lwage ~ educ + black | region + age", ["region"], "weight"),
    (savings, "nettfa ~ inc + marr | age + fsize | p401k ~ e401k", ["age"], None),
    (savings, "nettfa ~ inc*marr | p401k ~ e401k", [], "fsize"),
    (ragged, "y ~ w | firm + worker + year | x ~ z", ["firm"], "size"),
    (ragged, "y ~ w | firm + worker | x ~ z", ["worker", "year"], None),
]


@pytest.mark.parametrize(("data", "formula", "cluster", "weights"), PANELS)
def test_estimates_and_errors_agree_with_pyfixest(data, formula, cluster, weights):
    frame = data()
    ours = logs.fit(frame, formula=formula, cluster=cluster, weights=weights, curves=False)
    theirs = pyfixest.feols(
        formula,
        frame,
        vcov={"CRV1": "+".join(cluster)} if cluster else "hetero",
        weights=weights,
        fixef_rm="singleton",
        demeaner=pyfixest.MapDemeaner(fixef_tol=1e-11),
    )
    assert ours.rows == len(theirs.resid())
    for name, effect in ours.effects.items():
        assert effect.estimate == pytest.approx(theirs.coef()[name], rel=1e-7)
        assert effect.std_error == pytest.approx(theirs.se()[name], rel=1e-6)


def test_absorbing_is_the_same_as_a_column_for_each_level():
    roles = {"outcome": "utility", "treatment": "prices", "instruments": ["z0", "z1", "z7"]}
    frame = nevo().astype({"quarter": str}).assign(quarter=lambda rows: "q" + rows.quarter)
    dummies = logs.fit(frame, **roles, controls=["product_ids", "quarter"], curves=False)
    absorbed = logs.fit(frame, **roles, absorb=["product_ids", "quarter"])
    for field in ("estimate", "std_error", "naive_estimate", "effective_f", "conditional_f"):
        both = (getattr(fit.effects["prices"], field) for fit in (dummies, absorbed))
        assert_allclose(*both, rtol=1e-7)
    assert absorbed.endogeneity.statistic == pytest.approx(dummies.endogeneity.statistic)


def test_a_streamed_file_gives_what_its_frame_gives(tmp_path):
    frame = pd.concat([ragged()] * 40, ignore_index=True)
    frame.to_parquet(tmp_path / "log.parquet", row_group_size=7000)
    roles = {"outcome": "y", "treatment": "x", "instruments": "z", "weights": "size"}
    found, expected = (
        logs.fit(log, **roles, cluster=["firm", "year"], curves=False).effects["x"]
        for log in (tmp_path / "log.parquet", frame.sample(frac=1, random_state=0))
    )
    assert_allclose([found.std_error, found.low], [expected.std_error, expected.low])


def test_every_dropped_row_has_its_cause():
    frame = ragged()
    frame.loc[:4, "size"], frame.loc[10:12, "firm"] = 0, np.nan
    fit = logs.fit(
        frame, outcome="y", treatment="x", instruments="z", absorb="firm", weights="size"
    )
    kept = frame[frame["size"] > 0].dropna()
    assert fit.dropped_by_cause == {
        "with missing values": 3,
        "with a weight of 0": 5,
        "alone in a level of an absorbed effect": (kept.firm.value_counts() == 1).sum(),
    }
    assert fit.rows + fit.dropped == len(frame)


def test_a_control_that_the_effects_explain_is_named():
    fit = logs.fit(nevo(), formula="utility ~ sugar | product_ids | prices ~ z0 + z1")
    assert any("'sugar' were left out" in warning for warning in fit.warnings)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"formula": "y ~ w | x ~ z | firm"}, "wrong parts"),
        ({"formula": "y ~ w | x ~ zz"}, "did you mean 'z'"),
        ({"formula": "y ~ w - 1 | x ~ z"}, "always has an intercept"),
        ({"formula": "y ~ w + | x ~ z"}, "cannot be read"),
        ({"formula": "y ~ logg(w) | x ~ z"}, "logg"),
        ({"formula": "c(y, w) ~ 1 | x ~ z"}, "a formula for each"),
        ({"formula": "y ~ x", "controls": "w"}, "leave those out"),
        ({"formula": "y ~ x", "weights": "w"}, "negative weight"),
        ({"formula": "y ~ x", "cluster": ["firm", "year", "worker"]}, "one or two ways"),
        ({"formula": "y ~ 1 | firm | x ~ firm"}, "do not identify"),
        ({"outcome": "y", "treatment": "x", "absorb": "e"}, "every row is alone"),
        ({"outcome": "y", "treatment": "x", "adjust": "flexible"}, "needs controls"),
        ({"outcome": "y", "treatment": "x", "by": "worker"}, "the limit is 100"),
    ],
)
def test_a_design_that_makes_no_sense_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        logs.fit(ragged(), **options)
