"""The File menu's exports, through a Jupyter Server that the tests start on this machine."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.error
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
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}).execute()
    nbformat.write(notebook, path)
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


@pytest.mark.parametrize("name", ["stored", "unrun"])
def test_a_notebook_that_lacks_outputs_is_not_exported_without_them(get, name):
    with pytest.raises(urllib.error.HTTPError) as failure:
        get(f"nbconvert/pmxreport_html/notebooks/{name}.ipynb")
    assert "Choose Run All" in failure.value.read().decode()
