"""`manifest.json`: what a report was made from, and what was written."""

import hashlib
import os
import platform
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from pmxreport import __version__
from pmxreport.build.plan import Plan
from pmxreport.export.parts import Document

NAME = "manifest.json"
FORMAT_VERSION = 1
PACKAGES = (
    *("numpy", "scipy", "pandas", "matplotlib", "msgspec", "pyarrow", "pyreadstat", "python-calamine"),
    *("papermill", "ipykernel", "nbconvert", "pypandoc-binary", "typst", "python-docx", "xlsxwriter"),
)


class File(msgspec.Struct, frozen=True):
    path: str
    """From the report's folder, with forward slashes. A shipped notebook has only its file name."""
    sha256: str


class ChapterRecord(msgspec.Struct, frozen=True):
    name: str
    parameter_file: File
    notebook: File
    notebook_is_shipped: bool
    parameters: dict[str, Any]
    inputs: list[File]


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    title: str
    parameter_file: File
    chapters: list[ChapterRecord]
    versions: dict[str, str]
    outputs: dict[str, str]
    """The SHA-256 of each file that the build wrote, by its path in the folder."""


@cache
def versions() -> dict[str, str]:
    own = {"pmxreport": __version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in PACKAGES}


def manifest_json(plan: Plan, document: Document, files: dict[str, bytes], folder: Path) -> bytes:
    def file(path: Path, sha256: str) -> File:
        path, start = path.resolve(), folder.resolve()
        # Windows has no relative path between drives.
        return File(
            Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix(), sha256
        )

    chapters = [
        ChapterRecord(
            chapter.name,
            file(chapter.file.path, chapter.file.sha256),
            File(chapter.notebook.path.name, chapter.notebook.sha256)
            if chapter.notebook.shipped
            else file(chapter.notebook.path, chapter.notebook.sha256),
            chapter.notebook.shipped,
            chapter.parameters,
            [file(chapter.file.path.parent / each.path, each.sha256) for each in composed.inputs],
        )
        for chapter, composed in zip(plan.chapters, document.chapters, strict=True)
    ]
    outputs = {path: hashlib.sha256(content).hexdigest() for path, content in sorted(files.items())}
    manifest = Manifest(
        FORMAT_VERSION, document.title, file(plan.file.path, plan.file.sha256), chapters, versions(), outputs
    )
    return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"


def read_manifest(folder: Path) -> Manifest | None:
    """The manifest of a report folder, if it has one that can be read."""
    try:
        return msgspec.json.decode((folder / NAME).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError):
        return None
