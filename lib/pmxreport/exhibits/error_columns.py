"""How error metrics are headed, defined and rounded."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any

from pmxreport.document.numbers import decimals_for, fixed, share
from pmxreport.exhibits.table import ByRow, Format
from pmxreport.exhibits.view import EndpointView
from pmxreport.glossary import METRIC_LABELS, UNBIASED, spelled
from pmxreport.params.measured import Scored
from pmxreport.results.groups import AnyResult
from pmxreport.stats.metrics import METRICS
from pmxreport.wording import sentences

_FOLD_ERRORS = (
    "With l = ln(prediction / observation), where both are above 0, AFE is exp(mean l), above 1 for "
    "over-prediction, and GMFE is exp(mean |l|)."
)
DENOMINATORS = {"n_relative": ("n for %", "percentage"), "n_fold": ("n for fold", "fold")}
"""The header of each count other than `n`, and the kind of error that it is the denominator of."""
_UNBOUNDED_RRMSE = (
    "Where observations can be near 0, the true rRMSE can be infinite, and its interval too short."
)


def header_of(metric: str) -> str:
    return METRIC_LABELS[metric].header


def unit_of(metric: str, view: EndpointView[Any]) -> str | None:
    return {"observation": view.unit, "percent": "%", "fold": None}[METRIC_LABELS[metric].unit]


def headline(metrics: Sequence[str]) -> list[str]:
    """The first measure of bias and the first of precision, as far as there are any.

    >>> headline(["rmse", "mape", "mpe"]), headline(["f30"])
    (['mpe', 'rmse'], ['f30'])
    """
    bias, precision = ([name for name in metrics if (name in UNBIASED) == kind] for kind in (True, False))
    return bias[:1] + precision[:1]


def formatter(metric: str, sizes: Iterable[float], size: float = math.nan) -> Format:
    """The format of a column whose rows have the MAEs `sizes`, the pooled ones first, or of its row of `size`.

    The first gets three significant digits, and all rows share its decimals, or one more if that gives the
    smallest two digits. A row that is smaller still gets two digits of its own.
    """
    if metric in ("f20", "f30"):
        return share
    if metric in METRIC_LABELS and METRIC_LABELS[metric].unit != "observation":
        return partial(fixed, decimals={"percent": 1, "fold": 2}[METRIC_LABELS[metric].unit])
    known = [value for value in sizes if value > 0] or [1.0]
    usual = decimals_for(known[0])
    decimals = max(usual, min(decimals_for(min(known), 2), usual + 1), 0)
    if size > 0:
        decimals = max(decimals, min(decimals_for(size, 2), usual + 6))  # beyond that it is rounding error
    return partial(fixed, decimals=decimals)


def by_size(metric: str, sizes: Sequence[float], size_of: str = "mae") -> ByRow:
    """That format, for a table's column. A row's size is its statistic `size_of`."""
    return ByRow(lambda row: formatter(metric, sizes, abs(row.number(size_of))))


def sizes_of(rows: Iterable[AnyResult]) -> list[float]:
    """The sizes for `formatter`. A narrow interval counts as a small row, so that its bounds print apart."""
    ordered = sorted(rows, key=lambda row: not row.pooled)
    return [*(row.number("mae") for row in ordered), *(20 * row.number("mean_error_se") for row in ordered)]


def other_denominators(metrics: Iterable[str], rows: Sequence[AnyResult]) -> list[str]:
    """The counts that these metrics divide by, where they differ from `n` in some row."""
    used = {METRICS[name].count for name in metrics}
    return [name for name in DENOMINATORS if name in used and any(row[name] != row["n"] for row in rows)]


def definitions(params: Scored, metrics: Sequence[str], *more: str) -> str:
    """A note that defines the metrics, since other software gives these names to other formulas."""
    counts = {METRICS[name].count for name in metrics}
    said = [spelled(*map(header_of, metrics), *more)]
    if "n_relative" in counts:
        said.append("Percentages are of observations above 0.")
    if "f20" in metrics or "f30" in metrics:
        said.append("A record on the boundary is within.")
    if "n_fold" in counts:
        said.append(_FOLD_ERRORS)
    relative = any(METRIC_LABELS[name].unit != "observation" for name in metrics)
    if relative and not (params.scale or params.unit):
        said.append("The data are taken as untransformed.")
    elif relative and params.logarithms:
        said.append("Percentages and fold errors are of the back-transformed values.")
    return sentences(*said)


def note(view: EndpointView[Any], metrics: Sequence[str], bounded: Sequence[str]) -> str:
    """The definitions under a table in which the `bounded` metrics have intervals, if there are subjects."""
    if not (view.params.subject and bounded):
        return sentences(definitions(view.params, metrics), view.intervals)
    caution = _UNBOUNDED_RRMSE if "rrmse" in bounded else None
    return sentences(definitions(view.params, metrics, "CI"), view.intervals, caution)


def methods_of(metrics: Collection[str]) -> list[str]:
    counts, methods = {METRICS[name].count for name in metrics}, ["errors"]
    if "n_relative" in counts or "nrmse" in metrics:
        methods.append("relative-errors")
    if "n_fold" in counts:
        methods.append("fold-errors")
    return methods


def interval_methods(metrics: Iterable[str]) -> list[str]:
    """The methods of the intervals of these metrics."""
    if any(METRICS[name].kind in ("positive", "percent") for name in metrics):
        return ["error-intervals", "size-intervals"]
    return ["error-intervals"]
