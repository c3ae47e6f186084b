"""The appendices that are generated: abbreviations, methods and provenance."""

import re
from collections.abc import Iterator
from pathlib import Path

from pmxreport.document import layout
from pmxreport.document.blocks import Column, Row, Table, Text
from pmxreport.document.glossary import ABBREVIATIONS
from pmxreport.document.numbers import ROUNDING_RULE
from pmxreport.export import pandoc
from pmxreport.export.listings import with_listings
from pmxreport.export.parts import ChapterSource, Heading, Listing, Part, Placed, Prose, StudyFacts
from pmxreport.export.prose import plain, text_of, words
from pmxreport.faults import Fault

METHODS = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("**/methods/*.md"))}
"""The formulas, by name: those that chapters share are in `document/`, and the others in their chapter's folder."""
_VERSIONS_ACROSS = 3


def generated(parts: list[Part], chapters: list[ChapterSource], study: StudyFacts) -> list[Part]:
    """The appendices for a report of these parts."""
    methods = with_listings(list(_methods([part for part in parts if isinstance(part, Placed)])))
    return [*methods, *_abbreviations(parts + methods), *_provenance(chapters, study)]


def _heading(text: str, level: int = 1) -> Heading:
    return Heading(plain(words(text)), "the generated appendices", level)


def _listing(headers: list[str], rows: list[Row]) -> Listing:
    return Listing(Table(name="", title="", columns=[Column(header, False) for header in headers], rows=rows))


def _methods(exhibits: list[Placed]) -> Iterator[Part]:
    if not exhibits:
        return
    yield _heading("Methods")
    names = list(dict.fromkeys(name for placed in exhibits for name in placed.exhibit.methods))
    if unknown := [name for name in names if name not in METHODS]:
        raise Fault(f"This version of pmxreport has no method {unknown[0]}. Run the notebook again with it.")
    yield from method_parts(names)
    yield _heading("Rounding", 2)
    yield Text([f"{ROUNDING_RULE} The numbers of the numbered tables are in results.csv at full precision."])


def method_parts(names: list[str]) -> Iterator[Prose]:
    texts = [METHODS[name].read_text(encoding="utf-8") for name in names]
    for name, blocks in zip(names, pandoc.read_each(texts), strict=True):
        for block in blocks:
            if block["t"] == "Header":
                yield Heading(plain(block["c"][2]), f"{name}.md", max(block["c"][0], 2))
            else:
                yield Prose([block], f"{name}.md")


def _abbreviations(parts: list[Part]) -> Iterator[Part]:
    text = " ".join(wording for part in parts for wording in _wording(part))
    used = [
        short
        for short in sorted(ABBREVIATIONS, key=str.casefold)
        if short in text and re.search(rf"(?<!\w){re.escape(short)}s?(?!\w)", text)
    ]
    if used:
        yield _heading("Abbreviations")
        yield _listing(["Abbreviation", "Meaning"], [Row([short, ABBREVIATIONS[short]]) for short in used])


def _wording(part: Part) -> list[str]:
    """Cells are left out: the level SE is no standard error, and a cell's abbreviation is in the notes."""
    if isinstance(part, Prose):
        return [text_of(part.blocks)]
    if isinstance(part, Text):
        return part.paragraphs
    if not isinstance(part, Placed):
        return []
    exhibit = part.exhibit
    headers = (
        [f"{column.spanner} {column.header}" for column in exhibit.columns]
        if isinstance(exhibit, Table)
        else []
    )
    return [exhibit.title, exhibit.caption, *headers, *(note.text for note in exhibit.notes)]


def _provenance(chapters: list[ChapterSource], study: StudyFacts) -> Iterator[Part]:
    yield _heading("Provenance")
    groups = {
        "Data": [file for chapter in chapters for file in chapter.inputs],
        **study.sources,
        "Modules": [file for chapter in chapters for file in chapter.modules],
    }
    rows = []
    for role, files in groups.items():
        named = dict.fromkeys((layout.file_name(entry.path), entry.sha256) for entry in files)
        rows += ([Row([role], "heading")] if named else []) + [Row(list(entry)) for entry in named]
    if rows:
        yield Text(["The report was made from these files. A file with the same hash has the same content."])
        yield _listing(["File", "SHA-256"], rows)
    yield Text(["This document was written with the following software."])
    cells = [text for pair in study.versions.items() for text in pair]
    across = 2 * min(_VERSIONS_ACROSS, len(study.versions))
    cells += [""] * (-len(cells) % across)
    yield _listing(
        ["Software", "Version"] * (across // 2),
        [Row(cells[i : i + across]) for i in range(0, len(cells), across)],
    )
