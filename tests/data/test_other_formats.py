import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.data.formats import files
from pmxreport.data.measurements import read_measurements
from pmxreport.faults import Refusal

FRAME = pd.DataFrame(
    {"ID": [1, 1, 2], "SITE": ["010", "010", None], "DV": [0.0, 1.234, np.nan], "PRED": [0.5, 2.0, 1e-7]}
)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def rows_of(frame):
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def transport(folder, version):
    pyreadstat.write_xport(FRAME, folder / "x", file_format_version=version)
    return (folder / "x").read_bytes()


SOURCES = {
    "DataFrame": lambda _: FRAME,
    "indexed DataFrame": lambda _: FRAME.set_index("ID"),
    "DataFrame of other types": lambda _: FRAME.astype(
        {"ID": "Int8", "SITE": "category", "DV": "float32", "PRED": object}
    ),
    "Parquet": lambda _: FRAME.to_parquet(),
    "SAS transport 5": lambda folder: transport(folder, 5),
    "SAS transport 8": lambda folder: transport(folder, 8),
    "packed SAS transport": lambda folder: gzip.compress(transport(folder, 5)),
    # FRAME, as write_sas of R's haven wrote it.
    "sas7bdat": lambda _: Path(__file__).with_name("haven.sas7bdat.gz").read_bytes(),
    "workbook": lambda _: saved(workbook(pk=rows_of(FRAME))),
    "workbook with notes": lambda _: saved(
        workbook(
            notes=[["DV", "the observation"]],
            pk=[["Study 12"], [], *([None, *row] for row in rows_of(FRAME))],
        )
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_each_format_gives_the_same_records(source, read, tmp_path):
    endpoint = read(SOURCES[source](tmp_path), subgroups=["SITE"]).endpoints[0]
    np.testing.assert_array_equal(endpoint.numbers("DV"), [0, 1.234, np.nan])
    assert endpoint.numbers("PRED").tolist() == [0.5, 2, 1e-7]
    assert endpoint.subjects.tolist() == [0, 0, 1]
    assert endpoint.groupings[0].levels == ["010", "Missing"]


@pytest.mark.parametrize(
    "source", ["Parquet", "SAS transport 5", "packed SAS transport", "sas7bdat", "workbook"]
)
def test_file_that_was_copied_in_part_is_refused(source, read, tmp_path):
    with pytest.raises(Refusal, match=r"again|whole"):
        read(SOURCES[source](tmp_path)[:-100])


def test_notebook_may_give_dataframes_whose_content_is_hashed_and_frozen():
    def records(frame):
        arms = pd.DataFrame({"ID": [2, 1], "ARM": pd.cut([5, 1], [0, 2, 9]), "MIXED": [1, "a"]})
        variables = {"data": frame, "join": [{"file": arms, "by": "ID"}], "subgroups": ["ARM", "MIXED"]}
        params = Diagnostics.from_notebook(variables | {"observation": "DV", "predictions": ["PRED"]})
        frame["DV"] = 99.0
        return read_measurements(params)

    first, same, other = records(FRAME.copy()), records(FRAME.copy()), records(FRAME.assign(PRED=1.0))
    assert first.table.numbers("DV")[1] == 1.234
    assert [each.levels for each in first.endpoints[0].groupings] == [["(0, 2]", "(2, 9]"], ["1", "a"]]
    assert first.table.inputs == same.table.inputs != other.table.inputs
    assert not any(each.on_disk for each in first.table.inputs)


def test_dates_of_a_dataframe_can_be_filtered_and_durations_are_only_hours(read):
    frame = FRAME.assign(
        DAY=pd.to_datetime(["2024-01-01", "2024-03-01", "2024-03-02"]), TAD=pd.Timedelta(hours=26)
    )
    records = read(frame, where="DAY <= '2024-03-01'", time="TAD")
    assert records.filtered == 1
    assert records.table.numbers("TAD").tolist() == [26, 26, 26]
    with pytest.raises(Refusal, match=r"column TAD: .* is not a number"):
        read(frame, time="TAD", time_unit="days").table.numbers("TAD")


def test_sheets_that_both_fit_must_be_chosen_between(read):
    content = saved(workbook(old=rows_of(FRAME), new=rows_of(FRAME.assign(PRED=7))))
    with pytest.raises(Refusal, match=r"(?s)sheets old and new.*sheet: old"):
        read(content)
    assert (
        read(content, sheet="New").table.numbers("PRED")[0]
        == read(content, sheet=2).table.numbers("PRED")[0]
        == 7
    )
    with pytest.raises(Refusal, match=r"no sheet nev. Did you mean new"):
        read(content, sheet="nev")


def test_workbook_refusal_names_the_sheet_and_row(read):
    with pytest.raises(Refusal, match='sheet pk, row 4, column DV: "lost"'):
        read(saved(workbook(pk=[[], ["ID", "DV", "PRED"], [1, 2, 3], [1, "lost", 3]])))


def test_spreadsheet_error_is_no_missing_value(read):
    with pytest.raises(Refusal, match='row 2, column PRED: "#DIV/0!"'):
        read(saved(workbook(pk=[["ID", "DV", "PRED"], [1, 2, "#DIV/0!"]])))


def test_merged_cell_holds_for_each_of_its_rows(read):
    book = workbook(pk=[["ID", "DV", "PRED"], [1, 2, 3], [None, 4, 5]])
    book["pk"].merge_cells("A2:A3")
    assert read(saved(book)).endpoints[0].subjects.tolist() == [0, 0]


def test_numbers_in_a_workbook_are_not_doubted_among_text_with_decimal_commas(read):
    content = saved(workbook(pk=[["ID", "DV", "PRED"], [1, "2,5", 1.234]]))
    assert [read(content).table.numbers(name)[0] for name in ("DV", "PRED")] == [2.5, 1.234]


def test_cdisc_concentrations_keep_analytes_flags_and_derived_records_apart(read, tmp_path):
    adpc = pd.DataFrame(
        {
            "USUBJID": ["01-701-1015"] * 4,
            "PARAMCD": ["XAN", "XAN", "XAN", "MET"],
            "DTYPE": ["", "COPY", "", ""],
            "BLQFL": ["N", "N", "Y", "N"],
            "AVAL": [5.0, 5.0, 0.0, 2.0],
            "PRED": [4.0] * 4,
        }
    )
    pyreadstat.write_xport(adpc, tmp_path / "adpc.xpt")
    keys = {"subject": "USUBJID", "observation": "AVAL"}
    for remedy, key in [
        ("where: DTYPE", {"where": "DTYPE == ''"}),
        ("blq: BLQFL", {"blq": "BLQFL"}),
        ("endpoint: PARAMCD", {"endpoint": "PARAMCD"}),
    ]:
        with pytest.raises(Refusal, match=remedy):
            read(tmp_path / "adpc.xpt", **keys)
        keys |= key
    endpoints = read(tmp_path / "adpc.xpt", **keys).endpoints
    assert [(each.value, each.blq.tolist()) for each in endpoints] == [
        ("MET", [False]),
        ("XAN", [False, True]),
    ]


def test_input_past_a_limit_is_refused(read, monkeypatch):
    table = "ID,DV,PRED\n" + "1,2,3\n" * 100_000
    book = workbook(pk=rows_of(FRAME))
    book["pk"]["XFD1000000"] = 1
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("a.csv", table)
    monkeypatch.setattr(files, "ALWAYS_UNPACKED", 1000)
    monkeypatch.setattr(files, "MOST_BYTES", 4_000_000)
    monkeypatch.setattr(files, "MOST_RECORDS", 99_999)
    for content, cause in [
        (gzip.compress(table.encode()), "200 times its size"),
        (archive.getvalue(), "200 times its size"),
        (table * 7, "GB"),
        (table, "may have 99,999 records"),
        (b"x" * 3_000_000, "a line is longer"),
        (",".join(f"C{i}" for i in range(6000)) + "\n" + "1," * 5999 + "1\n", "6,000 columns"),
        (saved(book), "reaches to the cell XFD1000000"),
    ]:
        with pytest.raises(Refusal, match=cause):
            read(content)
    with pytest.raises(Refusal, match=r"(?s)PRED has 201 values.*cuts"):
        read(pd.DataFrame({"ID": 1, "DV": 1, "PRED": range(201)}), subgroups=["PRED"])


def test_missing_file_is_refused_with_the_nearest_name(read, save, tmp_path):
    save("sdtab001", "")
    with pytest.raises(Refusal, match=r"params.yml, data: there is no file .*sdtab01. Did you mean sdtab001"):
        read(tmp_path / "sdtab01")
