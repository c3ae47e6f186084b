"""What the calibration notebook calls."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from pmxreport.chapters.calibration import summary, tables
from pmxreport.chapters.calibration.captions import RiskView
from pmxreport.chapters.calibration.params import Calibration
from pmxreport.chapters.calibration.results import RiskResults, qc_records
from pmxreport.exhibits.analysis import Analysis, Lazy, Made, shipped_exhibit
from pmxreport.exhibits.exhibit import Exhibits
from pmxreport.exhibits.population import population_tables
from pmxreport.exhibits.view import Selection
from pmxreport.faults import Refusal
from pmxreport.params.options import Options
from pmxreport.results.qc import Evaluated
from pmxreport.wording import listed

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

    def __init__(self, params: Calibration) -> None:
        self.params, self._results = params, RiskResults(params)
        if params.time:
            self._CHOICES = "subgroups, cut points and horizon"
        self._dataset = self._results.data.table

    def _selections(self) -> list[Selection]:
        data = self._results.data
        evaluated = np.any([data.evaluated(name) for name in data.models], axis=0)
        return [Selection(np.flatnonzero(data.kept), data.groupings, evaluated)]

    def _qc_records(self) -> Iterable[Evaluated]:
        return [
            qc_records(self._results, name, period)
            for name in self._results.data.models
            for period in self._results.data.periods
            if name in period.predictions
        ]

    def _view(self, options: Options) -> RiskView:
        return RiskView(**vars(super()._view(options)), results=self._results)

    @shipped_exhibit()
    def ledger(self, view: RiskView) -> Made:
        """The account of every row, from read to evaluated."""
        return tables.record_ledger(view)

    @shipped_exhibit("by")
    def population(self, view: RiskView) -> Made:
        """Who was studied: subjects by subgroup, and covariates at each subject's first landmark.

        >>> analysis.population().value("subjects")
        600.0
        """
        landmark = self.params.landmark if isinstance(self.params.landmark, str) else None
        rows_are_subjects = len(self._results.data.periods) == 1
        parts = self._selections() if self.params.subject or rows_are_subjects else []
        first = "landmark" if self.params.landmark else ""
        return population_tables(view, self.params, parts, landmark, first)

    @shipped_exhibit(titled=False)
    def summary(self, view: RiskView) -> Made:
        """The findings: each model's pooled results in a few sentences, and a table of the subgroups."""
        return summary.summary(view, self._prespecified)

    @shipped_exhibit("xlim", "by", "predictions")
    def forest(self, view: RiskView) -> Made:
        """A figure of the differences with their intervals. `xlim` is in percentage points.

        >>> analysis.forest(by="Sex", xlim=[-20, 20]).numbers.level.unique().tolist()
        ['All', 'Female', 'Male']
        """
        return figures.forest(view)

    @shipped_exhibit("predictions")
    def performance(self, view: RiskView) -> Made:
        """A table of O/E, intercept, slopes, ICI, AUC, Brier score and IPA in all subjects. Its numbers are of every group.

        >>> round(analysis.performance().value("auc", landmark=0), 2)
        0.69
        """
        return tables.performance(view)

    @shipped_exhibit("by", "predictions")
    def calibration(self, view: RiskView) -> Made:
        """A table of counts, predicted and observed risk, and their difference, in each group.

        >>> analysis.calibration(by="Disease stage", title="Risk by stage").title
        'Risk by stage'
        """
        return tables.calibration(view)

    @shipped_exhibit("by", "predictions")
    def contrasts(self, view: RiskView) -> Made:
        """A table of each group's difference less its reference's. Holm's family is all of them, shown or not.

        >>> analysis.contrasts(by="stage").value("p_holm", landmark=0) < 0.05
        True
        """
        return tables.contrasts(view)

    @shipped_exhibit("by", "predictions")
    def landmarks_together(self, view: RiskView) -> Made:
        """Tables of each group's difference and of their contrasts, over all the landmarks that share a window.

        >>> analysis.landmarks_together().value("landmarks")
        3.0
        """
        return tables.landmarks_together(view)

    @shipped_exhibit("by", "predictions")
    def comparisons(self, view: RiskView) -> Made:
        """A table of each later model against the first, on the subjects that both predict."""
        return tables.comparisons(view)

    @shipped_exhibit("by", "predictions")
    def net_benefit(self, view: RiskView) -> Made:
        """The decision curve of all subjects, and a table of each group's net benefit, if `thresholds` are given."""
        if not self.params.thresholds:
            return []
        return [*figures.decision_curves(view, pooled=True), tables.net_benefit(view)]

    @shipped_exhibit("by", "predictions")
    def decision_curves(self, view: RiskView) -> Made:
        """The decision curves of the subgroups, if `thresholds` are given."""
        return figures.decision_curves(view, pooled=False) if self.params.thresholds else ()

    @shipped_exhibit("ylim", "by", "predictions")
    def landmarks(self, view: RiskView) -> Made:
        """A figure of the differences, AUC and Brier score over the landmarks or horizons, where there are several."""
        return figures.landmarks(view)

    @shipped_exhibit("predictions", "xlim")
    def curve(self, view: RiskView) -> Made:
        """Observed against predicted risk in all subjects. `xlim`, in percent, serves both axes.

        >>> analysis.curve(xlim=[0, 60]).figures[0].axes[0].get_xlim() == (0, 60)
        True
        """
        return figures.curves(view, pooled=True)

    @shipped_exhibit("xlim", "by", "predictions")
    def subgroup_curves(self, view: RiskView) -> Made:
        """The calibration curves of the subgroups. Their numbers have each one's ICI, E50 and E90."""
        return figures.curves(view, pooled=False)

    @shipped_exhibit("by", "predictions")
    def recalibration(self, view: RiskView) -> Made:
        """A table of each group's ratio of observed to predicted risk, intercept and slopes."""
        return tables.recalibration(view)

    @shipped_exhibit("by", "predictions")
    def discrimination(self, view: RiskView) -> Made:
        """A table of each group's AUC and Brier score."""
        return tables.discrimination(view)

    @shipped_exhibit("by")
    def follow_up(self, view: RiskView) -> Made:
        """A figure of incidence and any censoring over time, with the numbers at risk."""
        return figures.follow_up(view) if self.params.time else ()

    @shipped_exhibit("by", "predictions")
    def sensitivity(self, view: RiskView) -> Made:
        """A table of the difference under informative censoring, and of how much of it one subject decides."""
        return tables.sensitivity(view)

    def if_needed(self, name: str) -> Exhibits:
        """An exhibit that often repeats others. Call its own method to show it always.

        Parameters:
            name: `landmarks` is needed with three periods or more. Where there are subgroups, `discrimination`
                and `subgroup_curves` are needed with fewer than three, and `recalibration` with only one.

        Returns:
            The exhibit, if the key `exhibits` names it or if it is needed. Otherwise none.

        >>> len(analysis.if_needed("landmarks")), len(analysis.if_needed("discrimination"))
        (1, 0)
        """
        periods, grouped = len(self._results.data.periods), bool(self.params.subgroups)
        needed = {
            "landmarks": periods > 2,
            "discrimination": grouped and periods <= 2,
            "subgroup_curves": grouped and periods <= 2,
            "recalibration": grouped and periods == 1,
        }
        if name not in needed:
            raise Refusal(f"if_needed: choose from {listed(needed, 'or')}.")
        shown: Exhibits = (
            getattr(self, name)() if needed[name] or self.params.exhibits is not None else Exhibits()
        )
        return shown
