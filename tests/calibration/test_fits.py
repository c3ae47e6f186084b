from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

from pmxreport.stats.values import NotEstimable
from support import values


def spline_basis(risk):
    """Natural cubic splines on three knots, which go on as straight lines, from scipy."""
    x = logit(np.asarray(risk))
    knots = np.quantile(x, [0.1, 0.5, 0.9])
    spline, inside = CubicSpline(knots, [0, 1, 0], bc_type="natural"), np.clip(x, knots[0], knots[2])
    return np.column_stack([np.ones_like(x), x, spline(inside) + spline(inside, 1) * (x - inside)])


def test_under_complete_follow_up_the_fits_are_statsmodels_logistic_regressions(group_of, simulate):
    data = simulate(400, censoring=0)
    event, basis = (data.time <= 2).to_numpy(dtype=float), spline_basis(data.risk)
    found = group_of(data.time, data.status, data.risk).recalibration

    def fitted(columns, offset=None):
        return GLM(event, basis[:, :columns], families.Binomial(), offset=offset).fit(
            cov_type="HC0", tol=1e-13
        )

    for name, fit in (("recal_intercept", fitted(1, basis[:, 1])), ("recal_slope", fitted(2))):
        pair = found.statistics[name], found.statistics[f"{name}_se"]
        assert pair == pytest.approx((fit.params[-1], fit.bse[-1]), rel=1e-6)
    curve = fitted(3).get_prediction(basis)
    error, order = np.abs(curve.predicted_mean - data.risk), np.argsort(data.risk.to_numpy())
    reach = 1.959964 * np.hypot(curve.se_mean.mean(), error.sem())
    expected = [error.mean(), max(error.mean() - reach, 0), error.mean() + reach, *error.quantile([0.5, 0.9])]
    assert list(found.errors.values()) == pytest.approx(expected, rel=1e-6)
    for drawn, own in zip((found.curve.lower, found.curve.upper), curve.conf_int().T, strict=True):
        assert drawn == pytest.approx(
            np.interp(found.curve.predicted, data.risk[order], own[order]), abs=2e-3
        )


def test_intercept_and_slope_recover_a_known_distortion_under_censoring(group_of, simulate):
    data = simulate(30_000).query("risk < 0.999")
    shifted, extreme = (
        group_of(data.time, data.status, expit(x)).recalibration.statistics
        for x in (logit(data.risk) + 0.7, 1.5 * logit(data.risk))
    )
    assert shifted["recal_intercept"] == pytest.approx(-0.7, abs=0.04)
    assert extreme["recal_slope"] == pytest.approx(1 / 1.5, abs=0.04)


@pytest.mark.parametrize("seed", range(10))
def test_the_intercept_moves_the_mean_prediction_to_the_observed_risk(group_of, simulate, seed):
    data = simulate(300, seed, competing=0.1, grid=0.25)
    x = 2.5 * logit(data.risk.clip(upper=0.99))
    group = group_of(data.time, data.status, expit(x))
    assert expit(x + group.recalibration.statistics["recal_intercept"]).mean() == pytest.approx(
        group.row["observed"]
    )


def test_predictions_of_0_and_1_are_left_out_of_the_fits_and_counted(analyse, simulate):
    data = simulate(300)
    with_them = analyse(data.assign(risk=[0, 1, 0, *data.risk[3:]]))
    found, expected = values(with_them.performance()), values(analyse(data[3:]).performance())
    for name in ("recal_intercept", "recal_slope", "cox_slope", "ici"):
        assert found[name] == pytest.approx(expected[name])
    assert (found["n"], found["recal_left_out"], expected["recal_left_out"]) == (300, 3, 0)
    for exhibit in (with_them.performance(), with_them.curve(), with_them.recalibration()):
        assert "3 predictions of exactly 0 or 1" in exhibit.caption
    assert "exactly" not in analyse(data).performance().caption


@pytest.mark.parametrize(
    ("events", "others", "spread", "reason"),
    [(9, 30, 0.1, "fewer than 10 events"), (30, 9, 0.1, "known to be without"), (30, 30, 0, "do not vary")],
)
def test_fits_are_withheld_with_the_reason(group_of, events, others, spread, reason):
    risk = 0.3 + spread * np.sin(np.arange(events + others))
    group = group_of([1] * events + [3] * others, [1] * (events + others), risk)
    assert all(reason in each.reason for each in (group.recalibration.statistics | group.cox_slope).values())
    assert group.bins == []


def test_predictions_that_separate_the_outcomes_give_no_slope_and_no_curve(group_of):
    group = group_of(np.linspace(1, 3, 30), [1] * 30, np.linspace(0.9, 0.1, 30))
    assert (
        group.recalibration.statistics["recal_slope"]
        == group.recalibration.curve
        == NotEstimable("the fit did not converge")
    )


def test_bins_are_cut_at_quantiles_and_closed_on_the_right(group_of):
    status = [1, 0] * 20 + [0]
    bins = group_of(3 - 2 * np.array(status), status, np.arange(1, 42) / 100).bins
    assert [(each["n"], each["events"]) for each in bins] == [(21, 11), (20, 9)]
    assert bins[0]["predicted"] == pytest.approx(0.11)


def test_censoring_weights_are_those_of_statsmodels_cox_fit(group_of, simulate):
    data = simulate(300, competing=0.1, grid=0.25)
    x = np.column_stack([data.risk, data.site == "y", data.site == "z"]).astype(float)
    censored, event = (data.status == 0) & (data.time < 2), (data.status == 1) & (data.time <= 2)
    time = data.time.clip(upper=2) + 0.01 * censored  # events leave first
    relative = np.exp(x @ PHReg(time.to_numpy(), x, censored.to_numpy(), ties="breslow").fit().params)
    hazard = sum((time > at) / relative[time >= at].sum() for at in time[censored])
    weights = ~censored * np.exp(hazard * relative)
    redundant = np.column_stack([x, data.site == "x", np.ones(300)])
    row = replace(group_of(data.time, data.status, data.risk), covariates=redundant.T).sensitivity()
    assert row["observed_weighted"] == pytest.approx(weights[event].sum() / weights.sum(), rel=1e-7)
    assert row["max_weight"] == pytest.approx(weights.max(), rel=1e-6)


def test_censoring_weights_remove_the_bias_of_informative_censoring(group_of):
    rng = np.random.default_rng(3)
    hazard = 0.25 * rng.lognormal(0, 0.7, 20_000)
    event, censoring = rng.exponential(1 / hazard, (2, hazard.size))
    group = group_of(np.minimum(event, censoring), event < censoring, 1 - np.exp(-2 * hazard))
    assert group.row["difference_upper"] < -0.015
    assert group.sensitivity()["difference_weighted"] == pytest.approx(0, abs=0.012)


def test_dominance_by_hand(group_of):
    # Residuals 0.9, −0.1, −0.1, −0.1 lie 0.75 and three times 0.25 from their mean of 0.15.
    row = group_of([1, 3, 3, 3], [1, 0, 0, 0], risk=0.1).sensitivity()
    assert (row["top_share"], row["top_shift"]) == pytest.approx((0.75, 0.25))


def test_brier_score_and_auc_by_hand(group_of):
    # One of four is censored at 1, so the three after it weigh 4/3. The competing event is a control.
    row = group_of([0.5, 1, 1.5, 1.8, 3], [1, 0, 1, 2, 0], [0.8, 0.5, 0.4, 0.4, 0.1]).scores()
    assert row["brier"] == pytest.approx((0.2**2 + 4 / 3 * (0.6**2 + 0.4**2 + 0.1**2)) / 5)
    assert row["auc"] == pytest.approx((1 + 4 / 3 * 0.75) / (1 + 4 / 3))
