"""A company's document through two data cuts, from real builds."""

import io
import re
import shutil
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pypdf
import pytest
from lxml import etree
from PIL import Image

from documents.reading import html_tables, squeezed
from fill.writing import (
    TRACKED,
    body,
    bookmarked,
    cells,
    edit,
    fill,
    find,
    grid,
    lines,
    needs_libreoffice,
    p,
    parts,
    r,
    retype,
    simple_field,
    text,
    through_libreoffice,
    written,
    xml,
)
from pmxreport.cli import main
from support import ROOT, command, results, write

PARAMS = """
    notebook: diagnostics
    data: data.csv
    subject: ID
    observation: DV
    predictions: [PRED]
    subgroups: [SEX]
    exhibits: [errors, observed_vs_predicted]
"""
RMSE, N = "{{pk-errors-sex: rmse; PRED; SEX = F}}", "{{pk-errors-sex: n; PRED}}"


@pytest.fixture(scope="module")
def cuts(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("cuts"), np.random.default_rng(1)
    rows = [f"{i // 3},{'FM'[i // 3 % 2]},{random.uniform(5, 15)},{random.uniform(5, 15)}" for i in range(90)]
    for n in 60, 90:
        write(folder, "data.csv", "\n".join(["ID,SEX,DV,PRED", *rows[:n]]))
        done = command("build", write(folder, "pk.yml", PARAMS), "--out", folder / str(n), "--formats=none")
        assert done.returncode == 0, done.stderr
    (folder / "data.csv").unlink()  # or the first report would be out of date
    return folder / "60/pk", folder / "90/pk"


@pytest.fixture
def document(tmp_path):
    path = written(
        tmp_path / "csr.docx",
        p("Design", style="Heading1"),
        p(
            bookmarked(1, "_Ref1", r("Table ") + simple_field(r"SEQ Table \* ARABIC", "1")),
            ": Visits",
            style="Caption",
        ),
        grid(p("Records"), p(N)),
        p("Results", style="Heading1"),
        p(
            "See ",
            simple_field(r"REF _Ref1 \h", "Table 1"),
            f'<w:ins w:id="5" {TRACKED}>{r(" again")}</w:ins>',
            f'<w:del w:id="6" {TRACKED}><w:r><w:delText>{{{{gone}}}}</w:delText></w:r></w:del>',
            '<w:r><w:footnoteReference w:id="2"/></w:r>',
        ),
        p(
            "Bias was small. ",
            "In women the RMSE was {",
            '<w:proofErr w:type="spellStart"/>',
            RMSE[1:9],
            RMSE[9:] + " mg/L.",
        ),
        p("{{pk-errors", "-sex}}"),
        "{{pk-observed-vs-predicted}}",
        "The end.",
        header=f"Cut of {N} records",
        footnote=f" Of {N} records.",
    )

    def add_comment_and_logo(opened):
        opened.add_comment(opened.paragraphs[4].runs[:2], "Is {{this}} right?", author="Ana Ruiz")
        Image.new("RGB", (40, 20), "blue").save(logo := io.BytesIO(), "png")
        opened.add_picture(logo)

    edit(path, add_comment_and_logo)
    return path


def rounded(report, statistic, level, like):
    """The number of results.csv, with as many decimals as a printed one has."""
    [value] = [
        row["value"]
        for row in results(report)
        if (row["analysis"], row["statistic"], row["level"]) == ("errors", statistic, level)
    ]
    return str(Decimal(value).quantize(Decimal(like.replace("−", "")), ROUND_HALF_UP)).replace("-", "−")


def assert_filled_from(document, report):
    table = cells(find(body(document), "w:tbl")[1])
    headers = next(row for row in table if "RMSE" in " ".join(row))
    rows = {
        row[0]: dict(zip(headers, row, strict=True)) for row in table if row[0] in ("F", "M", "All (pooled)")
    }
    assert len(rows) == 3
    for label, row in rows.items():
        for header, statistic in {
            "Subjects": "subjects",
            "ME": "mean_error",
            "MAE": "mae",
            "RMSE": "rmse",
        }.items():
            assert row[header] == rounded(report, statistic, label.split()[0], like=row[header])
    assert f"In women the RMSE was {rows['F']['RMSE']} mg/L." in " ".join(lines(document))
    n, stories = (
        rounded(report, "n", "All", like="0"),
        [
            text(etree.fromstring(content))
            for name, content in parts(document).items()
            if re.match(r"word/(header|footnotes)", name)
        ],
    )
    assert cells(find(body(document), "w:tbl")[0]) == [["Records", n]]
    assert {f"Cut of {n} records", f" Of {n} records."} <= set(stories)


def outside_the_filled_parts(document):
    """The file's other parts, and the text without its two exhibits and without its numbers' fields."""
    found = {
        name: content
        for name, content in parts(document).items()
        if not re.search(r"rels|Content_Types|media", name)
    }
    for name in [name for name in found if re.match(r"word/(document|header|footnotes)", name)]:
        root = etree.fromstring(found[name])
        for last in find(root, "//w:p[contains(., '\"source\"')]"):
            caption = find(last, "preceding-sibling::w:p[contains(., 'SEQ')][1]")[0]
            del last.getparent()[last.getparent().index(caption) : last.getparent().index(last) + 1]
        for code in find(root, "//w:instrText[contains(., 'pmxreport')]"):
            result = find(code, "../following-sibling::w:r[w:t][1]")[0]
            code.text = ""
            result.getparent().remove(result)
        found[name] = etree.tostring(root)
    return found


def test_the_first_fill_touches_only_the_marks(document, cuts):
    before, blocks = parts(document), [etree.tostring(each) for each in body(document)]
    assert fill(document, cuts[0]) == 0
    assert_filled_from(document, cuts[0])
    after, kept = parts(document), {etree.tostring(each) for each in body(document)}
    assert [i for i, block in enumerate(blocks) if block not in kept] == [2, 5, 6, 7]
    assert {name.split("/")[-1] for name in before if before[name] != after[name]} == {
        *("document.xml", "document.xml.rels", "header1.xml", "footnotes.xml", "styles.xml")
    }
    old, new = (
        [etree.tostring(style) for style in etree.fromstring(side["word/styles.xml"])]
        for side in (before, after)
    )
    assert new[: len(old)] == old
    assert (
        len(find(body(document), "//w:commentRangeStart | //w:commentRangeEnd | //w:commentReference")) == 3
    )
    assert [line[:9] for line in lines(document) if re.match("Table|Figure", line)] == [
        "Table 1: ",
        "Table 2: ",
        "Figure 1.",
    ]


@pytest.mark.parametrize("saved_elsewhere", [False, pytest.param(True, marks=needs_libreoffice)])
def test_after_a_new_cut_only_the_filled_parts_differ(document, cuts, saved_elsewhere, capsys):
    def refer_to_the_table(opened):
        [caption] = find(
            opened.element, "//w:p[starts-with(w:r/w:t, 'Table')][contains(., 'SEX') or contains(., 'sex')]"
        )
        start, end = xml(bookmarked(7, "_Ref7", ""))
        caption.insert(1, start)
        find(caption, "w:r[w:fldChar/@w:fldCharType = 'end']")[0].addnext(end)
        opened.element.body[-1].addprevious(*xml(p("As in ", simple_field(r"REF _Ref7 \h", "Table 2"))))

    fill(document, cuts[0])
    retype(document, "Bias was small. ", "Bias was slight. ")
    edit(document, refer_to_the_table)
    if saved_elsewhere:
        through_libreoffice(document)
    assert (fill(document, cuts[0], "--check"), fill(document, cuts[1], "--check")) == (0, 1)
    before, pictures = (
        outside_the_filled_parts(document),
        {content for name, content in parts(document).items() if "media" in name},
    )
    capsys.readouterr()
    assert fill(document, cuts[1], "--all") == 0
    assert_filled_from(document, cuts[1])
    assert outside_the_filled_parts(document) == before
    assert b"slight" in before["word/document.xml"] and b"Li Wei" in before["word/document.xml"]
    now = {content for name, content in parts(document).items() if "media" in name}
    assert (len(now), len(now & pictures)) == (2, 1)
    [target] = find(body(document), "//w:bookmarkStart[@w:name = '_Ref7']")
    inside = (
        f"following-sibling::*[following-sibling::w:bookmarkEnd[@w:id = {find(target, 'string(@w:id)')}]]"
    )
    assert "".join(map(text, find(target, inside))) == "Table 2"
    said = capsys.readouterr().out
    old, new = (rounded(cut, "rmse", "F", like="0.00") for cut in cuts)
    assert f'Under "Results"\n  In women the RMSE was [{old} -> {new}] mg/L.\n' in said
    assert re.search(rf"F: .*RMSE +{old}  ->  {new}", said) and "Cut of [60 -> 90] records" in said
    if saved_elsewhere:
        pages = " ".join(
            page.extract_text() for page in pypdf.PdfReader(through_libreoffice(document, "pdf")).pages
        )
        assert "As in Table 2" in pages and f"RMSE was {new} mg/L" in pages and "pmxreport {" not in pages


def test_filling_twice_changes_no_byte_and_two_copies_get_the_same_bytes(document, cuts):
    assert fill(document, cuts[0], "--out", other := document.with_name("other.docx")) == 0
    assert fill(document, cuts[0]) == 0
    once, files = document.read_bytes(), sorted(document.parent.iterdir())
    assert fill(document, cuts[0]) == 0
    assert document.read_bytes() == once == other.read_bytes() and sorted(document.parent.iterdir()) == files


def test_every_mark_offered_for_the_example_gives_a_cell_of_its_table(example_report, capsys):
    assert main(["marks", str(example_report)]) == 0
    offered = re.findall(r"(?m)^  \{\{([\w-]+): (.*)\}\}\t(.*)", capsys.readouterr().out)
    assert len(offered) == len({(name, mark) for name, mark, _ in offered}) > 500
    printed = {}
    for name in {name for name, _, _ in offered}:
        pages = [
            path
            for path in (example_report / "tables").glob("*.html")
            if re.fullmatch(rf"{name}(-\d+)?", path.stem)
        ]
        tables = [table for path in pages for table in html_tables(path.read_text(encoding="utf-8"))]
        printed[name] = {
            end for table in tables for row in table for cell in row for end in re.split("to|fixed", cell)
        }
    for name, mark, shown in offered:
        for cell in filter(None, re.split(r" \((?:\d+% CI )?|\)| to ", shown)):
            assert squeezed(cell) in printed[name], mark


def test_the_manuals_marks_fill_from_the_example(example_report, tmp_path):
    typed = re.search(r"(?s)```text\n(.*?)```", (ROOT / "docs/fill.md").read_text(encoding="utf-8"))[1]
    document = written(tmp_path / "csr.docx", *typed.strip().split("\n\n"))
    assert fill(document, example_report) == 0
    assert re.search(r"error was [\d.]+ mg/L\.\s.* risk was \S+ \(95% CI \S+ to \S+\)\.", lines(document)[0])
    assert len(find(body(document), "w:tbl | .//w:drawing")) >= 2


def test_a_report_is_refused_once_a_file_that_it_was_built_from_has_changed(tmp_path, capsys):
    study, report = tmp_path / "study", tmp_path / "study/reports/study"
    sources = [
        write(study, "data/pk.csv", "ID,SEX,DV,PRED\n1,F,1,2\n2,M,3,3\n3,F,2,4\n4,M,5,4\n"),
        write(study, "chapters/pk.yml", PARAMS.replace("data.csv", "../data/pk.csv")),
        write(study, "study.yml", "title: Study\nchapters: [chapters/pk.yml]\n"),
        write(
            study, "notebooks/diagnostics.ipynb", (ROOT / "notebooks/diagnostics.ipynb").read_text("utf-8")
        ),
    ]
    assert command("build", "study.yml", "--out=reports", "--formats=none", cwd=study).returncode == 0
    document = written(tmp_path / "a.docx", N)
    assert fill(document, report) == 0 and "Not found" not in capsys.readouterr().out
    for source in sources:
        content = source.read_bytes()
        source.write_bytes(content + b"\n")
        assert (fill(document, report, "--check"), fill(document, report)) == (2, 2)
        assert f"{source.name} (changed)" in capsys.readouterr().err
        assert (
            fill(document, shutil.copytree(report, tmp_path / f"kept/copies/{source.name}"), "--check") == 0
        )
        source.write_bytes(content)
    sources[0].unlink()
    assert fill(document, report, "--check") == 0
    assert capsys.readouterr().out.endswith("not compared with the report's sources: pk.csv.\n")
