import datetime
import io

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from pmxreport.data.where import passes
from pmxreport.faults import Refusal

DAYS = pd.to_datetime(["2024-01-05", "2023-12-31", "2023-02-28", None, "1999-11-01"])


@pytest.fixture
def kept(whole):
    """The rows that pass a filter, of a file's content or of a column D."""

    def rows(cells, expression):
        content = "N;D\n" + "".join(f"1;{cell}\n" for cell in cells) if isinstance(cells, list) else cells
        return passes(whole(content), expression, "where").nonzero()[0].tolist()

    return rows


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d%b%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%d.%m.%Y", "%m/%d/%Y"),
        *("%m/%d/%y", "%Y-%m-%dT23:59", "%d%b%Y:08:00:00", "%m/%d/%Y 1:30 PM", "%Y-%m-%d 23:30:00.5-05:00"),
    ],
)
def test_dates_are_compared_as_dates_however_they_are_spelt(spelling, kept):
    cells = DAYS.strftime(spelling).fillna("NA").tolist()
    for day in ("'2023-12-31'", "'31DEC2023'", "'31/12/2023'", "2023-12-31"):
        assert kept(cells, f"D <= {day}") == [1, 2, 4]
        assert kept(cells, f"{day} < D") == [0]
        assert kept(cells, f"D != {day}") == [0, 2, 3, 4]
    assert kept(cells, "D in ['5 Jan 2024', '1999-11-1']") == [0, 4]
    assert kept(cells, "'2023' <= D < '2023-12'") == [2]


def test_typed_dates_are_compared_as_dates(kept, tmp_path):
    frame = pd.DataFrame({"D": DAYS.date, "T": DAYS + pd.to_timedelta([0, 20, 1, 1, 1], "h")})
    pyreadstat.write_xport(frame, tmp_path / "x", variable_format={"D": "DATE9.", "T": "DATETIME20."})
    frame.assign(N=1).to_excel(book := io.BytesIO(), index=False, engine="openpyxl")
    for content in (frame.to_parquet(), book.getvalue(), (tmp_path / "x").read_bytes()):
        assert kept(content, "D <= '31DEC2023'") == kept(content, "T <= '31DEC2023'") == [1, 2, 4]
        assert kept(content, "'2023-12-31 19:00' < T < '2024-01-05 06:00'") == [0, 1]
        assert kept(content, "D == T") == [0, 1, 2, 4]
    assert kept((tmp_path / "x").read_bytes(), "D == 23375") == [1]  # days from 1960


def test_open_order_of_day_and_month_is_no_fault_where_it_decides_nothing(kept):
    assert kept(["01/02/2023", "03/04/2024"], "D < '2024-01-01'") == [0]
    assert kept(["01/02/2023", "01/03/2023", "25/01/2023"], "D <= '01/02/2023'") == [0, 2]


def test_columns_of_dates_are_compared_by_the_day_and_zones_only_if_both_have_one(kept):
    assert kept("A,B\n02JAN2024,2024-01-02T08:00\n01FEB2024,2024-01-03T08:00\n", "A <= B") == [0]
    assert kept(["2024-01-01T00:30+01:00", "2024-01-01T00:30Z"], "D < '2024-01-01T00:00Z'") == [0]


def test_ids_that_look_like_dates_are_found_by_their_spelling(kept):
    assert kept(["01-02-03", "01-45-77", "02-01-03"], "D == '01-02-03'") == [0]
    assert kept(["12AB01", "12ABC01", "13ABC01"], "D != '14ABC01'") == [0, 1, 2]


@pytest.mark.parametrize(
    ("cells", "expression", "message"),
    [
        (
            ["01/02/2023", "03/09/2023"],
            "D < '2023-06-30'",
            'line 3, column D: "03/09/2023" could have the day',
        ),
        (["2023-03-01"], "D < '01/06/2023'", "where: for D, '01/06/2023' could have the day"),
        (["13/01/2023", "01/14/2023"], "D < '2024-01-01'", "line 3, .* cannot be read as a date"),
        (["01MAI2023", "01JAN2023"], "D < '01DEZ2023'", '"01MAI2023" cannot be read as a date'),
        (["01JAN35"], "D < '2024-01-01'", "cannot be read as a date"),
        (["2023-01-01"], "D < '2023-02-30'", "which is no date"),
        (["2023-01-01"], "D < 'spring'", "which is no date"),
        (
            ["2023-11", "2023-12", "2023-12-01"],
            "D < '2023-12-15'",
            'line 3, column D: "2023-12" is not exact',
        ),
        (["2023-12-15"], "D > '2023-12-15 08:00'", "not exact"),
        (["45000"], "D < 2023-12-31", "stands where a number"),
    ],
)
def test_comparison_of_dates_that_cannot_be_settled_is_refused(cells, expression, message, kept):
    with pytest.raises(Refusal, match=message):
        kept(cells, expression)


def test_clock_times_in_a_filter_are_compared_as_times(kept):
    assert kept(["9:15", "10:00", "", "1:00 PM"], "D > '9:30'") == [1, 3]


def times(read, rows, names="ID,TIME", **keys):
    text = f"{names},DV,PRED\n" + "".join(f"{row},1,1\n" for row in rows.split())
    return read(text, time="TIME", **keys).table.numbers("TIME").tolist()


def test_elapsed_clock_times_are_hours(read):
    assert times(read, "1,0:30 1,1:30:00 1,26:15 2,12 2,0:00:36") == pytest.approx(
        [0.5, 1.5, 26.25, 12, 0.01]
    )
    book = openpyxl.Workbook()
    for time in ("TIME", datetime.time(1, 30), datetime.timedelta(hours=26, minutes=15)):
        book.active.append([time, *(["ID", "DV", "PRED"] if time == "TIME" else [1, 1, 1])])
    book.save(content := io.BytesIO())
    assert read(content.getvalue(), time="TIME").table.numbers("TIME").tolist() == [1.5, 26.25]


@pytest.mark.parametrize(
    ("rows", "keys"),
    [
        ("1,08:00 1,20:00 1,08:00", {}),
        ("1,08:00,2024-01-01 1,09:00,2024-01-02", {"names": "ID,TIME,DATE"}),
        ("1,08:00,01/02/2024,5 1,09:00,02/02/2024,0", {"names": "ID,TIME,DATE,AMT"}),
        ("1,0:30 1,1:30", {"time_unit": "min"}),
    ],
)
def test_clock_times_whose_day_origin_or_unit_is_open_are_refused(rows, keys, read):
    with pytest.raises(Refusal, match=r"(?s)line 2, column TIME.*elapsed time as a number"):
        times(read, rows, **keys)


def test_titre_is_no_clock_time(read):
    with pytest.raises(Refusal, match='"1:40" is not a number'):
        read("ID,TIME,DV,PRED\n1,0:30,1:40,2\n", time="TIME").table.numbers("DV")


@pytest.mark.parametrize("by", [[], ["ID", "TIME"]])
@pytest.mark.parametrize("days", [("12/31/2023", "01/01/2024"), ("1", "2")])
def test_data_set_with_dates_and_clock_times_joins_the_table_of_hours_made_from_it(
    by, days, read, save, sdtab
):
    a, b = days
    rows = [
        f"1,{a},20:00,5,70",
        f"1,{a},20:20,0,70",
        f"1,{b},8:30,0,71",
        f"2,{b},9:00,5,80",
        f"2,{b},10:00,0,81",
    ]
    save("set.csv", "\n".join(["ID,DATE,TIME,AMT,WT", *rows]))
    hours = [(1, 0), (1, 0.33), (1, 12.5), (2, 0), (2, 1)]
    keys = {"time": "TIME", "join": [{"file": "set.csv", "by": by}], "subgroups": ["WT"]}
    records = read(sdtab("ID TIME DV PRED", *((*row, 1, 1) for row in hours)), **keys)
    assert records.table.numbers("WT").tolist() == [70, 70, 71, 80, 81]
    wrong = keys | {"join": ["set.csv"]}
    with pytest.raises(Refusal, match=r"belong together"):
        read(sdtab("ID TIME DV PRED", *((i, 2 * time, 1, 1) for i, time in hours)), **wrong)


def test_time_of_day_in_a_joined_file_is_not_taken_for_the_tables_hours(read, save):
    save("set.csv", "ID,TIME,WT\n1,8:00,70\n1,16:00,71\n")
    keys = {"time": "TIME", "join": [{"file": "set.csv", "by": ["ID", "TIME"]}], "subgroups": ["WT"]}
    with pytest.raises(Refusal, match="no record of data finds a row"):
        read("ID,TIME,DV,PRED\n1,0,1,1\n1,8,1,1\n", **keys)
    assert read("ID,TIME,DV,PRED\n1,16:00,1,1\n", **keys).table.numbers("WT").tolist() == [71]
