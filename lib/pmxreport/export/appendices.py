"""The appendices that are generated: references, methods, abbreviations and provenance."""

import re
from collections.abc import Iterator
from html import unescape
from pathlib import Path

from pmxreport.document import layout
from pmxreport.document.blocks import Column, Figure, Row, Table, Text
from pmxreport.document.numbers import ROUNDING_RULE
from pmxreport.export import pandoc
from pmxreport.export.cells import Cleaner, with_listings
from pmxreport.export.pandoc import Node, plain, text_of, words
from pmxreport.export.parts import ChapterSource, Heading, Listing, Part, Placed, Prose, StudyFacts
from pmxreport.faults import Fault
from pmxreport.glossary import ABBREVIATIONS, AMBIGUOUS
from pmxreport.wording import listed

METHODS = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("**/methods/*.md"))}
"""The formulas, by name: those that chapters share are in `document/`, and the others in their chapter's folder."""
_SOFTWARE = {
    "pmxreport": "pmxreport",
    "python": "Python",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "pandas": "pandas",
}
"""The software that the numbers depend on."""


def generated(
    parts: list[Part], cited: list[Node], chapters: list[ChapterSource], study: StudyFacts
) -> list[Part]:
    """The appendices for a report of these parts."""
    exhibits = [
        part for chapter in chapters for part in parts if isinstance(part, Placed) and part.chapter is chapter
    ]
    methods = with_listings(list(_methods(exhibits)))
    return [*_references(cited), *methods, *_abbreviations(parts + methods), *_provenance(chapters, study)]


def _heading(text: str, level: int = 1) -> Heading:
    return Heading(plain(words(text)), "the generated appendices", level, listed=level == 1)


def _listing(headers: list[str], rows: list[Row]) -> Listing:
    return Listing(Table(name="", title="", columns=[Column(header, False) for header in headers], rows=rows))


def _references(cited: list[Node]) -> Iterator[Part]:
    if cited:
        yield _heading("References")
        yield from Cleaner("the bibliography").parts(cited)


def _methods(exhibits: list[Placed]) -> Iterator[Part]:
    if not exhibits:
        return
    yield _heading("Methods")
    names = list(dict.fromkeys(name for placed in exhibits for name in placed.exhibit.methods))
    if unknown := [name for name in names if name not in METHODS]:
        raise Fault(f"This version of pmxreport has no method {unknown[0]}. Run the notebook again with it.")
    yield from method_parts(names)
    yield _heading("Rounding", 2)
    yield Text([f"{ROUNDING_RULE} They are unrounded in results.csv."])


def method_parts(names: list[str]) -> Iterator[Prose]:
    texts = [METHODS[name].read_text(encoding="utf-8") for name in names]
    for name, blocks in zip(names, pandoc.read_each(texts), strict=True):
        for block in blocks:
            if block["t"] == "Header":
                yield Heading(plain(block["c"][2]), f"{name}.md", max(block["c"][0], 2), listed=False)
            else:
                yield Prose([block], f"{name}.md")


def _abbreviations(parts: list[Part]) -> Iterator[Part]:
    """The glossary's abbreviations that a report prints, in the order of the alphabet.

    The level SE of a column of countries is no standard error. So a word that is also a level
    counts only where the report spells it out, as does one that the field uses in two senses.
    """
    text = "\n".join(words for part in parts for words in _words(part))
    results = (result for part in parts if isinstance(part, Placed) for result in part.exhibit.results)
    doubtful = {*AMBIGUOUS, *(result.level for result in results)}
    rows = [
        Row([short, ABBREVIATIONS[short]])
        for short in sorted(ABBREVIATIONS, key=str.casefold)
        if short in text
        and re.search(rf"(?<!\w){re.escape(short)}s?(?!\w)", text)
        and (short not in doubtful or ABBREVIATIONS[short].casefold() in text.casefold())
    ]
    if rows:
        yield _heading("Abbreviations")
        yield _listing(["Abbreviation", "Meaning"], rows)


def _provenance(chapters: list[ChapterSource], study: StudyFacts) -> Iterator[Part]:
    yield _heading("Provenance")
    software = [f"{name} {study.versions[key]}" for key, name in _SOFTWARE.items() if key in study.versions]
    yield Text([f"The report was made with {listed(software)}."])
    groups = {
        "Data": [file for chapter in chapters for file in chapter.inputs],
        "Parameters": study.parameter_files,
        "Notebooks": study.notebooks,
        "Images": study.images,
        "Layout and references": study.inputs,
        "Modules": [file for chapter in chapters for file in chapter.modules],
    }
    rows = []
    for role, files in groups.items():
        if named := dict.fromkeys((layout.file_name(entry.path), entry.sha256) for entry in files):
            rows += [Row([role], "heading"), *(Row(list(entry)) for entry in named)]
    if rows:
        yield _listing(["File", "SHA-256 hash"], rows)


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
