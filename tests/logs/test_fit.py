import numpy as np
import pandas as pd
import pytest
from ivmodels.tests import inverse_anderson_rubin_test
from linearmodels.iv import IV2SLS, IVGMM
from numpy.testing import assert_allclose

from ivbandit import logs
from logs.public_data import STUDIES


def fit_study(study, **options):
    roles = {"instruments": study.instruments.split(","), "controls": study.controls.split(",")}
    return logs.fit(
        study.frame(), outcome=study.outcome, treatment=study.treatment, **roles, **options
    )


@pytest.fixture
def frame(rng):
    z, e, group = rng.normal(size=(600, 4)), rng.normal(size=600), rng.integers(40, size=600)
    frame = pd.DataFrame(z, columns=["z1", "z2", "z3", "w"]).assign(group=group, one=1.0)
    frame["a"], frame["b"] = (
        z @ [[1, 0], [0.3, 1], [0, 0.5], [1, 1]] + e[:, None] + rng.normal(size=(600, 2))
    ).T
    return frame.assign(y=frame.a - frame.b + e * (1 + z[:, 0] ** 2) + np.sin(group))


ROLES = {
    "outcome": "y",
    "treatment": ["a", "b"],
    "instruments": ["z1", "z2", "z3"],
    "controls": "w",
}


@pytest.mark.parametrize("name", STUDIES)
def test_published_diagnostics_are_reproduced(name):
    study = STUDIES[name]
    fit = fit_study(study, adjust="linear")
    effect = fit.effects[study.treatment]
    assert effect.naive_estimate == pytest.approx(study.naive, rel=5e-6)
    strengths = effect.classical_first_stage_f, effect.first_stage_f
    assert_allclose(strengths, [study.classical_f, study.robust_f], rtol=1e-4, atol=0.005)
    assert any("weak" in warning for warning in fit.warnings) == (name == "card-weak")
    assert ("too weak" in fit.summary()) == (name == "card-weak")


@pytest.mark.parametrize("cluster", [None, "group"])
def test_errors_and_tests_agree_with_linearmodels(frame, cluster):
    fit = logs.fit(frame, **ROLES, cluster=cluster)
    kind = {"clusters": frame.group} if cluster else {}
    errors = {"cov_type": "clustered" if cluster else "robust", "debiased": True, **kind}
    parts = frame.y, frame[["one", "w"]], frame[["a", "b"]], frame[["z1", "z2", "z3"]]
    iv = IV2SLS(*parts).fit(**errors)
    residuals = parts[2] - frame[["one", "w", "z1", "z2", "z3"]].pipe(
        lambda Z: Z.to_numpy() @ np.linalg.lstsq(Z, parts[2], rcond=None)[0]
    )
    naive, augmented = (
        IV2SLS(frame.y, pd.concat([*parts[1:3], *more], axis=1), None, None).fit(**errors)
        for more in ([], [residuals.add_prefix("v")])
    )
    for name, effect in fit.effects.items():
        ours = effect.estimate, effect.std_error, effect.naive_estimate, effect.naive_std_error
        assert_allclose(
            ours, [iv.params[name], iv.std_errors[name], naive.params[name], naive.std_errors[name]]
        )
    wald = augmented.wald_test(formula="va = vb = 0")
    assert fit.endogeneity.statistic == pytest.approx(
        wald.stat * (2 if "F" in wald.dist_name else 1)
    )
    assert fit.classical_overidentification.statistic == pytest.approx(iv.sargan.stat)
    gmm = IVGMM(*parts, weight_type=errors["cov_type"], **kind).fit()
    assert fit.overidentification.p_value == pytest.approx(gmm.j_stat.pval)


@pytest.mark.parametrize("name", ["card", "card-weak", "mroz"])
def test_the_anderson_rubin_set_agrees_with_ivmodels(name):
    study = STUDIES[name]
    rows = study.frame().dropna(subset=study.outcome)
    Z, X, C = (
        rows[names.split(",")].to_numpy(float)
        for names in (study.instruments, study.treatment, study.controls)
    )
    theirs = inverse_anderson_rubin_test(Z, X, rows[study.outcome].to_numpy(float), C=C)
    ours = fit_study(study).classical_anderson_rubin
    assert len(ours) == 1 + (name == "card-weak")
    for end in (end for piece in ours for end in piece if np.isfinite(end)):
        assert theirs(np.array([end - 1e-5])) * theirs(np.array([end + 1e-5])) < 0


def test_the_anderson_rubin_set_covers_with_a_useless_instrument(rng):
    covered = []
    for z, e, v in rng.normal(size=(300, 3, 300)):
        x = 0.02 * z + e + 0.2 * v
        fit = logs.fit(
            {"y": x + e * (1 + abs(z)), "x": x, "z": z},
            outcome="y",
            treatment="x",
            instruments="z",
            curves=False,
        )
        covered.append(any(low <= 1 <= high for low, high in fit.anderson_rubin))
    assert 0.92 <= np.mean(covered) <= 0.98


def test_treatments_that_move_together_are_weak_though_each_f_is_large(frame, rng):
    frame["a"], frame["b"] = frame.z1.to_numpy() + rng.normal(size=(2, 600))
    fit = logs.fit(frame, **ROLES)
    assert min(effect.first_stage_f for effect in fit.effects.values()) > 100
    assert sum("move the treatments together" in warning for warning in fit.warnings) == 2


def test_text_becomes_categories_and_units_do_not_matter(frame):
    frame["shop"] = np.array(["north", "south", "west"])[frame.group % 3]
    dummies = pd.get_dummies(frame, columns=["shop"])
    expected = logs.fit(
        dummies, **ROLES | {"controls": ["shop_north", "shop_south", "shop_west", "one"]}
    )
    found = logs.fit(
        frame.assign(z1=frame.z1 * 1e-9, a=frame.a + 1e7), **ROLES | {"controls": "shop"}
    )
    assert found.effects["a"].estimate == pytest.approx(expected.effects["a"].estimate)
    assert found.effects["a"].std_error == pytest.approx(expected.effects["a"].std_error)


def test_a_kernel_curve_finds_a_bend(rng):
    z, e = rng.normal(size=(2, 3000))
    fit = logs.fit(
        {"y": abs(z + e) + e, "x": z + e, "z": z},
        outcome="y",
        treatment="x",
        instruments="z",
        kernel="auto",
    )
    curve = fit.curves["x"]
    iv, naive = (
        np.array([each.estimate for each in side]) - np.abs(curve.levels)
        for side in (curve.iv, curve.naive)
    )
    assert np.abs(iv).mean() < 0.1 < 0.5 < np.abs(naive).mean()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"controls": "ww"}, "did you mean 'w'"),
        ({"instruments": "z1"}, "at least as many instruments"),
        ({"instruments": ["z1", "one"]}, "do not identify"),
        ({"instruments": ["z1", "A"]}, "named twice"),
        ({"cluster": "one"}, "two clusters"),
        ({"kernel": "linaer"}, "did you mean 'linear'"),
    ],
)
def test_a_fit_that_makes_no_sense_is_refused(frame, change, words):
    with pytest.raises(ValueError, match=words):
        logs.fit(frame, **ROLES | change)


def test_a_control_that_acts_through_a_curve_is_adjusted_for_by_default(rng):
    day, (u, demand, noise) = np.arange(1095) % 365, rng.normal(size=(3, 1095))
    season = np.cos(2 * np.pi * day / 365)
    log = {"day": day, "cost": season + u, "price": season + u + demand}
    log["units"] = 4 * season - 2 * log["price"] + demand + noise
    roles = {"outcome": "units", "treatment": "price", "instruments": "cost", "controls": "day"}
    found, straight = logs.fit(log, **roles), logs.fit(log, **roles, adjust="linear")
    assert found.effects["price"].estimate == pytest.approx(-2, abs=0.15)
    assert (found.roles["adjust"], found.warnings) == ("flexible", [])
    assert straight.effects["price"].low > -1
    assert "fit again" in straight.verdict


@pytest.mark.parametrize("name", ["card", "mroz", "fish"])
def test_controls_that_act_through_lines_give_the_textbook_answer_by_default(name):
    study = STUDIES[name]
    assert fit_study(study).effects[study.treatment].estimate == pytest.approx(
        study.estimate, rel=1e-6
    )
