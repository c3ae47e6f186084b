"""That figures and tables say what they show, and print nothing that is false or that is one subject's own."""

import re

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from support import values


@pytest.fixture
def data():
    """Simulated: 40 subjects whose concentrations fall over three decades."""
    rng = np.random.default_rng(0)
    ids, time = np.repeat(np.arange(40), 6), np.tile([1, 2, 4, 8, 24, 48.0], 40)
    data = pd.DataFrame({"ID": ids, "TIME": time, "SEX": ids % 2, "WT": 50.25 + ids})
    data["PRED"] = 10 * np.exp(-0.1 * time)
    data["DV"] = 10 * np.exp(-0.1 * time * np.exp(rng.normal(0, 0.5, 40))[ids] + rng.normal(0, 0.2, 240))
    return data.assign(CWRES=rng.normal(size=240))


def diagnostics(data, **keys):
    usual = {"subject": "ID", "time": "TIME", "observation": "DV", "predictions": "PRED", "unit": "mg/L"}
    return pmx.PredictionErrors(pmx.Diagnostics.from_values(data=data, **usual | keys))


def calibration(data, **keys):
    usual = {"subject": "id", "time": "time", "event": "dead", "event_codes": 1, "predicts": "risk"}
    usual |= {"predictions": "risk", "validation": "external", "time_unit": "years"}
    return pmx.RiskCalibration(pmx.Calibration.from_values(data=data, **usual | keys))


def cells(table, label):
    return next(row.cells[1:] for row in table.block.rows if row.cells[0] == label)


@pytest.mark.parametrize(
    ("name", "options", "logarithmic", "sentence"),
    [
        ("observations", {}, "y", "The y axis is logarithmic."),
        ("observations", {"against": "SEX"}, "y", "The y axis is logarithmic."),
        ("residuals", {"log": True}, "x", "The x axis is logarithmic."),
        ("observed_vs_predicted", {"log": True}, "xy", "Both axes are logarithmic."),
        ("fit_by_subgroup", {}, "xy", "Both axes are logarithmic."),
        ("residuals", {}, "", None),
    ],
)
def test_a_log_axis_says_so_under_any_title(data, name, options, logarithmic, sentence):
    [plot] = getattr(diagnostics(data, subgroups="SEX"), name)(title="Mine", **options)
    axes = plot.figure.axes[0]
    for letter, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        assert (axis.get_scale() == "log") == (letter in logarithmic)
        assert " ".join(axis.get_label_text().split()).endswith(", log scale") == (letter in logarithmic)
    assert re.findall(r"(?:The|Both) [^.]* logarithmic\.", plot.caption) == [*filter(None, [sentence])]


@pytest.mark.parametrize("column", ["SEX", "sex"])
def test_a_column_keeps_the_labels_that_its_subgroup_gives_it(data, column):
    sex = {"column": "SEX", "name": "Sex at birth", "labels": {0: "Male", 1: "Female"}}
    analysis, labels = diagnostics(data, subgroups=[sex]), ["Male", "Female"]
    [facets] = analysis.residuals(against="TIME", facet=column).figures
    assert [axes.get_title("left") for axes in facets.axes] == labels
    [colours] = analysis.residuals(against="TIME", color=column).figures
    assert [text.get_text() for text in colours.legends[0].texts] == labels
    [categories] = analysis.residuals(against=column).figures
    assert [text.get_text() for text in categories.axes[0].get_xticklabels()] == labels


def test_covariates_of_fewer_than_three_subjects_are_withheld(data):
    data["STUDY"] = np.select([data.ID < 1, data.ID < 3, data.ID < 6], ["one", "two", "three"], "many")
    table = diagnostics(data, subgroups="STUDY", covariates="WT").population(by="STUDY")[-1]
    for level, n in (("one", 1), ("two", 2)):
        found = values(table, level=level)
        assert found["n"] == n and cells(table, f"Study: {level}") == [str(n), "NE", "NE", "NE", "NE"]
        assert all("fewer than 3 subjects" in found[name] for name in ("mean", "sd", "median", "min", "max"))
    assert values(table, level="three")["mean"] == 54.25


def test_covariates_are_at_baseline_only_where_they_are(data):
    assert diagnostics(data, covariates="WT").population()[-1].title == "Covariates at baseline"
    later = diagnostics(data, covariates="WT", where="TIME > 4").population()[-1]
    assert later.title == "Covariates at each subject's first record with TIME > 4"
    risks = pd.DataFrame(
        {"id": range(4), "at": 1, "time": 5, "dead": 0, "risk": 0.1, "age": [61.5, 62, 63, 64]}
    )
    for landmark in ("at", 1):
        table = calibration(risks, landmark=landmark, window=2, covariates="age").population()[-1]
        assert table.title == "Covariates at each subject's first landmark"


def test_a_share_is_all_or_none_only_if_it_is():
    data = pd.DataFrame({"ID": range(2500), "TIME": 1, "DV": 10, "PRED": 10, "ARM": "usual"})
    data.loc[0, ["PRED", "ARM"]] = 20, "rare"
    analysis = diagnostics(data, subgroups="ARM", metrics=["f20"])
    counts = analysis.population()[0]
    assert [cells(counts, level)[:2] for level in ("usual", "rare", "All (pooled)")] == [
        ["2,499", ">99.9"],
        ["1", "<0.1"],
        ["2,500", "100.0"],
    ]
    [errors] = analysis.errors()
    assert ">99.9" in cells(errors, "All (pooled)") and "100.0" in cells(errors, "usual")
    risks = pd.DataFrame({"id": range(2500), "time": [1] + [5] * 2499, "dead": [1] + [0] * 2499, "risk": 0.2})
    [table] = calibration(risks, horizon=2).calibration()
    assert "<0.1" in cells(table, "All subjects") and "0.0" not in cells(table, "All subjects")


def test_a_tiny_number_has_an_exponent_in_place_of_its_zeros(data):
    [table] = pmx.table(pd.DataFrame({"Limit": ["lower", "upper"], "Value": [1.234e-20, 5.6e-19]}), "Tiny")
    assert [row.cells[1] for row in table.block.rows] == ["1.23e−20", "5.600e−19"]
    assert pmx.text("{a} {b}", a=-1.235e-20, b=1.235e-6).data == "−1.24e−20 0.00000124"
    exact = diagnostics(data.assign(PRED=data.DV * (1 + 2e-16)), metrics=["mae"])
    assert not re.search(r"\d\.\d{9}", repr(exact.errors()))


def test_few_subjects_give_no_interval_that_spans_every_difference(data):
    data["ARM"] = np.where(data.ID < 37, "many", "three")
    # One of the three has a late sample that is predicted 155 times too high, which alone set the interval's width.
    assert (data.PRED / data.DV)[data.ARM == "three"].max() > 150
    [table] = diagnostics(data, subgroups="ARM").contrasts()
    found = values(table, level="three")
    medians = (100 * (data.PRED / data.DV - 1)).groupby(data.ARM).median()
    assert found["mdpe_contrast"] == pytest.approx(medians["three"] - medians["many"])
    for name in ("mdpe", "mdape", "mpe", "mape"):
        assert all("too few subjects" in found[f"{name}_contrast_{end}"] for end in ("lower", "upper"))
    assert found["mdpe_p_holm"] > 0.9 and found["contrast_lower"] < 0 < found["contrast_upper"]


def test_a_difference_of_scores_or_risks_stays_within_what_is_possible():
    risks = pd.DataFrame({"id": range(4), "time": [1, 5, 1, 5], "dead": [1, 0, 1, 0], "arm": list("aabb")})
    risks = risks.assign(risk=[0.01, 0.99, 0.99, 0.98], other=[0.99, 0.01, 0.005, 0.5])
    analysis = calibration(risks, horizon=2, predictions=["risk", "other"], subgroups="arm", interval="wald")
    for numbers, most in ((analysis.comparisons().numbers, 1), (analysis.contrasts().numbers, 2)):
        assert numbers[numbers.statistic.str.endswith(("_lower", "_upper"))].value.abs().max() == most


def test_times_from_the_data_are_not_printed_with_all_their_digits():
    risks = pd.DataFrame({"id": range(4), "time": [0.7930834461, 0.6, 3, 4], "dead": 0, "arm": list("aabb")})
    analysis = calibration(risks.assign(risk=0.2, at=180 / 365.25), landmark="at", window=2, subgroups="arm")
    text = " ".join(repr(analysis.calibration() + analysis.summary()).split())
    assert "follow-up ends before the horizon" in text and "0.793" not in text
    assert "from 0.492813 to 2.49281 years" in text


def test_landmarks_that_differ_never_read_alike():
    risks = pd.DataFrame(
        {"id": [1, 2, 1, 2], "at": [1, 1, 1.0000001, 1.0000001], "time": 5, "dead": 0, "risk": 0.2}
    )
    [table] = calibration(risks, landmark="at", horizon=3).calibration()
    assert {"1 to 3 years", "1.0000001 to 3 years"} <= {row.cells[0] for row in table.block.rows}


@pytest.mark.parametrize("options", [{"title": "Mine"}, {"log": True}, {"facet": "SEX"}])
def test_an_option_of_a_figure_takes_no_number_out_of_the_results(data, options):
    analysis = diagnostics(data.assign(IPRED=1.1 * data.DV), predictions=["PRED", "IPRED"])
    found = analysis.observed_vs_predicted(**options).value("contrast")
    assert found == pytest.approx((1.1 * data.DV - data.PRED).mean())
