"""A report as the writers get it: a flat list of parts, already numbered."""

from dataclasses import dataclass, field
from typing import Any

from pmxreport.document import layout
from pmxreport.document.blocks import Figure, InputFile, Table, Text
from pmxreport.export.pandoc import Node


@dataclass(frozen=True)
class Chapter:
    name: str
    """The stem of its parameter file."""
    title: str | None
    notebook: str
    """The notebook's file name."""
    folder: str
    """Where the notebook's images are looked for."""
    inputs: list[InputFile] = field(default_factory=list)


@dataclass
class Prose:
    blocks: list[Node]
    origin: str
    """The notebook and cell, for messages."""


@dataclass
class Heading(Prose):
    level: int
    number: str = ""
    anchor: str = ""


@dataclass
class Picture:
    """An image or a plot without a number."""

    svg: str
    width: float
    description: str


@dataclass
class Placed:
    """A table or figure in its place in the report."""

    exhibit: Table | Figure
    chapter: Chapter
    label: str = ""
    """Such as `Table 3`."""
    anchor: str = ""
    """Also the stem of the exhibit's own file."""

    @property
    def source(self) -> str:
        return (
            "Source: "
            + "; ".join(filter(None, [layout.data_line(self.exhibit), self.chapter.notebook]))
            + "."
        )


Part = Prose | Picture | Placed | Text


@dataclass(frozen=True)
class Document:
    title: str
    study: dict[str, Any]
    """The keys of the study file, or of a lone chapter's file."""
    chapters: list[Chapter]
    parts: list[Part]
    messages: list[str]
    """What the notebooks printed or warned of, which is for the terminal and not for the document."""

    @property
    def prose(self) -> list[Prose]:
        return [part for part in self.parts if isinstance(part, Prose)]

    @property
    def exhibits(self) -> list[Placed]:
        return [part for part in self.parts if isinstance(part, Placed)]

    @property
    def data_files(self) -> list[str]:
        return list(dict.fromkeys(layout.file_name(each.path) for c in self.chapters for each in c.inputs))
