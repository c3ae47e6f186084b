"""What the model notebook calls."""

from pmxreport.chapters.model import summary, tables
from pmxreport.chapters.model.effects import effects_of
from pmxreport.chapters.model.params import Runs
from pmxreport.chapters.model.results import ModelResults
from pmxreport.data.runs.control import control_stream
from pmxreport.data.runs.nonmem import NonmemRun
from pmxreport.document import blocks
from pmxreport.exhibits.analysis import Exhibiting, Lazy, Made, shipped_exhibit
from pmxreport.exhibits.exhibit import Exhibits, Verbatim
from pmxreport.faults import Refusal, suggestion

figures = Lazy("pmxreport.chapters.model.figures")


class RunEstimates(Exhibiting):
    """The estimates of a model's runs. Making one reads the runs, and each method gives exhibits to show.

    Parameters:
        params: The chapter's definitions.

    >>> pmx.RunEstimates(params).record().value("subjects")
    120.0
    """

    params: Runs

    def __init__(self, params: Runs) -> None:
        self.params, self._results = params, ModelResults(params)
        self._effects = [effects_of(self._results, *entry) for entry in (params.effects or {}).items()]

    def _account(self) -> Exhibits:
        return Exhibits(tables.record(fitted) for fitted in self._results.runs)

    @shipped_exhibit(titled=False)
    def summary(self) -> Made:
        """The main numbers in sentences, with no verdict."""
        return summary.summary(self._results, self._effects)

    @shipped_exhibit()
    def parameters(self, run: str | None = None) -> Made:
        """The parameter table of the last run, or of the `run` with that label.

        >>> analysis.parameters(run="base").title
        'Parameter estimates of run base'
        """
        runs = {fitted.run.label: fitted for fitted in self._results.runs}
        if run is not None and run not in runs:
            raise Refusal(f"parameters(): {run} is not among the runs. {suggestion(str(run), runs)}")
        fitted = self._results.last if run is None else runs[run]
        return tables.parameters(fitted, fitted is self._results.last)

    @shipped_exhibit()
    def record(self) -> Made:
        """The last run's program and method, how it ended, its objective value and its counts."""
        if not self._results.last.run.program:
            return []
        return tables.record(self._results.last)

    @shipped_exhibit()
    def correlations(self) -> Made:
        """The last run's estimates that are highly correlated, if any are."""
        return tables.correlations(self._results)

    @shipped_exhibit()
    def equations(self) -> Made:
        """The formulas under `effects`, each with its value in the reference subject."""
        if not self._effects:
            return []
        return tables.equations(self._results, self._effects)

    @shipped_exhibit()
    def effects(self) -> Made:
        """The forest plot of `effects`: each ratio to the reference subject, with its interval.

        >>> round(analysis.effects().value("ratio", parameter="Clearance", level="50"), 1)
        0.8
        """
        if not self._effects:
            return []
        drawn: Made = figures.forest(self._results, self._effects)
        return drawn

    @shipped_exhibit()
    def effects_table(self) -> Made:
        """The numbers of the forest plot."""
        return tables.effects_table(self._results, self._effects)

    @shipped_exhibit(on_request=True, titled=False)
    def control_stream(self) -> Made:
        """The last run's control stream, as its listing has it."""
        run = self._results.last.run
        if not isinstance(run, NonmemRun):
            return []
        return Verbatim(blocks.Text([control_stream(run.listing.head).strip()]))

    @shipped_exhibit()
    def development(self) -> Made:
        """Each run's objective value and number of parameters, with the changes from its parent.

        >>> analysis.development().value("delta_ofv") < 0
        True
        """
        return tables.development(self._results)

    @shipped_exhibit()
    def side_by_side(self) -> Made:
        """The estimates of all runs, where there are several."""
        return tables.side_by_side(self._results)
