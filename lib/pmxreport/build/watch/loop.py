"""Build, wait until a file that the report was made from is saved, and build again."""

import re
import sys
import tempfile
import time
import webbrowser
from contextlib import closing
from itertools import chain
from pathlib import Path

import watchfiles

from pmxreport.build.kernel.kernels import Kernels
from pmxreport.build.kernel.process import jobs_allowed, usable_cores
from pmxreport.build.kernel.reads import Reads, Stamps, changed, note_reads, stamp
from pmxreport.build.kernel.spares import keep_ready
from pmxreport.build.options import BuildOptions
from pmxreport.build.outcomes import Outcome, Progress, conclude
from pmxreport.build.plan import Plan, plans
from pmxreport.build.report import build_report
from pmxreport.build.unchanged import named_files
from pmxreport.build.watch.memory import Memory, folders_of, names_in
from pmxreport.build.watch.server import Preview
from pmxreport.export.files import exporter
from pmxreport.export.parts import Document
from pmxreport.faults import Fault, Refusal
from pmxreport.wording import listed

SETTLED, LOOK = 20, 500
"""Milliseconds: of quiet after a save, and between looks at the files, as a network drive tells of no change."""


def watch(path: Path, options: BuildOptions, only: list[str] | None) -> int:
    """It ends only with Ctrl+C."""
    with Preview() as preview:
        print(
            f"The report is at {preview.url}\nIt is built again whenever a file is saved. Stop with Ctrl+C.",
            flush=True,
        )
        if sys.stdout.isatty():
            webbrowser.open(preview.url)
        session = _Session(path, options, only, preview)
        while True:
            saved = session.build_and_wait()
            preview.mark_as_building()
            print(f"\nSaved: {listed((Path(name).name for name in saved), most=4)}.", flush=True)


class _Session:
    """What outlasts one build: the executed chapters, the files that are watched, and the page."""

    def __init__(self, path: Path, options: BuildOptions, only: list[str] | None, preview: Preview) -> None:
        self.path, self.options, self.only, self.preview = path, options, only, preview
        self.jobs = jobs_allowed(options.jobs or usable_cores())
        self.memory, self.reads = Memory(), Reads()
        self.folders: set[Path] = set()
        self.rewritten: set[str] = set()
        """The named files that changed during the last build."""
        note_reads(lambda *seen: self.reads.note(*seen))

    def build_and_wait(self) -> list[str]:
        """Returns the files that were saved next."""
        start = time.time_ns()
        known = {folder: names_in(folder) for folder in self.folders}
        watched, outcome = self._build()
        self.folders = folders_of(watched)
        before = {folder: known.get(folder, names_in(folder, start)) for folder in self.folders}
        conclude([outcome], self.options.out)
        Progress().tell(outcome)
        keep_ready(self.jobs, thorough=True)
        return _wait(watched, before, failed=outcome.status != 0)

    def _build(self) -> tuple[Stamps, Outcome]:
        """Returns the files to watch, and how the build ended."""
        start, name = time.monotonic(), self.path.stem
        self.reads, self.memory.ran, self.memory.reused = Reads(), [], {}
        named: Stamps = {}
        try:
            with (kernels := Kernels(self.jobs, self.options.timeout, notes_reads=True)):
                plan = self._plan()
                name, named = plan.name, _named_files(plan)
                messages = build_report(
                    plan, self.options, kernels, lambda: None, self.memory.run, self._show
                )
            ran = f"ran {listed(self.memory.ran)}" if self.memory.ran else "no chapter had to run"
            summary = f"Built {self.options.out / name} in {time.monotonic() - start:.1f} s: {ran}."
            outcome = Outcome(name, 0, summary, "\n".join(messages))
        except (Fault, OSError) as error:
            outcome = Outcome.failure(name, error)
            self.preview.show_message("The report was not built", str(error))
        # A file that changes during two builds in a row is one that a cell writes.
        earlier, self.rewritten = self.rewritten, set(changed(named))
        named |= {path: stamp(path) for path in earlier & self.rewritten}
        watched = named | self.memory.reused | kernels.reads | self.reads
        return _lasting(watched, self.options.out / name), outcome

    def _plan(self) -> Plan:
        reports = [report for report in plans(self.path) if not self.only or report.name in self.only]
        if len(reports) != 1:
            raise Refusal(
                f"--watch is for one report, and {self.path} gives {len(reports)}. Name one with --only."
            )
        return reports[0]

    def _show(self, document: Document) -> None:
        self.preview.show(str(exporter("html")().write(document)))


def _named_files(plan: Plan) -> Stamps:
    """The files that the parameters or a notebook's code name in full, such as "doses.parquet".

    Arrow and pyreadstat open a file without Python, so that no kernel sees it.
    """
    paths = list(named_files(plan))
    for chapter in plan.chapters:
        names = re.findall(r"""["']([^"'\n]+\.\w+)["']""", chapter.notebook.code)
        paths += [chapter.file.path.parent / name for name in names]
    return {str(path.absolute()): stamp(path) for path in paths if path.suffix or not stamp(path)}


def _lasting(read: Stamps, report: Path) -> Stamps:
    """Without the report's own files, and temporary ones that are gone."""
    own, temporary = (report.absolute(), report.resolve()), tempfile.gettempdir()
    return {
        path: found
        for path, found in read.items()
        if not (
            any(map(Path(path).is_relative_to, own))
            or (found and path.startswith(temporary) and not stamp(path))
        )
    }


def _wait(read: Stamps, before: dict[Path, set[str]], failed: bool) -> list[str]:
    """The files that were saved. A new file counts if it is named like one of those, as a run's are.

    It is new unless it was there `before` the build. After a failure, any new file may be the one that was missing.
    """
    stems = {Path(path).stem for path in read}
    events = watchfiles.watch(
        *before or [Path()],
        watch_filter=None,
        recursive=False,
        step=SETTLED,
        rust_timeout=LOOK,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    with closing(events):
        for _ in chain([None], events):  # the first look is for what was saved during the build
            new = [name for folder, names in before.items() for name in sorted(names_in(folder) - names)]
            if not failed:
                new = [name for name in new if Path(name).stem in stems]
            if saved := changed(read) + new:
                return saved
    raise KeyboardInterrupt
