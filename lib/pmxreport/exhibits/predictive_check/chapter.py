"""What the predictive-check notebook calls. Figures are imported late, so that `check` needs no matplotlib."""

from collections.abc import Iterator
from functools import cached_property

from pmxreport.data.measurements import Measurements
from pmxreport.data.simulations import read_simulations
from pmxreport.document.blocks import Text
from pmxreport.exhibits.chapter import Analysis, exhibit, inputs_of
from pmxreport.exhibits.diagnostics.wording import which
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.predictive_check import expected_table, npde, summary, vpc_tables
from pmxreport.exhibits.predictive_check.expected import Expected, expected_of
from pmxreport.exhibits.predictive_check.ledger import ledger
from pmxreport.exhibits.predictive_check.vpc import VPC, refuse_empty
from pmxreport.params.predictive_check import PredictiveCheck


class SimulationChecks(Analysis):
    """Observations against simulations. Making one reads both tables; each method gives exhibits to show."""

    params: PredictiveCheck
    data: Measurements
    CHOICES = "subgroups, cut points and bins"

    def __init__(self, params: PredictiveCheck) -> None:
        self.params = params
        self.simulations = read_simulations(params)
        self.data = self.simulations.data
        self._inputs = inputs_of(self.data.table, self.simulations.table)
        self._binned = [VPC(params, sample) for sample in self.simulations.samples]
        refuse_empty(params, self._binned)
        self._vpcs = [check for check in self._binned if (check.bin >= 0).any()]

    @cached_property
    def _npdes(self) -> list[npde.NPDE]:
        return [npde.NPDE(self.params, sample) for sample in self.simulations.samples]

    @cached_property
    def _expected(self) -> list[Expected]:
        samples, predictions = self.simulations.samples, self.params.predictions
        return [expected_of(self.params, sample, column) for sample in samples for column in predictions]

    @exhibit("summary")
    def summary(self) -> Iterator[Exhibit]:
        """A few sentences on the numbers of the exhibits that are shown."""
        params, shows = self.params, self.params.shows
        bullets = list(summary.of_records(params, self.simulations))
        by_subgroup = shows("vpc_by_subgroup") or shows("vpc_tables_by_subgroup")
        if shows("vpc") or shows("vpc_table") or by_subgroup:
            bullets += [summary.of_vpc(check, by_subgroup) for check in self._vpcs]
        if shows("npde"):
            bullets += map(summary.of_npde, self._npdes)
        if shows("expected_errors") or shows("expected_errors_plot"):
            bullets += [summary.of_errors(params, found) for found in self._expected]
        yield Exhibit(Text(bullets, bullets=True))

    @exhibit(None)
    def ledger(self) -> Iterator[Exhibit]:
        """The account of every record, and of how the simulations match them."""
        yield ledger(self.params, self.simulations, self._binned, self._inputs)

    @exhibit("vpc")
    def vpc(self) -> Iterator[Exhibit]:
        """Observed percentiles over time against their simulated ranges, for all records."""
        from pmxreport.exhibits.predictive_check import vpc_plots

        for check in self._binned:
            if check in self._vpcs:
                yield vpc_plots.pooled(check, self._inputs)
            else:
                yield paragraph(f"No observation{which(self.params, check.sample.endpoint)} is in a bin.")

    @exhibit("vpc_table")
    def vpc_table(self) -> Iterator[Exhibit]:
        """The numbers of that figure."""
        for check in self._vpcs:
            yield vpc_tables.pooled(check, self._inputs)

    @exhibit("vpc_by_subgroup")
    def vpc_by_subgroup(self) -> Iterator[Exhibit]:
        """The same check within each level of each subgroup variable, on the same bins."""
        from pmxreport.exhibits.predictive_check import vpc_plots

        for check in self._vpcs:
            yield from vpc_plots.by_subgroup(check, self._inputs)

    @exhibit("vpc_tables_by_subgroup")
    def vpc_tables_by_subgroup(self) -> Iterator[Exhibit]:
        """The numbers of those figures."""
        for check in self._vpcs:
            yield from vpc_tables.by_subgroup(check, self._inputs)

    @exhibit("npde")
    def npde(self) -> Iterator[Exhibit]:
        """The mean and variance of the NPDE, pooled and by subgroup."""
        for found in self._npdes:
            yield npde.table(found, self._inputs)

    @exhibit("npde_plots")
    def npde_plots(self) -> Iterator[Exhibit]:
        """The NPDE against the standard normal distribution, time and the prediction."""
        from pmxreport.exhibits.predictive_check import npde_plots

        for found in self._npdes:
            if found.known.any():
                yield npde_plots.distribution(found, self._inputs)
                yield npde_plots.trends(found, self._inputs)
            else:
                endpoint = which(self.params, found.sample.endpoint)
                yield paragraph(f"No record has an NPDE{endpoint}, so their plots are left out.")

    @exhibit("expected_errors")
    def expected_errors(self) -> Iterator[Exhibit]:
        """The errors of each of `predictions` by subgroup, beside the range that the true model would give."""
        for found in self._expected:
            yield from expected_table.tables(self.params, found, self._inputs)

    @exhibit("expected_errors_plot")
    def expected_errors_plot(self) -> Iterator[Exhibit]:
        """The same, as points on bars."""
        from pmxreport.exhibits.predictive_check import expected_plot

        for found in self._expected:
            yield from expected_plot.plots(self.params, found, self._inputs)
