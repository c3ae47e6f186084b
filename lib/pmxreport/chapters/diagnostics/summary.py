"""The chapter's findings in a few sentences, each of which stands alone. They describe, and pass no verdict."""

import math
from collections.abc import Iterator

import numpy as np

from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.headline import headline
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.phrases import MOST_TOLD, Finding, Phrases, is_fold, meaning_of
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Fit
from pmxreport.chapters.diagnostics.subgroup_findings import SubgroupFindings
from pmxreport.chapters.diagnostics.tables import compared_metrics
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count
from pmxreport.exhibits.error_columns import header_of
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.exhibits.table import limits
from pmxreport.exhibits.view import View, prediction_phrase
from pmxreport.glossary import UNBIASED
from pmxreport.results.errors import MANY_BLQ, has_few
from pmxreport.results.groups import AnyResult
from pmxreport.stats.errors import CONTRASTS
from pmxreport.stats.metrics import METRICS
from pmxreport.wording import counted, listed, sentences


def summary(results: DiagnosticResults, chapter: View[Diagnostics], prespecified: str) -> Exhibit:
    said: list[Finding] = [(prespecified if chapter.params.variables else None, "")]
    for view, fit in cautions.endpoints(results, chapter):
        said += [(text, slug(stem, fit.endpoint.value)) for text, stem in _Findings(view, fit)]
        said += [(_unpredicted(view, fit), ""), (_left_out(view, fit), "ledger")]
    return findings(
        [*said, (cautions.selected(results), ""), (cautions.high_shrinkage(results), "shrinkage")]
    )


def _unpredicted(view: FitView, fit: Fit) -> str | None:
    """Subjects with several observations above 0 and no prediction above it, which is a fault of the data as a rule."""
    endpoint, names = fit.endpoint, cautions.judged(view)
    if endpoint.subjects is None or view.params.logarithms:
        return None
    rows, subjects = endpoint.rows[~endpoint.censored], endpoint.subjects[~endpoint.censored]
    observed, predicted = (
        endpoint.table.column(name).parsed[0][rows] for name in (view.params.observation, names[0])
    )
    unpredicted = (np.bincount(subjects, observed > 0) > 1) & (np.bincount(subjects, predicted != 0) == 0)
    if not unpredicted.any():
        return None
    return (
        f"For {counted(int(unpredicted.sum()), 'subject')} with observations{view.suffix} above 0, {names[0]} is 0 "
        "throughout, as happens where the data set lacks a dose."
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
    return f"Of {total}, the analysis leaves out {listed(parts)}."


class _Findings(Phrases):
    """The sentences on one endpoint. A fitted prediction hides differences, so it counts only if there is no other."""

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
            yield from SubgroupFindings(self.view, self.fit).of(
                [row for errors in evaluated for row in errors.contrasts], "any prediction"
            )
        else:
            for errors in self.errors:
                yield self._pooled(errors.pooled), "errors"
                if errors.n:
                    yield from SubgroupFindings(self.view, self.fit).of(
                        errors.contrasts, self.name(errors.pooled)
                    )
            for later, first in self.params.compared_pairs:
                if {later, first} <= {errors.prediction for errors in evaluated}:
                    yield self._against(self.fit.comparison(later, first)[0]), "comparisons"
        yield self._acceptable([errors.pooled for errors in evaluated]), "models"

    def _pooled(self, row: AnyResult) -> str:
        params, name = self.params, self.name(row)
        name += self.view.of_observed if name.endswith(" prediction") else self.view.suffix
        known = [metric for metric in headline(params.metrics) if not math.isnan(row.number(metric))]
        if not known:
            return f"The error of {name} is not estimable."
        first, *others = known
        clauses = [
            f"the {meaning_of(first)} of {name} is {self.with_interval(row, first, first)}{self._direction(first)}"
        ]
        clauses += [
            f"its {meaning_of(metric)} is {self.value(row.number(metric), metric)}" for metric in others
        ]
        subjects = f" from {counted(row.number('subjects'), 'subject')}" if params.subject else ""
        only = "only " if has_few(params, row.statistics) else ""
        where = f" with {params.where}" if params.where else ""
        records = counted(row.number("n"), "forecast sample" if params.forecast else "observation")
        used = min(row.number(METRICS[metric].count) for metric in known)
        positive = f", {count(used)} of them with values above 0" if used < row.number("n") else ""
        return sentences(
            f"Over {only}{records}{subjects}{where}{positive}, {', and '.join(clauses)}.",
            MANY_BLQ if MANY_BLQ in row.flags else None,
            "It was fitted to them, so this is fit and not prediction."
            if row.prediction in params.fitted_predictions
            else None,
        )

    def _direction(self, metric: str) -> str:
        side = "above 1" if is_fold(metric) else "positive" if self.params.sign > 0 else "negative"
        return f", where {side} means over-prediction" if metric in UNBIASED else ""

    def _range(self, rows: list[AnyResult]) -> str | None:
        clauses, names = [], headline(self.params.metrics)
        for metric in names:
            if known := sorted(
                (row for row in rows if not math.isnan(row.number(metric))),
                key=lambda row: row.number(metric),
            ):
                low, high = (
                    f"{self.value(row.number(metric), metric)} for {self.name(row)}"
                    for row in (known[0], known[-1])
                )
                clauses.append(f"the {meaning_of(metric)} runs from {low} to {high}{self._direction(metric)}")
        opening = f"Among the {len(rows)} predictions{self.view.of_observed}"
        blq = MANY_BLQ if MANY_BLQ in rows[0].flags else None
        return sentences(f"{opening}, {', and '.join(clauses)}.", blq) if clauses else None

    def _against(self, row: AnyResult) -> str | None:
        metric = compared_metrics(self.view, self.fit)[-1]
        if math.isnan(row.number(CONTRASTS[metric])):
            return None
        reference = prediction_phrase(self.params, row.keys["reference"])
        verb = "over" if is_fold(metric) else "less"
        return (
            f"On the {counted(row.number('n'), 'record')}{self.view.suffix} that both predict, the {meaning_of(metric)} "
            f"of {self.name(row)} {verb} that of {reference} is {self.with_interval(row, CONTRASTS[metric], metric)}."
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
            else f"so are the intervals of {listed(map(self.name, sure))}"
            if sure
            else "their intervals are not all within them"
        )
        return f"The pooled estimates of {listed(map(self.name, within))} are within {stated}" + (
            f"; {intervals}." if self.params.subject else "."
        )
