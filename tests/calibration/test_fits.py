from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.interpolate import CubicSpline
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

from pmxreport.stats.values import NotEstimable


def log_log(risk):
    return np.log(-np.log(1 - np.asarray(risk)))


def spline_basis(risk):
    """Natural cubic splines on three knots, which go on as straight lines, from scipy."""
    x = log_log(risk)
    knots = np.quantile(x, [0.1, 0.5, 0.9])
    spline, inside = CubicSpline(knots, [0, 1, 0], bc_type="natural"), np.clip(x, knots[0], knots[2])
    return np.column_stack([x, spline(inside) + spline(inside, 1) * (x - inside)])


@pytest.mark.filterwarnings("ignore:The CLogLog link")
def test_under_complete_follow_up_intercept_and_slope_are_statsmodels(group_of, simulate):
    data = simulate(400, censoring=0)
    event, x = (data.time <= 2).to_numpy(dtype=float), log_log(data.risk)
    row = group_of(data.time, data.status, data.risk).coefficients
    family = families.Gaussian(families.links.CLogLog(), check_link=False)
    for name, design, offset in (("intercept", x[:, None] ** [0], x), ("slope", x[:, None] ** [0, 1], None)):
        model = GLM(event, design, family, offset=offset)
        beta = model.fit(start_params=[0, 1][: design.shape[1]], tol=1e-13, tol_criterion="params").params
        bread = np.linalg.inv(model.hessian(beta, scale=1, observed=False))
        se = np.linalg.norm((model.score_obs(beta, scale=1) @ bread)[:, -1])
        assert (row[f"recal_{name}"], row[f"recal_{name}_se"]) == pytest.approx((beta[-1], se), rel=1e-6)


def test_intercept_and_slope_recover_a_known_distortion_under_censoring(group_of, simulate):
    data = simulate(30_000)
    doubled = group_of(data.time, data.status, 1 - (1 - data.risk) ** 2).coefficients
    extreme = group_of(
        data.time, data.status, 1 - np.exp(-np.exp(1.5 * log_log(data.risk.clip(upper=0.999))))
    ).coefficients
    assert doubled["recal_intercept"] == pytest.approx(-np.log(2), abs=0.04)
    assert extreme["recal_slope"] == pytest.approx(1 / 1.5, abs=0.04)


def test_the_smooth_curve_is_statsmodels_cox_fit_with_efrons_ties(group_of, simulate):
    data = simulate(300, grid=0.25)
    event, basis = ((data.status == 1) & (data.time <= 2)).to_numpy(), spline_basis(data.risk)
    score = basis @ PHReg(data.time.clip(upper=2).to_numpy(), basis, event, ties="efron").fit().params
    hazard = 0
    for time in np.unique(data.time[event]):
        tied = np.exp(score[event & (data.time == time)])
        hazard += sum(
            1 / (np.exp(score[data.time >= time]).sum() - i * tied.mean()) for i in range(tied.size)
        )
    error = np.abs(1 - np.exp(-hazard * np.exp(score)) - data.risk)
    expected = [error.mean(), error.median(), error.quantile(0.9)]
    found = group_of(data.time, data.status, data.risk).curve_errors()
    assert [found[name] for name in ("ici", "e50", "e90")] == pytest.approx(expected, rel=1e-6)


def test_with_competing_events_the_curve_maximises_the_fine_gray_likelihood(group_of, simulate):
    data = simulate(150, competing=0.3)
    time, status, basis = data.time.to_numpy(), data.status.to_numpy(), spline_basis(data.risk)
    event = (status == 1) & (time <= 2)
    uncensored = stats.ecdf(stats.CensoredData.right_censored(time, status != 0)).sf.evaluate
    at = time[event, None]
    weights = np.where(time >= at, 1, (status == 2) * uncensored(at) / uncensored(np.minimum(time, 2)))
    best = optimize.minimize(lambda b: np.sum(np.log(weights @ np.exp(basis @ b)) - basis[event] @ b), [1, 0])
    relative = np.exp(basis @ best.x)
    expected = 1 - np.exp(-relative * np.sum(1 / (weights @ relative)))
    curve, order = group_of(time, status, data.risk).curve, np.argsort(data.risk.to_numpy())
    assert curve.errors["ici"] == pytest.approx(np.abs(expected - data.risk).mean(), abs=1e-5)
    between = np.interp(curve.predicted, data.risk.to_numpy()[order], expected[order])
    assert curve.observed == pytest.approx(between, abs=2e-3)


@pytest.mark.parametrize(
    ("events", "others", "spread", "reason"),
    [(9, 30, 0.1, "fewer than 10 events"), (30, 9, 0.1, "known to be without"), (30, 30, 0, "do not vary")],
)
def test_fits_are_withheld_with_the_reason(group_of, events, others, spread, reason):
    risk = 0.3 + spread * np.sin(np.arange(events + others))
    group = group_of([1] * events + [3] * others, [1] * (events + others), risk)
    assert all(reason in each.reason for each in (group.coefficients | group.curve_errors()).values())
    assert group.bins == []


def test_predictions_that_separate_the_outcomes_give_no_slope_and_no_curve(group_of):
    group = group_of(np.linspace(1, 3, 30), [1] * 30, np.linspace(0.9, 0.1, 30))
    assert group.coefficients["recal_slope"] == group.curve == NotEstimable("the fit did not converge")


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
