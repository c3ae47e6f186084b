import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from pmxreport.stats.calibration import Difference
from pmxreport.stats.calibration_contrasts import contrast, heterogeneity
from pmxreport.stats.multiplicity import holm
from pmxreport.stats.values import NotEstimable, Z
from support import ROOT

REACH = st.floats(0.01, 0.5)
DIFFERENCES = st.builds(Difference, st.floats(-0.5, 0.5), st.just(0.1), st.tuples(REACH, REACH))


def test_under_complete_follow_up_the_standard_error_is_that_of_the_residuals(group_of, simulate):
    data = simulate(80, competing=0.1, censoring=0)
    residuals = ((data.status == 1) & (data.time <= 2)) - data.risk
    row = group_of(data.time, data.status, data.risk, method="wald").row
    assert row["difference"] == pytest.approx(residuals.mean(), rel=1e-10)
    assert row["difference_se"] == pytest.approx(stats.sem(residuals), rel=1e-10)
    limits = stats.norm.interval(0.95, residuals.mean(), stats.sem(residuals))
    assert (row["difference_lower"], row["difference_upper"]) == pytest.approx(limits, rel=1e-10)


def test_with_one_prediction_for_all_the_interval_is_the_exact_binomial_one_and_one_more_subject(group_of):
    row = group_of([1] * 3 + [5] * 17, [1] * 3 + [0] * 17, risk=0.25).row
    low, high = stats.binomtest(3, 20).proportion_ci()
    # A 21st prediction of 1 would raise the mean by 0.75/21, and one of 0 would lower it by 0.25/21.
    below, above = np.hypot(0.15 - low, 0.75 / 21), np.hypot(high - 0.15, 0.25 / 21)
    assert (row["difference_lower"], row["difference_upper"]) == pytest.approx((-0.1 - below, -0.1 + above))
    assert row["oe"] == pytest.approx(0.15 / 0.25)


def test_the_default_interval_combines_the_limits_of_the_two_risks(group_of):
    event, risk = np.array([1, 0, 0, 1, 0]), np.array([0.6, 0.1, 0.3, 0.2, 0.3])
    row = group_of(3 - 2 * event, event, risk).row
    low, high = stats.binomtest(2, 5).proportion_ci()
    half, rho = Z * stats.sem(risk), 5 / 10 * np.corrcoef(event, risk)[0, 1]
    sides = [(0.4 - low, half + 0.7 / 6), (high - 0.4, half + 0.3 / 6)]
    below, above = (np.sqrt(gap**2 + h**2 - 2 * rho * gap * h) for gap, h in sides)
    assert (row["difference_lower"], row["difference_upper"]) == pytest.approx((0.1 - below, 0.1 + above))


def test_one_more_subject_never_narrows_the_interval(group_of):
    # Where predictions follow the outcomes closely, a larger h would cancel more of the observed risk's reach.
    event = np.array([1] * 10 + [0] * 10)
    row = group_of(3 - 2 * event, event, 0.45 + 0.1 * event).row
    gap, h = 0.5 - stats.binomtest(10, 20).proportion_ci().low, Z * 0.05 / 19**0.5
    reach = np.sqrt(gap**2 + h**2 - 2 * 20 / 25 * gap * h)
    assert (row["difference_lower"], row["difference_upper"]) == pytest.approx((-reach, reach))


def test_a_group_without_events_gives_no_false_finding(group_of):
    subjects = [3] * 10, [0] * 10, np.linspace(0.04, 0.06, 10)
    assert group_of(*subjects).row["difference_upper"] > 0.25
    assert group_of(*subjects, method="wald").row["difference_upper"] < 0


def test_one_subject_has_a_difference_but_takes_no_part_in_comparisons(group_of):
    alone, other = group_of([1], [1]), Difference(0.1, 0.1, (0.2, 0.2))
    assert alone.row["difference"] == pytest.approx(0.7)
    assert all(isinstance(each, NotEstimable) for each in contrast(alone.difference, other).values())
    assert "reference" in contrast(other, alone.difference)["p"].reason
    assert isinstance(heterogeneity([alone.difference, other])["heterogeneity_p"], NotEstimable)


def test_a_contrast_adds_opposite_sides_of_the_two_intervals():
    row = contrast(Difference(0.2, 0.03, (0.03, 0.05)), Difference(0.1, 0.04, (0.12, 0.04)))
    expected = [0.1, 0.05, 0.1 - 0.05, 0.1 + 0.13, 2 * stats.norm.sf(2 * Z)]
    assert list(row.values()) == pytest.approx(expected)


def test_heterogeneity_of_symmetric_intervals_is_cochrans_q():
    estimates, errors = np.array([0.1, -0.05, 0.02]), np.array([0.05, 0.02, 0.04])
    q = np.sum(((estimates - np.average(estimates, weights=errors**-2)) / errors) ** 2)
    row = heterogeneity(
        [Difference(d, se, (Z * se, Z * se)) for d, se in zip(estimates, errors, strict=True)]
    )
    assert list(row.values()) == pytest.approx([q, 2, stats.chi2.sf(q, 2)])


@given(DIFFERENCES, DIFFERENCES)
def test_p_the_interval_and_the_test_of_two_levels_agree(first, second):
    row = contrast(first, second)
    if abs(row["p"] - 0.05) > 1e-9:
        assert (row["p"] < 0.05) == (not row["contrast_lower"] <= 0 <= row["contrast_upper"])
    assert contrast(second, first)["p"] == pytest.approx(row["p"])
    assert heterogeneity([first, second])["heterogeneity_p"] == pytest.approx(row["p"], abs=1e-7)


def test_holms_adjustment_is_statsmodels():
    p = [0.04, 0.001, 0.9, 0.04, 0.011, 0.01, 0.6, 0]
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


def test_with_few_events_the_default_interval_covers_and_walds_does_not():
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "calibration_coverage.py"))
    scenario = benchmark["Scenario"](50, 0.02, 0.25, 0.3, benchmark["MODELS"][0])
    errors = scenario.errors(600, np.random.default_rng(1))
    assert benchmark["coverage"](errors["mover"]) > 0.93 > 0.75 > benchmark["coverage"](errors["wald"])


def test_the_default_interval_covers_where_skewed_predictions_are_too_high():
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "calibration_coverage.py"))
    scenario = benchmark["Scenario"](20, 0.02, 0, 0, benchmark["Model"](3, factor=3))
    assert benchmark["coverage"](scenario.errors(600, np.random.default_rng(1))["mover"]) > 0.93
