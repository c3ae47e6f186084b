"""What the calibration notebook calls. Figures are imported late, so that `check` needs no matplotlib."""

from collections.abc import Iterator
from functools import cached_property

from pmxreport.data.follow_up import read_follow_up
from pmxreport.exhibits.calibration import tables
from pmxreport.exhibits.calibration.estimates import Estimates, estimates_of
from pmxreport.exhibits.chapter import Analysis, exhibit
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.params.calibration import Calibration


class RiskCalibration(Analysis):
    """Calibration of predicted risks by subgroup. Making one reads the data; each method gives exhibits."""

    params: Calibration
    CHOICES = "subgroups, cut points and horizon"

    def __init__(self, params: Calibration) -> None:
        self.params = params
        self.data = read_follow_up(params)

    @cached_property
    def _estimates(self) -> list[Estimates]:
        return [estimates_of(self.data, column) for column in self.params.predictions]

    @exhibit(None)
    def ledger(self) -> Iterator[Exhibit]:
        """The account of every row, from read to evaluated."""
        yield tables.ledger(self.params, self.data)

    @exhibit("calibration")
    def calibration(self) -> Iterator[Exhibit]:
        """Counts, predicted and observed risk, and their difference, in each group."""
        for estimates in self._estimates:
            yield tables.calibration_table(self.params, self.data, estimates)

    @exhibit("calibration")
    def contrasts(self) -> Iterator[Exhibit]:
        """Each group's difference less that of its reference group."""
        if any(grouping.compared() for grouping in self.data.groupings):
            for estimates in self._estimates:
                yield tables.contrast_table(self.params, self.data, estimates)

    @exhibit("forest")
    def forest(self) -> Iterator[Exhibit]:
        """The differences with their intervals."""
        from pmxreport.exhibits.calibration import plots

        for estimates in self._estimates:
            yield from plots.forest(self.params, self.data, estimates)

    @exhibit("curve")
    def curve(self) -> Iterator[Exhibit]:
        """Observed against predicted risk, across the range of the predictions."""
        from pmxreport.exhibits.calibration import plots

        for estimates in self._estimates:
            yield plots.curve(self.params, self.data, estimates)
