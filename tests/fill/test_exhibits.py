"""Exhibits in a writer's document: their numbering and pages, and what happens to edits."""

import copy
import io
import time

import docx
import pandas as pd
import pytest
from PIL import Image

import pmxreport as pmx
from fill.writing import (
    TRACKED,
    body,
    bookmarked,
    cells,
    edit,
    figure,
    fill,
    find,
    grid,
    lines,
    needs_libreoffice,
    p,
    paste,
    r,
    report,
    retype,
    risks,
    simple_field,
    text,
    through_libreoffice,
    turned,
    written,
    xml,
)

WIDE = {"more_columns": 8}


@pytest.fixture
def first(tmp_path):
    return report(tmp_path / "first", risks(), figure())


@pytest.fixture
def second(tmp_path):
    return report(tmp_path / "second", risks(0.315), figure("blue"))


@pytest.fixture
def document(tmp_path, first):
    path = written(
        tmp_path / "a.docx", "{{os-square}}", "It is {{os-risks: risk; M}}%.", "{{os-risks}}", "The end."
    )
    assert fill(path, first) == 0
    return path


def test_captions_follow_the_documents_own_word_style_and_numbering_by_chapter(tmp_path, first):
    label = r("Tabelle ") + simple_field(r"STYLEREF 1 \s", "1") + "<w:r><w:noBreakHyphen/></w:r>"
    own = p(label + simple_field(r"SEQ Tabelle \* ARABIC \s 1", "1"), " – Besuche", style="Subtitle")
    heading, mark = p("Kapitel", style="Heading1"), "{{os-risks}}"
    document = written(tmp_path / "a.docx", heading, own, mark, heading, mark, mark)
    assert fill(document, first) == 0
    captions = find(body(document), "w:p[w:pPr/w:pStyle/@w:val = 'Subtitle']")[1:]
    assert [text(each) for each in captions] == [
        f"Tabelle {n} – Observed risk" for n in ("1-2", "2-1", "2-2")
    ]
    assert find(captions[0], ".//w:instrText/text()") == [r" STYLEREF 1 \s ", r" SEQ Tabelle \* ARABIC \s 1 "]
    names = find(body(document), "//w:bookmarkStart/@w:name")
    assert len(names) == len(set(names)) == 3


def test_a_wide_table_and_its_heading_get_a_landscape_section_and_page_numbers_run_on(tmp_path):
    document = written(
        tmp_path / "a.docx", "Before.", p("Risk", style="Heading2"), "{{os-risks}}", "After.", header="H"
    )

    def start_at_five(opened):
        opened.sections[0].different_first_page_header_footer = True
        opened.sections[0]._sectPr.extend(xml('<w:pgNumType w:start="5"/>'))

    edit(document, start_at_five)
    for i, risk in enumerate([0.285, 0.315]):
        assert fill(document, report(tmp_path / str(i), risks(risk, **WIDE))) == 0
        assert turned(document) == [False, True, False]
        sections = docx.Document(document).sections
        assert next(sections[1].iter_inner_content()).text == "Risk"
        assert [each.header.paragraphs[0].text for each in sections] == ["H"] * 3
        assert [len(find(each._sectPr, "w:titlePg | w:pgNumType/@w:start")) for each in sections] == [2, 0, 0]
        assert len(find(body(document), "w:tbl")) == 1


@pytest.mark.parametrize(
    ("blocks", "expected"),
    [
        (["{{os-risks}}"], [True]),
        (["Text.", "{{os-risks}}", "", "{{os-risks}}", ""], [False, True, True]),
        (["{{os-risks}}", "{{os-risks}}", "Text."], [True, True, False]),
        ([grid(p("{{os-risks}}"))], [False]),
    ],
)
def test_turning_leaves_no_empty_page(tmp_path, blocks, expected):
    assert (
        fill(document := written(tmp_path / "a.docx", *blocks), report(tmp_path / "os", risks(**WIDE))) == 0
    )
    assert turned(document) == expected


def test_an_exhibit_in_a_cell_fits_the_cell(tmp_path, first, second):
    document = written(tmp_path / "a.docx", grid(p("{{os-square}}"), p("{{os-risks}}")))
    assert (fill(document, first), fill(document, second)) == (0, 0)
    [table] = find(body(document), "//w:tc/w:tbl")
    assert sum(map(int, find(table, "w:tblGrid/*/@w:w"))) < 4000 and cells(table)[3][2] == "31.5"


@pytest.mark.parametrize("saved_elsewhere", [False, pytest.param(True, marks=needs_libreoffice)])
def test_a_table_may_grow_wide_and_continue_and_shrink_again(document, tmp_path, second, saved_elsewhere):
    pieces = risks(**WIDE), risks(levels=["X"], title="Observed risk (continued)", **WIDE)
    assert fill(document, long := report(tmp_path / "long", *pieces, figure())) == 0
    if saved_elsewhere:
        through_libreoffice(document)
    assert [line for line in lines(document) if line.startswith("Table")] == [
        "Table 1. Observed risk",
        "Table 1. Observed risk (continued)",
    ]
    assert (fill(document, long, "--check"), fill(document, second)) == (0, 0)
    assert len(find(body(document), "w:tbl")) == 1 and lines(document)[-1] == "The end."
    assert turned(document) == [False, True, False]


@pytest.mark.parametrize(
    ("levels", "home"),
    [
        ("FM", "31.5"),
        ("FMX", "31.5"),
        ("MF", "41.5"),
        ("XM", "Table 1. Risk by then"),
        ("FF", "Table 1. Risk by then"),
    ],
)
def test_comments_and_bookmarks_stay_with_their_row_or_else_go_to_the_caption(
    document, tmp_path, levels, home
):
    def annotate(opened):
        opened.add_comment(opened.tables[0].cell(3, 2).paragraphs[0].runs, "So high?")
        find(opened.element, "//w:p[w:r/w:t = 'It is ']")[0].clear()
        [caption] = find(opened.element, "//w:p[w:r/w:t = 'Observed risk']")
        start, end = xml(bookmarked(900, "_Toc9", ""))
        caption.insert(1, start)
        caption.append(end)

    edit(document, annotate)
    assert fill(document, report(tmp_path / "new", risks(0.315, levels, "Risk by then"), figure())) == 0
    [commented] = find(
        body(document), "//w:p[w:commentRangeStart][w:commentRangeEnd][w:r/w:commentReference]"
    )
    assert text(commented) == home
    inside = (
        "//w:bookmarkStart[@w:id = 900]/following-sibling::*[following-sibling::w:bookmarkEnd[@w:id = 900]]"
    )
    assert "".join(map(text, find(body(document), inside))) == "Table 1. Risk by then"


@pytest.fixture
def long(tmp_path):
    return report(tmp_path / "long", risks(), risks(levels=["X"], title="Observed risk (continued)"))


@pytest.mark.parametrize("original_stays", [True, False])
def test_a_copys_continuation_comes_to_refer_to_its_own_caption(tmp_path, long, original_stays):
    def duplicate(opened):
        paste(opened, original := opened.element.body[:-1])
        if not original_stays:
            del opened.element.body[: len(original)]

    document = written(tmp_path / "a.docx", "{{os-risks}}")
    assert fill(document, long) == 0
    edit(document, duplicate)
    assert [fill(document, long, *options) for options in (["--check"], [], ["--check"])] == [1, 0, 0]
    references = find(body(document), "//w:instrText[contains(., 'REF')]")
    assert len(references) == (2 if original_stays else 1)
    for code in references:
        assert code.text.split()[1] in find(code, "preceding::w:p[contains(., 'SEQ')][1]/*/@w:name")


def test_updating_fields_under_track_changes_is_no_edit(tmp_path, long):
    def update(opened):
        for caption in find(opened.element, "//w:p[contains(., 'SEQ') or contains(., 'REF')]"):
            begin, end = find(caption, "w:r[w:fldChar/@w:fldCharType != 'separate']")
            old = caption[caption.index(begin) : caption.index(end) + 1]
            deleted, inserted = xml(f'<w:del w:id="1" {TRACKED}/><w:ins w:id="2" {TRACKED}/>')
            end.addnext(inserted)
            end.addnext(deleted)
            inserted.extend(map(copy.deepcopy, old))
            deleted.extend(old)
            [number] = find(inserted, "w:r[w:t]")
            number[:] = xml(r(text(number).replace("1", "4"), "<w:b/>"))[0]

    document = written(tmp_path / "a.docx", "{{os-risks}}")
    assert fill(document, long) == 0
    edit(document, update)
    assert fill(document, long, "--check") == 0
    retype(document, ". Observed risk (continued)", ". Mine")
    assert fill(document, long, "--check") == 1


@pytest.mark.parametrize("saved_elsewhere", [False, pytest.param(True, marks=needs_libreoffice)])
def test_moving_a_wide_table_turns_no_other_page(tmp_path, saved_elsewhere):
    def move(opened):
        own = opened.element.body
        first, last = find(own, "w:p[contains(., 'SEQ') or contains(., 'Source')]")
        for block in own[own.index(first) : own.index(last) + 1]:
            find(own, "w:p[. = 'Three.']")[0].addprevious(block)

    study = report(tmp_path / "os", risks(**WIDE))
    document = written(tmp_path / "a.docx", "One.", "{{os-risks}}", "Two.", "Three.")
    assert fill(document, study) == 0
    if saved_elsewhere:
        through_libreoffice(document)
    edit(document, move)
    assert turned(document) == [False, True, False] and on_turned_pages(document) == []
    assert [fill(document, study, *options) for options in (["--check"], [], ["--check"])] == [1, 0, 0]
    assert [line[:7] for line in on_turned_pages(document)] == ["Table 1", "In simu", "CI, con", "Source:"]


def on_turned_pages(path):
    return [
        text(each)
        for each in find(body(path), "w:p[(.//w:pgSz | following::w:pgSz)[1][@w:w > @w:h]][w:r/w:t != ' ']")
    ]


def studies(tmp_path, cut, *rows):
    frame = pd.DataFrame(rows, columns=["Phase", "Study", "Cmax"])
    return report(tmp_path / cut, *pmx.table(frame, "Exposure"))


@pytest.mark.parametrize("saved_elsewhere", [False, pytest.param(True, marks=needs_libreoffice)])
@pytest.mark.parametrize(("later", "home"), [("BC", ["I", "B", "3"]), ("AC", [])])
def test_a_footnote_never_moves_to_another_studys_row(tmp_path, later, home, saved_elsewhere, capsys):
    def annotate(opened):
        opened.tables[0].cell(2, 2).paragraphs[0].add_run().element.extend(
            xml('<w:footnoteReference w:id="2"/>')
        )

    document = written(tmp_path / "a.docx", "{{os-exposure}}", footnote="Study B stopped early.")
    assert fill(document, studies(tmp_path, "1", ("I", "A", 1), ("I", "B", 2))) == 0
    edit(document, annotate)
    if saved_elsewhere:
        through_libreoffice(document)
    assert fill(document, studies(tmp_path, "2", ("I", later[0], 3), ("I", later[1], 4))) == 0
    [reference] = find(body(document), "//w:footnoteReference")
    assert [text(cell) for cell in find(reference, "ancestor::w:tr/w:tc")] == home
    assert ('footnote on "I B 2" is now on the caption' in capsys.readouterr().out) == (not home)


def test_a_comment_across_rows_that_change_places_still_starts_before_it_ends(document, tmp_path):
    def annotate(opened):
        first, last = (opened.tables[0].cell(row, 2).paragraphs[0].runs[0] for row in (3, 4))
        opened.add_comment([first, last], "These two")

    edit(document, annotate)
    assert fill(document, report(tmp_path / "new", risks(levels="MF"), figure())) == 0
    assert find(body(document), "//w:commentRangeStart/following::w:commentRangeEnd")


def test_the_writers_alt_text_stays_and_ours_follows_the_title(document, tmp_path, capsys):
    def describe(opened):
        find(opened.element, "//wp:docPr")[0].set("descr", "It is red")
        find(opened.element, "//w:tblPr")[0].extend(xml('<w:tblDescription w:val="Men do worse"/>'))

    edit(document, describe)
    assert fill(document, report(tmp_path / "new", risks(0.3, title="Risk"), figure("blue", "Blue"))) == 0
    described = "//@descr | //w:tblCaption/@w:val | //w:tblDescription/@w:val"
    assert find(body(document), described) == ["It is red", "Risk", "Men do worse"]
    assert 'Is it still true? "It is red"' in capsys.readouterr().out


def embolden(opened):
    opened.tables[0].cell(3, 2).paragraphs[0].runs[0].bold = True


def add_a_note(opened):
    opened.tables[0]._tbl.addnext(*xml(p("My own note.")))


def track_a_deletion(opened):
    find(opened.element, "//w:tc/w:p")[0].extend(
        xml(f'<w:del w:id="1" {TRACKED}><w:r><w:delText>x</w:delText></w:r></w:del>')
    )


def draw_an_arrow(opened):
    find(opened.element, "//w:tc/w:p")[0].extend(xml("<w:r><w:pict/></w:r>"))


def add_an_index_entry(opened):
    find(opened.element, "//w:tc/w:p")[0].extend(xml(simple_field("XE risk", "")))


def change_a_cell(opened):
    find(opened.element, "//w:t[. = '28.5']")[0].text = "28.6"


def change_the_title(opened):
    find(opened.element, "//w:t[. = 'Observed risk']")[0].text = "My title"


@pytest.mark.parametrize(
    "change",
    [
        embolden,
        add_a_note,
        track_a_deletion,
        draw_an_arrow,
        add_an_index_entry,
        change_a_cell,
        change_the_title,
    ],
)
def test_an_edited_exhibit_is_overwritten_only_if_asked(document, first, second, change, capsys):
    edit(document, change)
    edited = cells(find(body(document), "w:tbl")[0])
    assert (fill(document, first, "--check"), fill(document, second)) == (1, 1)
    assert "Edited by hand, and not overwritten\n" in capsys.readouterr().out
    assert cells(find(body(document), "w:tbl")[0]) == edited and "It is 41.5%." in lines(document)
    assert (fill(document, second, "--overwrite"), fill(document, second, "--check")) == (0, 0)
    assert cells(find(body(document), "w:tbl")[0])[3][2] == "31.5" and "Table 1. Observed risk" in lines(
        document
    )


@pytest.mark.parametrize(
    ("size", "status"), [((100, 52), 0), ((100, 53), 1), ((300, 150), 1), ((220, 200), 1), ((220, 110), 0)]
)
def test_a_replaced_picture_is_an_edit_and_a_lowered_resolution_is_not(document, first, size, status):
    def replace(opened):
        [picture] = opened.part.package.image_parts
        Image.new("RGB", size).save(file := io.BytesIO(), "png")
        picture._blob = file.getvalue()

    edit(document, replace)
    assert fill(document, first, "--check") == status


@pytest.mark.parametrize("typed", ["40", ""])
def test_an_edited_number_is_overwritten_only_if_asked(document, second, typed, capsys):
    retype(document, "38.5", typed)
    assert fill(document, second) == 1
    assert f'reads "{typed}", and the report has 41.5' in capsys.readouterr().out
    assert f"It is {typed}%." in lines(document)
    assert fill(document, second, "--overwrite") == 0 and "It is 41.5%." in lines(document)


@pytest.mark.parametrize("saved_elsewhere", [False, pytest.param(True, marks=needs_libreoffice)])
def test_numbers_in_a_heading_a_text_box_and_a_tracked_insertion(tmp_path, first, second, saved_elsewhere):
    mark = "Of {{os-risks: risk; F}}"
    shape = (
        '<v:shape xmlns:v="urn:schemas-microsoft-com:vml" type="#_x0000_t202" style="width:99pt;height:40pt">'
    )
    box = f"<w:r><w:pict>{shape}<v:textbox><w:txbxContent>{p(mark)}</w:txbxContent></v:textbox></v:shape></w:pict></w:r>"
    inserted = f'<w:ins w:id="1" {TRACKED}>{r(mark)}</w:ins>'
    document = written(tmp_path / "a.docx", p(mark, style="Heading1"), p("Beside", box), p(inserted))
    assert fill(document, first) == 0
    if saved_elsewhere:
        through_libreoffice(document)
    assert fill(document, second) == 0
    assert "28.5" not in text(body(document)) and text(body(document)).count("Of 31.5") >= 3


def test_renumbering_is_no_edit(document, first):
    retype(document, "1", "7")
    assert fill(document, first, "--check") == 0


def test_a_copy_of_a_sentence_or_an_exhibit_is_kept_up_to_date_too(document, second):
    edit(document, lambda opened: paste(opened, opened.element.body[:-1]))
    assert fill(document, second) == 0
    assert lines(document).count("It is 41.5%.") == 2
    assert [cells(table)[3][2] for table in find(body(document), "w:tbl")] == ["31.5"] * 2


def test_a_field_in_words_short_form_is_found(document, second):
    def shorten(opened):
        [sentence] = find(opened.element, "//w:p[w:r/w:t = 'It is ']")
        code = find(sentence, "string(.//w:instrText)").replace('"', "&quot;")
        sentence[1:-1] = xml(simple_field(code, "38.5"))

    edit(document, shorten)
    assert (fill(document, second), fill(document, second, "--check")) == (0, 0)
    assert "It is 41.5%." in lines(document)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("//w:p[w:r/w:t = 'Observed risk']", "caption that belongs to this source line cannot be found"),
        ("//w:p[contains(., 'Source')]", "lost its source line"),
        ("//w:p[w:r/w:t = 'It is ']/w:r[w:fldChar/@w:fldCharType = 'end']", "split by a new paragraph"),
    ],
)
def test_a_part_that_has_lost_an_end_is_refused_even_with_overwrite(document, second, path, said, capsys):
    edit(document, lambda opened: (gone := find(opened.element, path)[-1]).getparent().remove(gone))
    before = document.read_bytes()
    assert fill(document, second, "--overwrite") == 2
    assert said in capsys.readouterr().err and document.read_bytes() == before


def test_a_level_that_has_left_the_data_is_refused(document, tmp_path, capsys):
    assert fill(document, report(tmp_path / "new", risks(levels=["F"]), figure())) == 2
    assert "no such number for M" in capsys.readouterr().err


def test_the_time_grows_no_faster_than_the_document(tmp_path):
    study = report(tmp_path / "os", risks(levels=[]))

    def seconds(exhibits):
        document = written(tmp_path / "a.docx", *(["Text."] * 40 + ["{{os-risks}}"]) * exhibits)
        start = time.process_time()
        assert fill(document, study, "--check") == 1
        return time.process_time() - start

    # Ten times the work. The square of that would be a hundred.
    assert min(seconds(600) for _ in range(2)) < 25 * min(seconds(60) for _ in range(2))


@pytest.mark.parametrize(("count", "cut"), [(12, False), (13, True)])
def test_twelve_changes_of_an_exhibit_are_listed(tmp_path, capsys, count, cut):
    old, new = (
        report(
            tmp_path / str(n),
            pmx.table(pd.DataFrame({"Dose": [f"d{i}" for i in range(count)], "n": n}), "Doses", name="doses")[
                0
            ],
        )
        for n in (1, 2)
    )
    document = written(tmp_path / "a.docx", "{{os-doses}}")
    assert (fill(document, old), fill(document, new)) == (0, 0)
    said = capsys.readouterr().out
    assert said.count("1  ->  2") == 12 and ("and 1 more change" in said) == cut


@pytest.mark.parametrize(("length", "is_model"), [(30, True), (31, False)])
def test_a_caption_is_a_model_if_its_number_is_within_thirty_characters(tmp_path, first, length, is_model):
    words = "x" * (length - 1) + " "
    document = written(tmp_path / "a.docx", p(words, simple_field("SEQ Table", "1"), ". Own"), "{{os-risks}}")
    assert fill(document, first) == 0
    assert lines(document)[1] == f"{words if is_model else 'Table '}2. Observed risk"
