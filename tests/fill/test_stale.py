"""A check never passes a number that `fill` can no longer keep up to date."""

import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.ns import nsdecls, qn

from fill.writing import (
    TRACKED,
    edit,
    figure,
    fill,
    find,
    grid,
    lines,
    needs_libreoffice,
    p,
    paste,
    report,
    risks,
    through_libreoffice,
    written,
    xml,
)

ELSEWHERE = pytest.mark.parametrize("saved_elsewhere", [False, pytest.param(True, marks=needs_libreoffice)])
MARK = "{{os-risks: risk; F}}"


@pytest.fixture
def study(tmp_path):
    return report(tmp_path / "os", risks(), figure())


@pytest.fixture
def document(tmp_path, study):
    path = written(tmp_path / "a.docx", "{{os-risks}}", "{{os-square}}", MARK)
    assert fill(path, study) == 0
    return path


def copy_the_table(opened):
    paste(opened, find(opened.element, "//w:tbl"))


def copy_the_picture(opened):
    paste(opened, find(opened.element, "//w:p[.//w:drawing]"))


def copy_all_but_the_source_line(opened):
    paste(opened, opened.element.body[:4])


def delete_the_caption_and_the_source_line(opened):
    del opened.element.body[4], opened.element.body[0]


@ELSEWHERE
@pytest.mark.parametrize(
    "change",
    [copy_the_table, copy_the_picture, copy_all_but_the_source_line, delete_the_caption_and_the_source_line],
)
def test_a_table_or_figure_outside_an_exhibit_is_refused(document, study, change, saved_elsewhere, capsys):
    edit(document, change)
    if saved_elsewhere:
        through_libreoffice(document)
    assert fill(document, study, "--check") == 2
    error = capsys.readouterr().err
    assert "1 mark cannot" in error and "no caption and source line" in error


def test_a_copied_figure_is_known_under_the_writers_alt_text(document, study):
    edit(document, copy_the_picture)
    edit(document, lambda opened: find(opened.element, "//wp:docPr")[-1].set("descr", "My own words"))
    assert fill(document, study, "--check") == 2


def test_a_copy_without_its_caption_does_not_swallow_the_text_above_it(tmp_path, study, capsys):
    document = written(tmp_path / "a.docx", "{{os-risks}}", "My own words.")
    assert fill(document, study) == 0
    edit(document, lambda opened: paste(opened, opened.element.body[2:5]))
    assert fill(document, study, "--overwrite") == 2
    assert "caption that belongs" in capsys.readouterr().err and "My own words." in lines(document)


def test_a_copy_becomes_the_writers_own_with_another_style_and_other_alt_text(document, study):
    edit(document, copy_the_table)
    edit(document, lambda opened: setattr(opened.tables[1], "style", "Table Grid"))
    assert fill(document, study, "--check") == 2
    edit(document, lambda opened: find(opened.element, "//w:tblCaption")[1].set(qn("w:val"), "Interim"))
    assert fill(document, study, "--check") == 0


def test_the_writers_own_table_may_have_our_style(document, study):
    def add(opened):
        paste(opened, xml(grid(p("Visit"), p("Day"))))
        opened.tables[1].style = "Report Table"

    edit(document, add)
    assert fill(document, study, "--check") == 0


def test_an_exhibit_whose_deletion_is_tracked_is_gone(document, study):
    def delete(opened):
        for run in [run for block in opened.element.body[:8] for run in find(block, ".//w:r")]:
            run.addprevious(deletion := xml(f'<w:del w:id="1" {TRACKED}/>')[0])
            deletion.append(run)
            for node in find(run, "w:t"):
                node.tag = qn("w:delText")

    edit(document, delete)
    assert lines(document) == ["28.5"] and fill(document, study, "--check") == 0


@needs_libreoffice
def test_a_number_whose_field_libreoffice_has_turned_into_text_is_refused(tmp_path, study, capsys):
    control = f"<w:sdt><w:sdtPr/><w:sdtContent>{p('It is ', MARK)}</w:sdtContent></w:sdt>"
    document = written(tmp_path / "a.docx", MARK, control, "The end.")
    assert fill(document, study) == 0
    through_libreoffice(document)
    assert fill(document, study, "--check") == 2
    assert "type its mark again outside the control" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("typed", "status"), [(MARK, 2), ("os−risks: risk; F", 2), ("{{os-risk: n}}", 2), ("{{x}}: a-b", 0)]
)
def test_a_mark_in_an_equation_is_refused(document, study, capsys, typed, status):
    runs = "".join(f"<m:r><m:t>{sign}</m:t></m:r>" for sign in f"R={typed}")
    edit(document, lambda opened: paste(opened, xml(f"<w:p><m:oMath {nsdecls('m')}>{runs}</m:oMath></w:p>")))
    assert fill(document, study, "--check") == status
    assert ("In an equation" in capsys.readouterr().err) == (status == 2)


@pytest.mark.parametrize(
    ("kind", "content_type"),
    [
        (RELATIONSHIP_TYPE.CHART, CONTENT_TYPE.DML_CHART),
        (RELATIONSHIP_TYPE.DIAGRAM_DATA, CONTENT_TYPE.DML_DIAGRAM_DATA),
    ],
    ids=["chart", "diagram"],
)
def test_a_mark_in_a_chart_or_a_diagram_is_refused(document, study, capsys, kind, content_type):
    def add(opened):
        content = f"<a:txBody {nsdecls('a')}><a:p><a:r><a:t>{MARK}</a:t></a:r></a:p></a:txBody>".encode()
        opened.part.relate_to(
            Part(PackURI("/word/drawn.xml"), content_type, content, opened.part.package), kind
        )

    edit(document, add)
    assert fill(document, study, "--check") == 2
    assert "Move it to the text beside it" in capsys.readouterr().err
