"""`pmxreport verify`: is a report what its manifest says, and does a rebuild give the same numbers?"""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pmxreport.build.kernel.process import prepare
from pmxreport.build.notebook import TEMPLATE, find_notebook
from pmxreport.build.plan import BuildOptions, plan
from pmxreport.compare.changes import compare
from pmxreport.compare.diff import MOST_SHOWN, as_lines, summary
from pmxreport.compare.stored import Stored
from pmxreport.faults import Fault, Refusal
from pmxreport.folder import manifest
from pmxreport.folder.staging import entries, is_folder, recover
from pmxreport.wording import counted, listed


def verify(folder: Path, parameter_file: Path | None, timeout: int | None = None) -> int:
    """Returns the exit status. The report is only read."""
    for message in recover(folder):
        print(message)
    report = Stored.of(folder)
    recorded = report.manifest
    lost = parameter_file is None
    if parameter_file is None:
        parameter_file = _nearby(folder.resolve() / recorded.parameter_file.path)
    elif not parameter_file.is_file():
        raise Refusal(
            f"{parameter_file}: there is no such file. Give the study's parameter file as --params."
        )
    lost &= not parameter_file.is_file()

    same = _check("Outputs", [(folder / name, digest) for name, digest in recorded.outputs.items()])
    others = [
        name for name in entries(folder) if name not in recorded.outputs and not is_folder(folder / name)
    ]
    if others := [name for name in others if name != manifest.NAME]:
        print(f"  Also in the folder, and no part of the report: {listed(others, most=10)}")
    if lost:
        print(f"Not verified: the parameter file is no longer at {parameter_file}.")
        print("If the report was moved away from its study, say where that file is with --params.")
        return 1
    same &= _check(
        "Parameter files, notebooks and inputs", list(dict.fromkeys(_sources(recorded, parameter_file)))
    )
    _list_versions(recorded.versions)
    same &= _rebuilds_alike(report, parameter_file, timeout)
    print(f"\nVerified: {folder}" if same else f"\nNot verified: {folder} differs as listed above.")
    return int(not same)


def _nearby(path: Path) -> Path:
    """A path as short to read as may be: from the current folder, if it is under it."""
    path = Path(os.path.normpath(path))
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _sources(recorded: manifest.Manifest, parameter_file: Path) -> Iterator[tuple[Path, str]]:
    """Each file that the report was made from, where a build would now look for it, with its hash then."""
    study = parameter_file.parent
    yield parameter_file, recorded.parameter_file.sha256
    yield from ((manifest.place(study, read.path), read.sha256) for read in recorded.inputs)
    for chapter in recorded.chapters:
        alone = chapter.parameter_file.sha256 == recorded.parameter_file.sha256
        file = parameter_file if alone else study / chapter.parameter_file.path
        yield file, chapter.parameter_file.sha256
        notebook = file.parent / chapter.notebook.path
        if chapter.notebook_is_shipped:
            notebook = TEMPLATE / "notebooks" / chapter.notebook.path
        with contextlib.suppress(
            Refusal
        ):  # the study may have got its own copy since, which would now be run
            notebook = find_notebook(chapter.parameters.get("notebook"), file).path
        yield notebook, chapter.notebook.sha256
        for read in [*chapter.inputs, *(chapter.modules or ())]:
            if read.on_disk:
                yield manifest.place(file.parent, read.path), read.sha256


def _check(kind: str, files: list[tuple[Path, str]]) -> bool:
    faults = []
    for path, digest in files:
        try:
            if (found := manifest.sha256_of(path)) != digest:
                faults.append(f"  {'changed' if found else 'missing'}: {path}")
        except OSError as error:
            faults.append(f"  cannot be read ({error.strerror}): {path}")
    differing = f"{len(faults)} of {counted(len(files), 'file')} not"
    print(
        f"{kind}: {differing if faults else counted(len(files), 'file')} as in the manifest",
        *faults,
        sep="\n",
    )
    return not faults


def _list_versions(then: dict[str, str]) -> None:
    now = manifest.versions()
    lines = [
        f"  {name}: {then[name]} then, {now.get(name, 'not used')} now"
        for name in then
        if then[name] != now.get(name)
    ]
    print(
        f"Software: {counted(len(lines), 'other version') if lines else 'the same versions'}",
        *lines,
        sep="\n",
    )


def _rebuilds_alike(report: Stored, parameter_file: Path, timeout: int | None) -> bool:
    """The rebuild leaves out qc.xlsx, so that no subject's records are copied."""
    documents = [name for name in report.manifest.outputs if name.startswith("report.")]
    with tempfile.TemporaryDirectory(prefix="pmxverify") as aside:
        try:
            planned = plan(parameter_file, report.manifest.for_each)
            prepare([chapter.notebook.needs_pandas for chapter in planned.chapters])
            from pmxreport.build.batch import build_here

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
    other = [
        name for name in documents if rebuilt.manifest.outputs.get(name) != report.manifest.outputs[name]
    ]
    if other:
        cause = "Has an image or other file that a notebook uses changed?"
        print(
            f"  Rebuilt to other bytes: {listed(other)}. {cause if same_software else 'The software differs.'}"
        )
    elif documents:
        print(f"  Rebuilt to the same bytes: {listed(documents)}")
    return not (other and same_software)
