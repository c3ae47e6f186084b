"""What the diagnostics notebook calls. Figures are imported late, so that `check` needs no matplotlib."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pmxreport.data.measurements import Endpoint, Measurements, read_measurements
from pmxreport.document import blocks
from pmxreport.exhibits.chapter import Analysis, exhibit
from pmxreport.exhibits.diagnostics.absent import left_out
from pmxreport.exhibits.diagnostics.difference_tables import comparison_table, contrast_table
from pmxreport.exhibits.diagnostics.differences import Difference, comparisons_of, contrasts_of
from pmxreport.exhibits.diagnostics.error_tables import error_tables, interval_tables
from pmxreport.exhibits.diagnostics.errors import Errors, errors_of
from pmxreport.exhibits.diagnostics.etas import Etas
from pmxreport.exhibits.diagnostics.fit import Fit, columns_to_read
from pmxreport.exhibits.diagnostics.ledger import ledger
from pmxreport.exhibits.diagnostics.own import Metric, with_own
from pmxreport.exhibits.diagnostics.shrinkage import Shrinkage
from pmxreport.exhibits.diagnostics.summary import Summary, legend, unevaluated
from pmxreport.exhibits.diagnostics.wording import selected
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.tables import sentences
from pmxreport.faults import listed
from pmxreport.params.diagnostics import Diagnostics

if TYPE_CHECKING:
    from pmxreport.exhibits.diagnostics.residual_plots import ResidualPlots

Key = tuple[str | None, str]
"""An endpoint's value and a prediction."""


class PredictionErrors(Analysis):
    """Prediction error and goodness of fit. Making one reads the data; each method gives exhibits to show."""

    params: Diagnostics
    data: Measurements

    def __init__(self, params: Diagnostics) -> None:
        self.params = params
        self.data = read_measurements(params, also=columns_to_read(params))
        self._fit, self._etas = Fit(params, self.data), Etas(params, self.data)
        self._shrinkage = Shrinkage(self._fit, self._etas)

    @cached_property
    def _errors(self) -> list[tuple[Endpoint, list[Errors]]]:
        return [
            (endpoint, [errors_of(self.params, endpoint, column) for column in self.params.predictions])
            for endpoint in self.data.endpoints
        ]

    @cached_property
    def _contrasts(self) -> dict[Key, list[Difference]]:
        return {
            (endpoint.value, each.prediction): contrasts_of(self.params, endpoint, each)
            for endpoint, errors in self._errors
            for each in errors
        }

    @cached_property
    def _comparisons(self) -> dict[Key, list[Difference]]:
        return {
            (endpoint.value, each.prediction): comparisons_of(self.params, endpoint, each, first)
            for endpoint, (first, *later) in self._errors
            for each in later
        }

    def _cautions(self, endpoint: Endpoint, *errors: Errors) -> list[str]:
        """The note of an exhibit that shows a prediction which was fitted to the observations."""
        fitted = [each.prediction for each in errors if each.prediction in self._fit.fitted]
        if not fitted:
            return []
        caution = (
            f"Taken as fitted to these observations, {listed(fitted)} shows fit, not predictive performance."
        )
        return [sentences(caution, self._shrinkage.warning(endpoint))]

    def _drawable(self) -> Iterator[tuple[Diagnostics, Endpoint, list[Errors], list[str]]]:
        for endpoint, errors in self._errors:
            if evaluated := [each for each in errors if each.n]:
                yield self.params, endpoint, evaluated, self._cautions(endpoint, *evaluated)

    def _weighted(self) -> "Iterator[ResidualPlots]":
        from pmxreport.exhibits.diagnostics.residual_plots import ResidualPlots

        for endpoint in self.data.endpoints:
            if residuals := self._fit.weighted(endpoint):
                yield ResidualPlots(self._fit, endpoint, residuals)

    @exhibit("summary")
    def summary(self) -> Iterator[Exhibit]:
        """The main numbers in sentences, with no verdict."""
        lines, fitted = [], self._fit.fitted
        for endpoint, errors in self._errors:
            for each in errors:
                summary, key = (
                    Summary(self.params, endpoint, each, errors[0]),
                    (endpoint.value, each.prediction),
                )
                lines.append(summary.pooled())
                # A fitted prediction hides differences and wins by construction, which is no finding.
                if each.prediction not in fitted:
                    lines += summary.subgroups(self._contrasts[key])
                    if each is not errors[0] and errors[0].prediction not in fitted:
                        lines += summary.against(self._comparisons[key][-1])
            lines += unevaluated(self.params, endpoint, errors)
        cautions = [selected(self.params, self.data.table), self._shrinkage.warning()]
        yield Exhibit(blocks.Text([*lines, *filter(None, cautions)], bullets=True))
        yield paragraph(legend(self.params))

    @exhibit(None)
    def ledger(self) -> Iterator[Exhibit]:
        """The account of every record, from read to evaluated."""
        yield ledger(self.params, self.data)

    @exhibit("errors")
    def errors(self, own: Metric | Sequence[Metric] = ()) -> Iterator[Exhibit]:
        """A table of counts and error metrics for each endpoint and subgroup variable, with any `own` metrics."""
        own = [own] if isinstance(own, Metric) else own
        for endpoint, errors in self._errors:
            rows = [with_own(each, endpoint, own) for each in errors] if own else errors
            yield from error_tables(self.params, endpoint, rows, self._cautions(endpoint, *errors), own)

    @exhibit("error_intervals")
    def error_intervals(self) -> Iterator[Exhibit]:
        """The interval of every chosen metric."""
        for endpoint, errors in self._errors if self.params.subject else ():
            yield from interval_tables(self.params, endpoint, errors, self._cautions(endpoint, *errors))

    @exhibit("contrasts")
    def contrasts(self) -> Iterator[Exhibit]:
        """Each level's error less that of its reference."""
        for endpoint, errors in self._errors:
            rows = [self._contrasts[endpoint.value, each.prediction] for each in errors]
            if any(rows):
                yield contrast_table(self.params, endpoint, errors, rows, self._cautions(endpoint, *errors))

    @exhibit("comparisons")
    def comparisons(self) -> Iterator[Exhibit]:
        """Each later prediction against the first, on the same records."""
        for endpoint, (first, *later) in self._errors:
            for each in later:
                rows, notes = (
                    self._comparisons[endpoint.value, each.prediction],
                    self._cautions(endpoint, first, each),
                )
                yield comparison_table(self.params, endpoint, (each, first), rows, notes)

    @exhibit("errors_by_subgroup")
    def errors_by_subgroup(self) -> Iterator[Exhibit]:
        """Box plots of the errors, in the order of the tables."""
        from pmxreport.exhibits.diagnostics import error_plots

        for each in self._drawable():
            yield from error_plots.errors_by_subgroup(*each)

    @exhibit("observed_vs_predicted")
    def observed_vs_predicted(self) -> Iterator[Exhibit]:
        """Observations against each prediction, with identity and trend lines."""
        from pmxreport.exhibits.diagnostics import error_plots

        for each in self._drawable():
            yield from error_plots.observed_vs_predicted(*each, log=False)

    @exhibit("observed_vs_predicted_log")
    def observed_vs_predicted_log(self) -> Iterator[Exhibit]:
        """The same on log axes."""
        from pmxreport.exhibits.diagnostics import error_plots

        for each in self._drawable():
            yield from error_plots.observed_vs_predicted(*each, log=True)

    @exhibit("residuals")
    def residuals(self) -> Iterator[Exhibit]:
        """Weighted residuals against time and prediction, or the plain errors where the data have none."""
        from pmxreport.exhibits.diagnostics import error_plots, residual_plots

        for params, endpoint, errors, notes in self._drawable():
            if residuals := self._fit.weighted(endpoint):
                yield from residual_plots.ResidualPlots(self._fit, endpoint, residuals).trends()
            else:
                yield from error_plots.error_trends(params, endpoint, errors, notes, "residuals")

    @exhibit("error_trends")
    def error_trends(self) -> Iterator[Exhibit]:
        """The plain errors against time and prediction, unless `residuals` shows them."""
        from pmxreport.exhibits.diagnostics import error_plots

        for params, endpoint, errors, notes in self._drawable():
            if self._fit.weighted(endpoint) or not params.shows("residuals"):
                yield from error_plots.error_trends(params, endpoint, errors, notes, "error-trends")

    @exhibit("residual_distribution")
    def residual_distribution(self) -> Iterator[Exhibit]:
        """A histogram and a Q-Q plot of the weighted residuals, against the standard normal distribution."""
        return (plots.distribution() for plots in self._weighted())

    @exhibit("residuals_by_subgroup")
    def residuals_by_subgroup(self) -> Iterator[Exhibit]:
        """Box plots of the weighted residuals."""
        for plots in self._weighted():
            yield from plots.by_subgroup()

    @exhibit("individual_residuals")
    def individual_residuals(self) -> Iterator[Exhibit]:
        """The size of the individual weighted residuals against the individual prediction, and them against time."""
        from pmxreport.exhibits.diagnostics.residual_plots import ResidualPlots

        for endpoint in self.data.endpoints:
            if residuals := self._fit.individual(endpoint):
                plots = ResidualPlots(self._fit, endpoint, residuals)
                yield from plots.individual([self._shrinkage.warning(endpoint)])

    @exhibit("shrinkage")
    def shrinkage(self) -> Iterator[Exhibit]:
        """The shrinkage of the random effects and of the individual residuals."""
        return self._shrinkage.tables()

    @exhibit("etas")
    def etas(self) -> Iterator[Exhibit]:
        """Histograms and pairs of the random effects."""
        from pmxreport.exhibits.diagnostics import eta_plots

        if self._etas.values:
            yield from eta_plots.distributions(self._etas, self._shrinkage.warning())

    @exhibit("etas_by_covariate")
    def etas_by_covariate(self) -> Iterator[Exhibit]:
        """The random effects against the subgroup variables."""
        from pmxreport.exhibits.diagnostics import eta_plots

        if self._etas.values:
            yield from eta_plots.by_covariate(self._etas, self._shrinkage.warning())

    @exhibit("individual_fits")
    def individual_fits(self) -> Iterator[Exhibit]:
        """Single subjects' observations and predictions against time. Shown only on request."""
        from pmxreport.exhibits.diagnostics import individual_plots

        for each in self._drawable():
            yield from individual_plots.individual_fits(*each)

    @exhibit(None)
    def left_out(self) -> Iterator[Exhibit]:
        """A sentence that names the wanted plots whose columns the data lack."""
        if text := left_out(self._fit, self._etas):
            yield paragraph(text)
