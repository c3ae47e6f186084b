"""Build one report: run its chapters, render them, and put the folder in place."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pmxreport.build import manifest, qc
from pmxreport.build.diff import since_last_build
from pmxreport.build.execute import CellFailed, as_bytes, execute
from pmxreport.build.kernels import Kernels
from pmxreport.build.options import Options
from pmxreport.build.plan import ChapterPlan, Plan
from pmxreport.build.staging import make_ready, publish
from pmxreport.document.blocks import InputFile
from pmxreport.export.compose import compose
from pmxreport.export.files import report_files
from pmxreport.export.parts import Chapter, Study
from pmxreport.export.rehearsal import rehearse
from pmxreport.faults import Fault


def build_report(plan: Plan, options: Options, kernels: Kernels, on_cell: Callable[[], object]) -> list[str]:
    """Write the report's folder. Returns what the user should be told."""
    folder = options.out / plan.name
    recovered = make_ready(folder, [plan.file.path, *(each.notebook.path for each in plan.chapters)])
    records: dict[str, Any] = dict.fromkeys(each.name for each in plan.chapters)

    def run(chapter: ChapterPlan) -> Any:
        kept = options.out / f"{plan.name}.{chapter.name}.failed.ipynb"
        arguments = (chapter.injected, chapter.file.path.parent, kernels, on_cell)
        try:
            if not options.qc:
                return execute(chapter.notebook, *arguments)
            notebook, records[chapter.name] = qc.execute_with_records(chapter.notebook, *arguments)
            return notebook
        except CellFailed as failure:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(as_bytes(failure.notebook))
            raise Fault(str(failure), f"The notebook, as far as it ran, is kept as {kept}.") from None

    with ThreadPoolExecutor(len(plan.chapters)) as pool:
        running = pool.map(run, plan.chapters)
        # The command would be idle until the kernels are done.
        manifest.versions()
        rehearse(
            tuple(text for each in plan.chapters for text in each.notebook.markdown), (*options.formats,)
        )
        notebooks = list(running)
    chapters = [
        Chapter(
            each.name,
            each.title if plan.study else None,
            each.notebook.path.name,
            str(each.notebook.path.parent),
        )
        for each in plan.chapters
    ]
    title = plan.study.title if plan.study else plan.chapters[0].title
    document = compose(list(zip(chapters, notebooks, strict=True)), title, _study(plan))
    files = report_files(document, options.formats)
    for each, notebook in zip(chapters, notebooks, strict=True):
        files[f"notebooks/{each.name}.ipynb"] = as_bytes(notebook)
    if options.qc:
        files["qc.xlsx"] = qc.workbook_of(document.title, records, files)
    files[manifest.NAME] = manifest.manifest_json(plan, document, files, folder)
    return recovered + document.messages + since_last_build(folder, files) + publish(files, folder)


def _study(plan: Plan) -> Study:
    files = [plan.file, *(chapter.file for chapter in plan.chapters)]
    return Study(
        plan.front,
        plan.file.path.parent,
        [InputFile(file.path.name, file.sha256) for file in files],
        [InputFile(chapter.notebook.path.name, chapter.notebook.sha256) for chapter in plan.chapters],
        manifest.versions(),
    )
