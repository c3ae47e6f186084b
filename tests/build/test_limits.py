"""Builds under the limits of a machine, and of its user's patience."""

import os
import subprocess
import sys
import types

import nbformat
import pytest

from pmxreport.build import execute
from pmxreport.build.kernel import pool
from support import command, own_notebook, write

posix = pytest.mark.skipif(os.name != "posix", reason="needs resource limits or signals")
ROUTES = ["default", "ordinary"]


def patched(setup, *arguments, cwd, env=None):
    """Run the command in a process that has first run `setup`."""
    code = (
        f"import sys\nfrom pmxreport.cli import main\n{setup}\nsys.exit(main({list(map(str, arguments))!r}))"
    )
    return subprocess.run(
        [sys.executable, "-c", code],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


@posix
@pytest.mark.parametrize("length", [75, 76, 300])
def test_a_temporary_folder_of_any_length_will_do(tmp_path, tmp_path_factory, length):
    folder = tmp_path_factory.mktemp("t")
    while (lacking := length - len(str(folder))) > 1:
        folder /= "t" * min(lacking - 1, 150)
    folder.mkdir(parents=True, exist_ok=True)
    file = own_notebook(tmp_path, "x = 1")
    done = command("build", file, "--formats=none", cwd=tmp_path, env={"TMPDIR": str(folder)})
    assert (done.returncode, done.stderr) == (0, "")


@posix
def test_many_jobs_fit_under_a_low_limit_on_open_files(tmp_path):
    own_notebook(tmp_path, "x = 1")
    files = [write(tmp_path, f"r{i}.yml", "notebook: own.ipynb") for i in range(16)]
    setup = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))"
    done = patched(setup, "build", *files, "--jobs=16", "--formats=html", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Built 16 of 16" in done.stdout


@posix
def test_a_limit_on_open_files_is_raised_before_jobs_are_given_up():
    code = """
import resource
from pmxreport.build.kernel.process import jobs_allowed
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1000))
print(jobs_allowed(16), resource.getrlimit(resource.RLIMIT_NOFILE)[0] > 256)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "16 True\n"


@pytest.mark.parametrize("route", ROUTES)
def test_a_script_that_a_cell_starts_imports_its_neighbours(tmp_path, route):
    write(tmp_path, "scripts/neighbour.py", "VALUE = 41")
    write(tmp_path, "scripts/main.py", "import neighbour; print(neighbour.VALUE + 1)")
    cell = "import subprocess, sys; print(subprocess.check_output([sys.executable, 'scripts/main.py'], text=True))"
    file = own_notebook(tmp_path, cell)
    done = command("build", file, "--formats=none", cwd=tmp_path, env={"PMXREPORT_KERNEL": route})
    assert (done.returncode, done.stderr) == (0, "own.ipynb, cell 2: 42\n")


@pytest.mark.parametrize("route", ROUTES)
def test_a_long_cell_is_named_while_it_runs_and_ended_by_the_timeout(tmp_path, route):
    own_notebook(tmp_path, "import time", "print('so far')\ntime.sleep(600)")
    setup = "from pmxreport.build.kernel import pool; pool.PATIENCE = 0.5"
    done = patched(setup, "build", "own.yml", "--timeout=2", cwd=tmp_path, env={"PMXREPORT_KERNEL": route})
    assert done.returncode == 1 and not (tmp_path / "reports/own").exists()
    assert " s: own, own.ipynb, cell 3: print('so far') time.sleep(600)" in done.stderr
    assert "own.ipynb, cell 3: it was ended after 2 s. Give it longer with --timeout." in done.stderr
    nbformat.validate(nbformat.read(tmp_path / "reports/own.own.failed.ipynb", as_version=4))


def test_a_step_is_named_after_15_seconds_and_a_start_gets_300(monkeypatch, capsys):
    def overdue_at(seconds):
        monkeypatch.setattr(pool, "time", types.SimpleNamespace(monotonic=lambda: seconds))
        return clock.overdue()

    clock = pool.Clock()
    overdue_at(0)
    clock.begin("the start", execute.LEAST_FOR_START)
    assert not overdue_at(14.9) and capsys.readouterr().err == ""
    assert not overdue_at(15.1) and capsys.readouterr().err == "Still running after 15 s: the start\n"
    assert not overdue_at(299) and overdue_at(301)


@pytest.mark.slow
def test_verify_and_refresh_take_the_timeout_too(tmp_path):
    own_notebook(tmp_path, "import os, time; time.sleep(int(os.environ['PAUSE']))")
    assert command("build", "own.yml", "--formats=none", cwd=tmp_path, env={"PAUSE": "0"}).returncode == 0
    for arguments in (["verify", "reports/own"], ["refresh", "own.ipynb"]):
        done = command(*arguments, "--timeout=1", cwd=tmp_path, env={"PAUSE": "600"})
        assert done.returncode == 1 and "it was ended after 1 s" in done.stdout + done.stderr


def test_a_kernel_may_take_minutes_to_start(tmp_path):
    """The kernel pauses for two seconds, and the command's clock runs a hundred times too fast."""
    write(
        tmp_path,
        "path/sitecustomize.py",
        "import sys, time\nif '--multiprocessing-fork' in sys.orig_argv: time.sleep(2)",
    )
    setup = """
import time, types
from pmxreport.build.kernel import pool
pool.time = types.SimpleNamespace(monotonic=lambda: 100 * time.monotonic(), sleep=time.sleep)
"""
    environment = {"PMXREPORT_KERNEL": "ordinary", "PYTHONPATH": str(tmp_path / "path")}
    done = patched(setup, "build", own_notebook(tmp_path), "--formats=none", cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    assert "own.ipynb: the start of its Python kernel" in done.stderr


# As Ctrl+C on Windows, interrupt_main wakes no thread that waits for a lock.
INTERRUPTS = {
    "a cell": """
import _thread, os, threading, time
def press():
    while not os.path.exists("running"):
        time.sleep(0.05)
    _thread.interrupt_main()
threading.Thread(target=press, daemon=True).start()
""",
    "the writing of documents": """
import _thread, threading
from pmxreport.build import report
from pmxreport.build.kernel import pool
write, stop, stopped = report.report_files, pool.Kernels.__exit__, threading.Event()
pool.Kernels.__exit__ = lambda self, *error: (stop(self, *error), stopped.set())[0]
report.report_files = lambda *arguments: (_thread.interrupt_main(), stopped.wait(20), write(*arguments))[-1]
""",
}


@pytest.mark.parametrize("moment", INTERRUPTS)
def test_nothing_is_published_after_ctrl_c(tmp_path, moment):
    pause = 20 if moment == "a cell" else 0
    file = own_notebook(tmp_path, f"import time; open('running', 'w').close(); time.sleep({pause})")
    setup = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{INTERRUPTS[moment]}"
    done = patched(setup, "build", file, "--formats=none", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
    assert list(tmp_path.glob("reports/own*")) == []
