import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.duration.survfunc import CumIncidenceRight

from pmxreport.stats.values import NotEstimable

SUBJECTS = st.lists(st.tuples(st.integers(1, 6), st.integers(0, 2)), min_size=2, max_size=9)


def test_a_subject_censored_at_an_event_time_is_still_at_risk(group_of):
    row = group_of([4, 2, 9, 1, 2, 6], [1, 0, 0, 1, 1, 1], horizon=5).row
    # Events at 1, 2 and 4, among 6, 5 and 3 subjects.
    survival = 5 / 6 * 4 / 5 * 2 / 3
    assert row["observed"] == pytest.approx(1 - survival, rel=1e-12)
    assert row["observed_se"] == pytest.approx(survival * np.sqrt(1 / 30 + 1 / 20 + 1 / 6), rel=1e-12)
    assert [row[name] for name in ("n", "events", "censored", "at_risk")] == [6, 3, 1, 2]


def test_an_event_at_the_horizon_counts_and_a_censoring_at_it_is_event_free(group_of):
    row = group_of([2, 2, 3, 3], [1, 0, 1, 0]).row
    assert [row[name] for name in ("events", "censored", "at_risk", "observed")] == [1, 0, 3, 0.25]


def test_a_competing_event_is_not_a_censoring(group_of):
    # The event at 2 takes 1/5, and that at 4 half of the 3/5 who are left. Censoring would give 5/8.
    row = group_of([1, 2, 3, 4, 9], [2, 1, 0, 1, 0], horizon=5).row
    assert row["observed"] == pytest.approx(1 / 5 + 3 / 5 / 2, rel=1e-12)
    assert row["competing_events"] == 1


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
@pytest.mark.parametrize("grid", [1e-6, 0.25])
def test_kaplan_meier_and_its_log_log_limits_are_scipys(group_of, simulate, grid):
    data = simulate(300, grid=grid)
    curve = stats.ecdf(stats.CensoredData.right_censored(data.time, data.status == 0)).cdf
    limits = curve.confidence_interval(method="log-log")
    row = group_of(data.time, data.status).row
    expected = [float(each.evaluate(2)) for each in (curve, limits.low, limits.high)]
    assert [row["observed"], row["observed_lower"], row["observed_upper"]] == pytest.approx(
        expected, rel=1e-9
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
@pytest.mark.parametrize("grid", [1e-6, 0.25])
def test_aalen_johansen_and_its_standard_error_are_statsmodels(group_of, simulate, grid):
    data = simulate(300, competing=0.2, grid=grid)
    theirs = CumIncidenceRight(data.time.to_numpy(), data.status.to_numpy())
    at = np.searchsorted(theirs.times, 2, side="right") - 1
    row = group_of(data.time, data.status).row
    assert row["observed"] == pytest.approx(theirs.cinc[0][at], rel=1e-10)
    assert row["observed_se"] == pytest.approx(theirs.cinc_se[0][at], rel=1e-9)


def test_with_no_events_or_only_events_the_limits_are_exact_binomial_ones(group_of):
    for status, events in ((0, 0), (1, 7)):
        row = group_of(np.arange(1, 8) / 10 + 3 * (1 - status), [status] * 7).row
        exact = stats.binomtest(events, 7).proportion_ci()
        assert row["observed"] == status
        assert (row["observed_lower"], row["observed_upper"]) == pytest.approx(exact, abs=1e-9)
        assert isinstance(row["observed_se"], NotEstimable)


def test_a_curve_that_ends_before_the_horizon_is_not_carried_forward(group_of):
    group = group_of([0.5, 1.5, 1.5], [1, 1, 0])
    assert group.row["observed"] == NotEstimable("follow-up ends before the horizon")
    assert group.row["predicted"] == pytest.approx(0.3)
    assert group.sensitivity()["observed_min"] == pytest.approx(2 / 3)
    assert group.sensitivity()["observed_max"] == 1


@given(SUBJECTS)
def test_leaving_each_subject_out_equals_a_refit(group_of, subjects):
    time, status = np.array(subjects).T
    incidence = group_of(time, status, horizon=5).incidence
    if isinstance(incidence, NotEstimable):
        return
    refits = [
        group_of(np.delete(time, i), np.delete(status, i), horizon=5).row["observed"]
        for i in range(time.size)
    ]
    if any(isinstance(each, NotEstimable) for each in refits):
        assert "one subject" in incidence.without_each.reason
    else:
        assert incidence.without_each == pytest.approx(refits, abs=1e-12)


@given(SUBJECTS)
def test_the_risk_is_within_its_limits_and_its_bounds(group_of, subjects):
    group = group_of(*np.array(subjects).T, horizon=5)
    row = group.row | group.sensitivity()
    if not isinstance(row["observed"], NotEstimable):
        assert 0 <= row["observed_lower"] <= row["observed"] <= row["observed_upper"] <= 1
        assert row["observed_min"] - 1e-12 <= row["observed"] <= row["observed_max"] + 1e-12
        assert group.incidence.weights.sum() == pytest.approx(len(subjects))
