"""A document that the first release of `fill` wrote. `first-layout.zip` holds it, with its report and a later one."""

import zipfile
from pathlib import Path

import pytest

from fill.writing import (
    body,
    cells,
    edit,
    fill,
    find,
    lines,
    needs_libreoffice,
    paste,
    through_libreoffice,
    turned,
)


@pytest.fixture
def document(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("first-layout.zip")) as stored:
        stored.extractall(tmp_path)
    return tmp_path / "filled.docx"


def test_it_is_up_to_date_with_its_own_report_and_is_not_touched(document, tmp_path):
    before = document.read_bytes()
    assert (fill(document, tmp_path / "first", "--check"), fill(document, tmp_path / "first")) == (0, 0)
    assert document.read_bytes() == before


@pytest.mark.parametrize("saved_elsewhere", [False, pytest.param(True, marks=needs_libreoffice)])
def test_it_takes_the_next_data_cut(document, tmp_path, saved_elsewhere):
    if saved_elsewhere:
        through_libreoffice(document)
    second = tmp_path / "second"
    assert [fill(document, second, *options) for options in (["--check"], [], ["--check"])] == [1, 0, 0]
    assert lines(document)[0] == "It is 41.5%."
    assert [cells(table)[3][2] for table in find(body(document), "w:tbl")] == ["31.5"] * 3
    assert turned(document) == [False, True, False]


@pytest.mark.parametrize("path", ["//w:tbl", "//w:p[.//w:drawing]"])
def test_its_table_or_picture_is_noticed_when_it_is_copied_alone(document, tmp_path, path, capsys):
    edit(document, lambda opened: paste(opened, find(opened.element, path)[:1]))
    assert fill(document, tmp_path / "first", "--check") == 2
    assert "no caption and source line" in capsys.readouterr().err


def test_its_section_break_leaves_the_source_line_when_the_table_is_filled_again(document, tmp_path):
    in_source_line = "w:p[contains(., 'Source')]//w:sectPr"
    assert find(body(document), in_source_line)
    assert fill(document, tmp_path / "second") == 0
    assert not find(body(document), in_source_line) and turned(document) == [False, True, False]
