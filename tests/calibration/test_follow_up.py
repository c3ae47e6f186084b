import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from support import values

DYNAMIC = {"landmark": "visit", "window": 2, "horizon": None}


@pytest.fixture
def visits():
    first = pd.DataFrame({"id": list("abcde"), "time": [0.5, 1, 2.5, 4, 5], "status": [1, 1, 1, 0, 0]})
    return pd.concat(
        [
            first.assign(visit=0, risk=0.2, dose=["low", "low", "low", "high", "high"]),
            first.assign(
                visit=1, risk=[0.9, 0.9, 0.5, 0.3, np.nan], dose=["low", "low", "high", "high", "low"]
            ),
        ],
        ignore_index=True,
    )


def test_each_landmark_has_its_own_risk_set_and_subgroups(analyse, visits):
    analysis = analyse(visits, **DYNAMIC, subgroups=["dose"])
    start, later = (values(analysis.calibration(), landmark=at, level="All") for at in (0, 1))
    assert [start["n"], start["observed"], later["n"], later["observed"]] == pytest.approx([5, 0.4, 2, 0.5])
    assert values(analysis.calibration(), landmark=1, level="high")["predicted"] == pytest.approx(0.4)
    assert values(analysis.calibration(), landmark=1, level="low")["observed"] == "no subjects"
    ledger = values(analysis.ledger(), landmark=1)
    assert ledger == {"rows": 5, "not_at_risk": 2, "unusable": 1, "evaluated": 2}


def test_a_horizon_column_and_a_window_column_agree_with_a_window(analyse, visits):
    visits = visits.assign(end=visits.visit + 2, length=2)
    expected = analyse(visits, **DYNAMIC).calibration().numbers
    for keys in ({"horizon": "end", "window": None}, {"window": "length"}):
        pd.testing.assert_frame_equal(analyse(visits, **DYNAMIC | keys).calibration().numbers, expected)


def test_binary_noise_does_not_move_a_time_across_the_horizon_or_landmark(analyse):
    data = pd.DataFrame({"id": [1, 2, 3], "time": [0.8, 0.7000000000000001, 1], "status": 1, "risk": 0.5})
    row = values(analyse(data, landmark=0.7, window=0.1, horizon=None).calibration())
    assert (row["n"], row["events"]) == (2, 1)


def test_follow_up_that_is_cut_off_at_each_horizon_changes_nothing(analyse, simulate):
    data = simulate(60)
    long = pd.concat([data.assign(visit=at, end=end) for at, end in ((0, 4), (1, 2))])
    cut = long.assign(time=np.minimum(long.time, long.end), status=long.status * (long.time <= long.end))
    whole, same = (
        analyse(each, landmark="visit", horizon="end").calibration().numbers for each in (long, cut)
    )
    pd.testing.assert_frame_equal(whole, same)


def test_follow_up_that_is_counted_from_the_landmark_is_refused(analyse, visits):
    with pytest.raises(pmx.Refusal, match=r"(?s)subject b has a smaller time.*time_from: landmark"):
        analyse(visits.assign(time=visits.time - visits.visit).query("time >= 0"), **DYNAMIC)


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        ({"id": "a"}, {}, "subject a has more than one row"),
        ({}, {"landmark": 0}, "name that column as landmark"),
        ({"time": -1}, {}, "column time: -1 is a negative follow-up time"),
        ({"time": np.nan}, {}, "no follow-up time"),
        ({"visit": np.nan}, {}, "column visit: no landmark"),
        ({"status": np.nan}, {}, "no status"),
        ({"status": 7}, {}, "code 7 is not declared.*competing_codes"),
        ({"risk": 35}, {}, "35 is not a probability.*percent"),
        ({}, {"window": None, "horizon": 1}, "horizon 1 is not later than the landmark 1"),
        ({}, {"window": 0}, "above 0"),
        ({}, {"horizon": 3}, "exactly one of horizon"),
        ({}, {"landmark": "vsit"}, "no column vsit. Did you mean visit"),
        ({}, {"event_codes": [0]}, "code 0 has two meanings"),
        ({}, {"competing_codes": ["1.0"]}, "code 1 has two meanings"),
        ({}, {"competing_outcome": "transplant"}, "competing_codes"),
        ({}, {"subgroups": [{"column": "TIME", "cuts": [2]}]}, "subgroups: TIME is part of the outcome"),
        ({}, {"subgroups": ["status"]}, "part of the outcome"),
        ({}, {"censoring_covariates": ["time"]}, "censoring_covariates: time is part of the outcome"),
        ({}, {"where": "risk > 2"}, "no subject can be evaluated"),
        ({}, {"periods_shown": 1}, "give 2 or more"),
        ({}, {"interval": "exact"}, "mover or wald"),
    ],
)
def test_refusals_name_the_cause(analyse, visits, change, keys, message):
    for column, value in change.items():
        visits[column] = visits[column].where(visits.index != 2, value)
    with pytest.raises(pmx.Refusal, match=f"(?s){message}"):
        analyse(visits, **DYNAMIC | keys)


def test_a_landmark_or_a_category_for_each_subject_is_refused(analyse, simulate):
    data = simulate(100).assign(visit=np.arange(100) / 100, name=[f"s{i}" for i in range(100)])
    with pytest.raises(pmx.Refusal, match="100 pairs of landmark and horizon"):
        analyse(data, **DYNAMIC)
    with pytest.raises(pmx.Refusal, match="name has text"):
        analyse(data, censoring_covariates=["name"])


def test_faults_in_rows_that_the_filter_leaves_out_do_not_matter(analyse, visits):
    bad = visits.head(1).assign(time=np.nan, status=9, risk=50, dose="none")
    analysis = analyse(pd.concat([visits, bad]), **DYNAMIC, where="dose != 'none'")
    assert values(analysis.calibration(), landmark=0)["n"] == 5
    assert values(analysis.ledger(), statistic="filtered") == {"filtered": 1}
