"""Which parts of a report go on landscape pages."""

from itertools import groupby

from pmxreport.document import columns
from pmxreport.document.blocks import Table, Text
from pmxreport.export.parts import Contents, Heading, Listing, Part, Placed, Prose
from pmxreport.export.prose import text_of

PAPERS = {"letter": (612, 792), "a4": (595.28, 841.89)}  # points
MARGIN = 72
_SHORT, _LINE = 800, 90  # characters


def table_of(part: Part) -> Table | None:
    return part.exhibit if isinstance(part, Placed | Listing) and isinstance(part.exhibit, Table) else None


def leads_in(parts: list[Part]) -> list[bool]:
    """Whether each part stays on the page of the next: a heading, or a short introduction to an exhibit."""
    leads = [False] * len(parts)
    before_exhibit, length = False, 0
    for i, part in reversed(list(enumerate(parts))):
        if isinstance(part, Heading):
            leads[i], before_exhibit = True, before_exhibit and part.level > 1
        elif isinstance(part, Prose | Text):
            length += _LINE + (_length(part) if before_exhibit else 0)
            leads[i] = before_exhibit = before_exhibit and length < _SHORT
        else:
            before_exhibit, length = not isinstance(part, Contents), 0
    return leads


def _length(part: Prose | Text) -> int:
    return len(text_of(part.blocks) if isinstance(part, Prose) else "".join(part.paragraphs))


def sheets(parts: list[Part], room: float) -> list[tuple[bool, list[tuple[Part, bool]]]]:
    """Runs of parts, each part with whether it leads in to the next, and whether the run is turned.

    A wide table takes its introduction along. Tables between two wide ones of a chapter are turned too,
    since every turn leaves a page unfilled.
    """
    leads = leads_in(parts)
    turned = [False] * len(parts)
    start: int | None = None
    for i, part in enumerate(parts):
        table = table_of(part)
        if table and not columns.fits(table, room):
            start = i if start is None else start
            while start and leads[start - 1] and not turned[start - 1]:
                start -= 1
            turned[start : i + 1] = [True] * (i + 1 - start)
            start = i
        elif not (table or leads[i]) or (isinstance(part, Heading) and part.level == 1):
            start = None
    return [
        (is_turned, [(parts[i], leads[i]) for i in run])
        for is_turned, run in groupby(range(len(parts)), turned.__getitem__)
    ]
