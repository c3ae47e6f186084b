"""The rule of the findings, on risks."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from statsmodels.stats.multitest import multipletests

import pmxreport as pmx
from calibration.report import said
from support import values


def test_each_level_is_compared_with_all_others_in_each_period(analyse, simulate):
    data = simulate(600, censoring=0).assign(site=lambda d: d.site.where(d.site != "z"))
    data = pd.concat([data.assign(end=1, risk=data.risk / 2), data.assign(end=2)])
    summary = analyse(data, horizon="end", subgroups=["site", "arm"], interval="wald").summary()
    # Without censoring, a difference is the mean of outcome less risk.
    residual = (data.time <= data.end) - data.risk
    levels = {"x": data.site == "x", "y": data.site == "y", "Missing": data.site.isna(), "A": data.arm == "A"}
    found, expected = [], []
    for end in (1, 2):
        for level, inside in levels.items():
            own, others = (residual[(data.end == end) & side] for side in (inside, ~inside))
            contrast = own.mean() - others.mean()
            found.append(values(summary, level=level, horizon=end))
            expected.append(2 * stats.norm.sf(abs(contrast) / np.hypot(own.sem(), others.sem())))
            assert found[-1]["contrast"] == pytest.approx(contrast)
    assert [row["p"] for row in found] == pytest.approx(expected)
    assert [row["p_holm"] for row in found] == pytest.approx(multipletests(expected, method="holm")[1])


@pytest.mark.parametrize("small", ["A", "Z"])
@pytest.mark.parametrize(("subjects", "differs"), [(4, 0), (5, 1)])
def test_a_level_needs_five_subjects(analyse, simulate, subjects, differs, small):
    few = pd.DataFrame({"id": range(-subjects, 0), "time": 1, "status": 1, "risk": 0.01, "arm": small})
    summary = analyse(pd.concat([few, simulate(400).assign(arm="M")]), subgroups=["arm"]).summary()
    assert summary.value("differs") == differs
    assert (f"Arm: {small}, under-predicted".lower() in summary[1].block.rows[0].cells[0].lower()) == bool(
        differs
    )


def test_a_level_without_an_interval_is_named(analyse, simulate):
    early = pd.DataFrame({"id": range(-9, 0), "time": 1, "status": 0, "risk": 0.3, "arm": "C"})
    summary = analyse(pd.concat([early, simulate(400)]), subgroups=["arm"]).summary()
    assert "for want of an interval: C." in repr(summary)


def test_each_model_has_its_own_finding(analyse, simulate):
    data = simulate(1500).assign(off=lambda d: d.risk.where(d.arm == "A", d.risk / 2))
    summary = analyse(data, predictions=["risk", "off"], subgroups=["arm"]).summary()
    assert [summary.value("differs", prediction=name) for name in ("risk", "off")] == [0, 1]
    assert summary[1].block.rows[-1].cells[0].endswith("B, under-predicted relative to the rest")


@pytest.mark.parametrize(("upper", "reversed_"), [(-0.02, True), (0.02, False)])
def test_predictions_run_against_the_outcome_if_the_slopes_interval_is_below_0(
    analyse, simulate, upper, reversed_
):
    data = simulate(1000)
    noise = np.random.default_rng(0).random(1000) * 0.8 + 0.1

    def mixed(weight):
        return analyse(data.assign(risk=weight * (1 - data.risk) + (1 - weight) * noise))

    weight = optimize.brentq(
        lambda w: mixed(w).performance().value("recal_slope_upper") - upper, 0, 1, xtol=0.002
    )
    assert ("risk or survival" in mixed(weight).summary()[0].block.paragraphs[1]) == reversed_


@pytest.mark.parametrize(
    ("end", "target", "words"),
    [
        ("lower", 0.002, "is under-predicted"),
        ("lower", -0.002, "inconclusive"),
        ("upper", 0.002, "inconclusive"),
        ("upper", -0.002, "is over-predicted"),
    ],
)
def test_a_direction_is_given_only_if_the_interval_leaves_out_0(analyse, simulate, end, target, words):
    data = simulate(1000).assign(risk=0.4)
    bound = analyse(data, interval="wald").calibration().value(f"difference_{end}")
    summary = analyse(data.assign(risk=0.4 + bound - target), interval="wald").summary()
    assert words in summary[0].block.paragraphs[0]


@pytest.mark.parametrize(("end", "step"), [(0, 1), (1, -1)])
def test_a_variable_is_within_the_limits_only_if_every_interval_is(analyse, simulate, end, step):
    data = simulate(3000)
    row = values(analyse(data, subgroups=["arm"]).summary(), level="All")
    limits = [100 * row["span_lower"] - 0.01, 100 * row["span_upper"] + 0.01]
    inside = analyse(data, subgroups=["arm"], acceptable={"difference": limits}).summary()
    assert inside[1].block.rows[0].cells[-1] == "Within the limits"
    limits[end] += 0.02 * step
    outside = analyse(data, subgroups=["arm"], acceptable={"difference": limits}).summary()
    assert outside[1].block.rows[0].cells[-1] == "Inconclusive"


@pytest.mark.parametrize(("limit", "words"), [(4.9, "beyond"), (5.1, "inconclusive against"), (9, "within")])
def test_all_subjects_are_set_against_limits_in_points(analyse, limit, words):
    data = pd.DataFrame({"id": range(1000), "time": [1, 3, 3, 3] * 250, "status": 1, "risk": 0.2})
    analysis = analyse(data, acceptable={"difference": limit})
    assert f"That is {words} the stated limits, −{limit} to {limit} points." in said(analysis)
    assert "Shading" in analysis.forest().caption and analysis.forest().figures[0].axes[0].patches


def test_the_limits_must_hold_in_each_period(analyse):
    data = pd.DataFrame({"id": range(1000), "time": [1, 3, 3, 3] * 250, "status": 1, "risk": 0.24, "end": 2})
    both = pd.concat([data, data[:20].assign(end=1.5, risk=0.25)])
    text = said(analyse(both, horizon="end", acceptable={"difference": 5}))
    assert "from 0 to 1.5 years is inconclusive against" in text and "is within" not in text


@pytest.mark.parametrize(
    "given", [{"auc": 0.7}, *({"difference": d} for d in (0, -5, 100, [5, -5], [1, 2, 3], []))]
)
def test_limits_that_mean_nothing_are_refused(analyse, simulate, given):
    with pytest.raises(pmx.Refusal, match="acceptable"):
        analyse(simulate(10), acceptable=given)


def test_each_model_may_have_its_own_validation(analyse, simulate):
    data, models = simulate(100).assign(new=0.3), {"risk": "Published", "new": "Refitted"}
    analysis = analyse(data, predictions=models, validation={"Published": "external", "new": "apparent"})
    for text in (said(analysis), analysis.comparisons().caption):
        assert "Published (risk), external validation; Refitted (new), only apparent" in text
    assert "apparent" not in analysis.calibration(predictions="risk").caption
    for faulty in ({"risk": "split"}, {"risk": "split", "Published": "external", "new": "split"}):
        with pytest.raises(pmx.Refusal, match="once for each of Published and Refitted"):
            analyse(data, predictions=models, validation=faulty)
