import gzip
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from pmxreport.data.formats import files
from pmxreport.faults import Refusal
from pmxreport.params.yaml_file import read_yaml


def table(*sites):
    return "ID,DV,PRED,SITE\n" + "".join(f"{i},2,3,{site}\n" for i, site in enumerate(sites))


def sites(read, data, **keys):
    return read(data, subgroups=["SITE"], **keys).endpoints[0].groupings[0].levels


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_accent_that_first_comes_late_in_a_file_is_read(encoding, read, monkeypatch):
    monkeypatch.setattr(files, "PIECE", 1001)
    content = table(*["Basel"] * 500, "São Paulo", "Basel", "Malmö – Süd").encode(encoding)
    assert sites(read, gzip.compress(content)) == ["Basel", "Malmö – Süd", "São Paulo"]


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("windows-1251", ["Казань", "Москва"]),
        ("shift_jis", ["大阪", "東京"]),
        ("gbk", ["上海", "北京"]),
    ],
)
def test_other_code_page_is_refused_where_it_matters_until_it_is_named(encoding, labels, read):
    content = table(*["A"] * 2000, *labels, *["A"] * 777).encode(encoding)
    with pytest.raises(Refusal, match=r"(?s)line 2002, column SITE.*`encoding: "):
        sites(read, content)
    assert sites(read, content, encoding=encoding) == ["A", *labels]
    assert read(content).table.numbers("DV")[-1] == 2


@pytest.mark.parametrize(
    ("encoding", "labels", "shown"),
    [("windows-1251", ["Ж", "М"], "Æ and Ì"), ("windows-1250", ["Kraków", "Łódź"], "£, ó and Ÿ")],
)
def test_ledger_shows_the_characters_of_a_file_that_passes_for_windows_1252(encoding, labels, shown, read):
    content = table(*labels).encode(encoding)
    assert f"read as Windows-1252, which gives {shown}. If that is wrong" in read(content).remarks[0]
    assert sites(read, content, encoding=encoding) == labels
    assert read(content, encoding=encoding).remarks == []


def test_parameter_file_that_is_taken_for_windows_1252_says_so(save, caplog):
    assert read_yaml(save("p.yml", "unit: µg/L".encode("cp1252"))) == {"unit": "µg/L"}
    assert "p.yml: its text was read as Windows-1252, which gives µ." in caplog.text


def test_lines_in_two_encodings_do_not_make_two_levels_of_one(read):
    with pytest.raises(Refusal, match="line 3, column SITE"):
        sites(read, table("Montréal").encode() + "2,2,3,Montréal\n".encode("cp1252"))


def test_name_that_cannot_be_read_points_to_the_key(read):
    with pytest.raises(Refusal, match=r"(?s)no column Конц.*`encoding: "):
        read("ID,Конц,PRED\n1,2,3\n".encode("cp1251"), observation="Конц")


def test_each_joined_file_has_its_own_encoding_and_a_byte_order_mark_outranks_the_key(read, save):
    save("sites", "ID,SITE\n1,Москва\n".encode("cp1251"))
    join = [{"file": "sites", "by": "ID", "encoding": "cp1251"}]
    assert sites(read, "ID,DV,PRED\n1,2,3\n".encode("utf-16-le"), encoding="utf-16-le", join=join) == [
        "Москва"
    ]
    assert sites(read, table("Köln").encode("utf-8-sig"), encoding="cp1251") == ["Köln"]


@pytest.mark.parametrize("version", [5, 8])
def test_transport_file_from_windows_is_read(version, read, tmp_path):
    frame = pd.DataFrame({"ID": [1, 2], "DV": 2, "PRED": 3, "SITE": ["Basel", "Zxrich"]})
    pyreadstat.write_xport(frame, tmp_path / "x", column_labels={"DV": "xg/L"}, file_format_version=version)
    content = (tmp_path / "x").read_bytes().replace(b"xg/L", b"\xb5g/L")
    assert sites(read, content.replace(b"Zxrich", "Zürich".encode("cp1252"))) == ["Basel", "Zürich"]
    western = read(content.replace(b"Zxrich", "Zürich".encode("cp1252")), subgroups=["SITE"])
    assert "Windows-1252, which gives ü." in western.remarks[0]
    russian = content.replace(b"Zxrich", "Москва".encode("cp1251"))
    assert sites(read, russian, encoding="cp1251") == ["Basel", "Москва"]
    with pytest.raises(Refusal, match=r"(?s)row 2, column SITE.*`encoding: "):
        sites(read, russian)


@pytest.mark.parametrize("recorded", [0, 20, 28, 62], ids=["none", "UTF-8", "ASCII", "Windows-1252"])
def test_sas7bdat_from_windows_is_read_whatever_encoding_it_records(recorded, read):
    content = bytearray(gzip.decompress(Path(__file__).with_name("haven.sas7bdat.gz").read_bytes()))
    content[70] = recorded
    assert sites(read, "Süd".encode("cp1252").join(bytes(content).rsplit(b"010", 2))) == ["Süd", "Missing"]
