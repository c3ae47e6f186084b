"""The chapter's findings in a few sentences. Only an interval makes a finding, and none shows agreement."""

from collections.abc import Iterator

from pmxreport.document import blocks
from pmxreport.document.numbers import p_value
from pmxreport.exhibits.calibration.estimates import Contrast, Estimates, Level, by_level, family
from pmxreport.exhibits.calibration.wording import Wording
from pmxreport.exhibits.exhibit import Exhibit, paragraph
from pmxreport.exhibits.tables import sentences
from pmxreport.faults import counted, listed
from pmxreport.stats.recalibration import FEW
from pmxreport.stats.values import NotEstimable, Statistics, number

MOST = 3
"""How many findings of a kind are named."""


def summary(words: Wording, analyses: list[Estimates], contrasts: list[Contrast]) -> Iterator[Exhibit]:
    yield paragraph(
        words.validation,
        words.selection,
        "The intervals are Wald's, which are too narrow where events are few."
        * (words.params.interval == "wald"),
        "The models stand side by side, and are not tested against each other." * words.several_models,
        "They are evaluated on different subjects." * (not words.data.same_subjects),
    )
    for prediction in words.params.predictions:
        own = [each for each in analyses if each.prediction == prediction]
        points = [
            sentences(_pooled(words, own), _slope(words, own)),
            *_subgroups(words, own),
            _contrasts(words, family(contrasts, prediction)),
            _unknown(words, own),
        ]
        if words.several_models:
            yield paragraph(f"{words.params.prediction_name(prediction)}:")
        yield Exhibit(blocks.Text([*filter(None, points)], bullets=True))


def _side(level: Level) -> int:
    """−1 or 1 where the interval lies wholly below or above zero."""
    row = level.group.row
    return (number(row, "difference_lower") > 0) - (number(row, "difference_upper") < 0)


def _has_interval(level: Level) -> bool:
    return not isinstance(level.group.row["difference_lower"], NotEstimable)


def _estimate(words: Wording, row: Statistics) -> str:
    estimate, lower, upper = (
        words.percent(number(row, f"difference{end}")) for end in ("", "_lower", "_upper")
    )
    return f"{estimate} points, 95% CI {lower} to {upper}"


def _during(words: Wording, levels: list[Level]) -> str:
    if not words.several_periods:
        return ""
    if len(levels) == len(words.data.periods):
        return " in every period"
    if len(levels) > 2:
        return f" in {len(levels)} of {len(words.data.periods)} periods"
    return " " + listed(f"from {words.span(level.period)}" for level in levels)


def _some(items: list[tuple[Level, str]], most: int = MOST) -> str:
    """Levels, each with its words. A variable is named once for those that follow each other."""
    named = [
        (level.label if i and level.grouping is items[i - 1][0].grouping else level.name) + text
        for i, (level, text) in enumerate(items[:most])
    ]
    return "; ".join(named) + f"; and {len(items) - most} more" * (len(items) > most)


def _pooled(words: Wording, analyses: list[Estimates]) -> str:
    levels = [each.pooled for each in analyses if _has_interval(each.pooled)]
    if not levels:
        return ""
    if len(levels) == 1:
        row = levels[0].group.row
        observed, predicted = (words.percent(number(row, name)) for name in ("observed", "predicted"))
        risks = f"{observed}% was observed against {predicted}% predicted"
        numbers = f"a risk of {risks}{_during(words, levels)} ({_estimate(words, row)})"
    else:
        differences = [number(level.group.row, "difference") for level in levels]
        numbers = (
            f"observed − predicted risk ranges from {words.percent(min(differences))} to {words.percent(max(differences))} "
            f"percentage points over {len(levels)} periods from landmark to horizon"
        )
    findings = [
        f"{verb}{_during(words, found)}{' (on sparse data)' * any(level.group.sparse for level in found)}"
        for side, verb in ((-1, "over-predicts"), (1, "under-predicts"))
        if (found := [level for level in levels if _side(level) == side])
    ]
    if findings:
        return f"In all subjects together, {numbers}: the model {', and '.join(findings)}."
    zero = "The interval includes" if len(levels) == 1 else "Every interval includes"
    return f"In all subjects together, {numbers}. {zero} zero, but {_room(words, levels)}."


def _slope(words: Wording, analyses: list[Estimates]) -> str:
    """A mean difference near zero can hide risks that are too high at one end and too low at the other."""
    if not words.params.shows("recalibration"):
        return ""
    found: dict[str, list[Level]] = {}
    for level in (each.pooled for each in analyses):
        lower, upper = (number(level.group.coefficients, f"recal_slope_{end}") for end in ("lower", "upper"))
        if upper < 0:
            found.setdefault("run against the outcome (check whether they are risk or survival)", []).append(
                level
            )
        elif upper < 1 or lower > 1:
            found.setdefault("are too extreme" if upper < 1 else "vary too little", []).append(level)
    named = ", and ".join(what + _during(words, levels) for what, levels in found.items())
    return f"By the interval of their slope, the predictions {named}." * bool(named)


def _room(words: Wording, levels: list[Level]) -> str:
    limits = (
        abs(number(level.group.row, f"difference_{end}")) for level in levels for end in ("lower", "upper")
    )
    return f"a difference of up to {words.percent(max(limits))} points is not ruled out"


def _subgroups(words: Wording, analyses: list[Estimates]) -> Iterator[str]:
    groups = by_level(analyses)[1:]
    tested = [level for levels in groups for level in levels if _has_interval(level)]
    if not tested:
        return
    points = []
    for side, verb in ((-1, "over-predicts"), (1, "under-predicts")):
        found = [some for levels in groups if (some := [level for level in levels if _side(level) == side])]
        found.sort(key=lambda levels: -max(map(_size, levels)))
        if found:
            points.append(f"The model {verb} in {_some([_finding(words, levels) for levels in found])}.")
    if points:
        excluding = sum(_side(level) != 0 for level in tested)
        points.append(
            f"Of {counted(len(tested), 'subgroup interval')}, {counted(excluding, 'excludes', 'exclude')} zero; "
            "about one in 20 can do so by chance."
        )
    yield from points or [
        f"No subgroup's interval excludes zero. That does not show agreement: {_room(words, tested)}."
    ]


def _size(level: Level) -> float:
    return abs(number(level.group.row, "difference"))


def _finding(words: Wording, levels: list[Level]) -> tuple[Level, str]:
    largest = max(levels, key=_size)
    numbers = "largest " * (len(levels) > 1) + _estimate(words, largest.group.row)
    return largest, f"{_during(words, levels)} ({numbers}{', sparse' * largest.group.sparse})"


def _contrasts(words: Wording, tested: list[Contrast]) -> str:
    if not tested:
        return ""
    adjusted = f"After Holm's adjustment for {counted(len(tested), 'comparison')}"
    pairs: dict[tuple[str, int], list[Contrast]] = {}
    for each in tested:
        if number(each.row, "p_holm") < 0.05:
            pairs.setdefault((each.level.grouping.name, each.level.index), []).append(each)
    if not pairs:
        return f"{adjusted}, no contrast between groups has p below 0.05. That does not show that they are calibrated alike."
    named = []
    for found in sorted(pairs.values(), key=_least_p):
        during, p = _during(words, [each.level for each in found]), p_value(_least_p(found))
        text = f" vs {found[0].reference.label}{during} ({'smallest ' * (len(found) > 1)}p {p})"
        named.append((found[0].level, text))
    return f"{adjusted}, calibration differs between groups for {_some(named)}."


def _least_p(found: list[Contrast]) -> float:
    return min(number(each.row, "p_holm") for each in found)


def _unknown(words: Wording, analyses: list[Estimates]) -> str:
    sparse, none = [], []
    for levels in by_level(analyses):
        if some := [each for each in levels if _has_interval(each) and each.group.sparse and not _side(each)]:
            sparse.append((levels[0], _during(words, some)))
        if some := [each for each in levels if not _has_interval(each)]:
            values = (each.group.row["difference_lower"] for each in some)
            reasons = dict.fromkeys(each.reason for each in values if isinstance(each, NotEstimable))
            none.append((levels[0], f"{_during(words, some)} ({listed(reasons, 'or', most=2)})"))
    return sentences(
        f"Too sparse to tell (under {FEW} events, or under {FEW} left at risk): {_some(sparse, 5)}."
        * bool(sparse),
        f"No interval can be estimated for {_some(none, 5)}." * bool(none),
    )
