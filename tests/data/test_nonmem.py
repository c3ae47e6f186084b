import bz2
import gzip
import hashlib
import io
import itertools
import lzma
import zipfile

import numpy as np
import pytest

from pmxreport.data.formats import files
from pmxreport.data.load import load
from pmxreport.data.read import read_file, read_whole
from pmxreport.faults import Refusal
from support import write

FORMATS = {
    "default": (" ", "{:11.4E}"),
    "wide": (" ", "{:23.16E}"),
    "comma": (",", "{:11.4E}"),
    "compact": (",", "{:.6E}"),
    "quoted": (" ", '"{:.4E}"'),
    "tab": ("\t", "{:15.8E}"),
    "fixed": (" ", "{:12.3f}"),
    "general": ("\t", "{:14.7G}"),
}
HEADERS = {  # the title and the labels: at the top, and again after each 900 records
    "default": ("TL", "TL"),
    "ONEHEADER": ("TL", ""),
    "labels again": ("TL", "L"),
    "NOTITLE": ("L", "L"),
    "NOLABEL": ("T", "T"),
    "NOHEADER": ("", ""),
}


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("run/sdtab", content)
    return buffer.getvalue()


@pytest.mark.parametrize(("seed", "form"), list(enumerate(itertools.product(FORMATS, HEADERS))))
def test_random_table_reads_back_in_each_form(seed, form, chapter, monkeypatch):
    monkeypatch.setattr(files, "PIECE", 30_011)  # so that pieces end anywhere
    rng = np.random.default_rng(seed)
    (separator, number), (top, again) = FORMATS[form[0]], HEADERS[form[1]]
    names = ["ID", "DV", "PRED", *(f"X{i}" for i in range(rng.integers(4))), "DV"]
    records = rng.choice([1, 7, 900, 901, 1900])
    values = rng.normal(size=(records, len(names))) * 10.0 ** rng.integers(-3, 5, (records, len(names)))
    if "E" in number:
        values[rng.integers(records), 2] = rng.choice([1.5e-120, -2.25e101])
    values[:, 0], values[:, -1] = np.cumsum(rng.random(records) < 0.2) + 1, values[:, 1]
    cells = [[number.format(value) for value in row] for row in values]
    header = {"T": "TABLE NO.  1", "L": " " + separator.join(f"{name:<11}" for name in names)}
    lines = []
    for i, row in enumerate(cells):
        lines += [header[part] for part in (top if i == 0 else again if i % 900 == 0 else "")]
        lines.append(" " + separator.join(row).replace("E-120", "-120").replace("E+101", "+101"))
    content = (rng.choice(["\n", "\r\n"]).join(lines) + "\n").encode()
    content = [bytes, gzip.compress, bz2.compress, lzma.compress, zipped][rng.integers(5)](content)

    table = load(chapter(content, columns=[] if "L" in top else names), ["X*"])

    for i, name in enumerate(names):
        assert table.numbers(name).tolist() == [float(row[i].strip('"')) for row in cells]
    assert table.inputs[0].sha256 == hashlib.sha256(content).hexdigest()


def test_only_the_columns_in_use_are_kept(chapter, sdtab):
    params = chapter(sdtab("ID CL ETA1 ETA2 WT DV PRED", range(7)), where="WT > 1")
    table = load(params, ["ETA*", "CWRES"])
    assert set(table.columns) == {"ID", "ETA1", "ETA2", "WT", "DV", "PRED"}
    assert table.header == ["ID", "CL", "ETA1", "ETA2", "WT", "DV", "PRED"]


def replicates(sdtab, records, times, paged):
    text = ""
    for replicate in range(times):
        rows = [(i // 10 + 1, i % 10, 0, replicate + 1, 1) for i in range(records)]
        size = 900 if paged else records
        text += "".join(sdtab("ID TIME MDV DV PRED", *rows[i : i + size]) for i in range(0, records, size))
    return text


@pytest.mark.parametrize(
    ("records", "paged"), [(5, False), (20, False), (900, False), (1000, True), (1800, True)]
)
def test_replicates_are_refused_unless_one_is_chosen_or_all_are_stacked(records, paged, sdtab, read, chapter):
    text = replicates(sdtab, records, 3, paged)
    with pytest.raises(Refusal, match=r"(?s)3 blocks.*block: 1"):
        read(text)
    assert read(text, block=2).table.numbers("DV").tolist() == [2] * records
    with pytest.raises(Refusal, match="block is 4, but it holds 3 blocks"):
        read(text, block=4)
    stacked = read_file(chapter(text), "data", ["DV"], "simulations")
    assert (len(stacked), stacked.blocks) == (3 * records, 3)


def test_header_after_900_records_starts_no_block_though_a_reused_id_follows(sdtab, read):
    first = [(i // 10 + 1, i % 10, 0, 1, 1) for i in range(900)]
    second = [(i // 5 + 1, i % 5, 0, 1, 1) for i in range(20)]
    records = read(sdtab("ID TIME MDV DV PRED", *first) + sdtab("ID TIME MDV DV PRED", *second))
    assert len(set(records.endpoints[0].subjects)) == 90 + 4
    assert "94 individuals share 90 values of ID" in records.remarks[0]


def test_tables_with_other_labels_in_one_file_are_blocks(sdtab, read):
    text = sdtab("ID CL", (1, 3)) + sdtab("PRED MDV ID DV", (5, 0, 1, 6), number=2)
    with pytest.raises(Refusal, match="2 blocks of records, with different labels"):
        read(text)
    assert read(text, block=2).table.numbers("DV").tolist() == [6]


def test_overflow_is_refused_only_where_the_value_is_needed(read):
    text = "TABLE NO.  1\n ID MDV WT DV PRED\n 1.0 1.0 ***** 0.0 *****\n 1.0 0.0 70.0 2.0 2.5\n"
    endpoint = read(text, subgroups=["WT"]).endpoints[0]
    assert (endpoint.numbers("PRED").tolist(), endpoint.groupings[0].levels) == ([2.5], ["70"])
    with pytest.raises(Refusal, match=r"(?s)line 4, column PRED.*overflow"):
        read(text.replace("2.5", "*****"))


def test_columns_of_one_name_must_be_equal(sdtab, read):
    with pytest.raises(Refusal, match=r"line 4: two columns are called DV, and they differ \(2 and 3\)"):
        read(sdtab("ID MDV DV DV PRED", (1, 0, 1, 1, 1), (1, 0, 2, 3, 1)))


@pytest.mark.parametrize(("lost", "cause"), [(5, "ends in the middle of a value"), (14, "has 3 values")])
def test_table_of_a_run_that_was_stopped_is_refused(lost, cause, sdtab, read):
    with pytest.raises(Refusal, match=f"line 4: .*{cause}"):
        read(sdtab("ID MDV DV PRED", (1, 0, 150, 140), (1, 0, 250, 240))[:-lost])


def test_columns_must_fit_the_table(sdtab, read):
    bare = sdtab("ID MDV DV PRED", (1, 0, 2, 3)).split("\n", 2)[2]
    with pytest.raises(Refusal, match="List the 4 names"):
        read(bare)
    with pytest.raises(Refusal, match="have 4 values, but columns lists 3"):
        read(bare, columns=["ID", "DV", "PRED"])
    with pytest.raises(Refusal, match="names of its own"):
        read(sdtab("ID MDV DV PRED", (1, 0, 2, 3)), columns=["ID", "MDV", "PRED", "DV"])


def test_ids_that_five_digits_have_merged_are_refused_until_a_join_restores_them(sdtab, read, save):
    text = sdtab("ID MDV DV PRED", (101001, 0, 2, 3), (101002, 0, 4, 5))
    with pytest.raises(Refusal, match=r"(?s)101000 has too few digits.*FORMAT"):
        read(text)
    save("study.csv", "ID,DV\n101001,2\n101002,4\n")
    assert read(text, join=["study.csv"]).endpoints[0].subjects.tolist() == [0, 1]


def test_a_column_of_whole_numbers_keeps_every_digit_when_a_later_piece_has_fractions(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PIECE", 256)
    values = [*range(100), 0.1, 16_777_217, 1e300]  # none of the last three fits 32 bits
    lines = "".join(f" {i:.4E} {value:.9E}\n" for i, value in enumerate(values))
    table = read_whole(write(tmp_path, "tab", f"TABLE NO.  1\n ID X\n{lines}"))
    assert table.numbers("X").tolist() == values
    assert table.numbers("ID").dtype == table.labels("ID").values.dtype == float


@pytest.mark.parametrize(
    "odd", ["  1.2345E-30", "  1.2345-100", "         NaN", " +1.2345E+00", "  1.2345D+00"]
)
def test_later_pieces_in_the_default_format_give_the_floats_that_python_reads(whole, monkeypatch, odd):
    rng = np.random.default_rng(1)
    values = rng.normal(size=2000) * 10.0 ** rng.integers(-14, 24, 2000)
    cells = [f"{value:12.4E}" for value in (*values, 0.0, -0.0)]
    expected = [*map(float, cells)]
    cells[1000], expected[1000] = odd, float(odd.replace("5-1", "5E-1").replace("D", "E"))
    records = "".join(f"{i:12.4E}{cell}\n" for i, cell in enumerate(cells))
    monkeypatch.setattr(files, "PIECE", 1000)
    column = whole(f"TABLE NO.  1\n ID          DV\n{records}").column("DV")
    np.testing.assert_array_equal(column.parsed[0], expected)
    assert column.lines.tolist() == list(range(3, len(cells) + 3))
