"""Which of the glossary's abbreviations a report prints."""

import re
from collections.abc import Iterator
from html import unescape

from pmxreport.document.blocks import Figure, Table, Text
from pmxreport.document.glossary import ABBREVIATIONS, AMBIGUOUS
from pmxreport.export.parts import Listing, Part, Placed, Prose
from pmxreport.export.prose import text_of


def printed_in(parts: list[Part]) -> list[str]:
    """In the order of the alphabet.

    The level SE of a column of countries is no standard error. So a word that is also a level
    counts only where the report spells it out, as does one that the field uses in two senses.
    """
    text = "\n".join(words for part in parts for words in _words(part))
    results = (result for part in parts if isinstance(part, Placed) for result in part.exhibit.results)
    doubtful = {*AMBIGUOUS, *(result.level for result in results)}
    return [
        short
        for short in sorted(ABBREVIATIONS, key=str.casefold)
        if short in text
        and re.search(rf"(?<!\w){re.escape(short)}s?(?!\w)", text)
        and (short not in doubtful or ABBREVIATIONS[short].casefold() in text.casefold())
    ]


def _words(part: Part) -> Iterator[str]:
    if isinstance(part, Prose):
        yield text_of(part.blocks)
    elif isinstance(part, Text):
        yield from part.paragraphs
    elif isinstance(part, Placed | Listing):
        exhibit = part.exhibit
        yield from (exhibit.title, exhibit.caption, *(note.text for note in exhibit.notes))
        if isinstance(exhibit, Table):
            yield from (f"{column.spanner} {column.header}" for column in exhibit.columns)
            yield from (cell for row in exhibit.rows for cell in row.cells)
        elif isinstance(exhibit, Figure):
            yield from map(unescape, re.findall(r">([^<]+)</(?:text|tspan)>", exhibit.svg))
