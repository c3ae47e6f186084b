"""The error metrics of a group of records with their intervals, and the differences between two groups.

`metrics.py` has the formula of each estimate. `jackknife.py` and `skewness.py` add its uncertainty.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmxreport.stats.jackknife import FEWEST, NOISE, Bounds, Jackknife
from pmxreport.stats.metrics import METRICS, NO_RECORDS, Count, Deviations, Mean, Median
from pmxreport.stats.quantiles import sorted_quantiles
from pmxreport.stats.skewness import TAIL_WEIGHTS, bounds_of_difference, bounds_of_size
from pmxreport.stats.values import Floats, Ints, Mask, NotEstimable, Statistics, missing

CONTRASTS = {
    "mean_error": "contrast",
    **{name: f"{name}_contrast" for name in ("mae", "rmse", "mpe", "mape", "mdpe", "mdape")},
    **{name: f"{name}_ratio" for name in ("afe", "gmfe")},
}
"""The metrics that two groups can be compared in, each with the statistic that does so."""
TESTS = {"mean_error": "p"} | {name: f"{name}_p" for name in ("mpe", "mdpe", "afe", "mdape")}
"""Those whose intervals are symmetric, and so agree with a t test, each with its p-value."""
NO_SUBJECTS = "no subject column was given"
TOO_LARGE = "it is too large to compute"
FEW_SUBJECTS = 10
UNBOUNDED = "with too few subjects, the interval would reach beyond both −100 and 100 points"


@dataclass(frozen=True)
class ErrorSample:
    """Evaluated records, in ascending order of their subjects' codes."""

    deviations: Deviations
    subjects: Ints | None

    def __len__(self) -> int:
        return self.deviations.columns[0].size

    def take(self, records: Ints | Mask) -> "ErrorSample":
        """Some of the records, which must stay in their order."""
        return ErrorSample(
            self.deviations.take(records), None if self.subjects is None else self.subjects[records]
        )

    def denominators(self) -> dict[Count, "ErrorSample"]:
        """The records of each count."""
        masks = {count: self.deviations.enter(count) for count in NO_RECORDS}
        return {count: self if mask.all() else self.take(mask) for count, mask in masks.items()}

    @cached_property
    def _runs(self) -> tuple[Ints, Ints, Ints]:
        """Each subject's code, first record and number of records. Without subjects, all are one run."""
        codes = np.zeros(1, dtype=np.intp) if self.subjects is None else self.subjects
        starts = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1]])
        return codes[starts], starts, np.diff(starts, append=len(self))

    def jackknife(self, formula: Callable[[Deviations, Mean], Floats]) -> Jackknife:
        """A formula of `metrics.py` on all the records, which is the estimate, and without each subject."""
        values = formula(self.deviations, self._means)
        return Jackknife.of(float(values[0]), self._runs[0], without=values[1:])

    def _means(self, values: Floats) -> Floats:
        """The mean of all the records, followed by the mean without each subject: one pass gives both."""
        _, starts, records = self._runs
        sums = np.add.reduceat(values, starts)
        total, n = sums.sum(), len(self)
        return np.append(total / n, (total - sums) / (n - records))

    def counts(self) -> Statistics:
        if self.subjects is None:
            return {"n": len(self), **missing(NO_SUBJECTS, "subjects")}
        return {"n": len(self), "subjects": self._runs[0].size if len(self) else 0}

    def top_share(self) -> float | NotEstimable:
        """The largest share that one subject has of the sum of squared errors."""
        if self.subjects is None or not self.deviations.error.any():
            return NotEstimable(NO_SUBJECTS if self.subjects is None else "there is no error")
        squares = np.add.reduceat(self.deviations.error**2, self._runs[1])
        return float(squares.max() / squares.sum())


class GroupErrors:
    """A group of records, which may be compared with others. What that needs of a metric is computed once."""

    @np.errstate(all="ignore")
    def __init__(self, sample: ErrorSample) -> None:
        self.samples, self._spreads = sample.denominators(), dict[str, tuple[Jackknife, float]]()
        self.counts, self.has_subjects = sample.counts(), sample.subjects is not None
        self.denominators = {count: len(records) for count, records in self.samples.items()}

    def estimate(self, name: str) -> tuple[float, Jackknife, Callable[[], Bounds]]:
        """A metric, or for a fold error its logarithm, with the jackknife that its interval rests on."""
        metric = METRICS[name]
        sample, tail_weight = self.samples[metric.count], 0.0
        if isinstance(metric, Median):
            value, spread, bounds = _median(metric, sample)
            moves = _of_median(value, spread, bounds)
        else:
            moves = spread = sample.jackknife(metric.formula)
            if metric.kind == "positive" and self.has_subjects:
                tail_weight = TAIL_WEIGHTS[name](sample.deviations)
            kinds: dict[str, Callable[[], Bounds]] = {
                "signed": spread.symmetric,
                "positive": lambda: bounds_of_size(spread, tail_weight),
                "percent": lambda: spread.wilson(len(sample)),
            }
            value, bounds = spread.value, kinds[metric.kind]
        if name in CONTRASTS:
            self._spreads[name] = moves, tail_weight
        return value, spread, bounds

    def spread(self, name: str) -> tuple[Jackknife, float]:
        """How each subject moves a metric, and the tail weight of a size of error."""
        if name not in self._spreads:
            self.estimate(name)
        return self._spreads[name]


@np.errstate(all="ignore")  # whatever is not finite gets a reason
def error_metrics(sample: ErrorSample | GroupErrors, names: Iterable[str] = METRICS) -> Statistics:
    """Counts, and the named metrics with their 95% intervals.

    Each record counts once, so subjects with more samples weigh more. The bias is not removed from
    the RMSE: it is no standard deviation.
    """
    group = sample if isinstance(sample, GroupErrors) else GroupErrors(sample)
    row = group.counts | {str(count): n for count, n in group.denominators.items()}
    for name in names:
        row |= _metric(name, group)
    return row | {"top_share": group.samples["n"].top_share()}


def _metric(name: str, group: GroupErrors) -> Statistics:
    metric = METRICS[name]
    with_se = metric.kind in ("signed", "positive") and not metric.fold
    names = [f"{name}_lower", f"{name}_upper", *([f"{name}_se"] if with_se else [])]
    if not group.denominators[metric.count]:
        return missing(NO_RECORDS[metric.count], name, *names)
    value, spread, bounds = group.estimate(name)
    back = np.exp if metric.fold else float
    if not math.isfinite(back(value)):
        undefined = name == "nrmse" and math.isnan(value)
        return missing("the mean observation is not above 0" if undefined else TOO_LARGE, name, *names)
    row: Statistics = {name: float(back(value))}
    if reason := _why_no_interval(group, spread):
        return row | missing(reason, *names)
    uncertainty = [*(float(back(bound)) for bound in bounds()), spread.se]
    # A limit that is found on the log scale can run to a hundred digits, as when NRMSE divides by nearly 0.
    boundless = metric.kind == "positive" and uncertainty[1] > 1e9 * back(value)
    if boundless or not all(map(math.isfinite, uncertainty)):
        return row | missing(TOO_LARGE, *names)
    return row | dict(zip(names, uncertainty, strict=False))


def _median(metric: Median, sample: ErrorSample) -> tuple[float, Jackknife, Callable[[], Bounds]]:
    """Woodruff's interval: that of the share of values up to the median, read off the values' quantiles."""
    values = metric.values(sample.deviations)
    ordered = np.sort(values)

    def quantile(share: float) -> float:
        return float(sorted_quantiles(ordered, ordered.size, [min(max(share, 0), 1)], 1)[0])

    def bounds() -> Bounds:
        half = spread.t * spread.se
        return quantile(0.5 - half), quantile(0.5 + half)

    median = quantile(0.5)
    up_to = values <= median + NOISE * abs(median)  # a tie is one, whatever its last bit
    spread = sample.jackknife(lambda _, mean: mean(up_to.astype(float)))
    return median, spread, bounds


def _why_no_interval(group: GroupErrors, spread: Jackknife) -> str | None:
    if not group.has_subjects:
        return NO_SUBJECTS
    if spread.df + 1 < FEWEST:
        return f"an interval needs {FEWEST} subjects"
    return None if math.isfinite(spread.se) else "the metric is undefined without one of the subjects"


def _of_median(median: float, share: Jackknife, bounds: Callable[[], Bounds]) -> Jackknife:
    """How each subject moves a median.

    Leaving subjects out of a median itself is no guide to its error. So it moves as the share of values below it
    does, times the slope of the quantiles across Woodruff's interval.
    """
    if not share.se > 0:
        return share.rescaled(median, 0)
    lower, upper = bounds()
    return share.rescaled(median, (lower - upper) / min(2 * share.t * share.se, 1))


@np.errstate(all="ignore")
def error_contrasts(sample: ErrorSample | GroupErrors, reference: ErrorSample | GroupErrors) -> Statistics:
    """The metrics of a sample less those of a reference, with 95% intervals, and p-values for the `TESTS`.

    Fold errors are divided by the reference's. The two may share none, some or all of their subjects.
    """
    groups = [
        group if isinstance(group, GroupErrors) else GroupErrors(group) for group in (sample, reference)
    ]
    row: Statistics = {}
    for name in CONTRASTS:
        row |= _contrast(name, groups)
    return row


def _contrast(metric_name: str, groups: list[GroupErrors]) -> Statistics:
    metric, name, test = METRICS[metric_name], CONTRASTS[metric_name], TESTS.get(metric_name)
    back = np.exp if metric.fold else float
    uncertainty = [f"{name}_lower", f"{name}_upper", *([] if metric.fold else [f"{name}_se"])]
    names = [*uncertainty, *filter(None, [test])]
    if not all(group.denominators[metric.count] for group in groups):
        return missing(f"{NO_RECORDS[metric.count]} on one side", name, *names)
    (first, first_tail), (second, second_tail) = (group.spread(metric_name) for group in groups)
    difference = first.minus(second)
    if not math.isfinite(back(difference.value)):
        return missing(TOO_LARGE, name, *names)
    row: Statistics = {name: float(back(difference.value))}
    if reason := _why_no_interval(groups[0], difference):
        return row | missing(reason, *names)
    if metric.kind == "positive":
        bounds = bounds_of_difference(difference, max(first_tail, second_tail))
    else:
        bounds = difference.symmetric()
    if not all(math.isfinite(back(bound)) for bound in bounds):
        return row | missing(TOO_LARGE, *names)
    row |= dict(zip(uncertainty, [*(float(back(bound)) for bound in bounds), difference.se], strict=False))
    if test:
        row[test] = difference.p() if difference.se else NotEstimable("the standard error is 0")
    # One observation near 0 can make such an interval thousands of points wide. Its test stays in Holm's family.
    is_percentage = metric.count == "n_relative"
    if is_percentage and difference.df + 1 < FEW_SUBJECTS and bounds[0] < -100 and bounds[1] > 100:
        row |= missing(UNBOUNDED, f"{name}_lower", f"{name}_upper")
    return row
