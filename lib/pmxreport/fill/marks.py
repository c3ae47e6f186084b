"""What each mark stands for in a report.

`{{diagnostics-errors}}` is an exhibit. `{{diagnostics-errors: rmse; PRED; Sex = Female}}` is one of its
numbers. Its text is the table's own, so nothing is rounded here but a number that no table prints.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain

import msgspec
from msgspec.structs import astuple

from pmxreport.document.blocks import Result, Table
from pmxreport.document.layout import slug
from pmxreport.document.numbers import fixed, percent
from pmxreport.export.parts import Placed
from pmxreport.faults import Refusal, nearest, suggestion
from pmxreport.hashes import sha256
from pmxreport.wording import listed, number_text

Exhibit = list[Placed]
"""A table or a figure, with those that continue it."""
Keys = tuple[str | float | None, ...]
"""What tells a result from the others of its statistic."""
_KEYS = Result.__struct_fields__[1:-3]
_BARE = ("run", "parameter", "variable", "endpoint", "prediction", "subgroup", "level")
"""The keys whose value may stand without the key's name."""
_OF_A_GROUP = ("parameter", "variable", "subgroup", "level", "reference", "bin")
_ROUNDING = re.compile(r"(percent,? )?(\d) decimals?")
_IN_PERCENT = re.compile(
    r"(md?a?pe|[nr]rmse|f\d+|(\w+_)?rse|cv(_sample(_median)?)?|shrinkage|\w+_percent)(_(contrast|min|max))?(_(lower|upper|se))?"
)
_FORM = re.compile(r"(.*?)( with interval| interval)?")
_AUTOCORRECTED = str.maketrans("‘’“”–—−;{}", "''\"\"---,()")


def digest(exhibit: Exhibit) -> str:
    """A hash of all that a document shows of the exhibit."""
    shown = ("title", "caption", "notes", "columns", "rows", "svg", "width")
    content = [[piece.source, *(getattr(piece.exhibit, name, None) for name in shown)] for piece in exhibit]
    return sha256(msgspec.json.encode(content))[:16]


@dataclass(frozen=True)
class _Number:
    """A result of one exhibit."""

    result: Result
    printed: str | None
    table: Table | None

    @property
    def row(self) -> Keys:
        return astuple(self.result)[:-3]


class Marks:
    """What the marks stand for in one report. A mark is given without its braces."""

    def __init__(self, exhibits: list[Placed], chapters: list[str]) -> None:
        self.exhibits: dict[str, Exhibit] = {}
        for placed in exhibits:
            first = placed
            while first.continues:
                first = first.continues
            self.exhibits.setdefault(first.anchor, []).append(placed)
        self._prefixes = tuple(f"{slug(chapter)}-" for chapter in chapters)
        self.titles = {placed.exhibit.title for placed in exhibits}
        self._numbers = cache(self._numbers_of)
        self._names = {pieces[0].former_anchor: name for name, pieces in self.exhibits.items()}
        self._names |= {name: name for name in self.exhibits}

    def name(self, mark: str) -> str:
        """The name of the exhibit that a mark is about."""
        name = _name(mark)
        if name not in self._names:
            raise Refusal(f"The report has no exhibit {name}. {suggestion(name, self.exhibits)}")
        return self._names[name]

    def renamed(self, mark: str) -> str:
        """The mark with its exhibit's present name, if it has one that an earlier release gave."""
        if self.name(mark) == _name(mark):
            return mark
        _, colon, terms = mark.partition(":")
        return self.name(mark) + colon + terms

    def names_an_exhibit(self, mark: str) -> bool:
        return _name(mark) in self._names

    def is_ours(self, mark: str) -> bool:
        """Whether text in double braces starts with a chapter's name, or nearly names an exhibit."""
        name, exhibits = _name(mark), self.exhibits
        if name in exhibits or name.startswith(self._prefixes):
            return True
        return nearest(name, exhibits, cutoff=0.8) is not None

    def exhibit(self, mark: str) -> Exhibit:
        return self.exhibits[self.name(mark)]

    def text(self, mark: str, is_new: bool = False) -> str:
        """What the mark of a number becomes. A new mark must give a parameter's label."""
        name = self.name(mark)
        first, *terms = (_plain(term) for term in mark.partition(":")[2].split(";"))
        rounding = next(filter(None, map(_ROUNDING.fullmatch, terms)), None)
        terms = [term for term in terms if term and not _ROUNDING.fullmatch(term)]
        numbers = self._numbers(name)
        statistic, form = self._statistic(name, first)
        candidates = list(numbers[statistic].values())
        terms = [each for term in terms for each in self._as_keys(term, name, candidates)]
        meant = _only(candidates, terms, name, first)
        if is_new:
            _require_label(meant.result, terms)
        if not form:
            return self._rounded(name, meant, rounding)
        ends = [numbers.get(limit, {}).get(meant.row) for limit in _limits(statistic)]
        if None in ends:
            raise Refusal(f"{name} has no interval of {statistic}. Remove the words{form}.")
        if form == " with interval" and meant.printed and not all(end and end.printed for end in ends):
            raise Refusal(
                f"{name} prints {statistic} without its interval. For that, use a mark of its own with "
                f'"{statistic} interval", or take the interval that the table does print.'
            )
        limits = [self._rounded(name, end, rounding) for end in ends if end]
        interval = "NE" if "NE" in limits else " to ".join(limits)
        if form == " interval":
            return interval
        estimate = self._rounded(name, meant, rounding)
        if estimate == "NE":
            return estimate
        return f"{estimate} ({_with_heading(interval, meant.table)})"

    def offered(self, name: str) -> Iterator[tuple[str, str]]:
        """A mark for each number that the exhibit prints, with its text, row by row."""
        numbers = self._numbers(name)
        for row, printed in self._printed(name).items():
            of_row = [statistic for statistic in numbers if row in numbers[statistic]]
            with_interval = [each for each in of_row if printed.keys() >= set(_limits(each))]
            alone = printed.keys() - chain.from_iterable(map(_limits, with_interval))
            for statistic in of_row:
                forms = [statistic] if statistic in alone else []
                if statistic in with_interval:
                    forms.append(f"{statistic} with interval" if forms else f"{statistic} interval")
                for form in forms:
                    mark = _mark(name, form, numbers[statistic][row], numbers[statistic].values())
                    yield mark, self.text(mark)

    def _printed(self, name: str) -> dict[Keys, dict[str, _Number]]:
        """The numbers that an exhibit prints, by row and statistic."""
        printed: dict[Keys, dict[str, _Number]] = defaultdict(dict)
        for statistic, rows in self._numbers(name).items():
            for row, number in rows.items():
                if number.printed is not None:
                    printed[row][statistic] = number
        return printed

    def _numbers_of(self, name: str) -> dict[str, dict[Keys, _Number]]:
        """An exhibit's numbers, by statistic and row."""
        numbers: dict[str, dict[Keys, _Number]] = {}
        for piece in self.exhibits[name]:
            table, printed = None, {}
            if isinstance(piece.exhibit, Table):
                table, printed = piece.exhibit, piece.exhibit.printed or {}
            for i, result in enumerate(piece.exhibit.results):
                number = _Number(result, printed.get(i), table)
                rows = numbers.setdefault(_plain(result.statistic), {})
                if number.row not in rows or rows[number.row].printed is None:
                    rows[number.row] = number
        return numbers

    def _as_keys(self, term: str, name: str, candidates: list[_Number]) -> list[str]:
        """The terms that a row's printed label stands for. Any other term stays as it is.

        A row prints a result if it holds all the numbers that the table prints of that. The label counts only if
        all such results are of one group.
        """
        if _spellings(term, [known for each in candidates for known in _terms(each.result)]):
            return [term]
        subgroup, _, label = term.casefold().rpartition(" = ")
        tables = [piece.exhibit for piece in self.exhibits[name] if isinstance(piece.exhibit, Table)]
        rows = [row for table in tables for row in table.rows if _plain(row.cells[0]).casefold() == label]
        groups = set()
        for printed in self._printed(name).values():
            result = next(iter(printed.values())).result
            words = Counter(word for number in printed.values() for word in str(number.printed).split())
            is_in_a_row = any(words <= Counter(" ".join(row.cells[1:]).split()) for row in rows)
            if is_in_a_row and subgroup in ("", _plain(result.subgroup or "").casefold()):
                groups.add(_row_terms(result))
        if len(groups) == 1 and () not in groups:
            return list(groups.pop())
        return [term]

    def _statistic(self, name: str, words: str) -> tuple[str, str]:
        """The statistic that the words name, and what they say of its interval."""
        known = self._numbers(name)
        if not known:
            raise Refusal(f"{name} has no numbers. Take the number from a table.")
        found = _FORM.fullmatch(words)
        assert found
        for statistic, form in (words, ""), (found[1], found[2] or ""):
            if len(alike := _spellings(statistic, known)) == 1:
                return alike[0], form
        usual = [each for each in known if not each.endswith(("_lower", "_upper", "_se"))]
        # The nearest name would mislead: that of ME is mpe, another statistic.
        raise Refusal(f"{name} has no statistic {found[1]}. It has {listed(usual, most=40)}.")

    def _rounded(self, name: str, number: _Number, rounding: re.Match[str] | None) -> str:
        result = number.result
        if number.printed is not None:
            if rounding:
                raise Refusal(f"{name} prints this number as {number.printed}. Remove {rounding[0]}.")
            return number.printed
        if number.table and number.table.printed is None:
            raise Refusal("An earlier release built the report, which gives only exhibits. Build it again.")
        chapter = self.exhibits[name][0].chapter.name
        for other, [first, *_] in self.exhibits.items():
            same = self._numbers(other).get(_plain(result.statistic), {}).get(number.row)
            if same and same.printed is not None and first.chapter.name == chapter:
                raise Refusal(f"{name} does not print {result.statistic}, but {other} does. Name that table.")
        if not rounding:
            value = "empty" if result.value is None else f"{result.value:.6g}"
            raise Refusal(
                f"No table prints this {result.statistic}, which is {value} in results.csv. Say how to round it: "
                'end the mark with "; 2 decimals", or for a fraction with "; percent, 1 decimal".'
            )
        if rounding[1] and _IN_PERCENT.fullmatch(result.statistic):
            raise Refusal(f"{result.statistic} is in percent already. Remove the word percent.")
        if result.value is None:
            return "NE"
        if rounding[1]:
            return percent(result.value, int(rounding[2]))
        return fixed(result.value, int(rounding[2]))


def braced(mark: str) -> str:
    return "{{" + mark + "}}"


def _limits(statistic: str) -> tuple[str, str]:
    """The statistics that hold its interval. Those of `sample_median` are the samples' percentiles."""
    stem = statistic.replace("sample_median", "sample")
    return f"{stem}_lower", f"{stem}_upper"


def _spellings(word: str, known: Collection[str]) -> list[str]:
    """The word if it is known, or else those known words that differ from it only in letter case."""
    if word in known:
        return [word]
    return [each for each in known if each.casefold() == word.casefold()]


def _name(mark: str) -> str:
    return _plain(mark.partition(":")[0]).casefold()


@cache
def _plain(text: str) -> str:
    """The text without what Word changes as one types, and without the signs that marks are made of."""
    words = unicodedata.normalize("NFC", text).translate(_AUTOCORRECTED).replace("=", " = ").split()
    return " ".join(words)


def _keys(result: Result) -> dict[str, str]:
    """A result's keys that have a value, as a mark spells them."""
    keys = {}
    for key in _KEYS:
        value = getattr(result, key)
        if isinstance(value, int | float):
            keys[key] = number_text(value)
        elif value:
            keys[key] = " ".join(value.translate(str.maketrans(";{}", ",()")).split())
    return keys


@cache
def _terms(result: Result) -> dict[str, set[str]]:
    """Each term that is true of a result, with the keys that it names."""
    keys = _keys(result)
    terms: dict[str, set[str]] = {}
    for key, value in [("analysis", result.analysis), *keys.items()]:
        spellings = [f"{key} {value}", f"{key} = {value}"]
        if key in _BARE:
            spellings.append(value)
        for term in spellings:
            terms.setdefault(_plain(term), set()).add(key)
    for key in ("variable", "subgroup"):
        if key in keys and "level" in keys:
            terms[_plain(f"{keys[key]} = {keys['level']}")] = {key, "level"}
    return terms


def _mark(name: str, first: str, number: _Number, others: Collection[_Number]) -> str:
    """The mark that names every key, and so cannot come to mean another number."""
    result, keys = number.result, _keys(number.result)
    terms = {key: f"{key} {value}" for key, value in keys.items()}
    for key, value in keys.items():
        if key in _BARE and value[0].isalpha() and not _ROUNDING.fullmatch(value):
            terms[key] = value
    if result.analysis == "own":  # a user's rows are known by their labels, or else by their places
        del terms["subgroup"]
        if result.level and [other.result.level for other in others].count(result.level) == 1:
            del terms["bin"]
    elif _is_pooled(result):
        del terms["subgroup"], terms["level"]
    elif "subgroup" in keys and "level" in keys:
        del terms["subgroup"]
        terms["level"] = f"{keys['subgroup']} = {keys['level']}"
    if any(other.result.analysis != result.analysis for other in others):
        first += f"; analysis {result.analysis}"
    return "; ".join([f"{name}: {first}", *terms.values()])


def _is_pooled(result: Result) -> bool:
    return (result.subgroup, result.level) == ("Overall", "All")


def _only(numbers: list[_Number], terms: list[str], name: str, first: str) -> _Number:
    """The one number that the terms are true of. A level must be named; without one, all records pooled are meant."""
    spelt: list[str] = []
    for term in terms:
        known = dict.fromkeys(chain.from_iterable(_terms(number.result) for number in numbers))
        alike = set(_spellings(term, known))
        if not alike:
            close = nearest(term, known)
            remedy = f"Did you mean {close}?" if close else _choices(numbers, name, first)
            raise Refusal(f"{name} has no such number for {'; '.join([*spelt, term])}. {remedy}")
        numbers = [number for number in numbers if alike & _terms(number.result).keys()]
        spelt += sorted(alike)

    def is_named(result: Result) -> bool:
        return any("level" in _terms(result).get(term, ()) for term in spelt)

    meant = [number for number in numbers if is_named(number.result)]
    if not meant:
        meant = [number for number in numbers if not number.result.level or _is_pooled(number.result)]
    if len(meant) != 1:
        raise Refusal(f"This does not say which number is meant. {_choices(meant or numbers, name, first)}")
    return meant[0]


def _row_terms(result: Result) -> tuple[str, ...]:
    """The terms that a row's label stands for: the result's group, or all its keys if it is of no group."""
    keys = _keys(result)
    named = [key for key in keys if key in _OF_A_GROUP] or keys
    return tuple(_plain(f"{key} {keys[key]}") for key in named)


def _require_label(result: Result, terms: list[str]) -> None:
    """Refuse THETA1 without its label, as it is another parameter once the model's code is reordered."""
    is_numbered = re.match("THETA|OMEGA|SIGMA", result.parameter or "")
    if is_numbered and result.variable not in (None, "", result.parameter):
        labels = {term.casefold() for term, keys in _terms(result).items() if "variable" in keys}
        if labels.isdisjoint(term.casefold() for term in terms):
            label = _keys(result)["variable"]
            raise Refusal(f"{result.parameter} may be another in the next run. Add its label: {label}.")


def _choices(numbers: list[_Number], name: str, first: str) -> str:
    marks = (braced(_mark(name, first, number, numbers)) for number in numbers)
    return f"Write {listed(marks, 'or', most=4)}."


def _with_heading(interval: str, table: Table | None) -> str:
    """The interval after `95% CI`, if that heads its column. Not every interval is a confidence interval."""
    if table is None:
        return interval
    headers = {
        column.header
        for row in table.rows
        for column, cell in zip(table.columns, row.cells, strict=False)
        if cell == interval and column.header.endswith("% CI")
    }
    if len(headers) != 1:
        return interval
    return f"{headers.pop()} {interval}"
