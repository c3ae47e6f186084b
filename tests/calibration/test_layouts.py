"""Files as they come give the numbers of the plain layout."""

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from calibration.report import everything, said
from support import values

TABLES = ("performance", "calibration", "contrasts", "comparisons")


def numbers(analysis):
    return everything(analysis, TABLES).numbers


@pytest.fixture
def data(simulate):
    return simulate(150).assign(short=lambda d: 1 - np.sqrt(1 - d.risk))


def test_a_column_for_each_horizon_is_one_model(analyse, data):
    columns = {"short": {"label": "Cox", "horizon": 1}, "risk": {"label": "Cox", "window": 2}}
    wide = analyse(data, predictions=columns, horizon=None, subgroups=["arm"])
    long = pd.concat([data.assign(risk=data.short, end=1), data.assign(end=2)])
    expected = numbers(analyse(long, horizon="end", subgroups=["arm"]))
    pd.testing.assert_series_equal(
        *(each.value.sort_values(ignore_index=True) for each in (numbers(wide), expected))
    )
    assert "The model is assessed" in said(wide) and "Cox (short, risk)" in wide.forest().caption
    assert set(wide.calibration(predictions="short").numbers.horizon) == {1}
    assert len(wide.landmarks().figures[0].axes[0].lines[0].get_xdata()) == 2


def test_a_column_whose_horizon_has_passed_at_a_later_landmark_may_be_empty(analyse, data):
    visits = pd.concat([data.assign(visit=0), data.assign(visit=1, short=np.nan)])
    columns = {"short": {"horizon": 1}, "risk": {"horizon": 2}}
    found = everything(
        analyse(visits, predictions=columns, horizon=None, landmark="visit", thresholds=[0.2])
    ).numbers
    assert set(zip(found.dropna(subset="horizon").landmark, found.horizon.dropna(), strict=True)) == {
        (0, 1),
        (0, 2),
        (1, 2),
    }


def test_stacked_models_are_those_side_by_side(analyse, data):
    data.loc[:20, "short"] = np.nan
    long = data.melt(["id", "time", "status", "arm"], ["short", "risk"], "model", "p").dropna()
    stacked = analyse(long, predictions=["p"], model_column="model", subgroups=["arm"])
    pd.testing.assert_frame_equal(
        numbers(stacked), numbers(analyse(data, predictions=["short", "risk"], subgroups=["arm"]))
    )
    assert set(stacked.calibration(predictions="risk").numbers.prediction) == {"risk"}
    assert values(stacked.ledger(), statistic="joined") == {"joined": 129}


def test_repeats_of_cross_validation_are_averaged_and_count_each_subject_once(analyse, data):
    repeats = pd.concat(
        [
            data.assign(risk=data.risk + shift * data.risk * (1 - data.risk), rep=shift)
            for shift in (-0.5, 0.5)
        ]
    )
    analysis = analyse(repeats, repeat_column="rep", validation="cross-validation")
    pd.testing.assert_frame_equal(numbers(analysis), numbers(analyse(data)))
    assert "averaged over 2 repeats" in analysis.performance().caption
    folds = analyse(data.assign(fold=data.id % 5), repeat_column="fold", validation="cross-validation")
    assert "averaged" not in folds.performance().caption


def test_percentages_of_survival(analyse, data):
    analysis = analyse(data.assign(risk=100 - 100 * data.risk), percent=True, predicts="survival")
    pd.testing.assert_frame_equal(numbers(analysis), numbers(analyse(data)))


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d%b%Y", None])
def test_dates_of_entry_and_of_last_contact(analyse, data, spelling):
    days = np.ceil(data.time * 365.25)
    entry = pd.Timestamp("2001-01-01") + pd.to_timedelta(data.id * 11, "D")
    dates = {"entry": entry, "time": entry + pd.to_timedelta(days, "D")}
    dated = data.assign(
        **{name: each.dt.strftime(spelling) if spelling else each for name, each in dates.items()}
    )
    pd.testing.assert_frame_equal(
        numbers(analyse(dated, entry_date="entry")), numbers(analyse(data.assign(time=days / 365.25)))
    )


DATED = {"entry_date": "entry", "time": "last"}
STACKED = {"model_column": "model"}


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({}, {"time": "last"}, "is a date.*entry_date"),
        ({}, DATED | {"time_unit": "cycles"}, "days, weeks, months or years"),
        ({"last": ["2019-01-01", "2022-01-01"]}, DATED, "is before entry"),
        ({"last": ["2021-06", "2022-01-01"]}, DATED, "has no day"),
        ({"last": [None, "2022-01-01"]}, DATED, "no date"),
        ({"entry": "01/02/2020", "last": "03/09/2021"}, DATED, "whether the day, the month"),
        ({"id": 1, "time": [1, 2]}, STACKED, "column time: 2 differs"),
        ({"id": 1, "time": 1}, STACKED | {"subgroups": ["arm"]}, "column arm: B differs"),
        ({"id": 1, "model": "a"}, STACKED, "more than one row for one landmark, horizon and model"),
        ({"model": ["a", None]}, STACKED, "column model: no value"),
        ({}, STACKED | {"subject": None}, "column of subjects"),
        ({}, STACKED | {"predictions": ["risk", "p_1y"]}, "share one column"),
        ({}, {"repeat_column": "model"}, "validation: cross-validation"),
        ({"risk": 101}, {"percent": True}, "not a percentage"),
        ({}, {"thresholds": [20]}, "0.2 for 20%"),
        (
            {},
            {"predictions": ["p_1y", "p_24m"], "time_unit": None},
            "p_1y and p_24m may not be for the one horizon",
        ),
        ({}, {"predictions": ["risk", "p_1y"]}, "p_1y may not be for the one horizon"),
        ({}, {"predictions": {"risk": {"horizon": 1, "window": 1}}}, "exactly one"),
        ({}, {"predictions": {"risk": "Cox", "p_24m": "Cox"}}, "same label and horizon"),
    ],
)
def test_refusals_name_the_cause(analyse, columns, keys, message):
    usual = {
        "id": [1, 2],
        "time": [1, 3],
        "status": 1,
        "risk": 0.4,
        "p_1y": 0.2,
        "p_24m": 0.4,
        "arm": ["A", "B"],
    }
    usual |= {"entry": "2020-01-01", "last": "2022-01-01", "model": ["a", "b"]}
    with pytest.raises(pmx.Refusal, match=f"(?s){message}"):
        analyse(pd.DataFrame(usual | columns), **keys)
