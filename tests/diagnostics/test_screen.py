"""The screen of covariates and time: how it cuts, what it names, and what it passes over."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

from support import values

KEYS = {"subject": "ID", "time": "TIME", "time_unit": "h", "covariates": ["WT", "SEX"], "metrics": ["mdpe"]}


def cohort(noise=0.2, subjects=101):
    """A true model. WT is 0 to 100, and the records have the times 0 to 1,009."""
    rng, subject = np.random.default_rng(2), np.repeat(np.arange(subjects), 10)
    observed = 10 * rng.lognormal(0, noise, subjects)[subject] * rng.lognormal(0, noise / 2, subject.size)
    columns = {"ID": subject, "TIME": rng.permutation(subject.size), "WT": subject, "SEX": subject % 2}
    return pd.DataFrame({**columns, "DV": observed, "PRED": 10.0})


def named(analysis):
    return analysis.screen().numbers.query("statistic == 'differs' and value == 1").variable.tolist()


def levels(analysis, variable):
    return analysis.screen().numbers.query("variable == @variable and statistic == 'n'").level.tolist()


def test_subjects_are_cut_at_quartiles_and_records_at_five_percentiles(analyse):
    data = cohort().query(
        "WT >= 50 or TIME % 2 == 0 or WT != WT.shift()"
    )  # light subjects have fewer records
    assert levels(analyse(data, **KEYS), "WT") == ["(-inf, 25)", "[25, 50)", "[50, 75)", "[75, inf)"]
    # The percentiles of 0 to 1,009 are 100.9, 252.25, 504.5, 756.75 and 908.1.
    counts = analyse(cohort(), **KEYS).screen().numbers.query("variable == 'TIME' and statistic == 'n'")
    assert counts.value.tolist() == [101, 152, 252, 252, 152, 101]


@pytest.mark.parametrize(("column", "count", "expected"), [("X", 8, 8), ("X", 9, 4), ("SITE", 9, 9)])
def test_up_to_eight_values_are_levels_and_so_are_codes(analyse, column, count, expected):
    data = cohort().assign(**{column: lambda d: d.ID % count})
    assert len(levels(analyse(data, **KEYS | {"covariates": [column]}), column)) == expected


def test_a_subgroups_codes_and_labels_serve_the_screen(analyse):
    subgroups = [{"column": "X", "labels": {"0": "None"}}]
    analysis = analyse(
        cohort().assign(X=lambda d: d.ID % 9), **KEYS | {"covariates": None}, subgroups=subgroups
    )
    assert levels(analysis, "X") == ["None", *"12345678"]


def test_a_covariate_that_is_mostly_0_or_missing_is_still_screened(analyse):
    data = cohort().assign(X=lambda d: (d.WT - 85).clip(0).where(d.WT > 9), ALL=1)
    data.loc[data.X.isna(), "PRED"] *= 2
    analysis = analyse(data, **KEYS | {"covariates": ["X", "ALL"]})
    assert levels(analysis, "X") == ["(-inf, 1)", "[1, inf)", "Missing"] and not levels(analysis, "ALL")
    assert named(analysis) == ["X"]


def test_a_small_difference_of_a_subgroup_is_not_denied_by_the_screen(analyse):
    data = cohort(noise=0.02).assign(PRED=lambda d: 10 + d.SEX)
    paragraphs = analyse(data, **KEYS, subgroups=["SEX"]).summary()[0].block.paragraphs
    assert paragraphs[1] == "Its error differs by sex." and "adds none to that" in paragraphs[2]
    assert "It can miss a small misfit" in paragraphs[2]


def test_a_true_model_is_inconclusive_and_holm_spans_the_screen(analyse):
    analysis = analyse(cohort(), **KEYS)
    [table] = analysis.screen()
    assert [row.cells[-1] for row in table.block.rows] == ["Inconclusive"] * 3
    p, adjusted = (table.numbers.query("statistic == @name").value.dropna() for name in ("p", "p_holm"))
    assert len(p) == 4 + 1 + 6 and adjusted.tolist() == pytest.approx(multipletests(p, method="holm")[1])
    assert "screen of 3 variables finds none" in analysis.summary()[0].block.paragraphs[1]


@pytest.mark.parametrize(
    ("metric", "factor", "expected"),
    [
        *(("mdpe", factor, ["SEX"]) for factor in (1.16, 1 / 1.16)),
        *(("mdpe", factor, []) for factor in (1.14, 1 / 1.14)),
        ("mean_error", 1.16, ["SEX"]),
        ("mean_error", 1.14, []),
    ],
)
def test_a_clear_difference_counts_from_15_percent(analyse, metric, factor, expected):
    data = cohort(noise=0.01)
    data.loc[data.SEX == 0, "PRED"] *= factor
    analysis = analyse(data, **KEYS | {"metrics": [metric]})
    assert (
        values(analysis.screen(), variable="SEX", level="0")["p_holm"] < 1e-6 and named(analysis) == expected
    )


def test_samples_below_the_limit_do_not_make_a_small_difference_large(analyse):
    data = cohort(noise=0.3, subjects=2000)
    data.loc[data.SEX == 0, ["DV", "PRED"]] *= [1, 0.9]
    data.loc[data.SEX == 1, ["DV", "PRED"]] *= 10
    assert named(analyse(data[data.DV >= 6.5], **KEYS)) == ["SEX"]
    analysis = analyse(data, **KEYS, lloq=6.5)
    assert values(analysis.screen(), variable="SEX", level="0")["p_holm"] < 0.05 and not named(analysis)


def test_time_after_dose_is_screened_and_drawn_and_reaches_the_first_page(analyse):
    data = cohort().assign(TAD=lambda d: d.index % 5 * 6)
    data.loc[data.TAD == 24, "PRED"] /= 1.6
    analysis = analyse(data, **KEYS, subgroups=["SEX"])
    _, figure = analysis.screen()
    medians = (100 * (data.PRED / data.DV - 1)).groupby(data.TAD).median()
    assert named(analysis) == ["TAD"] and figure.figure.axes[0].lines[0].get_xdata() == pytest.approx(medians)
    first_cells = [row.cells[0] for row in analysis.summary()[1].block.rows]
    assert first_cells[::2] == ["Subgroups", "Exploratory screen"]
    assert first_cells[3] == "Time after dose: 24 h, under-predicted relative to the rest"
    assert "screen" not in repr(analyse(data, **KEYS, exhibits=["summary"]).summary())


def test_the_first_page_has_the_four_clearest_variables(analyse):
    data = cohort()
    data.loc[data.WT < 50, "PRED"] *= 2
    blurred = {f"X{k}": (data.WT < 50) ^ (k > data.WT % 25) for k in (4, 3, 2, 1, 0)}
    analysis = analyse(data.assign(**blurred), **KEYS | {"covariates": list(blurred)})
    assert named(analysis) == ["X0", "X1", "X2", "X3", "X4"]
    assert [row.cells[0][:2] for row in analysis.summary()[1].block.rows[1:]] == ["X0", "X1", "X2", "X3"]


def test_what_was_computed_from_the_observation_is_never_named(analyse):
    data = cohort().assign(CWRES=lambda d: np.log(d.DV / d.PRED), IPRED=lambda d: d.DV * (1 + d.SEX))
    analysis = analyse(data, **KEYS | {"covariates": ["CWRES", "SEX"]}, predictions=["PRED", "IPRED"])
    assert not named(analysis) and "depend on the observation" in repr(analysis.screen())
