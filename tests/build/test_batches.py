import contextlib
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from pmxreport import Diagnostics
from pmxreport.build.batch import write_index
from pmxreport.build.kernel import process
from pmxreport.build.plan import plans, refuse_shared_folders
from pmxreport.faults import Refusal
from support import command, files_of, own_notebook, results, write

RUNS = """
    notebook: diagnostics
    for_each:
      run: [001, 002, 010]
    title: Run {run}
    data: run{run}.csv
    observation: DV
    predictions: [PRED]
    exhibits: [errors, observed_vs_predicted]
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three runs, whose mean errors are 1, 2 and 10, built one at a time."""
    folder = tmp_path_factory.mktemp("batch")
    for run in ("001", "002", "010"):
        write(folder, f"run{run}.csv", f"DV,PRED\n5,{4 + int(run)}\n7,{8 + int(run)}\n")
    done = command("build", write(folder, "fit.yml", RUNS), "--out=serial", "--jobs=1", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


def reports_in(folder):
    return {name: content for name, content in files_of(folder).items() if name.startswith("fit-")}


def test_each_value_gets_a_report_of_its_own_data(study):
    for run in ("001", "002", "010"):
        rows = results(study / "serial" / f"fit-{run}")
        assert [row["value"] for row in rows if row["statistic"] == "mean_error"] == [str(int(run))]
        assert f"<td>Run {run}<td>" in (study / "serial/index.html").read_text(encoding="utf-8")


def test_parallel_builds_give_the_same_bytes(study):
    assert command("build", "fit.yml", "--out=parallel", "--jobs=3", cwd=study).returncode == 0
    assert reports_in(study / "parallel") == reports_in(study / "serial")


@pytest.mark.slow
def test_a_cluster_gives_the_same_bytes_though_a_worker_is_killed(study):
    # The first try at this report holds its worker until that is killed.
    hold = "import pathlib, time\nif not pathlib.Path('held').exists():\n    pathlib.Path('held').touch(); time.sleep(600)"
    own_notebook(study, hold, name="slow")
    started = []

    def dask(*arguments):
        options = [
            "--host=127.0.0.1",
            "--no-dashboard",
            "--dashboard-address=127.0.0.1:0",
            "--scheduler-file=dask.json",
        ]
        line = [sys.executable, "-m", "dask", *arguments, *options]
        started.append(psutil.Popen(line, cwd=study, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        return started[-1]

    def wait_for(name):
        deadline = time.monotonic() + 120
        while not (
            (study / name).exists() and (name == "held" or (study / name).read_bytes().endswith(b"}"))
        ):
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def kill(tree):
        for each in [*tree.children(recursive=True), tree]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()

    try:
        dask("scheduler", "--port=0")
        first = dask("worker", "--nthreads=1", "--no-nanny")
        wait_for("dask.json")
        address = json.loads((study / "dask.json").read_bytes())["address"]
        with ThreadPoolExecutor() as pool:
            build = pool.submit(
                command, "build", "slow.yml", "fit.yml", "--out=cluster", "--scheduler", address, cwd=study
            )
            wait_for("held")
            dask("worker", "--nthreads=2")
            kill(first)
            done = build.result()
    finally:
        for tree in (each for each in started if each.poll() is None):
            kill(tree)
    assert done.returncode == 0 and "Built 4 of 4 reports" in done.stdout, done.stderr
    assert reports_in(study / "cluster") == reports_in(study / "serial")
    assert (study / "cluster/slow/report.pdf").exists()


def test_values_reach_the_chapters_of_a_study_in_every_combination(tmp_path):
    keys = "notebook: diagnostics\ndata: cut-{cut}.csv\nobservation: DV\nlloq: {limit}\npredictions: [PRED]"
    write(tmp_path, "fit.yml", keys)
    each = "for_each: {cut: [2026/06, final], limit: [0.1, 2]}"
    made = plans(write(tmp_path, "study.yml", f"title: Cut {{cut}}\nchapters: [fit.yml]\n{each}"))
    assert [(plan.name, plan.chapters[0].params.data, plan.chapters[0].params.lloq) for plan in made] == [
        ("study-2026_06-0.1", "cut-2026/06.csv", 0.1),
        ("study-2026_06-2", "cut-2026/06.csv", 2),
        ("study-final-0.1", "cut-final.csv", 0.1),
        ("study-final-2", "cut-final.csv", 2),
    ]


def test_a_value_that_changes_only_the_title_is_refused(tmp_path):
    with pytest.raises(Refusal, match=r"\{run\} changes nothing that is computed"):
        plans(write(tmp_path, "fit.yml", RUNS.replace("run{run}.csv", "run001.csv")))


def test_a_notebook_run_by_hand_takes_the_first_value(tmp_path):
    assert Diagnostics.from_file(write(tmp_path, "fit.yml", RUNS)).data == "run001.csv"


def test_reports_that_would_share_a_folder_are_refused_before_any_work(tmp_path):
    files = [write(tmp_path, name, RUNS) for name in ("a/fit.yml", "b/FIT.yaml")]
    with pytest.raises(Refusal, match="would both be built into the folder FIT-001"):
        refuse_shared_folders([plan for file in files for plan in plans(file)])
    assert command("build", *files, cwd=tmp_path).returncode == 2
    assert not (tmp_path / "reports").exists()


def test_a_users_own_index_page_is_left_alone(tmp_path):
    mine = write(tmp_path, "index.html", "mine")
    assert write_index(tmp_path, ["a"], batch=True) is None and mine.read_bytes() == b"mine"


@pytest.mark.skipif(sys.platform != "linux", reason="cgroups")
@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 6), ("250000 100000", 3), ("900000 100000", 6)])
def test_jobs_default_to_the_cores_that_may_really_be_used(tmp_path, monkeypatch, quota, cores):
    monkeypatch.setattr(process, "CGROUP", write(tmp_path, "cpu.max", quota).parent)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(6)))
    assert process.usable_cores() == cores


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress(tmp_path):
    import pty
    import termios

    reading, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    file = own_notebook(tmp_path, "import time; time.sleep(0.2)")
    line = [sys.executable, "-m", "pmxreport", "build", str(file), "--formats=none"]
    subprocess.run(line, cwd=tmp_path, stderr=terminal, check=True)
    assert re.search(rb"Building.* [1-9]\d+%", os.read(reading, 10_000))


COUNT_KERNELS = """
    import sys

    if "--multiprocessing-fork" in sys.orig_argv:
        with open({!r}, "a") as file:
            file.write("kernel ")
"""


def test_shipped_notebooks_share_a_kernel_and_nothing_else(tmp_path):
    """The studies' files have the same names. One is refused, and one has a key that the others lack."""
    keys = "notebook: diagnostics\ndata: data.csv\nobservation: DV\npredictions: [PRED]\nexhibits: [errors]\n"
    files = []
    for name, predicted, more in [("a", 3, "where: DV > 1\n"), ("b", "x", ""), ("c", 5, ""), ("d", 9, "")]:
        write(tmp_path, f"{name}/data.csv", f"DV,PRED\n1,{predicted}\n2,{predicted}\n")
        files.append(write(tmp_path, f"{name}/{name}.yml", keys + more))
    files.insert(3, own_notebook(tmp_path, "assert 'params' not in globals()"))
    write(tmp_path, "site/sitecustomize.py", COUNT_KERNELS.format(str(tmp_path / "count")))
    paths = os.pathsep.join([str(tmp_path / "site"), *sys.path])
    environment = {"PMXREPORT_KERNEL": "ordinary", "PYTHONPATH": paths}
    done = command("build", *files, "--jobs=1", "--formats=html", cwd=tmp_path, env=environment)
    assert "Not built: b." in done.stderr
    assert (tmp_path / "count").read_text(encoding="utf-8") == "kernel kernel "
    for name, error in {"a": "1", "c": "3.5", "d": "7.5"}.items():
        rows = results(tmp_path / "reports" / name)
        assert [row["value"] for row in rows if row["statistic"] == "mean_error"] == [error]
    assert command("build", files[-1], "--out=alone", "--formats=html", cwd=tmp_path).returncode == 0
    assert files_of(tmp_path / "alone/d") == files_of(tmp_path / "reports/d")
