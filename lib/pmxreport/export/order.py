"""The order of a report: its findings open it, and each chapter's exhibits follow the key `exhibits` with their prose."""

import math
import re
from dataclasses import dataclass, field, replace
from itertools import groupby

from pmxreport.document.blocks import Table, Text
from pmxreport.export.pandoc import Node
from pmxreport.export.parts import Finding, Heading, Part, Placed, Prose
from pmxreport.export.prose import link, plain, words
from pmxreport.faults import Refusal

FINDINGS_TITLE, FINDINGS_ANCHOR = "Summary of findings", "findings"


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
    if parts and isinstance(parts[0], Heading) and parts[0].level == 1:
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
