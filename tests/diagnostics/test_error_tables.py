"""What the error tables count, print and say."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from pmxreport import Metric, Refusal
from pmxreport.stats.metrics import METRICS
from support import values

SMALL = """
    ID,ARM,DV,PRED,MDV
    2,B,20,19,0
    1,A,0,0,1
    1,A,10,11,0
    1,A,10,13,0
    2,B,20,19,0
    3,B,30,29,0
    3,B,30,29,0
    3,B,30,,0
    4,,0.2,5,0
"""


def said(exhibits):
    return " ".join(repr(exhibits).split())


def rows(exhibit):
    return {row.cells[0]: row.cells[1:] for row in exhibit.block.rows}


def test_rows_count_their_own_records_and_the_pooled_row_is_no_average(analyse):
    analysis = analyse(
        SMALL, subject="ID", subgroups=["ARM"], lloq=1, unit="mg/L", metrics=["mean_error", "mae", "rmse"]
    )
    [table] = analysis.errors()
    assert {name: cells[:5] + cells[5::2] for name, cells in rows(table).items()} == {
        "ARM": [],
        "A": ["2", "0", "1", "2.00", "NE", "2.00", "2.24"],
        "B": ["4", "1", "2", "−1.00", "NE", "1.00", "1.00"],
        "Missing": ["0", "1", "0", "NE", "NE", "NE", "NE"],
        # Without subject 1, 2 or 3 the mean is -1, 0.5 or 0.5: the SE is 1, and t is 4.30.
        "All (pooled)": ["6", "2", "3", "0.00", "−4.30 to 4.30", "1.33", "1.53"],
    }
    ledger = {"read": 9, "non_observation": 1, "filtered": 0, "blq": 1, "unusable": 1, "evaluated": 6}
    assert values(analysis.ledger()) == ledger
    for words in (
        "positive is over-prediction",
        "1 record below the quantification",
        "seem to under-predict",
    ):
        assert words in said(table)


def test_all_metrics_are_in_the_results_whichever_are_shown(analyse):
    assert set(METRICS) < set(values(analyse(SMALL, metrics=["mae"]).errors()))


def test_without_subjects_there_are_no_intervals(analyse):
    analysis = analyse(SMALL, subgroups=["ARM"], error="observation - prediction")
    assert values(analysis.errors(), level="A")["mae_lower"] == "no subject column was given"
    assert values(analysis.contrasts())["contrast"] == 3
    for shown in (said(analysis.errors()), said(analysis.contrasts())):
        assert "95% CI" not in shown and "Few records" in shown and "negative is over-" in shown


def test_a_denominator_is_printed_where_it_differs(analyse):
    def headers(data):
        [table] = analyse(f"DV,PRED\n{data}", metrics=["mpe", "afe"]).errors()
        assert "taken as untransformed" in said(table)
        return [column.header for column in table.block.columns[2:]], rows(table)["Population prediction"][1:]

    assert headers("1,2\n2,4") == (["MPE", "AFE"], ["100.0", "2.00"])
    assert headers("1,2\n0,4\n1,0") == (["n for %", "n for fold", "MPE", "AFE"], ["2", "1", "0.0", "2.00"])


def test_many_metrics_go_into_several_tables(analyse, study):
    tables = analyse(study, subject="ID", metrics=list(METRICS)).errors()
    headers = [
        column.header for table in tables for column in table.block.columns[3:] if column.header != "95% CI"
    ]
    assert (len(tables), len(set(headers))) == (3, 14)


def test_a_column_shares_its_decimals_unless_a_row_would_vanish(analyse):
    [table] = analyse("G,DV,PRED\na,1,1.00042\nb,1,9.5\nc,1,29", subgroups=["G"]).errors()
    assert [cells[-1] for cells in rows(table).values() if cells] == ["16.89", "0.00042", "8.50", "28.00"]


def test_the_log_scale_is_labelled_and_must_be_plausible(analyse):
    tables = analyse("DV,PRED\n-1,0", scale="log10", unit="mg/L", metrics=["mae", "mpe"]).errors()
    assert (values(tables)["mae"], values(tables)["mpe"]) == (1, pytest.approx(900))
    assert "Error (log10 mg/L)" in said(tables) and "back-transformed" in said(tables)
    with pytest.raises(Refusal, match="DV reaches 800, which is no logarithm"):
        analyse("DV,PRED\n800,700", scale="log").errors()


def test_an_overflow_in_a_hidden_metric_costs_only_that_metric(analyse):
    row = values(analyse("DV,PRED\n1e-200,1\n2,3").errors())
    assert (row["mae"], row["rrmse"]) == (1, "it is too large to compute")


@pytest.mark.parametrize(("column", "warned"), [("DV", True), ("IPRED", True), ("PRED", False)])
def test_groups_that_depend_on_the_observation_say_so(analyse, study, column, warned):
    subgroups = [{"column": column, "cuts": [8]}]
    analysis = analyse(study, subject="ID", predictions=["PRED", "IPRED"], subgroups=subgroups)
    assert ("even a true model" in analysis.errors()[0].block.caption) == warned
    assert ("even a true model" in said(analysis.contrasts())) == warned
    assert ("Not tested: these groups" in said(analysis.summary())) == warned


def test_one_subject_with_most_of_the_error_is_flagged_but_not_named(analyse, study):
    assert "One subject" not in said(analyse(study, subject="ID").errors())
    study.loc[study.ID == 117, "DV"] += 40
    shown = said(analyse(study, subject="ID").errors())
    assert "One subject has over half" in shown and "117" not in shown


def test_the_order_of_records_does_not_matter(analyse, study):
    keys = {"subject": "ID", "subgroups": ["SEX", "OCC"], "predictions": ["PRED", "IPRED"]}
    first, second = (
        pd.concat([each.errors().numbers, each.contrasts().numbers, each.comparisons().numbers])
        for each in (analyse(study, **keys), analyse(study.sort_values("DV"), **keys))
    )
    pd.testing.assert_frame_equal(first, second, rtol=1e-9)


def test_holm_spans_the_subgroups_of_one_prediction_and_missing_takes_no_part(analyse, study):
    study.loc[study.ID == 101, "SEX"] = ""
    subgroups = [
        {"column": "SEX", "reference": "M"},
        "OCC",
        {"column": "WT", "cuts": [54, 80], "reference": "[54, 80)"},
    ]
    found = analyse(study, subject="ID", subgroups=subgroups, predictions=["PRED", "IPRED"]).contrasts()
    table = found.numbers.query("prediction == 'PRED'").pivot(
        index="level", columns="statistic", values="value"
    )
    assert sorted(table.index) == ["(-inf, 54)", "2", "F", "[80, inf)"]
    means = (study.PRED - study.DV).groupby(study.SEX).mean()
    assert table.contrast["F"] == pytest.approx(means["F"] - means["M"])
    tested = table.drop("(-inf, 54)")  # two subjects
    assert tested.p_holm.tolist() == pytest.approx(multipletests(tested.p, method="holm")[1])


def test_models_are_compared_on_the_records_that_both_predict(analyse, study):
    study = study[study.TIME == 1].assign(NEW=lambda d: d.IPRED.where(d.ID > 104))
    analysis = analyse(study, subject="ID", predictions=["PRED", "NEW"])
    both = study.dropna()
    gain = abs(both.NEW - both.DV) - abs(both.PRED - both.DV)
    row = values(analysis.comparisons(), prediction="NEW", reference="PRED")
    assert [row["n"], row["mae_contrast"], row["mae_contrast_se"]] == pytest.approx(
        [20, gain.mean(), stats.sem(gain)]
    )
    assert values(analysis.errors(), prediction="PRED")["n"] == 24
    assert "On the 20 records that both predict" in said(analysis.summary())


def test_endpoints_are_never_mixed(analyse):
    analysis = analyse("DVID,DV,PRED\n1,1,2\n2,100,50", endpoint="DVID", unit={"1": "mg/L", "2": "%"})
    assert [values(analysis.errors(), endpoint=each)["mean_error"] for each in "12"] == [1, -50]


def test_the_summary_quotes_the_tables_and_never_singles_out_a_small_group(analyse, study):
    study.loc[study.WT < 56, "PRED"] += 50
    analysis = analyse(study, subject="ID", unit="mg/L", subgroups=[{"column": "WT", "cuts": [56]}, "SEX"])
    summary, pooled = said(analysis.summary()), rows(analysis.errors()[0])["All (pooled)"]
    assert f"error is {pooled[2]}% (95% CI {pooled[3]})" in summary
    assert "Its error differs by sex." in summary and "fewer than 5 subjects: <56" in summary


def test_the_summary_accounts_for_what_is_left_out(analyse):
    summary = said(analyse(SMALL, lloq=1).summary())
    assert (
        "Of 8 observations, the analysis leaves out 1 below the quantification limit and 1 without" in summary
    )


def test_an_own_metric_is_a_column_a_note_and_a_result(analyse):
    def spoiling(predicted, observed):
        ratio = predicted.sum() / observed.sum()
        observed[:] = 0
        return ratio if ratio > 1 else np.nan

    own = [Metric("Ratio", spoiling, "the ratio of sums"), Metric("Top", max, "the highest error", "mg/L")]
    analysis = analyse(SMALL, subgroups=["ARM"], lloq=1)
    tables = analysis.errors(own=own)
    assert [values(tables, level=level)["Top"] for level in ("A", "B", "Missing")] == [
        3,
        -1,
        "no evaluable records",
    ]
    assert [values(tables, level=level)["Ratio"] for level in "AB"] == [1.2, "Ratio gave no finite value"]
    assert rows(tables[0])["A"][-2:] == ["1.20", "3.00"]
    assert "Top (mg/L)" in said(tables) and "Ratio, the ratio of sums." in said(tables)
    assert "Top" not in values(analysis.errors(), level="A")


@pytest.mark.parametrize(
    ("name", "function", "words"),
    [
        ("RMSE", np.std, "already a statistic"),
        ("Own", lambda error: error, "must return one number"),
        ("Own", lambda a, b: 0, "not clear which is which"),
        ("Own", "text", "a name, a function and a definition"),
    ],
)
def test_an_unusable_own_metric_is_refused(analyse, name, function, words):
    with pytest.raises(Refusal, match=words):
        analyse(SMALL).errors(own=[Metric(name, function, "a definition")])


@pytest.mark.parametrize(("where", "warned"), [("DV > 5", True), ("CWRES < 2", True), ("PRED > 5", False)])
def test_a_filter_on_the_observed_value_is_pointed_out(analyse, study, where, warned):
    analysis = analyse(study, where=where)
    for exhibits in (analysis.summary(), analysis.ledger()):
        assert ("can bias every error" in " ".join(repr(exhibits).split())) == warned


def test_the_size_of_holms_family_is_stated(analyse, study):
    [table] = analyse(study, subject="ID", subgroups=["SEX", "OCC"]).contrasts()
    assert "allows for the 2 tests of" in table.block.caption


@pytest.mark.parametrize(("metric", "warned"), [("rmse", False), ("nrmse", False), ("rrmse", True)])
def test_only_the_interval_of_rrmse_has_a_caveat(analyse, study, metric, warned):
    analysis = analyse(study, subject="ID", subgroups=["SEX"], metrics=[metric])
    assert ("too short" in said(analysis.errors())) == warned
    assert "too short" not in said(analysis.contrasts())


def test_a_limit_of_a_hundred_digits_is_withheld(analyse):
    data = pd.DataFrame({"ID": [1, 2, 3], "DV": [10, 0.05, 0.05], "PRED": [9, 1, 2]})
    row = values(analyse(data, subject="ID").errors(), level="All")
    assert row["nrmse_upper"] == "it is too large to compute" and row["nrmse"] < 50


def test_equal_values_have_no_spread(analyse, study):
    row = values(analyse(study.assign(IWRES=0.1), etas=[]).shrinkage(), prediction="IWRES")
    assert row["sd"] == 0


def test_the_direction_of_a_fold_error_is_not_left_to_the_sign(analyse, study):
    assert "A fold error above 1 is over-prediction" in " ".join(
        repr(analyse(study, metrics=["afe"]).summary()).split()
    )


@pytest.mark.parametrize("column", ["CWRES", "ETA1"])
def test_groups_on_what_was_computed_from_the_observation_make_no_finding(analyse, study, column):
    analysis = analyse(study, subgroups=[{"column": column, "cuts": [0]}])
    assert "depend on the observation" in analysis.errors()[0].block.caption
    assert "Not tested: these groups" in " ".join(repr(analysis.summary()).split())
