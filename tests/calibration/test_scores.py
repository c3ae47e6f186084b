import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from calibration.report import said
from pmxreport.stats.calibration import Difference
from pmxreport.stats.calibration_contrasts import between_levels
from support import values


def spread_evenly(competing):
    """Subjects with tied times and tied predictions, made without random numbers so that R can make them too."""
    i = np.arange(1, 121)
    risk = 0.05 + 0.8 * (i * 0.618034 % 1)
    event = np.log(1 - i * 0.732051 % 1 * 0.999) / np.log(1 - risk) * 2
    times = np.array(
        [0.1 + 6 * (i * 0.236068 % 1), event, (0.1 + 12 * (i * 0.645751 % 1)) * (1 if competing else 1e3)]
    )
    rough = np.round(0.5 * risk + 0.4 * (i * 0.414214 % 1), 1) + 0.02
    time = np.ceil(times.min(axis=0) / 0.15) * 0.15
    return pd.DataFrame({"id": i, "time": time, "status": times.argmin(axis=0), "risk": risk, "rough": rough})


# riskRegression 2022.11.28: Score(..., times = 2, cens.model = "km", conservative = FALSE, summary = "ipa")
SCORE = {
    "auc": (0.73373135782, 0.68243208538),
    "auc_se": (0.053348449944, 0.056173456269),
    "brier": (0.20735519027, 0.22673420151),
    "brier_se": (0.0202621526781, 0.0211501326879),
    "ipa": (0.16052404819, 0.060449326523),
    "auc_contrast": (-0.026726504174, -0.0088385452513),
    "auc_contrast_upper": (0.072044774934, 0.091419785543),
    "brier_contrast": (0.0089984585795, -0.0039878888822),
    "brier_contrast_lower": (-0.023928756368, -0.037955678814),
}


@pytest.mark.parametrize("competing", [False, True])
def test_scores_and_their_contrasts_are_riskregressions(analyse, competing):
    analysis = analyse(
        spread_evenly(competing), predictions=["risk", "rough"], competing_codes=[2] * competing
    )
    found = values(analysis.performance(), prediction="risk") | values(
        analysis.comparisons(), reference="risk"
    )
    assert {name: found[name] for name in SCORE} == pytest.approx(
        {name: both[competing] for name, both in SCORE.items()}, rel=1e-8
    )
    assert ("cox_slope" in found) != competing


def test_the_cox_slope_is_survivals(group_of):
    # survival 3.5-3: coxph on log(-log(1 - risk))
    data = spread_evenly(competing=False)
    group = group_of(data.time, data.status, data.risk)
    assert [group.cox_slope["cox_slope"], group.cox_slope["cox_slope_se"]] == pytest.approx(
        [1.0729158783, 0.23690936168]
    )


def test_the_ici_of_a_true_model_has_zero_in_its_interval_and_that_of_a_wrong_one_its_truth(
    group_of, simulate
):
    data = simulate(3000)
    assert group_of(data.time, data.status, data.risk).recalibration.errors["ici_lower"] == 0
    doubled = 1 - (1 - data.risk) ** 2
    found = group_of(data.time, data.status, doubled).recalibration.errors
    assert 0.15 < found["ici_lower"] < (doubled - data.risk).mean() < found["ici_upper"] < 0.25


def test_hazards_that_cross_do_not_put_a_true_models_ici_above_zero(group_of):
    rng = np.random.default_rng(2)
    marker = rng.normal(size=8000)
    hazard, shape = 0.25 * np.exp(1.4 * marker), np.exp(-0.4 * marker)
    event = 2 * (rng.exponential(size=8000) / hazard) ** (1 / shape)
    dropout = 2 * rng.exponential(2.5, 8000)
    found = group_of(
        np.minimum(event, dropout), (event < dropout) * 1, -np.expm1(-hazard)
    ).recalibration.errors
    assert found["ici_lower"] == 0 and found["ici"] < 0.01


def test_models_are_compared_on_the_subjects_that_both_predict(analyse, simulate):
    data = simulate(900)
    data["noise"] = data.risk.to_numpy()[::-1]
    data.loc[data.id % 3 == 0, "noise"], data.loc[data.id % 5 == 0, "risk"] = np.nan, np.nan
    analysis = analyse(data, predictions={"noise": "Guess", "risk": "True"}, subgroups=["arm"])
    both = data.dropna().query("arm == 'B'")
    scores = analyse(both, predictions=["noise", "risk"]).discrimination()
    found, shift = values(analysis.comparisons(), level="B"), both.noise - both.risk
    assert found["n"] == len(both)
    assert found["auc_contrast"] == pytest.approx(
        scores.value("auc", prediction="risk") - scores.value("auc", prediction="noise")
    )
    assert [found["contrast"], found["contrast_se"]] == pytest.approx([shift.mean(), shift.sem()])
    assert "True less the first model, Guess," in analysis.comparisons().caption


def test_counts_and_observed_risk_are_printed_once_for_all_models(analyse):
    data = pd.DataFrame({"id": range(60), "time": np.arange(60) / 10 + 0.1, "status": 1})
    data = data.assign(risk=0.3 + 0.2 * np.sin(data.id), rough=0.4 + 0.2 * np.cos(data.id))
    analysis = analyse(data, predictions=["risk", "rough"])
    first, second = (row.cells for row in analysis.calibration()[0].block.rows)
    assert first[:4] == ["All subjects", "60", "20", "33.3"]
    assert second[1:6] == ["", "", "", "", "rough"]
    assert len(analysis.curve().figures[0].axes) == len(analysis.forest().figures[0].axes) == 1


def test_a_score_from_a_handful_of_subjects_is_in_the_results_and_not_in_print(analyse):
    data = pd.DataFrame({"id": [1, 2], "time": [1, 3], "status": 1, "risk": [0.6, 0.2]})
    analysis = analyse(data)
    for table in (analysis.performance(), analysis.discrimination()):
        assert table.value("auc") == 1 and "1.000" not in repr(table) and "too sparse" in repr(table)
    assert "AUC" not in said(analysis)


def test_net_benefit_by_hand(analyse):
    # Four of five reach 0.5. Among them one has the event, one is then censored, and one of the other two has it.
    data = pd.DataFrame({"id": range(5), "time": [0.5, 1, 1.5, 3, 3], "status": [1, 0, 1, 0, 0]})
    table = analyse(data.assign(risk=[0.8, 0.7, 0.5, 0.5, 0.1]), thresholds=[0.5, 0.7, 0.9]).net_benefit()
    positives, everyone = 1 - 3 / 4 * 1 / 2, 1 - 4 / 5 * 2 / 3
    assert values(table, threshold=0.5) == pytest.approx(
        {"net_benefit": 0.8 * positives - 0.8 * (1 - positives), "net_benefit_all": everyone - (1 - everyone)}
    )
    assert "ends before the horizon" in values(table, threshold=0.7)["net_benefit"]
    assert values(table, threshold=0.9)["net_benefit"] == 0


def test_a_risk_that_is_at_the_threshold_but_for_rounding_is_treated(analyse):
    data = pd.DataFrame({"id": [1, 2], "time": [1, 3], "status": 1, "risk": [0.8, 0.9]})
    assert analyse(data, predicts="survival", thresholds=[0.2]).net_benefit().value(
        "net_benefit"
    ) == pytest.approx(0.5)


def test_the_decision_curve_passes_through_the_tables_numbers(analyse, simulate):
    found = analyse(simulate(300), thresholds=[0.33]).net_benefit()
    model, everyone = (
        dict(line.get_xydata().round(9).tolist()) for line in found.figures[0].axes[0].lines[:2]
    )
    assert [model[33], everyone[33]] == pytest.approx(
        [100 * found.value(name) for name in ("net_benefit", "net_benefit_all")]
    )


def test_the_summary_does_not_keep_quiet_about_a_slope(analyse, simulate):
    data = simulate(4000)
    text = said(analyse(data.assign(risk=expit(1.6 * logit(data.risk) + 0.2))))
    assert "Its calibration slope is 0.6" in text and "So the predictions are too extreme." in text
    assert "So the predictions vary too little." in said(
        analyse(data.assign(risk=expit(0.6 * logit(data.risk))))
    )
    assert "So the predictions" not in said(analyse(data))


def test_the_sd_between_levels_is_metafors():
    # metafor 3.8-1: confint(rma(y, 0.16 / n, method = "PM"))
    y, n = [-0.12, 0.03, 0.2, -0.02, 0.09, -0.15, 0.01, 0.11, 0.3], [40, 80, 25, 120, 60, 50, 200, 30, 20]
    found = between_levels(
        [(size, Difference(d, 0.4 / size**0.5, (1, 1))) for d, size in zip(y, n, strict=True)]
    )
    names = "between_sd", "between_sd_lower", "between_sd_upper", "new_level"
    assert [found[name] for name in names] == pytest.approx(
        [0.1238335963, 0.0648753375, 0.2657997315, 0.0402215043]
    )
    assert found["new_level_upper"] > 0.04 + 2.36 * 0.124


def test_each_of_many_centres_is_set_against_the_rest(analyse, simulate):
    data = simulate(3000).assign(centre=lambda d: (d.id % 10).where(d.id > 50))
    data["risk"] = data.risk.where(data.centre != 0, data.risk / 4)
    analysis = analyse(data, subgroups=["centre"])
    split = analyse(data.dropna().assign(own=lambda d: d.centre == 3), subgroups=["own"]).contrasts()
    found = values(analysis.contrasts(), level="3", reference="All others")
    assert found["contrast_lower"] == pytest.approx(split.value("contrast_lower", reference="0"))
    assert "differs by centre" in said(analysis)
    named = analyse(data, subgroups=[{"column": "centre", "reference": "0"}]).contrasts()
    assert set(named.numbers.reference.dropna()) == {"0"} and named.value("between_sd_lower") > 0.03


def test_the_limits_of_a_score_by_hand(group_of):
    # Losses of 0.16 and 0.36, five of each: all influences are ±0.1, which gives 20 degrees of freedom.
    row = group_of([1, 3] * 5, [1] * 10, risk=0.6).scores()
    reach = 2.085963 * (0.1 / 3) / (0.26 * 0.74)
    assert row["brier_upper"] == pytest.approx(1 / (1 + 0.74 / 0.26 * np.exp(-reach)))
