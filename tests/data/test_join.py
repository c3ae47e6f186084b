import numpy as np
import pandas as pd
import pytest

from pmxreport.data.load import load
from pmxreport.faults import Refusal

MAIN = "ID,TIME,DV,PRED\n2,1,10,11\n1,1,12,10\n2,4,8,10\n3,1,20,18\n"


@pytest.fixture
def join(read, save):
    def joined(main, other, subgroups=(), **entry):
        return read(
            main, time="TIME", subgroups=subgroups, join=[{"file": save("other.csv", other), **entry}]
        )

    return joined


@pytest.mark.parametrize("seed", range(5))
def test_join_by_key_agrees_with_a_left_merge_in_pandas(seed, chapter):
    rng = np.random.default_rng(seed)
    main = pd.DataFrame(
        {"ID": rng.integers(9, size=80), "ARM": rng.choice(list("abc"), 80), "DV": 1, "PRED": 1}
    )
    other = main[["ID", "ARM"]].drop_duplicates().sample(frac=0.7, random_state=seed)
    other["WT"] = rng.random(len(other))
    repeated = other.sample(60, replace=True, random_state=seed)
    table = load(chapter(main, join=[{"file": repeated, "by": ["ID", "ARM"]}]), ["WT"])
    np.testing.assert_array_equal(
        table.numbers("WT"), main.merge(repeated.drop_duplicates(), how="left")["WT"]
    )


def test_records_without_a_row_stay_and_are_counted_under_the_file_s_bare_name(join):
    records = join(MAIN, "id,SEX\n002,M\n1.0,F\n9,F\n,F\n", ["SEX"], by=["ID"])
    grouping = records.endpoints[0].groupings[0]
    assert [grouping.levels[code] for code in grouping.codes] == ["M", "F", "M", "Missing"]
    assert records.remarks[0].startswith("other.csv: 1 record finds no row by ID.")
    assert [each.name for each in records.table.inputs] == ["data", "other.csv"]


def test_missing_keys_do_not_find_each_other(join):
    records = join("ID,TIME,K,DV,PRED\n1,1,,1,1\n1,2,a,1,1\n", "K,G\n,x\na,y\n", ["G"], by=["K"])
    assert records.endpoints[0].groupings[0].levels == ["y", "Missing"]


@pytest.mark.parametrize(
    ("other", "entry", "message"),
    [
        ("SEX\nF\nM\n", {}, "2 records and data has 4.*by"),
        (
            "ID,SEX\n1,F\n2,F\n2,M\n",
            {"by": ["ID"]},
            r"line 4, column SEX: the rows with ID 2 differ \(F and M\)",
        ),
        ("ID,SEX\nA1,F\n", {"by": ["ID"]}, "no record of data finds a row by ID.*ID 2.*ID A1"),
        ("ID,SEX\n2,F\n2,F\n1,F\n3,F\n", {}, "line 3, column ID: the value is 1, but 2 in .*line 3"),
        ("time,SEX\n1,F\n1,F\n4.5,F\n1,F\n", {}, "line 4, column TIME: the value is 4, but 4.5"),
        ("ID,MDV,SEX\n1,0,F\n2,0,F\n", {"by": ["ID"]}, "line 5, .* has no row with ID 3.*without MDV"),
        ("ID,SEX\n1,F\n", {"by": ["ID"], "take": ["SEXX"]}, "other.csv: there is no column SEXX"),
    ],
)
def test_join_that_could_go_wrong_is_refused(other, entry, message, join):
    with pytest.raises(Refusal, match=f"(?s){message}"):
        join(MAIN, other, ["SEX"], **entry)


def test_tables_agree_to_the_digits_that_were_printed(join, sdtab):
    main = sdtab("ID TIME DV PRED", (1, 0, 0, 0), (1, 1234.5678, 0.000123456, 1))
    other = "ID,TIME,MDV,DV\n1,0,1,.\n1,1234.5678,0,0.000123456\n"
    assert join(main, other).endpoints[0].numbers("DV").tolist() == [0.00012346]
    for wrong in (other.replace("1234.5678", "1234.54"), other.replace("0.000123456", "0.000123454")):
        with pytest.raises(Refusal, match=r"the value is .* in .*line 3 \(1 such record\)"):
            join(main, wrong)
    fixed = "TABLE NO.  1\n ID TIME DV PRED\n 1.00 0.00 0.00 0.00\n 1.00 1234.57 0.00 1.00\n"
    assert join(fixed, other).non_observation == 1


def test_whole_numbers_are_not_taken_for_rounded_ones(join):
    ids = "".join(f"{i}\n" for i in range(1, 12_001))
    with pytest.raises(Refusal, match="the value is 12000, but 12001"):
        join("ID,TIME,DV,PRED\n" + ids.replace("\n", ",1,1,1\n"), "ID\n" + ids.replace("12000", "12001"))


def test_subjects_that_are_text_are_compared_as_text(join):
    with pytest.raises(Refusal, match="the value is B, but C"):
        join("ID,TIME,DV,PRED\nA,1,1,1\nB,1,1,1\n", "ID\nA\nC\n")


def test_take_leaves_a_column_of_another_meaning_behind_and_shared_columns_keep_the_main_values(join):
    other = "DV,PRED,SEX\n" + "0.5,0.5,F\n" * 4
    table = join(MAIN, other, ["SEX"], take=["SEX", "PRED"]).table
    assert (table.numbers("DV")[0], table.numbers("PRED")[0]) == (10, 11)


def test_key_may_come_from_an_earlier_join_and_a_fault_is_placed_in_its_own_file(read, save):
    save("sites.csv", "ID,SITE\n1,a\n2,b\n3,a\n")
    save("labs.csv", "Centre,LOQ\nb,9\na,high\n")
    join = [{"file": "sites.csv", "by": "ID"}, {"file": "labs.csv", "by": {"SITE": "Centre"}}]
    assert read(MAIN, join=join, lloq="LOQ", where="SITE == 'b'").endpoints[0].blq.tolist() == [False, True]
    with pytest.raises(Refusal, match=r'labs.csv, line 3, column LOQ: "high"'):
        read(MAIN, join=join, lloq="LOQ")


def test_key_that_five_digits_have_rounded_is_refused(join, sdtab):
    with pytest.raises(Refusal, match="column ROW: 123460 has too few digits"):
        join(
            sdtab("ROW ID TIME MDV DV PRED", (123456, 1, 1, 0, 1, 1)),
            "ROW,SEX\n123456,F\n123460,M\n",
            by=["ROW"],
        )
