"""The options of `$DATA` by which NONMEM leaves out records."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from pmxreport.data.cells import Cells, Mask, as_array
from pmxreport.data.runs.files import number
from pmxreport.faults import Refusal

_OPTION = re.compile(r"""(?i)(?<![\w.])(IGN|ACC)[A-Z]*\s*=?\s*(?:\(([^()]*)\)|["'](.)["']|(\S))""")
_CONDITION = re.compile(r"""(?i)\s*(\w+)\s*(\.[A-Z]{2,3}\.|[=/<>]=?|\s)\s*("[^"]*"|'[^']*'|[^\s"']+)\s*""")
_SYMBOLS = {"": "EQ", "=": "EQ", "==": "EQ", "/=": "NE", ">": "GT", ">=": "GE", "<": "LT", "<=": "LE"}
_OF_NUMBERS: dict[str, Callable[[Any, Any], Any]] = {
    **{"EQN": operator.eq, "NEN": operator.ne},
    **{"GT": operator.gt, "GE": operator.ge, "LT": operator.lt, "LE": operator.le},
}


@dataclass(frozen=True)
class Condition:
    """One entry of an IGNORE or ACCEPT list, such as `DOSE.LT.30`."""

    text: str
    column: str
    comparison: str
    value: str

    def holds(self, cells: Cells) -> Mask:
        """EQ and NE compare text, so that 1.0 is not 1. The others take a missing value as 0."""
        if self.comparison in _OF_NUMBERS:
            return np.asarray(
                _OF_NUMBERS[self.comparison](np.nan_to_num(cells.parsed[0]), number(self.value))
            )
        return as_array(pc.equal(cells.cells, self.value)) == (self.comparison == "EQ")


@dataclass(frozen=True)
class Filters:
    """The lines that are comments, the records to ignore, and those to accept."""

    comment: str
    ignore: list[Condition]
    accept: list[Condition]

    @property
    def comment_pattern(self) -> str:
        return r"^[ \t]*[A-Za-z@#]" if self.comment == "@" else f"^{re.escape(self.comment)}"


def filters_of(options: str, listing: str) -> Filters:
    comment, lists = "#", dict[str, list[Condition]](IGN=[], ACC=[])
    for kind, conditions, quoted, bare in _OPTION.findall(options):
        comment = quoted or bare or comment
        for text in filter(str.strip, re.split(r"(?i),|\.OR\.", conditions)):
            found = _CONDITION.fullmatch(text)
            comparison = found and _SYMBOLS.get(found[2].strip(), found[2].strip(".").upper())
            if not found or comparison not in ("EQ", "NE", *_OF_NUMBERS) or ".AND." in text.upper():
                raise Refusal(
                    f'{listing}: the condition "{text.strip()}" of $DATA is not understood.',
                    "Name the run's table as data, in place of run, and join the others.",
                )
            condition = Condition(" ".join(text.split()), found[1], str(comparison), found[3].strip("\"'"))
            lists[kind.upper()].append(condition)
    return Filters(comment, lists["IGN"], lists["ACC"])
