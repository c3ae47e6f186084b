"""Build reports on the workers of a Dask cluster that shares this machine's file system."""

import os
import subprocess
import sys
from collections.abc import Callable, Generator
from pathlib import Path

from pmxreport import __version__
from pmxreport.build.options import BuildOptions
from pmxreport.build.outcomes import Outcome
from pmxreport.build.plan import Plan
from pmxreport.faults import Fault


def build_on_cluster(
    plans: list[Plan], address: str, options: BuildOptions, step: Callable[[], None]
) -> Generator[Outcome]:
    """How each report ended, as it ends. Dask gives the report of a worker that dies to another."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise Fault(
            '--scheduler needs Dask. In the pmxreport folder, run: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=15)
    except (OSError, ValueError):
        raise Fault(f"No Dask scheduler answers at {address}. Give the address that it printed.") from None
    with client:
        if not client.nthreads():
            print(f"Waiting for workers to join {address}.", file=sys.stderr)
        tasks = {}
        for plan in plans:
            arguments = [*options.arguments(), f"--only={plan.name}", "--", str(plan.file.path)]
            tasks[client.submit(_build, plan.name, arguments, str(Path.cwd()), __version__, pure=False)] = (
                plan
            )
        for task in as_completed(tasks):
            step()
            try:
                yield task.result()
            except Exception as error:  # whatever a worker raised, or its repeated death
                yield Outcome.failure(tasks[task].name, error)


def _build(name: str, arguments: list[str], folder: str, version: str) -> Outcome:
    """Runs on a worker, whose own process may have no children of the kind that kernels are."""
    if version != __version__:
        raise Fault(
            f"A worker has pmxreport {__version__}, and the command has {version}. Use one environment."
        )
    done = subprocess.run(
        [sys.executable, "-P", "-m", "pmxreport", "build", "--jobs=1", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode < 0:
        raise Fault(f"The build was stopped by signal {-done.returncode} on its worker.")
    return Outcome(name, done.returncode, done.stdout, done.stderr)
