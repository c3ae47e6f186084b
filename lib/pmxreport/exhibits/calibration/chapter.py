"""What the calibration notebook calls. Figures are imported late, so that `check` needs no matplotlib."""

from collections.abc import Iterator
from functools import cached_property

from pmxreport.data.follow_up import FollowUp, read_follow_up
from pmxreport.exhibits.calibration import summary, supporting, tables
from pmxreport.exhibits.calibration.estimates import Contrast, Estimates, contrasts_of, estimates_of
from pmxreport.exhibits.calibration.wording import Wording
from pmxreport.exhibits.chapter import Analysis, exhibit
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.params.calibration import Calibration


class RiskCalibration(Analysis):
    """Calibration of predicted risks by subgroup. Making one reads the data; each method gives exhibits."""

    params: Calibration
    data: FollowUp
    CHOICES = "subgroups, cut points and horizon"

    def __init__(self, params: Calibration) -> None:
        self.params = params
        self.data = read_follow_up(params)
        self._words = Wording(params, self.data)

    @cached_property
    def _estimates(self) -> list[Estimates]:
        return [
            estimates_of(self.data, prediction, period, self.params.interval)
            for period in self.data.periods
            for prediction in self.params.predictions
        ]

    @cached_property
    def _contrasts(self) -> list[Contrast]:
        return contrasts_of(self._estimates)

    @exhibit(None)
    def ledger(self) -> Iterator[Exhibit]:
        """The account of every row, from read to evaluated."""
        yield tables.ledger(self._words)

    @exhibit("summary")
    def summary(self) -> Iterator[Exhibit]:
        """Where the model over- or under-predicts, and what the data are too sparse to tell."""
        yield from summary.summary(self._words, self._estimates, self._contrasts)

    @exhibit("forest")
    def forest(self) -> Iterator[Exhibit]:
        """The differences with their intervals."""
        from pmxreport.exhibits.calibration.difference_plots import forest

        yield from forest(self._words, self._estimates)

    @exhibit("calibration")
    def calibration(self) -> Iterator[Exhibit]:
        """Counts, predicted and observed risk, and their difference, in each group."""
        yield tables.calibration(self._words, self._estimates)

    @exhibit("calibration")  # differences without their contrasts invite comparing them by eye
    def contrasts(self) -> Iterator[Exhibit]:
        """Each group's difference less that of its reference group, and tests of heterogeneity."""
        if self._contrasts:
            yield tables.contrasts(self._words, self._estimates, self._contrasts)

    @exhibit("landmarks")
    def landmarks(self) -> Iterator[Exhibit]:
        """The differences from one landmark or horizon to the next, where there are several."""
        from pmxreport.exhibits.calibration.difference_plots import landmarks

        if len(self.data.periods) > 1:
            yield from landmarks(self._words, self._estimates)

    @exhibit("curve")
    def curve(self) -> Iterator[Exhibit]:
        """Observed against predicted risk in all subjects, across the range of the predictions."""
        from pmxreport.exhibits.calibration.curve_plots import curves

        yield from curves(self._words, self._estimates, pooled=True)

    @exhibit("subgroup_curves")
    def subgroup_curves(self) -> Iterator[Exhibit]:
        """The calibration curves of the subgroups, and each group's ICI, E50 and E90."""
        from pmxreport.exhibits.calibration.curve_plots import curves

        if self.data.groupings:
            yield from curves(self._words, self._estimates, pooled=False)
        yield from supporting.curve_errors(self._words, self._estimates)

    @exhibit("recalibration")
    def recalibration(self) -> Iterator[Exhibit]:
        """The ratio of observed to predicted risk, and the recalibration intercept and slope."""
        yield supporting.recalibration(self._words, self._estimates)

    @exhibit("discrimination")
    def discrimination(self) -> Iterator[Exhibit]:
        """The Brier score and the AUC."""
        yield from supporting.discrimination(self._words, self._estimates)

    @exhibit("follow_up")
    def follow_up(self) -> Iterator[Exhibit]:
        """Incidence and censoring over time, with the numbers at risk."""
        from pmxreport.exhibits.calibration.follow_up_plots import follow_up

        yield from follow_up(self._words, self._estimates)

    @exhibit("sensitivity")
    def sensitivity(self) -> Iterator[Exhibit]:
        """The difference under informative censoring, and how much of it one subject decides."""
        yield supporting.sensitivity(self._words, self._estimates)
