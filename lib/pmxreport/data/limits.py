"""Which samples lie beyond a quantification limit. Such a sample is counted, but its value is no measurement."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pmxreport import vocabulary
from pmxreport.data.cells import combined
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.data.join import common_codes
from pmxreport.data.observations import RecordKinds, doses, nonmem_residuals, without_residuals
from pmxreport.data.where import columns_in, filtered, with_derived
from pmxreport.params.measured import Measured
from pmxreport.wording import counted, listed, number_text

SAME = 1e-4  # relative: NONMEM's tables round a limit to five digits
FEWEST_IN_A_PILE, NEIGHBOURS = 5, 5
TIMES_AS_MANY = 3
"""A pile has at least this many times the records of any of its neighbours."""
_MEASURED, _BELOW, _ABOVE, _UNKNOWN = range(4)
_IN_A_RESULT = {
    _MEASURED: r"(no[nt]?[ _-]|[>≥]=? ?)(b?l?loq|blq|bql)",
    _BELOW: r"[<≤].*|(blq|bql|bll?oq|bllq|l?loq|below)\b.*",
    _ABOVE: r"[>≥].*|(alq|aql|au?loq|uloq|above)\b.*",
}
_IN_A_CATEGORY = {
    _MEASURED: _IN_A_RESULT[_MEASURED],
    _BELOW: r"([<≤]=? ?)?(blq|bql|bll?oq|bllq|l?loq)\b.*|below.*(limit|loq|quantif).*",
    _ABOVE: r"([>≥]=? ?)?(alq|aql|au?loq|uloq)\b.*|above (the )?(upper|uloq).*",
}
_IN_A_FLAG = {
    _MEASURED: r"n|no|none|f|false|(un|not )censored|observed|measured",
    _BELOW: r"y|yes|t|true|cens|censored|left.*",
    _ABOVE: r"right.*",
}


@dataclass(frozen=True)
class Flags:
    """Which records a column marks as beyond a quantification limit."""

    below: Mask
    above: Mask
    unknown: Mask
    """The cells that hold something else than a flag."""

    @property
    def beyond(self) -> Mask:
        return self.below | self.above


def flags_of(table: Dataset, name: str) -> Flags:
    """A column of flags, or of results in which some values are words such as `<1.5`.

    Among flags, a positive number is below the lower limit, and -1 above the upper one, as in Monolix and nlmixr2.
    """
    if vocabulary.RESULT_TEXT.matches(name):
        return words_in_results(table, name)
    meanings = _meanings(table, name, _IN_A_RESULT, _IN_A_FLAG)
    numbers = np.nan_to_num(table.column(name).numbers)
    unclear = (numbers != np.round(numbers)) | (numbers < -1)
    below, above = (meanings == _BELOW) | (numbers > 0), (meanings == _ABOVE) | (numbers == -1)
    if vocabulary.UPPER_LIMIT_FLAG.matches(name):
        below, above = np.zeros_like(below), below | above
    return Flags(below & ~unclear, above & ~unclear, unclear | (meanings == _UNKNOWN))


def holds_lower_limit(table: Dataset, name: str, observation: str, observed: Mask) -> bool:
    """Whether a column that is named like a flag holds the limit itself: every observation is above its value."""
    limits, values = (table.column(column).numbers[observed] for column in (name, observation))
    return bool(limits.size and ((limits > 0) & (values >= limits)).all() and (limits != 1).any())


def words_in_results(table: Dataset, name: str) -> Flags:
    """A column of results. Its numbers are measurements, and words that name no limit are left alone."""
    dictionary = _IN_A_CATEGORY if vocabulary.RESULT_CATEGORY.matches(name) else _IN_A_RESULT
    meanings = _meanings(table, name, dictionary)
    return Flags(meanings == _BELOW, meanings == _ABOVE, np.zeros(len(table), dtype=bool))


def _meanings(table: Dataset, name: str, *dictionaries: dict[int, str]) -> np.ndarray:
    """What each cell that holds text says. Other cells count as measured."""

    def meaning(word: str) -> int:
        entries = (entry for dictionary in dictionaries for entry in dictionary.items())
        return next((code for code, words in entries if re.fullmatch(words, word, re.IGNORECASE)), _UNKNOWN)

    column, meanings = table.column(name), np.full(len(table), _MEASURED, dtype=np.int8)
    if (rows := np.flatnonzero(column.parsed[1])).size:
        words = column.take(rows).spellings
        meanings[rows] = words.spread(map(meaning, words.values), _MEASURED)
    return meanings


@dataclass
class Beyond:
    """The records beyond one limit, and the rules that found them, in words."""

    records: Mask
    rules: list[str]

    def add(self, records: Mask, rule: str, stated: bool = False) -> None:
        """A rule that the parameters do not state is named only if it adds a record."""
        if stated or (records & ~self.records).any():
            self.rules.append(rule)
        self.records = self.records | records

    @property
    def rule(self) -> str | None:
        return listed(self.rules, "or") or None


class Censoring:
    """The records of a table that are `below` the lower limit, and `above` the upper one.

    They are sought among the observations and the other records that are no doses, since a fit that leaves them
    out codes them as no observations. Results in words, such as `<1.5`, are emptied in the table.
    The rows that a run ignored may lack a column of limits, such as a derived one. Their flags still count.
    """

    def __init__(self, table: Dataset, params: Measured, kinds: RecordKinds) -> None:
        self.table, self.params, self.kinds = table, params, kinds
        self._candidates = kinds.observed | kinds.unfitted
        self.below, self.above = (Beyond(np.zeros(len(table), dtype=bool), []) for _ in range(2))
        self.flags = {name: flags_of(table, name) for name in self._flag_columns()}
        if isinstance(params.blq, str):
            self._add_flags(params.blq, self.flags[params.blq], self._candidates, stated=True)
        sought = params.blq is not False and not params.discrete
        if sought:
            self._add_words()
        self.values = table.column(params.observation).numbers
        self._add_limit(self.below, params.lloq, 1)
        self._add_limit(self.above, params.uloq, -1)
        if sought:
            # A flag that nobody named is followed where no value would be evaluated in any case.
            valueless = kinds.unfitted | (kinds.observed & np.isnan(self.values))
            for name, flags in self.flags.items():
                followed = self._candidates if vocabulary.UPPER_LIMIT_FLAG.matches(name) else valueless
                self._add_flags(name, flags, followed)
        self.below.records &= ~self.above.records

    @property
    def censored(self) -> Mask:
        return self.below.records | self.above.records

    def _flag_columns(self) -> list[str]:
        table, params = self.table, self.params
        if params.discrete:
            return []
        upper = table.present(vocabulary.UPPER_LIMIT_FLAG)
        if isinstance(params.blq, str):
            return [params.blq, *upper]
        flags = [
            name
            for name in table.present(vocabulary.LIMIT_FLAG)
            if name != table.find(str(params.lloq))
            and not holds_lower_limit(table, name, params.observation, self.kinds.observed)
        ]
        return [*flags, *table.present(vocabulary.RESULT_TEXT), *upper]

    def _add_flags(self, name: str, flags: Flags, among: Mask, stated: bool = False) -> None:
        if not self.table.column(name).numeric or vocabulary.RESULT_TEXT.matches(name):
            low = high = f"flagged in {name}"
        elif flags.above.any() and not vocabulary.UPPER_LIMIT_FLAG.matches(name):
            low, high = f"{name} above 0", f"{name} is −1"
        else:
            low = high = f"{name} not 0"
        self.below.add(flags.below & among, low, stated)
        self.above.add(flags.above & among, high)

    def _add_words(self) -> None:
        name = self.table.resolve(self.params.observation)
        words = words_in_results(self.table, name)
        if words.beyond.any():
            self.below.add(words.below & self._candidates, f"so written in {name}")
            self.above.add(words.above & self._candidates, f"so written in {name}")
            self.table.columns[name] = self.table.column(name).emptied(words.beyond)

    def _add_limit(self, beyond: Beyond, limit: float | str | None, side: int) -> None:
        """`side` is 1 for the lower limit and -1 for the upper one, which is the lower one of the negatives."""
        if limit is None or (isinstance(limit, str) and not self.table.has(limit)):
            return
        kinds, name = self.kinds, self.params.observation
        if isinstance(limit, str):
            limits, shown = self.table.column(limit).numbers, limit
        else:
            limits, shown = np.full(len(self.table), limit), number_text(limit)
        values, limits = side * self.values, side * limits
        # Another record's value is a sample's only if it is not 0, and cannot be a dose's leftover.
        sampled = kinds.unfitted & (self.values != 0) & (kinds.doses_known | (self.values > 0))
        at_limit = np.abs(values - limits) <= SAME * np.abs(limits)
        rule = f"{name} {'below' if side > 0 else 'above'} {shown}"
        beyond.add((values < limits) & (kinds.observed | sampled), rule, stated=True)
        if self.params.blq is None:
            unfitted = without_residuals(self.table, nonmem_residuals(self.table, self.params))
            set_to_it = at_limit & (sampled | (kinds.observed & unfitted))
            for value in np.unique(limits[at_limit & kinds.observed]):
                alike = kinds.observed & (limits == value)
                if is_pile(int((alike & at_limit).sum()), values[alike & ~at_limit & (values > value)]):
                    set_to_it |= alike & at_limit
            beyond.add(set_to_it, "set to that limit")


def is_pile(records: int, beyond: Floats, fewest: int = FEWEST_IN_A_PILE) -> bool:
    """Whether so many equal values stand out from the next ones, which are the lowest of `beyond`.

    Rounding makes ties too, but about as many at each value.

    >>> is_pile(6, np.array([1.3, 1.4, 1.7])), is_pile(6, np.array([0.2, 0.2, 0.2, 0.3]))
    (True, False)
    """
    if records < fewest or not beyond.size:
        return False
    return bool(records >= TIMES_AS_MANY * np.unique(beyond, return_counts=True)[1][:NEIGHBOURS].max())


def ignored_below_limit(
    table: Dataset, unjoined: Dataset, params: Measured, records: Mask, where: str | None
) -> tuple[Ints, Ints]:
    """The `unjoined` rows of a data set that are samples below the limit, which a run ignored.

    They count if they are of the table's subjects and of the endpoint of its `records`, and pass `where`. Where
    the data set lacks what that filter needs, they must be of a subject who has one of the `records`.
    With them comes, for each, the position among those records of one that is of its subject, or −1.
    """
    flag = [params.blq] if isinstance(params.blq, str) else []
    if not unjoined.has(params.observation, *params.subject_columns, *flag):
        return np.arange(0), np.arange(0)
    samples = ~doses(unjoined)
    kinds = RecordKinds(np.zeros_like(samples), "", samples, doses_known=not samples.all())
    below = Censoring(unjoined, params, kinds).below.records
    needed = params.sources(*columns_in(where))
    can_filter = unjoined.has(*(name for name in needed if not params.formula_of(name)))
    if can_filter and below.any():
        below &= filtered(with_derived(unjoined, params, only=needed), where, params.origin, below)
    alike = dict.fromkeys(params.subject_columns, np.ones_like(records) if can_filter else records)
    outcomes = [params.endpoint, *table.present([*vocabulary.ENDPOINT, *vocabulary.SPECIMEN])]
    alike |= {name: records for name in outcomes if name and unjoined.has(name)}
    codes = {name: common_codes(table.column(name), unjoined.column(name)) for name in alike}
    for name, among in alike.items():
        ours, theirs = np.split(codes[name], [len(table)])
        below &= np.isin(theirs, ours[among])
    everyone = np.zeros(len(table) + len(unjoined), dtype=np.intp)  # without a subject, all are of one
    subjects = combined(everyone, *(codes[name] for name in params.subject_columns))
    position = np.full(subjects.max() + 1, -1)
    position[subjects[: len(table)][records]] = np.arange(records.sum())
    return np.flatnonzero(below), position[subjects[len(table) :][below]]


def with_ignored_samples(table: Dataset, ignored: Dataset, params: Measured) -> Dataset:
    """A run's records with the samples below the limit that it ignored, each in its place in the data set.

    A predictive check and the screen need them. They have no value in the columns that the run computed.
    """
    rows, _ = ignored_below_limit(table, ignored, params, ~doses(table), None)
    if not rows.size:
        return table
    lines = [part.column(params.observation).lines for part in (table, ignored)]
    order = np.argsort(np.concatenate([lines[0], lines[1][rows]]))
    columns, blank = {}, []
    for name, column in table.columns.items():
        other = ignored.columns.get(name)
        if other and other.where == column.where and column.written:
            other = other.take(rows)
            both = pa.concat_arrays([column.cells, other.cells]), np.concatenate([column.lines, other.lines])
            columns[name] = replace(column, cells=both[0], lines=both[1]).take(order)
        else:
            columns[name] = column.take(np.where(order < len(table), order, -1))
            blank.append(name)
    left_out = {"other filters": sum((table.left_out or {}).values()) - rows.size}
    samples = counted(rows.size, "sample")
    table.remark(f"The records read include {samples} below the limit that the run ignored.")
    table = replace(table, columns=columns, records=order.size, left_out=left_out)
    return replace(table, restored=rows.size, blank_in_restored=tuple(blank))
