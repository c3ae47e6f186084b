"""What a file's columns seem to be, by their names and values."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pmxreport.data.table import Labels, Table
from pmxreport.faults import listed

SUBJECT = ("id", "usubjid", "subjid", "subject", "subject_?id", "patient(_?id)?", "pat_?id")
TIME = ("time", "tafd", "afrlt", "tad")
OBSERVATION = ("dv", "y\\d*", "conc(entration)?", "obs(erved|ervation)?", "aval")
PREDICTION = ("pred", "poppred", "c?ipred?i?", "ind(iv)?pred_?mode")
ENDPOINT = ("dvid", "ytype", "cmt")
BLQ = ("blq", "bql", "cens", "censored")
STATUS = ("status", "event", "cnsr", "death", "dead", "died", "outcome", "cens(or(ed)?)?")
FOLLOW_UP = ("time", "aval", "futime", "(event|surv|obs|fu|follow_?up)_?time", "(day|week|month|year)s")
_NO_COVARIATE = re.compile(
    r"mdv|evid|amt|rate|ss|ii|addl|cmt|dvid|row|num|lloq|window|horizon|landmark|.*res\d*|.*pred.*|npde?|eta?\W?\d+\W?|a\d+|c",
    re.IGNORECASE,
)
MOST_CATEGORIES = 8


@dataclass(frozen=True)
class Survey:
    path: Path
    table: Table

    @cached_property
    def values(self) -> dict[str, Labels]:
        return {name: column.labels for name, column in self.table.columns.items()}

    def all(self, patterns: tuple[str, ...]) -> list[str]:
        """The columns whose names match, in the order of the patterns."""
        found = (name for each in patterns for name in self.values if re.fullmatch(each, name, re.IGNORECASE))
        return list(dict.fromkeys(found))

    def first(self, patterns: tuple[str, ...]) -> str | None:
        return next(iter(self.all(patterns)), None)

    def probabilities(self) -> list[str]:
        """The columns whose values lie in [0, 1] and are not just 0 and 1."""
        return [
            name
            for name, labels in self.values.items()
            if labels.numeric
            and ((labels.values >= 0) & (labels.values <= 1)).all()
            and (labels.values % 1).any()
        ]

    def varies_among_observations(self, name: str) -> bool:
        """Judged by MDV, EVID and AMT alone: the build applies the full rules."""
        marks = [self.values[mark] for mark in self.all(("mdv", "evid", "amt")) if self.values[mark].numeric]
        observed = np.ones(len(self.table), dtype=bool)
        for mark in marks:
            observed &= np.append(mark.values, 0)[mark.codes] == 0
        return len(self.values[name].take(observed).present()) > 1

    def covariates(self, used: set[str | None]) -> list[str]:
        """The columns that could make subgroups: categories first."""
        names = [
            name
            for name, labels in self.values.items()
            if name not in used
            and not _NO_COVARIATE.fullmatch(name)
            and len(labels.values) > 1
            and (labels.numeric or self.is_category(name))
        ]
        return sorted(names, key=lambda name: not self.is_category(name))

    def is_category(self, name: str) -> bool:
        return len(self.values[name].values) <= MOST_CATEGORIES

    def describe(self, name: str) -> str:
        """A column's values, or their range, on one line."""
        labels = self.values[name]
        if self.is_category(name) or not labels.numeric:
            return " ".join(listed(map(labels.text, range(len(labels.values))), most=MOST_CATEGORIES).split())
        return f"{labels.values[0]:g} to {labels.values[-1]:g}"
