"""Join executed notebooks into one document: its order, its numbering and its cross-references.

The findings open it, and each chapter's exhibits follow the key `exhibits` with their prose.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from pmxreport.document import blocks
from pmxreport.document.blocks import Table, Text
from pmxreport.document.layout import letters, slug
from pmxreport.export import pandoc
from pmxreport.export.appendices import generated
from pmxreport.export.cells import NotebookCell, cells_of, is_shipped_title
from pmxreport.export.pandoc import Node
from pmxreport.export.parts import (
    ChapterSource,
    Contents,
    Document,
    Finding,
    Heading,
    Part,
    Picture,
    Placed,
    Prose,
    StudyFacts,
)
from pmxreport.export.prose import link, nodes, plain, text_of, with_listings, words
from pmxreport.faults import Fault, Refusal, suggestion

APPENDIX = "appendix"
"""The tag of the cell from which on a notebook goes to the back of the report."""
_MOVED = blocks.Omitted()
"""Stands where a part was that now opens the report."""
FINDINGS_TITLE, FINDINGS_ANCHOR = "Summary of findings", "findings"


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
    findings = [part for part in written if is_finding(part)]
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
    opening = summary([(chapter.heading, chapter.parts) for chapter in chapters])
    return Document(
        title or next((text_of(chapter.heading.blocks) for chapter in chapters), "") or "Report",
        study,
        [source for source, _ in sources],
        list(map(_as_prose, [*opening, Contents(), *body, *appendices, *closing])),
        messages,
    )


def _as_prose(part: Part) -> Part:
    """Generated sentences as prose, so that the writers have one kind of text. Any other part stays as it is."""
    if not isinstance(part, Text):
        return part
    items = list(map(words, part.paragraphs))
    if part.bullets:
        return Prose([{"t": "BulletList", "c": list(map(plain, items))}], "generated text")
    return Prose([{"t": "Para", "c": item} for item in items], "generated text")


def _chapter(
    source: ChapterSource, cells: list[NotebookCell], parsed: Iterator[list[pandoc.Node]], messages: list[str]
) -> _Chapter:
    split = next((i for i, cell in enumerate(cells) if APPENDIX in cell.tags), len(cells))
    shipped = {cell.origin for cell in cells if cell.shipped}
    front = [part for cell in cells[:split] for part in cell.parts(parsed, messages)]
    back = [part for cell in cells[split:] for part in cell.parts(parsed, messages)]
    body = _without_empty_sections(front, shipped, titled=True)
    appendix = _without_empty_sections(back, shipped, titled=False)
    body, appendix = map(with_listings, in_listed_order(body, appendix))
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
            target = FINDINGS_ANCHOR, FINDINGS_TITLE
        targets.setdefault(slug(text_of(heading.blocks)), target)
    for placed in exhibits:
        targets.setdefault(placed.former_anchor, (placed.anchor, placed.label))
    in_chapter = [placed for placed in exhibits if placed.chapter is chapter]
    prefix = f"{slug(chapter.name)}-"
    targets |= {
        anchor.removeprefix(prefix): target for anchor, target in targets.items() if anchor.startswith(prefix)
    }
    for prose in (part for part in parts if isinstance(part, Prose)):
        for node in (node for node in nodes(prose.blocks) if node["t"] == "Link"):
            _, text, (address, title) = node["c"]
            if address.startswith("#"):
                anchor, label = _target(slug(address), title, in_chapter, targets, prose.origin)
                if text_of(text) in ("", "Table", "Figure", "Section", "Appendix"):
                    text = words(label)
                node["c"][1:] = text, [f"#{anchor}", ""]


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


@dataclass(eq=False)
class _Section:
    """A heading, and all up to the next one."""

    lead: list[Part] = field(default_factory=list)
    """Its heading, and all else above its first listed exhibit."""
    runs: list[tuple[int, list[Part]]] = field(default_factory=list)
    """Each listed exhibit's position, and the exhibit with all that follows it up to the next."""


def in_listed_order(body: list[Part], appendix: list[Part]) -> tuple[list[Part], list[Part]]:
    """A chapter's parts in the order of `exhibits`. An exhibit leaves the appendix if listed before one of the body."""
    positions = _positions(body + appendix)
    if list(positions.values()) == sorted(positions.values()):
        return body, appendix
    (front, in_body), (back, in_appendix) = _sections(body, positions), _sections(appendix, positions)
    end_of_body = max((position for section in in_body for position, _ in section.runs), default=-1) + 0.5
    pieces = [*_pieces(in_body, -1, end_of_body), *_pieces(in_appendix, end_of_body + 0.1, math.inf)]
    title, begun, previous = len(back), set(), None
    for place, section, parts in sorted(pieces, key=lambda piece: piece[0]):
        target = back if place > end_of_body else front
        if section not in begun:
            target += section.lead
        elif previous != (section, target is back):
            target += [_continued(part) for part in section.lead[:1] if isinstance(part, Heading)]
        target += parts
        begun.add(section)
        previous = section, target is back
    if len(back) == title == 1:  # only its title is left
        return front, []
    return front, back


def _positions(parts: list[Part]) -> dict[int, int]:
    """The position of each listed exhibit, by its part's `id`. A later call of the same one stays where it is.

    With `exhibits: [errors]`, the call `errors(by=[])` gets position 0, unless the notebook also has `errors()`.
    """
    entries = [getattr(getattr(part, "exhibit", part), "entry", None) for part in parts]
    followed = {entry.position for entry in entries if entry and entry.followed}
    positions: dict[int, int] = {}
    for entry, run in groupby(zip(entries, parts, strict=True), lambda pair: pair[0]):
        if (
            not entry
            or entry.position in positions.values()
            or entry.followed != (entry.position in followed)
        ):
            continue
        if entry.has_options and not entry.followed:
            raise Refusal(
                f"exhibits gives {entry.name} options, but the notebook's call has its own, so those would be lost.",
                f"Keep the options in one place. To show both, add a cell with analysis.{entry.name}().",
            )
        positions |= {id(part): entry.position for _, part in run}
    return positions


def _sections(parts: list[Part], positions: dict[int, int]) -> tuple[list[Part], list[_Section]]:
    """The title with its prose, which stay in front, and the sections under it."""
    start = 0
    if _opens_chapter(parts):
        start = next((i for i, part in enumerate(parts) if i and type(part) is not Prose), len(parts))
    sections = [_Section()]
    for part in parts[start:]:
        if isinstance(part, Heading):
            sections.append(_Section())
        if (position := positions.get(id(part))) is not None:
            sections[-1].runs.append((position, []))
        if sections[-1].runs:
            sections[-1].runs[-1][1].append(part)
        else:
            sections[-1].lead.append(part)
    return parts[:start], sections


def _pieces(sections: list[_Section], first: float, last: float) -> list[tuple[float, _Section, list[Part]]]:
    """Each run at its position. A section without any stays after the one above it, or else `first` or `last`."""
    pieces: list[tuple[float, _Section, list[Part]]] = []
    place = first
    for i, section in enumerate(sections):
        if section.runs:
            pieces += [(position, section, parts) for position, parts in section.runs]
            place = max(position for position, _ in section.runs) + 0.5
        elif section.lead:
            pieces.append((place if any(later.runs for later in sections[i:]) else last, section, []))
    return pieces


def _continued(heading: Heading) -> Heading:
    return replace(heading, blocks=plain([*heading.blocks[0]["c"], {"t": "Space"}, *words("(continued)")]))


def is_finding(part: Part) -> bool:
    """Whether a part leaves its chapter for the page that opens the report."""
    if isinstance(part, Placed):
        return isinstance(part.exhibit, Table) and part.exhibit.leads
    return isinstance(part, Finding) or (isinstance(part, Text) and bool(part.see))


def findings_of(parts: list[Part]) -> Prose:
    """A chapter's findings as one list. Its exhibits must have their numbers."""
    exhibits = [part for part in parts if isinstance(part, Placed)]
    items: list[list[Node]] = []
    origin = "the findings"
    for part in parts:
        if isinstance(part, Finding):
            items.append([{**node, "t": "Plain"} if node["t"] == "Para" else node for node in part.blocks])
            origin = part.origin
        elif isinstance(part, Text):
            items += [
                plain(_pointing(sentence, _named(name, exhibits)))
                for sentence, name in zip(part.paragraphs, part.see, strict=False)
            ]
    return Prose([{"t": "BulletList", "c": items}], origin)


def summary(chapters: list[tuple[Heading, list[Part]]]) -> list[Part]:
    """The page that opens a report: the findings, each chapter's under its title if there are several."""
    with_findings = [(heading, parts) for heading, parts in chapters if any(map(is_finding, parts))]
    if not with_findings:
        return []
    page: list[Part] = [Heading(plain(words(FINDINGS_TITLE)), "the findings", 1, anchor=FINDINGS_ANCHOR)]
    for n, (heading, parts) in enumerate(with_findings, 1):
        if len(chapters) > 1:
            page.append(replace(heading, level=2, number="", listed=False, anchor=f"{FINDINGS_ANCHOR}-{n}"))
        page += [
            findings_of(parts),
            *(part for part in parts if isinstance(part, Placed) and is_finding(part)),
        ]
    return page


def _named(name: str, exhibits: list[Placed]) -> Placed | None:
    """The exhibit that a finding names. The very name comes before a longer one, and one without options first."""
    found = [placed for placed in exhibits if name and f"{placed.exhibit.name}-".startswith(f"{name}-")]
    return min(
        found, key=lambda placed: (placed.exhibit.name != name, bool(placed.exhibit.key)), default=None
    )


def _pointing(sentence: str, placed: Placed | None) -> list[Node]:
    """A sentence with the exhibit's number before its full stop, inside any bracket of figures that ends there."""
    if placed is None:
        return words(sentence)
    text = sentence.removesuffix(".")
    before = f"{text[:-1]}; " if re.search(r" \([^()]*\d[^()]* [^()]*\)$", text) else f"{text} ("
    return [*words(before), link(placed.label, placed.anchor), *words(").")]
