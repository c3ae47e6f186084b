"""The File menu's exports, through a Jupyter Server that the tests start on this machine."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request

import docx
import nbformat
import pypdf
import pytest
from jupyter_server.serverapp import list_running_servers
from nbclient import NotebookClient

from pmxreport.start.folder import init


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The example, whose calibration notebook has been run as by Run All, and saved."""
    folder = tmp_path_factory.mktemp("study")
    init(folder, [])
    with (folder / "params/calibration.yml").open("a", encoding="utf-8") as file:
        file.write("\nsponsor: Example Pharma\n")
    path = folder / "notebooks/calibration.ipynb"
    shutil.copy(path, path.with_stem("stored"))
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_markdown_cell("My closing words."))
    notebook.cells.append(nbformat.v4.new_code_cell("analysis.records().groupby('sex').size().to_frame()"))
    cells = {cell.source.partition("(")[0]: i for i, cell in enumerate(notebook.cells)}

    def run(notebook, *passes):
        """In a new kernel."""
        client = NotebookClient(notebook, resources={"metadata": {"path": path.parent}})
        client.reset_execution_trackers()
        with client.setup_kernel():
            for name, positions in passes:
                for i in positions:
                    client.execute_cell(notebook.cells[i], i)
                nbformat.write(notebook, path.with_stem(name))

    every = range(len(notebook.cells))
    run(notebook, ("calibration", every), ("calibration", every), ("rerun", [3, cells["analysis.forest"]]))
    run(notebook, ("unrun", every))
    run(notebook, ("restarted", every[:-1]))
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("analysis.curve()"))
    nbformat.write(notebook, path.with_stem("unrun"))
    return folder


@pytest.fixture(scope="module")
def get(study, tmp_path_factory):
    home = tmp_path_factory.mktemp("jupyter")
    places = {f"JUPYTER_{name}_DIR": str(home) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = ["--ip=127.0.0.1", "--port=0", "--allow-root", "--no-browser"]
    with (home / "log").open("wb") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyter_server", *options], cwd=study, env=os.environ | places, stderr=log
        )
    try:
        for _ in range(1200):
            assert server.poll() is None, (home / "log").read_text(encoding="utf-8")
            if "is running at" in (home / "log").read_text(encoding="utf-8"):
                break
            time.sleep(0.1)
        (found,) = list_running_servers(str(home))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.addheaders = [("Authorization", f"token {found['token']}")]

        def get(address):
            with opener.open(found["url"] + address, timeout=120) as response:
                return response.read(), response.headers

        yield get
    finally:
        server.terminate()
        server.wait()


def test_the_menu_has_one_entry_for_each_format(get):
    names = [name for name in json.loads(get("api/nbconvert")[0]) if "pmxreport" in name]
    assert names == ["pmxreport_docx", "pmxreport_html", "pmxreport_pdf"]


READERS = {
    "html": lambda file: file.read().decode(),
    "pdf": lambda file: " ".join(page.extract_text() for page in pypdf.PdfReader(file).pages),
    "docx": lambda file: "".join(docx.Document(file).element.xpath("//w:t/text()")),
}


@pytest.mark.parametrize("kind", READERS)
def test_an_export_is_the_report_with_its_files_front_matter(get, kind):
    content, headers = get(f"nbconvert/pmxreport_{kind}/notebooks/calibration.ipynb?download=true")
    assert headers.get_filename() == f"calibration.{kind}"
    text = " ".join(READERS[kind](io.BytesIO(content)).split())
    for words in ("Example Pharma", "Observed and predicted risk of progression", "My closing words."):
        assert words in text


def test_an_export_is_a_draft_as_long_as_its_study_is(get, study):
    address, file = "nbconvert/pmxreport_html/notebooks/calibration.ipynb", study / "params/study.yml"
    assert b"DRAFT" in get(address)[0]
    file.write_bytes(file.read_bytes().replace(b"draft: true", b"draft: false"))
    assert b"DRAFT" not in get(address)[0]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("stored", "cell 7 has no output"),
        ("unrun", "has no output"),
        ("rerun", "cell 5 ran before a cell above it"),
        ("restarted", "ran in another kernel"),
    ],
)
def test_a_notebook_that_was_not_run_from_top_to_bottom_gives_its_reason_and_no_document(get, name, reason):
    content, headers = get(f"nbconvert/pmxreport_pdf/notebooks/{name}.ipynb?download=true")
    assert (headers.get_filename(), headers.get_content_type()) == (f"{name}-NOT-EXPORTED.txt", "text/plain")
    assert reason in content.decode() and "Choose Run All" in content.decode()
