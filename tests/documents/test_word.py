"""What a medical writer needs of the Word file: fields, repeating headers, and the company's template."""

import io
import zipfile

import docx
import pytest
from docx.enum.section import WD_ORIENTATION
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.shared import Inches, Pt
from PIL import Image

from documents.reading import (
    find,
    rendered,
    table,
    word_part,
)
from pmxreport.document.blocks import Column, Row, Table
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.faults import Refusal

ITEMS = ("# Results\n\nSee [](#grid) in [](#part).\n\n- an item\n\n## Part", [table(rows=30)])


def word(*items, **front):
    return rendered(*items, formats=["docx"], **front)


def assert_whole(content):
    """Whatever the body refers to exists."""
    body, styles = word_part(content), word_part(content, "word/styles.xml")
    numbering = word_part(content, "word/numbering.xml")
    ids = find(styles, "//@w:styleId")
    assert len(ids) == len(set(ids))
    assert set(find(body, "(//w:pStyle | //w:rStyle | //w:tblStyle)/@w:val")) <= set(ids)
    lists = find(numbering, "w:num/@w:numId")
    assert len(lists) == len(set(lists)) and set(find(body, "//w:numId/@w:val")) <= {"0", *lists}
    assert set(find(numbering, "w:num/w:abstractNumId/@w:val")) <= set(find(numbering, "*/@w:abstractNumId"))
    assert not find(numbering, "w:num/following-sibling::w:abstractNum")
    targets = {code.split()[1] for code in find(body, "//w:instrText/text()") if "REF" in code.split()[0]}
    assert targets | set(find(body, "//@w:anchor")) <= set(find(body, "//w:bookmarkStart/@w:name"))


def test_captions_and_cross_references_are_fields():
    content = word(*ITEMS)["report.docx"]
    assert_whole(content)
    body = word_part(content)
    [caption] = find(body, "//w:p[w:pPr/w:pStyle/@w:val='Caption']")
    assert find(caption, "w:r/w:instrText/text()") == [r" SEQ Table \* ARABIC "]
    [of_table], [of_part] = find(caption, "*/@w:name"), find(body, "//w:p[w:r/w:t='Part']/*/@w:name")
    assert find(body, "//w:p[w:r/w:t[starts-with(., 'See')]]//w:instrText/text()") == [
        rf" REF {of_table} \h ",
        rf" REF {of_part} \r \h ",
    ]


def test_the_header_row_repeats_and_no_row_splits():
    rows = find(word_part(word(*ITEMS)["tables/own-grid.docx"]), "//w:tr")
    assert [bool(find(row, "w:trPr/w:tblHeader")) for row in rows] == [True] + [False] * 30
    assert all(find(row, "w:trPr/w:cantSplit") for row in rows)


def test_a_page_never_ends_inside_a_short_group():
    group = [Row(["Group"], "heading"), *[Row(["Level"])] * 4]
    block = Table(name="groups", title="Groups", columns=[Column("Level")], rows=group * 3)
    rows = find(word_part(word([Exhibit(block)])["tables/own-groups.docx"]), "//w:tr")
    assert [i for i, row in enumerate(rows) if not find(row, ".//w:keepNext")] == [5, 10]


def test_a_control_character_in_a_label_does_not_spoil_the_file():
    assert "a\ufffdb" in "".join(
        find(word_part(word([table(title="a\x1ab")])["report.docx"]), "//w:t/text()")
    )


@pytest.fixture
def template():
    """As from a German Word, with a cover section, a logo, a turned last section and its author's traces."""
    made, logo = docx.Document(), io.BytesIO()
    Image.new("RGB", (40, 20), "blue").save(logo, "png")
    made.styles["Heading 1"].font.name = "Georgia"
    made.styles["Heading 1"].element.styleId = "berschrift1"
    made.styles.add_style("Table Text", WD_STYLE_TYPE.PARAGRAPH).font.size = Pt(12)
    cover = made.sections[0]
    cover.different_first_page_header_footer = True
    cover.header.paragraphs[0].add_run("Example Pharma").add_picture(logo)
    made.add_paragraph("Replace this text")
    made.add_section().left_margin = Inches(1.5)
    last = made.add_section()
    last.orientation, last.page_width, last.page_height = WD_ORIENTATION.LANDSCAPE, Inches(11), Inches(8.5)
    made.core_properties.last_modified_by = "jdoe"
    settings = made.part.part_related_by(RELATIONSHIP_TYPE.SETTINGS)
    settings.relate_to(
        "file:///C:/Users/jdoe/a.dotx", f"{RELATIONSHIP_TYPE.SETTINGS[:-8]}attachedTemplate", True
    )
    return made


@pytest.mark.parametrize("name", ["house.docx", "house.dotx"])
def test_a_template_gives_styles_page_and_header_but_not_its_text_or_author(template, tmp_path, name):
    if name.endswith(".dotx"):
        template.part._content_type = template.part.content_type.replace("document.main", "template.main")
    template.save(tmp_path / name)
    content = word(*ITEMS, folder=tmp_path, word_template=name, draft=True)["report.docx"]
    assert_whole(content)
    report = docx.Document(io.BytesIO(content))
    section = report.sections[0]
    assert [each.text for each in section.header.paragraphs] == ["DRAFT", "Example Pharma"]
    assert find(word_part(content), "//w:pPr[w:pStyle/@w:val='TOCHeading']//w:numId/@w:val") == ["0", "0"]
    assert section.first_page_header.paragraphs[0].text == "DRAFT"
    assert [each.style.font.name for each in report.paragraphs if each.text == "Results"][-1] == "Georgia"
    assert report.tables[0].cell(1, 1).paragraphs[0].style.font.size == Pt(12)
    assert sum(column.width for column in report.tables[0].columns) == pytest.approx(
        Inches(8.5 - 1.5 - 1.25), rel=1e-3
    )
    package = zipfile.ZipFile(io.BytesIO(content))
    assert any(each.endswith(".png") for each in package.namelist())
    assert not [
        each
        for each in package.namelist()
        if b"jdoe" in package.read(each) or b"Replace this" in package.read(each)
    ]


def test_larger_table_text_turns_a_table_sooner(template, tmp_path):
    template.sections[1].left_margin = template.sections[1].right_margin = Inches(1)
    template.save(tmp_path / "house.docx")
    for front, turned in (({}, False), ({"word_template": "house.docx"}, True)):
        content = word([table(columns=11)], folder=tmp_path, **front)["tables/own-grid.docx"]
        assert bool(find(word_part(content), "//w:pgSz[@w:w > @w:h]")) == turned


def test_a_file_that_is_no_template_is_refused(tmp_path):
    (tmp_path / "house.docx").write_bytes(b"\xd0\xcf\x11\xe0 an old or locked Word file")
    with pytest.raises(Refusal, match=r"(?s)word_template: house.docx cannot be read.*save it as"):
        word("Text.", folder=tmp_path, word_template="house.docx")


def test_the_contents_are_links_with_no_blank_or_guessed_page_number_until_word_updates_them():
    content = word(*ITEMS)["report.docx"]
    entries = find(word_part(content), "//w:p[w:pPr/w:pStyle[@w:val='TOC2' or @w:val='TableofFigures']]")
    assert find(entries[0], "w:hyperlink//w:t/text()") == ["1.1", "Part"]
    assert find(entries[-1], "w:hyperlink//w:t/text()") == ["Table 1. The grid table"]
    assert not find(entries[-1], ".//w:tab")
    assert find(word_part(content, "word/settings.xml"), "w:updateFields/@w:val") == ["true"]
    leaders = find(word_part(content, "word/styles.xml"), "w:style[.//w:tab/@w:leader='dot']/@w:styleId")
    assert leaders == ["TOC1", "TOC2", "TableofFigures"]


def test_a_tables_alt_text_is_cut_at_250_characters():
    files = rendered([table(title="x" * 300)], formats=["docx"])
    assert find(word_part(files["report.docx"]), "//w:tblCaption/@w:val") == [f"Table 1. {'x' * 241}"]
