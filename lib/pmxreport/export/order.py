"""Put a chapter's exhibits into the order of its key `exhibits`. Their headings and prose go with them."""

import math
from dataclasses import dataclass, field, replace

from pmxreport.document.blocks import Text
from pmxreport.export.parts import Heading, Part, Placed, Prose
from pmxreport.export.prose import plain, words


@dataclass(eq=False)
class _Section:
    """A heading, and all up to the next one."""

    lead: list[Part] = field(default_factory=list)
    """Its heading, and all else above its first listed exhibit."""
    runs: list[tuple[int, list[Part]]] = field(default_factory=list)
    """Each listed exhibit's position, and the exhibit with all that follows it up to the next."""


def in_listed_order(body: list[Part], appendix: list[Part]) -> tuple[list[Part], list[Part]]:
    """An exhibit of the appendix moves to the body if it is listed before one of the body."""
    positions = [position for part in body + appendix if (position := _position(part)) is not None]
    if positions == sorted(positions):
        return body, appendix
    (front, own), (back, theirs) = _sections(body), _sections(appendix)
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


def _position(part: Part) -> int | None:
    return (
        part.exhibit.position
        if isinstance(part, Placed)
        else part.position
        if isinstance(part, Text)
        else None
    )


def _sections(parts: list[Part]) -> tuple[list[Part], list[_Section]]:
    """The title with its prose, which stay in front, and the sections under it."""
    start = 0
    if parts and isinstance(parts[0], Heading) and parts[0].level == 1:
        start = next((i for i, part in enumerate(parts) if i and type(part) is not Prose), len(parts))
    sections = [_Section()]
    for part in parts[start:]:
        if isinstance(part, Heading):
            sections.append(_Section())
        if (position := _position(part)) is not None:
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
