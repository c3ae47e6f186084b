"""`pmxreport diff`: say what changed, on the terminal, as a page, or in one line after a rebuild."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from html import escape
from itertools import groupby
from pathlib import Path

from pmxreport.compare.changes import Change, Changes, compare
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
    """Returns the exit status."""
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
    return int(bool(changes or altered))


def since_last_build(folder: Path, files: dict[str, bytes]) -> list[str]:
    """The line that a build prints if it replaces a report."""
    if not (folder / manifest.NAME).is_file():
        return []
    try:
        old, new = Stored.of(folder), Stored.of(folder, files)
        changes = Changes() if old.manifest == new.manifest else compare(old, new)
    except Refusal:
        return [f"{folder}: the earlier report could not be read, so this one is not compared with it."]
    return [
        " ".join([f"{folder}, against the report that it replaces:", summary(changes), *changes.cautions])
    ]


def summary(changes: Changes) -> str:
    names = listed(dict.fromkeys(change.what.partition(" of ")[0] for change in changes.definitions), most=3)
    definitions = f"{counted(len(changes.definitions), 'DEFINITION', 'DEFINITIONS')} CHANGED ({names})."
    moved = len(changes.counts) + len(changes.numbers)
    numbers = f"{moved:,} of {counted(changes.compared, 'number')} changed" if moved else "No number changed"
    if changes.printed:
        numbers += f"{', and' if moved else ' in results.csv, but'} the printed report differs in "
        numbers += counted(len(changes.printed), "place")
    elif moved and changes.all_printed_compared and not changes.definitions:
        numbers += ", none at the printed precision"
    parts = [
        definitions if changes.definitions else "No definition changed.",
        f"{counted(len(changes.inputs), 'input')} changed." if changes.inputs else "",
        ((f"{counted(len(changes.captions), 'caption')} changed with the data.") if changes.captions else ""),
        f"{numbers}.",
        "Titles or prose changed." if changes.wording else "",
        "The software differs." if changes.software else "",
    ]
    return " ".join(filter(None, parts))


def as_lines(changes: Changes, most: int | None) -> Iterator[str]:
    yield from changes.cautions
    for name, title in SECTIONS.items():
        found: list[Change] = getattr(changes, name)
        if not found:
            continue
        heading = f"{title} ({len(found):,})"
        if name == "definitions":
            yield from ["", "=" * len(WARNING), f"CHANGED {heading.upper()}", WARNING, "=" * len(WARNING)]
        else:
            yield from ["", heading, "-" * len(heading)]
        shown = found if name == "definitions" else found[:most]
        for place, group in groupby(shown, lambda change: change.place):
            yield from [place] if place else []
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
    """Reports are named by their titles and manifests: a folder's path may name a user."""
    style = Path(__file__).with_name("diff.css").read_text(encoding="utf-8")
    lines = [f"{_HEAD}<title>What changed</title>\n<style>{style}</style>\n<h1>What changed</h1>"]
    for side, report in (("Old", old), ("New", new)):
        digest = sha256(report.read(manifest.NAME) or b"")[:8]
        lines.append(f"<p>{side}: {escape(report.manifest.title)} (manifest SHA-256 {digest})</p>")
    lines += [f"<p><b>{escape(text)}</b></p>" for text in [summary(changes), *changes.cautions]]
    present = {name: title for name, title in SECTIONS.items() if getattr(changes, name)}
    lines += ["<nav>", *(f'<a href="#{name}">{title}</a>' for name, title in present.items()), "</nav>"]
    for name, title in present.items():
        found = getattr(changes, name)
        lines.append(f'<section id="{name}"><h2>{title} ({len(found):,})</h2>')
        lines.append(f"<p>{WARNING}</p>" if name == "definitions" else "")
        lines.append('<table><thead><tr><th scope="col">What<th scope="col">Old<th scope="col">New</thead>')
        for place, group in groupby(found, lambda change: change.place):
            lines.append(
                "<tbody>" + (f'<tr><th colspan="3" scope="rowgroup">{escape(place)}' if place else "")
            )
            for each in group:
                was, now = _marked(each.old, each.new)
                lines.append(f'<tr><th scope="row">{escape(each.what)}<td>{was}<td>{now}</tr>')
        lines.append("</table></section>")
    if changes.redrawn:
        items = "".join(f"<li>{escape(title)}</li>" for title in changes.redrawn)
        lines.append(f"<h2>Figures that are drawn differently</h2><ul>{items}</ul>")
    return "\n".join([*filter(None, lines), "</html>\n"])


def _marked(old: str, new: str) -> tuple[str, str]:
    """Both as HTML. In longer texts, the words that differ are marked."""
    words = [re.findall(r"[\w.−]+|\W", text) for text in (old, new)]
    steps = SequenceMatcher(None, words[0], words[1]).get_opcodes() if min(len(old), len(new)) > 20 else []
    if all(kind != "equal" for kind, *_ in steps):
        return escape(old), escape(new)

    def marked(kind: str, some: list[str]) -> str:
        return (
            escape("".join(some)) if kind == "equal" or not some else f"<mark>{escape(''.join(some))}</mark>"
        )

    return (
        "".join(marked(kind, words[0][i:j]) for kind, i, j, _, _ in steps),
        "".join(marked(kind, words[1][i:j]) for kind, _, _, i, j in steps),
    )


def _write(page: Path, html: str) -> None:
    try:
        if page.is_file() and not page.read_bytes().startswith(_HEAD.encode()):
            raise Refusal(f"{page} exists, and is not an earlier comparison. Give another name as --html.")
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_bytes(html.encode())
    except OSError as error:
        raise Refusal(f"{page} cannot be written ({error.strerror}). Give a file's name as --html.") from None
