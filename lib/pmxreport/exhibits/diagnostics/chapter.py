"""What the diagnostics notebook calls. Figures are imported late, so that `check` needs no matplotlib."""

from collections.abc import Iterator
from functools import cached_property

from pmxreport.data.measurements import Endpoint, read_measurements
from pmxreport.exhibits.chapter import Analysis, exhibit
from pmxreport.exhibits.diagnostics.error_tables import error_tables
from pmxreport.exhibits.diagnostics.errors import Errors, errors_of
from pmxreport.exhibits.diagnostics.ledger import ledger
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.params.diagnostics import Diagnostics


class PredictionErrors(Analysis):
    """Prediction error by subgroup. Making one reads the data; each method gives exhibits to show."""

    params: Diagnostics

    def __init__(self, params: Diagnostics) -> None:
        self.params = params
        self.data = read_measurements(params)

    @cached_property
    def _errors(self) -> list[tuple[Endpoint, list[Errors]]]:
        return [
            (endpoint, [errors_of(self.params, endpoint, column) for column in self.params.predictions])
            for endpoint in self.data.endpoints
        ]

    def _drawable(self) -> Iterator[tuple[Endpoint, list[Errors]]]:
        for endpoint, errors in self._errors:
            if evaluated := [each for each in errors if each.error.size]:
                yield endpoint, evaluated

    @exhibit(None)
    def ledger(self) -> Iterator[Exhibit]:
        """The account of every record, from read to evaluated."""
        yield ledger(self.params, self.data)

    @exhibit("errors")
    def errors(self) -> Iterator[Exhibit]:
        """A table of counts and error metrics for each endpoint and subgroup variable."""
        for endpoint, errors in self._errors:
            yield from error_tables(self.params, endpoint, errors)

    @exhibit("errors_by_subgroup")
    def errors_by_subgroup(self) -> Iterator[Exhibit]:
        """Box plots of the errors, in the order of the tables."""
        from pmxreport.exhibits.diagnostics import plots

        for endpoint, errors in self._drawable():
            yield from plots.errors_by_subgroup(self.params, endpoint, errors)

    @exhibit("observed_vs_predicted")
    def observed_vs_predicted(self) -> Iterator[Exhibit]:
        """Observations against each prediction, with identity and trend lines."""
        from pmxreport.exhibits.diagnostics import plots

        for endpoint, errors in self._drawable():
            yield plots.observed_vs_predicted(self.params, endpoint, errors)

    @exhibit("residuals")
    def residuals(self) -> Iterator[Exhibit]:
        """Residuals against time and against the prediction."""
        from pmxreport.exhibits.diagnostics import plots

        for endpoint, errors in self._drawable():
            yield plots.residuals(self.params, endpoint, errors)
