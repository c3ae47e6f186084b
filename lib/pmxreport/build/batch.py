"""`pmxreport build`: plan every report, then build them side by side, here or on a Dask cluster."""

import os
import subprocess
import sys
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

from pmxreport import __version__
from pmxreport.build.kernel.process import jobs_allowed, prepare
from pmxreport.build.outcomes import Outcome, Progress, conclude
from pmxreport.build.plan import BuildOptions, Plan, plans, refuse_shared_folders
from pmxreport.faults import Fault, Refusal, suggestion
from pmxreport.folder.staging import recover


def build(paths: list[Path], options: BuildOptions, only: list[str] | None, scheduler: str | None) -> int:
    """Build the reports of these files, and return the exit status. A file that is refused does not stop the others."""
    reports: list[Plan] = []
    progress = Progress()
    for path in paths:
        try:
            reports += plans(path)
        except Refusal as refusal:
            recover(options.out / path.stem)  # a refusal leaves the earlier report in its place
            progress.tell(Outcome.failure(path.stem, refusal))
    refuse_shared_folders(reports)
    names = [report.name for report in reports]
    for name in only or ():
        if names and name not in names:
            raise Refusal(f"--only: there is no report {name}. {suggestion(name, names)}")
    if reports := [report for report in reports if only is None or report.name in only]:
        if scheduler:
            progress.start(len(reports))
            outcomes = build_on_cluster(reports, scheduler, options, progress.step)
        else:
            prepare([c.notebook.needs_pandas for report in reports for c in report.chapters], options.jobs)
            progress.start(sum(map(_steps, reports)))
            outcomes = build_here(reports, options, progress.step)
        with closing(progress), closing(outcomes):
            for outcome in outcomes:
                progress.tell(outcome)
    return conclude(progress.outcomes, options.out)


def build_here(plans: list[Plan], options: BuildOptions, step: Callable[[], None]) -> Generator[Outcome]:
    """How each report ended, as it ends. One report's failure does not stop the others."""
    from pmxreport.build.kernel.kernels import (  # after `prepare`, which imports them its own way
        TICK,
        Kernels,
    )
    from pmxreport.build.report import build_report

    jobs = jobs_allowed(options.jobs)

    def build(plan: Plan) -> Outcome:
        try:
            messages = build_report(plan, options, kernels, step)
        except (Fault, OSError) as error:
            return Outcome.failure(plan.name, error)
        step()
        return Outcome(plan.name, 0, f"Built {options.out / plan.name}", "\n".join(messages))

    # One more than there are kernels, so that rendering overlaps with running.
    with ThreadPoolExecutor(jobs + 1) as pool, Kernels(jobs, options.timeout) as kernels:
        try:
            building = {pool.submit(build, plan) for plan in plans}
            while building:
                built, building = wait(building, TICK, FIRST_COMPLETED)
                yield from (future.result() for future in built)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _steps(plan: Plan) -> int:
    """A step for each code cell, the injected ones included, and one for the documents."""
    kinds = [cell["cell_type"] for chapter in plan.chapters for cell in chapter.notebook.cells]
    return kinds.count("code") + len(plan.chapters) + 1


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
            task = client.submit(_build_on_worker, plan.name, arguments, Path.cwd(), __version__, pure=False)
            tasks[task] = plan
        for task in as_completed(tasks):
            step()
            try:
                yield task.result()
            except Exception as error:  # whatever a worker raised, or its repeated death
                yield Outcome.failure(tasks[task].name, error)


def _build_on_worker(name: str, arguments: list[str], folder: Path, version: str) -> Outcome:
    """Run the command, since a worker's own process may have no children of the kind that kernels are."""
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
