"""Who was studied."""

import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from support import chapter, values, write

DATA = """
ID,TIME,EVID,DV,PRED,BLQ,SEX,WT,ALB,SITE
2,8,0,3,3,0,F,64,.,x
2,0,1,.,0,0,F,60,.,x
2,1,0,9,8,0,F,62,40,x
1,0,1,.,0,0,M,90,.,y
1,1,0,7,8,0,M,90,.,y
1,8,0,.,1,1,M,90,44,y
3,0,1,.,0,0,F,75,35,y
3,1,0,6,8,0,F,75,35,y
4,0,1,.,0,0,M,200,30,y
"""
KEYS = {
    "subject": "ID",
    "time": "TIME",
    "observation": "DV",
    "predictions": "PRED",
    "blq": "BLQ",
    "subgroups": "SEX",
}


def population(folder, data=DATA, **keys):
    return pmx.PredictionErrors(chapter(pmx.Diagnostics, folder, data, **KEYS | keys)).population()


def test_each_subject_with_a_sample_counts_once_at_baseline(tmp_path):
    counts, covariates = population(tmp_path, covariates=["WT", "ALB", "SITE"])
    # 60, 90 and 75 kg. The file is not in the order of time, and subject 4 has no sample.
    expected = {"n": 3, "missing": 0, "mean": 75, "sd": 15, "median": 75, "min": 60, "max": 90}
    assert values(covariates, variable="WT", level="All") == expected
    assert values(covariates, variable="WT", level="F")["n"] == 2
    # Subject 1's albumin comes after the first sample, so it is no baseline.
    assert [values(covariates, variable="ALB", level="All")[name] for name in ("n", "missing")] == [2, 1]
    assert values(counts, level="M") == pytest.approx(
        {"subjects": 1, "subjects_percent": 100 / 3, "samples": 2, "blq": 1, "blq_percent": 50}
    )
    assert [values(counts, subgroup="SITE", level=site)["subjects"] for site in "xy"] == [1, 2]


def test_with_a_filter_the_first_record_is_one_that_passes(tmp_path):
    # Subject 2 weighs 60 kg at the dose, and 62 at the first sample.
    assert population(tmp_path, covariates="WT", where="TIME > 0").value("min") == 62


def test_times_and_predictions_describe_no_subject(tmp_path):
    subgroups = [{"column": name, "cuts": [5]} for name in ("TIME", "PRED", "WT")]
    tables = population(tmp_path, subgroups=subgroups)
    assert set(tables.numbers.variable.dropna()) == {"WT"} and "counts in each group by" in tables[0].caption
    assert not population(tmp_path, subject=None)


def test_samples_that_the_run_ignored_count_in_their_subjects_group(tmp_path):
    write(tmp_path, "all.csv", "ROW,ID,TIME,DV,BLQ,SEX\n1,1,1,5,0,F\n2,1,9,.,1,F\n3,2,1,6,0,M\n4,2,2,4,0,M\n")
    table = "ROW,ID,TIME,DV,PRED\n1,1,1,5,4\n3,2,1,6,5\n4,2,2,4,4\n"
    keys = {
        "join": {"file": "all.csv", "by": ["ROW"]},
        "subgroups": ["SEX", {"column": "TIME", "cuts": [1.5]}],
    }
    counts = population(tmp_path, table, **keys)[0]
    assert [counts.value("blq_percent", level=level) for level in ("F", "M", "All")] == [50, 0, 25]


def test_agrees_with_pandas_in_any_order():
    rng = np.random.default_rng(5)
    subjects = pd.DataFrame({"ID": range(60), "SEX": rng.integers(0, 2, 60), "AGE": rng.normal(50, 10, 60)})
    frame = subjects.loc[subjects.index.repeat(rng.integers(1, 6, 60))].assign(DV=1.0, PRED=2.0)
    frame = frame.assign(TIME=np.arange(len(frame)), DV=rng.lognormal(size=len(frame))).sample(
        frac=1, random_state=1
    )
    params = pmx.Diagnostics.from_values(data=frame, **KEYS | {"blq": None, "covariates": "AGE"})
    tables = pmx.PredictionErrors(params).population(by="SEX")
    for sex, row in (
        subjects.groupby("SEX").AGE.agg(n="size", mean="mean", sd="std", median="median").iterrows()
    ):
        found = values(tables, variable="AGE", level=str(sex))
        assert {name: found[name] for name in row.index} == pytest.approx(row.to_dict())


def test_a_subject_at_several_landmarks_counts_once(tmp_path):
    data = "id,at,time,dead,risk,age\n1,1,5,1,.3,61\n1,0,5,1,.2,60\n2,0,4,0,.1,70\n2,1,4,0,.2,71\n3,1,4,0,.2,80\n"
    keys = {"time": "time", "event": "dead", "event_codes": 1, "predicts": "risk", "validation": "external"}
    params = chapter(
        pmx.Calibration,
        tmp_path,
        data,
        **keys,
        subject="id",
        landmark="at",
        window=2,
        predictions="risk",
        covariates="age",
    )
    assert [pmx.RiskCalibration(params).population().value(name) for name in ("n", "mean")] == [3, 70]
