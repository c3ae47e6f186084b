"""Footnotes, citations, and the places that a drafted study has for its author's words."""

import hashlib
import io
import json
import re

import docx
import nbformat
import pytest
from bs4 import BeautifulSoup

from documents.reading import fills, find, lettering, pages, rendered, squeezed, texts, word_part
from pmxreport.export.pandoc import text_of
from pmxreport.faults import Refusal
from pmxreport.start.folder import init
from support import command, document_of, own_notebook, write

SENTENCE = "These words stand for what an author says about the model and its fit. "
BIB = """
    @article{ruiz_2020, author = {Ruiz, Ana}, title = {Clearance}, journal = {Kinetics}, year = 2020}
    @book{li2018, author = {Li, Wei}, title = {Dosing <Script>}, year = 2018}
    @book{uncited, author = {Okafor, Ngozi}, title = {Volumes}, year = 1999}
"""
NOTES = (
    "One.[^a] Two.[^b]\n\n[^b]: Second, at [a site](https://example.org/?a=1&b=2).\n[^a]: First, $x$.",
    "Three.[^a]\n\n[^a]: Third.\n\n    Goes on.\n\nAfter.",
)


def cited(folder, *items, **options):
    write(folder, "refs.bib", BIB)
    return rendered(*items, folder=folder, **{"bibliography": "refs.bib"} | options)


def test_footnotes_are_numbered_through_the_report_though_cells_share_a_label():
    files = rendered(*NOTES)
    page = BeautifulSoup(files["report.html"], "html.parser")
    assert [each.text for each in page.select("p > sup")] == ["1", "2", "3"]
    notes = [(each.get("start", "1"), each.text.strip()[:5]) for each in page.select(".footnote ol")]
    assert notes == [("1", "First"), ("2", "Secon"), ("3", "Third")]
    pdf = squeezed(pages(files)[1])
    assert "One.1Two.2Three.3After." in pdf and "1First,𝑥.2Second,atasite.3Third.Goeson." in pdf
    notes = word_part(files["report.docx"], "word/footnotes.xml")
    marks = find(word_part(files["report.docx"]), "//w:footnoteReference/@w:id")
    said = ["".join(find(notes, f"*[@w:id={mark}]//w:t/text()")).strip() for mark in marks]
    assert said == ["First, .", "Second, at a site.", "Third.Goes on."]
    assert find(notes, "//w:instrText/text()") == [' HYPERLINK "https://example.org/?a=1&b=2" ']


def test_a_template_with_footnotes_of_its_own_gets_the_reports(tmp_path):
    (tmp_path / "house.docx").write_bytes(rendered("Old.[^1]\n\n[^1]: Stale.")["report.docx"])
    content = rendered(*NOTES, folder=tmp_path, word_template="house.docx", formats=["docx"])["report.docx"]
    parts = docx.Document(io.BytesIO(content)).part.package.parts
    [notes] = [part.blob for part in parts if "footnotes" in part.partname]
    assert b"Third" in notes and b"Stale" not in notes


def test_a_page_of_the_pdf_has_room_for_its_footnotes():
    cells = [f"{SENTENCE * (n % 5)}Mark{n}.[^a]\n\n[^a]: {SENTENCE * (n % 7)}Note{n}." for n in range(40)]
    files = rendered(*cells, formats=["pdf"])
    for page in pages(files):
        assert re.findall(r"Mark(\d+)", page) == re.findall(r"Note(\d+)", page)
    # A page that ran over would leave a paragraph or two on a page of their own.
    assert min(page.count("Mark") for page in pages(files)[1:-1]) >= 4 and len(fills(files)) >= 4
    assert {round(size) for _, found in lettering(files) for text, size, _ in found if "Note" in text} == {10}


@pytest.mark.parametrize(
    "cells",
    [
        ["Marked.[^a]", "[^a]: Elsewhere."],
        ["Marked.[^a]\n\n[^a]: Once.\n\n[^a]: Twice."],
        ["Marked.[^b]\n\n[^b]: Outer.\n\n    More.[^a]\n\n[^a]: Inner."],
    ],
)
def test_a_footnote_that_would_be_lost_is_refused(cells):
    with pytest.raises(Refusal, match=r'footnote "\[\^a\]: \w+\." would be lost'):
        document_of(*cells)


def test_a_heading_cannot_have_a_footnote():
    with pytest.raises(Refusal, match="cell 1: a heading cannot have a footnote"):
        document_of("# Fit[^a]\n\n[^a]: A note.")


def test_citations_and_their_references_reach_every_format(tmp_path):
    files = cited(tmp_path, "As @ruiz_2020 found [see @li2018; @ruiz_2020].", "## Li [-@li2018] agrees")
    for name, text in texts(files).items():
        text = squeezed(text)
        assert squeezed("As Ruiz (2020) found (see Li 2018; Ruiz 2020).") in text and "Li(2018)agrees" in text
        assert squeezed("References Li, Wei. 2018. Dosing <Script>. Ruiz, Ana. 2020.") in text, name
        assert "Okafor" not in text, name
    assert b"<script" not in files["report.html"].lower()


def test_an_at_sign_that_cites_nothing_is_printed_as_typed(tmp_path):
    typed = r"ana@li2018.org [ana@b.org] Cmax @ 1 h, @12h, https://a.org/@me, \@home, `[@code]`"
    text = texts(cited(tmp_path, f"{typed} [@li2018]", {"text/html": "<p>[@output]</p>"}))
    for each in text.values():
        assert squeezed(re.sub(r"[\\`]", "", typed) + "(Li 2018) [@output]") in squeezed(each)
    assert "References" not in texts(cited(tmp_path, typed))["html"]


def test_without_a_bibliography_a_citation_is_printed_as_typed_and_the_terminal_says_so():
    document = document_of("See [@li2018] and @li2018.")
    assert "See [@li2018] and @li2018." in [text_of(part.blocks) for part in document.prose]
    assert "cell 1: citations are printed as typed" in document.messages[0]


@pytest.mark.parametrize("text", ["[@li2018; @ruiz2020]", "@ruiz2020 says", "A.[^1]\n\n[^1]: [@ruiz2020]"])
def test_an_unknown_key_is_refused_by_name(tmp_path, text):
    with pytest.raises(
        Refusal, match=r"cell 2: the bibliography has no key ruiz2020. Did you mean ruiz_2020"
    ):
        cited(tmp_path, "Words.", text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.BIB", "@book{m, author = {Müller, Eva}, year = 2001}"),
        ("a.ris", "TY  - BOOK\r\nID  - m\r\nAU  - Müller, Eva\r\nPY  - 2001\r\nER  - \r\n"),
        ("a.json", '[{"id": "m", "author": [{"family": "Müller"}], "issued": {"date-parts": [[2001]]}}]'),
        ("a.yaml", "---\nreferences:\n- {id: m, author: [{family: Müller}], issued: 2001}\n...\n"),
        ("a.yml", "references:\n- {id: m, author: [{family: Müller}], issued: 2001}\n"),
    ],
)
def test_each_kind_of_bibliography_is_read(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    assert (
        "(Müller 2001)"
        in cited(tmp_path, "[@m]", bibliography=name, formats=["html"])["report.html"].decode()
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("@book{li2018, title = {Open", "more.bib cannot be read"),
        ("Words.", "more.bib has no entries"),
        ("@book{li2018, author = {Li, Na}, year = 2018}", "differing entries for li2018"),
    ],
)
def test_a_faulty_bibliography_is_refused(tmp_path, content, cause):
    write(tmp_path, "more.bib", content)
    with pytest.raises(Refusal, match=cause):
        cited(tmp_path, "[@li2018]", bibliography=["refs.bib", "more.bib"])


def test_a_chapters_bibliography_is_an_input_of_the_study(tmp_path):
    refs = write(tmp_path, "pk/refs.bib", BIB)
    own_notebook(tmp_path / "pk", "import pmxreport as pmx\npmx.text('[@li2018] {label}', label='[@label]')")
    write(tmp_path, "pk/own.yml", "notebook: own.ipynb\nbibliography: refs.bib\n")
    write(tmp_path, "study.yml", "title: A study\nchapters: [pk/own.yml]\n")
    assert command("build", "study.yml", "--formats", "html", cwd=tmp_path).returncode == 0
    report = tmp_path / "reports/study"
    assert "(Li 2018) [@label]" in BeautifulSoup((report / "report.html").read_bytes(), "html.parser").text
    inputs = json.loads((report / "manifest.json").read_bytes())["inputs"]
    assert inputs == [{"path": "pk/refs.bib", "sha256": hashlib.sha256(refs.read_bytes()).hexdigest()}]
    write(tmp_path, "pk/refs.bib", BIB.replace("2018}", "2019}"))
    verified = command("verify", report)
    assert verified.returncode == 1 and "refs.bib" in verified.stdout


def test_a_drafted_study_prints_the_places_that_are_filled_around_its_results(tmp_path):
    init(tmp_path, [write(tmp_path, "fit.csv", "ID,DV,PRED\n1,5,4\n2,6,8\n3,4,4\n")])
    for path in tmp_path.glob("params/*.yml"):
        path.write_text(path.read_text(encoding="utf-8").replace("FILL_IN", "g"), encoding="utf-8")

    def chapters(**words):
        for path in (tmp_path / "notebooks/opening.ipynb", tmp_path / "notebooks/closing.ipynb"):
            notebook = nbformat.read(path, as_version=4)
            for cell in notebook.cells:
                cell.source += words.get(cell.id.replace("-", "_"), "")
            nbformat.write(notebook, path)
        built = command("build", "params/study.yml", "--formats", "html", cwd=tmp_path)
        assert built.returncode == 0, built.stderr
        page = BeautifulSoup((tmp_path / "reports/study/report.html").read_bytes(), "html.parser")
        return [each.text for each in page.select("h2") if each.text[0].isdigit()], page

    assert chapters()[0] == ["1 Prediction error by subgroup"]
    titles, page = chapters(Data_text="Three.", Conclusions_text="See [Section](#diagnostics-records).")
    assert titles == ["1 Data", "2 Prediction error by subgroup", "3 Conclusions"]
    assert "See Section 2.1." in page.text and "Write in the empty cell" not in page.text


def test_a_full_stop_may_join_a_word_to_emphasis_or_to_a_footnote():
    files = rendered("In *vivo*.See this[^a].Then.\n\n[^a]: A note.", formats=["pdf"])
    assert "Invivo.Seethis1.Then." in squeezed(pages(files)[1])


def test_marks_of_footnotes_do_not_run_into_each_other_or_into_a_power():
    files = rendered("Two[^a][^b] mg/m<sup>2</sup>[^c]\n\n[^a]: A.\n[^b]: B.\n[^c]: C.", formats=["html"])
    assert "Two1,2 mg/m2\xa0\xa03" in BeautifulSoup(files["report.html"], "html.parser").text


def test_intervals_around_a_citation_keep_their_brackets(tmp_path):
    typed = "Bins [0, 5) as in @li2018 and (5, 10] [see @{li2018}, part (a)]."
    assert "Bins [0, 5) as in Li (2018) and (5, 10] (see Li 2018" in texts(cited(tmp_path, typed))["html"]


def test_a_reference_has_its_title_as_typed_and_its_address_as_a_link(tmp_path):
    title = "Xpose, an S-PLUS aid, and npde for R"
    write(
        tmp_path,
        "a.bib",
        f"@article{{\n a, title = {{{title}}}, journal = {{J}}, url = {{ https://a.org }}}}",
    )
    write(tmp_path, "b.ris", f"TY  - JOUR\nID  - b\nTI  - {title}\nER  - \n")
    write(tmp_path, "c.bib", r"@misc{c, title = {A guideline}, howpublished = {\url{https://c.org}}}")
    files = cited(tmp_path, "[@a; @b; @c]", bibliography=["a.bib", "b.ris", "c.bib"])
    assert "A guideline. n.d. https://c.org" in texts(files)["html"]
    assert texts(files)["html"].partition("References")[2].count(title) >= 2
    assert b'href="https://a.org"' in files["report.html"]
