"""Read the numbers and words with which a column marks samples beyond a quantification limit."""

import re
from dataclasses import dataclass

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Mask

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
    meanings = _meanings(table, name, [_IN_A_RESULT, _IN_A_FLAG])
    numbers = np.nan_to_num(table.column(name).parsed[0])
    unclear = (numbers != np.round(numbers)) | (numbers < -1)
    below, above = (meanings == _BELOW) | (numbers > 0), (meanings == _ABOVE) | (numbers == -1)
    if vocabulary.UPPER_LIMIT_FLAG.matches(name):
        below, above = np.zeros_like(below), below | above
    return Flags(below & ~unclear, above & ~unclear, unclear | (meanings == _UNKNOWN))


def holds_lower_limit(table: Dataset, name: str, observation: str, observed: Mask) -> bool:
    """Whether a column that is named like a flag holds the limit itself: every observation is above its value."""
    limits, values = (table.column(column).parsed[0][observed] for column in (name, observation))
    return bool(limits.size and ((limits > 0) & (values >= limits)).all() and (limits != 1).any())


def words_in_results(table: Dataset, name: str) -> Flags:
    """A column of results. Its numbers are measurements, and words that name no limit are left alone."""
    meanings = _meanings(
        table, name, [_IN_A_CATEGORY if vocabulary.RESULT_CATEGORY.matches(name) else _IN_A_RESULT]
    )
    return Flags(meanings == _BELOW, meanings == _ABOVE, np.zeros(len(table), dtype=bool))


def _meanings(table: Dataset, name: str, dictionaries: list[dict[int, str]]) -> np.ndarray:
    """What each cell that holds text says. Other cells count as measured."""

    def meaning(word: str) -> int:
        entries = (entry for dictionary in dictionaries for entry in dictionary.items())
        return next((code for code, words in entries if re.fullmatch(words, word, re.IGNORECASE)), _UNKNOWN)

    column, meanings = table.column(name), np.full(len(table), _MEASURED, dtype=np.int8)
    if (rows := np.flatnonzero(column.parsed[1])).size:
        words = column.take(rows).spellings
        meanings[rows] = np.array([*map(meaning, words.values), _MEASURED])[words.codes]
    return meanings
