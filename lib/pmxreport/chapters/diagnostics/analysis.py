"""What the diagnostics notebook calls."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pmxreport import vocabulary
from pmxreport.chapters.diagnostics import findings, summary, tables
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, RandomEffects
from pmxreport.chapters.diagnostics.view import endpoints, left_out
from pmxreport.data.load import with_run
from pmxreport.exhibits.analysis import Analysis, Lazy, Made, shipped_exhibit
from pmxreport.exhibits.exhibit import Exhibit, Exhibits, paragraph
from pmxreport.exhibits.population import population_tables
from pmxreport.exhibits.view import Selection, View, selections
from pmxreport.faults import Refusal
from pmxreport.results.errors import Metric
from pmxreport.results.qc import Evaluated, error_records

if TYPE_CHECKING:
    from pmxreport.chapters.diagnostics import figures
else:
    figures = Lazy(f"{__package__}.figures")

Chosen = View[Diagnostics]


class PredictionErrors(Analysis):
    """Prediction error and goodness of fit. Making one reads the data, and each method gives exhibits to show.

    Parameters:
        params: The chapter's definitions.

    >>> round(pmx.PredictionErrors(params).errors().value("rmse", prediction="PRED"), 2)
    1.37
    """

    params: Diagnostics

    def __init__(self, params: Diagnostics) -> None:
        self.params = with_run(params)
        self._results = DiagnosticResults(self.params)
        self._dataset = self._results.data.table

    def _selections(self) -> list[Selection]:
        return selections(self.params, self._results.data)

    def _qc_records(self) -> Iterable[Evaluated]:
        return [
            error_records(errors, self.params.metrics or fit.usual_metrics)
            for fit in self._results.fits
            for errors in fit.errors.values()
        ]

    def _of_endpoints(self, make: Callable[..., Iterable[Exhibit]], view: Chosen, **arguments: Any) -> Made:
        return [exhibit for each in endpoints(self._results, view) for exhibit in make(each, **arguments)]

    def _with_effects(self) -> DiagnosticResults:
        """The random effects are read with the data only if the key `exhibits` shows them."""
        results = self._results
        names = vocabulary.random_effects(self._dataset.header) if self.params.etas is None else []
        if not set(names) <= set(results.effects.table.columns):
            results.effects = RandomEffects(self.params, results.data, self._dataset_with(names))
        return results

    @shipped_exhibit(titled=False)
    def summary(self, view: Chosen) -> Made:
        """The findings: the pooled errors in a few sentences, and a table of the variables."""
        screens = self._screens if self.params.shows("screen") else {}
        return summary.summary(endpoints(self._results, view), screens, self._prespecified)

    @cached_property
    def _screens(self) -> findings.Screens:
        return findings.screens(self._results)

    @shipped_exhibit()
    def screen(self, view: Chosen) -> Made:
        """An exploratory search of every covariate and of time, with a figure of those that it names. It needs `subject`.

        >>> analysis.screen().value("differs", variable="CRCL")
        1.0
        """
        return self._of_endpoints(summary.screen, view, screens=self._screens)

    @shipped_exhibit("metrics", "by", "predictions")
    def forest(self, view: Chosen) -> Made:
        """A forest plot of bias and precision by subgroup, with any limits of acceptability.

        >>> analysis.forest().title
        'Bias and imprecision of the prediction of concentration (mg/L), by subgroup'
        """
        return self._of_endpoints(figures.forest, view)

    @shipped_exhibit("metrics", "predictions")
    def models(self, view: Chosen) -> Made:
        """A table with a row for each prediction, and any limits of acceptability.

        >>> analysis.models(metrics="f30").title
        'Prediction error of concentration (mg/L), by model'
        """
        return self._of_endpoints(tables.models, view)

    @shipped_exhibit()
    def ledger(self, view: Chosen) -> Made:
        """The account of every record, from read to evaluated.

        >>> analysis.ledger().value("non_observation")
        120.0
        """
        return tables.record_ledger(self._results, view)

    @shipped_exhibit("by")
    def population(self, view: Chosen) -> Made:
        """Who was studied: subjects and samples by subgroup, and covariates at baseline. It needs `subject`.

        >>> analysis.population().value("n", variable="WT")
        120.0
        """
        parts = self._selections() if self.params.subject else []
        return population_tables(view, self.params, parts, self.params.time)

    @shipped_exhibit("against", "facet", "color", "log", "xlim", "ylim", "size")
    def observations(self, view: Chosen) -> Made:
        """Concentrations against time, by default with a panel for each level of the first subgroup variable.

        >>> analysis.observations(facet="Sex").title
        'Observed concentration (mg/L) against time'
        """
        return self._of_endpoints(figures.observations, view)

    @shipped_exhibit("against", "facet", "color", "log", "xlim", "ylim", "size", on_request=True)
    def profiles(self, view: Chosen) -> Made:
        """Each subject's observations as a line against time, by dose. Shown if the key `dose_column` is given."""
        return self._of_endpoints(figures.profiles, view, normalised=False)

    @shipped_exhibit("against", "facet", "color", "log", "xlim", "ylim", "size", on_request=True)
    def normalised_profiles(self, view: Chosen) -> Made:
        """The same lines divided by the dose. Shown if the key `dose_column` is given."""
        return self._of_endpoints(figures.profiles, view, normalised=True)

    @shipped_exhibit("against", "by", on_request=True)
    def covariate_pairs(self, view: Chosen) -> Made:
        """Continuous covariates against each other, and by subgroup. Shown if the key `continuous` is given."""
        return figures.covariate_pairs(self._results, view)

    @shipped_exhibit("by", on_request=True)
    def exposures(self, view: Chosen) -> Made:
        """A table by subgroup of each individual parameter or exposure that the key `exposures` lists."""
        return tables.exposures(self._results, view)

    @shipped_exhibit("metrics", "by", "predictions")
    def errors(self, view: Chosen, own: Metric | Sequence[Metric] = ()) -> Made:
        """One table of counts and error metrics, pooled and by subgroup. `own` adds columns: see `Metric`.

        >>> analysis.errors(by="Sex", predictions="PRED", metrics=["mpe", "rmse"]).title
        'Prediction error of concentration (mg/L), by sex'
        """
        metrics = [own] if isinstance(own, Metric) else own
        if not all(isinstance(metric, Metric) for metric in metrics):
            raise Refusal("errors(): own takes a Metric, or a list of them. Name options, as in by=...")
        return self._of_endpoints(tables.errors, view, own=metrics)

    @shipped_exhibit("metrics", "by", "predictions", on_request=True)
    def error_intervals(self, view: Chosen) -> Made:
        """A table with the interval of every metric. Shown only on request.

        >>> analysis.error_intervals(by=[], metrics="f30").title
        'Prediction error of concentration (mg/L), with intervals'
        """
        return self._of_endpoints(tables.error_intervals, view)

    @shipped_exhibit("metrics", "by", "predictions")
    def contrasts(self, view: Chosen) -> Made:
        """A table of each level's error less that of its reference. Holm's family is all of them, shown or not.

        >>> analysis.contrasts(by="Sex").numbers.level.unique().tolist()
        ['Female']
        """
        return self._of_endpoints(tables.contrasts, view)

    @shipped_exhibit("metrics", "by", "predictions")
    def comparisons(self, view: Chosen) -> Made:
        """A table of each later prediction's error less that of the first of its kind, on the same records.

        >>> pmx.PredictionErrors(params.replace(fitted=[])).comparisons(by=[]).value("mae_contrast") < 0
        True
        """
        return self._of_endpoints(tables.comparisons, view)

    @shipped_exhibit("by", "predictions", on_request=True)
    def errors_by_subgroup(self, view: Chosen) -> Made:
        """Box plots of the errors, in the order of the tables. Shown only on request.

        >>> len(analysis.errors_by_subgroup(predictions="PRED").figures[0].axes)
        1
        """
        return self._of_endpoints(figures.errors_by_subgroup, view)

    @shipped_exhibit("predictions", "facet", "color", "log", "xlim", "ylim", "size")
    def observed_vs_predicted(self, view: Chosen) -> Made:
        """Observations against each prediction, with identity and trend lines.

        >>> analysis.observed_vs_predicted(predictions="PRED", facet="Sex", color="WT", log=True).title
        'Observed against predicted concentration (mg/L), on log axes'
        """
        return self._of_endpoints(figures.observed_vs_predicted, view, log=bool(view.options.log))

    @shipped_exhibit("predictions", "facet", "color", "xlim", "ylim", "size")
    def observed_vs_predicted_log(self, view: Chosen) -> Made:
        """The same as `observed_vs_predicted(log=True)`, under a name of its own in the key `exhibits`."""
        return self._of_endpoints(figures.observed_vs_predicted, view, log=True)

    @shipped_exhibit("log", "by", "predictions", on_request=True)
    def fit_by_subgroup(self, view: Chosen) -> Made:
        """Observations against the population prediction, with a smooth for each group. Shown only on request.

        >>> len(analysis.fit_by_subgroup(by="Sex", log=False).figures[0].axes)
        1
        """
        return self._of_endpoints(figures.fit_by_subgroup, view)

    @shipped_exhibit("against", "facet", "color", "log", "xlim", "ylim", "size")
    def residuals(self, view: Chosen) -> Made:
        """Weighted residuals, by default against time and prediction; or plain errors, where the data have none.

        >>> analysis.residuals(against=["TIME", "CRCL"]).title
        'Conditional weighted residuals of concentration against time and creatinine clearance'
        """
        return self._of_endpoints(figures.residuals, view)

    @shipped_exhibit(
        "against", "predictions", "facet", "color", "log", "xlim", "ylim", "size", on_request=True
    )
    def error_trends(self, view: Chosen) -> Made:
        """The plain errors, by default against time and prediction unless `residuals` shows those. Only on request.

        >>> analysis.error_trends(against="WT", predictions="PRED").title
        'Prediction error of concentration (mg/L) against body weight'
        """
        return self._of_endpoints(figures.error_trends, view)

    @shipped_exhibit()
    def residual_distribution(self, view: Chosen) -> Made:
        """A histogram and a Q-Q plot of the weighted residuals, against the standard normal distribution."""
        return self._of_endpoints(figures.residual_distribution, view)

    @shipped_exhibit("by", on_request=True)
    def residuals_by_subgroup(self, view: Chosen) -> Made:
        """Box plots of the weighted residuals. Shown only on request."""
        return self._of_endpoints(figures.residuals_by_subgroup, view)

    @shipped_exhibit("against", "facet", "color", "log", "xlim", "ylim", "size")
    def individual_residuals(self, view: Chosen) -> Made:
        """Individual weighted residuals: by default their size against the individual prediction, and them against time."""
        return self._of_endpoints(figures.individual_residuals, view)

    @shipped_exhibit()
    def shrinkage(self, view: Chosen) -> Made:
        """A table of the shrinkage of the random effects and of the individual residuals."""
        return tables.shrinkage(self._with_effects(), view)

    @shipped_exhibit()
    def etas(self, view: Chosen) -> Made:
        """Histograms and pairs of the random effects."""
        return figures.etas(self._with_effects(), view)

    @shipped_exhibit("against", "by", "facet", "color", "log", "xlim", "ylim", "size")
    def etas_by_covariate(self, view: Chosen) -> Made:
        """The random effects against covariates, by default those of the subgroups.

        >>> analysis.etas_by_covariate(against="CRCL", color="Sex").title
        'Random effects against covariates'
        """
        return figures.etas_by_covariate(self._with_effects(), view)

    @shipped_exhibit("predictions", "log", on_request=True)
    def individual_fits(self, view: Chosen) -> Made:
        """Single subjects' observations and predictions against time. Shown only on request."""
        return self._of_endpoints(figures.individual_fits, view)

    def left_out(self) -> Exhibits:
        """A sentence that names the wanted plots whose columns the data lack, if there are any."""
        return Exhibits(paragraph(text) for text in [left_out(self._results)] if text)
