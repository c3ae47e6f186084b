"""A NONMEM run's data set, read as NONMEM read it: by position, under the run's own filters."""

import operator
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmxreport import vocabulary
from pmxreport.data.cells import TEXT, Cells, Floats, Ints, Mask, Texts, as_array, clean, matches
from pmxreport.data.dataset import Dataset
from pmxreport.data.formats.files import Content, Request
from pmxreport.data.observations import HELD_OUT
from pmxreport.data.read import read_hashed
from pmxreport.data.runs.control import CONTROL_FILES, Problem, is_item, problems_of
from pmxreport.data.runs.listing import Listing
from pmxreport.data.runs.run import RunFiles, beside, number
from pmxreport.faults import Refusal
from pmxreport.params.records import FilePart
from pmxreport.wording import counted, listed

CHANGED = "Restore the files of that run, or run the model again."
NAME_IT = "Say where the data set is, as in `data_set: ../data/pk.csv`."
TABLES_ALONE = "To report from the run's tables alone, write `data_set: false`."
_DOSING = ("AMT", "RATE", "SS")
RESERVED = ("ID", "TIME", "DV", "MDV", "EVID", *_DOSING)
_OPTION = re.compile(r"""(?i)(?<![\w.])(IGN|ACC)[A-Z]*\s*=?\s*(?:\(([^()]*)\)|["'](.)["']|(\S))""")
_CONDITION = re.compile(r"""(?i)\s*(\w+)\s*(\.[A-Z]{2,3}\.|[=/<>]=?|\s)\s*("[^"]*"|'[^']*'|[^\s"']+)\s*""")
_SYMBOLS = {"": "EQ", "=": "EQ", "==": "EQ", "/=": "NE", ">": "GT", ">=": "GE", "<": "LT", "<=": "LE"}
_OF_NUMBERS: dict[str, Callable[[Any, Any], Any]] = {
    **{"EQN": operator.eq, "NEN": operator.ne},
    **{"GT": operator.gt, "GE": operator.ge, "LT": operator.lt, "LE": operator.le},
}
_LIMITED = re.compile(r"(?i)\bN?REC\w*\s*=")  # the option RECORDS
_FORTRAN = r"^([-+]?[\d.]+)(?:[dD]([-+]?\d+)|([-+]\d+))$"
_A_NUMBER = r'(^|[\s,;"])\d[\d.]*([eE][-+]?\d+)?($|[\s,;"])'
_QUOTED = re.compile('"[^"]*"')
_QUOTED_COMMA = "\x1f"  # stands in for a comma between quotes while a line is split


@dataclass(frozen=True)
class DataSet:
    """The records that the run read, and those that it did not."""

    kept: Dataset
    """It has MDV, as NONMEM derives it where `$INPUT` has none."""
    ignored: Dataset | None
    items: list[str]
    """The columns that NONMEM read. The others were dropped, or have names only in the file's header."""
    observed: Mask
    individuals: Ints | None
    """Each record's individual, from 0. A new one starts wherever ID changes."""


@dataclass(frozen=True)
class Condition:
    """One entry of an IGNORE or ACCEPT list, such as `DOSE.LT.30`."""

    text: str
    column: str
    comparison: str
    value: str

    def holds(self, table: Dataset) -> Mask:
        """EQ and NE compare text, so that 1.0 is not 1. The others take a missing value as 0."""
        cells = table.column(self.column)
        if self.comparison in _OF_NUMBERS:
            compare = _OF_NUMBERS[self.comparison]
            return np.asarray(compare(np.nan_to_num(cells.numbers), number(self.value)))
        equal = as_array(pc.equal(cells.cells, self.value))
        return equal if self.comparison == "EQ" else ~equal


class Filters:
    """The options of `$DATA` that say which lines are comments, and which records to ignore or to accept."""

    def __init__(self, listing: Listing) -> None:
        self.comment, self.ignore, self.accept = "#", list[Condition](), list[Condition]()
        for kind, conditions, quoted, bare in _OPTION.findall(listing.problem.data_options):
            self.comment = quoted or bare or self.comment
            entries = self.ignore if kind.upper() == "IGN" else self.accept
            for text in filter(None, map(clean, re.split(r"(?i),|\.OR\.", conditions))):
                entries.append(_condition(text, listing))
        self.columns = {condition.column.casefold() for condition in self.ignore + self.accept}
        self.comment_pattern = r"^[ \t]*[A-Za-z@#]" if self.comment == "@" else f"^{re.escape(self.comment)}"

    def rules(self, table: Dataset, commented: Mask) -> dict[str, Mask]:
        """The records that each rule leaves out, by its text."""
        rules = {f"IGNORE={self.comment}": commented}
        rules |= {f"IGNORE {condition.text}": condition.holds(table) for condition in self.ignore}
        if self.accept:
            accepted = np.any([condition.holds(table) for condition in self.accept], axis=0)
            rules[f"ACCEPT {', '.join(condition.text for condition in self.accept)}"] = ~accepted
        return rules

    def may_be_below_limit(self, rules: dict[str, Mask], left_out: Mask) -> Mask:
        """Where filters test the limit's flag or DV, only the records that no other would have left out as well."""
        roles = vocabulary.LIMIT_FLAG, vocabulary.OBSERVATION
        of_limit = {f"IGNORE {c.text}" for c in self.ignore if any(role.matches(c.column) for role in roles)}
        if not of_limit:
            return left_out
        return left_out & ~np.any([rules[rule] for rule in rules.keys() - of_limit], axis=0)


def _condition(text: str, listing: Listing) -> Condition:
    names = {name.upper() for names in listing.problem.inputs for name in names}
    if (found := _CONDITION.fullmatch(text)) and found[1].upper() in names and ".AND." not in text.upper():
        comparison = _SYMBOLS.get(found[2].strip(), found[2].strip(".").upper())
        if comparison in ("EQ", "NE", *_OF_NUMBERS):
            return Condition(text, found[1], comparison, found[3].strip("\"'"))
    raise Refusal(f'{listing.path}: the condition "{text}" of $DATA is not understood.', TABLES_ALONE)


def _refuse_unfollowed(listing: Listing) -> None:
    problem = listing.problem
    options, code = problem.data_options.upper(), " ".join(record.code for record in problem.records).upper()
    stopped = any(_LIMITED.search(earlier.data_options) for earlier in listing.control[: listing.index])
    reads_on = stopped and not re.search(r"\bREW", options)
    ways = {
        "drops records in its code (PRED_IGNORE_DATA)": "PRED_IGNORE_DATA" in code,
        "repeats its subjects (REPL)": re.search(r"\bREPL\s*=", options) or "REPL_" in problem.items,
        "reads its data by a Fortran format": re.match(r"[\s,]*\(", options),
        "gives empty items a value other than 0 (NULL)": re.search(r"\bNULL?\s*=?\s*[\"']?[1-9]", options),
        "reads on from where the problem before it stopped (NOREWIND)": reads_on,
        "simulates the observations that it fits": problem.all("SIMULATION"),
    }
    for way, found in ways.items():
        if found:
            raise Refusal(f"{listing.path}: the run {way}, so its data set cannot be followed.", TABLES_ALONE)


def find_data_set(listing: Listing, files: RunFiles, given: str | None = None) -> str:
    """The data set's path: that `given`, that in `$DATA`, or that in the control file, which PsN shortens.

    It is refused if the run read its data in a way that is not followed here.
    """
    _refuse_unfollowed(listing)
    Filters(listing)  # which refuses a condition that is not understood
    if given:
        return given.replace("\\", "/")
    named = listing.problem.data_file
    name = posixpath.basename(named)
    places = [named, name, named.removeprefix("../../"), f"../{named}", f"../../{named}"]
    stem = posixpath.splitext(listing.path)[0]
    if control := files.first(*(stem + ending for ending in CONTROL_FILES)):
        problems = problems_of(RunFiles(files.folder, files.place).text(control))
        places[1:1] = [own.data_file for own in problems if posixpath.basename(own.data_file) == name]
    if path := files.first(*(beside(listing.path, place) for place in places if named)):
        return path
    raise Refusal(
        f"{listing.path}: its data set {named} is not there, nor beside the listing.", NAME_IT, TABLES_ALONE
    )


def read_data_set(
    listing: Listing, files: RunFiles, path: str | None, wanted: Iterable[str], encoding: str | None = None
) -> DataSet:
    """The `wanted` columns, which may be patterns. It is refused unless it has the records that the listing counts."""
    problem, filters, path = listing.problem, Filters(listing), find_data_set(listing, files, path)
    names = frozenset(name.casefold() for name in (*wanted, *RESERVED, *filters.columns))
    reader = _Reader(Request(path, names, FilePart(encoding=encoding)), problem, filters)
    (table, commented), file = read_hashed(files.folder / path, path, files.place, reader.read)
    table = replace(table, inputs=[file], nonmem=True, missing=())
    rules = filters.rules(table, commented)
    kept, left_out = np.ones(len(table), dtype=bool), {}
    for rule, leaves in rules.items():  # a record counts under the first that leaves it out
        left_out[rule], kept = int((kept & leaves).sum()), kept & ~leaves
    if _LIMITED.search(problem.data_options):
        beyond = kept & (np.cumsum(kept) > listing.count("record"))
        kept, left_out["RECORDS"] = kept & ~beyond, int(beyond.sum())
    refuse_other_count(path, int(kept.sum()), "record", listing)
    read = table if kept.all() else table.take(np.flatnonzero(kept))
    read = _as_numbers(replace(read, left_out=left_out, remarks=reader.remarks()), problem)
    # A column of such a name that the run dropped must not decide which records are observations.
    read = read.without(name for name in read.header if name.upper() in {"MDV", "EVID"} - set(problem.items))
    ignored = table.take(np.flatnonzero(filters.may_be_below_limit(rules, ~kept)))
    return checked_records(read, ignored, listing, _observations(read, problem))


def checked_records(read: Dataset, ignored: Dataset | None, listing: Listing, rules: list[Mask]) -> DataSet:
    """The records with their observations and individuals, which must be as many as the listing counts.

    `rules` are the ways in which the observations may be marked. The listing's count shows which is right.
    """
    items = [name for name in listing.problem.items.values() if name in read.header]
    observed = next((mask for mask in rules if mask.sum() == listing.count("observation")), rules[0])
    refuse_other_count(read.name, int(observed.sum()), "observation", listing)
    individuals = None
    if (subject := listing.problem.items.get("ID")) in items:
        ids = read.column(str(subject)).labels.codes
        individuals = np.cumsum(np.diff(ids, prepend=ids[:1]) != 0)
        refuse_other_count(read.name, int(individuals[-1]) + 1, "individual", listing)
    if not read.find("MDV"):
        read = read.with_numbers("MDV", (~observed).astype(float))
    return DataSet(read, ignored, items, observed, individuals)


def refuse_other_count(path: str, found: int, noun: str, listing: Listing) -> None:
    if found != (counts := listing.count(noun)):
        raise Refusal(
            f"{path}: it gives {counted(found, noun)}, but {posixpath.basename(listing.path)} counts {counts:,}.",
            f"It is not the file of that run, or it has changed since. {CHANGED}",
        )


def item_values(table: Dataset, problem: Problem) -> dict[str, Floats]:
    """The data items that were read, as the model's code has them: by their names in capitals, and 0 for no value."""
    found = ((name, table.columns.get(spelt)) for name, spelt in problem.items.items())
    return {name: np.nan_to_num(column.numbers) for name, column in found if column}


def _as_numbers(table: Dataset, problem: Problem) -> Dataset:
    """Respell what only Fortran reads as a number, such as 2.5D+00, 2-1, or a sign alone for 0."""
    columns = dict(table.columns)
    for name in problem.items.values():
        if name in columns and columns[name].parsed[1].any():
            cells = pc.replace_substring_regex(columns[name].cells, _FORTRAN, r"\1E\2\3")
            columns[name] = replace(columns[name], cells=pc.replace_substring_regex(cells, r"^[-+]$", "0"))
    return replace(table, columns=columns)


def _observations(table: Dataset, problem: Problem) -> list[Mask]:
    """The rules by which NONMEM may have told observations."""
    values = {name: np.zeros(len(table)) for name in RESERVED} | item_values(table, problem)
    if "MDV" in problem.items:
        unflagged = values["MDV"] == 0
        return [unflagged, unflagged | (values["MDV"] == HELD_OUT), unflagged & (values["EVID"] == 0)]
    if problem.all("PRED"):  # which has no doses
        no_event = np.ones(len(table), dtype=bool)
    elif "EVID" in problem.items:
        no_event = values["EVID"] == 0
    else:
        no_event = np.all([values[name] == 0 for name in _DOSING], axis=0)
    if "DV" not in problem.items:
        return [no_event]
    return [no_event, no_event & ~np.isnan(table.column(problem.items["DV"]).numbers)]


class _Reader:
    """Splits a data set's lines into the columns of `$INPUT`. A short line has no value in its last columns."""

    def __init__(self, request: Request, problem: Problem, filters: Filters) -> None:
        self.request, self.filters, inputs = request, filters, problem.inputs
        # In `DV=DROP LNDV=DV`, the name DV is that of the column that was read.
        self.names = [
            [n for n in names if "DROP" not in names or n.upper() not in ("DROP", *problem.items)]
            for names in inputs
        ]
        self.declared = {name.casefold() for names in inputs for name in names}
        self.items = max((i + 1 for i, names in enumerate(inputs) if "DROP" not in names), default=0)
        """How many columns NONMEM had to read."""
        numbered = (i for item in ("ID", "DV") for i, names in enumerate(inputs) if is_item(item, names))
        self.key = next(numbered, 0)
        """The position of a column that has a number in every record."""
        self.separator: str | None = None
        self.header: list[str] = []

    def read(self, content: Content) -> tuple[Dataset, Mask]:
        """The records, and which of them are comments. A comment is a record if it has a number for ID."""
        columns: dict[int, list[Texts]] = {}
        numbers, comments, widths, first = [], [], set[int](), 1
        for lines in self._lines(content):
            commented = as_array(pc.match_substring_regex(lines, self.filters.comment_pattern))
            filled = as_array(pc.match_substring_regex(lines, r"[^\s\x1a]"))
            if first == 1:
                self._begin(lines, filled & ~commented)
                named = self._named()
                columns = {named[k][0]: [] for k in self.request.positions([name for _, name in named])}
            fields = self._split(lines)
            keys = _field(fields, np.arange(len(lines)), self.key)
            numbered, worded = matches(keys, r"[C#]?\d+\.?\d*"), matches(keys, r"[#@]?[A-Z].*")
            rows = np.flatnonzero(filled & (numbered | ~(commented | worded)))
            for i, parts in columns.items():
                parts.append(_field(fields, rows, i))
            widths |= set(np.unique(as_array(pc.list_value_length(fields))[rows[~commented[rows]]]).tolist())
            numbers.append((rows + first).astype(np.int32))
            comments.append(commented[rows])
            self.request.limit(first := first + len(lines))
        if len(widths) > 1 and max(widths) > (len(self.header) or len(self.names)):
            # Text that holds the separator shifts what follows it, and NONMEM never looked that far.
            tested = self.filters.columns
            named = [(i, name) for i, name in named if i < self.items or name.casefold() in tested]
        lines_read, where = np.concatenate([np.zeros(0, np.int32), *numbers]), f"{self.request.name}, line"
        cells = {i: Cells(pa.concat_arrays(parts), lines_read, where) for i, parts in columns.items()}
        table = self.request.table([name for _, name in named], {}, lines_read.size)
        found = {name: cells[i] for i, name in reversed(named) if i in cells}
        return replace(table, columns=found), np.concatenate(comments)

    def _lines(self, content: Content) -> Iterator[Texts]:
        """The file's lines, in pieces, up to a FIN record."""
        for piece in content.pieces(self.request.part.encoding):
            lines = pa.array(piece.decode().removesuffix("\n").split("\n"), TEXT)
            if b"FIN" in piece and (ends := matches(lines, r"\s+FIN\s*")).any():
                yield lines[: int(ends.argmax())]
                return
            yield lines

    def _begin(self, lines: Texts, uncommented: Mask) -> None:
        """Take the separator from the first record, and the header from the lines above it."""
        has_number = as_array(pc.match_substring_regex(lines, _A_NUMBER))
        start = int((uncommented & has_number).argmax()) if len(lines) else 0
        record = "".join(lines[start : start + 1].to_pylist())
        if record.count(";") > max(2, record.count(","), len(record.split())):
            raise Refusal(
                f"{self.request.name}: semicolons part its columns, which NONMEM cannot have read. "
                "It was saved again since the run.",
                CHANGED,
            )
        # NONMEM parts at commas, tabs and spaces alike. One of the first two alone keeps words with spaces whole.
        self.separator = next((mark for mark in ",\t" if record.count(mark) + 1 >= max(self.items, 2)), None)
        for fields in self._split(lines[max(start - 20, 0) : start]).to_pylist():
            names = [clean(name).strip('#@" ') for name in fields]
            if len(self.declared.intersection(map(str.casefold, names))) > 1:
                self.header = names
        if len(self.header) != len(self._split(pa.array([record], TEXT))[0]):
            self.header = []

    def _named(self) -> list[tuple[int, str]]:
        """Each name with its position. A column that `$INPUT` does not name has the header's name."""
        named = [(i, name) for i, names in enumerate(self.names) for name in names]
        taken = {"", *(name.casefold() for _, name in named)}
        unnamed = (i for i in range(len(self.header)) if not any(self.names[i : i + 1]))
        return named + [(i, self.header[i]) for i in unnamed if self.header[i].casefold() not in taken]

    def _split(self, lines: Texts) -> Texts:
        if self.separator != ",":
            separator = self.separator or r" *[,\t] *| +"
            return pc.split_pattern_regex(pc.ascii_trim(lines, " "), separator)
        quoting = as_array(pc.match_substring_regex(lines, r'(^|,) *"[^",]*,[^"]*" *(,|$)'))
        if quoting.any():
            texts = lines.filter(quoting).to_pylist()
            whole = [_QUOTED.sub(lambda found: found[0].replace(",", _QUOTED_COMMA), text) for text in texts]
            lines = pc.replace_with_mask(lines, quoting, pa.array(whole, TEXT))
        return pc.split_pattern(lines, ",")

    def remarks(self) -> list[str]:
        """A sentence on the data items that the header has in another place than `$INPUT`, if there are any."""
        headed = set(map(str.casefold, self.header))
        moved = [
            f"the column headed {own} as {names[0]}"
            for own, names in zip(self.header, self.names[: self.items], strict=False)
            if own.casefold() not in map(str.casefold, names) and any(n.casefold() in headed for n in names)
        ]
        if not moved:
            return []
        return [
            f"The data set's header differs from $INPUT: the run read {listed(moved, most=4)}, and so does this report."
        ]


def _field(fields: Texts, rows: Ints, position: int) -> Texts:
    offsets = as_array(fields.offsets)
    places = offsets[rows] + position
    cells = fields.values.take(pa.array(places, mask=places >= offsets[rows + 1]))
    return pc.replace_substring(pc.ascii_trim(cells.fill_null(""), ' \t"'), _QUOTED_COMMA, ",")
