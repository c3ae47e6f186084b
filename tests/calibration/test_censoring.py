import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from statsmodels.duration.hazard_regression import PHReg

from calibration.report import said
from pmxreport.stats.calibration import Estimate
from support import values


def dropping_out(n, seed=0, relation=1.2):
    """A true model of the risk by time 2. Those at high risk leave early."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    event, censoring = rng.exponential([np.exp(-x) / 0.18, np.exp(-relation * x) / 0.225])
    columns = {
        "time": np.minimum(event, censoring),
        "status": (event < censoring) * 1,
        "arm": rng.choice(["A", "B"], n),
    }
    return pd.DataFrame({"id": range(n), "risk": -np.expm1(-0.36 * np.exp(x)), **columns})


def test_dropout_that_follows_the_risk_makes_no_finding_against_a_true_model(analyse):
    data = dropping_out(3000)
    analysis = analyse(data.assign(low=data.risk * 0.97), subgroups=["arm"], predictions=["risk", "low"])
    table, text = analysis.calibration(), said(analysis)
    row = values(table, level="All", prediction="risk")
    assert (
        row["difference_upper"] < 0
        and row["difference_weighted_lower"] < 0 < row["difference_weighted_upper"]
    )
    assert "Censoring depends on the risks that the models predict" in text
    assert not re.search("(over|under)-predicted|differs|better", text)
    assert "Weighted difference" in [column.spanner for column in table[0].block.columns]
    assert analysis.forest().value("difference_weighted", prediction="risk") == row["difference_weighted"]
    a, b = (values(table, level=level, prediction="risk")["difference_weighted"] for level in "AB")
    assert analysis.contrasts().value("contrast_weighted", prediction="risk") == pytest.approx(b - a)


def test_a_true_model_that_knows_less_is_not_blamed_for_the_dropout_that_another_explains(analyse):
    data = dropping_out(3000)
    data["flat"] = data.risk.mean()
    analysis = analyse(data, predictions=["flat", "risk"])
    flat, full = (values(analysis.sensitivity(), prediction=name) for name in ("flat", "risk"))
    assert flat["observed_weighted"] == pytest.approx(full["observed_weighted"])
    assert analysis.calibration().value("difference_upper", prediction="flat") < 0
    assert "over-predicted" not in said(analysis)


def test_such_dropout_does_not_hide_a_model_that_is_wrong(analyse):
    data = dropping_out(3000)
    analysis = analyse(data.assign(risk=data.risk * 0.83))
    assert values(analysis.calibration())["difference_lower"] < 0
    assert "The risk is under-predicted" in said(analysis)


@pytest.mark.parametrize(("relation", "withheld"), [(1.2, True), (0, False)])
def test_the_logistic_fits_are_not_printed_where_dropout_biases_them(analyse, relation, withheld):
    analysis = analyse(dropping_out(3000, relation=relation))
    table = analysis.performance()
    lines = {row.cells[0]: row.cells[1:] for row in table[0].block.rows}
    for name in ("Intercept", "Logistic slope", "ICI (points)"):
        assert (lines[name] == ["NE", "NE"]) == withheld
    assert "NE" not in lines["Cox slope"] and table.value("recal_slope") > 0
    assert ("slope is 0" in said(analysis) or "slope is 1" in said(analysis)) != withheld
    assert ("No curve: censoring" in repr(analysis.curve())) == withheld


@pytest.mark.parametrize(
    ("p", "groups", "shift", "biased"),
    [(0.024, 1, 0.52, True), (0.026, 1, 0.52, False), (0.024, 2, 0.52, False), (0.024, 1, 0.48, False)],
)
def test_a_slope_is_biased_at_a_shared_p_of_0_025_and_half_a_standard_error(
    group_of, p, groups, shift, biased
):
    data = dropping_out(500, relation=0)
    group = group_of(data.time, data.status, data.risk.clip(upper=0.99))
    fit = group.recalibration.statistics
    # Stand-ins that lie on a line have its slope.
    outcomes = expit((fit["recal_slope"] + shift * fit["recal_slope_se"]) * logit(group.predicted))
    vars(group)["weighted"] = replace(group.weighted, observed=Estimate(0, outcomes, 1), p=p)
    assert group.slope_is_biased(groups) == biased


def test_independent_censoring_leaves_the_report_unweighted(analyse):
    analysis = analyse(dropping_out(3000, relation=0), subgroups=["arm"])
    assert "eighted" not in said(analysis) + repr(analysis.calibration()) + repr(analysis.contrasts())


def test_a_group_too_small_for_weights_makes_a_finding_only_if_any_outcome_of_its_censored_would(analyse):
    small = pd.DataFrame({"id": range(-40, 0), "time": [1] * 9 + [3] * 31, "status": 0, "arm": "C"})
    for risk, finding in ((0.25, False), (0.6, True)):
        analysis = analyse(pd.concat([dropping_out(2000), small.assign(risk=risk)]), subgroups=["arm"])
        assert values(analysis.calibration(), level="C")["difference_upper"] < 0
        assert (analysis.summary().value("difference_weighted_upper", level="C") < 0) == finding


def test_the_standard_error_of_the_weighted_difference_is_that_of_refitting_with_each_subject_added(group_of):
    data = dropping_out(60, seed=2, relation=0.6).assign(time=lambda d: d.time.round(1) + 0.05)
    time, x = np.minimum(data.time.to_numpy(), 2), np.log(-np.log1p(-data.risk.to_numpy()))
    censored, event = ((data.status == code).to_numpy() & (time < 2) for code in (0, 1))
    time = time + 0.01 * censored  # events leave first

    def difference(rows):
        fit = PHReg(time[rows], x[rows, None], censored[rows], ties="breslow").fit(tol=1e-12)
        relative, own = np.exp(x[rows] * fit.params[0]), time[rows]
        at, counts = np.unique(own[censored[rows]], return_counts=True)
        hazard = (own[:, None] > at) @ (counts / ((own >= at[:, None]) @ relative))
        return (
            np.average(event[rows], weights=~censored[rows] * np.exp(hazard * relative))
            - data.risk.to_numpy()[rows].mean()
        )

    copies = np.tile(np.arange(60), 30)
    influence = [
        (difference(np.append(copies, i)) - difference(np.delete(copies, i))) * 900 for i in range(60)
    ]
    found = group_of(data.time, data.status, data.risk).weighted_row
    assert found["difference_weighted_se"] == pytest.approx(np.std(influence, ddof=1) / 60**0.5, rel=1e-3)
