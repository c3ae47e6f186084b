"""The report that a document is filled from: its exhibits by name, as the executed notebooks hold them."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from pmxreport.compare.stored import Stored
from pmxreport.document.blocks import MIME_TYPE, Figure
from pmxreport.export.compose import compose
from pmxreport.export.parts import ChapterSource, Placed, StudyFacts
from pmxreport.export.word.exhibits import Drawn, drawn
from pmxreport.faults import Refusal
from pmxreport.folder import manifest
from pmxreport.hashes import sha256
from pmxreport.params.front_matter import FrontMatter
from pmxreport.wording import listed

_MARKDOWN = "text/markdown"
Exhibit = list[Placed]
"""A table or a figure, with those that continue it."""


@dataclass(frozen=True)
class Report:
    """A report's folder whose files are as they were built."""

    stored: Stored
    exhibits: dict[str, Exhibit]

    @classmethod
    def of(cls, folder: Path) -> "Report":
        stored = Stored.of(folder)
        files = {name: stored.read(name) for name in stored.manifest.outputs}
        notebooks = {f"notebooks/{chapter.name}.ipynb": chapter for chapter in stored.manifest.chapters}
        faults = [f"{name} is missing" for name in notebooks if files.get(name) is None]
        faults += [
            f"{name} was changed"
            for name, content in files.items()
            if content is not None and sha256(content) != stored.manifest.outputs[name]
        ]
        if faults:
            raise Refusal(
                f"{folder} is not as it was built: {listed(faults, most=5)}.",
                "Move any work of your own out of it. Then build the report again, or restore it from a copy.",
            )
        chapters = [
            (ChapterSource(chapter.name, None, Path(chapter.notebook.path).name, ""), _read(files[name]))
            for name, chapter in notebooks.items()
        ]
        exhibits: dict[str, Exhibit] = {}
        for placed in compose(chapters, None, StudyFacts()).exhibits:
            first = placed
            while first.continues:
                first = first.continues
            exhibits.setdefault(first.anchor, []).append(placed)
        return cls(stored, exhibits)

    def require_no_part(self, file: Path) -> None:
        folder = self.stored.folder
        if file.resolve() in {
            (folder / name).resolve() for name in [manifest.NAME, *self.stored.manifest.outputs]
        }:
            raise Refusal(
                f"{file} is part of the report, which the next build replaces. Work on a copy outside {folder}."
            )

    def sources(self) -> dict[Path, str]:
        """The study's files that the report was built from, each with its hash at that time."""
        recorded = self.stored.manifest
        files = [(self.stored.folder.resolve(), recorded.parameter_file)]
        files += [(self._study, file) for file in recorded.inputs]
        for chapter in recorded.chapters:
            files.append((self._study, chapter.parameter_file))
            folder = (self._study / chapter.parameter_file.path).parent
            files += [(folder, file) for file in [*chapter.inputs, *(chapter.modules or ())] if file.on_disk]
            if not chapter.notebook_is_shipped:
                files.append((folder, chapter.notebook))
        return {manifest.place(folder, file.path).resolve(): file.sha256 for folder, file in files}

    def require_unchanged_sources(self) -> list[str]:
        """Refuse a report that its study has moved on from. Returns the names of the files that are not there."""
        missing = []
        for path, then in self.sources().items():
            try:
                now = manifest.sha256_of(path)
            except OSError as error:
                raise Refusal(f"{path} cannot be read ({error.strerror}). Close it, and try again.") from None
            if now is None:
                missing.append(path.name)
            elif now != then:
                raise Refusal(
                    f"{self.stored.folder} is out of date: {path} has changed since it was built.",
                    "Build the report again, or put the earlier file back.",
                )
        return missing

    @property
    def _study(self) -> Path:
        return (self.stored.folder.resolve() / self.stored.manifest.parameter_file.path).parent

    def pictures(self, pieces: list[Placed]) -> Drawn:
        """The figures among these, drawn with the study's own font if that is still where it was."""
        font = self.stored.manifest.front_matter.get("font")
        if font and not manifest.place(self._study, font).is_file():
            font = None
        facts = StudyFacts(FrontMatter(font=font), self._study)
        figures, threads = (
            [piece for piece in pieces if isinstance(piece.exhibit, Figure)],
            min(os.cpu_count() or 1, 4),
        )
        with ThreadPoolExecutor(threads) as pool:  # Typst leaves Python free
            shares = pool.map(lambda i: drawn(figures[i::threads], facts), range(threads))
            return {svg: png for share in shares for svg, png in share.items()}


def digest(exhibit: Exhibit) -> str:
    """Changes with anything that a document shows of the exhibit."""
    shown = ("title", "caption", "notes", "columns", "rows", "svg", "width")
    content = [[piece.source, *(getattr(piece.exhibit, name, None) for name in shown)] for piece in exhibit]
    return sha256(msgspec.json.encode(content))[:16]


class _Node(dict[str, Any]):
    """As nbformat's, whose import alone would take a second."""

    __getattr__ = dict.__getitem__


def _read(content: bytes | None) -> _Node:
    """The notebook with its exhibits, and the headings that their order depends on. Its images may be long gone."""
    notebook = json.loads(content or b"", object_hook=_Node)
    for cell in notebook.cells:
        cell["source"] = _without_images("".join(cell.source))
        cell["outputs"] = [output for output in cell.get("outputs", ()) if "data" in output]
        for output in cell.outputs:
            data = {
                kind: "".join(output.data[kind]) for kind in (MIME_TYPE, _MARKDOWN) if kind in output.data
            }
            output["data"] = data | (
                {_MARKDOWN: _without_images(data[_MARKDOWN])} if _MARKDOWN in data else {}
            )
    return notebook


def _without_images(markdown: str) -> str:
    return re.sub(r"(?i)!+(?=\[)|<(?=img\b)", "", markdown)
