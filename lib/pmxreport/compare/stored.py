"""A report as its folder tells of it: the manifest, the numbers, and what the notebooks ran and showed."""

import base64
import io
import json
import math
import os
import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from html import unescape
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec

from pmxreport.document import blocks
from pmxreport.export import results
from pmxreport.export.cells import PROSE_TYPES, cells_of, shown_kind
from pmxreport.export.parts import ChapterSource
from pmxreport.faults import Refusal
from pmxreport.folder import manifest
from pmxreport.folder.manifest import ChapterRecord
from pmxreport.hashes import sha256

_ATTRIBUTE = r"""\s+([\w:.-]+)\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>"']+)"""
_LAYOUT = "align|alt|border|class|colspan|href|id|rowspan|src|start|style|type"
_POINTS = 1e-4  # coordinates that are closer are the same
_PNG = re.compile(r'data:image/png;base64,([^"]*)')
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


@dataclass
class Executed:
    """What an executed notebook holds."""

    code: list[str] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    """Both are lines."""
    exhibits: dict[str, blocks.Table | blocks.Figure] = field(default_factory=dict)
    generated: list[str] = field(default_factory=list)
    """The lines of the other outputs that are in the report, such as a summary or a user's DataFrame."""

    @property
    def steps(self) -> list[str]:
        """The ledger's labels, which state the rules that select records, and the landmarks and horizons."""
        ledger = self.exhibits.get("table ledger")
        return [row.cells[0] for row in ledger.rows] if isinstance(ledger, blocks.Table) else []


@dataclass
class Stored:
    """A report's folder, opened for reading."""

    folder: Path
    manifest: manifest.Manifest
    files: dict[str, bytes] | None = None
    """Those of a report that is not yet in its folder."""

    @classmethod
    def of(cls, folder: Path) -> "Stored":
        if found := manifest.read_manifest(folder):
            return cls(folder, found)
        if (path := folder / manifest.NAME).is_file():
            raise Refusal(f"{path}: this is damaged, or not from pmxreport. Restore it from a copy.")
        inside = min(folder.glob(f"[!.]*/{manifest.NAME}"), default=folder.parent / manifest.NAME)
        raise Refusal(
            f"{folder} is not a report's folder: there is no {manifest.NAME} in it.",
            f"Did you mean {inside.parent}?" if inside.is_file() else "Give one such as reports/study.",
        )

    def read(self, name: str) -> bytes | None:
        """A file's content, by its path in the folder."""
        return self.files.get(name) if self.files else manifest.content_of(self.folder / name)

    @property
    def parameter_file(self) -> Path:
        """Where the report's parameter file was: from the current folder, if it is under that."""
        path = Path(os.path.normpath(self.folder.resolve() / self.manifest.parameter_file.path))
        return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path

    @property
    def outputs(self) -> list[tuple[Path, str]]:
        """Each file that the build wrote, with its hash."""
        return [(self.folder / name, digest) for name, digest in self.manifest.outputs.items()]

    @cached_property
    def altered(self) -> list[str]:
        """Those files that a comparison reads which are there, but not as they were built."""
        names = [results.NAME, *(notebook_path(chapter.name) for chapter in self.manifest.chapters)]
        return [
            name
            for name in names
            if (content := self.read(name)) is not None and sha256(content) != self.manifest.outputs.get(name)
        ]

    def chapter(self, record: ChapterRecord) -> tuple[ChapterSource, Any]:
        """A chapter with its executed notebook, as `compose` takes them. Its images may be long gone."""
        notebook = json.loads(self.read(notebook_path(record.name)) or b"", object_hook=_Node)
        for cell in notebook.cells:
            cell["source"] = "".join(cell.source)
            for bundle in (output.data for output in cell.get("outputs", ()) if "data" in output):
                bundle |= {kind: "".join(text) for kind, text in bundle.items() if isinstance(text, list)}
        return ChapterSource(record.name, None, Path(record.notebook.path).name, None), notebook

    @cached_property
    def notebooks(self) -> dict[str, Executed]:
        """What each chapter's notebook holds, but for those that are gone or cannot be read."""
        found = {}
        for record in self.manifest.chapters:
            with suppress(ValueError, KeyError, TypeError, AttributeError, msgspec.DecodeError):
                found[record.name] = _executed(*self.chapter(record))
        return found

    @cached_property
    def values(self) -> results.Values:
        """The numbers of results.csv. If a spreadsheet has cut its digits, or it is gone, those of the notebooks."""
        content = self.read(results.NAME)
        sound = {*self.altered} <= {results.NAME} and len(self.notebooks) == len(self.manifest.chapters)
        if sound and (content is None or self.altered):
            values: results.Values = {}
            for chapter, notebook in self.notebooks.items():
                for exhibit in notebook.exhibits.values():
                    values |= results.values_of(chapter, exhibit.results)
            return values
        if content is None:
            raise Refusal(f"{self.folder / results.NAME} is missing. Restore it from a copy of the report.")
        return results.read_results(content, str(self.folder / results.NAME))


def notebook_path(chapter: str) -> str:
    return f"notebooks/{chapter}.ipynb"


class _Node(dict[str, Any]):
    """A notebook's node like nbformat's, whose import alone would take longer than a comparison."""

    __getattr__ = dict.__getitem__


def _executed(chapter: ChapterSource, notebook: Any) -> Executed:
    executed = Executed()
    for cell in cells_of(chapter, notebook):
        lines = [f"(a cell with the tag {tag})" for tag in sorted(cell.tags)] + _lines(cell.node.source)
        if cell.node.cell_type == "code":
            executed.code += lines
            for bundle in cell.shown():
                _add(bundle, executed)
        else:
            executed.prose += lines
    return executed


def _add(bundle: dict[str, Any], executed: Executed) -> None:
    kind = shown_kind(bundle)
    if kind == blocks.MIME_TYPE:
        block = blocks.block_of(bundle)
        if isinstance(block, blocks.Text):
            executed.generated += block.paragraphs
        elif isinstance(block, blocks.Table | blocks.Figure):
            name = f"{type(block).__name__.lower()} {block.name}"
            executed.exhibits[unused(name, executed.exhibits)] = block
    elif kind in PROSE_TYPES:
        executed.generated += _lines(bundle[kind])
    elif kind == "text/html":
        # The plain form of a DataFrame reads better, but leaves out columns of a wide one.
        rows = visible_html(bundle[kind]).rpartition("</style>")[2].split("</tr>")
        executed.generated += filter(
            None, (" ".join(unescape(re.sub("<[^<>]*>", " ", row)).split()) for row in rows)
        )


def visible_html(html: str) -> str:
    """Without the scripts, comments and attributes in which an interactive table keeps all its rows.

    >>> visible_html('<td colspan="2" title="ID 7">1</td><script>rows = [7]</script><!-- 7 -->')
    '<td colspan="2">1</td>'
    """
    html = re.sub(r"(?si)<!--.*?-->|<script\b.*?</script\s*>", "", html)

    def attribute(found: re.Match[str]) -> str:
        return found[0] if re.fullmatch(_LAYOUT, found[1].lower()) else ""

    return re.sub(
        rf"<\w+(?:{_ATTRIBUTE}|\s+[\w:.-]+)+", lambda tag: re.sub(_ATTRIBUTE, attribute, tag[0]), html
    )


def unused(name: str, taken: Container[str]) -> str:
    """The name, or with its number among its namesakes."""
    names = chain([name], (f"{name} ({i})" for i in count(2)))
    return next(each for each in names if each not in taken)


def _lines(source: str) -> list[str]:
    return [line.rstrip() for line in source.splitlines() if line.strip()]


def drawn_alike(old: str, new: str) -> bool:
    """Whether two SVG texts have the same words, shapes and pixels.

    Their bytes depend on the machine: image libraries compress the same pixels differently, a coordinate may be
    written as 0 or -0, and matplotlib makes its ids from both.
    """
    if old == new:
        return True
    (words, numbers), (new_words, new_numbers) = _marks(old), _marks(new)
    near = (math.isclose(a, b, abs_tol=_POINTS) for a, b in zip(numbers, new_numbers, strict=True))
    return words == new_words and all(near) and _pixels(old) == _pixels(new)


def _marks(svg: str) -> tuple[list[object], list[float]]:
    """The markup without its coordinates and with each id replaced by its rank, and then those coordinates."""
    ranks = {name: rank for rank, name in enumerate(re.findall(r'\sid="([^"]+)"', svg))}
    svg = re.sub(r'(?:(?<=\sid=")|(?<=#))[\w.-]+', lambda id: str(ranks.get(id[0], id[0])), _PNG.sub("", svg))
    pieces = re.split(r'\s(?:d|x|y|transform)="([^"]*)"', svg)
    numbers = [float(number) for value in pieces[1::2] for number in _NUMBER.findall(value)]
    return [*pieces[::2], *map(_NUMBER.split, pieces[1::2])], numbers


def _pixels(svg: str) -> list[tuple[tuple[int, int], bytes]]:
    from PIL import Image

    images = (Image.open(io.BytesIO(base64.b64decode(text))) for text in _PNG.findall(svg))
    return [(image.size, image.convert("RGBA").tobytes()) for image in images]
