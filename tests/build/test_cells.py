"""A build passes over the cells whose exhibits the parameters leave out, and shares the others among kernels."""

import re
import shutil
import subprocess
import sys

import nbformat

from pmxreport.build.plan import plans, read_notebook
from pmxreport.export.html import HTMLReport
from support import ROOT, command, files_of, write

KEYS = "notebook: diagnostics\ndata: d.csv\nobservation: DV\npredictions: [PRED]\nexhibits: [errors]\n"


def copy_with(folder, name, code):
    """The study's own copy of a shipped notebook, with code before its setup."""
    notebook = nbformat.read(ROOT / "notebooks" / name, as_version=4)
    setup = next(cell for cell in notebook.cells if ".from_notebook(" in cell.source)
    setup.source = f"{code}\n{setup.source}"
    nbformat.write(notebook, path := write(folder, f"notebooks/{name}", ""))
    return path


def test_the_example_is_the_same_if_every_cell_runs(example_report, tmp_path):
    shutil.copytree(ROOT / "params", tmp_path / "params")
    for path in (ROOT / "notebooks").glob("*.ipynb"):
        copy_with(tmp_path, path.name, "# edited")
    assert set(plans(ROOT / "params/diagnostics.yml")[0].chapters[0].asked_cells.values()) == {True, False}
    assert not any(chapter.asked_cells for chapter in plans(tmp_path / "params/study.yml")[0].chapters)
    assert command("build", "params/study.yml", "--formats=html", cwd=tmp_path).returncode == 0
    pages = [
        re.sub(r"[0-9a-f]{32,}", "", (report / "report.html").read_text(encoding="utf-8"))
        for report in (example_report, tmp_path / "reports/study")
    ]
    assert pages[0] == pages[1]


def test_a_stored_notebook_shows_which_cells_did_not_run_and_can_be_exported(tmp_path):
    write(tmp_path, "d.csv", "DV,PRED\n1,2\n2,4\n")
    assert command("build", write(tmp_path, "fit.yml", KEYS), "--formats=none", cwd=tmp_path).returncode == 0
    notebook = nbformat.read(tmp_path / "reports/fit/notebooks/fit.ipynb", as_version=4)
    cells = {cell.source.partition("(")[0]: cell for cell in notebook.cells}
    assert cells["analysis.errors"].execution_count and cells["analysis.ledger"].outputs
    assert cells["analysis.forest"].execution_count is None
    assert cells["analysis.forest"].metadata.tags == ["not-asked-for"]
    page, _ = HTMLReport().from_notebook_node(notebook)
    assert "Errors by subgroup" in page and "Goodness of fit" not in page


def test_a_module_named_like_an_exhibit_is_the_users_own_code(tmp_path):
    assert read_notebook(copy_with(tmp_path, "diagnostics.ipynb", "import population")).has_own_code
    assert not read_notebook(copy_with(tmp_path, "diagnostics.ipynb", "import pmxreport")).has_own_code


WITH_HELP = """
import collections, sys, threading, time, types
from pmxreport import cli
from pmxreport.build import chapter

calls = collections.Counter()

def monotonic():
    "Each cell takes 0.05 s. At its 18th, the first kernel waits until another has passed it."
    calls[threading.get_ident()] += 1
    first, *others = calls
    deadline = time.monotonic() + 120
    while threading.get_ident() == first and calls[first] == 18 and max(calls.values()) < 25:
        assert time.monotonic() < deadline, "no kernel came to help"
        time.sleep(0.05)
    return calls[first] * 0.05

chapter.time = types.SimpleNamespace(monotonic=monotonic)
sys.exit(cli.main(sys.argv[1:]))
"""


def test_a_chapter_that_several_kernels_share_has_the_same_bytes(tmp_path):
    build = ["build", ROOT / "params/diagnostics.yml", "--formats=html"]
    assert command(*build, "--jobs=1", "--out=alone", cwd=tmp_path).returncode == 0
    subprocess.run(
        [sys.executable, "-c", WITH_HELP, *build, "--jobs=2", "--out=shared"], cwd=tmp_path, check=True
    )
    assert files_of(tmp_path / "shared/diagnostics") == files_of(tmp_path / "alone/diagnostics")


def test_init_does_not_import_nbformat(tmp_path):
    code = "import sys, pmxreport.cli as c; c.main(['init', 'new']); assert 'nbformat' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "new/params/study.yml").is_file()
