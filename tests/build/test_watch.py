"""`build --watch`: what a save runs again, what the page shows, and what is left afterwards."""

import json
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request

import nbformat
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pmxreport.build.plan import read_notebook
from support import ROOT, command, files_of, own_notebook, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it is stopped by a signal")
ERRORS = """
notebook: diagnostics
data: data/pk.csv
observation: DV
predictions: [PRED]
subgroups: [{column: WT, cuts: [70]}]
exhibits: [errors]
"""
OWN = """
import pathlib, pmxreport as pmx, helper
pmx.text(helper.WORD + " " + pathlib.Path("note.txt").read_text())
"""
FETCH = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Watching:
    def __init__(self, folder, route):
        self.folder, self.lines = folder, queue.Queue()
        write(folder, "data/pk.csv", "DV,PRED,WT\n10,11,60\n20,18,75\n5,6,90\n")
        write(folder, "errors.yml", ERRORS)
        write(folder, "helper.py", "WORD = 'Alpha'")
        write(folder, "note.txt", "one")
        own_notebook(folder, OWN, 'pmx.text("A long page.\\n\\n" * 200)')
        write(folder, "study.yml", "title: A study\nchapters: [errors.yml, own.yml]")
        self.process = psutil.Popen(
            [sys.executable, "-m", "pmxreport", "build", "study.yml", "--watch"],
            cwd=folder,
            env=os.environ | {"PMXREPORT_KERNEL": route},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
        threading.Thread(target=lambda: [*map(self.lines.put, self.process.stdout)], daemon=True).start()
        self.url = re.search(r"http://\S+", self.said())[0]

    def said(self):
        """What it prints up to the end of the next build."""
        text = ""
        while not re.search(r"(?m)^(Built |The report .* was not built)", text):
            text += self.lines.get(timeout=120)
        return text

    def settle(self):
        """Wait for the next build, and for one that may follow it at once."""
        self.said()
        time.sleep(1.5)
        if not self.lines.empty():
            self.said()

    def save(self, name, text):
        """As editors do: a new file takes the place of the old one."""
        write(self.folder, ".saving", text).replace(self.folder / name)
        return self.said()

    def page(self):
        return FETCH.open(self.url).read().decode()


def ran(said):
    return set(re.search(r": ran (.*)\.\n$", said)[1].split(" and "))


@pytest.fixture
def start(tmp_path):
    started = []
    yield lambda route="default": started.append(Watching(tmp_path, route)) or started[0]
    for watching in started:
        if watching.process.poll() is None:
            watching.process.kill()


@pytest.mark.parametrize("route", ["default", "ordinary"])
@pytest.mark.slow
def test_a_save_runs_only_what_it_affects_and_gives_a_cold_builds_bytes(start, tmp_path, route):
    watching = start(route)
    said = watching.save("errors.yml", ERRORS.replace("70", "80"))
    assert "Saved: errors.yml" in said and "DEFINITION" in said and ran(said) == {"errors", "own"}
    assert "≥80" in watching.page()
    assert "errors" in ran(watching.save("data/pk.csv", "DV,PRED,WT\n10,12,60\n20,18,85\n"))
    assert watching.save("note.txt", "two").endswith("ran own.\n")  # only the notebook's own code names it
    assert (
        watching.save("helper.py", "WORD = 'Beta'").endswith("ran own.\n") and "Beta two" in watching.page()
    )
    assert ran(watching.save("study.yml", "title: New\nchapters: [errors.yml, own.yml]")) == {"own"}
    assert command("build", "study.yml", "--out=cold", cwd=tmp_path).returncode == 0
    assert files_of(tmp_path / "reports/study") == files_of(tmp_path / "cold/study")

    children = watching.process.children(recursive=True)
    watching.process.send_signal(signal.SIGINT)
    assert watching.process.wait(60) == 130 and children
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=2)[1])


def test_a_bibliography_is_watched(start, tmp_path):
    watching = start()
    write(tmp_path, "refs.bib", "@book{li, author = {Li, Wei}, year = 2018}")
    watching.save("note.txt", "[@li]")
    watching.save("errors.yml", f"{ERRORS}bibliography: refs.bib")
    assert "(Li 2018)" in watching.page()
    assert "Saved: refs.bib" in watching.save("refs.bib", "@book{li, author = {Li, Wei}, year = 2019}")
    assert "(Li 2019)" in watching.page()


def test_a_new_file_that_is_named_like_one_that_was_read_counts_as_saved(start):
    """A run's .cov file is written after its listing, even while a chapter that has looked for it is running."""
    watching = start()
    said = watching.save("data/pk.cov", "late")
    assert "Saved: pk.cov" in said and "errors" in ran(said)
    looks = "import pathlib, time\nlate = pathlib.Path('note.cor')\nWORD = f'Found {late.exists()}'\n"
    watching.save("helper.py", f"{looks}time.sleep(0.05)\nlate.write_text('')")
    assert "Saved: note.cor" in watching.said() and "Found True" in watching.page()
    with pytest.raises(queue.Empty):  # a file that each build writes again starts no other
        watching.lines.get(timeout=2)


@pytest.mark.parametrize(
    ("cell", "own"),
    [
        ("analysis.errors(by='SEX', title='Mine')", False),
        ("from helper import errors", True),
        ("import pyreadstat", True),
        ("open('note.txt')", True),
        ("%run script.py", True),
    ],
)
def test_only_calls_of_shipped_exhibits_count_as_shipped_code(tmp_path, cell, own):
    notebook = nbformat.read(ROOT / "notebooks/diagnostics.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(cell))
    assert read_notebook(write(tmp_path, "n.ipynb", nbformat.writes(notebook))).has_own_code == own


def write_parquet(path, dose):
    pq.write_table(pa.table({"dose": [dose]}), path.with_name(".saving"))
    path.with_name(".saving").replace(path)


def test_a_file_that_a_cell_reads_without_python_is_never_stale(start, tmp_path):
    watching = start()
    write_parquet(tmp_path / "doses.parquet", 100)
    write_parquet(tmp_path / "arm1.parquet", 5)
    cell = """
        import pmxreport as pmx, pyarrow as pa, pyarrow.parquet as pq
        named, computed = pq.read_table("doses.parquet"), pq.read_table(f"arm{1}.parquet")
        pq.write_table(named, "written.parquet")
        pmx.text(f"Doses {named['dose'][0]} and {computed['dose'][0]}")
    """
    (tmp_path / "draft").mkdir()
    own_notebook(tmp_path / "draft", cell)
    (tmp_path / "draft/own.ipynb").replace(tmp_path / "own.ipynb")
    watching.settle()
    assert "Doses 100 and 5" in watching.page()
    write_parquet(tmp_path / "arm1.parquet", 6)
    watching.save("errors.yml", ERRORS.replace("70", "80"))
    assert "Doses 100 and 6" in watching.page()
    write_parquet(tmp_path / "doses.parquet", 200)
    assert "Saved: doses.parquet" in watching.said() and "Doses 200 and 6" in watching.page()
    with pytest.raises(queue.Empty):  # the file that the cell writes starts no build
        watching.lines.get(timeout=2)


@pytest.mark.parametrize("name", ["log", "errors.log"])
def test_the_commands_own_output_starts_no_build(tmp_path, name):
    """A kernel's private folder has an entry called log, which is removed by a relative path."""
    write(tmp_path, "errors.yml", ERRORS.replace("data/", ""))
    write(tmp_path, "pk.csv", "DV,PRED\n10,11\n")
    with (log := tmp_path / name).open("wb") as file:
        line = [sys.executable, "-m", "pmxreport", "build", "errors.yml", "--watch"]
        process = subprocess.Popen(line, cwd=tmp_path, stdout=file, stderr=file)
    try:
        while b"no column WT" not in log.read_bytes():
            assert process.poll() is None
            time.sleep(0.1)
        time.sleep(2)
        assert b"Saved" not in log.read_bytes()
    finally:
        process.kill()


def test_a_failure_takes_the_place_of_the_numbers_until_it_is_mended(start, tmp_path):
    watching = start()
    before = files_of(tmp_path / "reports/study")
    watching.save("errors.yml", ERRORS.replace("pk.csv", "<b>new.csv"))
    assert "no file data/&lt;b&gt;new.csv" in watching.page() and "<table" not in watching.page()
    assert files_of(tmp_path / "reports/study") == before
    assert (
        "Built" in watching.save("data/<b>new.csv", "DV,PRED,WT\n10,11,60\n") and "<table" in watching.page()
    )
    watching.save("helper.py", "WORD = 1 / 0")
    assert "own.ipynb, cell 2" in watching.page() and "ZeroDivisionError" in watching.page()
    assert "Built" in watching.save("helper.py", "WORD = 'Gamma'")

    root = watching.url.rsplit("/", 2)[0]
    listening = [each.laddr.ip for each in watching.process.net_connections() if each.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    elsewhere = urllib.request.Request(watching.url, headers={"Host": "other.invalid"})
    for request in (f"{root}/", f"{watching.url}results.csv", f"{watching.url}../errors.yml", elsewhere):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            FETCH.open(request)


class Browser:
    """Chromium, driven through the two pipes of its debugging protocol."""

    def __init__(self, program, url, profile):
        (theirs_in, self.ours_out), (ours_in, theirs_out) = os.pipe(), os.pipe()
        self.replies = os.fdopen(ours_in, "rb")
        options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run"]
        options += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        options += ["--no-proxy-server"]
        self.process = subprocess.Popen(
            [
                "bash",
                "-c",
                f'exec "$@" 3<&{theirs_in} 4>&{theirs_out}',
                "-",
                program,
                *options,
                f"--user-data-dir={profile}",
                "--remote-debugging-pipe",
            ],
            pass_fds=(theirs_in, theirs_out),
            stderr=subprocess.DEVNULL,
        )
        os.close(theirs_in), os.close(theirs_out)
        self.session = {}
        target = self.ask("Target.createTarget", url=url)
        self.session = self.ask("Target.attachToTarget", **target, flatten=True)

    def ask(self, method, **params):
        os.write(
            self.ours_out,
            json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0",
        )
        while "id" not in (reply := json.loads(b"".join(iter(lambda: self.replies.read(1) or b"\0", b"\0")))):
            pass
        return reply.get("result", {})

    def until(self, expression):
        """The value of some JavaScript, once it has one."""
        for _ in range(600):
            if value := self.ask("Runtime.evaluate", expression=expression).get("result", {}).get("value"):
                return value
            time.sleep(0.05)
        raise AssertionError(f"never true: {expression}")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.slow
def test_a_browser_follows_the_report_and_keeps_its_place(start, tmp_path_factory):
    watching = start()
    browser = Browser(shutil.which("chromium"), watching.url, tmp_path_factory.mktemp("profile"))
    shows = "document.querySelector('#watch-notice') && document.body.innerText.includes('{}')".format
    top = "String(Math.round(document.getElementById('section-2').getBoundingClientRect().top))"
    try:
        browser.until(shows("≥70"))
        browser.until("!!(document.getElementById('section-2').scrollIntoView(), scrollBy(0, 300), 1)")
        place = browser.until(top)
        watching.save("errors.yml", ERRORS.replace("[70]", "[65, 70, 80]"))  # the table above grows
        browser.until(shows("≥80"))
        assert int(place) < -200 and abs(int(browser.until(top)) - int(place)) <= 1  # rounding
        watching.save("errors.yml", ERRORS.replace("[70]", "[80, 70]"))
        browser.until(shows("do not increase"))
        watching.save("errors.yml", ERRORS)
        browser.until(shows("≥70"))
        assert browser.until(top) == place
        notebook = nbformat.read(watching.folder / "own.ipynb", as_version=4)
        notebook.cells.insert(0, nbformat.v4.new_markdown_cell("# Added\n\n" + "Above.\n\n" * 40 + "# own"))
        watching.save("own.ipynb", nbformat.writes(notebook))
        browser.until(shows("Above."))
        assert int(browser.until(top.replace("section-2", "section-3"))) == pytest.approx(int(place), abs=1)
        watching.process.kill()
        browser.until(shows("no longer watching"))
    finally:
        browser.process.terminate()
        browser.process.wait(30)
