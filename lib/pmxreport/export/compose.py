"""Join executed notebooks into one document: its order, its numbering and its cross-references.

The findings open it, and each chapter's exhibits follow the key `exhibits` with their prose.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any, TypeGuard

from pmxreport.document import blocks
from pmxreport.document.blocks import Omitted, Table, Text
from pmxreport.document.layout import letters, slug
from pmxreport.export import pandoc
from pmxreport.export.appendices import generated
from pmxreport.export.cells import VACANT, NotebookCell, cells_of, is_shipped_title, with_listings
from pmxreport.export.citations import cite
from pmxreport.export.pandoc import Node, link, nodes, paragraph, plain, text_of, words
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
from pmxreport.faults import Fault, Refusal, suggestion

APPENDIX = "appendix"
"""The tag of the cell from which on a notebook goes to the back of the report."""
FINDINGS_TITLE, FINDINGS_ANCHOR = "Summary of findings", "findings"


@dataclass
class _Chapter:
    """A notebook's parts, in the report's order."""

    source: ChapterSource
    heading: Heading
    findings: list[Part]
    body: list[Part]
    appendix: list[Part]

    @property
    def parts(self) -> list[Part]:
        return self.findings + self.body + self.appendix


def compose(notebooks: list[tuple[ChapterSource, Any]], title: str | None, study: StudyFacts) -> Document:
    """The document of executed notebooks. A chapter's title takes the place of its first heading."""
    sources = [(source, cells_of(source, notebook)) for source, notebook in notebooks]
    messages = [text for _, cells in sources for cell in cells for text in cell.printed()]
    texts = [(cell.origin, text) for _, cells in sources for cell in cells for text in cell.markdown()]
    parsed, references = pandoc.read_each([text for _, text in texts]), []
    if study.front.bibliography:
        references = cite(texts, parsed, study)
    else:
        uncited = (origin for origin, text in texts if "[@" in text)
        messages += [
            f"{origin}: citations are printed as typed, as no bibliography is given." for origin in uncited
        ]
    in_turn = iter(parsed)
    chapters = [_chapter(source, cells, in_turn, messages) for source, cells in sources]
    body = [part for chapter in chapters for part in chapter.body]
    appendices = [part for chapter in chapters for part in chapter.appendix]
    written = _in_order(chapters)
    study.images[:] = dict.fromkeys(p.file for p in written if isinstance(p, Picture) and p.file)
    exhibits = _numbered_exhibits(written)
    closing = generated(written, references, [chapter.source for chapter in chapters], study)
    _number_headings(body, appendix=False)
    _number_headings(appendices + closing, appendix=True)
    for chapter in chapters:
        _resolve_references(chapter, exhibits, _sections(chapter, chapters, closing))
    return Document(
        title or next((text_of(chapter.heading.blocks) for chapter in chapters), "") or "Report",
        study,
        [chapter.source for chapter in chapters],
        list(map(_as_prose, [*_summary(chapters), Contents(), *body, *appendices, *closing])),
        messages,
    )


def stored_exhibits(notebooks: list[tuple[ChapterSource, Any]]) -> list[Placed]:
    """The exhibits of a stored report, named as in its documents. Its images and bibliography may be long gone."""
    sources = [(source, cells_of(source, notebook)) for source, notebook in notebooks]
    texts = [text for _, cells in sources for cell in cells for text in cell.markdown()]
    parsed = iter(pandoc.read_each(texts))
    return _numbered_exhibits(_in_order([_chapter(source, cells, parsed, []) for source, cells in sources]))


def _in_order(chapters: list[_Chapter]) -> list[Part]:
    return [
        *(part for chapter in chapters for part in chapter.findings),
        *(part for chapter in chapters for part in chapter.body),
        *(part for chapter in chapters for part in chapter.appendix),
    ]


def _as_prose(part: Part) -> Part:
    """Generated sentences as prose, so that the writers have one kind of text. Any other part stays as it is."""
    if not isinstance(part, Text):
        return part
    items = list(map(words, part.paragraphs))
    if part.bullets:
        return Prose([{"t": "BulletList", "c": list(map(plain, items))}], "generated text")
    return Prose([{"t": "Para", "c": item} for item in items], "generated text")


def _chapter(
    source: ChapterSource, cells: list[NotebookCell], parsed: Iterator[list[Node]], messages: list[str]
) -> _Chapter:
    split = next((i for i, cell in enumerate(cells) if APPENDIX in cell.tags), len(cells))
    front = [part for cell in cells[:split] for part in cell.parts(parsed, messages)]
    back = [part for cell in cells[split:] for part in cell.parts(parsed, messages)]
    heading = _entitle(front, source)
    shipped = {cell.origin for cell in cells if cell.shipped}
    body, appendix = _without_empty_sections(front, shipped), _without_empty_sections(back, shipped)
    if appendix and not _opens_chapter(appendix):
        appendix.insert(0, Heading(plain([*words("Supporting exhibits: "), *heading.blocks[0]["c"]]), "", 1))
    findings = [part for part in front + back if _is_finding(part)]
    chapter = _Chapter(source, heading, findings, *map(with_listings, _in_listed_order(body, appendix)))
    _join_continued(chapter.parts)
    made = [blocks.block_of(each) for cell in cells for each in cell.bundles() if blocks.MIME_TYPE in each]
    source.inputs[:] = dict.fromkeys(file for block in made for file in getattr(block, "inputs", ()))
    return chapter


def _number_headings(parts: list[Part], appendix: bool) -> None:
    counts: list[int] = []
    for heading in (part for part in parts if isinstance(part, Heading)):
        heading.level = min(heading.level, len(counts) + 1)
        counts = [*counts, 0][: heading.level]
        counts[-1] += 1
        heading.number = ".".join([letters(counts[0]) if appendix else str(counts[0]), *map(str, counts[1:])])
        heading.anchor = slug("section", heading.number)


def _without_empty_sections(written: list[Part | Omitted], shipped: set[str]) -> list[Part]:
    """The parts without the findings, and without the `shipped` prose of each section that has no exhibit left.

    A user's own words stay, under the heading that they have in the notebook.
    """
    parts = [VACANT if _is_finding(part) else part for part in written]
    gone = {i for i, part in enumerate(parts) if isinstance(part, Omitted)}
    for start, heading in enumerate(parts):
        if not isinstance(heading, Heading):
            continue
        end = start + 1
        while end < len(parts) and getattr(parts[end], "level", math.inf) > heading.level:
            end += 1
        section = range(start, end)
        if {type(parts[i]) for i in section} - {Prose, Heading, Picture} != {Omitted}:
            continue
        came_with_it = {i for i in section if getattr(parts[i], "origin", "") in shipped}
        has_own = not (gone | came_with_it).issuperset(section)
        gone |= came_with_it
        if all(parts[i] is VACANT or isinstance(parts[i], Heading) for i in section):
            gone.add(start)
        elif has_own:
            gone.discard(start)
    return [part for i, part in enumerate(parts) if i not in gone and not isinstance(part, Omitted)]


def _opens_chapter(parts: Sequence[Part | Omitted]) -> bool:
    return bool(parts) and isinstance(parts[0], Heading) and parts[0].level == 1


def _entitle(parts: list[Part | Omitted], chapter: ChapterSource) -> Heading:
    """Give a chapter its title. A first heading in the user's own words stays, as a line under it."""
    if not _opens_chapter(parts):
        parts.insert(0, Heading(plain(words(chapter.title or chapter.name)), chapter.notebook, level=1))
    heading = parts[0]
    assert isinstance(heading, Heading)
    if chapter.title:
        if (text := text_of(heading.blocks)) != chapter.title and not is_shipped_title(text):
            line = [{"t": "Strong", "c": heading.blocks[0]["c"]}]
            parts.insert(1, Prose(paragraph(line), heading.origin))
        heading.blocks = plain(words(chapter.title))
    return heading


def _join_continued(parts: list[Part]) -> None:
    firsts: dict[tuple[str, str], Placed] = {}
    for placed in (part for part in parts if isinstance(part, Placed)):
        placed.continues = firsts.get((placed.kind, placed.exhibit.title))
        firsts[placed.kind, placed.exhibit.title + blocks.CONTINUED] = placed


def _numbered_exhibits(parts: list[Part]) -> list[Placed]:
    """The exhibits among the parts, each given its number and its anchor."""
    exhibits = [part for part in parts if isinstance(part, Placed)]
    counts: Counter[str] = Counter()
    for placed in exhibits:
        if placed.continues:
            placed.number = placed.continues.number
        else:
            counts[placed.kind] += 1
            placed.number = str(counts[placed.kind])
    # A chapter's usual exhibit keeps its name wherever others of that name are put, and continuations come last.
    ordered = sorted(exhibits, key=lambda placed: bool(placed.exhibit.key))
    anchors: set[str] = set()
    for placed in ordered:
        placed.former_anchor = _new_anchor(placed, placed.exhibit.former_name or placed.exhibit.name, anchors)
    anchors.clear()
    for placed in sorted(ordered, key=lambda placed: placed.continues is not None):
        placed.anchor = _new_anchor(placed, placed.exhibit.name, anchors)
    return exhibits


def _new_anchor(placed: Placed, name: str, taken: set[str]) -> str:
    """The chapter and the name, with a number if that is taken. It is added to `taken`."""
    stem = anchor = slug(placed.chapter.name, name) or placed.kind.lower()
    number = 1
    while anchor in taken:
        number += 1
        anchor = f"{stem}-{number}"
    taken.add(anchor)
    return anchor


def _sections(chapter: _Chapter, chapters: list[_Chapter], closing: list[Part]) -> dict[str, tuple[str, str]]:
    """The anchor and label of each section, by its words. Those of another chapter follow that one's name."""
    targets: dict[str, tuple[str, str]] = {}
    for name, parts in [
        ("", chapter.parts + closing),
        *((each.source.name, each.parts) for each in chapters),
    ]:
        for heading in (part for part in parts if isinstance(part, Heading)):
            kind = "Appendix" if heading.number[0].isalpha() else "Section"
            targets.setdefault(
                slug(name, text_of(heading.blocks)), (heading.anchor, f"{kind} {heading.number}")
            )
    if chapter.findings:
        targets.setdefault("summary", (FINDINGS_ANCHOR, FINDINGS_TITLE))
    return targets


def _resolve_references(
    chapter: _Chapter, exhibits: list[Placed], sections: dict[str, tuple[str, str]]
) -> None:
    """Point each `[Table](#name)` at its exhibit or section, and give it that one's number."""
    targets = {placed.former_anchor: (placed.anchor, placed.label) for placed in exhibits}
    targets |= {placed.anchor: (placed.anchor, placed.label) for placed in exhibits}
    in_chapter = [placed for placed in exhibits if placed.chapter is chapter.source]
    prefix = f"{slug(chapter.source.name)}-"
    targets |= {
        anchor.removeprefix(prefix): target for anchor, target in targets.items() if anchor.startswith(prefix)
    }
    for prose in (part for part in chapter.parts if isinstance(part, Prose)):
        for node in (node for node in nodes(prose.blocks) if node["t"] == "Link"):
            _, text, (address, title) = node["c"]
            if address.startswith("#"):
                anchor, label = _target(slug(address), title, in_chapter, sections | targets, prose.origin)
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


def _in_listed_order(body: list[Part], appendix: list[Part]) -> tuple[list[Part], list[Part]]:
    """A chapter's parts in the order of `exhibits`. An exhibit leaves the appendix if listed before one of the body."""
    positions = _positions(body + appendix)
    if list(positions.values()) == sorted(positions.values()):
        return body, appendix
    end = max((positions.get(id(part), -1) for part in body), default=-1) + 0.5
    places = [*_places(body, positions, -1, end), *_places(appendix, positions, end + 0.1, math.inf)]
    front: list[Part] = []
    back: list[Part] = []
    above = None
    for place, heading, part in sorted(places, key=lambda entry: entry[0]):
        target = back if place > end else front
        if heading and heading is not part and heading is not above:
            target.append(replace(heading, blocks=plain([*heading.blocks[0]["c"], *words(blocks.CONTINUED)])))
        target.append(part)
        above = heading
    if len(back) == 1:  # only its title is left
        return front, []
    return front, back


def _places(
    parts: list[Part], positions: dict[int, int], first: float, last: float
) -> Iterator[tuple[float, Heading | None, Part]]:
    """Each part with its place in the order, and the heading that it stands under.

    The title and its prose stay `first`. A heading goes with the earliest of its exhibits, and all else with the
    exhibit above it. A section without any stays after the one above it, or `last` if no listed exhibit follows.
    """
    title = next((i for i, part in enumerate(parts) if i and type(part) is not Prose), len(parts))
    yield from ((first, None, part) for part in parts[:title])
    starts = [i for i in range(title, len(parts)) if i == title or isinstance(parts[i], Heading)]
    place = first
    for start, end in pairwise([*starts, len(parts)]):
        opening, section = parts[start], parts[start:end]
        listed = [positions[id(part)] for part in section if id(part) in positions]
        if not any(id(part) in positions for part in parts[start:]):
            place = last
        place = min(listed, default=place)
        for part in section:
            place = positions.get(id(part), place)
            yield place, opening if isinstance(opening, Heading) else None, part
        if listed:
            place = max(listed) + 0.5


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


def _is_finding(part: Part | Omitted) -> TypeGuard[Part]:
    """Whether a part leaves its chapter for the page that opens the report."""
    if isinstance(part, Placed):
        return isinstance(part.exhibit, Table) and part.exhibit.leads
    return isinstance(part, Finding) or (isinstance(part, Text) and bool(part.see))


def _findings_of(parts: list[Part]) -> Prose:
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


def _summary(chapters: list[_Chapter]) -> list[Part]:
    """The page that opens a report: the findings, each chapter's under its title if there are several."""
    with_findings = [chapter for chapter in chapters if chapter.findings]
    if not with_findings:
        return []
    page: list[Part] = [Heading(plain(words(FINDINGS_TITLE)), "the findings", 1, anchor=FINDINGS_ANCHOR)]
    for n, chapter in enumerate(with_findings, 1):
        if any(other.parts for other in chapters if other is not chapter):
            anchor = f"{FINDINGS_ANCHOR}-{n}"
            page.append(replace(chapter.heading, level=2, number="", listed=False, anchor=anchor))
        page += [_findings_of(chapter.parts), *(p for p in chapter.findings if isinstance(p, Placed))]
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
