"""The chapter's main numbers in sentences. They describe, and pass no verdict."""

from collections.abc import Iterator

from pmxreport.data.measurements import Endpoint
from pmxreport.document.glossary import spelled
from pmxreport.document.numbers import count, p_value
from pmxreport.exhibits.diagnostics import wording
from pmxreport.exhibits.diagnostics.columns import NAMES, formatter, sizes_of, unit_of
from pmxreport.exhibits.diagnostics.differences import Difference
from pmxreport.exhibits.diagnostics.errors import Errors
from pmxreport.exhibits.tables import interval, sentences
from pmxreport.faults import counted, listed
from pmxreport.params.diagnostics import Diagnostics
from pmxreport.stats.values import NotEstimable, Statistics, number

MOST = 4
"""How many of the chosen metrics are quoted."""


def unevaluated(params: Diagnostics, endpoint: Endpoint, errors: list[Errors]) -> Iterator[str]:
    """The observations that are not evaluated, if there are any."""
    pooled = errors[0].pooled
    usable = number(pooled, "assigned") - endpoint.censored.sum()
    reasons = {
        "below the quantification limit": number(pooled, "blq") + endpoint.ignored_blq,
        "above the upper limit": float(endpoint.alq.sum()),
    }
    for each in errors:
        reasons[f"without a value of {params.observation} or {each.prediction}"] = usable - number(
            each.pooled, "n"
        )
    if parts := [f"{count(n)} {reason}" for reason, n in reasons.items() if n]:
        total = counted(number(pooled, "assigned") + endpoint.ignored_blq, "observation") + wording.which(
            params, endpoint
        )
        yield sentences(
            f"Left out, of {total}: {'; '.join(parts)}.", *wording.blq_flags(pooled, endpoint.ignored_blq)
        )


def legend(params: Diagnostics) -> str:
    metrics = dict.fromkeys([*params.metrics[:MOST], "mean_error", *["mae"] * (len(params.predictions) > 1)])
    where = f"Only records with {params.where} count." if params.where else None
    return sentences(
        where, wording.sign(params), spelled(*map(NAMES.__getitem__, metrics), *["CI"] * bool(params.subject))
    )


class Summary:
    """The sentences on one prediction of one endpoint."""

    def __init__(self, params: Diagnostics, endpoint: Endpoint, errors: Errors, first: Errors) -> None:
        self.params, self.endpoint, self.errors = params, endpoint, errors
        self._sizes = sizes_of([first.pooled, errors.pooled])

    def pooled(self) -> str:
        params, row = self.params, self.errors.pooled
        name = (
            f"{params.prediction_name(self.errors.prediction)} of {wording.quantity(params, self.endpoint)}"
        )
        if not row["n"]:
            return f"{name}: no record could be evaluated."
        subjects = f" from {counted(number(row, 'subjects'), 'subject')}" if params.subject else ""
        known = [metric for metric in params.metrics[:MOST] if not isinstance(row[metric], NotEstimable)]
        values = [f"{NAMES[each]} {self._value(row, each, each, each == known[0])}" for each in known]
        fitted = self.errors.prediction in params.fitted_predictions
        return sentences(
            f"{name}, over {counted(number(row, 'n'), 'record')}{subjects}: {listed(values) or 'not estimable'}.",
            *wording.few_flags(params, row),
            "It is taken as fitted to these observations, so this is fit and not prediction."
            if fitted
            else None,
        )

    def subgroups(self, contrasts: list[Difference]) -> Iterator[str]:
        """Groups with few subjects, and those made from the observation, are never singled out."""
        params, endpoint = self.params, self.endpoint
        fair = [
            each
            for each in contrasts
            if not wording.on_observation(params, endpoint, each.grouping)
            and not any(wording.has_few(params, side) for side in each.sides)
        ]
        start = f"For {self.errors.prediction}{wording.which(params, endpoint)},"
        if not fair:
            if contrasts and self.errors.pooled["n"]:
                yield (
                    f"{start} no subgroup contrast is singled out: each has a group with fewer than {wording.FEW} "
                    f"{'subjects' if params.subject else 'records'}, or one that depends on the observation."
                )
            return
        top = max(fair, key=lambda each: abs(number(each.row, "contrast")))
        level, reference = (self._value(side, "mean_error", "mean_error", False) for side in top.sides)
        which = (
            "the only subgroup contrast"
            if len(fair) == 1
            else f"the largest of {len(fair)} subgroup contrasts"
        )
        if len(fair) < len(contrasts):
            which += " (small groups and any that depend on the observation aside)"
        p = top.row["p_holm"]
        test = "" if isinstance(p, NotEstimable) else f", Holm-adjusted p {'= ' * (p >= 0.001)}{p_value(p)}"
        name, difference = top.grouping.name, self._value(top.row, "contrast", "mean_error")
        yield (
            f"{start} {which} is in {name}, between "
            f"“{top.level}” (ME {level}) and “{top.reference}” (ME {reference}): {difference}{test}."
        )

    def against(self, pooled: Difference) -> Iterator[str]:
        if pooled.row["n"]:
            yield (
                f"On the {counted(number(pooled.row, 'n'), 'record')} evaluated for both"
                f"{wording.which(self.params, self.endpoint)}, the MAE of "
                f"{self.errors.prediction} less that of {pooled.reference} is "
                f"{self._value(pooled.row, 'mae_contrast', 'mae')}."
            )

    def _value(self, row: Statistics, name: str, metric: str, bounded: bool = True) -> str:
        formatted = formatter(metric, self._sizes, self._sizes[1])
        unit = unit_of(metric, self.params, self.endpoint.unit)
        text = formatted(number(row, name)) + (unit if unit == "%" else f" {unit}" if unit else "")
        bounds = interval(row, name, formatted)
        return f"{text} (95% CI {bounds})" if bounded and isinstance(bounds, str) else text
