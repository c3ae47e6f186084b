"""What the predictive-check notebook calls."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from pmxreport.chapters.predictive_check import summary, tables
from pmxreport.chapters.predictive_check.captions import CheckView, endpoints
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import CheckResults
from pmxreport.document.blocks import InputFile
from pmxreport.exhibits.analysis import Analysis, Lazy, Selection, exhibit, inputs_of
from pmxreport.exhibits.exhibit import Exhibit, Exhibits, bullets
from pmxreport.exhibits.measurements import selections
from pmxreport.exhibits.view import View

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
        self.params, self._results = params, CheckResults(params)
        self._dataset = self._results.simulations.data.table

    def _selections(self) -> list[Selection]:
        return selections(self.params, self._results.simulations.data)

    @property
    def _inputs(self) -> list[InputFile]:
        return inputs_of(self._dataset, self._results.simulations.table)

    def _by_endpoint(
        self, view: Chosen, make: Callable[[CheckView], Iterable[Exhibit]], binned: bool = False
    ) -> Exhibits:
        return Exhibits(made for own in endpoints(self._results, view, binned) for made in make(own))

    @exhibit
    def summary(self, view: Chosen) -> Exhibits:
        """A few sentences on the numbers of the exhibits that are shown."""
        return Exhibits([bullets(summary.summary(self._results, view))])

    @exhibit
    def ledger(self, view: Chosen) -> Exhibits:
        """The account of every record, and of how the simulations match them."""
        return Exhibits([tables.record_ledger(self._results, view)])

    @exhibit
    def vpc(self, view: Chosen) -> Exhibits:
        """Observed percentiles over time against their simulated ranges, for all records.

        >>> analysis.vpc(log=True, xlim=[0, 12]).title
        'Visual predictive check of concentration (mg/L)'
        """
        return self._by_endpoint(view, figures.vpc)

    @exhibit
    def vpc_table(self, view: Chosen) -> Exhibits:
        """The numbers of that figure.

        >>> analysis.vpc_table().value("n", bin=1)
        120.0
        """
        return self._by_endpoint(view, lambda own: [tables.vpc(own)], binned=True)

    @exhibit
    def vpc_by_subgroup(self, view: Chosen) -> Exhibits:
        """The same check within each level of each subgroup variable, on the same bins.

        >>> analysis.vpc_by_subgroup(by="CRCL").title
        'Visual predictive check of concentration (mg/L), by Renal function'
        """
        return self._by_endpoint(view, figures.vpc_by_subgroup, binned=True)

    @exhibit
    def vpc_tables_by_subgroup(self, view: Chosen) -> Exhibits:
        """The numbers of those figures. Shown only on request."""
        return self._by_endpoint(view, lambda own: [tables.vpc(own, by) for by in own.strata], binned=True)

    @exhibit
    def npde(self, view: Chosen) -> Exhibits:
        """A table of the mean and variance of the NPDE, pooled and by subgroup.

        >>> analysis.npde(by=[]).title
        'NPDE of concentration (mg/L)'
        """
        return self._by_endpoint(view, lambda own: [tables.npde(own)])

    @exhibit
    def npde_plots(self, view: Chosen) -> Exhibits:
        """The NPDE against the standard normal distribution, time and the prediction; or only against chosen columns.

        >>> analysis.npde_plots(against=["WT", "CRCL"]).title
        'Trends of the NPDE of concentration (mg/L)'
        """
        return self._by_endpoint(view, figures.npde_plots)

    @exhibit
    def expected_errors(self, view: Chosen) -> Exhibits:
        """A table of the errors of each prediction by subgroup, beside the range that the true model would give."""
        return Exhibits(tables.expected_errors(self._results, view))

    @exhibit
    def expected_errors_plot(self, view: Chosen) -> Exhibits:
        """The same for the first three metrics, as points on bars."""
        return self._by_endpoint(view, figures.expected_errors)
