"""What the figures draw, read back from their axes, and what is said when they cannot be drawn."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pmxreport import Diagnostics, Refusal
from support import values

FULL = {"subject": "ID", "time": "TIME", "predictions": ["PRED", "IPRED"]}


def said(exhibits):
    return " ".join(repr(exhibits).split())


def drawn(panel):
    """The points of a panel, as rows of x and y."""
    return panel.lines[0].get_xydata()


def test_observations_are_on_y_and_both_axes_have_the_same_limits(analyse, study):
    [figure] = analyse(study, **FULL, lloq=5, unit="mg/L").observed_vs_predicted().figures
    for panel, name in zip(figure.axes, ["PRED", "IPRED"], strict=True):
        assert drawn(panel) == pytest.approx(study[study.DV >= 5][[name, "DV"]].to_numpy())
        assert panel.get_xlim() == panel.get_ylim() == figure.axes[0].get_xlim()
        assert panel.get_ylabel() == "Observed (mg/L)" and panel.lines[0].get_rasterized()


def test_log_axes_count_what_they_omit_and_label_the_original_values(analyse):
    plots = analyse("DV,PRED\n0.01,0.1\n100,10\n0,1\n1,-1").observed_vs_predicted_log()
    [panel] = plots.figures[0].axes
    assert (
        drawn(panel).tolist() == [[0.1, 0.01], [10, 100]]
        and panel.get_xscale() == panel.get_yscale() == "log"
    )
    labels = [float(label.get_text()) for label in panel.get_xticklabels()]
    assert len(labels) > 2 and labels == pytest.approx(panel.get_xticks())
    assert "omit values of 0 or less: 2 records of PRED" in said(plots)


def test_logarithms_are_plotted_back_transformed(analyse):
    analysis = analyse(f"DV,PRED\n{np.log(100)},0", scale="log")
    assert drawn(analysis.observed_vs_predicted().figures[0].axes[0])[0] == pytest.approx([1, 100])
    assert drawn(analysis.observed_vs_predicted_log().figures[0].axes[0])[0] == pytest.approx([1, 100])


def test_weighted_residuals_are_read_and_set_against_times_and_the_population_prediction(analyse, study):
    study["TAD"] = study.TIME % 4
    [figure] = analyse(study, **FULL | {"predictions": ["IPRED", "PRED"]}).residuals().figures
    for panel, name in zip(figure.axes, ["TIME", "TAD", "PRED"], strict=True):
        assert drawn(panel) == pytest.approx(study[[name, "CWRES"]].to_numpy())
        assert panel.get_ylim()[0] == -panel.get_ylim()[1]


def test_without_weighted_residuals_the_errors_are_shown_and_the_report_says_so(analyse, study):
    analysis = analyse(study.drop(columns=["IWRES", "ETA1", "ETA2"]).assign(CWRES=0), **FULL)
    assert drawn(analysis.residuals().figures[0].axes[0])[:, 1] == pytest.approx(study.PRED - study.DV)
    assert analysis.residual_distribution() == analysis.error_trends() == analysis.shrinkage() == []
    assert all(words in said(analysis.left_out()) for words in ("CWRES or NPDE", "IWRES", "no ETA column"))
    assert analyse(study.assign(TAD=study.TIME), **FULL).left_out() == []


def test_a_guessed_column_is_passed_over_where_a_named_one_is_refused(analyse, study):
    study["TAD"] = "late"
    assert "time after dose" in said(analyse(study, **FULL).left_out())
    with pytest.raises(Refusal, match="not a number"):
        analyse(study, **FULL, time_after_dose="TAD").residuals()
    with pytest.raises(Refusal, match="no column WRES"):
        analyse(study, **FULL, weighted_residual="WRES")


def test_residuals_that_were_not_computed_for_a_subject_are_no_zeros(analyse, study):
    study.loc[study.ID < 105, "CWRES"] = 0
    plots, real = analyse(study.assign(MDV=0), **FULL).residual_distribution(), study.CWRES[study.ID >= 105]
    assert values(plots) == pytest.approx(
        {"n": 100, "mean": real.mean(), "variance": real.var(), "sd": real.std()}
    )
    assert "20 more have none" in said(plots)
    expected = stats.norm.ppf((np.arange(100) + 0.5) / 100)
    assert drawn(plots.figures[0].axes[1]) == pytest.approx(np.c_[expected, np.sort(real)])


def test_boxes_are_in_the_order_of_the_table_with_its_counts(analyse, study):
    subgroups = [{"column": "SEX", "labels": {"M": "Male", "X": "Other", "F": "Female"}}]
    [panel] = (
        analyse(study[study.ID > 101], subject="ID", subgroups=subgroups)
        .errors_by_subgroup(by="SEX")
        .figures[0]
        .axes
    )
    assert [text.get_text() for text in panel.texts] == ["60 (12)", "0", "55 (11)"]
    errors = (study.PRED - study.DV)[study.ID > 101].groupby(study.SEX)
    assert panel.lines[0].get_xdata() == pytest.approx(
        errors.median().reindex(["M", "X", "F"]).tolist(), nan_ok=True
    )
    assert panel.lines[1].get_xdata() == pytest.approx(
        errors.mean().reindex(["M", "X", "F"]).tolist(), nan_ok=True
    )


def test_shrinkage_counts_each_subject_once_and_warns_on_individual_exhibits(analyse):
    data = """
        ID,TIME,DV,PRED,IPRED,IWRES,ETA1,MDV
        1,1,5,4,5,0.9,-0.1,0
        1,2,5,4,5,-0.9,-0.1,0
        1,3,5,4,5,0.9,-0.1,0
        2,1,6,4,6,-0.9,0.1,0
        3,1,7,4,7,0,0.3,0
        4,0,0,0,0,0,9,1
    """
    analysis = analyse(data, **FULL, etas={"ETA1": 0.25})
    # The SD of -0.1, 0.1 and 0.3 is 0.2, against 0.5. That of the five residuals is 0.9.
    assert values(analysis.shrinkage(), prediction="ETA1")["shrinkage"] == pytest.approx(60)
    assert values(analysis.shrinkage(), prediction="IWRES")["shrinkage"] == pytest.approx(10)
    for name in ("errors", "observed_vs_predicted", "individual_residuals", "etas", "summary"):
        assert "above 20% for random effect 1 (60.0%)," in said(getattr(analysis, name)())
    assert "Shrinkage" not in said(analyse(data, **FULL, etas={"ETA1": 0.25}, fitted=[]).errors())
    assert "no variance" in values(analyse(data, **FULL).shrinkage(), prediction="ETA1")["shrinkage"]


@pytest.mark.parametrize("weight", ["1", "IPRED"])
def test_residuals_that_were_not_divided_by_their_sd_give_no_shrinkage(analyse, study, weight):
    unscaled = study.eval(f"(DV - IPRED) / {weight}")
    plain, scaled = (analyse(study.assign(IWRES=unscaled / sd), **FULL) for sd in (1, 2 * unscaled.std()))
    assert "not divided" in values(plain.shrinkage(), prediction="IWRES")["shrinkage"]
    assert "Shrinkage" not in said(plain.summary())
    assert values(scaled.shrinkage(), prediction="IWRES")["shrinkage"] == pytest.approx(50)


def test_random_effects_have_one_point_a_subject(analyse, study):
    subgroups = [{"column": "WT", "cuts": [70]}, "SEX", "OCC", {"column": "DV", "cuts": [8]}]
    plots = analyse(study.assign(ETA3=0, ETA4=study.TIME), **FULL, subgroups=subgroups).etas_by_covariate()
    (scatters, boxes), subjects = plots.figures, study.groupby("ID").first()
    for panel, name in zip(scatters.axes, ["ETA1", "ETA2"], strict=True):
        assert drawn(panel) == pytest.approx(subjects[["WT", name]].to_numpy())
    assert boxes.axes[0].lines[1].get_xdata() == pytest.approx(subjects.groupby("SEX").ETA1.mean())
    assert "changes within subjects: OCC" in said(plots)
    with pytest.raises(Refusal, match="differs from the subject's first value"):
        analyse(study, **FULL, etas=["CWRES"]).shrinkage()


def test_individual_fits_are_drawn_only_on_request(analyse, study):
    assert analyse(study, **FULL).individual_fits() == []
    [figure] = analyse(study, **FULL, individuals=[110, 103]).individual_fits().figures
    assert [panel.get_title("left") for panel in figure.axes] == ["ID 110", "ID 103"]
    own = study[study.ID == 103].sort_values("TIME")
    for line, name in zip(figure.axes[1].lines, ["DV", "PRED", "IPRED"], strict=True):
        assert line.get_xydata() == pytest.approx(own[["TIME", name]].to_numpy())


def test_a_selection_of_individuals_runs_from_the_best_fit_to_the_worst(analyse, study):
    [figure] = analyse(study, **FULL, exhibits=["individual_fits"]).individual_fits().figures
    squares = ((study.PRED - study.DV) ** 2).groupby(study.ID).mean()
    titles = [panel.get_title("left") for panel in figure.axes]
    assert (len(titles), titles[0], titles[-1]) == (12, f"ID {squares.idxmin()}", f"ID {squares.idxmax()}")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"individuals": [7]}, "no observation that passes the filters has ID 7"),
        ({"individuals": [101], "time": None}, "need both subject and time"),
        ({"etas": {"ETA1": 0}}, "not above 0"),
        ({"etas": ["ETA1"], "subject": None}, "Name the subject column"),
        ({"fitted": ["IPRD"]}, "Did you mean IPRED"),
        ({"metrics": ["mae", "mae"]}, "each only once"),
        ({"acceptable": {"mdappe": 20}}, "Did you mean mdape"),
        ({"acceptable": {"afe": 0.8}}, "one limit above 1"),
        ({"acceptable": {"mdpe": [20, -20]}}, "ascending order"),
        ({"forecast": "next"}, "lacks OBS or EVID"),
        ({"forecast": "next", "observed_when": "OCC == 1"}, "Remove observed_when"),
    ],
)
def test_keys_that_cannot_be_met_are_refused(analyse, study, keys, words):
    with pytest.raises(Refusal, match=words):
        analyse(study, **FULL | keys)


def test_many_points_become_a_small_picture_that_keeps_a_lone_outlier(analyse):
    data = pd.DataFrame(np.random.default_rng(0).normal(10, 1, (20_000, 2)), columns=["DV", "PRED"])
    data.loc[0] = [90, 10]
    [plot] = analyse(data).observed_vs_predicted()
    opaque = plot.figure.axes[0].images[0].get_array()[..., 3] > 0
    assert opaque[opaque.shape[0] // 2 :].sum() == 1
    first, second = (plot._repr_mimebundle_()["text/html"] for _ in range(2))
    assert first == second and len(first) < 60_000


def test_a_qq_plot_of_many_values_has_no_gap_and_keeps_the_extremes(analyse):
    residuals = np.random.default_rng(0).normal(size=30_000)
    plots = analyse(pd.DataFrame({"DV": 1, "PRED": 2, "CWRES": residuals})).residual_distribution()
    x, y = drawn(plots.figures[0].axes[1]).T
    assert [y[0], y[-1]] == pytest.approx([residuals.min(), residuals.max()])
    assert x.size <= 5000 and np.diff(x[abs(x) < 3]).max() < 0.01


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "records",
    [
        ["1,1,1,$a_$,70,5,5,5,1,1,0.1,0.2"],
        ["1,,1,a,,0,0,,0.5,0.5,0.1,", "2,,1,,,-1,0,,0.5,,,0.3", "3,1,2,b,70,4,,3,1,1,0.1,0.2"],
    ],
    ids=["one record", "holes everywhere"],
)
def test_every_exhibit_survives_awkward_data(analyse, records):
    data = "\n".join(["ID,TIME,DVID,G,WT,DV,PRED,IPRED,CWRES,IWRES,ETA1,ETA2", *records])
    keys = {"subgroups": ["G", {"column": "WT", "cuts": [60]}], "etas": {"ETA1": 0.1, "ETA2": 0.1}}
    keys |= {"dose_column": "ID", "exposures": ["ETA1"], "continuous": ["WT", "TIME"]}
    analysis = analyse(data, **FULL, **keys, endpoint="DVID", exhibits=list(Diagnostics.EXHIBITS))
    for name in Diagnostics.EXHIBITS:
        texts = [each._repr_mimebundle_()["text/plain"] for each in getattr(analysis, name)()]
        assert (texts or name in ("comparisons", "screen")) and "nan" not in " ".join(
            texts
        ).lower().split(), name
