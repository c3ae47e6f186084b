"""The PDF's pages: front matter, navigation, and tables that are long or wide."""

import re

import pytest
from fontTools.ttLib import TTFont
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_markdown_cell

from documents.reading import (
    find,
    pages,
    pdf_of,
    pdf_tables,
    rendered,
    squeezed,
    table,
    texts,
    word_part,
    word_tables,
)
from pmxreport.document import layout
from pmxreport.document.blocks import Column, InputFile, Note, Omitted, Row, Table
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.export.parts import ChapterSource, Document, StudyFacts
from pmxreport.params.study import FrontMatter

FRONT = {
    "study": "010",
    "sponsor": "Example Pharma",
    "authors": ["Ana Ruiz", "Li Wei"],
    "version": "1.10",
    "date": "2026-03-31",
    "data_cut": "Interim 2",
    "draft": True,
    "signatures": [{"role": "Author", "name": "Ana Ruiz"}, "Reviewer"],
    "paper": "A4",
}


@pytest.fixture(scope="module")
def files():
    return rendered(
        "# Results\n\n## Long\n\nMany rows.",
        [table("long", rows=130, notes=[Note("A closing note.")])],
        "## Wide\n\nMany columns.",
        [table("wide", columns=15), table("narrow"), table("vast", columns=45)],
        "## Upright again\n\nThe end.",
        **FRONT,
    )


def page_with(files, text):
    """The index of the last page that has the text: the first may be the contents."""
    return max(i for i, page in enumerate(pages(files)) if squeezed(text) in squeezed(page))


def test_the_title_page_has_the_front_matter_as_typed(files):
    facts = "Study 010 Sponsor Example Pharma Authors Ana Ruiz; Li Wei Version 1.10 Date 2026-03-31 Data cut Interim 2"
    for name, text in texts(files).items():
        assert squeezed(f"{facts} Role Name Signature Date Author Ana Ruiz Reviewer") in squeezed(text), name
    assert pdf_of(files).metadata.creation_date.date().isoformat() == "2026-03-31"


def test_every_page_is_numbered_and_marked_as_a_draft(files):
    read = pages(files)
    for number, page in enumerate(read, 1):
        assert f"Page {number} of {len(read)}" in page and "DRAFT" in page


def test_by_default_pages_are_letter_and_not_drafts():
    files = rendered("Text.")
    assert {tuple(page.mediabox[2:]) for page in pdf_of(files).pages} == {(612, 792)}
    assert not any("DRAFT" in text for text in texts(files).values())


def test_bookmarks_agree_with_the_contents(files):
    reader, contents = pdf_of(files), squeezed(pages(files)[1])

    def flat(outline):
        return [each for item in outline for each in (flat(item) if isinstance(item, list) else [item])]

    marks = {each.title: reader.get_destination_page_number(each) for each in flat(reader.outline)}
    assert marks["1.2 Wide"] == marks["Table 2. The wide table"] == page_with(files, "Table 2. The wide")
    assert f"2Thewidetable{marks['1.2 Wide'] + 1}" in contents
    assert len(reader.pages[1]["/Annots"]) >= 8


def test_every_font_is_embedded(files):
    fonts = [
        font.get_object() for page in pdf_of(files).pages for font in page["/Resources"]["/Font"].values()
    ]
    descriptors = [font["/DescendantFonts"][0]["/FontDescriptor"] for font in fonts]
    assert descriptors and all({"/FontFile2", "/FontFile3"} & set(each) for each in descriptors)


def test_a_long_table_goes_on_under_its_number_and_header(files):
    read = pages(files)[page_with(files, "Many rows") : page_with(files, "A closing note") + 1]
    assert len(read) >= 3
    assert all("LevelC0C1" in squeezed(page) for page in read)
    assert ["Table 1 (continued)" in page for page in read] == [False] + [True] * (len(read) - 1)
    assert ["Table 1 continues" in page for page in read] == [True] * (len(read) - 1) + [False]
    assert re.findall(r"Row (\d+)", "".join(read)) == [str(i) for i in range(1, 131)]


def test_wide_tables_are_turned_with_their_heading_and_what_lies_between(files):
    turned = [i for i, page in enumerate(pdf_of(files).pages) if page.mediabox.width > page.mediabox.height]
    assert turned == list(range(page_with(files, "1.2 Wide"), page_with(files, "2044.5") + 1))
    assert page_with(files, "The end") not in turned
    sizes = find(word_part(files["report.docx"]), "//w:pgSz")
    assert [find(each, "@w:w > @w:h and @w:orient = 'landscape'") for each in sizes] == [False, True, False]


def test_a_table_too_wide_even_so_is_split_and_loses_no_cell(files):
    for panels in (pdf_tables(files["report.pdf"])[4:], word_tables(files["report.docx"])[4:]):
        assert len(panels) == 3 and all(panel[2][0] == "Row2" for panel in panels)
        assert [cell for panel in panels for cell in panel[2][1:]] == [f"{2000 + j}.5" for j in range(45)]


def test_an_appendix_whose_exhibits_are_all_omitted_leaves_no_heading():
    heading = new_markdown_cell("# Supporting exhibits on prediction error", metadata={"tags": ["appendix"]})
    assert (
        b"Supporting"
        not in rendered("# Main", heading, [Exhibit(Omitted())], formats=["html"])["report.html"]
    )


@pytest.mark.parametrize("face", ["Regular", "Bold"])
def test_widths_are_those_of_the_font(face):
    font = TTFont(layout.FONT_FOLDER / f"LiberationSans-{face}.ttf")
    for character in [*map(chr, range(32, 127)), "−"]:
        width = font["hmtx"][font.getBestCmap()[ord(character)]][0] / font["head"].unitsPerEm
        assert layout.ems(character, face == "Bold") == pytest.approx(width, abs=0.003), character


WORDS = st.text("Wi 体", max_size=120)


@given(st.lists(st.tuples(WORDS, WORDS, st.integers(0, 10**9), st.booleans()), min_size=1, max_size=30))
def test_panels_fill_the_room_hold_every_column_and_never_break_a_number(drawn):
    heads = [Column(header, numeric and i > 0) for i, (header, _, _, numeric) in enumerate(drawn)]
    cells = [
        f"{number} to {number}" if head.numeric else text
        for head, (_, text, number, _) in zip(heads, drawn, strict=True)
    ]
    panels = layout.panels(Table(name="", title="", columns=heads, rows=[Row(cells)]), 648)
    assert [cell for panel in panels for cell in panel.table.rows[0].cells[1:]] == cells[1:]
    for panel in panels:
        assert sum(panel.widths) == pytest.approx(648)
        for head, cell, width in zip(
            panel.table.columns, panel.table.rows[0].cells, panel.widths, strict=True
        ):
            unbroken = [cell] if head.numeric else layout.broken(cell, width).split()
            assert all(9 * layout.ems(each) <= width - 6 + 1e-9 for each in unbroken)


def test_a_title_of_over_seventy_characters_is_cut_in_the_head_of_a_page():
    whole, longer = (Document("a" * 60 + " " + "b" * more, StudyFacts(), [], [], []) for more in (9, 10))
    assert (whole.running_title, longer.running_title) == (whole.title, "a" * 60 + "…")


@pytest.mark.parametrize(
    ("authors", "files", "facts"),
    [
        (["Ana"], "abcd", [("Author", "Ana"), ("Data", "a, b, c and d")]),
        (["Ana", "Li"], "abcde", [("Authors", "Ana; Li"), ("Data", "a, b, c, d and 1 more")]),
    ],
)
def test_the_title_page_counts_its_authors_and_names_four_data_files(authors, files, facts):
    chapter = ChapterSource("own", None, "own.ipynb", "", [InputFile(name, "") for name in files])
    assert Document("Title", StudyFacts(FrontMatter(authors=authors)), [chapter], [], []).facts == facts
