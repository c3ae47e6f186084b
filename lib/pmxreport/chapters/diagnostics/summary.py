"""The chapter's findings in a few sentences, each of which stands alone. They describe, and pass no verdict."""

import math
from collections.abc import Iterator, Sequence

from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.differences import compared_metrics
from pmxreport.chapters.diagnostics.headline import headline
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Fit
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count
from pmxreport.exhibits.error_columns import formatter, header_of, in_prose, sizes_of, unit_of
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.exhibits.measurements import prediction_phrase
from pmxreport.exhibits.table import Format, limits, printed
from pmxreport.exhibits.view import View
from pmxreport.metrics import METRIC_LABELS, UNBIASED
from pmxreport.results.errors import FEW_SUBJECTS, MANY_BLQ, ErrorDifference, has_few
from pmxreport.results.groups import AnyResult, by_variable, levels_of
from pmxreport.stats.errors import CONTRASTS, TESTS
from pmxreport.stats.values import NotEstimable, number
from pmxreport.wording import counted, in_sentence, listed, sentences

MOST_TOLD = 2
"""The predictions, and the subgroup variables, that get sentences of their own."""
Finding = tuple[str | None, str]
"""A sentence, and the exhibit that bears it out."""


def summary(results: DiagnosticResults, chapter: View[Diagnostics], prespecified: str) -> Exhibit:
    said: list[Finding] = [(prespecified if chapter.params.variables else None, "")]
    for view, fit in cautions.endpoints(results, chapter):
        said += [(text, slug(stem, fit.endpoint.value)) for text, stem in _Findings(view, fit)]
        said.append((_left_out(view, fit), "ledger"))
    return findings(
        [*said, (cautions.selected(results), ""), (cautions.high_shrinkage(results), "shrinkage")]
    )


def _left_out(view: FitView, fit: Fit) -> str | None:
    endpoint, errors = fit.endpoint, [fit.errors[name] for name in cautions.judged(view)]
    reasons = {
        "below the quantification limit": int(endpoint.blq.sum()) + endpoint.ignored_blq,
        "above the upper limit": int(endpoint.alq.sum()),
    }
    lacking = [int((~endpoint.censored).sum()) - its.n for its in errors]
    parts = [f"{count(n)} {reason}" for reason, n in reasons.items() if n]
    if any(lacking):
        parts.append(
            f"{'up to ' * (len(set(lacking)) > 1)}{count(max(lacking))} without a value or a prediction"
        )
    if not parts:
        return None
    total = counted(endpoint.rows.size + endpoint.ignored_blq, "observation") + view.suffix
    bias = (
        ", which makes even a true model seem to under-predict" if MANY_BLQ in errors[0].pooled.flags else ""
    )
    return f"Of {total}, the analysis leaves out {listed(parts)}{bias}."


class _Findings:
    """The sentences on one endpoint. A fitted prediction hides differences, so it counts only if there is no other."""

    def __init__(self, view: FitView, fit: Fit) -> None:
        self.view, self.params, self.fit = view, view.params, fit
        self.errors = [fit.errors[name] for name in cautions.judged(view)]
        self.sizes = sizes_of(row for errors in self.errors for row in errors.rows)

    def __iter__(self) -> Iterator[Finding]:
        """Each sentence once, though a caution on the groups holds for every prediction. It then comes last."""
        return reversed(dict.fromkeys(reversed(list(self._sentences()))))

    def _sentences(self) -> Iterator[Finding]:
        evaluated = [errors for errors in self.errors if errors.n]
        if len(evaluated) > MOST_TOLD:
            yield (
                self._range([errors.pooled for errors in evaluated]),
                "models" if self.view.groupings else "errors",
            )
            yield from self._subgroups(
                [row for errors in evaluated for row in errors.contrasts], "any prediction"
            )
        else:
            for errors in self.errors:
                yield self._pooled(errors.pooled), "errors"
                if errors.n:
                    yield from self._subgroups(errors.contrasts, self._name(errors.pooled))
            for later, first in self.params.compared_pairs:
                if {later, first} <= {errors.prediction for errors in evaluated}:
                    yield self._against(self.fit.comparison(later, first)[0]), "comparisons"
        yield self._acceptable([errors.pooled for errors in evaluated]), "models"

    # The whole population

    def _pooled(self, row: AnyResult) -> str:
        params, name = self.params, self._name(row) + self.view.of_observed
        known = [metric for metric in headline(params.metrics) if not math.isnan(row.number(metric))]
        if not known:
            return f"The error of {name} is not estimable."
        first, *others = known
        clauses = [
            f"the {_meaning(first)} of {name} is {self._with_interval(row, first, first)}{self._direction(first)}"
        ]
        clauses += [
            f"its {_meaning(metric)} is {self._value(row.number(metric), metric)}" for metric in others
        ]
        subjects = f" from {counted(row.number('subjects'), 'subject')}" if params.subject else ""
        only = "only " if has_few(params, row.statistics) else ""
        where = f" with {params.where}" if params.where else ""
        records = counted(row.number("n"), "forecast sample" if params.forecast else "observation")
        return sentences(
            f"Over {only}{records}{subjects}{where}, {', and '.join(clauses)}.",
            "It was fitted to them, so this is fit and not prediction."
            if row.prediction in params.fitted_predictions
            else None,
        )

    def _direction(self, metric: str) -> str:
        side = "above 1" if _is_fold(metric) else "positive" if self.params.sign > 0 else "negative"
        return f", where {side} means over-prediction" if metric in UNBIASED else ""

    def _range(self, rows: list[AnyResult]) -> str | None:
        clauses, names = [], headline(self.params.metrics)
        for metric in names:
            if known := sorted(
                (row for row in rows if not math.isnan(row.number(metric))),
                key=lambda row: row.number(metric),
            ):
                low, high = (
                    f"{self._value(row.number(metric), metric)} for {self._name(row)}"
                    for row in (known[0], known[-1])
                )
                clauses.append(f"the {_meaning(metric)} runs from {low} to {high}{self._direction(metric)}")
        opening = f"Among the {len(rows)} predictions{self.view.of_observed}"
        return f"{opening}, {', and '.join(clauses)}." if clauses else None

    def _against(self, row: AnyResult) -> str | None:
        metric = compared_metrics(self.view, self.fit)[-1]
        if math.isnan(row.number(CONTRASTS[metric])):
            return None
        reference = prediction_phrase(self.params, row.keys["reference"])
        verb = "over" if _is_fold(metric) else "less"
        return (
            f"On the {counted(row.number('n'), 'record')}{self.view.suffix} that both predict, the {_meaning(metric)} "
            f"of {self._name(row)} {verb} that of {reference} is {self._with_interval(row, CONTRASTS[metric], metric)}."
        )

    def _acceptable(self, rows: list[AnyResult]) -> str | None:
        if not (given := self.params.limits) or not rows:
            return None
        within = [row for row in rows if all(ends.holds(row.number(name)) for name, ends in given.items())]
        sure = [
            row
            for row in within
            if all(ends.holds(*map(row.number, limits(name))) for name, ends in given.items())
        ]
        stated = f"the stated limits of {listed(map(header_of, given))}{self.view.suffix}"
        if not within:
            return f"No prediction has all its pooled estimates within {stated}."
        intervals = (
            "so are their intervals"
            if len(sure) == len(within)
            else f"so are the intervals of {listed(map(self._name, sure))}"
            if sure
            else "their intervals are not all within them"
        )
        return f"The pooled estimates of {listed(map(self._name, within))} are within {stated}" + (
            f"; {intervals}." if self.params.subject else "."
        )

    # Subgroups

    def _subgroups(self, contrasts: list[ErrorDifference], whose: str) -> Iterator[Finding]:
        """Groups with few subjects, and those made from the observation, are never singled out."""
        view, (metric, *others) = self.view, compared_metrics(self.view, self.fit)
        rows = levels_of(
            contrasts, *(grouping for grouping in view.groupings if not view.on_observation(grouping))
        )
        small = [row for row in rows if any(side["n"] and has_few(self.params, side) for side in row.detail)]
        fair = [row for row in rows if row not in small and not math.isnan(row.number(CONTRASTS[metric]))]
        if fair and not self.params.subject:
            top = max(fair, key=lambda row: self._distance(row, metric))
            yield (
                f"{self._difference(top, metric)} Without a subject column, that cannot be told from chance.",
                "forest",
            )
        elif fair:
            clear = self._clearest(fair, metric)
            yield from ((self._difference(row, metric), "forest") for row in clear[:MOST_TOLD])
            if rest := clear[MOST_TOLD:]:
                yield (
                    f"{_aspect(metric).capitalize()}{view.suffix} also differs by {_variables(rest)}.",
                    "contrasts",
                )
            alike = [row for row in fair if row.subgroup not in {top.subgroup for top in clear}]
            yield self._no_difference(alike, metric, whose), "contrasts"
            for other in others:
                yield from (
                    (self._difference(row, other), "forest") for row in self._clearest(alike, other)[:1]
                )
        if names := [
            in_sentence(grouping.heading) for grouping in view.groupings if view.on_observation(grouping)
        ]:
            yield (
                f"Groups by {listed(names)}{view.suffix} depend on the observation, so even a true model looks "
                "biased in them, and none is singled out.",
                "errors",
            )
        if small:
            unit = "subjects" if self.params.subject else "records"
            yield (
                f"Groups by {_variables(small)}{view.suffix} with fewer than {FEW_SUBJECTS} {unit} "
                "are too small to be singled out here.",
                "forest",
            )

    def _distance(self, row: ErrorDifference, metric: str) -> tuple[float, float]:
        """How far off the worse of its two groups is, and then how far apart they are."""
        ours, theirs = (number(side, metric) for side in row.detail)
        return max(_off(value, metric, self.params.sign) for value in (ours, theirs)), abs(ours - theirs)

    def _clearest(self, rows: Sequence[ErrorDifference], metric: str) -> list[ErrorDifference]:
        """For each variable with a clear difference, the one whose group is furthest off. The furthest come first."""
        clear = [row for row in rows if _is_clear(row, metric)]
        tops = [max(levels, key=lambda row: self._distance(row, metric)) for levels in by_variable(clear)]
        return sorted(tops, key=lambda row: self._distance(row, metric), reverse=True)

    def _difference(self, row: ErrorDifference, metric: str) -> str:
        sides = zip((row.label, row.reference_label), row.detail, strict=True)
        (label, value), (other_label, other) = sorted(
            ((_group(row, label), number(side, metric)) for label, side in sides),
            key=lambda side: -_off(side[1], metric, self.params.sign),
        )
        name, meaning = self._name(row), _meaning(metric)
        if metric in UNBIASED:
            ours, theirs = (
                self._offset(value, metric, "the observations"),
                self._offset(other, metric, "them"),
            )
            values = f"{name} is {ours} for {label} and {theirs} for {other_label}, by its {meaning}"
        else:
            ours, theirs = self._value(value, metric), self._value(other, metric)
            values = f"the {meaning} of {name} is {ours} for {label} and {theirs} for {other_label}"
        differs = "differs" if self.params.subject else "differs most"
        lead = f"{_aspect(metric).capitalize()}{self.view.suffix} {differs} by {in_sentence(row.heading)}"
        name, fold = CONTRASTS[metric], _is_fold(metric)
        if (
            row.number(name) < fold
        ):  # the sentence gives the direction, so this is the larger against the smaller
            ends = (name, *limits(name))
            turned = (1 / row.number(end) if fold else -row.number(end) for end in ends)
            numbers = dict(zip((name, ends[2], ends[1]), turned, strict=True))
            row = row.with_statistics({end: value for end, value in numbers.items() if not math.isnan(value)})
        gap = self._with_interval(row, name, metric)
        return f"{lead}: {values}. These differ by {'a factor of ' * fold}{gap}."

    def _no_difference(self, rows: Sequence[ErrorDifference], metric: str, whose: str) -> str | None:
        ends = [row.number(end) for row in rows for end in limits(CONTRASTS[metric])]
        ends = [max(end, 1 / end) if _is_fold(metric) else abs(end) for end in ends if not math.isnan(end)]
        if not ends:
            return None
        unadjusted = metric in TESTS and any(row.number(TESTS[metric]) < 0.05 for row in rows)
        most = self._value(max(ends), metric, difference=True) + "-fold" * _is_fold(metric)
        return (
            f"No difference in the {_aspect(metric)} of {whose}{self.view.suffix} shows by {_variables(rows, 'or')}"
            f"{' once the number of tests is allowed for' if unadjusted else ''}, but one of up to {most} is not ruled out."
        )

    # Words and numbers

    def _name(self, row: AnyResult) -> str:
        return prediction_phrase(self.params, row.prediction)

    def _format(self, metric: str) -> Format:
        return formatter(metric, self.sizes)

    def _value(self, value: float, metric: str, difference: bool = False) -> str:
        unit = unit_of(metric, self.view)
        in_points = difference and METRIC_LABELS[metric].unit == "percent"
        return in_prose(self._format(metric)(value), "percentage points" if in_points else unit)

    def _with_interval(self, row: AnyResult, name: str, metric: str) -> str:
        text, ends = (
            self._value(row.number(name), metric, name != metric),
            printed(row, self._format(metric), *limits(name)),
        )
        return text if isinstance(ends, NotEstimable) else f"{text} (95% CI {ends})"

    def _offset(self, value: float, metric: str, observations: str) -> str:
        if _is_fold(metric):
            return f"{self._value(value, metric)} times {observations}"
        return f"{self._value(abs(value), metric)} {'above' if value * self.params.sign >= 0 else 'below'} {observations}"


def _is_fold(metric: str) -> bool:
    return METRIC_LABELS[metric].unit == "fold"


def _aspect(metric: str) -> str:
    return "bias" if metric in UNBIASED else "precision"


def _meaning(metric: str) -> str:
    label = METRIC_LABELS[metric]
    return label.meaning if label.meaning.endswith("error") else label.header


def _variables(rows: Sequence[AnyResult], conjunction: str = "and") -> str:
    return listed(dict.fromkeys(in_sentence(row.heading) for row in rows), conjunction, most=6)


def _group(row: AnyResult, label: str) -> str:
    """A level in a sentence. A code or an interval says nothing without its variable."""
    return f"“{label}”" if label[0].isalpha() else f"{in_sentence(row.heading)} {label}"


def _is_clear(row: AnyResult, metric: str) -> bool:
    """By Holm's p-value, or by the interval for those metrics that have none."""
    if metric in TESTS:
        return row.number(f"{TESTS[metric]}_holm") < 0.05
    lower, upper = map(row.number, limits(CONTRASTS[metric]))
    return lower > _is_fold(metric) or upper < _is_fold(metric)


def _off(value: float, metric: str, sign: int) -> float:
    """How far a metric is from a perfect fit. Half the observation is as far off as twice it."""
    if metric in UNBIASED and METRIC_LABELS[metric].unit != "observation":
        ratio = value if _is_fold(metric) else 1 + sign * value / 100
        return abs(math.log(ratio)) if ratio > 0 else math.inf
    return abs(value)
