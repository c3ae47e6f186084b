import numpy as np
import pytest

from support import values


@pytest.mark.parametrize("closed", ["left", "right"])
def test_each_replicate_is_limited_and_grouped_by_its_own_values(check, study, closed, monkeypatch):
    monkeypatch.setattr("pmxreport.chapters.predictive_check.results.VALUES_AT_ONCE", 1000)
    data, simulated = study()
    simulated = simulated.round()
    subgroups = [{"column": "DV", "cuts": [8], "closed": closed, "labels": ["low", "high"]}]
    found = check(data, simulated, predictions=["PRED"], lloq=3, subgroups=subgroups).expected_errors()
    means = [(data.PRED - y)[(y >= 3) & (y < 8 if closed == "left" else y <= 8)].mean() for y in simulated]
    row = values(found, analysis="expected_errors", level="low")
    assert [row[f"mean_error{end}"] for end in ("_lower", "", "_upper")] == pytest.approx(
        np.percentile(means, [2.5, 50, 97.5])
    )
    low = simulated < 8 if closed == "left" else simulated <= 8
    subjects = [data.ID[each].nunique() for each in low & (simulated >= 3)]
    assert (row["assigned"], row["subjects"]) == (np.median(low.sum(axis=1)), np.median(subjects))
    assert row["mean_error_lower"] > 0  # the true model seems to over-predict the low group


def test_sign_scale_and_missing_records_are_treated_as_for_the_observations(check, study):
    data, simulated = study()
    data = data.assign(
        DV=np.log10(data.DV).mask(data.TIME == 1), PRED=np.log10(data.PRED).mask(data.TIME == 2)
    )
    keys = {
        "predictions": ["PRED"],
        "scale": "log10",
        "error": "observation - prediction",
        "subgroups": ["ARM"],
    }
    analysis = check(data, np.log10(simulated), **keys)
    own = ((data.TIME > 2) & (data.ARM == "b")).to_numpy()
    relative = 100 * (1 - 10 ** data.PRED.to_numpy()[own] / simulated[:, own])
    row = values(analysis.expected_errors(), analysis="expected_errors", level="b")
    assert (row["n"], row["mpe"]) == pytest.approx((20, np.median(relative.mean(axis=1))))
    assert values(analysis.ledger(), prediction="PRED") == {"without_prediction": 30}


def test_replicates_without_a_value_are_skipped(check):
    data = {"ID": [1, 2], "TIME": 1, "DV": [1, 2], "PRED": 2}
    keys = {"predictions": ["PRED"], "subgroups": [{"column": "DV", "cuts": [5, 50]}]}
    found = check(data, [[1, 3], [1, 6], [2, 3]], **keys).expected_errors()
    assert values(found, analysis="expected_errors", level="[5, 50)")["mean_error_lower"] == -4
    assert values(found, analysis="expected_errors", level="[50, inf)")["mae"] == "no replicate gives a value"


def test_groups_on_the_observation_are_no_strata(check, study):
    analysis = check(*study(), subgroups=["ARM", {"column": "dv", "cuts": [8]}])
    assert set(analysis.npde().numbers.subgroup) == {"ARM", "Overall"}
    assert len(analysis.vpc_by_subgroup().figures) == 1
    assert "Groups by dv rest on the observation" in repr(analysis.ledger())


def test_the_range_keeps_its_digits_where_the_observed_errors_are_0(check):
    data = {"ID": [1, 2], "TIME": 1, "DV": 0.002, "PRED": 0.002}
    analysis = check(data, [[0.001, 0.002], [0.002, 0.001], [0.0015, 0.0015]], predictions=["PRED"])
    assert "0.000500 to 0.000500" in " ".join(repr(analysis.expected_errors()).split())
