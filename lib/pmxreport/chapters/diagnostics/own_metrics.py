"""A user's own metric, as a further column of the error tables."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

from pmxreport.faults import Refusal
from pmxreport.metrics import METRIC_LABELS
from pmxreport.results.errors import Errors
from pmxreport.results.groups import AnyResult
from pmxreport.stats.metrics import NO_RECORDS
from pmxreport.stats.values import Floats, Ints, NotEstimable, Value
from pmxreport.wording import listed

ARGUMENTS = ("error", "observed", "predicted")


@dataclass(frozen=True)
class Metric:
    """A metric of your own, for `analysis.errors(own=[...])`. It has no interval.

    `function` gets the errors of one row's evaluated records as a NumPy array, and returns a number, or NaN for
    none. For other arrays, name its arguments `error`, `observed` or `predicted`. `name` heads the column and is
    the statistic in `results.csv`, and `definition` goes under the table.

    >>> p90 = Metric("P90", lambda error: np.quantile(abs(error), 0.9), "the 90th percentile of |error|")
    >>> ratio = Metric("Ratio", lambda observed, predicted: predicted.sum() / observed.sum(), "the ratio of sums")
    """

    name: str
    function: Callable[..., float]
    definition: str
    unit: str | None = None

    def __post_init__(self) -> None:
        texts = all(isinstance(text, str) and text.strip() for text in (self.name, self.definition))
        if not (texts and callable(self.function)):
            raise Refusal("A metric needs a name, a function and a definition in words, in that order.")

    @cached_property
    def _arguments(self) -> list[str]:
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except ValueError:  # a built-in, such as max
            return ["error"]
        names = [
            argument.name
            for argument in parameters
            if argument.default is argument.empty and argument.kind <= argument.POSITIONAL_OR_KEYWORD
        ]
        if names and set(names) <= set(ARGUMENTS):
            return names
        if len(names) > 1:
            raise Refusal(
                f"The function of the metric {self.name} takes {listed(names)}, and it is not clear which is which.",
                f"Name its arguments {listed(ARGUMENTS, 'or')}.",
            )
        return ["error"]

    def of(self, arrays: dict[str, Floats], records: Ints) -> Value:
        if not records.size:
            return NotEstimable(NO_RECORDS["n"])
        # Indexing copies, so a function that sorts or changes its arguments harms nothing.
        value: object = self.function(*(arrays[name][records] for name in self._arguments))
        if not isinstance(value, Real):
            raise Refusal(
                f"The metric {self.name} must return one number, and returned a {type(value).__name__}."
            )
        return float(value) if math.isfinite(value) else NotEstimable(f"{self.name} gave no finite value")


def with_own(errors: Errors, own: Sequence[Metric]) -> list[AnyResult]:
    """The rows of the errors, with the user's metrics added."""
    if not own:
        return errors.rows
    taken = {
        name.casefold()
        for name in (*errors.pooled.statistics, *(label.header for label in METRIC_LABELS.values()))
    }
    for metric in own:
        if metric.name.casefold() in taken:
            raise Refusal(
                f"There is already a statistic called {metric.name}. Give your metric another name."
            )
        taken.add(metric.name.casefold())

    arrays = {name: getattr(errors, name) for name in ARGUMENTS}
    groups = (
        members
        for grouping in errors.endpoint.all_groupings
        for members in grouping.take(errors.evaluated).members()
    )
    return [
        row.with_statistics({metric.name: metric.of(arrays, records) for metric in own})
        for row, records in zip(errors.rows, groups, strict=True)
    ]
