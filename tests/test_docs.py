"""The manual's commands and examples are run as they are printed."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pypdf
import pytest
from nbclient import NotebookClient

import pmxreport
from pmxreport.chapters import CHAPTERS
from pmxreport.cli import _parser
from pmxreport.start.folder import init
from pmxreport.start.schema import schema_json
from support import ROOT, command, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def blocks(page, *languages):
    return [each for each in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text_of(page)) if each[0] in languages]


def follow(page, folder):
    """Write each YAML block that starts with its file's name, and run each line of shell."""
    tools = Path(sys.executable).parent
    environment = os.environ | {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "JUPYTER_DATA_DIR": str(folder),
    }
    for language, block in blocks(page, "sh", "yaml"):
        if language == "yaml":
            write(folder, block.split()[1], block)
        for program, *arguments in map(shlex.split, block.splitlines()) if language == "sh" else ():
            if program == "cd":
                folder /= arguments[0]
                continue
            done = subprocess.run(
                [tools / program, *arguments], cwd=folder, env=environment, capture_output=True, check=False
            )
            assert done.returncode == 0, (arguments, done.stdout, done.stderr)


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    follow("tutorial.md", tmp_path)
    report = tmp_path / "mystudy/reports/study"
    assert (report / "report.docx").exists()
    results = (report / "results.csv").read_text(encoding="utf-8-sig")
    for part in (",delta_ofv,", ",sample_median,", ",effects,", ",screen,", ",vpc,"):
        assert part in results


@pytest.mark.slow
def test_the_page_on_batches(tmp_path):
    init(tmp_path, [])
    follow("batches.md", tmp_path)
    assert (tmp_path / "reports/windows-12/report.pdf").exists()


def test_the_page_on_the_library(tmp_path, monkeypatch):
    init(tmp_path, [])
    monkeypatch.chdir(tmp_path)
    *code, last = "\n".join(block for _, block in blocks("library.md", "python")).splitlines()
    exec("\n".join(code), variables := {})
    assert eval(last, variables).numbers.level.tolist() == ["0", "1"]


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", text_of("architecture.md").replace("lib/pmxreport/", ""))
    assert len(paths) > 30 and not [
        path
        for path in paths
        if not (ROOT / ("" if path.startswith("tests") else "lib/pmxreport") / path).exists()
    ]


def with_the_manuals_cells(folder):
    init(folder, [])
    path = folder / "notebooks/diagnostics.ipynb"
    notebook = nbformat.read(path, as_version=4)
    make = {"python": nbformat.v4.new_code_cell, "markdown": nbformat.v4.new_markdown_cell}
    notebook.cells += [make[language](source) for language, source in blocks("notebooks.md", *make)]
    nbformat.write(notebook, path)
    return notebook


def test_the_cells_of_the_page_on_notebooks_run_twice_in_one_kernel(tmp_path):
    notebook = with_the_manuals_cells(tmp_path)
    client = NotebookClient(notebook, resources={"metadata": {"path": tmp_path / "notebooks"}})
    client.reset_execution_trackers()
    runs = []
    with client.setup_kernel():
        for _ in range(2):
            cells = [client.execute_cell(cell, i) for i, cell in enumerate(notebook.cells)]
            runs.append(
                [output.data for cell in cells for output in cell.get("outputs", ()) if "data" in output]
            )
    assert runs[0] == runs[1] and "the mean error is 0." in runs[1][-1]["text/markdown"]


@pytest.mark.slow
def test_the_cells_of_the_page_on_notebooks_reach_every_format(tmp_path):
    import docx

    with_the_manuals_cells(tmp_path)
    follow("notebooks.md", tmp_path)
    done = command("build", "params/diagnostics.yml", "--formats=html,pdf,docx", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    report = tmp_path / "reports/diagnostics"
    texts = [
        re.sub("<[^>]*>", "", (report / "report.html").read_text(encoding="utf-8")),
        " ".join(page.extract_text() for page in pypdf.PdfReader(report / "report.pdf").pages),
        " ".join(page.extract_text() for page in pypdf.PdfReader(tmp_path / "out.pdf").pages),
        "".join(docx.Document(report / "report.docx").element.xpath("//w:t/text()")),
    ]
    for text in ("".join(each.split()) for each in texts):
        label = re.search(r"(Table\d+)\.Peakconcentrationbyrenalfunction", text)[1]
        assert re.search(rf"{label}andFigure\d+suggestamodel", text)
        assert re.search(r"Figure\d+\.Ratiotothepredictionagainstcreatinine", text)
        assert re.search(r"themeanerroris0\.\d\dmg/L\(Table\d+\)", text) and "P90" in text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`]*`", "", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_key_exhibit_option_and_public_name_is_documented():
    code = re.findall(r"`[^`\n]+`", " ".join(page.read_text(encoding="utf-8") for page in PAGES))
    documented = set(re.findall(r"[\w-]+", " ".join(code)))
    keys = {key for model in json.loads(schema_json())["definitions"].values() for key in model["properties"]}
    exhibits = {name for entry in CHAPTERS.values() for name in entry.params_class.EXHIBITS}
    commands = _parser()._subparsers._group_actions[0].choices
    options = set(re.findall(r"--[\w-]+", " ".join(each.format_usage() for each in commands.values())))
    assert {*keys, *exhibits, *commands, *options, *dir(pmxreport)} - documented == set()
