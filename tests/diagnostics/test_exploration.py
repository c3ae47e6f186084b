"""Profiles, covariates against each other, exposures and placebo groups, against pandas."""

import numpy as np
import pandas as pd
import pytest

from pmxreport.faults import Refusal
from support import values

KEYS = {"subject": "ID", "time": "TIME", "unit": "mg/L"}


@pytest.fixture
def dosed(study):
    """A third of the subjects are on placebo. The rows are in no order."""
    dose = (study.ID % 3) * 50
    clearance = 4 * np.exp(study.ETA1)
    return study.assign(DOSE=dose, CL=clearance, AUC=dose / clearance, AGE=30 + study.ID * 7 % 11)


def lines_of(exhibits):
    found = (lines.get_segments() for axes in exhibits.figures[0].axes for lines in axes.collections)
    return sorted(np.round(line, 9).tolist() for lines in found for line in lines if len(line))


def lines_by(data, keys, x="TIME"):
    groups = data.sort_values("TIME").groupby(keys)
    return sorted(own[[x, "DV"]].round(9).to_numpy().tolist() for _, own in groups)


@pytest.mark.parametrize(
    ("key", "exhibit"),
    [
        ({"dose_column": "DOSE"}, "profiles"),
        ({"dose_column": "DOSE"}, "normalised_profiles"),
        ({"continuous": ["WT", "AGE"]}, "covariate_pairs"),
        ({"exposures": ["CL"]}, "exposures"),
    ],
)
def test_a_key_adds_its_exhibit_unless_others_are_chosen(analyse, dosed, key, exhibit):
    def is_shown(**keys):
        return bool(getattr(analyse(dosed, **KEYS, **keys), exhibit)())

    assert is_shown(**key) and not is_shown() and not is_shown(**key, exhibits=["errors"])


def test_each_subject_is_a_line_of_pixels_in_the_panel_of_its_dose(analyse, dosed):
    profiles = analyse(dosed, **KEYS, dose_column="DOSE", lloq=4).profiles()
    assert lines_of(profiles) == lines_by(dosed[dosed.DV >= 4], "ID")
    panels = profiles.figures[0].axes
    assert [axes.get_title("left") for axes in panels] == ["Dose 0", "Dose 50", "Dose 100"]
    assert all(lines.get_rasterized() for axes in panels for lines in axes.collections)


def test_a_line_ends_where_the_dose_changes_or_time_after_dose_starts_again(analyse, dosed):
    crossover = analyse(dosed.assign(DOSE=dosed.OCC), **KEYS, dose_column="DOSE")
    assert lines_of(crossover.profiles(facet="SEX")) == lines_by(dosed, ["ID", "OCC"])
    data = dosed.assign(TAD=dosed.TIME - 3 * (dosed.OCC - 1))
    assert lines_of(analyse(data, **KEYS, dose_column="DOSE").profiles()) == lines_by(
        data, ["ID", "OCC"], "TAD"
    )


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_normalised_profiles_are_in_the_original_unit_and_count_placebo_as_left_out(analyse, dosed, scale):
    data = dosed if scale == "linear" else dosed.assign(DV=np.log(dosed.DV), PRED=np.log(dosed.PRED))
    profiles = analyse(data, **KEYS, dose_column="DOSE", scale=scale).normalised_profiles()
    assert lines_of(profiles) == lines_by(dosed[dosed.DOSE > 0].eval("DV = DV / DOSE"), "ID")
    assert "40 samples without a dose above 0" in profiles.caption


def test_a_response_is_normalised_only_on_request_and_a_dose_of_0_throughout_is_refused(analyse, dosed):
    response = analyse(dosed, **KEYS | {"unit": "mmHg"}, dose_column="DOSE")
    assert not response.normalised_profiles() and response.normalised_profiles(log=False)
    with pytest.raises(Refusal, match="DOSE is 0 or missing at every sample"):
        analyse(dosed.assign(DOSE=0), **KEYS, dose_column="DOSE").normalised_profiles()


def test_all_individuals_with_their_dose_on_a_log_axis(analyse, dosed):
    dosed.loc[dosed.TIME == 1, "PRED"] = 0
    fits = analyse(dosed, **KEYS, dose_column="DOSE", individuals="all").individual_fits(log=True)
    panels = {axes.get_title("left"): axes for figure in fits.figures for axes in figure.axes}
    assert set(panels) == {f"ID {row.ID}, dose {row.DOSE}" for row in dosed.itertuples()}
    panel, own = panels["ID 101, dose 100"], dosed[dosed.ID == 101].sort_values("TIME")
    assert panel.get_yscale() == "log" and panel.lines[0].get_ydata() == pytest.approx(own.DV)
    assert panel.lines[1].get_ydata() == pytest.approx(own.PRED[1:])


def test_all_individuals_are_refused_where_they_are_over_600(analyse):
    data = pd.DataFrame({"ID": range(601), "TIME": 1, "DV": np.linspace(1, 2, 601), "PRED": 2})
    with pytest.raises(Refusal, match="all are 601 subjects"):
        analyse(data, **KEYS, individuals="all").individual_fits()


def test_covariates_are_paired_at_baseline_with_each_subject_once(analyse, dosed):
    data = dosed.assign(WT=dosed.WT + (dosed.TIME - 1) * dosed.AGE, SITE=np.where(dosed.ID < 103, "A", "B"))
    data = data[(data.ID > 110) | (data.TIME < 3)]
    pairs, boxes = (
        analyse(data, **KEYS, continuous=["WT", "AGE"], subgroups=["SITE"]).covariate_pairs().figures
    )
    baseline = data[data.TIME == 1].sort_values("ID")
    [panel] = pairs.axes
    assert sorted(panel.lines[0].get_xydata().tolist()) == baseline[["WT", "AGE"]].to_numpy().tolist()
    assert panel.get_title("left") == f"r = {baseline.WT.corr(baseline.AGE):.2f}".replace("-", "−")
    # Site A has two subjects, whose box would be their values.
    medians = boxes.axes[0].lines[0].get_xdata()
    assert medians == pytest.approx([np.nan, baseline.WT[baseline.SITE == "B"].median()], nan_ok=True)


def test_a_covariate_with_few_values_can_be_declared_continuous(analyse, dosed):
    assert "mean" not in set(analyse(dosed, **KEYS, covariates=["DOSE"]).population().numbers.statistic)
    analysis = analyse(dosed, **KEYS, continuous=["DOSE"])
    assert analysis.population().value("mean", variable="DOSE") == dosed.groupby("ID").DOSE.first().mean()
    assert analysis.etas_by_covariate().figures[0].axes[-1].get_xlabel() == "Dose"
    assert analysis.screen().value("n", variable="DOSE", level="50") == 40
    with pytest.raises(Refusal, match="is not a number"):
        analyse(dosed, **KEYS, continuous=["SEX"]).population()


def test_exposures_count_each_subject_that_has_an_observation_once(analyse, dosed):
    data = dosed[(dosed.ID > 110) | (dosed.TIME < 3)]
    data = data.assign(DV=data.DV.where(data.ID != 112), SITE=np.where(data.ID < 103, "A", "B"))
    tables = analyse(data, **KEYS, exposures=["CL", "AUC"], subgroups=["SEX", "SITE"]).exposures()
    for level, own in data[data.ID != 112].drop_duplicates("ID").groupby("SEX").CL:
        row, logs = values(tables, variable="CL", level=level), np.log(own)
        expected = dict(own.agg(["mean", "median", "min", "max"]), n=len(own), sd=own.std(), missing=0)
        expected |= {
            "geometric_mean": np.exp(logs.mean()),
            "geometric_cv": 100 * (np.exp(logs.var()) - 1) ** 0.5,
        }
        assert row == pytest.approx(expected)
    assert values(tables, variable="AUC", level="All")["geometric_mean"] == "a value is 0 or less"
    withheld = values(tables, variable="CL", level="A")
    assert {name for name, value in withheld.items() if not isinstance(value, str)} == {"n", "missing"}
    assert "first observation" not in tables.title
    assert "Left out: 1 subject without an observation" in tables.caption


def test_an_exposure_that_changes_is_the_first_in_time_and_its_title_says_so(analyse, dosed):
    table = analyse(dosed.assign(AUC=dosed.CL * dosed.TIME), **KEYS, exposures=["AUC"]).exposures()
    assert table.value("mean") == pytest.approx(dosed.CL.mean())
    assert table.title.endswith("at the first observation")


@pytest.mark.parametrize("closed", ["left", "right"])
def test_placebo_is_a_group_apart_from_the_quantiles(analyse, dosed, closed):
    subgroups = [{"column": "AUC", "quantiles": 4, "placebo": True, "closed": closed, "reference": "Q2"}]
    analysis = analyse(dosed, **KEYS, subgroups=subgroups)
    treated = dosed[dosed.AUC > 0].groupby("ID").AUC.first()
    quartiles, cuts = pd.qcut(treated, 4, labels=["Q1", "Q2", "Q3", "Q4"], retbins=True)
    groups = analysis.records().groupby("ID")["AUC group"].first()
    assert groups.to_dict() == dict.fromkeys(dosed.ID, "Placebo") | quartiles.to_dict()
    assert analysis.errors().value("cut_to", level="Q1") == pytest.approx(cuts[1])
    assert set(analysis.contrasts().numbers.reference.dropna()) == {"Q2"}


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"column": "ETA1", "quantiles": 2}, "is below placebo's 0"),
        ({"column": "AUC", "cuts": [10]}, "placebo goes with quantiles"),
        ({"column": "AUC", "quantiles": 2, "labels": ["Placebo", "High"]}, "has its label already"),
    ],
)
def test_placebo_is_refused_where_it_would_mislead(analyse, dosed, entry, words):
    with pytest.raises(Refusal, match=words):
        analyse(dosed, **KEYS, subgroups=[entry | {"placebo": True}])


def test_a_line_against_time_after_dose_never_joins_samples_of_two_doses(analyse):
    """Doses at 0.3, 24.3 and 48.3 h. The time after dose rises throughout, and the first sample is at a dose."""
    data = pd.DataFrame({"TIME": [0.3, 0.9, 26.3, 28.3, 53.3], "TAD": [0, 0.6, 2, 4, 5], "DV": range(1, 6)})
    analysis = analyse(data.assign(ID=1, DOSE=10, PRED=3), **KEYS, dose_column="DOSE")
    assert lines_of(analysis.profiles()) == [[[0, 1], [0.6, 2]], [[2, 3], [4, 4]], [[5, 5]]]
    assert len(lines_of(analysis.profiles(against="TIME"))) == 1


def test_an_individual_fit_has_a_gap_where_time_starts_again(analyse):
    table = "TABLE NO.  1\n ID TIME DV PRED MDV\n 1 1 5 6 0\n 1 4 3 2 0\n 1 2 7 8 0\n 1 3 6 5 0\n"
    [panel] = analyse(table, **KEYS, individuals="all").individual_fits().figures[0].axes
    assert panel.lines[1].get_ydata() == pytest.approx([6, 2, np.nan, 8, 5], nan_ok=True)
