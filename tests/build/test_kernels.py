"""A forked kernel must behave as an ordinary one. Each way in which it could differ in silence has a test."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from support import ROOT, command, files_of, own_notebook, write

linux = pytest.mark.skipif(sys.platform != "linux", reason="kernels are forked on Linux only")

PROBE = """
import atexit, json, os, pathlib, sys
import matplotlib.pyplot as plt, numpy, pandas, psutil
import own_module

left_open = open(f"{name}.open", "w")
left_open.write("flushed")
atexit.register(pathlib.Path(f"{name}.exit").write_text, "ran")
seen = {
    "random": numpy.random.random(),
    "pid": os.getpid(),
    "parent": " ".join(psutil.Process().parent().cmdline()),
    "parent_threads": psutil.Process().parent().num_threads(),
    "folder": os.getcwd(),
    "python": sys.prefix,
    "pandas": pandas.__file__,
    "own": own_module.VALUE,
    "startup": "STARTUP" in globals(),
    "leaked": getattr(numpy, "left_by_another_notebook", False),
}
numpy.left_by_another_notebook = True
pathlib.Path(f"{name}.json").write_text(json.dumps(seen))
plt.plot([1, 2])
plt.show()
"""


@pytest.fixture(scope="module", params=["default", "ordinary"])
def probed(request, tmp_path_factory):
    """Two notebooks that say what they saw, run from a folder that is full of traps."""
    folder = tmp_path_factory.mktemp("o{draft} é")
    write(folder, "own_module.py", "VALUE = 7")
    write(folder, "pandas.py", "raise SystemExit('shadowed')")
    write(folder, "ipython/profile_default/startup/mine.py", "STARTUP = True")
    spec = {"argv": ["false"], "display_name": "Another", "language": "python"}
    write(folder, "jupyter/kernels/python3/kernel.json", json.dumps(spec))
    files = [own_notebook(folder, PROBE, name=name, parameters=f"name = '{name}'") for name in "ab"]
    environment = {
        "PMXREPORT_KERNEL": request.param,
        "IPYTHONDIR": str(folder / "ipython"),
        "JUPYTER_PATH": str(folder / "jupyter"),
    }
    done = command("build", *files, "--out", folder / "out", "--formats=html", "--jobs=1", env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    seen = [json.loads((folder / f"{name}.json").read_text(encoding="utf-8")) for name in "ab"]
    return folder, seen, request.param


def test_plt_show_gives_a_figure(probed):
    assert "<img" in (probed[0] / "out/a/report.html").read_text(encoding="utf-8")


def test_notebooks_draw_different_random_numbers(probed):
    a, b = probed[1]
    assert a["random"] != b["random"]


def test_each_notebook_has_a_fresh_process(probed):
    a, b = probed[1]
    assert a["pid"] != b["pid"] and not a["leaked"] and not b["leaked"]


def test_a_file_left_open_is_flushed_and_exit_handlers_run(probed):
    assert [(probed[0] / f"a.{end}").read_text(encoding="utf-8") for end in ("open", "exit")] == [
        "flushed",
        "ran",
    ]


def test_the_kernel_is_this_interpreter_in_the_parameter_files_folder(probed):
    folder, (seen, _), _ = probed
    assert os.path.samefile(seen["folder"], folder) and seen["python"] == sys.prefix  # noqa: PTH121
    assert not seen["startup"]


def test_own_modules_import_but_cannot_stand_in_for_packages(probed):
    seen = probed[1][0]
    assert seen["own"] == 7 and "site-packages" in seen["pandas"]


@linux
def test_kernels_are_forked_from_a_server_with_one_thread_unless_told_not_to(probed):
    _, (seen, _), route = probed
    assert ("forkserver" in seen["parent"]) == (route == "default")
    assert route == "ordinary" or seen["parent_threads"] == 1


POOL = """
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

def square(x):
    return x * x

with multiprocessing.Pool(2) as pool:
    print(pool.map(square, [2, 3]), list(ProcessPoolExecutor(1).map(square, [4])))
"""


@pytest.mark.skipif(multiprocessing.get_all_start_methods()[0] != "fork", reason="it fails in Jupyter too")
@pytest.mark.parametrize("route", ["default", "ordinary"])
def test_a_process_pool_works_as_in_jupyter(tmp_path, route):
    arguments = ("build", own_notebook(tmp_path, POOL), "--formats=none", "--timeout=10")
    done = command(*arguments, cwd=tmp_path, env={"PMXREPORT_KERNEL": route})
    assert (done.returncode, done.stderr) == (0, "own.ipynb, cell 2: [4, 9] [16]\n")


def test_the_ordinary_kernel_gives_the_same_bytes(example_report):
    out = example_report.parents[1] / "ordinary"
    done = command("build", ROOT / "params/study.yml", "--out", out, env={"PMXREPORT_KERNEL": "ordinary"})
    assert done.returncode == 0, done.stderr
    assert files_of(out / "study") == files_of(example_report)


@linux
@pytest.mark.parametrize(
    ("route", "stop"), [("default", "SIGKILL"), ("default", "SIGINT"), ("ordinary", "SIGKILL")]
)
def test_nothing_outlives_a_stopped_command(tmp_path, route, stop):
    file = own_notebook(tmp_path, "import pathlib, time; pathlib.Path('running').touch(); time.sleep(600)")
    process = psutil.Popen(
        [sys.executable, "-m", "pmxreport", "build", str(file)],
        cwd=tmp_path,
        env=os.environ | {"PMXREPORT_KERNEL": route, "TMPDIR": str(tmp_path.parent)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    while not (tmp_path / "running").exists():
        assert process.poll() is None
        time.sleep(0.05)
    children = process.children(recursive=True)
    process.send_signal(getattr(signal, stop))
    _, said = process.communicate(timeout=60)  # returns when every child has closed the pipe too
    assert children and "Traceback" not in said
    assert process.returncode == (130 if stop == "SIGINT" else -signal.SIGKILL)
    _, alive = psutil.wait_procs(children, timeout=0.5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def test_the_commands_own_process_loads_no_numerical_library(tmp_path):
    code = f"""
import sys
from pmxreport.cli import main
assert main(["build", {str(ROOT / "params/calibration.yml")!r}, "--out", {str(tmp_path)!r}]) == 0
print([name for name in ("numpy", "pandas", "matplotlib", "docx", "distributed") if sys.modules.get(name)])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "[]"


@linux
def test_a_refusal_takes_the_half_started_server_with_it(tmp_path):
    # A server that went on with its imports would leave this file.
    write(
        tmp_path,
        "path/numpy/__init__.py",
        f"import time; time.sleep(5); open({str(tmp_path / 'reached')!r}, 'w')",
    )
    done = command("build", tmp_path / "absent.yml", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "path")})
    assert (
        done.returncode == 2 and not (tmp_path / "reached").exists()
    )  # `command` waits for the server's pipes too
