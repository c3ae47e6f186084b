"""What the model notebook calls."""

from pmxreport.chapters.model import summary, tables
from pmxreport.chapters.model.params import Runs
from pmxreport.chapters.model.results import ModelResults
from pmxreport.exhibits.analysis import Exhibiting, Made, shipped_exhibit
from pmxreport.exhibits.exhibit import Exhibits
from pmxreport.faults import Refusal, suggestion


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

    def _account(self) -> Exhibits:
        return Exhibits(tables.record(fitted) for fitted in self._results.runs)

    @shipped_exhibit(titled=False)
    def summary(self) -> Made:
        """The main numbers in sentences, with no verdict."""
        return summary.summary(self._results)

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
    def development(self) -> Made:
        """Each run's objective value and number of parameters, with the changes from the first run.

        >>> analysis.development().value("delta_ofv") < 0
        True
        """
        return tables.development(self._results)

    @shipped_exhibit()
    def side_by_side(self) -> Made:
        """The estimates of all runs, where there are several."""
        return tables.side_by_side(self._results)
