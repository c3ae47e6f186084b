"""The chapter's main numbers in sentences. They describe, and pass no verdict."""

from collections.abc import Iterator

from pmxreport.chapters.diagnostics import cautions
from pmxreport.chapters.diagnostics.cautions import FitView
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults, Fit
from pmxreport.document.glossary import spelled
from pmxreport.document.numbers import count, p_value
from pmxreport.exhibits.error_columns import formatter, header_of, in_prose, sizes_of, unit_of
from pmxreport.exhibits.exhibit import Exhibit, bullets, paragraph
from pmxreport.exhibits.measurements import sign
from pmxreport.exhibits.table import limits, printed
from pmxreport.exhibits.view import View
from pmxreport.results.errors import FEW_SUBJECTS, MANY_BLQ, Errors, few_flags, has_few
from pmxreport.results.groups import AnyResult, GroupResult, levels_of
from pmxreport.stats.values import NotEstimable
from pmxreport.wording import counted, listed, sentences

METRICS_QUOTED = 4


def summary(results: DiagnosticResults, chapter: View[Diagnostics]) -> list[Exhibit]:
    params, lines = chapter.params, list[str | None]()
    for view, fit in cautions.endpoints(results, chapter):
        first = next(iter(fit.errors.values()))
        for errors in fit.errors.values():
            said = _Sentences(view, errors, sizes_of([first.pooled, errors.pooled]))
            lines.append(said.pooled())
            # A fitted prediction hides differences and wins by construction, which is no finding.
            if errors.prediction not in params.fitted_predictions:
                lines.append(said.subgroups())
                if errors is not first and first.prediction not in params.fitted_predictions:
                    lines.append(said.against(fit.comparisons[errors.prediction][0]))
        lines += _unevaluated(view, fit, first.pooled)
    quoted = [
        *params.metrics[:METRICS_QUOTED],
        "mean_error",
        *(["mae"] if len(params.predictions) > 1 else []),
    ]
    abbreviations = [*map(header_of, dict.fromkeys(quoted)), *(["CI"] if params.subject else [])]
    where = f"Only records with {params.where} count." if params.where else None
    return [
        bullets([*lines, cautions.selected(results), cautions.high_shrinkage(results)]),
        paragraph(where, sign(params), spelled(*abbreviations)),
    ]


def _unevaluated(view: FitView, fit: Fit, pooled: AnyResult) -> Iterator[str]:
    endpoint, usable = fit.endpoint, int((~fit.endpoint.censored).sum())
    reasons = {
        "below the quantification limit": int(endpoint.blq.sum()) + endpoint.ignored_blq,
        "above the upper limit": int(endpoint.alq.sum()),
    }
    for name, errors in fit.errors.items():
        reasons[f"without a value of {view.params.observation} or {name}"] = usable - errors.n
    if parts := [f"{count(n)} {reason}" for reason, n in reasons.items() if n]:
        total = counted(endpoint.rows.size + endpoint.ignored_blq, "observation") + view.suffix
        yield sentences(
            f"Left out, of {total}: {'; '.join(parts)}.", MANY_BLQ if MANY_BLQ in pooled.flags else None
        )


class _Sentences:
    """The summary's sentences on one prediction of one endpoint. `sizes` set the decimals."""

    def __init__(self, view: FitView, errors: Errors, sizes: list[float]) -> None:
        self.view, self.params, self.errors, self.sizes = view, view.params, errors, sizes

    def pooled(self) -> str:
        params, row = self.params, self.errors.pooled
        name = f"{params.prediction_name(row.prediction)} of {self.view.quantity}"
        if not row["n"]:
            return f"{name}: no record could be evaluated."
        subjects = f" from {counted(row.number('subjects'), 'subject')}" if params.subject else ""
        known = [
            metric for metric in params.metrics[:METRICS_QUOTED] if not isinstance(row[metric], NotEstimable)
        ]
        values = [
            f"{header_of(metric)} {self._value(row, metric, metric, metric == known[0])}" for metric in known
        ]
        caution = "It is taken as fitted to these observations, so this is fit and not prediction."
        return sentences(
            f"{name}, over {counted(row.number('n'), 'record')}{subjects}: {listed(values) or 'not estimable'}.",
            *few_flags(params, row.statistics),
            caution if row.prediction in params.fitted_predictions else None,
        )

    def subgroups(self) -> str | None:
        """Groups with few subjects, and those made from the observation, are never singled out."""
        params, view, contrasts = self.params, self.view, self.errors.contrasts
        unbiased = levels_of(
            contrasts, *(grouping for grouping in view.groupings if not view.on_observation(grouping))
        )
        fair = [row for row in unbiased if not any(has_few(params, side) for side in row.detail)]
        start = f"For {self.errors.prediction}{view.suffix},"
        if not contrasts or not self.errors.n:
            return None
        if not fair:
            return (
                f"{start} no subgroup contrast is singled out: each has a group with fewer than {FEW_SUBJECTS} "
                f"{'subjects' if params.subject else 'records'}, or one that depends on the observation."
            )
        top = max(fair, key=lambda row: abs(row.number("contrast")))
        level, reference = (
            self._value(GroupResult(side), "mean_error", "mean_error", False) for side in top.detail
        )
        rank = (
            "the only subgroup contrast"
            if len(fair) == 1
            else f"the largest of {len(fair)} subgroup contrasts"
        )
        if len(fair) < len(contrasts):
            rank += " (small groups and any that depend on the observation aside)"
        p = top["p_holm"]
        test = (
            ""
            if isinstance(p, NotEstimable)
            else f", Holm-adjusted p {'= ' if p >= 0.001 else ''}{p_value(p)}"
        )
        return (
            f"{start} {rank} is in {top.subgroup}, between “{top.level}” (ME {level}) and "
            f"“{top.keys['reference']}” (ME {reference}): {self._value(top, 'contrast', 'mean_error')}{test}."
        )

    def against(self, pooled: AnyResult) -> str | None:
        if not pooled["n"]:
            return None
        return (
            f"On the {counted(pooled.number('n'), 'record')} evaluated for both{self.view.suffix}, the MAE of "
            f"{pooled.prediction} less that of {pooled.keys['reference']} is {self._value(pooled, 'mae_contrast', 'mae')}."
        )

    def _value(self, row: AnyResult, name: str, metric: str, bounded: bool = True) -> str:
        format = formatter(metric, self.sizes, self.sizes[1])
        text = in_prose(format(row.number(name)), unit_of(metric, self.view))
        ends = printed(row, format, *limits(name))
        return f"{text} (95% CI {ends})" if bounded and isinstance(ends, str) else text
