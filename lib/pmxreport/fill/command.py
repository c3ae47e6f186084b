"""The commands `fill` and `marks`, and how they tell of what changed."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from pmxreport.compare.changes import changed_cells, changed_lines, split_sentences
from pmxreport.compare.diff import aligned
from pmxreport.compare.stored import Stored, unused
from pmxreport.document.blocks import Figure
from pmxreport.document.numbers import MINUS
from pmxreport.export.compose import stored_exhibits
from pmxreport.export.parts import StudyFacts
from pmxreport.export.word.exhibits import Drawn, drawn
from pmxreport.export.word.markup import Element
from pmxreport.faults import Refusal
from pmxreport.fill.layout import PARAGRAPH, TABLE, Paragraph, labelled_rows, text_of
from pmxreport.fill.marks import Marks, braced
from pmxreport.fill.package import Package, require_writable, save
from pmxreport.fill.placing import Placer, place_numbers
from pmxreport.fill.survey import ExhibitSlot, NumberSlot, Slot, Survey, pictures_of, title_of
from pmxreport.folder import manifest
from pmxreport.params.study import FrontMatter
from pmxreport.wording import counted, listed

MOST_SHOWN = 12
"""This many changes to one exhibit are listed."""
_UPDATE_FIELDS = "In Word, press Ctrl+A and then F9, to update captions, cross-references and contents."


def read_report(folder: Path) -> tuple[Stored, Marks]:
    """A report whose files are as they were built, and its marks."""
    report = Stored.of(folder)
    differing = manifest.differences(report.outputs).items()
    if faults := [
        f"{path} ({how})" for path, how in differing if how != "missing" or path.suffix == ".ipynb"
    ]:
        raise Refusal(
            f"{folder} is not as it was built: {listed(faults, most=5)}.",
            "Move any work of your own out of it. Then build the report again, or restore it from a copy.",
        )
    chapters = report.manifest.chapters
    exhibits = stored_exhibits(list(map(report.chapter, chapters)))
    return report, Marks(exhibits, [chapter.name for chapter in chapters])


def _missing_sources(report: Stored) -> list[str]:
    """The names of the study's files that are not there. A report that its study has moved on from is refused."""
    differing = manifest.differences(manifest.sources(report.manifest, report.parameter_file))
    if faults := [f"{path} ({how})" for path, how in differing.items() if how != "missing"]:
        raise Refusal(
            f"{report.folder} may be out of date: {listed(faults, most=5)}.",
            "Build the report again, or restore what it was built from.",
        )
    return [path.name for path in differing]


def _pictures(report: Stored, slots: list[ExhibitSlot]) -> Drawn:
    """The figures for these places, drawn with the study's own font if that is still where it was."""
    study, font = report.parameter_file.parent, report.manifest.front_matter.get("font")
    if font and not manifest.place(study, font).is_file():
        font = None
    facts = StudyFacts(FrontMatter(font=font), study)
    figures = [piece for slot in slots for piece in slot.new if isinstance(piece.exhibit, Figure)]
    threads = min(os.cpu_count() or 1, 4)
    with ThreadPoolExecutor(threads) as pool:  # Typst leaves Python free
        shares = pool.map(lambda i: drawn(figures[i::threads], facts), range(threads))
        return {svg: png for share in shares for svg, png in share.items()}


def fill(
    document: Path, folder: Path, out: Path | None, check: bool, overwrite: bool, everything: bool
) -> int:
    """Fill a document from a report. The exit status is 1 if it is not up to date afterwards."""
    package, target = Package(document), out or document
    was = package.original if target.resolve() == document.resolve() else manifest.content_of(target)
    report, marks = read_report(folder)
    missing = _missing_sources(report)
    if not check:
        if target.resolve() in {
            (folder / name).resolve() for name in [manifest.NAME, *report.manifest.outputs]
        }:
            raise Refusal(
                f"{target} is part of the report, which a build replaces. Work on a copy elsewhere."
            )
        require_writable(target)
    survey = Survey(package, marks)
    slots: list[Slot] = [*survey.exhibits, *survey.numbers]
    if not slots:
        raise Refusal(f"{document} has no marks and no filled parts. For a list: pmxreport marks {folder}")
    held = [slot for slot in slots if slot.edited and not overwrite]
    due = [slot for slot in slots if not slot.current and (overwrite or not slot.edited)]
    lines = [
        *_fill(survey, report, due, everything),
        *_section("Edited by hand, and not overwritten", [_edit(slot) for slot in held]),
        *_section("Left alone, as they name nothing in the report", sorted(survey.foreign)),
    ]
    kept = None if check else save(package.saved(), target, was, like=document)
    if due and not check:  # the contents and cross-references may repeat a number too
        lines += [f"Filled {_parts(due)} in {target}.", _UPDATE_FIELDS]
    elif due or held:
        lines.append(f"{target} differs from the report in {_parts(due + held)}.")
    else:
        lines.append(f"{target} is up to date: {_parts(slots)}.")
    if kept:
        lines.append(f"Its previous version is {kept}.")
    if missing:
        lines.append(f"Not found, so not compared with the report's sources: {listed(missing, most=5)}.")
    if held:
        lines.append("To replace what was edited by hand with the report's own, use --overwrite.")
    print("\n".join(lines).replace(MINUS, "-"))
    if held or (due and check):
        return 1
    return 0


def _fill(survey: Survey, report: Stored, due: list[Slot], everything: bool) -> list[str]:
    """Change the document in memory, and say how."""
    numbers = [slot for slot in due if isinstance(slot, NumberSlot)]
    exhibits = [slot for slot in due if isinstance(slot, ExhibitSlot)]
    moved = list(sentence_lines([slot for slot in numbers if slot.record]))
    added = [f"  {braced(slot.mark)}  ->  {slot.new}" for slot in numbers if not slot.record]
    # A number that was retyped to its new value, or whose table was renamed, is current. Only its record is behind.
    behind = [
        slot
        for slot in survey.numbers
        if slot.current and slot.record and (slot.record.mark, slot.record.filled) != (slot.mark, slot.new)
    ]
    place_numbers(numbers + behind)
    placer = Placer(survey, _pictures(report, exhibits))
    placed, changed = [], []
    for slot in exhibits:
        old = slot.record and Content.of(slot.blocks, survey.package)
        blocks, remarks = placer.place(slot)
        if old:
            new = Content.of(blocks, survey.package)
            changed += [text_of(blocks[:1]), *exhibit_lines(old, new, everything), *remarks]
        else:
            placed.append(f"  {braced(slot.mark)}  ->  {text_of(blocks[:1])}")
    survey.package.drop(placer.replaced)
    return [
        *_section("New marks", placed + added),
        *_section("Tables and figures that changed", changed),
        *_section("Sentences whose numbers moved: is their wording still true?", moved),
    ]


def _edit(slot: Slot) -> str:
    if isinstance(slot, ExhibitSlot):
        return text_of(slot.blocks[:1])
    return f'{slot.place}, {braced(slot.mark)} reads "{slot.old}", and the report has {slot.new}'


def _section(title: str, lines: list[str]) -> list[str]:
    if not lines:
        return []
    return [title, "-" * len(title), *lines, ""]


def _parts(slots: list[Slot]) -> str:
    return listed(counted(n, noun) for noun, n in Counter(slot.noun for slot in slots).items())


def list_marks(folder: Path, names: list[str], out: Path | None) -> None:
    """List the marks of these exhibits, or of all, each with what it becomes."""
    marks, lines = read_report(folder)[1], []
    for name in map(marks.name, names or marks.exhibits):
        exhibit = marks.exhibits[name][0].exhibit
        lines.append(f"{braced(name)}\t{type(exhibit).__name__}: {exhibit.title}")
        lines += [f"  {braced(mark)}\t{text}" for mark, text in marks.offered(name)]
    if out is None:
        print("\n".join(lines))
    elif out.suffix.lower() != ".txt":
        raise Refusal(f"{out}: the list is plain text. Give --out a name that ends in .txt.")
    elif kept := save("\n".join([*lines, ""]).encode("utf-8-sig"), out, manifest.content_of(out)):
        print(f"Wrote {out}. Its previous version is {kept}.")
    else:
        print(f"Wrote {out}.")


@dataclass(frozen=True)
class Content:
    """What an exhibit in the document says."""

    cells: dict[str, dict[str, str]]
    """The text of its cells, by row and column."""
    sentences: list[str]
    pictures: list[bytes]

    @classmethod
    def of(cls, blocks: list[Element], package: Package) -> "Content":
        cells: dict[str, dict[str, str]] = {}
        for table in (block for block in blocks if block.tag == TABLE):
            taken: set[str] = set()
            for row in labelled_rows(table):
                if row.is_header or len(row.cells) == 1:
                    continue
                label = unused(row.label, taken)
                taken.add(label)
                texts = cells.setdefault(label, {})  # a table in panels has each row several times
                for column, cell in list(row.cells.items())[1:]:
                    texts[column] = text_of(cell.iter(PARAGRAPH))
                if row.marks:
                    texts["footnote"] = row.marks
        lines = [" ".join(title_of(block).lstrip(".:").split()) for block in blocks if block.tag == PARAGRAPH]
        return cls(cells, split_sentences(*lines), [package.picture(key) for key in pictures_of(blocks)])


def exhibit_lines(old: Content, new: Content, everything: bool) -> Iterator[str]:
    changes = [
        *changed_cells("", old.cells, new.cells),
        *changed_lines("", "Text", old.sentences, new.sentences),
    ]
    if old.pictures != new.pictures:
        yield "  The figure is drawn differently."
    elif not changes:
        yield "  Only its layout, its fields or its tracked changes differ."
    shown = changes if everything else changes[:MOST_SHOWN]
    yield from aligned(shown)
    if len(shown) < len(changes):
        yield f"  and {counted(len(changes) - len(shown), 'more change')}, which --all lists"


def sentence_lines(slots: list[NumberSlot]) -> Iterator[str]:
    """Each sentence that has some of these numbers, as it stands, with [old -> new] in their places."""
    for place, here in groupby(slots, lambda slot: slot.place):
        yield place
        for element, found in groupby(here, lambda slot: slot.paragraph):
            waiting = sorted(found, key=lambda slot: slot.start)
            text = Paragraph(element).text
            for slot in reversed(waiting):  # a decimal point must not end a sentence
                text = f"{text[: slot.start]}\0{text[slot.end :]}"
            for sentence in re.split(r"(?<=[.!?])\s+(?=[^\sa-z0-9(])", text):
                if "\0" not in sentence:
                    continue
                line = " ".join(sentence.split())
                if not re.search(r"[^\W\d]{3}", sentence):  # a number without words does not say what it is
                    line += f"  ({waiting[0].mark})"
                while "\0" in line:
                    slot = waiting.pop(0)
                    line = line.replace("\0", f"[{slot.old} -> {slot.new}]", 1)
                yield f"  {line}"
