"""What the calibration notebook calls."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from pmxreport.chapters.calibration import qc, summary, tables
from pmxreport.chapters.calibration.captions import RiskView
from pmxreport.chapters.calibration.params import Calibration
from pmxreport.chapters.calibration.results import RiskResults
from pmxreport.exhibits.analysis import Analysis, Lazy, Selection, exhibit
from pmxreport.exhibits.exhibit import Exhibits
from pmxreport.params.options import Options
from pmxreport.results.qc import Evaluated

if TYPE_CHECKING:
    from pmxreport.chapters.calibration import figures
else:
    figures = Lazy(f"{__package__}.figures")


class RiskCalibration(Analysis):
    """Calibration of predicted risks by subgroup. Making one reads the data, and each method gives exhibits to show.

    Parameters:
        params: The chapter's definitions.

    >>> pmx.RiskCalibration(params).calibration().value("n", landmark=0)
    600.0
    """

    params: Calibration
    _CHOICES = "subgroups, cut points and horizon"

    def __init__(self, params: Calibration) -> None:
        self.params, self._results = params, RiskResults(params)
        self._dataset = self._results.data.table

    def _selections(self) -> list[Selection]:
        data = self._results.data
        evaluated = np.any([data.evaluated(name) for name in self.params.predictions], axis=0)
        return [Selection(np.flatnonzero(data.kept), data.groupings, evaluated)]

    def _qc_records(self) -> Iterable[Evaluated]:
        return [
            qc.evaluated(self._results, name, period)
            for name in self.params.predictions
            for period in self._results.data.periods
        ]

    def _view(self, options: Options) -> RiskView:
        return RiskView(**vars(super()._view(options)), results=self._results)

    @exhibit
    def ledger(self, view: RiskView) -> Exhibits:
        """The account of every row, from read to evaluated."""
        return Exhibits([tables.record_ledger(view)])

    @exhibit
    def summary(self, view: RiskView) -> Exhibits:
        """Where the model over- or under-predicts, and what the data are too sparse to tell."""
        return Exhibits(summary.summary(view))

    @exhibit
    def forest(self, view: RiskView) -> Exhibits:
        """A figure of the differences with their intervals. `xlim` is in percentage points.

        >>> analysis.forest(by="Sex", xlim=[-20, 20]).numbers.level.unique().tolist()
        ['All', 'Female', 'Male']
        """
        return Exhibits(figures.forest(view))

    @exhibit
    def calibration(self, view: RiskView) -> Exhibits:
        """A table of counts, predicted and observed risk, and their difference, in each group.

        >>> analysis.calibration(by="Disease stage", title="Risk by stage").title
        'Risk by stage'
        """
        return Exhibits([tables.calibration(view)])

    @exhibit
    def contrasts(self, view: RiskView) -> Exhibits:
        """A table of each group's difference less its reference's. Holm's family is all of them, shown or not.

        >>> analysis.contrasts(by="stage").value("p_holm", landmark=0) < 0.05
        True
        """
        return Exhibits(tables.contrasts(view))

    @exhibit
    def landmarks(self, view: RiskView) -> Exhibits:
        """A figure of the differences from one landmark or horizon to the next, where there are several."""
        return Exhibits(figures.landmarks(view))

    @exhibit
    def curve(self, view: RiskView) -> Exhibits:
        """Observed against predicted risk in all subjects. `xlim`, in percent, serves both axes.

        >>> analysis.curve(xlim=[0, 60]).figures[0].axes[0].get_xlim() == (0, 60)
        True
        """
        return Exhibits(figures.curves(view, pooled=True))

    @exhibit
    def subgroup_curves(self, view: RiskView) -> Exhibits:
        """The calibration curves of the subgroups, and a table of each group's ICI, E50 and E90."""
        return Exhibits([*figures.curves(view, pooled=False), *tables.curve_errors(view)])

    @exhibit
    def recalibration(self, view: RiskView) -> Exhibits:
        """A table of the ratio of observed to predicted risk, and of the recalibration intercept and slope."""
        return Exhibits([tables.recalibration(view)])

    @exhibit
    def discrimination(self, view: RiskView) -> Exhibits:
        """A table of the Brier score and the AUC."""
        return Exhibits(tables.discrimination(view))

    @exhibit
    def follow_up(self, view: RiskView) -> Exhibits:
        """A figure of incidence and censoring over time, with the numbers at risk."""
        return Exhibits(figures.follow_up(view))

    @exhibit
    def sensitivity(self, view: RiskView) -> Exhibits:
        """A table of the difference under informative censoring, and of how much of it one subject decides."""
        return Exhibits([tables.sensitivity(view)])
