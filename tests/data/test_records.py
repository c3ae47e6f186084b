import pytest

from pmxreport.data.measurements import read_measurements
from pmxreport.faults import Refusal


@pytest.mark.parametrize(
    ("names", "marks", "keys", "rows", "rule"),
    [
        ("MDV EVID", [(0, 0), (1, 0), (0, 2), (0, 0)], {}, [0, 3], "MDV or EVID not 0"),
        ("evid RES", [(0, 0), (1, 0), (0, 2)], {}, [0, 2], "evid not 0"),
        ("AMT CWRES", [(5, 0), (0, 0), (0, 2)], {}, [2], "AMT not 0, or 0 in CWRES"),
        ("RES WRES", [(0, 0), (0, 1), (2, 0)], {}, [1, 2], "0 in RES and WRES"),
        ("AMT RES", [(5, 0), (0, 0)], {}, [1], "AMT not 0"),
        ("EVID RES", [(0, 1), (2, 0)], {"observed_when": "EVID == 2"}, [1], "failing EVID == 2"),
    ],
)
def test_first_rule_that_applies_marks_the_observations(names, marks, keys, rows, rule, read, sdtab):
    records = read(sdtab(f"ID DV PRED {names}", *((1, 0, 0, *each) for each in marks)), **keys)
    assert (records.endpoints[0].rows.tolist(), records.observation_rule) == (rows, rule)
    assert records.non_observation == len(marks) - len(rows)
    assert any("add MDV" in remark for remark in records.remarks) == ("0 in" in rule)


def test_nonmem_table_without_marks_is_refused_with_or_without_its_title(read, sdtab):
    text = sdtab("ID DV PRED RES IWRES", (1, 0, 5, 0, -1), (1, 4, 5, 0, 2))
    for each in (text, text.partition("\n")[2]):
        with pytest.raises(Refusal, match=r"(?s)nothing tells doses.*MDV.*join.*observed_when"):
            read(each)


def test_dot_in_a_data_set_is_zero(read):
    assert read("ID,EVID,DV,PRED\n1,1,.,0\n1,.,2,3\n").endpoints[0].rows.tolist() == [1]


def test_flag_or_limit_leaves_a_record_out_and_a_flagged_one_needs_no_value(read):
    text = "ID,DV,PRED,BLQ,LOQ\n1,<LOQ,1,1,2\n1,1.9,1,0,2\n1,2,1,0,2\n1,0.1,1,,\n"
    records = read(text, blq="BLQ", lloq="LOQ")
    assert records.endpoints[0].evaluated("DV", "PRED").tolist() == [False, False, True, True]
    assert records.blq_rule == "BLQ not 0 or DV below LOQ"


def test_a_few_observations_on_the_limit_are_evaluated(read):
    records = read("ID,DV,PRED\n1,1.8,1\n1,1.8,1\n1,3,1\n", lloq=1.8)
    assert not records.endpoints[0].blq.any()


def test_censored_records_are_evaluated_only_on_request(read):
    text = "ID,DV,PRED,CENS\n1,0.5,1,1\n1,3,1,0\n"
    with pytest.raises(Refusal, match=r"(?s)line 2, column CENS.*blq: CENS"):
        read(text)
    assert read(text, lloq=1).endpoints[0].blq.tolist() == [True, False]
    assert read(text, where="CENS == 0").filtered == 1
    assert read(text, blq=False).remarks == ["1 record flagged in CENS counts as measured (blq: false)."]


def test_likelihood_is_not_taken_for_a_prediction(read, sdtab):
    text = sdtab("ID EVID DV PRED RES", (1, 0, 9, 8, 1), (1, 0, 0.05, 0.87, 0), (1, 2, 5, 6, 0))
    with pytest.raises(Refusal, match=r"(?s)line 4, column PRED.*likelihood.*lloq"):
        read(text)
    assert read(text, lloq=0.1).endpoints[0].blq.tolist() == [False, True]
    assert read(text, observed_when="EVID == 2").endpoints[0].rows.tolist() == [2]


def test_endpoints_are_never_pooled(read):
    text = "ID,EVID,CMT,DV,PRED\n1,1,1,0,0\n1,0,2,5,4\n1,0,3,50,40\n"
    with pytest.raises(Refusal, match=r"(?s)2 values of CMT \(2 and 3\).*endpoint: CMT"):
        read(text)
    assert len(read(text, where="CMT == 2").endpoints) == 1
    endpoints = read(text, endpoint="CMT", unit={"2.0": "mg/L", "3": "%"}).endpoints
    assert [(each.value, each.unit, each.rows.tolist()) for each in endpoints] == [
        ("2", "mg/L", [1]),
        ("3", "%", [2]),
    ]
    with pytest.raises(Refusal, match="the units are for 1 and 2, but CMT has 3"):
        read(text, endpoint="CMT", unit={"1": "mg/L", "2": "%"})
    with pytest.raises(Refusal, match="line 4, column CMT: the endpoint is missing"):
        read(text.replace(",3,", ",,"), endpoint="CMT")


def test_reused_id_is_a_new_individual_only_in_a_nonmem_table_and_before_any_filter(read, sdtab):
    rows = [(1, 7, 0, 1, 1), (2, 8, 1, 1, 1), (1, 7, 0, 1, 1)]
    assert read(sdtab("ID SUBJ MDV DV PRED", *rows)).endpoints[0].subjects.tolist() == [0, 2]
    assert read(sdtab("ID SUBJ MDV DV PRED", *rows), subject="SUBJ").endpoints[0].subjects.tolist() == [0, 0]
    assert read("ID,DV,PRED\n1,1,1\n2,1,1\n1,1,1\n").endpoints[0].subjects.tolist() == [0, 1, 0]


def test_subjects_numbered_by_site_stay_apart(read):
    assert read("ID,DV,PRED\n1.1,1,1\n1.10,1,1\n").endpoints[0].subjects.tolist() == [0, 1]


def test_missing_code_is_no_low_value(read):
    text, by_weight = "ID,WT,DV,PRED\n1,-99,1,1\n2,80,ND,1\n2,80,1,1\n", [{"column": "WT", "cuts": [70]}]
    for keys in ({"subgroups": by_weight}, {"subgroups": ["WT"]}, {"where": "WT < 90", "missing": ["ND"]}):
        with pytest.raises(Refusal, match=r"(?s)column WT: -99 looks like a code.*missing"):
            read(text, **keys)
    records = read(text, subgroups=by_weight, missing=[-99, "ND"])
    assert records.endpoints[0].groupings[0].codes.tolist() == [2, 1, 1]
    assert records.remarks == ["data: -99 or ND stands for no value in WT (1 record) and DV (1 record)."]
    text = text.replace("ND", "1")
    assert read(text, subgroups=by_weight, missing=[]).endpoints[0].groupings[0].codes[0] == 0
    assert read(text.replace("80", "-5"), subgroups=by_weight).endpoints[0].groupings[0].codes[0] == 0


def test_chapter_with_nothing_to_evaluate_is_refused_with_its_ledger(read):
    with pytest.raises(
        Refusal,
        match=r"Of 3 records, 1 is left out as doses .* 1 is left out by where and 1 is .*limit \(DV below 1",
    ):
        read("ID,MDV,DV,PRED\n1,1,0,0\n2,0,5,5\n1,0,0.1,1\n", where="ID == 1", lloq=1)


def test_prediction_may_be_absent_where_the_chapter_needs_none(chapter):
    assert read_measurements(chapter("ID,DV\n1,2\n"), predictions=()).endpoints[0].rows.tolist() == [0]


def test_all_absent_columns_are_named_at_once(read):
    with pytest.raises(Refusal, match=r"(?s)column IPRD. Did you mean IPRED.*column SEXX.*column DOSE"):
        read("ID,SEX,DV,IPRED\n1,1,1,1\n", predictions=["IPRD"], subgroups=["SEXX"], where="DOSE > 1")
