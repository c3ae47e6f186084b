"""Outcomes of yes or no, and follow-up in which nobody is censored."""

import re

import pandas as pd
import pytest
from scipy import stats

import pmxreport as pmx
from calibration.report import everything
from support import command, values, write

BINARY = {"time": None, "horizon": None, "time_unit": None}
ALL_PARTS = {"predictions": ["risk", "flat"], "subgroups": ["arm"], "thresholds": [0.3]}


@pytest.fixture
def data(simulate):
    followed = simulate(300, censoring=0)
    return followed.assign(status=(followed.time <= 2) * 1, flat=followed.risk**0.5)


def test_a_binary_outcome_has_the_numbers_of_shares_and_ranks(analyse, data):
    analysis = analyse(data.drop(columns="time"), **BINARY)
    row, residual = values(analysis.performance()), data.status - data.risk
    pairs = stats.mannwhitneyu(data.risk[data.status == 1], data.risk[data.status == 0]).statistic
    assert row["auc"] == pytest.approx(pairs / (data.status.sum() * (1 - data.status).sum()))
    assert (row["observed"], row["brier"]) == pytest.approx((data.status.mean(), (residual**2).mean()))
    assert (row["difference"], row["difference_se"]) == pytest.approx((residual.mean(), residual.sem()))
    numbers = everything(analysis).numbers
    assert numbers[["landmark", "horizon"]].isna().all(axis=None)
    assert not numbers.statistic.str.contains("cox|weight").any() and "follow_up" not in set(numbers.analysis)


@pytest.mark.parametrize(
    "key",
    [
        {"horizon": 2},
        {"window": 2},
        {"landmark": 1},
        {"competing_codes": [2]},
        {"censoring_covariates": ["arm"]},
        {"time_from": "origin"},
        {"entry_date": "arm"},
        {"predictions": {"risk": {"horizon": 2}}},
    ],
)
def test_a_key_that_needs_a_time_asks_for_it(analyse, data, key):
    with pytest.raises(pmx.Refusal, match=f"time: name the column.*remove .*{next(iter(key))[:10]}"):
        analyse(data, **BINARY | key)


def test_a_subject_has_one_binary_outcome(analyse, data):
    with pytest.raises(pmx.Refusal, match="subject 0 has more than one row"):
        analyse(pd.concat([data, data[:1]]), **BINARY)


@pytest.mark.parametrize(
    ("keys", "unwanted"),
    [
        ("", r"censor|cens\.|kaplan|horizon|landmark|follow|\bcox"),
        ("time: time\nhorizon: 2", r"censor|cens\.|kaplan"),
    ],
)
def test_a_report_without_censoring_has_no_word_of_it(data, tmp_path, keys, unwanted):
    data.to_csv(tmp_path / "data.csv", index=False)
    usual = (
        "notebook: calibration\ndata: data.csv\nsubject: id\nevent: status\nevent_codes: [1]\npredicts: risk"
    )
    write(
        tmp_path,
        "a.yml",
        "\n".join([usual, "validation: external", keys, *map("{0[0]}: {0[1]}".format, ALL_PARTS.items())]),
    )
    assert command("build", "a.yml", "--formats=html", "--out", "out", cwd=tmp_path).returncode == 0
    html = (tmp_path / "out/a/report.html").read_text(encoding="utf-8")
    text = re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", " ", html).lower()
    assert "net benefit" in text and re.findall(f".{{0,30}}(?:{unwanted}).{{0,30}}", text) == []


@pytest.mark.parametrize(("time", "censored"), [(1.99, True), (2, False)])
def test_one_subject_who_is_censored_before_the_horizon_brings_the_words_back(analyse, data, time, censored):
    data.loc[0, ["time", "status"]] = time, 0
    analysis = analyse(data, **ALL_PARTS)
    assert ("Kaplan-Meier" in analysis.calibration().caption) == censored
    assert ("At risk" in repr(analysis.calibration())) == censored
    assert ("Bounds" in repr(analysis.sensitivity())) == censored
    assert ("censoring" in analysis.follow_up().title) == censored
