"""The example study in all three formats: the same cells, the numbers of results.csv, and the same bytes."""

import getpass
import hashlib
import io
import json
import re
import shutil
import subprocess
import zipfile
from fractions import Fraction
from importlib import metadata

import nbformat
import pypdf
import pytest
import yaml

from documents.reading import fills, html_tables, lettering, pages, pdf_tables, squeezed, texts, word_tables
from pmxreport.document.blocks import MIME_TYPE
from pmxreport.document.layout import slug
from support import ROOT, command, files_of, results

CHAPTERS = yaml.safe_load((ROOT / "params/study.yml").read_bytes())["chapters"]
NUMBER = re.compile(r"−?\d[\d,]*(?:\.\d+)?")


def built(folder, *options, env=None):
    shutil.copytree(ROOT / "params", folder / "params")
    done = command("build", "params/study.yml", "--formats", "html,pdf,docx", *options, cwd=folder, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return folder / "reports" / "study"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return built(tmp_path_factory.mktemp("first"))


@pytest.fixture(scope="module")
def files(report):
    return files_of(report)


def joined(panels, wholes):
    """Paged formats split a very wide table into panels that repeat its first column. Their body rows, rejoined."""
    panels = iter(panels)
    for whole in wholes:
        rows, width = next(panels), max(map(len, whole))
        while max(map(len, rows)) < width:
            rows = [left + right[1:] for left, right in zip(rows, next(panels), strict=True)]
        yield rows
    assert next(panels, None) is None


def test_every_table_has_the_same_cells_in_all_formats(files):
    in_html = html_tables(files["report.html"])
    assert len(in_html) > sum(path.startswith("tables/") and path.endswith(".html") for path in files) > 5
    assert list(joined(word_tables(files["report.docx"]), in_html)) == in_html
    assert list(joined(pdf_tables(files["report.pdf"]), in_html)) == in_html


def test_each_table_alone_is_the_one_in_the_report(files):
    in_html, in_word = html_tables(files["report.html"]), word_tables(files["report.docx"])
    for path in (path for path in files if path.startswith("tables/") and path.endswith(".html")):
        assert html_tables(files[path])[0] in in_html
        assert word_tables(files[path.replace(".html", ".docx")])[0] in in_word


def is_rounded(printed, value):
    """By exact arithmetic, and without the formatter: within half a unit of the last digit."""
    digits = printed.replace("−", "-").replace(",", "")
    shown, decimals = Fraction(digits), len(digits.partition(".")[2])
    unit = Fraction(1, 10**decimals) if decimals else 10 ** max(0, len(digits.lstrip("-")) - 3)
    unit = unit if shown % unit == 0 else 1
    return abs(shown - value) <= Fraction(unit) / 2 * (1 + Fraction(1, 10**9))


def test_every_number_in_a_table_is_one_of_results_csv_rounded(report, files):
    in_csv = {
        (row["chapter"], row["analysis"], row["statistic"], row["level"].lstrip("'"), float(row["value"]))
        for row in results(report)
        if row["value"]
    }
    checked = 0
    for path in (report / "notebooks").iterdir():
        outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", ())]
        for block in (json.loads(output.get("data", {}).get(MIME_TYPE, "{}")) for output in outputs):
            if block.get("kind") != "table":
                continue
            own = [each for each in block["results"] if "value" in each]
            assert {
                (path.stem, r["analysis"], r["statistic"], r.get("level", ""), r["value"]) for r in own
            } <= in_csv
            [shown] = html_tables(files[f"tables/{slug(path.stem, block['name'])}.html"])
            for row, cells in zip(block["rows"], shown[-len(block["rows"]) :], strict=True):
                of_level = [each for each in own if each.get("level") == row["cells"][0]] or own
                values = [Fraction(each["value"]) * scale for each in of_level for scale in (1, 100)]
                for cell in (
                    cell for cell, column in zip(cells, block["columns"], strict=False) if column["numeric"]
                ):
                    for printed in NUMBER.findall(cell.removeprefix("<0.001")):
                        assert any(is_rounded(printed, value) for value in values), (
                            block["name"],
                            row,
                            printed,
                        )
                        checked += 1
    assert checked > 200


def test_the_check_of_rounding_can_fail():
    assert is_rounded("−1.25", Fraction("-1.2451")) and is_rounded("1230", Fraction(1234))
    assert not is_rounded("−1.25", Fraction("-1.2449")) and not is_rounded("1,231", Fraction(1234))


def test_no_page_is_half_empty_and_no_text_is_below_nine_points(files):
    assert min(fills(files)) > 0.5
    methods = max(i for i, page in enumerate(pages(files)) if re.search(r"(?m)^[A-Z]\s+Methods$", page))
    for _, found in lettering(files)[:methods]:  # the formulas there have subscripts
        assert [(text, size) for text, size, _ in found if size < 8.99] == []


def test_the_report_opens_with_every_chapters_findings_and_their_tables(files):
    summary = squeezed("".join(pages(files)[1:3]))
    titles = [yaml.safe_load((ROOT / "params" / name).read_bytes())["title"] for name in CHAPTERS]
    assert all(squeezed(title) in summary for title in titles) and "Table3.Findings" in summary


def test_appendices_give_hashes_versions_and_the_rounding_rule(files):
    sources = [
        "params/study.yml",
        "params/diagnostics.yml",
        "params/data/simulated-sdtab",
        "notebooks/calibration.ipynb",
    ]
    for text in map(squeezed, texts(files).values()):
        for source in sources:
            assert source.split("/")[-1] + hashlib.sha256((ROOT / source).read_bytes()).hexdigest() in text
        assert f"NumPy{metadata.version('numpy')}" in text
        assert "halvesawayfromzero" in text
        assert "RMSErootmeansquarederror" in text


def test_another_folder_time_zone_and_number_of_jobs_give_the_same_bytes(files, tmp_path):
    environment = {
        "TZ": "Pacific/Auckland",
        "PYTHONHASHSEED": "7",
        "SOURCE_DATE_EPOCH": "86400",
        "LC_ALL": "C",
    }
    again = files_of(built(tmp_path / "Größe 2", "--jobs", "1", env=environment))
    assert again.keys() == files.keys()
    assert [path for path in files if again[path] != files[path]] == []


def test_no_path_or_user_name_reaches_a_document(report, files):
    package = zipfile.ZipFile(io.BytesIO(files["report.docx"]))
    readable = texts(files) | {"info": str(pypdf.PdfReader(report / "report.pdf").metadata)}
    readable |= {
        name: package.read(name).decode() for name in package.namelist() if not name.endswith(".png")
    }
    for name, text in readable.items():
        assert report.parents[1].name not in text and str(ROOT) not in text, name
        assert not re.search(rf"[/\\>\"']{re.escape(getpass.getuser())}[/\\<\"']", text), name


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_opens_the_word_file(report, files, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    arguments = ["--headless", "--convert-to", "pdf", "--outdir", tmp_path, report / "report.docx"]
    subprocess.run(
        [shutil.which("soffice"), profile, *arguments], check=True, capture_output=True, timeout=200
    )
    read = [page.extract_text() for page in pypdf.PdfReader(tmp_path / "report.pdf").pages]
    text = squeezed("".join(read))
    assert f"Page{len(read)}of{len(read)}" in text
    assert "¿" not in text  # its sign for a formula that it cannot read
    for rows in word_tables(files["report.docx"]):
        assert rows[-1][-1] in text
    # LibreOffice works these numbers out for itself, from the fields and the lists of headings.
    for label in re.findall(r'<p class="title">((?:Table|Figure) \d+\. \w+)', files["report.html"].decode()):
        assert text.count(squeezed(label)) >= 2
    for number, word in re.findall(
        r'<a href="#[^"]+"><span class="number">([^<]+)</span> (\w+)', files["report.html"].decode()
    ):
        assert text.count(number + word) >= 2
