"""`pmxreport verify`: is a report what its manifest says, and does a rebuild give the same numbers?"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from pmxreport.build.batch import build_here
from pmxreport.build.plan import BuildOptions, notebook_in_use, plan
from pmxreport.compare.changes import compare
from pmxreport.compare.diff import MOST_SHOWN, as_lines, summary
from pmxreport.compare.stored import Stored
from pmxreport.faults import Fault, Refusal
from pmxreport.folder import manifest
from pmxreport.folder.staging import is_folder, recover
from pmxreport.wording import counted, listed


def verify(folder: Path, parameter_file: Path | None, timeout: int | None = None) -> int:
    """Check a report, which is only read, and return the exit status."""
    for message in recover(folder):
        print(message)
    report = Stored.of(folder)
    recorded = report.manifest
    if parameter_file and not parameter_file.is_file():
        raise Refusal(
            f"{parameter_file}: there is no such file. Give the study's parameter file as --params."
        )
    parameter_file = parameter_file or report.parameter_file
    same = _check("Outputs", report.outputs)
    found = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not is_folder(path)}
    if others := sorted(found - {*recorded.outputs, manifest.NAME}):
        print(f"  Also in the folder, and no part of the report: {listed(others, most=10)}")
    if not parameter_file.is_file():
        print(f"Not verified: the parameter file is no longer at {parameter_file}.")
        print("If the report was moved away from its study, say where that file is with --params.")
        return 1
    sources = [*_shipped_notebooks(recorded, parameter_file), *manifest.sources(recorded, parameter_file)]
    same &= _check("Parameter files, notebooks and inputs", sources)
    _list_versions(recorded.versions)
    same &= _rebuilds_alike(report, parameter_file, timeout)
    if not same:
        print(f"\nNot verified: {folder} differs as listed above.")
        return 1
    print(f"\nVerified: {folder}")
    return 0


def _shipped_notebooks(recorded: manifest.Manifest, parameter_file: Path) -> Iterator[tuple[Path, str]]:
    """Each shipped notebook that ran, with its hash then. A copy that the study has got since takes its place."""
    for chapter in recorded.chapters:
        if chapter.notebook_is_shipped:
            file = manifest.chapter_file(recorded, chapter, parameter_file)
            yield notebook_in_use(chapter.notebook.path, file.parent), chapter.notebook.sha256


def _check(kind: str, files: list[tuple[Path, str]]) -> bool:
    differing = manifest.differences(files)
    count = counted(len(dict(files)), "file")
    if differing:
        count = f"{len(differing)} of {count} not"
    print(f"{kind}: {count} as in the manifest")
    for path, how in differing.items():
        print(f"  {how}: {path}")
    return not differing


def _list_versions(then: dict[str, str]) -> None:
    now = manifest.versions()
    other = [name for name in then if then[name] != now.get(name)]
    print("Software:", counted(len(other), "other version") if other else "the same versions")
    for name in other:
        print(f"  {name}: {then[name]} then, {now.get(name, 'not used')} now")


def _rebuilds_alike(report: Stored, parameter_file: Path, timeout: int | None) -> bool:
    """The rebuild leaves out qc.xlsx, so that no subject's records are copied."""
    documents = [name for name in report.manifest.outputs if name.startswith("report.")]
    with tempfile.TemporaryDirectory(prefix="pmxverify") as aside:
        try:
            planned = plan(parameter_file, report.manifest.for_each)
            formats = [name.removeprefix("report.") for name in documents]
            options = BuildOptions(Path(aside), formats, timeout=timeout)
            [outcome] = build_here([planned], options, lambda: None)
            if outcome.status:
                raise Fault(*(line for line in outcome.warned.splitlines() if aside not in line))
            rebuilt = Stored.of(options.out / planned.name)
            changes = compare(report, rebuilt)
        except Fault as fault:
            print(f"Rebuild: it could not be made or compared.\n{fault}")
            return False
    same_software, changes.software = not changes.software, []
    print(f"Rebuild, against the report: {summary(changes)}", *as_lines(changes, MOST_SHOWN), sep="\n")
    if changes:
        return False
    then, now = report.manifest.outputs, rebuilt.manifest.outputs
    if other := [name for name in documents if then[name] != now.get(name)]:
        cause = "Has a file that a notebook uses changed?" if same_software else "The software differs."
        print(f"  Rebuilt to other bytes: {listed(other)}. {cause}")
    elif documents:
        print(f"  Rebuilt to the same bytes: {listed(documents)}")
    return not (other and same_software)
