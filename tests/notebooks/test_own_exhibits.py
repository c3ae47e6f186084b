import hashlib
import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pmxreport as pmx
from pmxreport.export.pandoc import text_of
from support import chapter, document_of, write


def cells(exhibits):
    return [row.cells for row in exhibits[0].block.rows]


def test_a_grouped_summary_keeps_its_index_and_rounds_halves_up():
    frame = pd.DataFrame({"arm": ["A", "A", "B"], "dose": [1.0, 1.0, 2.5], "auc": [0.1, 0.15, np.nan]})
    shown = pmx.table(
        frame.groupby(["arm", "dose"]).agg({"auc": ["count", "mean"]}), "AUC", decimals={"mean": 2}
    )
    assert cells(shown) == [["A", "1", "2", "0.13"], ["B", "2.5", "0", "NE"]]
    assert [(column.spanner, column.header) for column in shown[0].block.columns][2:] == [
        ("auc", "count"),
        ("auc", "mean"),
    ]
    assert shown.value("auc mean", level="A") == 0.125 and math.isnan(shown.value("auc mean", level="B"))


def test_row_numbers_of_a_filtered_frame_are_not_printed_and_noise_sets_no_decimals():
    frame = pd.DataFrame({"x": ["a", "b", "c"], "y": [9.0, -1e-17, 12.345]})
    assert cells(pmx.table(frame[1:], "T")) == [["b", "0.0"], ["c", "12.3"]]


@pytest.mark.parametrize(
    ("values", "printed"),
    [
        ([5230, 0.443], ["5230", "0.443"]),
        ([5230.4, 12.34, -0.6, 0], ["5230.4", "12.3", "−0.600", "0.0"]),
        ([0.5, 0.000012345], ["0.500", "0.0000123"]),
        ([2e15, 0.25], ["2000000000000000", "0.250"]),
    ],
)
def test_a_small_value_keeps_its_digits_beside_a_large_one(values, printed):
    assert [row[0] for row in cells(pmx.table(pd.DataFrame({"y": values}), "T"))] == printed


def test_prose_keeps_the_digits_of_a_small_value_and_of_a_count_from_the_results():
    assert pmx.text("{x} in {n}, {y}", x=0.000443, n=1234.0, y=2.0).data == "0.000443 in 1,234, 2.00"


def test_an_own_file_is_hashed_into_the_report(tmp_path):
    path = write(tmp_path, "extra.csv", "a\n1\n")
    document = document_of(pmx.table(pd.read_csv(path), "Extra", files=[path]))
    assert document.exhibits[0].exhibit.inputs[0].sha256 == hashlib.sha256(b"a\n1\n").hexdigest()
    assert "Source: extra.csv" in document.exhibits[0].source
    assert str(tmp_path) not in document.exhibits[0].source


def test_an_own_figure_fits_the_page_stays_small_and_has_the_same_bytes():
    def drawn():
        axes = Figure(figsize=(12, 4)).subplots()
        axes.scatter(*np.random.default_rng(1).normal(size=(2, 20_000)), s=1)
        return pmx.figure(axes, "Cloud")[0].block

    figure = drawn()
    assert figure.width == pytest.approx(6.5) and len(figure.svg) < 400_000 and figure.svg == drawn().svg


def test_prose_quotes_numbers_labels_and_exhibits_and_leaves_formulas_alone():
    table = pmx.table(pd.DataFrame({"a": [1]}), "Doses")
    text = pmx.text(
        r"{t}: {x} or {p:.1%} for {who}, $\frac{a}{b}$, {gap}.",
        t=table,
        x=1.5,
        p=0.2845,
        who="a*b*<i>",
        gap=np.nan,
    )
    document = document_of(table, {"text/markdown": text.data})
    assert (
        text_of(document.prose[1].blocks)
        == r"Table 1: 1.50 or 28.5% for a*b*<i>, \frac{a}{b}, not estimable."
    )


def test_a_value_is_the_pooled_one_unless_a_level_is_named_and_is_never_a_guess(tmp_path):
    data = "SEX,DV,A,B\n0,1,2,1\n1,1,4,1\n"
    params = chapter(
        pmx.Diagnostics, tmp_path, data, observation="DV", predictions=["A", "B"], subgroups=["SEX"]
    )
    errors = pmx.PredictionErrors(params).errors()
    assert errors.value("mean_error", prediction="A") == 2
    assert errors.value("mean_error", prediction="A", level=1) == 3
    with pytest.raises(pmx.Refusal, match="Say which, by prediction"):
        errors.value("mean_error")
    with pytest.raises(pmx.Refusal, match=r"Choose from .* rmse, "):
        errors.value("rsme")


def test_a_figure_can_be_changed_before_it_is_shown(tmp_path):
    params = chapter(pmx.Diagnostics, tmp_path, "DV,A\n1,2\n3,4\n", observation="DV", predictions=["A"])
    plots = pmx.PredictionErrors(params).observed_vs_predicted()
    plots.figures[0].axes[0].set_xlabel("My own label")
    assert "My own label" in document_of(plots).exhibits[0].exhibit.svg


def test_records_are_the_evaluated_ones_with_their_groups_and_further_columns(tmp_path):
    data = """
        ID,MDV,BQ,SITE,WT,AGE,DV,PRED
        1,1,0,010,50,30,.,0
        1,0,0,010,50,30,2,3
        1,0,1,010,50,30,<0.1,1
        2,0,0,020,70,,4,5
        2,0,0,020,70,,4,
    """
    keys = {"subject": "ID", "observation": "DV", "predictions": ["PRED"], "blq": "BQ"}
    params = chapter(pmx.Diagnostics, tmp_path, data, subgroups=[{"column": "WT", "cuts": [60]}], **keys)
    records = pmx.PredictionErrors(params).records("SITE", "age")
    assert records[["DV", "PRED", "SITE", "WT group"]].to_numpy().tolist() == [
        [2, 3, "010", "(-inf, 60)"],
        [4, 5, "020", "[60, inf)"],
    ]
    assert records.AGE.isna().tolist() == [False, True]


def test_records_of_a_calibration_are_those_at_risk_at_the_landmark(tmp_path):
    keys = {
        "time": "t",
        "event": "e",
        "event_codes": [1],
        "predicts": "risk",
        "validation": "split",
        "horizon": 3,
    }
    data = "t,e,p\n1,1,0.1\n2,1,0.2\n4,0,0.3\n5,0,0.4\n"
    params = chapter(pmx.Calibration, tmp_path, data, predictions=["p"], landmark=1, where="p < 0.4", **keys)
    assert pmx.RiskCalibration(params).records().p.tolist() == [0.2, 0.3]


def test_a_slice_or_a_sum_of_exhibits_is_shown_like_the_whole(monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: shown.append(bundle["text/plain"][0]))
    a, b, c = (pmx.table(pd.DataFrame({"x": [1]}), title) for title in "ABC")
    (a + b + c)[1:]._ipython_display_()
    assert shown == ["B", "C"]


def test_columns_typed_without_brackets_are_told_to_have_them(tmp_path):
    write(tmp_path, "fit.csv", "DV,PRED,IPRED\n1,2,3\n")
    path = write(tmp_path, "p.yml", "data: fit.csv\nobservation: DV\nunit: mg/L\npredictions: PRED, IPRED\n")
    with pytest.raises(pmx.Refusal, match="square brackets"):
        pmx.PredictionErrors(pmx.Diagnostics.from_file(path)).errors()


FRAME = pd.DataFrame({"arm": ["A", "B"], "auc": [1.5, 2.5]})


@pytest.mark.parametrize(
    ("slip", "remedy"),
    [
        (lambda: pmx.table(FRAME.groupby("arm").auc, "T"), "Summarise groups first"),
        (lambda: pmx.table(pmx.table(FRAME, "T"), "T"), "its .numbers"),
        (lambda: pmx.figure(None, "F"), "plt.gcf"),
        (lambda: pmx.figure(Figure().subplots().hist([1, 2]), "F"), "plt.gcf"),
        (lambda: pmx.text("{x}", x=FRAME.auc), "one number"),
        (lambda: pmx.text("{x:.1f}", x="1.25"), "one number"),
        (lambda: pmx.text("{x} and {y:.2f}", x=1), "no value for {y"),
        (lambda: pmx.table(FRAME, "T")[0].value("aux"), "Choose from auc"),
    ],
)
def test_a_slip_in_an_own_cell_is_refused_and_not_printed(slip, remedy):
    with pytest.raises(pmx.Refusal, match=remedy):
        slip()
