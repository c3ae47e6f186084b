"""A report as the writers get it: a flat list of parts, already numbered, on upright and landscape pages."""

import textwrap
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

from msgspec import structs

from pmxreport import __version__
from pmxreport.document import layout
from pmxreport.document.blocks import Figure, InputFile, Table, Text
from pmxreport.export import pandoc
from pmxreport.export.pandoc import Node, text_of
from pmxreport.faults import Fault
from pmxreport.hashes import sha256
from pmxreport.params.study import FrontMatter
from pmxreport.wording import listed

LONGEST_RUNNING_TITLE = 70  # characters
_SHORT, _LINE = 800, 90  # characters


@dataclass(frozen=True)
class StudyFacts:
    """What a report says of itself, beside what its notebooks say."""

    front: FrontMatter = field(default_factory=FrontMatter)
    folder: Path = Path()
    """Where the paths of the front matter start."""
    parameter_files: list[InputFile] = field(default_factory=list)
    notebooks: list[InputFile] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=lambda: {"pmxreport": __version__})
    images: list[InputFile] = field(default_factory=list)
    """The files that the notebooks' prose shows, with their paths from the current folder."""

    @cached_property
    def attached(self) -> dict[str, bytes]:
        """The content of each file that the front matter names. It is read once: what is hashed is used."""
        return {name: path.read_bytes() for name, path in self.front.files(self.folder).items()}

    @property
    def inputs(self) -> list[InputFile]:
        """Those files, with their paths from `folder`."""
        return [InputFile(name, sha256(content)) for name, content in self.attached.items()]


@dataclass(frozen=True)
class ChapterSource:
    """The notebook and the files that a chapter of the document came from."""

    name: str
    """The stem of its parameter file."""
    title: str | None
    notebook: str
    """The notebook's file name."""
    folder: str | None
    """Where the notebook's images are looked for, if they are wanted."""
    inputs: list[InputFile] = field(default_factory=list)
    modules: list[InputFile] = field(default_factory=list)
    """The user's own that the notebook imported, with their paths from the parameter file's folder."""


@dataclass
class Prose:
    """Parsed Markdown."""

    blocks: list[Node]
    origin: str
    """The notebook and cell, for messages."""

    def written(self, syntax: str) -> str:
        try:
            return pandoc.write_all([self.blocks], syntax)[0]
        except Fault as fault:
            raise Fault(f"{self.origin}: this cannot be typeset.", str(fault)) from None


@dataclass
class Finding(Prose):
    """A finding of the user's own, which joins the chapter's."""


@dataclass
class Heading(Prose):
    """A heading. Those of the opening summary have no number."""

    level: int
    number: str = ""
    anchor: str = ""
    listed: bool = True
    """Whether the contents have it, if its level is 1 or 2."""


class Contents:
    """The place of the contents and of the lists of exhibits."""


@dataclass
class Listing:
    """A table without a number, such as a DataFrame."""

    exhibit: Table


@dataclass
class Picture:
    """An image or a plot without a number."""

    svg: str
    width: float
    description: str
    file: InputFile | None = None


@dataclass
class Placed:
    """A table or figure in its place in the report."""

    exhibit: Table | Figure
    chapter: ChapterSource
    number: str = ""
    anchor: str = ""
    """The target of links, and the stem of the exhibit's own file."""
    former_anchor: str = ""
    """The anchor that earlier releases gave it."""
    continues: "Placed | None" = None
    """The exhibit whose number it keeps."""

    @property
    def kind(self) -> str:
        return type(self.exhibit).__name__

    @property
    def label(self) -> str:
        return f"{self.kind} {self.number}"

    @property
    def title(self) -> str:
        return f"{self.label}. {self.exhibit.title}"

    @property
    def source(self) -> str:
        return layout.source_line(self.exhibit.inputs, self.chapter.notebook, self.anchor)

    @property
    def in_report(self) -> "Placed":
        """The exhibit as the report prints it: a continuation does not say its caption again."""
        if self.continues and self.continues.exhibit.caption == self.exhibit.caption:
            return replace(self, exhibit=structs.replace(self.exhibit, caption=""))
        return self

    def file(self, extension: str) -> str:
        """The path of the exhibit's own file in the report's folder."""
        return f"{self.kind.lower()}s/{self.anchor}.{extension}"


Part = Prose | Picture | Placed | Listing | Text | Contents


@dataclass(frozen=True)
class Document:
    """A whole report, ready for any of the writers."""

    title: str
    study: StudyFacts
    chapters: list[ChapterSource]
    parts: list[Part]
    messages: list[str]
    """What the notebooks printed or warned of, which is for the terminal and not for the document."""

    @property
    def prose(self) -> list[Prose]:
        return [part for part in self.parts if isinstance(part, Prose)]

    def written(self, syntax: str) -> dict[int, str]:
        """Each heading and paragraph in a text format, by its part's `id`. A faulty formula is traced to its cell."""
        try:
            texts = pandoc.write_all([prose.blocks for prose in self.prose], syntax)
        except Fault:
            texts = [prose.written(syntax) for prose in self.prose]
        return dict(zip(map(id, self.prose), texts, strict=True))

    @property
    def exhibits(self) -> list[Placed]:
        return [part for part in self.parts if isinstance(part, Placed)]

    @property
    def contents(self) -> list[Heading]:
        """The headings that the contents list."""
        return [part for part in self.parts if isinstance(part, Heading) and part.listed and part.level <= 2]

    @property
    def lists(self) -> dict[str, list[Placed]]:
        """The tables and the figures, each number once, under `Table` and `Figure`."""
        lists: dict[str, list[Placed]] = {"Table": [], "Figure": []}
        for placed in self.exhibits:
            if not placed.continues:
                lists[placed.kind].append(placed)
        return {kind: exhibits for kind, exhibits in lists.items() if exhibits}

    @property
    def facts(self) -> list[tuple[str, str]]:
        """The lines of the title page."""
        front = self.study.front
        data = dict.fromkeys(
            layout.file_name(file.path) for chapter in self.chapters for file in chapter.inputs
        )
        facts = {
            "Study": front.study,
            "Sponsor": front.sponsor,
            "Authors" if len(front.authors) > 1 else "Author": "; ".join(front.authors),
            "Version": front.version,
            "Date": front.date,
            "Data cut": front.data_cut,
            "Data": listed(data, most=4),
        }
        return [(name, text) for name, text in facts.items() if text]

    @property
    def running_title(self) -> str:
        """What heads every page, with a long title cut short."""
        front = self.study.front
        title = self.title
        if len(title) > LONGEST_RUNNING_TITLE:
            title = textwrap.wrap(title, LONGEST_RUNNING_TITLE)[0] + "…"
        if front.version:
            title += f", version {front.version}"
        return ", ".join(filter(None, [front.study, title]))


def leads_in(parts: list[Part]) -> list[bool]:
    """Whether each part stays on the page of the next: a heading, or a short introduction to an exhibit."""
    leads = [False] * len(parts)
    before_exhibit, length = False, 0
    for i, part in reversed(list(enumerate(parts))):
        if isinstance(part, Heading):
            leads[i], before_exhibit = True, before_exhibit and part.level > 1
        elif isinstance(part, Prose):
            if before_exhibit:
                length += _LINE + len(text_of(part.blocks))
                leads[i] = before_exhibit = length < _SHORT
        else:
            before_exhibit, length = not isinstance(part, Contents), 0
    return leads


def sheets(parts: list[Part], room: float) -> list[tuple[bool, list[tuple[Part, bool]]]]:
    """Runs of parts, each part with whether it leads in to the next, and whether the run is turned.

    A wide table takes its introduction along. Tables between two wide ones of a chapter are turned too,
    since every turn leaves a page unfilled.
    """
    leads = leads_in(parts)
    turned = [False] * len(parts)
    start: int | None = None
    for i, part in enumerate(parts):
        table = getattr(part, "exhibit", None)
        if isinstance(table, Table) and not layout.fits(table, room):
            if start is None:
                start = i
            while start and leads[start - 1] and not turned[start - 1]:
                start -= 1
            turned[start : i + 1] = [True] * (i + 1 - start)
            start = i
        elif not (isinstance(table, Table) or leads[i]) or (isinstance(part, Heading) and part.level == 1):
            start = None
    return [
        (is_turned, [(parts[i], leads[i]) for i in run])
        for is_turned, run in groupby(range(len(parts)), turned.__getitem__)
    ]
