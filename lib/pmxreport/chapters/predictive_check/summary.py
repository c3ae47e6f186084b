"""The chapter's findings in a few sentences, each of which stands alone. They describe, and pass no verdict."""

from collections.abc import Iterator

from pmxreport.chapters.predictive_check.captions import CheckView, VisualView, endpoints, percentile, visuals
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import CheckResults, Stratum, bin_side, side
from pmxreport.chapters.predictive_check.tables import two_decimals
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count, significant
from pmxreport.exhibits.error_columns import by_size, in_prose, unit_of
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.exhibits.table import limits, printed
from pmxreport.exhibits.view import View, prediction_phrase
from pmxreport.glossary import METRIC_LABELS
from pmxreport.results.errors import has_few
from pmxreport.results.groups import AnyResult
from pmxreport.stats.quantiles import share_outside
from pmxreport.stats.values import NotEstimable
from pmxreport.wording import counted, in_sentence, listed, sentences

MOST_NAMED = 3
Finding = tuple[str | None, str]
"""A sentence, and the exhibit that bears it out."""


def summary(results: CheckResults, chapter: View[PredictiveCheck], prespecified: str) -> Exhibit:
    params, shows = chapter.params, chapter.params.shows
    said: list[Finding] = [(prespecified if params.variables else None, "")]
    said += [(caution, "ledger") for caution in results.simulations.cautions]
    for visual in (view for view in visuals(results, chapter) if view.visual.binned.any()):
        if shows("vpc") or shows("vpc_table"):
            said.append((_pooled(visual), slug("vpc", visual.endpoint.value, visual.visual.keys.name)))
        if (shows("vpc_by_subgroup") or shows("vpc_tables_by_subgroup")) and not visual.visual.keys.name:
            said += _subgroups(visual)
    for view in endpoints(results, chapter):
        if shows("npde"):
            said.append((_npde(view), slug("npde", view.endpoint.value)))
        if shows("expected_errors") or shows("expected_errors_plot"):
            for name in params.predictions:
                said.append((_errors(view, name), slug("expected-errors", view.endpoint.value, name)))
    drawn = any(name.startswith("vpc") for _, name in said)
    return findings(said, further=["npde", "expected-errors"] if drawn else [])


def _sides(stratum: Stratum, names: list[str]) -> list[int]:
    """On which side of its range each of these observed statistics lies, where that is known."""
    return [found for row in stratum.detail for name in names if (found := bin_side(row, name)) is not None]


def _outside(sides: list[int]) -> int:
    return sum(map(abs, sides))


def _pooled(view: VisualView) -> str:
    visual, replicates = view.visual, len(view.check.sample.simulated)
    check = f"the {view.kind} of {view.observed}{view.suffix}{view.distinction}"
    if not (sides := _sides(visual.pooled, visual.names)):
        return f"In {check}, no observed percentile has a value."
    beyond, chance = _outside(sides), round(len(sides) * share_outside(replicates))
    shares = _sides(visual.pooled, ["blq"]) if visual.has_limit else []
    return sentences(
        f"In {check}, {beyond or 'none'} of the {counted(len(sides), 'observed percentile')} "
        f"{'lie' if beyond > 1 else 'lies'} outside the 95% range of {count(replicates)} simulations from the model"
        + (f", where chance gives {f'about {chance}' if chance else 'fewer than 1'}." if beyond else "."),
        _farthest(view) if beyond > chance and not visual.keys.name else None,
        f"The share below the limit lies outside in {_outside(shares)} of {counted(len(shares), 'bin')}."
        if shares
        else None,
    )


def _farthest(view: VisualView) -> str:
    """The observed percentile that lies farthest from its range, in widths of that."""

    def distance(row: AnyResult, name: str) -> float:
        value, (lower, upper) = row.number(f"observed_{name}"), map(row.number, limits(f"simulated_{name}"))
        return max(lower - value, value - upper) / ((upper - lower) or 1e-300)

    visual = view.visual
    row, label, name, percent = max(
        (
            (row, label, name, percent)
            for row, label in zip(visual.pooled.detail, view.bin_labels(visual.pooled), strict=True)
            for name, percent in zip(visual.names, visual.keys.percents, strict=True)
            if bin_side(row, name)
        ),
        key=lambda found: distance(found[0], found[2]),
    )
    value = in_prose(significant(row.number(f"observed_{name}")), view.unit)
    when = f"{label} {unit}" if (unit := view.params.time_unit) else f"time {label}"
    return (
        f"Farthest out is the {percentile(percent)} at {when}: {value}, "
        f"against {printed(row, significant, *limits(f'simulated_{name}'))} simulated."
    )


def _subgroups(view: VisualView) -> Iterator[Finding]:
    """The group with the highest share outside. One of few subjects is never singled out."""
    large = (stratum for stratum in view.visual.strata if not has_few(view.params, stratum.statistics))
    compared = [(stratum, sides) for stratum in large if (sides := _sides(stratum, view.visual.names))]
    if not compared:
        return
    stratum, sides = max(compared, key=lambda found: _outside(found[1]) / len(found[1]))
    among = f"{counted(len(compared), 'subgroup')}{view.suffix}"
    if not (beyond := _outside(sides)):
        yield (
            f"In the {among} with enough subjects, all observed percentiles lie within the simulated range.",
            "",
        )
        return
    below, above = sides.count(-1), sides.count(1)
    where = f"{below} below it and {above} above"
    if not (below and above):
        where = f"{'all ' if beyond > 2 else ''}{'below' if below else 'above'} it"
        where += f", which is {'over' if below else 'under'}-prediction"
    yield (
        f"Of {among}, {listed(_named(stratum))} has the highest share of percentiles outside the simulated range: "
        f"{beyond} of {len(sides)}, {where}.",
        slug("vpc", view.endpoint.value, stratum.subgroup),
    )


def _npde(view: CheckView) -> str:
    pooled, *levels = view.check.npde_rows
    if isinstance(pooled["variance"], NotEstimable):
        return f"Too few records{view.suffix} have an NPDE to give a mean and a variance."
    large = sorted(
        (row for row in levels if not has_few(view.params, row.statistics)),
        key=lambda row: row.number("mean"),
    )
    extremes = large[:1] + large[-1:]
    ends = " to ".join(
        f"{two_decimals(row.number('mean'))} for {name}"
        for row, name in zip(extremes, _named(*extremes), strict=True)
    )
    interval = printed(pooled, two_decimals, *limits("mean"))
    return sentences(
        f"The NPDE{view.suffix} have mean {two_decimals(pooled.number('mean'))}"
        + ("" if isinstance(interval, NotEstimable) else f" (95% CI {interval})")
        + f" and variance {two_decimals(pooled.number('variance'))}, where the model implies 0 and 1.",
        view.few_replicates("NPDE") if len(view.check.sample.simulated) < 100 else None,
        "Records below the limit are left out, which raises the mean." if view.endpoint.blq.any() else None,
        f"The mean runs from {ends}; a negative one is over-prediction." if len(large) > 1 else None,
    )


def _errors(view: CheckView, prediction: str) -> str:
    metric, rows = view.params.metrics[0], view.expected_rows(prediction)
    *levels, pooled = rows
    what = f"The {METRIC_LABELS[metric].meaning} of {prediction_phrase(view.params, prediction)}{view.suffix}"
    if isinstance(value := pooled[metric], NotEstimable):
        return f"{what} is not estimable: {value.reason}."
    formats, unit = by_size(metric, view.sizes(rows)), unit_of(metric, view)
    format = formats.of(pooled)
    found = f"{what} is {in_prose(format(value), unit)}"
    if isinstance(simulated := printed(pooled.detail, format, *limits(metric)), NotEstimable):
        return f"{found}."
    large = (row for row in levels if not has_few(view.params, row.statistics))
    sides = [(row, its) for row in large if (its := side(row.number(metric), row.detail, metric)) is not None]
    off = [row for row, its in sides if its]
    beyond = [
        f"{in_prose(formats.of(row)(row.number(metric)), unit)} for {name}"
        for row, name in zip(off, _named(*off), strict=True)
    ]
    sign = (
        f"; {'positive' if view.params.sign > 0 else 'negative'} is over-prediction"
        if METRIC_LABELS[metric].signed
        else ""
    )
    return sentences(
        f"{found}, {'outside' if side(value, pooled.detail, metric) else 'within'} the {in_prose(simulated, unit)} "
        "that simulations from the model give.",
        f"It is outside the simulated range in {len(beyond) or 'none'} of {counted(len(sides), 'subgroup')}"
        + (f": {listed(beyond, most=MOST_NAMED)}{sign}." if beyond else ".")
        if sides
        else None,
    )


def _named(*rows: AnyResult) -> Iterator[str]:
    """Groups inside a sentence, each after its variable unless that was just said. Words are set off by quotes."""
    for before, row in zip([None, *rows], rows, strict=False):
        label = (
            f"“{row.label}”"
            if ", " in row.label or (row.label[0].isalpha() and "(" not in row.label)
            else row.label
        )
        yield label if before and before.heading == row.heading else f"{in_sentence(row.heading)} {label}"
