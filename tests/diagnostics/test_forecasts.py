"""Results of proseval, in which each sample is to count once."""

import pandas as pd
import pytest

from pmxreport import Refusal
from support import values

KEYS = {"forecast": "next", "subject": "ID", "time": "TIME", "predictions": ["PRED", "IPRED"]}


@pytest.fixture
def proseval():
    """Subject 1 has three samples and a missing one, and subject 2 has two. IPRED is 100 × OBS + TIME."""
    rows = []
    for subject, samples in ((1, {1: 11, 2: None, 3: 13, 4: 14}), (2, {1: 21, 5: 25})):
        real = [time for time, value in samples.items() if value]
        for used in range(1, len(real) + 1):
            rows.append([subject, 0, 0, 1, 1, used])
            for time, value in samples.items():
                fitted = time in real[:used]
                rows.append([subject, time, value or 0, 0 if fitted else 2, int(not fitted), used])
    frame = pd.DataFrame(rows, columns=["ID", "TIME", "DV", "EVID", "MDV", "OBS"])
    return frame.assign(PRED=15, IPRED=100 * frame.OBS + frame.TIME, IWRES=0.5 - frame.TIME)


def test_each_sample_counts_once_as_forecast_from_all_before_it(analyse, proseval):
    analysis = analyse(proseval, **KEYS)
    assert analysis.records()[["DV", "IPRED"]].values.tolist() == [[13, 103], [14, 204], [25, 105]]
    ledger = values(analysis.ledger()[:1], statistic="not_forecast")
    assert (ledger, analysis.ledger().value("non_observation")) == ({"not_forecast": 10}, 8)
    assert "forecast from all the samples before it" in analysis.errors().caption
    assert "fitted" not in repr(analysis.errors()) and analysis.shrinkage() == []
    assert analysis.comparisons().value("n") == 3


def test_the_order_of_the_copies_and_a_filter_on_them_change_nothing_else(analyse, proseval):
    analysis = analyse(proseval.sort_values("OBS", ascending=False, kind="stable"), **KEYS, where="OBS == 1")
    assert sorted(analysis.records().IPRED) == [103, 105] and analysis.ledger().value("filtered") == 1


@pytest.mark.parametrize(
    ("kept", "words"),
    [
        ("not (ID == 1 and OBS == 2)", "several samples at once"),
        ("not (ID == 1 and OBS == 2 and TIME == 1)", "are not those under"),
        ("OBS == 1", "no sample is forecast"),
    ],
)
def test_results_that_were_cut_are_refused(analyse, proseval, kept, words):
    with pytest.raises(Refusal, match=words):
        analyse(proseval.query(kept), **KEYS)
