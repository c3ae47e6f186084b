"""The chapter's numbers: each endpoint's visual predictive checks, NPDE, and errors beside the simulations'."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from pmxreport.chapters.predictive_check.expected import Expected
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.simulations import SimulatedEndpoint, read_simulations
from pmxreport.chapters.predictive_check.visual import Visual, refuse_empty_bins
from pmxreport.results.errors import few_flags
from pmxreport.results.groups import AnyResult, GroupResult, by_group
from pmxreport.stats import npde
from pmxreport.stats.values import Floats


class Check:
    """One endpoint against its simulations."""

    def __init__(self, params: PredictiveCheck, sample: SimulatedEndpoint) -> None:
        self.params, self.sample, self.endpoint = params, sample, sample.endpoint
        self.visuals = [Visual(params, keys, sample) for keys in params.all_views]
        self.expected = {name: Expected(params, sample, name) for name in params.predictions}

    @cached_property
    def npde(self) -> Floats:
        """The NPDE of each record; NaN where it has none."""
        return npde.npde(self.sample.observed, self.sample.simulated, self.sample.subjects, self._measured)

    @property
    def _measured(self) -> np.ndarray:
        return self.sample.checked & ~self.endpoint.censored

    @cached_property
    def npde_rows(self) -> list[AnyResult]:
        """Their mean and variance in all records pooled, and then in each level."""
        values, subjects = self.npde[self._measured], self.sample.subjects[self._measured]
        groupings = [
            grouping.take(self._measured) for grouping in (self.endpoint.pooled, *self.sample.strata)
        ]
        keys = {"analysis": "npde", "endpoint": self.endpoint.value}
        rows = by_group(
            groupings, lambda own: GroupResult[None](npde.summary(values[own], subjects[own])), **keys
        )
        return [replace(row, flags=few_flags(self.params, row.statistics)) for row in rows]


class CheckResults:
    """All the numbers of a predictive check.

    Making it reads the data and the simulations. Each number is computed when it is first asked for.
    """

    def __init__(self, params: PredictiveCheck) -> None:
        self.params, self.simulations = params, read_simulations(params)
        self.checks = [Check(params, sample) for sample in self.simulations.samples]
        for visuals in zip(*(check.visuals for check in self.checks), strict=True):
            refuse_empty_bins([*visuals])
