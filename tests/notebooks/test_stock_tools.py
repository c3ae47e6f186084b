"""papermill, nbconvert and nbval, as they come, on a study folder that `init` wrote."""

import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest

from pmxreport.params.yaml_file import read_yaml
from pmxreport.start.folder import init
from support import ROOT, command


@pytest.fixture
def study(tmp_path):
    init(tmp_path, [])
    return tmp_path


def run(folder, *arguments, **environment):
    # Only this environment's kernel, whatever else the machine has.
    environment |= {"JUPYTER_DATA_DIR": str(folder / "jupyter"), "PYTHONUTF8": "1"}
    line = [sys.executable, "-m", *arguments]
    return subprocess.run(
        line, cwd=folder, env=os.environ | environment, capture_output=True, encoding="utf-8", check=False
    )


def exhibits(page):
    """The tables, figures and captions of a report, without their numbers and places in it."""
    found = re.findall(
        r'(?s)<figure class="pmx" id="calibration-.*?</figure>', page.read_text(encoding="utf-8")
    )
    return [re.sub(r"(Table|Figure) \d+", "", each) for each in found]


@pytest.mark.parametrize(
    "options",
    [["-p", "parameter_file", "params/calibration.yml"], ["-f", "params/calibration.yml", "--cwd", "params"]],
)
def test_papermill_and_nbconvert_give_the_builds_numbers_and_captions(study, example_report, options):
    done = run(study, "papermill", "notebooks/calibration.ipynb", "out.ipynb", *options)
    assert done.returncode == 0, done.stderr
    for exporter in ("pmxreport-html", "pmxreport-pdf"):
        done = run(study, "nbconvert", "--to", exporter, "out.ipynb")
        assert done.returncode == 0, done.stderr
    assert len(exhibits(study / "out.html")) >= 4
    assert exhibits(study / "out.html") == exhibits(example_report / "report.html")
    page = (study / "out.html").read_text(encoding="utf-8")
    assert "DRAFT" in page and f"<title>{read_yaml(study / 'params/calibration.yml')['title']}" in page
    assert (study / "out.pdf").read_bytes().startswith(b"%PDF-")


def test_nbval_fails_when_the_library_flips_the_sign_of_the_error(study):
    library = shutil.copytree(ROOT / "lib", study / "flipped", ignore=shutil.ignore_patterns("__pycache__"))
    path = library / "pmxreport/stats/metrics.py"
    source = path.read_text(encoding="utf-8")
    assert source.count("predicted - observed") == 1
    path.write_text(source.replace("predicted - observed", "observed - predicted"), encoding="utf-8")
    done = run(study, "pytest", "-x", "notebooks/diagnostics.ipynb", PYTHONPATH=str(library))
    assert done.returncode == 1 and "1 failed" in done.stdout


@pytest.mark.slow
def test_nbval_fails_on_changed_data_or_an_unrun_cell_until_the_outputs_are_refreshed(study):
    path = study / "notebooks/calibration.ipynb"
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("1 + 1"))
    nbformat.write(notebook, path)
    data = study / "params/data/simulated-risks.csv"
    data.write_bytes(b"".join(data.read_bytes().splitlines(keepends=True)[:-30]))
    done = run(study, "pytest", str(path))
    assert "mismatch 'text/plain'" in done.stdout and "This cell has no stored output" in done.stdout
    assert command("refresh", path).returncode == 0
    assert run(study, "pytest", str(path)).returncode == 0
    assert path.stat().st_size < 60_000
