"""What the findings headline, and the figures and tables that bear them out."""

import numpy as np
import pandas as pd
import pytest

from pmxreport.stats.errors import ErrorSample, error_contrasts
from pmxreport.stats.metrics import Deviations

DOSES = {"subject": "ID", "unit": "ng/mL", "subgroups": [{"column": "DOSE", "reference": "100"}, "ARM"]}


def escalation(bias=2.0, subjects=16, seed=3):
    """Doses of 1 to 1000, of which only the lowest is predicted wrongly, by the factor `bias`."""
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(4 * subjects), 5)
    dose = 10 ** (subject % 4)
    typical = dose * np.tile([8.0, 10, 6, 3, 1], 4 * subjects)
    observed = (
        typical * rng.lognormal(0, 0.2, 4 * subjects)[subject] * (1 + 0.15 * rng.normal(size=dose.size))
    )
    predicted = typical * np.where(dose == 1, bias, 1)
    return pd.DataFrame(
        {"ID": subject, "DOSE": dose, "ARM": subject // 4 % 2, "DV": observed, "PRED": predicted}
    )


def found(analysis):
    summary = analysis.summary()[0]
    return dict(zip(summary.block.paragraphs, summary.block.see, strict=True))


def headers(table):
    return [column.header for column in table.block.columns if column.header != "95% CI"]


def test_every_finding_points_to_an_exhibit_that_is_made(analyse):
    data = escalation().assign(CMT=lambda d: np.where(d.ID % 8 < 4, -2, 1), NEW=lambda d: d.PRED * 1.1)
    keys = {"endpoint": "CMT", "predictions": ["PRED", "NEW"], "acceptable": {"mdpe": 20}, "lloq": 1}
    analysis = analyse(data, **DOSES, **keys, names={"CMT -2": "Urine", "DV": "Drug concentration"})
    made = analysis.errors() + analysis.forest() + analysis.contrasts() + analysis.comparisons()
    made += analysis.models() + analysis.ledger() + analysis.screen() + analysis.summary()[1:]
    for name in filter(None, found(analysis).values()):
        assert any(f"{each.block.name}-".startswith(f"{name}-") for each in made), name
    assert analysis.errors().title.splitlines() == [
        "Prediction error of drug concentration (ng/mL) for urine, by subgroup",
        "Prediction error of drug concentration (ng/mL) for compartment 1, by subgroup",
    ]
    assert "Observed: DV at CMT -2" in analysis.errors()[0].caption


@pytest.mark.parametrize(
    ("first", "scale_free"),
    [("0,0\n" * 30, True), ("0,1\n", True), ("0,1\n" * 5, False), ("-1,1\n" * 5, False)],
    ids=["before the dose", "a rare zero", "counts", "changes"],
)
def test_scale_free_errors_lead_only_where_observations_are_positive(analyse, first, scale_free):
    [table] = analyse("DV,PRED\n" + first + "".join(f"{n},{n + 1}\n" for n in range(1, 31))).errors()
    assert headers(table)[-3:] == ["ME", "MAE", "RMSE"] and ("MDPE" in headers(table)) == scale_free


def test_the_forest_draws_the_tables_numbers_over_the_users_limits(analyse):
    analysis = analyse(escalation(), **DOSES, acceptable={"mdpe": [-10, 25]})
    [forest], rows = analysis.forest(), analysis.errors().numbers
    bias, precision = forest.figure.axes
    for panel, name in ((bias, "mdpe"), (precision, "mdape")):
        value, lower, upper = (rows[rows.statistic == name + end].value for end in ("", "_lower", "_upper"))
        assert panel.lines[0].get_xdata() == pytest.approx(value)
        assert np.array(panel.collections[0].get_segments())[..., 0] == pytest.approx(np.c_[lower, upper])
    [band] = bias.patches
    assert (band.get_x(), band.get_width()) == (-10, 35) and not precision.patches


def test_each_group_has_its_own_points_on_log_axes_where_doses_differ_widely(analyse):
    data = escalation()
    panel = analyse(data, **DOSES).fit_by_subgroup(name="fit").figures[0].axes[0]
    assert panel.get_xscale() == panel.get_yscale() == "log"
    for line, (_, own) in zip(panel.lines[::3], data.groupby("DOSE"), strict=False):
        assert line.get_xydata() == pytest.approx(own[["PRED", "DV"]].to_numpy())
    assert [text.get_text() for text in panel.get_legend().texts] == ["1", "10", "100", "1000"]


def test_a_fitted_prediction_is_compared_only_with_its_like_but_keeps_its_results(analyse, study):
    study = study.assign(NEW=study.PRED - 1, IPRED_2=study.IPRED + 1)
    analysis = analyse(
        study, subject="ID", subgroups=["SEX"], predictions=["PRED", "IPRED", "NEW", "IPRED_2"]
    )
    pairs = analysis.comparisons().numbers[["prediction", "reference"]].drop_duplicates()
    assert pairs.values.tolist() == [["NEW", "PRED"], ["IPRED_2", "IPRED"]]
    assert "Individual" not in repr(analysis.contrasts())
    assert analysis.contrasts().value("contrast", prediction="IPRED", level="M") is not None
    kept = analysis.observed_vs_predicted().value("contrast", prediction="IPRED")
    assert kept == pytest.approx((study.IPRED - study.PRED).mean())


def test_candidate_models_have_a_row_each_above_the_users_limits(analyse):
    data = escalation(1).assign(Goti=lambda d: d.DV * 1.2, Thomson=lambda d: d.DV * 0.7)
    analysis = analyse(
        data, **DOSES, predictions=["Goti", "Thomson", "PRED"], acceptable={"mdpe": 20, "f30": 90}
    )
    [table] = analysis.models()
    rows = {row.cells[0]: (row.cells[3::2], bool(row.marks)) for row in table.block.rows}
    assert (rows["Goti"], rows["Thomson"]) == ((["20.0", "100.0"], False), (["−30.0", "100.0"], True))
    assert rows["Acceptable"][0] == ["−20 to 20", "≥90"]
    assert [text.rpartition(". ")[2][:14] for text in found(analysis) if text.startswith("For")] == [
        "That is within",
        "That is beyond",
        "That is beyond",
    ]


def test_a_difference_in_medians_by_hand():
    # 11 subjects a side, with one record each, at -5 to 5% and at 10 to 30%. 6 of 11 lie up to each median.
    ours, theirs = np.arange(10.0, 31, 2), np.arange(-5.0, 6)
    first, second = (
        ErrorSample(Deviations.of(np.full(11, 100.0), 100 + errors), start + np.arange(11))
        for errors, start in ((ours, 0), (theirs, 11))
    )
    # A share moves by 5/110 or 6/110, and the quantiles have the slopes 20 and 10. t on 10 df is 2.228139.
    se = np.sqrt(21 / 22 * (6 * 5**2 + 5 * 6**2) / 110**2 * (20**2 + 10**2))
    row = error_contrasts(first, second)
    assert [row["mdpe_contrast"], row["mdpe_contrast_upper"]] == pytest.approx([20, 20 + 2.228139 * se])
    assert row["afe_ratio"] == pytest.approx(((100 + ours) / (100 + theirs)).prod() ** (1 / 11))


def test_the_interval_of_a_difference_in_medians_covers():
    rng, subjects, held = np.random.default_rng(0), np.repeat(np.arange(40), 4), 0
    for _ in range(200):
        observed = rng.lognormal(0, 0.3, 40)[subjects] * rng.lognormal(0, 0.2, 160)
        sample = ErrorSample(Deviations.of(observed, np.where(subjects < 15, 1.5, 1)), subjects)
        row = error_contrasts(sample.take(subjects < 15), sample.take(subjects >= 15))
        held += row["mdpe_contrast_lower"] <= 50 <= row["mdpe_contrast_upper"]
    assert 182 <= held <= 198
