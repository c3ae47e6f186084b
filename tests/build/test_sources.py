"""A report's hashes are those of the one version of each file that it was made from."""

import hashlib
import json
import os
import subprocess
import sys
import time

import nbformat
import pytest

from support import command, files_of, own_notebook, write

DATA = "ID,WT,DV,PRED\n1,50,10,11\n2,62,10,9\n"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
ANALYSIS = """
import pmxreport as pmx
analysis = pmx.PredictionErrors(pmx.Diagnostics.from_notebook(globals()))
analysis.errors()
"""
CHANGED = ["data.csv", "gone.csv", "own.yml", "own.ipynb", "helper.py", "extra.txt"]


def study(folder, *cells, data="data.csv"):
    write(folder, data, DATA)
    write(folder, "helper.py", "FACTOR = 2\n")
    write(folder, "extra.txt", "1\n")
    table = "import helper; pmx.table({'a': [helper.FACTOR]}, 'Own', files=['extra.txt'])"
    own_notebook(folder, ANALYSIS, table, *cells)
    keys = f"notebook: own.ipynb\ndata: {data}\nobservation: DV\npredictions: [PRED]\n"
    return write(folder, "own.yml", keys)


@pytest.fixture(scope="module")
def changing(tmp_path_factory):
    """One batch, in which each notebook ends by changing one of its own sources."""
    root = tmp_path_factory.mktemp("changing")
    cells = {name: f"with open({name!r}, 'a') as file: file.write('\\n')" for name in CHANGED}
    cells |= {"gone.csv": "import os; os.remove('gone.csv')", "touched": "import os; os.utime('data.csv')"}
    files = []
    for i, (name, cell) in enumerate(cells.items()):
        study(root / name, cell, data="gone.csv" if name == "gone.csv" else "data.csv")
        files.append(write(root, f"r{i}.yml", f"title: A\nchapters: [{name}/own.yml]").name)
    return root, command("build", *files, "--formats=none", cwd=root)


@pytest.mark.parametrize("name", CHANGED)
def test_a_source_that_changes_during_the_build_is_named_and_nothing_is_published(changing, name):
    root, done = changing
    assert done.returncode == 2
    assert f"{name}{os.sep}{name} changed during the build" in done.stderr
    assert not (root / "reports" / f"r{CHANGED.index(name)}").exists()


def test_a_file_that_is_only_touched_has_not_changed(changing):
    assert (changing[0] / "reports" / f"r{len(CHANGED)}" / "results.csv").exists()


def test_chapters_that_read_two_versions_are_refused_though_the_file_is_put_back(tmp_path):
    study(tmp_path, "with open('data.csv', 'a') as file: file.write('3,70,10,12\\n')")
    own_notebook(
        tmp_path, ANALYSIS, f"with open('data.csv', 'wb') as file: file.write({DATA.encode()!r})", name="b"
    )
    write(tmp_path, "b.yml", "notebook: b.ipynb\ndata: data.csv\nobservation: DV\npredictions: [PRED]\n")
    write(tmp_path, "both.yml", "title: Both\nchapters: [own.yml, b.yml]")
    done = command("build", "both.yml", "--jobs=1", "--formats=none", cwd=tmp_path)
    assert done.returncode == 2 and "data.csv changed during the build" in done.stderr


def test_a_second_read_in_one_chapter_cannot_bring_another_version(tmp_path):
    study(
        tmp_path,
        f"with open('data.csv', 'w') as file: file.write({DATA.replace('62', '99')!r})",
        "analysis.records('WT')",
    )
    done = command("build", "own.yml", "--formats=none", cwd=tmp_path)
    assert done.returncode == 2 and "data.csv: the data changed after" in done.stderr


def test_a_notebook_may_write_its_data_before_it_reads_them(tmp_path):
    study(tmp_path)
    own_notebook(tmp_path, "with open('data.csv', 'a') as file: file.write('3,70,10,12\\n')", ANALYSIS)
    write(tmp_path, "own.yml", "notebook: own.ipynb\ndata: data.csv\nobservation: DV\npredictions: [PRED]\n")
    done = command("build", "own.yml", "--formats=none", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_slower_build_of_old_data_leaves_the_newer_report(tmp_path):
    study(
        tmp_path,
        """
        import os, time
        if "SLOW" in os.environ:
            open("read", "w").close()
            while not os.path.exists("go"):
                time.sleep(0.05)
        """,
    )
    arguments = ["build", "own.yml", "--formats=none"]
    slow = subprocess.Popen(
        [sys.executable, "-m", "pmxreport", *arguments], cwd=tmp_path, env=os.environ | {"SLOW": "1"}
    )
    try:
        while not (tmp_path / "read").exists():
            assert slow.poll() is None
            time.sleep(0.05)
        write(tmp_path, "data.csv", DATA.replace(",11", ",19"))
        assert command(*arguments, cwd=tmp_path).returncode == 0
        newer = files_of(tmp_path / "reports/own")
    finally:
        (tmp_path / "go").touch()
    assert slow.wait(120) == 2
    assert files_of(tmp_path / "reports/own") == newer


@pytest.mark.parametrize("route", ["default", "ordinary"])
def test_own_modules_are_hashed_and_verify_and_diff_name_them(tmp_path, route):
    modules = {
        "../lib/shared/__init__.py": "",
        "../lib/shared/units.py": "MG = 1\n",
        "helper.py": "import colorsys\n",
    }
    write(tmp_path, "params/unused.py", "")
    for name, text in modules.items():
        write(tmp_path / "params", name, text)
    own_notebook(
        tmp_path / "params", "import sys; sys.path.append('../lib')\nimport helper, shared.units, tqdm"
    )
    environment = {"PMXREPORT_KERNEL": route}
    build = ("build", "params/own.yml", "--formats=html")
    assert command(*build, cwd=tmp_path, env=environment).returncode == 0
    [chapter] = json.loads((tmp_path / "reports/own/manifest.json").read_bytes())["chapters"]
    assert chapter["modules"] == [
        {"path": name, "sha256": hashlib.sha256(text.encode()).hexdigest()} for name, text in modules.items()
    ]
    assert "units.py" in (tmp_path / "reports/own/report.html").read_text(encoding="utf-8")
    if route == "default":
        write(tmp_path, "lib/shared/units.py", "MG = 2\n")
        done = command("verify", "reports/own", cwd=tmp_path)
        assert done.returncode == 1 and "changed: params/../lib/shared/units.py" in done.stdout.replace(
            "\\", "/"
        )
        assert "1 DEFINITION CHANGED (module ../lib/shared/units.py)" in done.stdout


def test_an_image_that_changes_while_the_documents_are_written_is_refused(tmp_path):
    file = own_notebook(tmp_path)
    notebook = nbformat.read(tmp_path / "own.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_markdown_cell("![](scheme.svg)"))
    nbformat.write(notebook, tmp_path / "own.ipynb")
    write(tmp_path, "scheme.svg", SVG)
    setup = """
from pathlib import Path
from pmxreport.build import report
write = report.report_files
report.report_files = lambda *arguments: (Path("scheme.svg").write_text("<svg/>"), write(*arguments))[-1]
"""
    code = f"{setup}\nfrom pmxreport.cli import run\nrun()"
    done = subprocess.run(
        [sys.executable, "-c", code, "build", file, "--formats=none"],
        cwd=tmp_path,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 2 and b"scheme.svg changed during the build" in done.stderr
