"""Each threshold by which a file is read in one way or another, or refused, from both sides."""

import gzip
import io
import zipfile

import openpyxl
import pandas as pd
import pytest

from pmxreport.data.where import passes
from pmxreport.faults import Refusal


def table(*rows, names="ID,DV,PRED"):
    return "\n".join([names, *rows, ""])


def test_numbers_of_more_than_15_digits_are_labels(whole):
    assert whole(table("9,1", f"{10**14},1", names="X,Y")).labels("X").numeric
    assert not whole(table("9,1", f"{10**15},1", names="X,Y")).labels("X").numeric


def test_five_digits_tell_ids_apart_up_to_100000(read, sdtab):
    assert read(sdtab("ID MDV DV PRED", (100_000, 0, 2, 3))).endpoints
    with pytest.raises(Refusal, match="too few digits"):
        read(sdtab("ID MDV DV PRED", (100_010, 0, 2, 3)))


def test_a_spreadsheet_rounds_ids_from_twelve_digits(read):
    assert read(table("9.90101E+10,2,3")).endpoints
    with pytest.raises(Refusal, match="too few digits"):
        read(table("1.00101E+11,2,3"))


def test_joined_values_agree_within_half_of_the_last_digit(read, save):
    assert read(table("1,2.3,3"), join=[save("set", table("1,2.349,3")).name]).endpoints
    with pytest.raises(Refusal, match=r"the value is 2\.3, but 2\.351"):
        read(table("1,2.3,3"), join=[save("set", table("1,2.351,3")).name])


def test_two_digits_are_a_year_from_1950_to_2029(whole):
    dates = whole(table("1,01JAN29", "1,01JAN50", "1,01JAN68", names="N,D"))
    assert passes(dates, "D in ['2029-01-01', '1950-01-01', '1968-01-01']", "where").all()
    for year in (30, 49):
        with pytest.raises(Refusal, match="cannot be read as a date"):
            passes(whole(table(f"1,01JAN{year}", names="N,D")), "D < '2024-01-01'", "where")


def test_a_column_is_of_dates_if_more_than_half_of_its_values_are(whole):
    def column(dates):
        cells = [f"2024-01-{day + 1:02}" for day in range(dates)] + [f"visit {i}" for i in range(10)]
        return whole(table(*(f"1,{cell}" for cell in cells), names="N,D"))

    assert passes(column(10), "D < 'v'", "where").sum() == 10
    with pytest.raises(Refusal, match="cannot be read as a date"):
        passes(column(11), "D < 'v'", "where")


@pytest.mark.parametrize(
    ("elapsed", "of_day"), [(("4:59", "1:00"), ("5:00", "1:00")), (("24:01", "1:00"), ("24:00", "1:00"))]
)
def test_times_that_run_back_are_times_of_day_if_they_start_between_5_and_24(elapsed, of_day, read):
    def hours(times):
        text = table(*(f"1,{time},1,1" for time in times), names="ID,TIME,DV,PRED")
        return read(text, time="TIME").table.numbers("TIME")

    assert hours(elapsed)[1] == 1
    with pytest.raises(Refusal, match="times of day"):
        hours(of_day)


def test_names_are_found_within_100_rows(read):
    assert read("a note\n" * 99 + table("1,2,3")).endpoints
    with pytest.raises(Refusal):
        read("a note\n" * 100 + table("1,2,3"))


def test_a_decimal_comma_is_looked_for_in_200_rows(whole):
    assert whole("A;B\n" + "1;2\n" * 198 + "1;2,5\n").numbers("B")[-1] == 2.5
    with pytest.raises(Refusal, match="one mark for decimals"):
        whole("A;B\n" + "1;2\n" * 199 + "1;2,5\n").numbers("B")


def test_a_row_of_units_has_two_words_above_numbers(whole):
    assert len(whole(table("A,,low", "B,2,3"))) == 2
    with pytest.raises(Refusal, match="row of units"):
        whole(table("A,mg/L,mg/L", "B,2,3"))


def test_total_is_a_label_after_two_others_and_a_sum_after_three(whole):
    assert len(whole(table("A,1,1", "B,1,1", "Total,2,2"))) == 3
    with pytest.raises(Refusal, match="sums up"):
        whole(table("A,1,1", "B,1,1", "C,1,1", "Total,3,3"))


def test_text_may_start_with_up_to_eight_null_bytes(whole):
    assert len(whole(table("A" + "\0" * 8 + ",2,3"))) == 1
    with pytest.raises(Refusal, match="this is not text"):
        whole(table("A" + "\0" * 9 + ",2,3"))


def test_typed_whole_numbers_of_eight_digits_may_be_dates_and_stay_as_written(whole):
    found = whole(pd.DataFrame({"A": [9_999_999], "B": [10_000_000]}).to_parquet())
    assert [found.column(name).written for name in "AB"] == [False, True]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for names in sheets:
        sheet = book.create_sheet()
        sheet.append(names)
        sheet.append(list(range(1, len(names) + 1)))
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_another_sheet_could_hold_the_records_if_it_has_three_of_the_columns(read):
    main = ["ID", "DV", "PRED", "TIME"]
    assert read(workbook(main, ["ID", "DV"]), time="TIME").endpoints
    with pytest.raises(Refusal, match="could each hold"):
        read(workbook(main, ["ID", "DV", "PRED"]), time="TIME")


def test_a_sheet_may_span_50_million_cells(whole):
    def reaching(corner):
        with (
            zipfile.ZipFile(io.BytesIO(workbook(["A", "B"]))) as book,
            zipfile.ZipFile(content := io.BytesIO(), "w") as copy,
        ):
            for name in book.namelist():
                copy.writestr(name, book.read(name).replace(b'ref="A1:B2"', b'ref="A1:' + corner + b'"'))
        return content.getvalue()

    assert len(whole(reaching(b"AX1000000"))) == 1  # AX is the 50th column
    with pytest.raises(Refusal, match="may span"):
        whole(reaching(b"AX1000001"))


def test_a_table_may_have_5000_columns(read):
    def wide(columns):
        return table(
            ",".join("1" * columns), names="ID,DV,PRED," + ",".join(f"X{i}" for i in range(columns - 3))
        )

    assert read(wide(5000)).endpoints
    with pytest.raises(Refusal, match="5,001 columns"):
        read(wide(5001))


def test_a_file_may_unpack_to_20_mb_however_small_it_is(whole):
    def packed(size):
        return gzip.compress((b"A,B\n" + (b"1," + b"x" * 997 + b"\n") * 20_001)[:size], compresslevel=6)

    assert len(whole(packed(20_000_000))) == 20_000
    with pytest.raises(Refusal, match="200 times its size"):
        whole(packed(20_000_001))
