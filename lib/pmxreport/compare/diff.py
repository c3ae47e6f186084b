"""`pmxreport diff`: say what changed, on the terminal, as a page, or in one line after a rebuild."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path

import msgspec

from pmxreport.compare.changes import ABSENT, Change, Changes, compare
from pmxreport.compare.stored import Stored
from pmxreport.document.numbers import MINUS
from pmxreport.faults import Refusal
from pmxreport.folder import manifest
from pmxreport.folder.staging import recover
from pmxreport.hashes import sha256
from pmxreport.wording import counted, listed

SECTIONS = {
    "definitions": "Definitions",
    "inputs": "Inputs",
    "captions": "Captions and notes that the new data reworded",
    "counts": "Counts",
    "printed": "Moved at the printed precision",
    "numbers": "Numbers at full precision",
    "wording": "Titles and prose",
    "software": "Software",
}
MOST_SHOWN = 40  # in a section on the terminal, but for definitions
WARNING = "The two reports may not calculate the same thing. Read these before any number."
_HEAD = '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8"><meta name="generator" content="pmxreport diff">\n'


def diff(old_folder: Path, new_folder: Path, page: Path | None, everything: bool) -> int:
    """Print what changed between two reports, and return the exit status."""
    recovered = [*recover(old_folder), *recover(new_folder)]
    old, new = Stored.of(old_folder), Stored.of(new_folder)
    changes = compare(old, new)
    altered = [
        f"In the {side} report, {name} is no longer as it was built. Check that report with pmxreport verify."
        for side, report in (("old", old), ("new", new))
        for name in report.altered
    ]
    changes.cautions += altered
    if page:
        _write(page, as_html(changes, old, new))
    print("\n".join([*recovered, f"Old: {old_folder}", f"New: {new_folder}", summary(changes)]))
    print("\n".join(as_lines(changes, None if everything else MOST_SHOWN)))
    if changes or altered:
        return 1
    return 0


def since_last_build(folder: Path, files: dict[str, bytes]) -> list[str]:
    """The line that a build prints if it replaces a report."""
    if not (folder / manifest.NAME).is_file():
        return []
    try:
        old = Stored.of(folder)
        new = Stored(folder, msgspec.json.decode(files[manifest.NAME], type=manifest.Manifest), files)
        changes = Changes() if old.manifest == new.manifest else compare(old, new)
    except Refusal:
        return [f"{folder}: the earlier report could not be read, so this one is not compared with it."]
    return [f"{folder}, against the report that it replaces: {summary(changes)}", *changes.cautions]


def summary(changes: Changes) -> str:
    defined, numbers = "No definition changed.", "No number changed."
    if names := dict.fromkeys(change.what.partition(" of ")[0] for change in changes.definitions):
        count = counted(len(changes.definitions), "DEFINITION", "DEFINITIONS")
        defined = f"{count} CHANGED ({listed(names, most=3)})."
    added = sum(change.old == ABSENT for change in changes.counts + changes.numbers)
    if moved := len(changes.counts) + len(changes.numbers) - added:
        numbers = f"{moved:,} of {counted(changes.compared - added, 'number')} changed."
    if added:
        numbers += f" {counted(added, 'number is', 'numbers are')} new."
    lines = [defined]
    if changes.inputs:
        lines.append(f"{counted(len(changes.inputs), 'input')} changed.")
    if changes.captions:
        lines.append(f"{counted(len(changes.captions), 'caption')} changed with the data.")
    lines.append(numbers)
    if changes.printed:
        lines.append(f"The printed report differs in {counted(len(changes.printed), 'place')}.")
    if changes.wording:
        lines.append("Titles or prose changed.")
    if changes.software:
        lines.append("The software differs.")
    return " ".join(lines)


def as_lines(changes: Changes, most: int | None) -> Iterator[str]:
    yield from changes.cautions
    for name, title in SECTIONS.items():
        found: list[Change] = getattr(changes, name)
        if not found:
            continue
        heading, shown = f"{title} ({len(found):,})", found
        if name == "definitions":
            yield from ["", "=" * len(WARNING), f"CHANGED {heading.upper()}", WARNING, "=" * len(WARNING)]
        else:
            yield from ["", heading, "-" * len(heading)]
            shown = found[:most]
        for place, group in groupby(shown, lambda change: change.place):
            if place:
                yield place
            yield from (line.replace(MINUS, "-") for line in aligned(list(group)))
        if len(shown) < len(found):
            yield f"  and {len(found) - len(shown):,} more, which pmxreport diff lists with --all or --html"
    if changes.redrawn:
        yield from ["", "Figures that are drawn differently:", *(f"  {title}" for title in changes.redrawn)]


def aligned(changes: list[Change]) -> Iterator[str]:
    short = {c for c in changes if max(len(c.old), len(c.new)) <= 40 and "\n" not in c.old + c.new}
    what, old = (max((len(getattr(c, part)) for c in short), default=0) for part in ("what", "old"))
    for change in changes:
        if change in short:
            yield f"  {change.what:{what}}  {change.old:>{old}}  ->  {change.new}"
        else:
            yield f"  {change.what}"
            for side, text in (("old", change.old), ("new", change.new)):
                yield from (f"    {side}: {line}" for line in text.splitlines())


def as_html(changes: Changes, old: Stored, new: Stored) -> str:
    """The page. It names reports by their titles and manifests, since a folder's path may name a user."""
    import jinja2

    template = Path(__file__).with_name("diff.html").read_text(encoding="utf-8")
    return _HEAD + jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        reports=[(report.manifest.title, sha256(report.read(manifest.NAME) or b"")) for report in (old, new)],
        summary=summary(changes),
        changes=changes,
        sections={name: title for name, title in SECTIONS.items() if getattr(changes, name)},
        warning=WARNING,
        stretches=_stretches,
    )


def _stretches(text: str, other: str) -> Iterator[tuple[str, bool]]:
    """A text in stretches, each with whether it is marked as differing from the other. A short text has no marks."""
    words, others = (re.findall(r"[\w.−]+|\W", each) for each in (text, other))
    for kind, start, end, _, _ in SequenceMatcher(None, words, others).get_opcodes():
        yield "".join(words[start:end]), kind != "equal" and min(len(text), len(other)) > 20


def _write(page: Path, html: str) -> None:
    try:
        if page.is_file() and not page.read_bytes().startswith(_HEAD.encode()):
            raise Refusal(f"{page} exists, and is not an earlier comparison. Give another name as --html.")
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_bytes(html.encode())
    except OSError as error:
        raise Refusal(f"{page} cannot be written ({error.strerror}). Give a file's name as --html.") from None
