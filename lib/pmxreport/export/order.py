"""Put a chapter's exhibits into the order of its key `exhibits`. Their headings and prose go with them."""

import math
from dataclasses import dataclass, field, replace
from itertools import groupby

from pmxreport.document.blocks import Text
from pmxreport.export.parts import Heading, Part, Placed, Prose
from pmxreport.export.prose import plain, words
from pmxreport.faults import Refusal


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
