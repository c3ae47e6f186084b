"""Compare two reports.

The text of a printed number is taken from the tables in the executed notebooks, which are what the documents
were written from. So no rule of formatting is repeated here, and an old report keeps the rules of its day.
"""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from numbers import Real
from typing import Any

from pmxreport.compare.stored import Executed, Stored, drawn_alike, unused
from pmxreport.document.blocks import SUB_ROW, Figure, Table
from pmxreport.document.layout import file_name
from pmxreport.export import results
from pmxreport.folder.manifest import SOURCE, ChapterRecord, File, Manifest
from pmxreport.wording import listed, number_text

TOLERANCE = 1e-10  # relative: another order of summing, or another processor, moves the digits after this
COUNTS = {"n", "assigned", "subjects", "events", "competing_events", "censored", "at_risk", "left_out", "blq"}
COUNTS |= {"n_relative", "n_fold", "outside_bins", "uncorrectable", "observations", "samples", "missing"}
_PLACE = ("analysis", "run", "endpoint", "prediction", "landmark", "horizon")
_WHAT = ("parameter", "variable", "subgroup", "level", "reference", "bin", "threshold", "statistic")
_PREFIXES = {name: f"{name} " for name in ("run", "endpoint", "landmark", "horizon", "bin", "threshold")}
_PREFIXES["reference"] = "against "
"""The columns of results.csv whose values do not say what they are."""
_ONLY_WORDS = ("title", "notebook", "definitions_from")
ABSENT = "(none)"


@dataclass(frozen=True)
class Change:
    """One thing that differs between two reports, with its old and new value."""

    place: str
    """The chapter, with the table or the analysis."""
    what: str
    old: str
    new: str


@dataclass
class Changes:
    """All that differs between two reports, by kind."""

    definitions: list[Change] = field(default_factory=list)
    inputs: list[Change] = field(default_factory=list)
    captions: list[Change] = field(default_factory=list)
    """Those that only new data can have reworded. Any other change of their words is one of definition."""
    counts: list[Change] = field(default_factory=list)
    printed: list[Change] = field(default_factory=list)
    numbers: list[Change] = field(default_factory=list)
    wording: list[Change] = field(default_factory=list)
    software: list[Change] = field(default_factory=list)
    """This and `redrawn` explain differences, and are none by themselves."""
    redrawn: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    compared: int = 0
    """How many rows of results either report has."""

    def __bool__(self) -> bool:
        return any((self.definitions, self.inputs, self.counts, self.printed, self.numbers, self.wording))


def compare(old: Stored, new: Stored) -> Changes:
    changes, before, after = Changes(), old.manifest, new.manifest
    names = {}
    for was, now in _paired(before.chapters, after.chapters):
        if was and now:
            names[was.name] = now.name
            _compare_chapter(was, now, old, new, changes)
        else:
            changes.definitions.append(Change("", "chapter", *(c.name if c else ABSENT for c in (was, now))))
    renamed = {(names.get(key[0], key[0]), *key[1:]): v for key, v in old.values.items()}
    _compare_values(_unlabelled(renamed), _unlabelled(new.values), changes)
    orders = [names[c.name] for c in before.chapters if c.name in names], list(names.values())
    was_front, front = (
        {**report.front_matter, "title": report.title, "order of chapters": order}
        for report, order in zip((before, after), orders, strict=True)
    )
    changes.wording[:0] = changed_parameters("", was_front, front)
    files = ({file_name(file.path): _file(file) for file in report.inputs} for report in (before, after))
    changes.inputs += _changed("", *files)
    changes.software = _changed("", *(m.versions | {"platform": m.platform} for m in (before, after)))
    if _library(before) != _library(after):
        changes.cautions.append("pmxreport itself has changed between the two builds.")
    explained = changes.definitions or changes.inputs or changes.software
    if (changes.counts or changes.numbers) and not explained:
        changes.cautions.append(
            "Nothing that was recorded explains this. Does a notebook use random numbers, or a file of your own?"
        )
    return changes


def _library(report: Manifest) -> tuple[str | None, str | None]:
    return report.versions.get("pmxreport"), report.versions.get(SOURCE)


def _compare_chapter(
    was: ChapterRecord, now: ChapterRecord, before: Stored, after: Stored, changes: Changes
) -> None:
    old, new = before.notebooks.get(was.name), after.notebooks.get(now.name)
    upgraded = _library(before.manifest) != _library(after.manifest)
    (old_keys, old_files), (new_keys, new_files) = _set_apart(was), _set_apart(now)
    keys = list(changed_parameters(now.name, old_keys, new_keys))
    changes.wording += [change for change in keys if change.what in _ONLY_WORDS]
    rules = [change for change in keys if change.what not in _ONLY_WORDS]
    if was.modules is not None and now.modules is not None:
        modules = ({f"module {f.path}": _file(f) for f in files} for files in (was.modules, now.modules))
        rules += _changed(now.name, *modules)
    new_data = _changed(now.name, old_files, new_files)
    changes.definitions += rules
    changes.inputs += new_data
    if old is None or new is None:
        changes.cautions.append(
            f"An executed notebook of {now.name} is missing or unreadable, so its code, captions and "
            "printed numbers are not compared."
        )
        if was.notebook.sha256 != now.notebook.sha256:
            changes.definitions.append(Change(now.name, "notebook", _file(was.notebook), _file(now.notebook)))
        return
    new_rules = rules or old.code != new.code
    _compare_notebooks(now.name, old, new, changes)
    if not new_rules:  # the data can change a rule too, as when they lose the column MDV
        changes.definitions += changed_lines(now.name, "steps of the ledger", old.steps, new.steps)
    for change in _changed_captions(now.name, old, new):
        if (new_rules or new_data) and same_but_for_numbers(change.old, change.new):
            changes.printed.append(change)
        elif new_data and not (new_rules or upgraded):
            changes.captions.append(change)
        else:
            changes.definitions.append(change)


def _paired(
    old: list[ChapterRecord], new: list[ChapterRecord]
) -> Iterator[tuple[ChapterRecord | None, ChapterRecord | None]]:
    """Chapters of one name, or else of one notebook: each data cut may have a parameter file of its own."""
    named = {chapter.name: chapter for chapter in old}
    spare = [chapter for chapter in old if all(chapter.name != change.name for change in new)]
    for now in new:
        alike = [c for c in spare if file_name(c.notebook.path) == file_name(now.notebook.path)]
        was = named.get(now.name) or next(iter(spare if len(old) == len(new) == 1 else alike), None)
        spare = [chapter for chapter in spare if chapter is not was]
        yield was, now
    yield from ((was, None) for was in spare)


def _set_apart(chapter: ChapterRecord) -> tuple[dict[str, Any], dict[str, str]]:
    """The definitions, and the input files by their roles. The name of a new data cut is no new definition."""
    files = {file.path: _file(file) for file in chapter.inputs}
    roles: dict[str, str] = {}

    def without_files(value: Any, role: str) -> Any:
        if isinstance(value, dict):
            return {key: without_files(item, f"{role} {key}".strip()) for key, item in value.items()}
        if isinstance(value, list):
            return [without_files(item, f"{role} {i}") for i, item in enumerate(value, 1)]
        if isinstance(value, str) and value in files:
            roles[role] = files[value]
            return "an input file"
        return value

    definitions = without_files(chapter.parameters, "")
    for path in [path for path, file in files.items() if file not in roles.values()]:
        roles[unused(file_name(path), roles)] = files[path]
    return definitions, roles


def _changed(place: str, old: dict[str, str], new: dict[str, str]) -> list[Change]:
    """A change for each name whose text differs, or that only one side has."""
    pairs = {name: (old.get(name, ABSENT), new.get(name, ABSENT)) for name in old | new}
    return [Change(place, name, was, now) for name, (was, now) in pairs.items() if was != now]


def _file(file: File) -> str:
    return f"{file_name(file.path)} (SHA-256 {file.sha256[:12]})"


def _compare_notebooks(chapter: str, old: Executed, new: Executed, changes: Changes) -> None:
    changes.definitions += changed_lines(chapter, "notebook code", old.code, new.code)
    changes.wording += changed_lines(chapter, "notebook text", old.prose, new.prose)
    for name in old.exhibits | new.exhibits:
        was, now = old.exhibits.get(name), new.exhibits.get(name)
        if was is None or now is None:
            titles = (getattr(side, "title", ABSENT) for side in (was, now))
            changes.printed.append(Change(chapter, name, *titles))
        elif isinstance(was, Table) and isinstance(now, Table):
            changes.printed += changed_cells(f"{chapter}: {now.title}", _rows(was), _rows(now))
        elif isinstance(was, Figure) and isinstance(now, Figure) and not drawn_alike(was.svg, now.svg):
            changes.redrawn.append(f"{chapter}: {now.title}")
    changes.printed += changed_lines(chapter, "text or output", old.generated, new.generated)


def _changed_captions(chapter: str, old: Executed, new: Executed) -> Iterator[Change]:
    """The sentences that changed, each once for all the exhibits that have it."""
    found: dict[Change, list[str]] = {}
    for name in (name for name in old.exhibits if name in new.exhibits):
        for change in changed_lines(chapter, "", _caption(old.exhibits[name]), _caption(new.exhibits[name])):
            found.setdefault(change, []).append(name)
    for change, names in found.items():
        yield replace(change, what=f"caption of {listed(names, most=1)}")


def _caption(exhibit: Table | Figure) -> list[str]:
    return split_sentences(
        exhibit.title, exhibit.caption, *(note.text for note in exhibit.notes if not note.mark)
    )


def _rows(table: Table) -> dict[str, dict[str, str]]:
    """Each cell by its row and column. A footnote is given in words, since its letter can shift."""
    headers: list[str] = []
    for column in table.columns[1:]:
        headers.append(unused(", ".join(filter(None, [column.spanner, column.header])), headers))
    notes = {note.mark: note.text for note in table.notes if note.mark}
    rows: dict[str, dict[str, str]] = {}
    heading = above = ""
    for row in table.rows:
        if row.kind == "heading":
            heading = f"{row.cells[0]}, "
        else:
            if row.cells[0].startswith(SUB_ROW):
                label = f"{above}, {row.cells[0].strip()}"
            else:
                label = above = heading + row.cells[0]
            rows[unused(label, rows)] = cells = dict(zip(headers, row.cells[1:], strict=False))
            if row.marks:
                cells["footnote"] = " ".join(sorted(notes.get(mark, mark) for mark in row.marks.split(",")))
    return rows


def changed_cells(
    place: str, old: dict[str, dict[str, str]], new: dict[str, dict[str, str]]
) -> Iterator[Change]:
    for row in old | new:
        if row not in old:
            yield Change(place, row, ABSENT, " | ".join(new[row].values()))
        elif row not in new:
            yield Change(place, row, " | ".join(old[row].values()), ABSENT)
        else:
            for change in _changed(place, old[row], new[row]):
                if {change.old, change.new} != {"", ABSENT}:
                    yield replace(change, what=f"{row}: {change.what}")


def _unlabelled(values: results.Values) -> results.Values:
    """A parameter's estimate is the same number under another label."""
    parameter, label = map(results.COLUMNS.index, ("parameter", "variable"))
    return {(*key[:label], "", *key[label + 1 :]) if key[parameter] else key: v for key, v in values.items()}


def _compare_values(old: results.Values, new: results.Values, changes: Changes) -> None:
    changes.compared = len(keys := old | new)
    for key in keys:
        was, now = old.get(key), new.get(key)
        if was == now:
            continue
        if isinstance(was, Real) and isinstance(now, Real) and math.isclose(was, now, rel_tol=TOLERANCE):
            continue
        row = dict(zip(results.COLUMNS, key, strict=False))
        place = f"{row['chapter']}: {_named(row, _PLACE)}"
        change = Change(place, _named(row, _WHAT), _value(was), _value(now))
        if row["analysis"].startswith("cut_points"):
            changes.definitions.append(change)
        elif row["analysis"] == "ledger" or row["statistic"] in COUNTS:
            changes.counts.append(change)
        else:
            changes.numbers.append(change)


def _named(row: dict[str, str], columns: tuple[str, ...]) -> str:
    return ", ".join(_PREFIXES.get(name, "") + row[name] for name in columns if row[name])


def _value(value: float | str | None) -> str:
    if isinstance(value, str):
        return f"NE: {value}"
    return ABSENT if value is None else number_text(value)


def changed_parameters(
    place: str, old: dict[str, Any], new: dict[str, Any], path: str = ""
) -> Iterator[Change]:
    """A change for each key, or for each key of a list's entries, such as `subgroups, WT, cuts`."""
    for key in old | new:
        what, was, now = path + key, old.get(key), new.get(key)
        before, after = _entries(was), _entries(now)
        if before and after:
            both = [name for name in before if name in after]
            # Order counts: the first prediction and level are references.
            if both != (order := [name for name in after if name in before]):
                yield Change(place, f"{what}, order", shown(both), shown(order))
            for name in before | after:
                if name in both:
                    yield from changed_parameters(place, before[name], after[name], f"{what}, {name}, ")
                else:
                    yield Change(place, f"{what}, {name}", shown(before.get(name)), shown(after.get(name)))
        elif (key not in old or key not in new) and shown(old.get(key, now)) in (ABSENT, "[]", "{}", "false"):
            continue  # a key that only one release has is no change while it is unset or off
        elif shown(was) != shown(now):
            yield Change(place, what, shown(was), shown(now))


def _entries(value: Any) -> dict[str, Any]:
    """The entries of a list such as `subgroups`, by name or else by number."""
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return {}
    named = {str(item.get("name") or item.get("column") or i): item for i, item in enumerate(value, 1)}
    return named if len(named) == len(value) else {}


def shown(value: Any) -> str:
    """A value much as it is typed. Two that differ never look the same.

    >>> shown({"cuts": [1.0, 2.5], "labels": ["a, b", "1", "c"], "unit": None})
    '{cuts: [1, 2.5], labels: ["a, b", "1", c]}'
    """
    if isinstance(value, dict):
        return f"{{{', '.join(f'{shown(key)}: {shown(item)}' for key, item in value.items() if item is not None)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, str) and re.fullmatch(r"(?!true$|false$)[^\W\d][^,:\[\]{}\n]*(?<! )", value):
        return value
    if isinstance(value, float):
        return number_text(value)
    return ABSENT if value is None else json.dumps(value, ensure_ascii=False)


def changed_lines(place: str, what: str, old: list[str], new: list[str]) -> Iterator[Change]:
    """A change for each stretch of lines that differs."""
    if old == new:
        return
    for kind, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "replace" and j - i == m - k:
            yield from (Change(place, what, *pair) for pair in zip(old[i:j], new[k:m], strict=True))
        elif kind != "equal":
            yield Change(place, what, "\n".join(old[i:j]) or ABSENT, "\n".join(new[k:m]) or ABSENT)


def split_sentences(*texts: str) -> list[str]:
    return [sentence for text in texts for sentence in re.split(r"(?<=\.) (?=[^a-z])", text) if sentence]


def same_but_for_numbers(old: str, new: str) -> bool:
    """Whether two sentences differ only in their numbers, and in the plurals that follow from these.

    >>> same_but_for_numbers("1 record is left out.", "1,204 records are left out.")
    True
    """

    def words(text: str) -> str:
        return re.sub(r"−?\d+([.,]\d+)*|\b(is|are|has|have|was|were)\b|s\b", "", text)

    return words(old) == words(new)
