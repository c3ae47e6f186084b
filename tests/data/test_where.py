import io
from dataclasses import replace

import pandas as pd
import pytest

from pmxreport.data.where import passes
from pmxreport.faults import Refusal

TEXT = "DOSE,WT,SEX,Study no.,FED,class\n100,60.5,F,1,TRUE,a&b\n200,,M,2,FALSE,x\n50,90,,3,TRUE,#1\n100,70,F,2,FALSE,x\n"


@pytest.mark.parametrize(
    "expression",
    [
        "DOSE >= 100",
        "WT != 70",
        "not WT > 65",
        "60 < WT <= 70",
        "DOSE == 100 & WT > 65 | SEX == 'M'",
        "~(DOSE == 100) and SEX != 'F'",
        "DOSE / WT > 1.5 or DOSE % 200 == 0",
        "-DOSE ** 2 < -5e3 + 1",
        "`Study no.` in [1, 3]",
        "SEX not in ('F', 'X')",
        "DOSE == [50, 200]",
        "WT == WT",
        "FED == True",
        "`class` == 'a&b' or `class` == \"#1\"",
        "SEX < 'G'",
    ],
)
def test_filter_keeps_the_records_that_pandas_keeps(expression, whole):
    expected = pd.read_csv(io.StringIO(TEXT)).eval(expression, engine="python")
    assert passes(whole(TEXT), expression, "where").tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("expression", "kept"),
    [
        ("DOSE == '100.0'", [0, 3]),
        ("WT != '' AND sex == 'F'", [0, 3]),
        ("SEX == ''", [2]),
        ("class == 'x'", [1, 3]),
        ("SEX == ‘F’ and WT ≥ 70", [3]),
        ("SEX ≠ “F” and −DOSE ≤ −100", [1]),
        ("class in [„a&b“, '≥ ‘1’', ‘Crohn’s’]", [0]),
    ],
)
def test_filter_reads_what_a_user_means(expression, kept, whole):
    assert passes(whole(TEXT), expression, "where").nonzero()[0].tolist() == kept


def test_ledger_is_told_of_missing_values_that_the_filter_met(read):
    records = read("ID,MDV,WT,DV,PRED\n1,1,,0,0\n1,0,,1,1\n2,0,80,1,1\n", where="WT > 70")
    assert records.remarks == ["The filter WT > 70 met no value of WT in 1 record, and kept 0 of them."]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("DOSE", "not a comparison"),
        ("SEX != 'f'", 'Did you mean "F"'),
        ("SEX != 'NA'", "never .NA., but it has missing values"),
        ("SEX == F", "there is no column F"),
        ("DOSE != 'high'", "DOSE holds numbers"),
        ("SEX > 1", 'line 2, column SEX: "F" is not a number'),
        ("WT != -99", "listed under missing"),
    ],
)
def test_filter_that_would_mislead_is_refused(expression, message, whole):
    with pytest.raises(Refusal, match=message):
        passes(replace(whole(TEXT), missing=("-99",)), expression, "where")


@pytest.mark.parametrize(
    "expression",
    [
        "DOSE.to_csv('{file}') == 1",
        "open('{file}', 'w') == DOSE",
        "f\"{{open('{file}', 'w')}}\" == DOSE",
        "DOSE > @limit",
        "DOSE[0] > 1",
        "[x for x in DOSE] == 1",
        "DOSE = 100",
        "DOSE > 1 # and WT > 1",
        "1 == 1",
        "-" * 5000 + "DOSE > 1",
        "(" * 500 + "DOSE > 1" + ")" * 500,
    ],
    ids=lambda expression: expression[:25],
)
def test_filter_runs_no_code(expression, chapter, tmp_path):
    with pytest.raises(Refusal, match=r"params.yml, where: .* is not a filter"):
        chapter(TEXT, where=expression.format(file=(tmp_path / "written").as_posix()))
    assert not (tmp_path / "written").exists()
