"""A report opens with its chapters' findings, and a continued exhibit keeps its number."""

import re

import pytest
from bs4 import BeautifulSoup

import pmxreport as pmx
from documents.reading import FORMATS, figure, find, pages, rendered, squeezed, table, texts, word_part
from pmxreport.build.report import report_files
from pmxreport.document.blocks import InputFile
from pmxreport.document.layout import ems, source_line
from pmxreport.exhibits.exhibit import Exhibits, findings, finished
from pmxreport.export.compose import compose
from pmxreport.export.pandoc import text_of
from pmxreport.export.parts import ChapterSource, Heading, StudyFacts
from pmxreport.params.chapter import Context
from pmxreport.params.options import Options
from support import document_of, executed


@pytest.fixture(scope="module")
def study():
    errors = executed(
        "# Errors\n\n## Summary",
        [
            *findings(
                [
                    ("Groups were prespecified.", ""),
                    ("Bias is 20% (95% CI 10 to 30).", "errors"),
                    ("It is seen in women.", "forest"),
                    ("Ranks agree.", "ranks"),
                    ("Fit is close (PRED).", "fit"),
                ],
                [table("findings")],
            )
        ],
        "## Records\n\nSee [Section](#summary).",
        [table("errorsum"), table("errors-by-sex"), table("errors"), table("fit-pred"), table("fit-ipred")],
        "## Bias",
        [figure("other"), figure("forest")],
    )
    own = pmx.text("The *slope* is {slope:.1f} ({table}).", slope=0.75, table=table("errors"), finding=True)
    risks = executed(
        "# Risks\n\n## Summary",
        [*findings([("Risks are too high.", "errors")]), figure("second")],
        "## Mine",
        {"text/markdown": own.data},
        "## Tables",
        [table("errors")],
    )
    chapters = [
        (ChapterSource(name, None, "own.ipynb", "."), each) for name, each in (("a", errors), ("b", risks))
    ]
    return compose(chapters, "A study", StudyFacts())


@pytest.fixture(scope="module")
def files(study):
    return report_files(study, FORMATS)


def test_findings_stand_once_before_the_contents_with_the_numbers_of_their_exhibits(files):
    said = (
        "Summary of findings Errors Groups were prespecified. Bias is 20% (95% CI 10 to 30; Table 4). "
        "It is seen in women (Figure 2). Ranks agree. Fit is close (PRED) (Table 5). Table 1. The findings table"
    )
    then = "Risks Risks are too high (Table 7). The slope is 0.8 (Table 7)."
    for name, text in texts(files).items():
        text = squeezed(text).replace("•", "")
        assert 0 < text.index(squeezed(said)) < text.index(squeezed(then)) < text.index("Table2.The"), name
        assert text.count("Ranksagree") == text.count("slopeis") == 1, name
    assert "Summary of findings" in pages(files)[1] and "Table 1. The findings" in pages(files)[1]


def test_a_finding_links_to_its_own_chapters_exhibit(files):
    page = BeautifulSoup(files["report.html"], "html.parser")
    assert page.find(string=re.compile("too high")).find_next("a")["href"] == "#b-errors"
    assert page.find(string=re.compile("See")).find_next("a")["href"] == "#findings"


def test_a_heading_goes_only_if_it_is_left_empty(study):
    headings = [f"{p.number} {text_of(p.blocks)}" for p in study.parts if isinstance(p, Heading) and p.number]
    assert headings[:6] == ["1 Errors", "1.1 Records", "1.2 Bias", "2 Risks", "2.1 Summary", "2.2 Tables"]


def test_one_chapter_has_its_findings_first_without_its_title_again():
    files = rendered("# Errors\n\nWords.", [table()], findings([("Found.", "grid")]))
    for text in texts(files).values():
        assert "SummaryoffindingsFound(Table1)." in squeezed(text).replace("•", "")


def test_without_findings_there_is_no_summary():
    document = document_of("# Errors", [figure("first"), figure("forest")])
    assert [placed.exhibit.name for placed in document.exhibits] == ["first", "forest"]
    assert "Summary" not in "".join(text_of(part.blocks) for part in document.prose)


def test_a_varied_analysis_does_not_speak_on_the_first_page():
    made = findings([("Found.", "")], [table("findings")])
    varied = finished(made, Options(), None, Context("params.yml", replaced={"where": "WT > 60"}))
    document = document_of("# Errors", findings([("Main.", "")]), varied)
    assert [type(part).__name__ for part in document.parts[:3]] == ["Heading", "Prose", "Contents"]
    assert text_of(document.parts[1].blocks) == "Main."


def test_a_finding_is_printed_as_typed():
    said = [
        "-1 a -2 b--c---d -? e... 'f' \"g\"",
        "1. h",
        "= i",
        "/ j: k",
        "+ l",
        "https://m.org/*n*/ <o> @p $q$ #r [s] \\t",
    ]
    said += ["u\n\n= v\n- w", "`x` _y_ ~z // end", "<script>&amp;</w:t>", "A;", "(B)"]
    for name, text in texts(rendered([table(), *findings((each, "grid") for each in said)])).items():
        assert [each for each in said if squeezed(f"{each} (Table 1).") not in squeezed(text)] == [], name


def test_a_value_may_still_be_called_finding():
    assert pmx.text("It is {finding}.", finding="odd").data == "It is odd."


def test_a_continued_exhibit_keeps_its_number_and_says_its_caption_once():
    run = Exhibits(figure("fits", caption="Lines are fits.") for _ in range(3))
    files = rendered("# Fits", finished(run, Options(), None, Context("params.yml")), [figure("next")])
    for name, text in texts(files).items():
        text = squeezed(text)
        assert text.count("Figure1.Thefitsfigure(continued)") == 2 and "Figure2.Thenext" in text, name
        assert text.count("(continued)") == 2 and text.count("Linesarefits") == 1, name
    assert sum("SEQ" in code for code in find(word_part(files["report.docx"]), "//w:instrText/text()")) == 2
    assert "Lines are fits." in find(word_part(files["figures/own-fits-3.docx"]), "//w:t/text()")


@pytest.mark.parametrize("count", [0, 1, 2, 9])
def test_the_source_is_one_line_and_counts_the_files_that_it_cannot_name(count):
    inputs = [InputFile(f"data/simulated-table-{i}.csv", "0123456789") for i in range(count)]
    line = source_line(inputs, "predictive_check.ipynb", "predictive-check-vpc")
    assert 9 * ems(line) <= 468 and line.endswith("predictive_check.ipynb. File: predictive-check-vpc.")
    assert "0123" not in line
    assert line.count(".csv") + sum(map(int, re.findall(r"(\d) more", line))) == count
