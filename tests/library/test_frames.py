"""The DataFrame functions, against pandas, hand arithmetic and the example's own report."""

import numpy as np
import pandas as pd
import pytest
import yaml

import pmxreport as pmx
from support import ROOT, results, write

KEYS = {"observation": "DV", "predictions": "PRED", "subject": "ID"}


def test_mpe_by_sex_is_that_of_pandas_without_the_doses(frame, samples):
    before = frame.copy()
    found = pmx.prediction_errors(frame, **KEYS, subgroups="SEX", metrics="mpe").set_index("level")
    percent = 100 * (samples.PRED / samples.DV - 1)
    assert found.mpe.to_dict() == pytest.approx(
        {"All": percent.mean(), **percent.groupby(samples.SEX).mean()}
    )
    assert found.n.tolist() == [144, 72, 72] and "mpe_lower" in found and "rmse" not in found
    assert frame.equals(before)


def test_a_missing_number_has_its_reason_and_a_small_group_its_caution(frame):
    [row] = pmx.prediction_errors(frame[frame.ID < 3], **KEYS, metrics="mae").itertuples()
    assert np.isnan(row.mae_lower) and "mae_lower, mae_upper, mae_se: an interval needs" in row.reason
    assert row.mae > 0 and "Few subjects" in row.caution


@pytest.mark.parametrize(
    ("chapter", "function", "analysis"),
    [
        ("diagnostics", "prediction_errors", "errors"),
        ("diagnostics", "prediction_errors", "contrasts"),
        ("diagnostics", "prediction_errors", "comparisons"),
        ("calibration", "risk_calibration", "calibration"),
        ("calibration", "risk_calibration", "contrasts"),
        ("predictive_check", "vpc", "vpc"),
        ("predictive_check", "npde", "npde"),
    ],
)
def test_a_function_gives_the_very_numbers_of_the_report(example_report, chapter, function, analysis):
    keys = yaml.safe_load((ROOT / "params" / f"{chapter}.yml").read_text(encoding="utf-8"))
    keys["definitions_from"] = ROOT / "params" / "study.yml"
    if keys.pop("run", None):  # the run's tables, as frames, must give what the run gave
        keys |= {"data": "data/simulated-sdtab", "subject": "ID", "time": "TIME", "observation": "DV"}
        keys |= {"simulations": "data/simulated-replicates.csv.gz"} if chapter == "predictive_check" else {}
    tables = [
        pmx.read_table(ROOT / "params" / keys.pop(key)) for key in ("data", "simulations") if key in keys
    ]
    found = getattr(pmx, function)(*tables, **keys | ({} if function == analysis else {"analysis": analysis}))
    for more in (
        ("recalibration", "curve", "discrimination", "sensitivity") if analysis == "calibration" else ()
    ):
        found = found.assign(**pmx.risk_calibration(*tables, **keys, analysis=more))
    names = [name for name in ("prediction", "landmark", "subgroup", "level", "bin") if name in found]
    rows = {
        tuple(f"{row[name]:g}" if name in ("landmark", "bin") else row[name] for name in names): row
        for row in found.to_dict("records")
    }
    reported = [
        row for row in results(example_report) if (row["chapter"], row["analysis"]) == (chapter, analysis)
    ]
    reported = [row for row in reported if row["bin"] or "bin" not in names]
    assert len(reported) > 20
    for row in reported:
        value = rows[tuple(row[name] for name in names)][row["statistic"]]
        assert value == float(row["value"]) if row["value"] else np.isnan(value), row


def test_the_guards_of_a_report_hold_for_a_frame(frame):
    with pytest.raises(pmx.Refusal, match="DVID"):
        pmx.prediction_errors(frame.assign(DVID=frame.TIME % 2 + 1), **KEYS)
    with pytest.raises(pmx.Refusal, match=r"prediction is not a known key\. Did you mean predictions"):
        pmx.prediction_errors(frame, observation="DV", prediction="PRED")
    with pytest.raises(pmx.Refusal, match="Did you mean contrasts"):
        pmx.prediction_errors(frame, **KEYS, analysis="contrast")


def nonmem(*blocks, header="ID TIME MDV DV PRED"):
    return "".join(f"TABLE NO.  1\n {header}\n" + "".join(f" {row}\n" for row in rows) for rows in blocks)


def test_individuals_who_share_an_id_stay_apart_in_any_order(tmp_path):
    path = write(tmp_path, "sdtab", nonmem(["1 1 0 5 4", "1 2 0 3 2", "2 1 0 6 4", "1 1 0 7 4", "1 2 0 4 2"]))
    table = pmx.read_table(path)
    assert table["ID repeat"].tolist() == [1, 1, 1, 2, 2]
    for data in (
        path,
        table,
        table.sort_values("TIME"),
        table.merge(pd.DataFrame({"ID": [2, 1], "WT": [60, 70]})),
    ):
        assert pmx.prediction_errors(data, **KEYS).subjects.tolist() == [3]


def test_sorting_a_nonmem_table_makes_no_new_subjects(tmp_path):
    table = pmx.read_table(
        write(tmp_path, "sdtab", nonmem(["1 1 0 5 4", "1 2 0 3 2", "2 1 0 6 4", "2 2 0 4 2"]))
    )
    assert pmx.prediction_errors(table.sort_values("TIME"), **KEYS).subjects.tolist() == [2]


def test_a_nonmem_table_without_marks_of_doses_is_refused_as_a_frame_too(tmp_path):
    table = pmx.read_table(write(tmp_path, "sdtab", nonmem(["1 0 0 0", "1 1 5 4"], header="ID TIME DV PRED")))
    with pytest.raises(pmx.Refusal, match="nothing tells doses from observations"):
        pmx.prediction_errors(table, **KEYS)


def test_blocks_of_simulations_are_numbered_and_never_pooled(tmp_path):
    path = write(tmp_path, "simtab", nonmem(["1 1 0 5 4", "2 1 0 6 4"], ["1 1 0 3 4", "2 1 0 2 4"]))
    table = pmx.read_table(path)
    assert table.IREP.tolist() == [1, 1, 2, 2] and "ID repeat" not in table
    assert pmx.read_table(path, block=2).DV.tolist() == [3, 2]
    with pytest.raises(pmx.Refusal, match="IREP"):
        pmx.prediction_errors(table, **KEYS, time="TIME")
    with pytest.raises(pmx.Refusal, match="block"):
        pmx.read_table(
            write(
                tmp_path,
                "two",
                nonmem(["1 1 0 5 4", "2 1 0 6 4"]) + nonmem(["3 1 0 3 4"]).replace("NO.  1", "NO.  2"),
            )
        )


def test_reading_loses_nothing_that_decides_a_number(tmp_path):
    path = write(
        tmp_path, "data.csv", "ID;DV;PRED;WT\n1.1;5.5;4;70\n1.10;<0.5;1;-99\n1.10;3;2;-99\n1.2;.;2;80\n"
    )
    table = pmx.read_table(path)
    assert table.ID.tolist() == ["1.1", "1.10", "1.10", "1.2"] and table.WT.tolist() == [70, -99, -99, 80]
    [row] = pmx.prediction_errors(table, **KEYS).itertuples()
    assert (row.assigned, row.blq, row.n, row.subjects, row.mean_error) == (4, 1, 2, 2, -1.25)
    with pytest.raises(pmx.Refusal, match="code for a missing value"):
        pmx.prediction_errors(table, **KEYS, subgroups={"column": "WT", "cuts": [75]})
    assert pmx.read_table(path, missing=[-99]).WT.isna().sum() == 2
    with pytest.raises(pmx.Refusal, match="where is no key of reading"):
        pmx.read_table(path, where="WT > 0")


@pytest.mark.parametrize("kind", ["int64", "Int64", "uint64"])
@pytest.mark.parametrize("first_id", [1, 2**60])
def test_whole_numbers_count_alike_in_any_type_and_long_ids_stay_apart(kind, first_id):
    whole = pd.DataFrame(
        {"ID": [first_id + i for i in (0, 0, 1, 2)], "MDV": [1, 0, 0, 0], "SEX": [0, 0, 1, 1]}
    )
    frame = whole.astype(kind).assign(DV=[np.nan, 10, 20, 30], PRED=[0.0, 11, 24, 28])
    errors = pmx.prediction_errors(frame, observation="DV", predictions="PRED", subject="ID", subgroups="SEX")
    assert errors[["level", "n", "subjects", "mean_error"]].values.tolist() == [
        ["All", 3, 3, 1],
        ["0", 1, 1, 1],
        ["1", 2, 2, 1],
    ]
