"""`manifest.json`: what a report was made from, and what was written.

Users keep reports for years, so every later release must read this format. A field may be added if it has a
default. Any other change needs a new `FORMAT_VERSION`, and a reader for the old one.
"""

import os
import platform
import sys
from collections.abc import Container, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from pmxreport import __version__
from pmxreport.faults import Refusal
from pmxreport.hashes import sha256, sha256_of_file, sha256_of_source
from pmxreport.params.records import Parameters

if TYPE_CHECKING:
    from pmxreport.build.plan import ChapterPlan, Plan
    from pmxreport.export.parts import ChapterSource, Document

NAME = "manifest.json"
FORMAT_VERSION = 1
SOURCE = "pmxreport source"
"""The entry of `versions` that tells two libraries of one version number apart. Reports of 0.1.0 lack it."""
PACKAGES = (
    *("numpy", "scipy", "pandas", "matplotlib", "msgspec", "pyarrow", "pyreadstat", "python-calamine"),
    *("papermill", "ipykernel", "nbconvert", "pypandoc-binary", "typst", "python-docx", "xlsxwriter"),
    "pillow",
)


class File(msgspec.Struct, frozen=True, omit_defaults=True):
    """A file's path and hash."""

    path: str
    """From the folder of the parameter file that names it, so that a study can move."""
    sha256: str
    on_disk: bool = True
    """False for a DataFrame that a notebook made."""


class ChapterRecord(msgspec.Struct, frozen=True):
    """What one chapter was made from."""

    name: str
    parameter_file: File
    notebook: File
    """A shipped one has only its file name."""
    notebook_is_shipped: bool
    parameters: dict[str, Any]
    """All of them, defaults included."""
    inputs: list[File]
    modules: list[File] | None = None
    """The user's own that the notebook imported. None if the release that built the report did not record them."""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """The content of `manifest.json`."""

    format_version: int
    title: str
    parameter_file: File
    """The one path that starts from the report's folder."""
    for_each: dict[str, str] = {}
    front_matter: dict[str, Any] = {}
    inputs: list[File] = []
    """Files that shape the documents and no number."""
    chapters: list[ChapterRecord]
    versions: dict[str, str]
    platform: str = ""
    outputs: dict[str, str]
    """The SHA-256 of each file that the build wrote, by its path in the folder."""


class _Version(msgspec.Struct):
    format_version: int


@cache
def versions() -> dict[str, str]:
    from importlib import metadata

    source = sha256_of_source(Path(__file__).parents[1])
    own = {"pmxreport": __version__, SOURCE: source, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in PACKAGES}


def content_of(path: Path) -> bytes | None:
    """A file's content, or None if there is no such file."""
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError as error:
        raise Refusal(f"{path} cannot be read ({error.strerror}). Close it, if it is open.") from None


def sha256_of(path: Path) -> str | None:
    """A file's hash, or None if there is no such file."""
    return sha256_of_file(path) if path.is_file() else None


def manifest_of(
    plan: "Plan", document: "Document", files: dict[str, bytes], folder: Path, existed: Container[str]
) -> Manifest:
    """The manifest of a report. An input is a file if it is there now, or is among the paths that `existed` before."""
    study = plan.file.path.parent
    images = [File(relative(Path(file.path), study), file.sha256) for file in document.study.images]
    chapters = zip(plan.chapters, document.chapters, strict=True)
    return Manifest(
        format_version=FORMAT_VERSION,
        title=document.title,
        parameter_file=File(relative(plan.file.path, folder), plan.file.sha256),
        for_each=plan.each,
        front_matter=msgspec.to_builtins(document.study.front),
        inputs=[File(file.path, file.sha256) for file in document.study.inputs] + images,
        chapters=[_chapter(planned, composed, study, existed) for planned, composed in chapters],
        versions=versions(),
        platform=f"{sys.platform} {platform.machine()}",
        outputs={path: sha256(content) for path, content in sorted(files.items())},
    )


def encode(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"


def _chapter(
    chapter: "ChapterPlan", composed: "ChapterSource", study: Path, existed: Container[str]
) -> ChapterRecord:
    folder, notebook, parameters = chapter.file.path.parent, chapter.notebook, chapter.parameters
    if isinstance(chapter.params, Parameters):
        # A bare name is short for an entry with defaults, and those are definitions too.
        entries = {"subgroups": chapter.params.variables, "join": chapter.params.joins}
        parameters = parameters | msgspec.to_builtins(entries)
    inputs = [(file, place(folder, file.path)) for file in composed.inputs]
    return ChapterRecord(
        chapter.name,
        File(relative(chapter.file.path, study), chapter.file.sha256),
        File(notebook.path.name if notebook.shipped else relative(notebook.path, folder), notebook.sha256),
        notebook.shipped,
        parameters,
        [File(file.path, file.sha256, str(path) in existed or path.exists()) for file, path in inputs],
        [File(file.path, file.sha256) for file in composed.modules],
    )


def sources(manifest: Manifest, parameter_file: Path) -> Iterator[tuple[Path, str]]:
    """Each of the study's files that a report was made from, with its hash then. A shipped notebook is none of them."""
    yield parameter_file, manifest.parameter_file.sha256
    yield from ((place(parameter_file.parent, file.path), file.sha256) for file in manifest.inputs)
    for chapter in manifest.chapters:
        path = chapter_file(manifest, chapter, parameter_file)
        yield path, chapter.parameter_file.sha256
        if not chapter.notebook_is_shipped:
            yield place(path.parent, chapter.notebook.path), chapter.notebook.sha256
        for file in [*chapter.inputs, *(chapter.modules or ())]:
            if file.on_disk:
                yield place(path.parent, file.path), file.sha256


def chapter_file(manifest: Manifest, chapter: ChapterRecord, parameter_file: Path) -> Path:
    """A chapter's parameter file. That of a chapter which was built alone is the report's, under whatever name."""
    if chapter.parameter_file.sha256 == manifest.parameter_file.sha256:
        return parameter_file
    return parameter_file.parent / chapter.parameter_file.path


def differences(files: Iterable[tuple[Path, str]]) -> dict[Path, str]:
    """The files that do not have these hashes, each with `changed`, `missing`, or why it cannot be read."""
    found = {}
    for path, digest in dict.fromkeys(files):
        try:
            if not path.is_file():
                found[path] = "missing"
            elif sha256_of_file(path) != digest:
                found[path] = "changed"
        except OSError as error:
            found[path] = f"cannot be read ({error.strerror})"
    return found


def place(folder: Path, path: str) -> Path:
    """Where a path that a parameter file gives leads. It may have been typed on Windows."""
    return folder / path.replace("\\", "/")


def relative(file: Path, folder: Path) -> str:
    """The way from a folder to a file. A link to a file is not followed: paths in it start from where it lies."""
    file, folder = file.parent.resolve() / file.name, folder.resolve()
    # Windows has no relative path between drives.
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()


def read_manifest(folder: Path) -> Manifest | None:
    """The manifest of a report folder, or None if it has none that is sound. One of a later format is refused."""
    content = content_of(folder / NAME) or b""
    try:
        version = msgspec.json.decode(content, type=_Version).format_version
        if version > FORMAT_VERSION:
            raise Refusal(
                f"{folder / NAME}: this report has format version {version}, and pmxreport {__version__} reads "
                f"reports up to version {FORMAT_VERSION}.",
                "Upgrade pmxreport. The report was left as it is.",
            )
        return msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
