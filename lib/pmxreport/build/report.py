"""Build one report: run its chapters, render them, and put the folder in place."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pmxreport.build import qc
from pmxreport.build.execute import CellFailed, Run, as_bytes, execute
from pmxreport.build.kernel.kernels import Kernels
from pmxreport.build.options import BuildOptions
from pmxreport.build.plan import ChapterPlan, Plan
from pmxreport.build.shown import keep_only_what_is_shown
from pmxreport.build.unchanged import Sources
from pmxreport.compare.diff import since_last_build
from pmxreport.document.blocks import InputFile
from pmxreport.export.compose import cells_of, compose
from pmxreport.export.files import report_files
from pmxreport.export.parts import ChapterSource, Document, StudyFacts
from pmxreport.export.rehearsal import rehearse
from pmxreport.faults import Fault
from pmxreport.folder import manifest
from pmxreport.folder.staging import make_ready, publish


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
    sources = Sources(plan)

    def run(chapter: ChapterPlan) -> Run:
        name = f"{plan.name}, {chapter.name}" if plan.study else plan.name
        arguments = (chapter.injected, chapter.file.path.parent, kernels, on_cell, name)
        try:
            return (qc.execute_with_records if options.qc else execute)(chapter.notebook, *arguments)
        except CellFailed as failure:
            kept = options.out / f"{plan.name}.{chapter.name}.failed.ipynb"
            raise _explained(failure, _chapter(plan, chapter, []), kept) from None

    def require_current() -> None:
        sources.require_unchanged(document)
        kernels.require_running()

    with ThreadPoolExecutor(len(plan.chapters)) as pool:
        running = pool.map(lambda chapter: recall(chapter, run), plan.chapters)
        # The command would be idle until the kernels are done.
        manifest.versions()
        rehearse(
            tuple(text for chapter in plan.chapters for text in chapter.notebook.markdown),
            (*options.formats,),
        )
        runs = list(running)
    chapters = [
        (_chapter(plan, chapter, ran.modules), ran.notebook)
        for chapter, ran in zip(plan.chapters, runs, strict=True)
    ]
    title = plan.study.title if plan.study else plan.chapters[0].title
    document = compose(chapters, title, _study(plan))
    for planned, (chapter, notebook) in zip(plan.chapters, chapters, strict=True):
        cells = cells_of(chapter, notebook)
        document.messages.extend(text for i in planned.notebook.added_cells for text in cells[i].omissions())
    preview(document)
    files = report_files(document, options.formats)
    for chapter, notebook in chapters:
        keep_only_what_is_shown(chapter, notebook)
        files[f"notebooks/{chapter.name}.ipynb"] = as_bytes(notebook)
    if options.qc:
        records = {chapter.name: ran.records for chapter, ran in zip(plan.chapters, runs, strict=True)}
        files["qc.xlsx"] = qc.workbook_of(document.title, records, files)
    files[manifest.NAME] = manifest.manifest_json(plan, document, files, folder)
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
    """Keep the notebook. What it printed goes to the terminal, as it would have."""
    cells = cells_of(chapter, failure.notebook)
    printed = [
        f"{cell.origin}: {output.text.rstrip()}"
        for cell in cells
        for output in cell.node.get("outputs", ())
        if output.output_type == "stream"
    ]
    keep_only_what_is_shown(chapter, failure.notebook)
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_bytes(as_bytes(failure.notebook))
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
