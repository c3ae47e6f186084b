"""Landmarks that share a window, together."""

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from calibration.conftest import KEYS
from calibration.report import said
from calibration.test_censoring import dropping_out
from support import values

DYNAMIC = {"landmark": "visit", "window": 2, "horizon": None, "subgroups": ["arm"], "time_from": "origin"}
POOLED, CONTRASTS = {"analysis": "calibration_pooled"}, {"analysis": "contrasts_pooled"}


def at_visits(data, visits=(0, 0.5, 1)):
    return pd.concat([data.assign(visit=visit) for visit in visits], ignore_index=True).query("time > visit")


@pytest.mark.parametrize("seed", range(3))
def test_under_complete_follow_up_it_is_a_regression_with_errors_clustered_by_subject(
    analyse, simulate, seed
):
    from statsmodels.regression.linear_model import OLS

    data = at_visits(simulate(150, seed, censoring=0))
    data["arm"] = data.arm.where((data.id % 3 > 0) | (data.visit == 0), "B")  # some change their level
    residual = (data.time <= data.visit + 2) - data.risk
    table = analyse(data.sample(frac=1, random_state=1), **DYNAMIC, interval="wald").landmarks_together()
    fit = OLS(residual, pd.get_dummies(data.arm, dtype=float)).fit(
        cov_type="cluster", cov_kwds={"groups": data.id, "use_correction": False}
    )
    subjects = data.groupby("arm").id.nunique()
    scale = np.sqrt(subjects / (subjects - 1)) * [-1, 1]
    for arm in "AB":
        row = values(table, **POOLED, level=arm)
        assert (row["difference"], row["difference_se"]) == pytest.approx(
            (fit.params[arm], abs(scale[arm]) * fit.bse[arm])
        )
        assert (row["n"], row["subjects"]) == ((data.arm == arm).sum(), subjects[arm])
        assert row["events"] == data[(data.arm == arm) & (residual > 0)].id.nunique()
    assert values(table, **CONTRASTS)["contrast_se"] == pytest.approx(
        np.sqrt(scale @ fit.cov_params() @ scale)
    )


def test_the_same_outcomes_at_several_landmarks_are_no_more_evidence_than_at_one(analyse, simulate):
    data = simulate(200).query("time > 0.1 and not 2 < time <= 2.1")
    alone = values(analyse(data).calibration())
    joined = values(
        analyse(at_visits(data, (0, 0.05, 0.1)), **DYNAMIC).landmarks_together(), **POOLED, level="All"
    )
    for name in ("difference", "difference_se", "difference_lower", "difference_upper"):
        assert joined[name] == pytest.approx(alone[name])


def test_a_bias_that_no_landmark_shows_alone_is_found(analyse):
    # At each landmark, other subjects: 20 of 50 have the event in A and 10 of 50 in B, where 20% is predicted.
    outcomes = [("A", 1)] * 20 + [("A", 0)] * 30 + [("B", 1)] * 10 + [("B", 0)] * 40
    rows = [(visit, visit + 3 - 2 * event, event, arm) for visit in (0, 1, 2) for arm, event in outcomes]
    data = pd.DataFrame(rows, columns=["visit", "time", "status", "arm"]).assign(risk=0.2, id=range(300))
    assert analyse(data, **DYNAMIC, subject=None).summary().value("differs") == 0
    analysis = analyse(data, **DYNAMIC)
    assert analysis.summary()[1].block.rows[0].cells[:4] == [
        "arm: A, under-predicted relative to the rest",
        "150",
        "60",
        "20.0",
    ]
    assert "means over 3 landmarks" in said(analysis) and "differs by arm" in said(analysis)


def test_a_landmark_that_is_not_estimable_is_left_out_and_named(analyse, simulate):
    data = at_visits(simulate(300))
    short = (data.arm == "B") & (data.time > 2.7)
    data.loc[short, ["time", "status"]] = 2.7, 0
    lost = pd.DataFrame({"id": range(-9, 0), "time": 1.5, "status": 0, "risk": 0.3, "arm": "C"})
    analysis = analyse(pd.concat([data, at_visits(lost)]), **DYNAMIC)
    table, alone = (
        analysis.landmarks_together(),
        [values(analysis.calibration(), level="B", landmark=s) for s in (0, 0.5)],
    )
    assert [values(table, **POOLED, level=arm)["landmarks"] for arm in "ABC"] == [3, 2, 0]
    mean = np.average([row["observed"] for row in alone], weights=[row["n"] for row in alone])
    assert values(table, **POOLED, level="B")["observed"] == pytest.approx(mean)
    assert "left out, as not estimable: 1." in repr(table)
    assert "every landmark: arm: B." in repr(analysis.summary())
    assert "for want of an interval: C." in repr(analysis.summary())


def test_only_landmarks_that_share_a_window_are_joined(analyse, simulate):
    data = simulate(300)
    periods = [(0.1, 0.8), (0.2, 0.9), (0, 2), (1, 3), (0, 3)]  # 0.8 − 0.1 is not quite 0.9 − 0.2
    long = pd.concat(data.assign(visit=visit, end=end) for visit, end in periods)
    analysis = analyse(long, **DYNAMIC | {"window": None, "horizon": "end"})
    assert set(analysis.landmarks_together().numbers.horizon) == {0.7, 2}
    found = analysis.summary().numbers.query("statistic == 'p' and level == 'A'").fillna({"landmark": -1})
    assert set(zip(found.landmark, found.horizon, strict=True)) == {(-1, 0.7), (-1, 2), (0, 3)}
    assert "From each landmark, for 0.7 years" in repr(analysis.landmarks_together())
    assert not analyse(data).landmarks_together()


def test_dropout_that_follows_the_risk_is_weighted_at_each_landmark(analyse):
    analysis = analyse(at_visits(dropping_out(4000)), **DYNAMIC)
    row = values(analysis.landmarks_together(), **POOLED, level="All")
    assert (
        row["difference_upper"] < 0
        and row["difference_weighted_lower"] < 0 < row["difference_weighted_upper"]
    )
    assert "over-predicted" not in said(analysis)


def test_outcomes_that_cancel_within_each_subject_still_have_an_interval():
    data = pd.DataFrame({"id": range(20), "time": 2.5, "status": 1, "risk": 0.5, "arm": "A"})
    [row, _] = pmx.risk_calibration(at_visits(data, (0, 1)), **POOLED, **KEYS | DYNAMIC).itertuples()
    assert row.observed == 0.5 and row.difference_upper > 0.162  # the exact limit of 20 in 40 is 0.662
