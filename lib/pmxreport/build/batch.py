"""The commands `build` and `check`: plan every report, and take each in turn. One that fails does not stop the others."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tqdm import tqdm

from pmxreport.build.kernel.process import jobs_allowed, prepare
from pmxreport.build.plan import BuildOptions, ChapterPlan, Plan, plans, refuse_shared_folders
from pmxreport.faults import Fault, Refusal, suggestion
from pmxreport.folder.manifest import SOURCE, read_manifest, versions
from pmxreport.folder.staging import recover
from pmxreport.wording import listed

INDEX = "index.html"
_BAR = "Building {bar:30} {percentage:3.0f}% {elapsed}"
_HEAD = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="generator" content="pmxreport"><title>Reports</title>
"""
_STYLE = """<style>body { font: 15px/1.4 Arial, sans-serif; margin: 2em auto; max-width: 60em; padding: 0 1em }
table { border-collapse: collapse; width: 100% } p { color: #a11; margin: .3em 0 0 }
th, td { text-align: left; vertical-align: top; padding: .5em; border-bottom: 1px solid #ccc }</style>
"""
tqdm.set_lock(threading.RLock())  # its own is for several processes, and can outlast a killed command


@dataclass(frozen=True)
class Outcome:
    """How the build of one report ended."""

    name: str
    """The name of the report's folder."""
    status: int
    printed: str = ""
    """For standard output."""
    warned: str = ""
    """For standard error."""

    @classmethod
    def failure(cls, name: str, error: Exception) -> "Outcome":
        status = getattr(error, "exit_status", 1)
        return cls(name, status, warned=f"The report {name} was not built.\n{error}")

    def tell(self) -> None:
        for text, stream in ((self.warned, sys.stderr), (self.printed, sys.stdout)):
            if text.strip():
                tqdm.write(text.rstrip(), file=stream)  # above any bar
                stream.flush()


def conclude(outcomes: list[Outcome], out: Path) -> int:
    """Sum a batch up, write its index page, and return the exit status."""
    failed = sorted(outcome.name for outcome in outcomes if outcome.status)
    index = write_index(out, failed, batch=len(outcomes) > 1)
    if len(outcomes) > 1:
        count = f"Built {len(outcomes) - len(failed)} of {len(outcomes)} reports."
        print(f"{count} See {index}" if index else count)
        if failed:
            print(f"Not built: {listed(failed)}.", file=sys.stderr)
    return max(outcome.status for outcome in outcomes)


def build(paths: list[Path], options: BuildOptions, only: list[str] | None, scheduler: str | None) -> int:
    """Build the reports of these files, and return the exit status. A file that is refused does not stop the others."""
    reports: list[Plan] = []
    outcomes: list[Outcome] = []
    for path in paths:
        try:
            reports += plans(path)
        except Refusal as refusal:
            recover(options.out / path.stem)  # a refusal leaves the earlier report in its place
            outcomes.append(Outcome.failure(path.stem, refusal))
            outcomes[-1].tell()
    refuse_shared_folders(reports)
    names = [report.name for report in reports]
    for name in only or ():
        if names and name not in names:
            raise Refusal(f"--only: there is no report {name}. {suggestion(name, names)}")
    if reports := [report for report in reports if only is None or report.name in only]:
        steps = len(reports) if scheduler else sum(map(_steps, reports))
        with tqdm(total=steps, leave=False, bar_format=_BAR, disable=None) as bar:  # on a terminal alone
            if scheduler:
                building = build_on_cluster(reports, scheduler, options, bar.update)
            else:
                building = build_here(reports, options, bar.update)
            with closing(building):
                for outcome in building:
                    outcome.tell()
                    outcomes.append(outcome)
    return conclude(outcomes, options.out)


def build_here(plans: list[Plan], options: BuildOptions, step: Callable[[], object]) -> Generator[Outcome]:
    """How each report ended, as it ends. One report's failure does not stop the others."""
    have_own_code = [chapter.notebook.has_own_code for plan in plans for chapter in plan.chapters]
    prepare(have_own_code, options.jobs)
    # `prepare` has imported these in its own way.
    from pmxreport.build.kernel.pool import TICK, Kernels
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
    kernels = Kernels(jobs, options.timeout, shipped=have_own_code.count(False))
    with ThreadPoolExecutor(jobs + 1) as pool, kernels:
        try:
            building = {pool.submit(build, plan) for plan in plans}
            while building:
                built, building = wait(building, TICK, FIRST_COMPLETED)
                yield from (future.result() for future in built)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _steps(plan: Plan) -> int:
    """A step for each code cell, and one for the documents."""
    kinds = [cell["cell_type"] for chapter in plan.chapters for cell in chapter.notebook.cells]
    return kinds.count("code") + 1


def build_on_cluster(
    plans: list[Plan], address: str, options: BuildOptions, step: Callable[[], object]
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
            arguments = plan.name, plan.file.path, options, Path.cwd(), versions()[SOURCE]
            tasks[client.submit(_build_on_worker, *arguments, pure=False)] = plan
        for task in as_completed(tasks):
            step()
            try:
                yield task.result()
            except Exception as error:  # whatever a worker raised, or its repeated death
                yield Outcome.failure(tasks[task].name, error)


def _build_on_worker(name: str, file: Path, options: BuildOptions, folder: Path, source: str) -> Outcome:
    """Run the command, since a worker's own process may have no children of the kind that kernels are."""
    if source != versions()[SOURCE]:
        raise Fault("A worker has another version of pmxreport than the command. Use one environment.")
    arguments = [f"--only={name}", f"--out={options.out}", f"--formats={','.join(options.formats) or 'none'}"]
    if options.qc:
        arguments.append("--qc")
    if options.timeout:
        arguments.append(f"--timeout={options.timeout}")
    done = subprocess.run(
        [sys.executable, "-P", "-m", "pmxreport", "build", "--jobs=1", *arguments, "--", str(file)],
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


def write_index(out: Path, failed: list[str], batch: bool) -> Path | None:
    """List every report in `out`, and mark those that have just failed. A user's own index page is left alone.

    A batch makes the page, and any later build keeps it true.
    """
    path = out / INDEX
    is_ours = path.is_file() and path.read_bytes().startswith(_HEAD.encode())
    if not is_ours and (path.exists() or not batch or not out.is_dir()):
        return None
    folders = {folder.name for folder in out.iterdir() if folder.is_dir() and not folder.name.startswith(".")}
    rows = "".join(_row(out / name, name in failed) for name in sorted(folders | set(failed)))
    page = (
        f"{_HEAD}{_STYLE}<h1>Reports</h1>\n<table><tr><th>Folder<th>Title<th>Files\n{rows}</table></html>\n"
    )
    staged = out / f".{INDEX}.{os.urandom(4).hex()}"
    staged.write_bytes(page.encode())
    return staged.replace(path)


def _row(folder: Path, failed: bool) -> str:
    manifest = None
    with suppress(Fault):
        manifest = read_manifest(folder)
    start = f"<tr><td>{escape(folder.name)}<td>"
    if manifest is None:
        return f"{start}<td><p>The last build failed.</p>\n" if failed else ""
    files = [name for name in manifest.outputs if "/" not in name]
    links = " ".join(f'<a href="{quote(folder.name)}/{quote(name)}">{escape(name)}</a>' for name in files)
    if failed:
        links += "<p>The last build failed. These files are from an earlier one.</p>"
    return f"{start}{escape(manifest.title)}<td>{links}\n"


def check(paths: list[Path]) -> int:
    """Print what a build would read and evaluate in each chapter, or its faults. No kernel is started."""
    statuses = [0]

    @contextmanager
    def told() -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            print(fault, file=sys.stderr)
            statuses.append(fault.exit_status)

    for path in paths:
        with told():
            for plan in plans(path):
                for chapter in plan.chapters:
                    with told():
                        print("\n\n".join(_account(chapter, plan.each)), end="\n\n", flush=True)
    return max(statuses)


def _account(chapter: ChapterPlan, each: dict[str, str]) -> Iterator[str]:
    values = [f"{name} {value}" for name, value in each.items()]
    yield ", ".join([f"== {chapter.file.path} ({chapter.notebook.path.name})", *values])
    if chapter.params is None:
        yield "The parameters are in order. This notebook reads its own data, so there is no ledger."
        return
    from pmxreport.exhibits.analysis import Analysis

    kind: Any = Analysis
    if chapter.notebook.chapter:
        kind = chapter.notebook.chapter.analysis_class
    tables = kind(chapter.params)._account()
    inputs = dict.fromkeys(file for table in tables for file in table.block.inputs)
    yield "\n".join(f"Read {file.path} (SHA-256 {file.sha256[:12]})" for file in inputs)
    yield from map(repr, tables)
