"""The subjects' random effects: one estimate of each for every subject who has an evaluated record."""

import re
from functools import cached_property

import numpy as np

from pmxreport.data.measurements import Measurements
from pmxreport.params.diagnostics import MOST_ETAS, Diagnostics
from pmxreport.stats.shrinkage import shrinkage
from pmxreport.stats.values import Floats, Ints, Mask, Statistics

USUAL = re.compile(r"eta?\d+|eta[(._].+", re.IGNORECASE)


class Etas:
    def __init__(self, params: Diagnostics, data: Measurements) -> None:
        self.params, self.data, self.table = params, data, data.table

    @cached_property
    def _subjects(self) -> Ints:
        """The subject of each of the table's rows that is evaluated for some prediction, and -1 for others."""
        subjects = np.full(len(self.table), -1)
        for endpoint in self.data.endpoints:
            for prediction in self.params.predictions if endpoint.subjects is not None else ():
                used = endpoint.evaluated(self.params.observation, prediction)
                subjects[endpoint.rows[used]] = np.asarray(endpoint.subjects)[used]
        return subjects

    @cached_property
    def evaluated(self) -> Mask:
        return self._subjects >= 0

    @cached_property
    def first(self) -> Ints:
        """The row of each subject's first evaluated record, in the order of the subjects' codes."""
        rows = np.flatnonzero(self.evaluated)
        return rows[np.unique(self._subjects[rows], return_index=True)[1]]

    def changes(self, values: Floats | Ints) -> Mask:
        """The evaluated rows whose value is not that of their subject's first."""
        first = np.zeros(self._subjects.max() + 1, dtype=np.intp)
        first[self._subjects[self.first]] = self.first
        theirs = values[first[self._subjects]]
        return self.evaluated & (values != theirs) & ~(np.isnan(values) & np.isnan(theirs))

    @cached_property
    def values(self) -> dict[str, Floats]:
        """For each effect, a value for each entry of `first`; NaN where a subject has none."""
        if not self.params.subject:
            return {}
        if self.params.etas is None:
            names = [name for name in self.table.columns if USUAL.fullmatch(name) and self._is_effect(name)]
            return {name: self.table.column(name).parsed[0][self.first] for name in names[:MOST_ETAS]}
        found = {}
        for name in self.params.etas:
            values = self.table.numbers(name, self.evaluated)
            self.table.refuse(
                name,
                self.changes(values),
                "{} differs from the subject's first value, and a random effect has one value for each subject",
                "Remove it from etas. An effect between occasions needs a column for each occasion.",
            )
            found[name] = values[self.first]
        return found

    def _is_effect(self, name: str) -> bool:
        """Numbers, one for each subject, and not fixed to 0."""
        values, text = self.table.column(name).parsed
        usable = not text[self.evaluated].any() and np.nan_to_num(values[self.first]).any()
        return bool(usable and not self.changes(values).any())

    @cached_property
    def rows(self) -> dict[str, Statistics]:
        variances = self.params.etas if isinstance(self.params.etas, dict) else {}
        return {
            name: shrinkage(values[np.isfinite(values)], variances.get(name))
            for name, values in self.values.items()
        }
