"""Each threshold that decides a printed word, or whether a number is printed, from both sides."""

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from pmxreport.stats.smooth import smooth
from support import values


def subjects(n, **columns):
    """One record for each of n subjects, predicted 1 too high."""
    observed = np.linspace(10, 20, n)
    return pd.DataFrame(
        {"ID": range(1, n + 1), "TIME": observed, "DV": observed, "PRED": observed + 1} | columns
    )


def text_of(exhibits):
    return " ".join(repr(exhibits).split())


@pytest.mark.parametrize(("n", "bounded"), [(2, False), (3, True)])
def test_an_interval_needs_3_subjects(analyse, n, bounded):
    row = values(analyse(subjects(n, PRED=12), subject="ID").errors())
    assert isinstance(row["mean_error_lower"], float) == bounded


@pytest.mark.parametrize(("n", "few"), [(9, True), (10, False)])
def test_under_10_subjects_are_few(analyse, n, few):
    assert ("Few subjects" in text_of(analyse(subjects(n), subject="ID").errors())) == few


@pytest.mark.parametrize(("square", "flagged"), [(8.9, False), (9.1, True)])
def test_one_subject_dominates_with_over_half_of_the_squared_errors(analyse, square, flagged):
    data = subjects(10, DV=10, PRED=[11] * 9 + [10 + square**0.5])
    assert ("One subject has over half" in text_of(analyse(data, subject="ID").errors())) == flagged


@pytest.mark.parametrize(("below", "many"), [(10, False), (11, True)])
def test_over_10_percent_below_the_limit_bring_a_caution_and_no_residual_shrinkage(analyse, below, many):
    data = subjects(100, DV=[1] * below + [10] * (100 - below), IWRES=np.linspace(-1, 1, 100))
    analysis = analyse(data, subject="ID", lloq=2)
    assert ("Over 10% of the records" in text_of(analysis.errors())) == many
    assert isinstance(values(analysis.shrinkage())["shrinkage"], str) == many


@pytest.mark.parametrize(
    ("lower", "upper", "printed"), [(-101, 101, False), (-99, 101, True), (-101, 99, True)]
)
def test_few_subjects_interval_beyond_both_100_points_is_not_printed(lower, upper, printed):
    # Three paired differences of m - d, m and m + d points have the interval m ± t d / √3, where t is 4.3027.
    points = (lower + upper) / 2 + np.array([-1, 0, 1]) * (upper - lower) / 2 * 3**0.5 / 4.3027
    data = subjects(3, DV=100, PRED=100, NEW=100 + points)
    keys = {"subject": "ID", "observation": "DV", "predictions": ["PRED", "NEW"]}
    [found] = pmx.prediction_errors(data, analysis="comparisons", **keys).mpe_contrast_upper
    assert found == pytest.approx(upper if printed else np.nan, abs=0.01, nan_ok=True)


@pytest.mark.parametrize(
    ("metrics", "intervals"), [(["mpe", "mae", "rmse"], 3), (["mpe", "mae", "rmse", "f30"], 2)]
)
def test_up_to_3_metrics_all_have_a_printed_interval(analyse, metrics, intervals):
    [table] = analyse(subjects(12), subject="ID").errors(metrics=metrics)
    assert [column.header for column in table.block.columns].count("95% CI") == intervals


@pytest.mark.parametrize(("percent", "high"), [(19.9, False), (20.1, True)])
def test_shrinkage_above_20_percent_is_pointed_out(analyse, percent, high):
    data = subjects(3, ETA1=np.array([-1, 0, 1]) * (1 - percent / 100))
    assert ("above 20%" in text_of(analyse(data, subject="ID", etas={"ETA1": 1}).shrinkage())) == high


@pytest.mark.parametrize(("n", "estimated"), [(1, False), (2, True)])
def test_an_sd_needs_2_values(analyse, n, estimated):
    row = values(analyse(subjects(n, IWRES=np.linspace(0.3, 0.6, n))).shrinkage())
    assert row["sd"] == (pytest.approx(0.3 / 2**0.5) if estimated else "there are fewer than 2 values")


@pytest.mark.parametrize(
    ("records", "off", "unscaled"), [(51, 0.0049, True), (49, 0.0049, False), (51, 0.0051, False)]
)
def test_residuals_are_unscaled_if_most_are_within_half_a_percent_of_the_error(
    analyse, records, off, unscaled
):
    data = subjects(100, IWRES=[-1 / (1 + off)] * records + [-3] * (100 - records))
    assert ("not divided" in text_of(analyse(data).shrinkage())) == unscaled


@pytest.mark.parametrize(
    ("agreeing", "sentence"),
    [(61, "is under-prediction"), (59, None), (41, None), (39, "is over-prediction")],
)
def test_a_residuals_sign_is_explained_if_60_percent_of_the_records_agree(analyse, agreeing, sentence):
    data = subjects(100, CWRES=[-1.5] * agreeing + [1.5] * (100 - agreeing))
    caption = analyse(data).residuals().caption
    assert (sentence in caption) if sentence else ("Positive is" not in caption)


@pytest.mark.parametrize(("n", "drawn"), [(9, False), (10, True)])
def test_a_smooth_needs_10_points(n, drawn):
    along, _ = smooth(np.arange(float(n)), np.ones(n))
    assert (along.size > 0) == drawn


def test_a_groups_smooth_needs_20_records(analyse):
    def lines(n):
        data = subjects(n + 5, ARM=["a"] * n + ["b"] * 5)
        return len(analyse(data, subgroups=["ARM"]).fit_by_subgroup(name="fit").figures[0].axes[0].lines)

    assert lines(18) == lines(19) < lines(20)


@pytest.mark.parametrize(("levels", "left_out"), [(12, False), (13, True)])
def test_the_fit_is_drawn_for_up_to_12_levels(analyse, levels, left_out):
    analysis = analyse(subjects(levels, SITE=[f"s{i}" for i in range(levels)]), subgroups=["SITE"])
    assert ("Left out, with over" in text_of(analysis.fit_by_subgroup(name="fit"))) == left_out


@pytest.mark.parametrize(("span", "above", "log"), [(19.9, 4.9, False), (20.1, 4.9, True), (19.9, 5.1, True)])
def test_the_fit_has_log_axes_beyond_a_20_fold_range_or_a_5_fold_outlier(analyse, span, above, log):
    data = subjects(10, PRED=[1] * 5 + [span] * 5, DV=[1] * 9 + [above * span], ARM=list("ab") * 5)
    assert (
        "logarithmic" in analyse(data, subgroups=["ARM"], blq=False).fit_by_subgroup(name="fit").caption
    ) == log


@pytest.mark.parametrize(("span", "log"), [(49, False), (51, True)])
def test_concentrations_have_a_log_axis_beyond_a_50_fold_range(analyse, span, log):
    analysis = analyse(subjects(2, DV=[1, span]), time="TIME", unit="mg/L")
    assert ("logarithmic" in analysis.observations().caption) == log


@pytest.mark.parametrize(("levels", "panels"), [(9, True), (10, False)])
def test_concentrations_have_a_panel_for_each_of_up_to_9_levels(analyse, levels, panels):
    data = subjects(levels, SITE=[f"s{i}" for i in range(levels)])
    analysis = analyse(data, time="TIME", unit="mg/L", subgroups=["SITE"])
    assert ("Panels:" in analysis.observations().caption) == panels


@pytest.mark.parametrize(("n", "title"), [(2, ""), (3, "r = 1.00")])
def test_a_correlation_needs_3_subjects(analyse, n, title):
    data = subjects(n, ETA1=np.linspace(-0.1, 0.1, n), ETA2=np.linspace(-0.2, 0.2, n))
    assert analyse(data, subject="ID").etas().figures[0].axes[2].get_title("left") == title


def test_of_10_pairs_of_random_effects_9_are_shown(analyse):
    etas = {f"ETA{i}": np.random.default_rng(i).normal(size=4) for i in range(1, 6)}
    assert "the strongest 9 of 10 pairs" in analyse(subjects(4, **etas), subject="ID").etas().caption


@pytest.mark.parametrize(("n", "sentence"), [(12, "All subjects"), (13, "Shown are 12 of 13")])
def test_up_to_12_individual_fits_are_all_shown(analyse, n, sentence):
    analysis = analyse(subjects(n), subject="ID", time="TIME", exhibits=["individual_fits"])
    assert sentence in analysis.individual_fits().caption


@pytest.mark.parametrize(("n", "shown"), [(2, False), (3, True)])
def test_a_covariate_is_summarised_from_3_subjects(analyse, n, shown):
    data = subjects(n, X=np.linspace(60.5, 70.5, n))
    row = values(analyse(data, subject="ID", covariates=["X"]).population(), variable="X")
    assert isinstance(row["mean"], float) == shown


@pytest.mark.parametrize(
    ("codes", "n", "category"), [(5, 30, True), (6, 30, False), (5, 15, True), (5, 14, False)]
)
def test_up_to_5_whole_numbers_with_3_subjects_each_are_categories(analyse, codes, n, category):
    numbers = (
        analyse(subjects(n, X=np.arange(n) % codes), subject="ID", covariates=["X"]).population().numbers
    )
    assert ("X" in set(numbers.subgroup)) == category


def test_a_covariate_is_a_category_if_most_of_its_values_are_text(analyse):
    def population(texts):
        data = subjects(100, X=["a"] * texts + ["1.5"] * (100 - texts))
        return analyse(data, subject="ID", covariates=["X"]).population()

    assert population(51).value("subjects", level="a") == 51
    with pytest.raises(pmx.Refusal, match="not a number"):
        population(50)


@pytest.mark.parametrize(("predictions", "shown"), [(["PRED", "B"], False), (["PRED", "B", "C"], True)])
def test_from_3_predictions_with_subgroups_the_models_get_a_table(analyse, predictions, shown):
    data = subjects(4, B=12, C=13, ARM=list("abab"))
    assert bool(analyse(data, predictions=predictions, subgroups=["ARM"]).models()) == shown


@pytest.mark.parametrize(("arms", "adjusted"), [("ab", False), ("abc", True)])
def test_holms_p_is_printed_from_2_tests(analyse, arms, adjusted):
    data = subjects(12, ARM=list(arms) * (12 // len(arms)))
    assert ("Holm p allows" in analyse(data, subject="ID", subgroups=["ARM"]).contrasts().caption) == adjusted
