"""How the findings name predictions and metrics, and quote the numbers of the tables."""

from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.results import Fit
from pmxreport.exhibits.error_columns import formatter, in_prose, sizes_of, unit_of
from pmxreport.exhibits.table import Format, limits, printed
from pmxreport.exhibits.view import prediction_phrase
from pmxreport.glossary import METRIC_LABELS
from pmxreport.results.groups import AnyResult
from pmxreport.stats.values import NotEstimable

MOST_TOLD = 2
"""The predictions, and the subgroup variables, that get sentences of their own."""
Finding = tuple[str | None, str]
"""A sentence, and the exhibit that bears it out."""


class Phrases:
    """Those of one endpoint. `errors` are of the predictions that the findings are about."""

    def __init__(self, view: FitView, fit: Fit) -> None:
        self.view, self.params, self.fit = view, view.params, fit
        self.errors = [fit.errors[name] for name in cautions.judged(view)]
        self.sizes = sizes_of(row for errors in self.errors for row in errors.rows)

    def name(self, row: AnyResult) -> str:
        return prediction_phrase(self.params, row.prediction)

    def _format(self, metric: str) -> Format:
        return formatter(metric, self.sizes)

    def value(self, value: float, metric: str, difference: bool = False) -> str:
        unit = unit_of(metric, self.view)
        in_points = difference and METRIC_LABELS[metric].unit == "percent"
        return in_prose(self._format(metric)(value), "percentage points" if in_points else unit)

    def with_interval(self, row: AnyResult, name: str, metric: str) -> str:
        text, ends = (
            self.value(row.number(name), metric, name != metric),
            printed(row, self._format(metric), *limits(name)),
        )
        return text if isinstance(ends, NotEstimable) else f"{text} (95% CI {ends})"

    def offset(self, value: float, metric: str, observations: str) -> str:
        if is_fold(metric):
            return f"{self.value(value, metric)} times {observations}"
        return f"{self.value(abs(value), metric)} {'above' if value * self.params.sign >= 0 else 'below'} {observations}"


def is_fold(metric: str) -> bool:
    return METRIC_LABELS[metric].unit == "fold"


def meaning_of(metric: str) -> str:
    label = METRIC_LABELS[metric]
    return label.meaning if label.meaning.endswith("error") else label.header
