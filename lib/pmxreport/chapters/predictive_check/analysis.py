"""What the predictive-check notebook calls."""

from typing import TYPE_CHECKING

from pmxreport.chapters.predictive_check import tables
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import CheckResults
from pmxreport.chapters.predictive_check.views import endpoints, visuals
from pmxreport.data.load import with_run
from pmxreport.document.blocks import InputFile
from pmxreport.exhibits.analysis import Analysis, Lazy, Made, inputs_of, shipped_exhibit
from pmxreport.exhibits.view import Selection, View, selections

if TYPE_CHECKING:
    from pmxreport.chapters.predictive_check import figures
else:
    figures = Lazy(f"{__package__}.figures")

Chosen = View[PredictiveCheck]


class SimulationChecks(Analysis):
    """Observations against simulations. Making one reads both tables, and each method gives exhibits to show.

    Parameters:
        params: The chapter's definitions.

    >>> pmx.SimulationChecks(params).ledger().value("replicates")
    200.0
    """

    params: PredictiveCheck
    _CHOICES = "subgroups, cut points and bins"

    def __init__(self, params: PredictiveCheck) -> None:
        self.params = with_run(params)
        self._results = CheckResults(self.params)
        self._dataset = self._results.simulations.data.table

    def _selections(self) -> list[Selection]:
        return selections(self.params, self._results.simulations.data)

    @property
    def _inputs(self) -> list[InputFile]:
        return inputs_of(self._dataset, self._results.simulations.table)

    @shipped_exhibit(titled=False)
    def summary(self, view: Chosen) -> Made:
        """The findings: the pooled checks in a few sentences, and a table of the NPDE by subgroup."""
        return tables.summary(self._results, view, self._prespecified)

    @shipped_exhibit()
    def ledger(self, view: Chosen) -> Made:
        """The account of every record, and of how the simulations match them."""
        return tables.record_ledger(self._results, view)

    @shipped_exhibit("log", "xlim", "ylim", "size")
    def vpc(self, view: Chosen) -> Made:
        """Observed percentiles, shares or survival over time against their simulated ranges, for all records, in each view.

        >>> analysis.vpc(log=True, xlim=[0, 12]).title
        'Visual predictive check of concentration (mg/L)'
        """
        return [made for each in visuals(self._results, view) for made in figures.vpc(each)]

    @shipped_exhibit()
    def vpc_table(self, view: Chosen) -> Made:
        """The numbers of that figure.

        >>> analysis.vpc_table().value("n", bin=1)
        120.0
        """
        return [made for each in visuals(self._results, view) for made in tables.vpc(each)]

    @shipped_exhibit("log", "xlim", "ylim", "size", "by")
    def vpc_by_subgroup(self, view: Chosen) -> Made:
        """The same check within each level of each subgroup variable.

        >>> analysis.vpc_by_subgroup(by="CRCL").title
        'Visual predictive check of concentration (mg/L), by renal function'
        """
        return [made for each in visuals(self._results, view) for made in figures.vpc_by_subgroup(each)]

    @shipped_exhibit("by", on_request=True)
    def vpc_tables_by_subgroup(self, view: Chosen) -> Made:
        """The numbers of those figures. Shown only on request."""
        checks = visuals(self._results, view)
        return [table for each in checks for by in each.strata for table in tables.vpc(each, by)]

    @shipped_exhibit("by")
    def npde(self, view: Chosen) -> Made:
        """A table of the mean and variance of the NPDE, pooled and by subgroup.

        >>> analysis.npde(by=[]).title
        'NPDE of concentration'
        """
        return map(tables.npde, endpoints(self._results, view))

    @shipped_exhibit("against", "facet", "color", "log", "xlim", "ylim", "size")
    def npde_plots(self, view: Chosen) -> Made:
        """The NPDE against the standard normal distribution, time and the prediction; or only against chosen columns.

        >>> analysis.npde_plots(against=["WT", "CRCL"]).title
        'Trends of the NPDE of concentration'
        """
        return [made for each in endpoints(self._results, view) for made in figures.npde_plots(each)]

    @shipped_exhibit("metrics", "by", "predictions")
    def expected_errors(self, view: Chosen) -> Made:
        """A table of the errors of each prediction by subgroup, beside their range in simulations from the model."""
        return [made for each in endpoints(self._results, view) for made in tables.expected_errors(each)]

    @shipped_exhibit("metrics", "by", "predictions", on_request=True)
    def expected_errors_plot(self, view: Chosen) -> Made:
        """The same for the first three metrics, as points on bars. Shown only on request."""
        return [made for each in endpoints(self._results, view) for made in figures.expected_errors(each)]
