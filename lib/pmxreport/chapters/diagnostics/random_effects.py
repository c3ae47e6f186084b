"""The subjects' random effects: one estimate of each for every subject whose samples the model was fitted to."""

import re
from functools import cached_property

import numpy as np

from pmxreport import vocabulary
from pmxreport.chapters.diagnostics.params import MOST_ETAS, Diagnostics
from pmxreport.data.cells import has_fractions
from pmxreport.data.dataset import Dataset
from pmxreport.data.measurements import Measurements
from pmxreport.faults import Refusal
from pmxreport.results.groups import AnyResult, GroupResult
from pmxreport.stats.shrinkage import shrinkage
from pmxreport.stats.values import Floats, Ints, Mask
from pmxreport.wording import capitalised


def effect_name(params: Diagnostics, column: str) -> str:
    """A random effect in words: as `names` has it, or else from its column, such as `ETA2` or `eta_V_mode`."""
    if (name := params.name_of(column)) != column:
        return capitalised(name)
    found = re.fullmatch(r"(?i)eta?(\d+)|eta\((\d+)\)|eta[._]?([a-z]\w*?)(?:_mode|_mean|_saem)?", column)
    return column if not found else f"Random effect {f'on {found[3]}' if found[3] else found[1] or found[2]}"


class RandomEffects:
    """Each subject's estimate of each random effect, and their shrinkage."""

    def __init__(self, params: Diagnostics, data: Measurements, table: Dataset) -> None:
        self.params, self.data, self.table = params, data, table

    @cached_property
    def _subjects(self) -> Ints:
        """The subject of each of the table's rows that is an observation, and -1 for others.

        One beyond a limit counts if the fit used it, as under M3, even where its subject has no other.
        """
        subjects = np.full(len(self.table), -1)
        for endpoint in self.data.endpoints:
            if endpoint.subjects is not None:
                fitted = self.data.observed[endpoint.rows] & endpoint.censored
                used = fitted | endpoint.evaluated(self.params.observation)
                subjects[endpoint.rows[used]] = endpoint.subjects[used]
        return subjects

    @cached_property
    def observations(self) -> Mask:
        return self._subjects >= 0

    @cached_property
    def first(self) -> Ints:
        """The row of each subject's first observation, in the order of the subjects' codes."""
        rows = np.flatnonzero(self.observations)
        return rows[np.unique(self._subjects[rows], return_index=True)[1]]

    def changes(self, values: Floats | Ints) -> Mask:
        """The observations whose value is not that of their subject's first."""
        first = np.zeros(self._subjects.max() + 1, dtype=np.intp)
        first[self._subjects[self.first]] = self.first
        theirs = values[first[self._subjects]]
        return self.observations & (values != theirs) & ~(np.isnan(values) & np.isnan(theirs))

    @cached_property
    def values(self) -> dict[str, Floats]:
        """For each effect, a value for each entry of `first`; NaN where a subject has none."""
        table, names = self.table, list(self.params.etas or ())
        if self.params.subject and self.params.etas is None and not self.params.forecast:
            names = list(filter(self._is_effect, vocabulary.random_effects(table.columns)))
        if len(names) > MOST_ETAS:
            raise Refusal(
                f"{table.name}: it has {len(names):,} random effects, and a chapter may show {MOST_ETAS}.",
                "List those to show under etas.",
            )
        for name in self.params.etas or ():
            table.refuse(
                name,
                self.changes(table.numbers(name, self.observations)),
                "{} differs from the subject's first value, and a random effect has one value for each subject",
                "Remove it from etas. An effect between occasions needs a column for each occasion.",
            )
        return {name: table.column(name).parsed[0][self.first] for name in names}

    def _is_effect(self, name: str) -> bool:
        """Whether a column has numbers, one for each subject, that are neither all 0 nor a covariate's codes."""
        values, is_text = self.table.column(name).parsed
        usable = not is_text[self.observations].any() and has_fractions(values[self.first])
        return bool(usable and not self.changes(values).any())

    @cached_property
    def rows(self) -> list[AnyResult]:
        """The spread and the shrinkage of each effect."""
        variances = self.params.etas if isinstance(self.params.etas, dict) else {}
        return [
            GroupResult(
                shrinkage(values[np.isfinite(values)], variances.get(name)),
                keys={"analysis": "shrinkage", "prediction": name},
            )
            for name, values in self.values.items()
        ]
