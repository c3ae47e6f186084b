"""The rule of the findings, on errors: its numbers against scipy, and each threshold on both sides."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from pmxreport.document.layout import fits
from support import values

KEYS = {"subject": "ID", "subgroups": ["STUDY"], "metrics": ["mdpe", "mdape"], "unit": "mg/L"}


def studies(seed=1, noise=0.2, **levels):
    """Four records a subject, in no order. Each study is given as its subjects and the factor by which PRED is off."""
    rng = np.random.default_rng(seed)
    names = np.repeat(list(levels), [size for size, _ in levels.values()])
    subject = np.repeat(np.arange(names.size), 4)
    observed = 10 * rng.lognormal(0, noise, names.size)[subject] * rng.lognormal(0, noise / 2, subject.size)
    predicted = [10 * levels[name][1] for name in names[subject]]
    data = pd.DataFrame({"ID": subject, "STUDY": names[subject], "DV": observed, "PRED": predicted})
    return data.sample(frac=1, random_state=seed)


def by_hand(errors, inside, subjects):
    """The contrast of mean ranks, its SE by leaving out each subject, and p."""
    ranks = stats.rankdata(errors) / len(errors)

    def contrast(kept):
        return ranks[kept & inside].mean() - ranks[kept & ~inside].mean()

    whole = contrast(np.ones(len(ranks), bool))
    shifts = np.array([contrast(subjects != one) for one in np.unique(subjects)]) - whole
    se = np.sqrt((shifts.size - 1) / shifts.size * np.sum(shifts**2))
    df = min(np.unique(subjects[inside]).size, np.unique(subjects[~inside]).size) - 1
    return whole, se, 2 * stats.t.sf(abs(whole) / se, df)


def row_of(analysis):
    """The first variable's printed cells, and the notes that are marked on it."""
    table = analysis.summary()[1].block
    row = next(row for row in table.rows if row.kind == "body")
    return row.cells, " ".join(note.text for note in table.notes if note.mark and note.mark in row.marks)


@pytest.mark.parametrize("metric", ["mdpe", "afe", "mean_error"])
def test_each_level_is_compared_with_all_others_and_holm_spans_the_variables(analyse, metric):
    data = studies(A=(8, 1), B=(12, 1.3), C=(9, 0.9)).round(0)  # which makes ties
    data = data.assign(STUDY=data.STUDY.where(data.STUDY != "C"), OCC=np.arange(len(data)) % 2)
    summary = analyse(data, **KEYS | {"subgroups": ["STUDY", "OCC"], "metrics": [metric]}).summary()
    errors = data.PRED - data.DV if metric == "mean_error" else np.log(data.PRED / data.DV)
    levels = {
        "A": data.STUDY == "A",
        "B": data.STUDY == "B",
        "Missing": data.STUDY.isna(),
        "0": data.OCC == 0,
    }
    expected = [by_hand(errors, inside.to_numpy(), data.ID.to_numpy()) for inside in levels.values()]
    adjusted = multipletests([p for *_, p in expected], method="holm")[1]
    for level, numbers, holm in zip(levels, expected, adjusted, strict=True):
        row = values(summary, analysis="findings", level=level)
        assert [row[name] for name in ("contrast", "contrast_se", "p", "p_holm")] == pytest.approx(
            [*numbers, holm]
        )
    assert values(summary, analysis="findings", level="1")["p"] == "two levels are one comparison"


@pytest.mark.parametrize(("factor", "low", "high"), [(1.11, 0.05, 0.055), (1.113, 0.045, 0.05)])
def test_a_variable_differs_just_below_5_percent(analyse, factor, low, high):
    analysis = analyse(studies(A=(20, 1), B=(20, factor)), **KEYS)
    assert low < analysis.summary().value("p_holm", level="A") < high
    assert row_of(analysis)[0][-1] == ("Differs" if high == 0.05 else "Inconclusive")


@pytest.mark.parametrize("order", ["AB", "BA"])
@pytest.mark.parametrize(("subjects", "word"), [(4, "Inconclusive"), (5, "Differs")])
def test_a_level_needs_five_subjects_and_is_named_if_it_has_fewer(analyse, subjects, word, order):
    small, large = order
    cells, notes = row_of(analyse(studies(**{small: (subjects, 3), large: (30, 1)}), **KEYS))
    assert cells[-1] == word and (f"fewer than 5 subjects: {small}" in notes) == (subjects == 4)
    assert cells[0].startswith(f"Study: {large if subjects == 4 else small}")


@pytest.mark.parametrize("error", ["prediction - observation", "observation - prediction"])
@pytest.mark.parametrize("metric", ["mdpe", "afe"])
@pytest.mark.parametrize(("low", "named"), [(0.55, "A, under-predicted"), (0.72, "C, over-predicted")])
def test_half_is_as_far_off_as_twice_under_either_sign(analyse, low, named, metric, error):
    data = studies(noise=0.05, A=(20, low), B=(20, 1), C=(20, 1.6))
    assert (
        row_of(analyse(data, **KEYS | {"metrics": [metric]}, error=error))[0][0]
        == f"Study: {named} relative to the rest"
    )


def test_the_row_has_the_levels_estimate_and_the_span_of_all_intervals(analyse):
    data = studies(A=(20, 0.9), B=(15, 1.6))
    analysis = analyse(data, **KEYS)
    a, b = (values(analysis.errors(), level=level) for level in "AB")
    median = (100 * (data.PRED / data.DV - 1))[data.STUDY == "B"].median()
    span = f"{a['mdpe_lower']:.1f} to {b['mdpe_upper']:.1f}".replace("-", "−")
    assert row_of(analysis)[0][1:] == [
        "15",
        "60",
        f"{median:.1f}",
        f"{b['mdpe_lower']:.1f} to {b['mdpe_upper']:.1f}",
        span,
        "Differs",
    ]


def test_a_level_that_may_be_off_by_chance_does_not_stand_for_a_variable_that_differs(analyse):
    data = studies(A=(5, 1), B=(40, 1.25), C=(40, 1))
    data.loc[data.STUDY == "A", "PRED"] *= np.array([0.3, 0.5, 2, 3, 4])[data.ID[data.STUDY == "A"]]
    analysis = analyse(data, **KEYS)
    assert analysis.errors().value("mdpe", level="A") > analysis.errors().value("mdpe", level="B")
    assert row_of(analysis)[0][0] == "Study: B, over-predicted relative to the rest"


@pytest.mark.parametrize("error", ["prediction - observation", "observation - prediction"])
@pytest.mark.parametrize("metric", ["mdpe", "mean_error"])
@pytest.mark.parametrize(
    ("factors", "named"),
    [((1.4, 1.4, 1), "C, under"), ((0.7, 0.7, 1), "C, over"), ((1, 1.4), "B, over"), ((1, 0.7), "B, under")],
)
def test_a_level_that_differs_has_a_direction_even_if_it_has_no_bias(analyse, factors, named, metric, error):
    sizes = (4, 4, 40) if len(factors) == 3 else (20, 20)
    data = studies(noise=0.05, **dict(zip("ABC", zip(sizes, factors, strict=True), strict=False)))
    cells, _ = row_of(analyse(data, **KEYS | {"metrics": [metric]}, error=error))
    assert cells[0] == f"Study: {named}-predicted relative to the rest"


@pytest.mark.parametrize(("metric", "end"), [("mdpe", "lower"), ("mdpe", "upper"), ("mdape", "upper")])
@pytest.mark.parametrize(("room", "word"), [(0.01, "Within the limits"), (-0.01, "Inconclusive")])
def test_within_the_limits_needs_every_interval_of_every_metric_inside(analyse, metric, end, room, word):
    data = studies(A=(30, 1), B=(30, 1))
    ends = [analyse(data, **KEYS).errors().value(f"{metric}_{end}", level=level) for level in "AB"]
    limits = [min(ends) - room, 99] if end == "lower" else [-99, max(ends) + room]
    analysis = analyse(data, **KEYS, acceptable={"mdpe": 99, metric: limits})
    assert row_of(analysis)[0][-1] == word
    assert analysis.summary().value("within_limits") == (1 if room > 0 else 0)


def test_a_variable_that_differs_is_not_within_the_limits_and_one_beyond_them_says_so(analyse):
    assert (
        row_of(analyse(studies(A=(30, 1), B=(30, 1.3)), **KEYS, acceptable={"mdpe": 90}))[0][-1] == "Differs"
    )
    cells, notes = row_of(analyse(studies(A=(30, 2), B=(30, 2)), **KEYS, acceptable={"mdpe": 20}))
    assert cells[-1] == "Inconclusive" and "beyond the stated limits" in notes


def test_samples_below_the_limit_make_no_difference_of_a_true_model_and_hide_none_of_a_false_one(analyse):
    data = studies(noise=0.4, A=(60, 1), B=(60, 1))
    data.loc[data.STUDY == "B", ["DV", "PRED"]] *= 10
    measured = data[data.DV >= 9]
    assert row_of(analyse(measured, **KEYS))[0][-1] == "Differs"
    cells, notes = row_of(analyse(data, **KEYS, lloq=9))
    assert cells[-1] == "Inconclusive" and "the test allows for them" in notes
    assert (
        row_of(analyse(data.assign(DV=data.DV.where(data.DV >= 9, 0)), **KEYS, blq=False))[0][-1]
        == "Inconclusive"
    )
    assert row_of(analyse(data, **KEYS, uloq=110))[0][-1] == "Inconclusive"
    data.loc[data.STUDY == "A", "PRED"] *= 2
    assert row_of(analyse(data, **KEYS, lloq=9))[0][-1] == "Differs"


def test_with_samples_below_the_limit_the_larger_of_two_p_values_counts(analyse):
    data = studies(A=(30, 0.7), B=(30, 1))
    data.loc[data.STUDY == "B", ["DV", "PRED"]] *= 10
    errors, inside, subjects = (
        np.log(data.PRED / data.DV).to_numpy(),
        (data.STUDY == "A").to_numpy(),
        data.ID.to_numpy(),
    )
    kept = (data.DV >= 7.5).to_numpy()
    without = by_hand(errors[kept], inside[kept], subjects[kept])[2]
    at_the_end = by_hand(np.where(kept, errors, 99), inside, subjects)[2]
    assert (
        without
        < at_the_end
        == pytest.approx(analyse(data, **KEYS, lloq=7.5).summary().value("p", level="A", analysis="findings"))
    )


@pytest.mark.parametrize(("factor", "word"), [(1, "Inconclusive"), (2, "Differs")])
def test_errors_without_spread_are_the_same_or_apart(analyse, factor, word):
    assert row_of(analyse(studies(noise=0, A=(6, 1), B=(6, factor)), **KEYS))[0][-1] == word


def test_without_subjects_nothing_is_tested(analyse):
    analysis = analyse(studies(A=(30, 1), B=(30, 3)), **KEYS | {"subject": None})
    assert row_of(analysis)[0][-1] == "Inconclusive" and "No subject column" in analysis.summary().caption
    assert not analysis.screen()


@pytest.mark.parametrize(
    ("metrics", "header"), [(["rmse"], "ME (mg/L)"), (["f30"], "MDPE (%)"), (["gmfe", "afe"], "AFE")]
)
def test_the_bias_is_the_users_or_else_of_the_kind_of_their_metric(analyse, metrics, header):
    table = analyse(studies(A=(9, 1), B=(9, 1)), **KEYS | {"metrics": metrics}).summary()[1].block
    assert table.columns[3].header == header


def test_prespecification_is_a_note_and_the_table_fits_an_upright_page(analyse):
    data = studies(**{"The first of two long names": (1200, 1), "The second of two long names": (1200, 12)})
    [said, table] = analyse(data, **KEYS, prespecified=False, acceptable={"mdpe": 20}).summary()
    assert "prespecified" not in repr(said) and any(
        "not prespecified" in note.text for note in table.block.notes
    )
    assert fits(table.block, 468)


@pytest.mark.parametrize(("samples", "said"), [(1, False), (2, True)])
def test_a_subject_with_two_observations_and_no_prediction_may_lack_a_dose(analyse, samples, said):
    summary = analyse("ID,DV,PRED\n1,2,3\n1,4,3\n" + "2,5,0\n" * samples, subject="ID").summary()
    assert ("lacks a dose" in " ".join(summary[0].block.paragraphs)) == said


def test_a_pooled_estimate_inside_the_limits_is_inconclusive_while_its_interval_is_not(analyse):
    data = studies(A=(30, 1.1))
    pooled = values(analyse(data, **KEYS).errors(), level="All")
    for limit, words in ((pooled["mdpe"] - 0.01, "beyond"), (pooled["mdpe"] + 0.01, "inconclusive against")):
        assert (
            f"That is {words} the"
            in analyse(data, **KEYS, acceptable={"mdpe": limit}).summary()[0].block.paragraphs[0]
        )
