"""Derived columns, quantiles and crossed variables."""

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from pmxreport.faults import Refusal
from support import command, results, write

# Subject 1 has most of the records, so quantiles over records and over subjects differ.
FRAME = pd.DataFrame(
    {
        "ID": [1, 1, 1, 1, 2, 3, 4, 5],
        "TIME": [0.1, 24.1, 48.1, 72.1, 1, 2, 3, 30],
        "WT": [50, 50, 50, 50, 80, 60, 71, None],
        "SEX": [0, 0, 0, 0, 1, 1, 0, 1],
        "DOSE": [10, 10, 10, 10, 0, 20, 20, 20],
        "DV": [1.0, 2, 3, 4, 5, 6, 7, 8],
        "PRED": [2.0, 2, 2, 2, 6, 6, 9, 9],
        "IPRED": [1.1, 2.1, 3.1, 4.1, 5.1, 6.1, 7.1, 8.1],
    }
)
KEYS = {"subject": "ID", "observation": "DV", "predictions": "PRED"}
RISKS = pd.DataFrame({"days": [1, 2, 5, 6], "died": [1, 0, 0, 1], "risk": [0.5, 0.3, 0.2, 0.1], "AGE": 60})
OF_RISKS = {"event": "died", "event_codes": 1, "predicts": "risk", "validation": "external", "horizon": 4}


def derived(formula):
    params = pmx.Parameters.from_values(data=FRAME, derive={"NEW": formula})
    return [None if value != value else value for value in pmx.Analysis(params).records("NEW").NEW]


def analysis(**keys):
    return pmx.PredictionErrors(pmx.Diagnostics.from_values(data=FRAME, **KEYS | keys))


def sizes(**keys):
    errors = pmx.prediction_errors(FRAME, **KEYS | keys)
    rows = errors[errors.subgroup == errors.subgroup.iloc[-1]]
    return dict(zip(rows.level, rows.n, strict=True))


def said(exhibits):
    return " ".join(repr(exhibits).split())


@pytest.mark.parametrize(
    ("formula", "by_hand"),
    [
        ("TIME // 24 + 1", [1, 2, 3, 4, 1, 1, 1, 2]),
        ("TIME % 24", [0.1, 0.1, 0.1, 0.1, 1, 2, 3, 6]),
        ("WT >= 60", [0, 0, 0, 0, 1, 1, 1, None]),
        ("WT == ''", [0, 0, 0, 0, 0, 0, 0, 1]),
        ("WT / DOSE > 4", [1, 1, 1, 1, None, 0, 0, None]),
        ("(TIME > 24) + 2 * SEX", [0, 1, 1, 1, 2, 2, 0, 3]),
        ("ID * 100000000000 + SEX", [1e11] * 4 + [2e11 + 1, 3e11 + 1, 4e11, 5e11 + 1]),
    ],
)
def test_a_formula_has_no_value_where_its_columns_have_none_or_it_divides_by_zero(formula, by_hand):
    assert derived(formula) == by_hand


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"derive": {"wt": "DOSE * 2"}}, "already have a column WT"),
        ({"derive": {"A": "A + 1"}}, "made from itself"),
        ({"derive": {"A": "B + 1", "B": "WT"}}, "Put B first"),
        ({"derive": {"A": "sin(WT)"}}, "is not a formula"),
        ({"derive": {"A": "WGT * 2"}}, r"(?s)derive, A.*no column WGT"),
        ({"subgroups": [{"name": "A"}]}, "needs column"),
        ({"subgroups": [{"column": "WT", "quantiles": 2, "cuts": [60]}]}, "either cuts, or quantiles"),
        ({"subgroups": [{"column": "WT", "quantiles": 3, "labels": ["a", "b"]}]}, "List 3 different"),
        ({"subgroups": [{"column": "DOSE", "quantiles": 3}]}, "one would be empty"),
        ({"subgroups": [{"cross": ["SEX"]}]}, "2 to 4 different"),
        ({"subgroups": [{"cross": ["SEX", "WT"], "cuts": [1]}]}, "takes only name and reference"),
        ({"subgroups": [{"cross": ["SEX", "A"], "name": "A"}]}, "A is itself crossed"),
    ],
)
def test_faulty_definitions_are_refused(keys, message):
    with pytest.raises(Refusal, match=message):
        sizes(**keys)


def test_quantiles_count_each_subject_once_unless_the_column_changes_within_one():
    # The median of 50, 60, 71 and 80 is 65.5. Over the records it would be 50.
    assert sizes(subgroups=[{"column": "WT", "quantiles": 2}]) == {"Q1": 5, "Q2": 2, "Missing": 1}
    errors = pmx.prediction_errors(FRAME, **KEYS, subgroups=[{"column": "TIME", "quantiles": 3}])
    assert errors.cut_to.dropna().tolist() == pytest.approx(np.quantile(FRAME.TIME, [1 / 3, 2 / 3]))


def test_cut_points_of_the_data_are_printed_and_kept_with_the_results():
    table = analysis(subgroups=[{"column": "WT", "quantiles": 2, "unit": "kg"}]).groups()
    assert "WT is cut at 65.5 kg, its median over 4 subjects." in said(table)
    assert table.value("cut_to", level="Q1") == table.value("cut_from", level="Q2") == 65.5


def test_panels_have_the_cut_points_of_the_tables_though_they_draw_fewer_records():
    made = analysis(subgroups=[{"column": "WT", "quantiles": 2}], lloq=4.5)
    assert "WT is cut at 65.5," in said(made.observed_vs_predicted(facet="WT"))


def test_a_crossed_variable_uses_the_entries_that_it_names():
    subgroups = [
        {"column": "SEX", "name": "Sex", "labels": {0: "Male", 1: "Female"}},
        {"column": "WT", "cuts": [70]},
        {"cross": ["Sex", "WT"], "name": "Both"},
    ]
    assert sizes(subgroups=subgroups) == {
        "Male, (-inf, 70)": 4,
        "Male, [70, inf)": 1,
        "Female, (-inf, 70)": 1,
        "Female, [70, inf)": 1,
        "Missing": 1,
    }
    alone = analysis(subgroups=subgroups).observed_vs_predicted(facet="Both")
    assert "Both crosses Sex and Body weight" in said(alone)
    assert "WT is cut at 70" in said(alone)
    assert analysis(subgroups=subgroups).contrasts().caption.count("WT is cut at 70") == 1


def test_captions_state_the_formulas_that_they_rest_on_and_no_others():
    derive = {"HALF": "TIME // 12", "DAY": "HALF // 2", "LIGHT": "WT < 75", "UNUSED": "WT * 2"}
    caption = said(analysis(derive=derive, where="LIGHT == 1", subgroups="DAY").errors())
    for name, formula in derive.items():
        assert (f"{name} is derived as {formula}." in caption) == (name != "UNUSED")


@pytest.mark.parametrize(
    ("keys", "depends"),
    [
        ({"derive": {"A": "DV * 2", "B": "A > 8"}, "subgroups": "B"}, True),
        ({"derive": {"B": "IPRED > 4"}, "subgroups": "B"}, True),
        ({"subgroups": [{"cross": ["SEX", "DV"]}]}, True),
        ({"derive": {"CL": "PRED / 7"}, "subgroups": "CL"}, False),
        ({"derive": {"Y": "DV / WT"}, "observation": "Y", "subgroups": "DV"}, True),
        ({"derive": {"Y": "DV / WT"}, "observation": "Y", "subgroups": "WT"}, False),
    ],
)
def test_groups_that_rest_on_the_observation_get_its_caution(keys, depends):
    assert ("depend on the observation" in said(analysis(**keys).errors())) == depends


@pytest.mark.parametrize(
    "keys",
    [
        {"time": "days", "derive": {"EARLY": "days < 3"}, "subgroups": "EARLY"},
        {"time": "days", "subgroups": [{"cross": ["AGE", "died"]}]},
        {"time": "T", "derive": {"T": "days + AGE"}, "subgroups": "days"},
    ],
)
def test_groups_that_rest_on_the_outcome_are_refused(keys):
    with pytest.raises(Refusal, match="is part of the outcome"):
        pmx.risk_calibration(RISKS, predictions="risk", **OF_RISKS, **keys)


def test_risks_can_be_derived_and_grouped_by_their_quantiles():
    keys = {"derive": {"half": "risk / 2"}, "subgroups": [{"column": "half", "quantiles": 2}]}
    found = pmx.risk_calibration(RISKS, time="days", predictions="half", **OF_RISKS, **keys)
    assert found.predicted.tolist() == pytest.approx([0.1375, 0.075, 0.2])


def test_captions_of_risks_state_their_derived_columns():
    keys = {"derive": {"half": "risk / 2", "HIGH": "half > 0.12"}, "subgroups": "HIGH", **OF_RISKS}
    params = pmx.Calibration.from_values(data=RISKS, time="days", predictions="half", **keys)
    caption = pmx.RiskCalibration(params).calibration().caption
    assert "half is derived as risk / 2." in caption and "HIGH is derived as half > 0.12." in caption


def test_diff_lists_a_cut_point_that_new_data_moved_as_a_definition(tmp_path):
    file = write(
        tmp_path,
        "fit.yml",
        """
        notebook: diagnostics
        data: data.csv
        subject: ID
        observation: DV
        predictions: [PRED]
        exhibits: [errors]
        subgroups: [{column: WT, quantiles: 2}, {cross: [WT, SEX]}]
        """,
    )
    for out, frame in (("old", FRAME), ("new", FRAME.replace({"WT": {71: 75}}))):
        frame.to_csv(tmp_path / "data.csv", index=False)
        assert command("build", file, "--out", tmp_path / out, "--formats", "none", "--qc").returncode == 0
    assert {row["value"] for row in results(tmp_path / "new/fit") if row["analysis"] == "cut_points"} == {
        "67.5"
    }
    done = command("diff", tmp_path / "old/fit", tmp_path / "new/fit")
    assert "DEFINITIONS CHANGED" in done.stdout
    assert "WT, Q1, cut_to" in done.stdout.partition("Inputs")[0]
