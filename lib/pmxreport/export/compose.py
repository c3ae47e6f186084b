"""Join executed notebooks into one document: its order, its numbering and its cross-references."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pmxreport.document import blocks
from pmxreport.document.layout import letters, slug
from pmxreport.export import order, pandoc
from pmxreport.export.appendices import generated
from pmxreport.export.cells import NotebookCell, cells_of, is_shipped_title
from pmxreport.export.parts import (
    ChapterSource,
    Contents,
    Document,
    Heading,
    Part,
    Picture,
    Placed,
    Prose,
    StudyFacts,
)
from pmxreport.export.prose import nodes, plain, text_of, with_listings, words
from pmxreport.faults import Fault, suggestion

APPENDIX = "appendix"
"""The tag of the cell from which on a notebook goes to the back of the report."""
_MOVED = blocks.Omitted()
"""Stands where a part was that now opens the report."""


@dataclass
class _Chapter:
    """A notebook's parts, in the report's order."""

    source: ChapterSource
    heading: Heading
    body: list[Part]
    appendix: list[Part]
    shipped: set[str]
    """The origins of the cells whose prose came with pmxreport."""

    @property
    def parts(self) -> list[Part]:
        return self.body + self.appendix

    def without(self, moved: list[Part]) -> "_Chapter":
        """The chapter without these parts, and without a section that had nothing else."""
        gone = dict.fromkeys(map(id, moved), _MOVED)
        body = _without_empty_sections([gone.get(id(p), p) for p in self.body], self.shipped, titled=True)
        appendix = _without_empty_sections(
            [gone.get(id(p), p) for p in self.appendix], self.shipped, titled=False
        )
        if len(body) == 1 < len(self.body):  # only its title is left
            body = []
        return replace(self, body=body, appendix=appendix)


def compose(notebooks: list[tuple[ChapterSource, Any]], title: str | None, study: StudyFacts) -> Document:
    """The document of executed notebooks. A chapter's title takes the place of its first heading."""
    sources = [(source, cells_of(source, notebook)) for source, notebook in notebooks]
    messages = [text for _, cells in sources for cell in cells for text in cell.printed()]
    parsed = iter(
        pandoc.read_each([text for _, cells in sources for cell in cells for text in cell.markdown()])
    )
    chapters = [_chapter(source, cells, parsed, messages) for source, cells in sources]
    written = [part for chapter in chapters for part in chapter.parts]
    study.images[:] = dict.fromkeys(p.file for p in written if isinstance(p, Picture) and p.file)
    findings = [part for part in written if order.is_finding(part)]
    rest = [chapter.without(findings) for chapter in chapters]
    body = [part for chapter in rest for part in chapter.body]
    appendices = [part for chapter in rest for part in chapter.appendix]
    exhibits = [part for part in [*findings, *body, *appendices] if isinstance(part, Placed)]
    _number_exhibits(exhibits)
    closing = generated([*findings, *body, *appendices], [source for source, _ in sources], study)
    _number_headings(body, appendix=False)
    _number_headings(appendices + closing, appendix=True)
    for chapter in chapters:
        _resolve_references(chapter.parts + closing, chapter.source, exhibits)
    opening = order.summary([(chapter.heading, chapter.parts) for chapter in chapters])
    return Document(
        title or next((text_of(chapter.heading.blocks) for chapter in chapters), "") or "Report",
        study,
        [source for source, _ in sources],
        [*opening, Contents(), *body, *appendices, *closing],
        messages,
    )


def _chapter(
    source: ChapterSource, cells: list[NotebookCell], parsed: Iterator[list[pandoc.Node]], messages: list[str]
) -> _Chapter:
    split = next((i for i, cell in enumerate(cells) if APPENDIX in cell.tags), len(cells))
    shipped = {cell.origin for cell in cells if cell.shipped}
    front = [part for cell in cells[:split] for part in cell.parts(parsed, messages)]
    back = [part for cell in cells[split:] for part in cell.parts(parsed, messages)]
    body = _without_empty_sections(front, shipped, titled=True)
    appendix = _without_empty_sections(back, shipped, titled=False)
    body, appendix = map(with_listings, order.in_listed_order(body, appendix))
    heading = _entitle(body, source)
    if appendix and not _opens_chapter(appendix):
        appendix.insert(0, Heading(plain([*words("Supporting exhibits: "), *heading.blocks[0]["c"]]), "", 1))
    _join_continued(body + appendix)
    found = (bundle for cell in cells for bundle in cell.bundles() if blocks.MIME_TYPE in bundle)
    inputs = (file for bundle in found for file in blocks.inputs_of(bundle))
    source.inputs[:] = dict.fromkeys(inputs)
    return _Chapter(source, heading, body, appendix, shipped)


def _number_headings(parts: list[Part], appendix: bool) -> None:
    counts: list[int] = []
    for heading in (part for part in parts if isinstance(part, Heading)):
        heading.level = min(heading.level, len(counts) + 1)
        counts = [*counts, 0][: heading.level]
        counts[-1] += 1
        heading.number = ".".join([letters(counts[0]) if appendix else str(counts[0]), *map(str, counts[1:])])
        heading.anchor = slug("section", heading.number)


def _without_empty_sections(
    parts: list[Part | blocks.Omitted], shipped: set[str], titled: bool
) -> list[Part]:
    """The parts without the `shipped` prose of each section whose exhibits are all omitted.

    A user's own words stay, under the heading that they have in the notebook. So does the title, if `titled`.
    """
    gone = {i for i, part in enumerate(parts) if isinstance(part, blocks.Omitted)}
    for start, heading in enumerate(parts):
        if not isinstance(heading, Heading) or (titled and start == 0 and heading.level == 1):
            continue
        end = start + 1
        while end < len(parts) and getattr(parts[end], "level", math.inf) > heading.level:
            end += 1
        section = range(start, end)
        if {type(parts[i]) for i in section} - {Prose, Heading, Picture} != {blocks.Omitted}:
            continue
        came_with_it = {i for i in section if getattr(parts[i], "origin", "") in shipped}
        has_own = not (gone | came_with_it).issuperset(section)
        gone |= came_with_it
        if all(parts[i] is _MOVED or isinstance(parts[i], Heading) for i in section):
            gone.add(start)
        elif has_own:
            gone.discard(start)
    return [part for i, part in enumerate(parts) if i not in gone and not isinstance(part, blocks.Omitted)]


def _opens_chapter(parts: list[Part]) -> bool:
    return bool(parts) and isinstance(parts[0], Heading) and parts[0].level == 1


def _entitle(parts: list[Part], chapter: ChapterSource) -> Heading:
    """Give a chapter its title. A first heading in the user's own words stays, as a line under it."""
    if not _opens_chapter(parts):
        parts.insert(0, Heading(plain(words(chapter.title or chapter.name)), chapter.notebook, level=1))
    heading = parts[0]
    assert isinstance(heading, Heading)
    if chapter.title:
        if (text := text_of(heading.blocks)) != chapter.title and not is_shipped_title(text):
            line = [{"t": "Strong", "c": heading.blocks[0]["c"]}]
            parts.insert(1, Prose([{"t": "Para", "c": line}], heading.origin))
        heading.blocks = plain(words(chapter.title))
    return heading


def _join_continued(parts: list[Part]) -> None:
    firsts: dict[tuple[str, str], Placed] = {}
    for placed in (part for part in parts if isinstance(part, Placed)):
        placed.continues = firsts.get((placed.kind, placed.exhibit.title))
        firsts[placed.kind, placed.exhibit.title + blocks.CONTINUED] = placed


def _number_exhibits(exhibits: list[Placed]) -> None:
    counts: Counter[str] = Counter()
    for placed in exhibits:
        if placed.continues:
            placed.label = placed.continues.label
        else:
            counts[placed.kind] += 1
            placed.label = f"{placed.kind} {counts[placed.kind]}"
    # A chapter's usual exhibit keeps its name wherever others of that name are put, and continuations come last.
    ordered = sorted(exhibits, key=lambda placed: bool(placed.exhibit.key))
    anchors: set[str] = set()
    for placed in ordered:
        placed.former_anchor = _new_anchor(placed, placed.exhibit.former_name or placed.exhibit.name, anchors)
    anchors.clear()
    for placed in sorted(ordered, key=lambda placed: placed.continues is not None):
        placed.anchor = _new_anchor(placed, placed.exhibit.name, anchors)


def _new_anchor(placed: Placed, name: str, taken: set[str]) -> str:
    """The chapter and the name, with a number if that is taken. It is added to `taken`."""
    stem = anchor = slug(placed.chapter.name, name) or placed.kind.lower()
    number = 1
    while anchor in taken:
        number += 1
        anchor = f"{stem}-{number}"
    taken.add(anchor)
    return anchor


def _resolve_references(parts: list[Part], chapter: ChapterSource, exhibits: list[Placed]) -> None:
    """Point each `[Table](#name)` at its exhibit or section, and give it that one's number."""
    targets = {placed.anchor: (placed.anchor, placed.label) for placed in exhibits}
    for heading in (part for part in parts if isinstance(part, Heading)):
        kind = "Appendix" if heading.number[:1].isalpha() else "Section"
        target = heading.anchor, f"{kind} {heading.number}"
        if not heading.number:  # the section is gone, since all that it held opens the report
            target = order.FINDINGS_ANCHOR, order.FINDINGS_TITLE
        targets.setdefault(slug(text_of(heading.blocks)), target)
    for placed in exhibits:
        targets.setdefault(placed.former_anchor, (placed.anchor, placed.label))
    in_chapter = [placed for placed in exhibits if placed.chapter is chapter]
    prefix = f"{slug(chapter.name)}-"
    targets |= {
        anchor.removeprefix(prefix): target for anchor, target in targets.items() if anchor.startswith(prefix)
    }
    for prose in (part for part in parts if isinstance(part, Prose)):
        for link in (node["c"] for node in nodes(prose.blocks) if node["t"] == "Link"):
            if link[2][0].startswith("#"):
                anchor, label = _target(slug(link[2][0]), link[2][1], in_chapter, targets, prose.origin)
                link[2] = [f"#{anchor}", ""]
                if text_of(link[1]) in ("", "Table", "Figure", "Section", "Appendix"):
                    link[1] = words(label)


def _target(
    name: str, title: str, exhibits: list[Placed], targets: dict[str, tuple[str, str]], origin: str
) -> tuple[str, str]:
    """The anchor and the label that a link means. `pmx.text` gives the exhibit's key as the link's title."""
    called = [
        placed
        for placed in exhibits
        if name in (placed.exhibit.name, slug(placed.chapter.name, placed.exhibit.name))
    ]
    keys = {placed.exhibit.key for placed in called}
    if title.startswith(blocks.KEY):
        for placed in called:
            if blocks.KEY + placed.exhibit.key == title:
                return placed.anchor, placed.label
        raise Fault(f"{origin}: the text refers to an exhibit {name} that no cell shows. End a cell with it.")
    if len(keys) > 1 and "" not in keys:
        raise Fault(
            f"{origin}: several exhibits are called {name}. Give the one that you mean a name of its own."
        )
    if name not in targets:
        raise Fault(f"{origin}: the report has no exhibit or section {name}.", suggestion(name, targets))
    return targets[name]
