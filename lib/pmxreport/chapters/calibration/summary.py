"""The chapter's findings in a few sentences. Only an interval makes a finding, and none shows agreement."""

from collections.abc import Iterator, Sequence

from pmxreport.chapters.calibration.captions import VALIDATION, RiskView, name_of
from pmxreport.chapters.calibration.results import Evaluation, Risk, by_level
from pmxreport.document.numbers import p_value
from pmxreport.exhibits.exhibit import Exhibit, bullets, paragraph
from pmxreport.exhibits.table import limits
from pmxreport.results.groups import AnyResult
from pmxreport.stats.recalibration import FEW_EVENTS
from pmxreport.stats.values import NotEstimable, number
from pmxreport.wording import counted, listed, sentences

MOST_NAMED = 3
_DIRECTIONS = {-1: "over-predicts", 1: "under-predicts"}


def summary(view: RiskView) -> Iterator[Exhibit]:
    yield paragraph(
        VALIDATION[view.params.validation],
        view.selection,
        "The intervals are Wald's, which are too narrow where events are few."
        if view.params.interval == "wald"
        else None,
        "The models stand side by side, and are not tested against each other."
        if view.several_models
        else None,
        None if view.results.data.same_subjects else "They are evaluated on different subjects.",
    )
    for prediction in view.params.predictions:
        own = [evaluation for evaluation in view.evaluations if evaluation[0].prediction == prediction]
        pooled = [evaluation[0] for evaluation in own]
        if view.several_models:
            yield paragraph(f"{view.params.prediction_name(prediction)}:")
        first = sentences(_pooled(view, [*filter(_has_interval, pooled)]), _slope(view, pooled))
        yield bullets(
            [
                first,
                *_subgroups(view, own),
                _contrasts(view, view.results.family(prediction)),
                _unknown(view, own),
            ]
        )


def _side(row: Risk) -> int:
    """−1 or 1 where the interval lies wholly below or above zero."""
    return (row.number("difference_lower") > 0) - (row.number("difference_upper") < 0)


def _has_interval(row: Risk) -> bool:
    return not isinstance(row["difference_lower"], NotEstimable)


def _size(row: Risk) -> float:
    return abs(row.number("difference"))


def _estimate(view: RiskView, row: Risk) -> str:
    return "{} points, 95% CI {} to {}".format(
        *(view.percent(row.number(name)) for name in ("difference", *limits("difference")))
    )


def _room(view: RiskView, rows: list[Risk]) -> str:
    widest = max(abs(row.number(end)) for row in rows for end in limits("difference"))
    return f"a difference of up to {view.percent(widest)} points is not ruled out"


def _during(view: RiskView, rows: Sequence[AnyResult]) -> str:
    """In which periods something holds, where there are several."""
    if len(view.periods) == 1:
        return ""
    if len(rows) == len(view.periods):
        return " in every period"
    if len(rows) > 2:
        return f" in {len(rows)} of {len(view.periods)} periods"
    return " " + listed(f"from {view.span_of(row)}" for row in rows)


def _some(items: Sequence[tuple[AnyResult, str]], most: int = MOST_NAMED) -> str:
    """Levels, each with its words. A variable is named once for those that follow each other."""
    named = [
        (row.level if i and row.subgroup == items[i - 1][0].subgroup else name_of(row)) + text
        for i, (row, text) in enumerate(items[:most])
    ]
    return "; ".join(named) + (f"; and {len(items) - most} more" if len(items) > most else "")


def _pooled(view: RiskView, rows: list[Risk]) -> str | None:
    if not rows:
        return None
    if len(rows) == 1:
        observed, predicted = (view.percent(rows[0].number(name)) for name in ("observed", "predicted"))
        numbers = f"a risk of {observed}% was observed against {predicted}% predicted"
        numbers += f"{_during(view, rows)} ({_estimate(view, rows[0])})"
    else:
        differences = [row.number("difference") for row in rows]
        numbers = (
            f"observed − predicted risk ranges from {view.percent(min(differences))} to {view.percent(max(differences))} "
            f"percentage points over {len(rows)} periods from landmark to horizon"
        )
    findings = [
        f"{verb}{_during(view, found)}{' (on sparse data)' if any(row.flags for row in found) else ''}"
        for side, verb in _DIRECTIONS.items()
        if (found := [row for row in rows if _side(row) == side])
    ]
    if findings:
        return f"In all subjects together, {numbers}: the model {', and '.join(findings)}."
    every = "The" if len(rows) == 1 else "Every"
    return f"In all subjects together, {numbers}. {every} interval includes zero, but {_room(view, rows)}."


def _slope(view: RiskView, pooled: list[Risk]) -> str | None:
    """A mean difference near zero can hide risks that are too high at one end and too low at the other."""
    found: dict[str, list[Risk]] = {}
    for row in pooled if view.params.shows("recalibration") else ():
        lower, upper = (number(row.detail.coefficients, end) for end in limits("recal_slope"))
        if upper < 0:
            found.setdefault("run against the outcome (check whether they are risk or survival)", []).append(
                row
            )
        elif upper < 1 or lower > 1:
            found.setdefault("are too extreme" if upper < 1 else "vary too little", []).append(row)
    named = ", and ".join(what + _during(view, rows) for what, rows in found.items())
    return f"By the interval of their slope, the predictions {named}." if named else None


def _subgroups(view: RiskView, evaluations: list[Evaluation]) -> Iterator[str]:
    groups = by_level(evaluations)[1:]
    tested = [row for rows in groups for row in rows if _has_interval(row)]
    for side, verb in _DIRECTIONS.items():
        found = [some for rows in groups if (some := [row for row in rows if _side(row) == side])]
        if found:
            found.sort(key=lambda rows: -max(map(_size, rows)))
            yield f"The model {verb} in {_some([_finding(view, rows) for rows in found])}."
    if excluding := sum(_side(row) != 0 for row in tested):
        counts = f"Of {counted(len(tested), 'subgroup interval')}, {counted(excluding, 'excludes', 'exclude')} zero"
        yield f"{counts}; about one in 20 can do so by chance."
    elif tested:
        yield f"No subgroup's interval excludes zero. That does not show agreement: {_room(view, tested)}."


def _finding(view: RiskView, rows: list[Risk]) -> tuple[Risk, str]:
    largest = max(rows, key=_size)
    numbers = sentences("largest" if len(rows) > 1 else None, _estimate(view, largest))
    return largest, f"{_during(view, rows)} ({numbers}{', sparse' if largest.flags else ''})"


def _contrasts(view: RiskView, family: list[AnyResult]) -> str | None:
    adjusted = f"After Holm's adjustment for {counted(len(family), 'comparison')}"
    pairs = dict[tuple[str, str], list[AnyResult]]()
    for row in (row for row in family if row.number("p_holm") < 0.05):
        pairs.setdefault((row.subgroup, row.level), []).append(row)
    if not pairs:
        none = f"{adjusted}, no contrast between groups has p below 0.05. That does not show that they are calibrated alike."
        return none if family else None
    named = [
        (
            rows[0],
            f" vs {rows[0].keys['reference']}{_during(view, rows)} "
            f"({'smallest p' if len(rows) > 1 else 'p'} {p_value(_least_p(rows))})",
        )
        for rows in sorted(pairs.values(), key=_least_p)
    ]
    return f"{adjusted}, calibration differs between groups for {_some(named)}."


def _least_p(rows: list[AnyResult]) -> float:
    return min(row.number("p_holm") for row in rows)


def _unknown(view: RiskView, evaluations: list[Evaluation]) -> str:
    sparse, none = [], []
    for rows in by_level(evaluations):
        if some := [row for row in rows if _has_interval(row) and row.flags and not _side(row)]:
            sparse.append((rows[0], _during(view, some)))
        if some := [row for row in rows if not _has_interval(row)]:
            reasons = dict.fromkeys(
                value.reason for row in some if isinstance(value := row["difference_lower"], NotEstimable)
            )
            none.append((rows[0], f"{_during(view, some)} ({listed(reasons, 'or', most=2)})"))
    return sentences(
        f"Too sparse to tell (under {FEW_EVENTS} events, or under {FEW_EVENTS} left at risk): {_some(sparse, 5)}."
        if sparse
        else None,
        f"No interval can be estimated for {_some(none, 5)}." if none else None,
    )
