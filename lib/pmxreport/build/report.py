"""Build one report: run its chapters, write its files, and put the folder in place."""

import contextlib
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from nbconvert.filters import strip_ansi

from pmxreport.build.chapter import run_chapter
from pmxreport.build.execute import CellFailed, Run
from pmxreport.build.kernel.pool import Kernels
from pmxreport.build.kernel.reads import Stamps, stamp
from pmxreport.build.plan import BuildOptions, ChapterPlan, Plan
from pmxreport.compare.diff import since_last_build
from pmxreport.compare.stored import notebook_path, visible_html
from pmxreport.document.blocks import MIME_TYPE, InputFile, RecordSets, Table
from pmxreport.export import pandoc, results
from pmxreport.export.appendices import METHODS, method_parts
from pmxreport.export.cells import Cleaner, NotebookCell, cells_of, shown_kind
from pmxreport.export.compose import compose
from pmxreport.export.exporter import ReportExporter, refuse_boxes_in_plots
from pmxreport.export.html import HTMLReport, table_page
from pmxreport.export.parts import ChapterSource, Document, Prose, StudyFacts
from pmxreport.export.pdf import PDFReport
from pmxreport.faults import Fault, Refusal
from pmxreport.folder import manifest
from pmxreport.folder.staging import make_ready, publish
from pmxreport.wording import listed

_SYNTAXES = {"html": "html", "pdf": "typst"}
_FRAME = re.compile(r"Cell In\s?\[\d+\], line \d+|File .+?:\d+")


def build_report(
    plan: Plan,
    options: BuildOptions,
    kernels: Kernels,
    on_cell: Callable[[], object],
    recall: Callable[[ChapterPlan, Callable[[ChapterPlan], Run]], Run] = lambda chapter, run: run(chapter),
    preview: Callable[[Document], object] = lambda document: None,
) -> list[str]:
    """Write the report's folder. Returns what the user should be told.

    A watching build may `recall` a chapter in place of running it, and has a `preview` before the files are made.
    """
    folder = options.out / plan.name
    recovered = make_ready(folder, [plan.file.path, *(chapter.notebook.path for chapter in plan.chapters)])
    stamps = named_files(plan)

    def run(chapter: ChapterPlan) -> Run:
        name = f"{plan.name}, {chapter.name}" if plan.study else plan.name
        try:
            return run_chapter(chapter, kernels, on_cell, name, options.qc)
        except CellFailed as failure:
            kept = options.out / f"{plan.name}.{chapter.name}.failed.ipynb"
            raise _explained(failure, _chapter(plan, chapter, []), kept) from None

    def require_current() -> None:
        _require_unchanged(plan, made, stamps)
        kernels.require_running()

    with ThreadPoolExecutor(len(plan.chapters)) as pool:
        running = pool.map(lambda chapter: recall(chapter, run), plan.chapters)
        # The command would be idle until the kernels are done.
        manifest.versions()
        rehearse(tuple(text for c in plan.chapters for text in c.notebook.markdown), tuple(options.formats))
        runs = list(running)
    chapters = [
        (_chapter(plan, chapter, ran.modules), ran.notebook)
        for chapter, ran in zip(plan.chapters, runs, strict=True)
    ]
    document = compose(chapters, (plan.study or plan.chapters[0]).title, _study(plan))
    for planned, (chapter, notebook) in zip(plan.chapters, chapters, strict=True):
        cells = cells_of(chapter, notebook)
        document.messages.extend(text for i in planned.notebook.added_cells for text in cells[i].omissions())
    preview(document)
    files = report_files(document, options.formats)
    for chapter, notebook in chapters:
        files[notebook_path(chapter.name)] = as_stored(chapter, notebook)
    if options.qc:
        files["qc.xlsx"] = _workbook(document, runs, files)
    made = manifest.manifest_of(plan, document, files, folder, [path for path in stamps if stamps[path]])
    files[manifest.NAME] = manifest.encode(made)
    changes = since_last_build(folder, files)
    return recovered + document.messages + changes + publish(files, folder, require_current)


def _chapter(plan: Plan, chapter: ChapterPlan, modules: list[InputFile]) -> ChapterSource:
    notebook, folder = chapter.notebook.path, chapter.file.path.parent
    own = {(manifest.relative(Path(module.path), folder), module.sha256) for module in modules}
    return ChapterSource(
        chapter.name,
        chapter.title if plan.study else None,
        notebook.name,
        str(notebook.parent),
        modules=[InputFile(*module) for module in sorted(own)],
    )


def _explained(failure: CellFailed, chapter: ChapterSource, kept: Path) -> Fault:
    """The failure with what the notebook printed, once the notebook is written to `kept`."""
    printed = [text for cell in cells_of(chapter, failure.notebook) for text in cell.printed()]
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_bytes(as_stored(chapter, failure.notebook))
    return Fault(*printed, str(failure), f"The notebook, as far as it ran, is kept as {kept}.")


def _study(plan: Plan) -> StudyFacts:
    files = [plan.file, *(chapter.file for chapter in plan.chapters)]
    return StudyFacts(
        plan.front,
        plan.file.path.parent,
        [InputFile(file.path.name, file.sha256) for file in files],
        [InputFile(chapter.notebook.path.name, chapter.notebook.sha256) for chapter in plan.chapters],
        manifest.versions(),
    )


def _workbook(document: Document, runs: list[Run], files: dict[str, bytes]) -> bytes:
    """The checker's workbook. The reported numbers are read back from the report's own file."""
    from pmxreport.export.workbook import workbook

    records = {
        chapter.name: msgspec.json.decode(run.records, type=RecordSets)
        for chapter, run in zip(document.chapters, runs, strict=True)
    }
    return workbook(document.title, records, results.read_results(files[results.NAME], results.NAME))


def named_files(plan: Plan) -> Stamps:
    return {path: found for chapter in plan.chapters for path, found in chapter.named_files().items()}


def _require_unchanged(plan: Plan, made: manifest.Manifest, stamps: Stamps) -> None:
    """Refuse a report whose files are no longer as the build read them.

    A file that still has one of the `stamps`, taken before any notebook ran, is not hashed again.
    """
    files = list(manifest.sources(made, plan.file.path))
    files += [(c.notebook.path, c.notebook.sha256) for c in plan.chapters if c.notebook.shipped]
    untouched = {Path(path) for path, found in stamps.items() if found and found == stamp(path)}
    if changed := manifest.differences(file for file in files if file[0] not in untouched):
        raise Refusal(
            f"{listed(map(str, changed), most=5)} changed during the build, so the report would be out of date "
            "or mix two versions.",
            "Any earlier report is as it was. Build again when the writing has finished.",
        )


def report_files(document: Document, formats: list[str]) -> dict[str, bytes]:
    """The files by their paths in the folder. Exporters run side by side, since pandoc and Typst leave Python free."""
    exporters: dict[str, Callable[[], ReportExporter]] = {"html": HTMLReport, "pdf": PDFReport}
    if "docx" in formats:  # only then is python-docx imported
        from pmxreport.export.word.report import WordReport

        exporters["docx"] = WordReport
    if formats:
        refuse_boxes_in_plots(document)
    with ThreadPoolExecutor() as pool:
        writing = [pool.submit(exporters[name]().files, document) for name in sorted(formats, reverse=True)]
        files: dict[str, str | bytes] = {results.NAME: results.results_csv(document)}
        for placed in document.exhibits:
            if isinstance(placed.exhibit, Table):
                files[placed.file("html")] = table_page(placed)
            else:
                files[placed.file("svg")] = placed.exhibit.svg
        for future in writing:
            files |= future.result()
    return {
        path: content.encode() if isinstance(content, str) else content for path, content in files.items()
    }


@cache
def rehearse(markdown: tuple[str, ...], formats: tuple[str, ...]) -> None:
    """Have pandoc convert the fixed prose while the notebooks run. A fault is left for the pass that knows its cell."""
    cleaner = Cleaner("")
    with contextlib.suppress(Fault):
        methods = [file.read_text(encoding="utf-8") for file in METHODS.values()]
        read = pandoc.read_each([*markdown, *methods])[: len(markdown)]  # in one call
        parts = [part for blocks in read for part in cleaner.parts(blocks)]
        parts += method_parts(list(METHODS))
        for syntax in filter(None, map(_SYNTAXES.get, formats)):
            pandoc.write_all([part.blocks for part in parts if isinstance(part, Prose)], syntax)


def as_stored(chapter: ChapterSource, notebook: Any) -> bytes:
    """The file of an executed notebook, which is cut down to what the report shows."""
    notebook.metadata.pop("widgets", None)
    for cell in cells_of(chapter, notebook):
        if cell.hidden:
            cell.node.pop("attachments", None)
        if "outputs" in cell.node:
            cell.node.outputs = [output for output in cell.node.outputs if _trim(output, cell)]
    return msgspec.json.format(msgspec.json.encode(notebook, order="sorted"), indent=1) + b"\n"


def _trim(output: Any, cell: NotebookCell) -> bool:
    """Cut an output down to what the report shows, and return whether anything is left."""
    if output.output_type == "error":  # its words may quote records, so only the places stay
        frames = (_FRAME.match(strip_ansi(entry)) for entry in output.traceback)
        output.evalue, output.traceback = "", [*(frame[0] for frame in frames if frame), output.ename]
        return True
    kind = shown_kind(output.get("data", {}))
    if cell.hidden or not kind:
        return False
    output.metadata = {name: size for name, size in output.metadata.items() if name == kind}
    if kind == "text/html":
        output.data = {kind: visible_html(output.data[kind])}
    elif kind != MIME_TYPE:  # each form of an exhibit is made from its block
        output.data = {kind: output.data[kind]}
    return True
