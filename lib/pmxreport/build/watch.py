"""`pmxreport build --watch`: build, show the page, wait until a file of the report is saved, and build again."""

import html
import math
import os
import pickle
import re
import secrets
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from itertools import chain
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import quote

import watchfiles

from pmxreport.build.batch import Outcome, conclude
from pmxreport.build.execute import Run
from pmxreport.build.kernel.pool import Kernels
from pmxreport.build.kernel.process import jobs_allowed, keep_ready
from pmxreport.build.kernel.reads import Reads, Stamps, changed, note_reads, stamp
from pmxreport.build.plan import BuildOptions, ChapterPlan, Plan, plans
from pmxreport.build.report import build_report, named_files
from pmxreport.export.html import HTMLReport
from pmxreport.export.parts import Document
from pmxreport.faults import Fault, Refusal
from pmxreport.wording import listed

SETTLED, LOOK = 20, 500
"""Milliseconds: of quiet after a save, and between looks at the files, as a network drive tells of no change."""
ADDRESS = "127.0.0.1"
_POLICY = "default-src 'none';"
_MESSAGE = f"""<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>No report</title>
<meta http-equiv="Content-Security-Policy" content="{_POLICY} style-src 'unsafe-inline'">
<body data-message style="font: 16px/1.5 sans-serif; max-width: 60em; margin: 3em auto; padding: 0 1em">
<h1>{{title}}</h1><pre style="white-space: pre-wrap">{{text}}</pre></body></html>"""


def watch(path: Path, options: BuildOptions, only: list[str] | None) -> int:
    """Build one report at each save, until Ctrl+C."""
    preview = Preview()
    print(f"The report is at {preview.url}")
    print("It is built again whenever a file is saved. Stop with Ctrl+C.", flush=True)
    if sys.stdout.isatty():
        webbrowser.open(preview.url)
    session = _Session(path, options, only, preview)
    while True:
        saved = session.build_and_wait()
        preview.tell("building")
        print(f"\nSaved: {listed((Path(name).name for name in saved), most=4)}.", flush=True)


class Preview(ThreadingTCPServer):
    """Serves the page until the command ends. Its address has a secret, since other users can reach the port."""

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__((ADDRESS, 0), _Handler)
        self.url = f"http://{ADDRESS}:{self.server_address[1]}/{secrets.token_urlsafe(16)}/"
        self.version, self.changed = 0, threading.Condition()
        self.show_message("The report is being built", "")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def show(self, page: str) -> None:
        """Serve this page from now on, with the one script that it may run."""
        nonce = secrets.token_urlsafe(16)
        script = Path(__file__).with_name("preview.js").read_text(encoding="utf-8")
        page = page.replace(_POLICY, f"{_POLICY} script-src 'nonce-{nonce}'; connect-src 'self';", 1)
        self.version += 1
        self.page = f'{page}<script nonce="{nonce}" data-version="{self.version}">{script}</script>'
        self.tell("built")

    def show_message(self, title: str, text: str) -> None:
        self.show(_MESSAGE.format(title=html.escape(title), text=html.escape(text)))

    def tell(self, activity: str) -> None:
        with self.changed:
            self.state = f"{self.version} {activity}"
            self.changed.notify_all()

    def handle_error(self, *_: Any) -> None:
        """A browser may leave before it has its answer."""


class _Handler(BaseHTTPRequestHandler):
    server: Preview

    def do_GET(self) -> None:
        # The host counts too, since another site's name may have been pointed at this address.
        preview, (path, _, query) = self.server, self.path.partition("?")
        folder, _, name = f"http://{self.headers['Host']}{path}".rpartition("/")
        if not secrets.compare_digest(f"{folder}/".encode(), preview.url.encode()) or name not in (
            "",
            "state",
        ):
            return self.send_error(404)
        if name == "state":
            with preview.changed:
                preview.changed.wait_for(lambda: query != f"known={quote(preview.state)}", timeout=30)
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Cache-Control", "no-store")
        self.send_header("Referrer-Policy", "no-referrer")
        self.end_headers()
        self.wfile.write((preview.state if name else preview.page).encode())

    def log_message(self, *_: Any) -> None:
        """The terminal is for the build."""


class _Session:
    """What outlasts one build: the executed chapters, the files that are watched, and the page."""

    def __init__(self, path: Path, options: BuildOptions, only: list[str] | None, preview: Preview) -> None:
        self.path, self.options, self.only, self.preview = path, options, only, preview
        self.jobs = jobs_allowed(options.jobs)
        self.kept: dict[str, tuple[object, bytes]] = {}
        """Each chapter's definition, and its run: pickled, since a build goes on to change the notebook."""
        self.ran: list[str] = []
        """The chapters that this build has run."""
        self.reads = Reads()
        """The files that it has read itself, and those that its other chapters read when they last ran."""
        self.names: dict[Path, set[str]] = {}
        """What the folders of those files held when the last build began."""
        self.rewritten: set[str] = set()
        """The named files that changed during the last build."""
        note_reads(lambda *seen: self.reads.note(*seen))

    def build_and_wait(self) -> list[str]:
        """Build the report, and return the files that are saved next."""
        start = time.time_ns()
        earlier, self.names = self.names, {folder: names_in(folder) for folder in self.names}
        # A run's tables are looked for, so the files that were not there matter too.
        if self.names != earlier:
            self.kept.clear()
        watched, outcome = self._build()
        folders = {Path(file).parent for file in watched if os.path.isdir(Path(file).parent)}  # noqa: PTH112
        before = {folder: self.names.setdefault(folder, names_in(folder, start)) for folder in folders}
        conclude([outcome], self.options.out)
        outcome.tell()
        keep_ready(min(len({*self.kept, *self.ran}), self.jobs), thorough=True)
        return _wait(watched, before, failed=outcome.status != 0)

    def _build(self) -> tuple[Stamps, Outcome]:
        """Build the report, and return the files to watch and how the build ended."""
        start, name = time.monotonic(), self.path.stem
        self.reads, self.ran = Reads(), []
        named: Stamps = {}
        try:
            with (kernels := Kernels(self.jobs, self.options.timeout, notes_reads=True)):
                reports = [each for each in plans(self.path) if not self.only or each.name in self.only]
                if len(reports) != 1:
                    raise Refusal(
                        f"{self.path} gives {len(reports)} reports. Name one to watch, with --only."
                    )
                [plan] = reports
                name, named = plan.name, _named_files(plan)
                messages = build_report(plan, self.options, kernels, lambda: None, self._recall, self._show)
            ran = f"ran {listed(self.ran)}" if self.ran else "no chapter had to run"
            summary = f"Built {self.options.out / name} in {time.monotonic() - start:.1f} s: {ran}."
            outcome = Outcome(name, 0, summary, "\n".join(messages))
        except (Fault, OSError) as error:
            outcome = Outcome.failure(name, error)
            self.preview.show_message("The report was not built", str(error))
        # A file that changes during two builds in a row is one that a cell writes.
        earlier, self.rewritten = self.rewritten, set(changed(named))
        named |= {path: stamp(path) for path in earlier & self.rewritten}
        watched = named | kernels.reads | self.reads
        return _lasting(watched, self.options.out / name), outcome

    def _recall(self, chapter: ChapterPlan, execute: Callable[[ChapterPlan], Run]) -> Run:
        """Run a chapter, unless it is certain to give what it gave before.

        That holds only for the shipped code, which opens each of its files through Python.
        """
        definition = chapter.file.path, chapter.notebook, repr(chapter.injected)
        was, stored = self.kept.get(chapter.name, (None, b""))
        if was == definition and not changed((run := pickle.loads(stored)).reads):
            self.reads.update(run.reads)
            return run
        self.ran.append(chapter.name)
        run = execute(chapter)
        if not chapter.notebook.has_own_code:
            self.kept[chapter.name] = definition, pickle.dumps(run)
        return run

    def _show(self, document: Document) -> None:
        self.preview.show(str(HTMLReport().write(document)))  # type: ignore[no-untyped-call]


def _named_files(plan: Plan) -> Stamps:
    """The files that the parameters or a notebook's code name in full, such as "doses.parquet".

    Arrow and pyreadstat open a file without Python, so that no kernel sees it.
    """
    paths = list(map(Path, named_files(plan)))
    for chapter in plan.chapters:
        names = re.findall(r"""["']([^"'\n]+\.\w+)["']""", chapter.notebook.code)
        paths += [chapter.file.path.parent / name for name in names]
    return {str(path.absolute()): stamp(path) for path in paths if path.suffix or not stamp(path)}


def _lasting(read: Stamps, report: Path) -> Stamps:
    """The files that were read, without the report's own and without temporary ones that are gone."""
    lasting = {}
    for path, found in read.items():
        in_report = any(map(Path(path).is_relative_to, (report.absolute(), report.resolve())))
        gone = found and path.startswith(tempfile.gettempdir()) and not stamp(path)
        if not in_report and not gone:
            lasting[path] = found
    return lasting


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


def names_in(folder: Path, before: float = math.inf) -> set[str]:
    """The files in a folder, but for the command's own output and what editors keep while they work.

    A file that came while a chapter ran may have been missed. `before`, a time in nanoseconds, leaves those out.
    """
    outputs = {os.fstat(stream.fileno()).st_ino for stream in (sys.stdout, sys.stderr)} - {0}
    names = set()
    for path in folder.glob("[!.~#]*"):
        found = stamp(path)
        temporary = path.name.endswith(("~", ".tmp", ".swp", ".failed.ipynb"))
        if found and found.changed < before and found.inode not in outputs and not temporary:
            names.add(path.name)
    return names
