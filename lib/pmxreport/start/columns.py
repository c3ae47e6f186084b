"""What a file's columns seem to be, by their names and values."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from pmxreport.data.table import Labels, Table
from pmxreport.faults import listed

SUBJECT = ("id", "usubjid", "subjid", "subject", "subject_?id", "patient(_?id)?", "pat_?id")
TIME = ("time", "xsim", "tafd", "afrlt", "tad")
OBSERVATION = ("dv", "ysim", "y\\d*", "conc(entration)?", "obs(erved|ervation)?", "aval")
POPULATION = ("pred", "poppred")
PREDICTION = (*POPULATION, "c?ipred?i?", "ind(iv)?pred_?mode")
ROW = ("num", "row", "ref")
ENDPOINT = ("dvid", "ytype", "cmt")
BLQ = ("blq", "bql", "cens", "censored")
STATUS = ("status", "event", "cnsr", "death", "dead", "died", "outcome", "cens(or(ed)?)?")
FOLLOW_UP = ("time", "aval", "futime", "(event|surv|obs|fu|follow_?up)_?time", "(day|week|month|year)s")
_NO_COVARIATE = re.compile(
    r"mdv|evid|amt|rate|ss|ii|addl|cmt|dvid|row|num|lloq|window|horizon|landmark|.*res\d*|.*pred.*|npde?|eta?\W?\d+\W?|eta_.*|a\d+|c",
    re.IGNORECASE,
)
MOST_CATEGORIES = 8


@dataclass(frozen=True, eq=False)
class Survey:
    path: Path
    table: Table
    take: tuple[str, ...] = ()
    """The only columns that a join brings, if not all."""

    @cached_property
    def values(self) -> dict[str, Labels]:
        return {
            name: column.labels
            for name, column in self.table.columns.items()
            if name in (self.take or [name])
        }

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

    @cached_property
    def observed(self) -> np.ndarray:
        """Which records are observations, judged by MDV, EVID and AMT alone: the build applies the full rules."""
        marks = [self.values[mark] for mark in self.all(("mdv", "evid", "amt")) if self.values[mark].numeric]
        observed = np.ones(len(self.table), dtype=bool)
        for mark in marks:
            observed &= np.append(mark.values, 0)[mark.codes] == 0
        return observed

    def varies_among_observations(self, name: str) -> bool:
        return len(self.values[name].take(self.observed).present()) > 1

    def joined_to(self, main: "Survey") -> "Survey":
        """Monolix's predictions are of one endpoint and have no row number, so they take subjects' constants.

        A flag of censoring is kept, so that the build asks for a finer key rather than ignore it.
        """
        subject = self.first(SUBJECT)
        if (
            not (subject and main.first(("poppred",)))
            or self.is_key(subject)
            or len(self.table) == len(main.table)
        ):
            return self
        ids = self.values[subject].codes
        _, first, whose = np.unique(ids, return_index=True, return_inverse=True)
        constant = [
            name for name, each in self.values.items() if (each.codes == each.codes[first][whose]).all()
        ]
        take = [name for name in dict.fromkeys(constant + self.all(BLQ)) if not main.table.find(name)]
        return replace(self, take=tuple(take))

    def is_key(self, name: str) -> bool:
        return len(self.values[name].values) == len(self.table)

    @property
    def observation(self) -> str | None:
        """Monolix names it as the user did, and puts it just before the population predictions."""
        monolix = (name for name, after in pairwise(self.values) if after.startswith("popPred"))
        return self.first(OBSERVATION) or next((name for name in monolix if name not in self.all(TIME)), None)

    def simulates(self, data: "Survey") -> bool:
        """Whether this is replicates of the data's records, or of its observations, with values of their own."""
        if not (data.observation or data.first(PREDICTION)) or self.first(("landmark", "horizon")):
            return False

        def repeats(name: str, size: int) -> bool:
            codes = self.values[name].codes.reshape(-1, size)
            return bool((codes == codes[0]).all())

        subject = self.first(SUBJECT)
        return any(
            0 < size < len(self.table)
            and len(self.table) % size == 0
            and (repeats(subject, size) if subject else self.table.blocks > 1)
            and not (self.observation and repeats(self.observation, size))
            for size in (len(data.table), int(data.observed.sum()))
        )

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
