"""The order of a report: its findings open it, and each chapter's exhibits follow the key `exhibits` with their prose."""

import math
import re
from dataclasses import dataclass, field, replace
from itertools import groupby

from pmxreport.document.blocks import Figure, Text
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
    """An exhibit of the appendix moves to the body if it is listed before one of the body."""
    positions = _positions(body + appendix)
    if list(positions.values()) == sorted(positions.values()):
        return body, appendix
    (front, own), (back, theirs) = _sections(body, positions), _sections(appendix, positions)
    end_of_body = max((position for section in own for position, _ in section.runs), default=-1) + 0.5
    pieces = [*_pieces(own, -1, end_of_body), *_pieces(theirs, end_of_body + 0.1, math.inf)]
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
    return front, back if len(back) > title or title > 1 else []


def _positions(parts: list[Part]) -> dict[int, int]:
    """The position of each listed exhibit, by its part's `id`. A later call of the same one stays where it is.

    A call with options of its own takes the place of an entry that no other call follows.
    """
    entries = [
        part.exhibit.entry if isinstance(part, Placed) else part.entry if isinstance(part, Text) else None
        for part in parts
    ]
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
        (sections[-1].runs[-1][1] if sections[-1].runs else sections[-1].lead).append(part)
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


def leading(parts: list[Part]) -> list[Placed]:
    """The first figure that may stand beside the findings, with its continuations."""
    exhibits = [part for part in parts if isinstance(part, Placed)]
    first = next((p for p in exhibits if isinstance(p.exhibit, Figure) and p.exhibit.leads), None)
    return [placed for placed in exhibits if first and (placed.continues or placed) is first]


def is_finding(part: Part) -> bool:
    return isinstance(part, Finding) or (isinstance(part, Text) and bool(part.see))


def set_further_apart(parts: list[Part]) -> list[tuple[Prose, Text]]:
    """Leave the further findings in their place, as prose that is still to be written, once exhibits have numbers."""
    apart = []
    for i, text in reversed(list(enumerate(parts))):
        if isinstance(text, Text) and 0 < len(text.further) < len(text.paragraphs):
            main, further = (
                Text([text.paragraphs[k] for k in chosen], see=[text.see[k] for k in chosen])
                for chosen in ([k for k in range(len(text.see)) if k not in text.further], text.further)
            )
            apart.append((Prose([], "the findings"), further))
            parts[i : i + 1] = [main, apart[-1][0]]
    return apart


def further_findings(text: Text, parts: list[Part]) -> list[Node]:
    """They say that they are not the chapter's main ones."""
    lead = words(f"The main findings are in the {FINDINGS_TITLE}. In addition:")
    listed = findings_of([text, *(part for part in parts if isinstance(part, Placed))])
    return [{"t": "Para", "c": lead}, *listed.blocks]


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


def summary(findings: list[tuple[Heading, Prose]], titled: bool) -> list[Part]:
    """The findings, each chapter's under its title if the report has several."""
    parts: list[Part] = [Heading(plain(words(FINDINGS_TITLE)), "the findings", 1, anchor=FINDINGS_ANCHOR)]
    for heading, items in findings:
        if titled:
            parts.append(
                replace(
                    heading,
                    level=2,
                    number="",
                    listed=False,
                    anchor=f"{FINDINGS_ANCHOR}-{len(parts) // 2 + 1}",
                )
            )
        parts.append(items)
    return parts


def _named(name: str, exhibits: list[Placed]) -> Placed | None:
    """The very name comes before a longer one, and the chapter's usual exhibit before one with options."""
    found = [placed for placed in exhibits if name and f"{placed.exhibit.name}-".startswith(f"{name}-")]
    return min(
        found, key=lambda placed: (placed.exhibit.name != name, bool(placed.exhibit.key)), default=None
    )


def _pointing(sentence: str, placed: Placed | None) -> list[Node]:
    """The exhibit's number goes before the full stop, and into a bracket of figures that ends there."""
    if placed is None:
        return words(sentence)
    said = sentence.removesuffix(".")
    before = f"{said[:-1]}; " if re.search(r" \([^()]*\d[^()]* [^()]*\)$", said) else f"{said} ("
    return [*words(before), link(placed.label, placed.anchor), *words(").")]
