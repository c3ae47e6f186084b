"""Chosen percentiles, bins for each group, scales, and several views of one simulation table."""

import numpy as np
import pytest
from matplotlib.text import Text

from pmxreport import Refusal
from support import values


def numbers(exhibits, analysis="vpc"):
    rows = exhibits.numbers
    return rows[rows.analysis == analysis].value.to_numpy()


def test_chosen_percentiles_are_numpys(check, study):
    data, simulated = study()
    analysis = check(data, simulated, percentiles=[2.5, 25, 50, 75, 97.5], bins=1)
    row = values(analysis.vpc_table(), bin=1)
    for percent in (2.5, 25, 97.5):
        assert row[f"observed_p{percent}"] == pytest.approx(np.percentile(data.DV, percent))
        replicates = np.percentile(simulated, percent, axis=1)
        assert row[f"simulated_p{percent}_upper"] == pytest.approx(np.percentile(replicates, 97.5))
    assert "observed_p5" not in row
    legend = [text.get_text() for text in analysis.vpc().figures[0].legends[0].texts]
    assert "Observed 2.5th, 25th, 75th, 97.5th" in legend


@pytest.mark.parametrize(
    ("keys", "alone"),
    [
        ({"subgroup_bins": True}, None),
        ({"subgroup_bins": True, "bins": 2}, 2),
        ({"subgroup_bins": {"ARM": {"b": [0, 30, 50]}}, "bins": [0, 9]}, [0, 30, 50]),
    ],
)
def test_a_group_with_its_own_bins_equals_its_records_on_their_own(check, study, keys, alone):
    data, simulated = study()
    data["TIME"] *= np.where(data.ARM == "b", 10, 1)
    figures = check(data, simulated, subgroups=["ARM"], **keys).vpc_by_subgroup()
    rows, expected = figures.numbers, check(data, simulated, where="ARM == 'b'", bins=alone).vpc_table()
    assert rows[rows.level == "b"].value.tolist() == expected.numbers.value.tolist()
    first, second = figures.figures[0].axes
    assert first.get_xlim()[1] < 9 < second.get_xlim()[1] and "their own bins" in figures.caption


@pytest.mark.parametrize(("scale", "log"), [("log", np.log), ("log10", np.log10)])
@pytest.mark.parametrize("correction", [None, "PRED"])
def test_the_original_scale_equals_data_that_were_never_logged(check, study, scale, log, correction):
    data, simulated = study()
    keys = {"prediction_correction": correction, "unit": "mg/L"}
    expected = check(data, simulated, lloq=2, **keys).vpc()
    logged = data.assign(DV=log(data.DV), PRED=log(data.PRED))
    found = check(logged, log(simulated), lloq=log(2), scale=scale, original_scale=True, **keys).vpc()
    assert numbers(found) == pytest.approx(numbers(expected), nan_ok=True)
    assert found.title == expected.title and "back-transformed" in found.caption
    limits = [
        [line.get_ydata()[0] for line in made.figures[0].axes[0].lines if line.get_linestyle() == ":"]
        for made in (found, expected)
    ]
    assert limits[0] == pytest.approx(limits[1])


def test_each_view_equals_a_chapter_with_its_keys(check, study):
    data, simulated = study()
    data["TAD"], bins = data.TIME % 3, [0, 3, 9]
    views = {
        "corrected": {"prediction_correction": "PRED"},
        "TAD": {"time": "TAD"},
        "early": {"name": "early", "bins": [0, 1.5, 3]},
    }
    analysis = check(data, simulated, bins=bins, views=list(views.values()))
    found = analysis.vpc()
    assert found.title.splitlines() == [
        "Visual predictive check of the observations",
        "Prediction-corrected visual predictive check of the observations",
        "Visual predictive check of the observations against time after dose",
        "Visual predictive check of the observations, early",
    ]
    assert analysis.summary()[0].block.see[:4] == [exhibit.block.name for exhibit in found]
    for name, keys in views.items():
        keys = {"bins": None if name == "TAD" else bins} | {k: v for k, v in keys.items() if k != "name"}
        assert (
            numbers(found, f"vpc, {name}").tolist() == numbers(check(data, simulated, **keys).vpc()).tolist()
        )


def test_a_logarithmic_time_axis_says_what_it_cannot_show(check, study):
    data, simulated = study()
    data["TIME"] = data.TIME.replace({1: 0, 2: 1, 4: 10, 8: 100})
    for made in (check(data, simulated, log_time=True).vpc(), check(data, simulated).vpc(log="x")):
        median = next(line for line in made.figures[0].axes[0].lines if line.get_linestyle() == "-")
        assert median.get_xdata() == pytest.approx([1, 10, 100]) and median.axes.get_xscale() == "log"
        assert "30 dots are off the axes. Times of 0 or less" in made.caption


def test_bands_lie_above_the_dots_and_end_where_their_lines_do(check, study):
    data, simulated = study()
    [figure] = check(data, simulated, bins=[0, 3, 9], log_axis=False).vpc().figures
    [axes] = figure.axes
    dots = next(line for line in axes.lines if line.get_rasterized())
    assert len(axes.collections) == 3
    for band in axes.collections:
        times = band.get_paths()[0].vertices[:, 0]
        # The bins have the times 1 and 2, and 4 and 8.
        assert (times.min(), times.max()) == (1.5, 6) and band.get_zorder() > dots.get_zorder()
    width, height = axes.get_position().size * figure.get_size_inches()
    assert width > 5.5 and height >= 2.5 and min(text.get_fontsize() for text in figure.findobj(Text)) >= 9


def test_a_band_of_one_bin_is_a_bar_at_its_median_time(check, study):
    [exhibit] = check(*study(), bins=[0, 9], log_axis=False).vpc()
    row = values(exhibit, bin=1)
    [bar] = exhibit.figure.axes[0].collections[3].get_segments()
    assert bar.tolist() == [[3, row["simulated_p50_lower"]], [3, row["simulated_p50_upper"]]]


def test_a_group_derived_from_the_prediction_follows_the_one_that_is_used(check, study):
    data, simulated = study()
    keys = {"derive": {"HIGH": "PRED > 9"}, "subgroups": ["HIGH"], "predictions": ["PRED"]}
    assert values(check(data, simulated, **keys).npde(), level="1")["n"] == (data.PRED > 9).sum()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"percentiles": [0.05, 0.5, 0.95]}, "from 1 to 99"),
        ({"views": [{"percentiles": [90, 10]}]}, "ascending order"),
        ({"views": [{"log_time": True}]}, "a name of its own"),
        ({"views": [{"time": "TAD"}]}, "no column TAD"),
        ({"views": [{"name": "late", "bins": [50, 60]}]}, "none is in a bin"),
        ({"views": [{"prediction_correction": "IPRED"}]}, "individual prediction"),
        ({"original_scale": True}, "it is for logarithms"),
        ({"subgroup_bins": {"SEX": {"F": 2}}}, "SEX is not among the subgroups"),
        ({"subgroups": ["ARM"], "subgroup_bins": {"ARM": {"c": 2}}}, "c is not a level of ARM"),
        ({"derive": {"Y": "DV * 2"}, "observation": "Y", "simulated": "DV"}, "cannot be derived"),
        ({"derive": {"LOW": "DV < 5"}, "subgroups": ["LOW"]}, "depends on the observations"),
        ({"subgroups": [{"cross": ["ARM", "DV"]}]}, "depends on the observations"),
    ],
)
def test_a_view_that_cannot_be_made_is_refused_when_the_data_are_read(check, study, keys, words):
    with pytest.raises(Refusal, match=words):
        check(*study(subjects=6, replicates=3), **keys)


def test_a_further_view_is_drawn_by_subgroup_only_if_it_asks_and_keeps_its_numbers(check, study):
    data, simulated = study()
    plain = check(data, simulated, subgroups=["ARM"], views=[{"prediction_correction": "PRED"}])
    asked = check(
        data, simulated, subgroups=["ARM"], views=[{"prediction_correction": "PRED", "by_subgroup": True}]
    )
    assert [len(analysis.vpc_by_subgroup()) for analysis in (plain, asked)] == [1, 2]
    first, second = (
        set((analysis.vpc() + analysis.vpc_by_subgroup()).numbers.to_csv(index=False).splitlines())
        for analysis in (plain, asked)
    )
    assert first == second
