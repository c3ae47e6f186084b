"""The sentences of the chapter's summary. They count and quote the numbers, and pass no verdict."""

from collections.abc import Iterator

from pmxreport.chapters.predictive_check.captions import CheckView, endpoints
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import (
    PERCENTILES,
    CheckResults,
    Stratum,
    bin_outside,
    outside,
)
from pmxreport.chapters.predictive_check.tables import two_decimals
from pmxreport.data.groups import level_name
from pmxreport.document.numbers import count, percent
from pmxreport.exhibits.error_columns import formatter, in_prose, unit_of
from pmxreport.exhibits.table import Format, limits, printed
from pmxreport.exhibits.view import View
from pmxreport.metrics import METRIC_LABELS
from pmxreport.results.errors import FEW_SUBJECTS, has_few
from pmxreport.results.groups import AnyResult
from pmxreport.stats.quantiles import share_outside
from pmxreport.stats.values import NotEstimable
from pmxreport.wording import counted, listed, sentences

MOST_NAMED = 6


def summary(results: CheckResults, chapter: View[PredictiveCheck]) -> Iterator[str]:
    params, shows, views = chapter.params, chapter.params.shows, list(endpoints(results, chapter))
    samples = results.simulations.samples
    subjects = {code for sample in samples for code in sample.subjects[sample.checked].tolist()}
    no_predictions = (
        "No prediction column was named, so the errors that the true model would give are left out."
    )
    yield sentences(
        views[0].against_replicates(sum(sample.checked.sum() for sample in samples), len(subjects)),
        views[0].few_replicates(),
        no_predictions if shows("expected_errors") and not params.predictions else None,
    )
    yield from results.simulations.cautions
    by_subgroup = shows("vpc_by_subgroup") or shows("vpc_tables_by_subgroup")
    if shows("vpc") or shows("vpc_table") or by_subgroup:
        yield from (_of_vpc(view, by_subgroup) for view in views if view.check.binned.any())
    if shows("npde"):
        yield from map(_of_npde, views)
    if shows("expected_errors") or shows("expected_errors_plot"):
        yield from (_of_errors(view, name) for view in views for name in params.predictions)


def tally(stratum: Stratum, names: list[str]) -> tuple[int, int]:
    """How many of these observed statistics are outside their ranges, and how many could be compared."""
    compared = [
        out for row in stratum.detail for name in names if (out := bin_outside(row, name)) is not None
    ]
    return sum(compared), len(compared)


def _of_vpc(view: CheckView, by_subgroup: bool) -> str:
    check = view.check
    beyond, compared = tally(check.pooled, PERCENTILES)
    shares, bins = tally(check.pooled, ["blq"]) if check.has_limit else (0, 0)
    large = [
        stratum
        for stratum in (check.strata if by_subgroup else [])
        if not has_few(view.params, stratum.statistics)
    ]
    tallies = [(*tally(stratum, PERCENTILES), _named(stratum)) for stratum in large]
    worst = max((entry for entry in tallies if entry[0]), key=lambda entry: entry[0] / entry[1], default=None)
    return sentences(
        f"{view.vpc_title}:",
        f"{beyond} of {counted(compared, 'observed percentile')} {'lies' if beyond == 1 else 'lie'} outside the simulated "
        f"95% range; the true model would leave about {percent(share_outside(len(check.sample.simulated)), 0)}% there."
        if compared
        else "no observed percentile has a value.",
        f"The share below the limit lies outside its range in {shares} of {counted(bins, 'bin')}."
        if bins
        else None,
        f"Among {counted(len(tallies), 'subgroup')} of {FEW_SUBJECTS} subjects or more, the highest share outside is "
        f"{worst[0]} of {worst[1]}, in {worst[2]}."
        if worst
        else None,
    )


def _of_npde(view: CheckView) -> str:
    pooled, *levels = view.check.npde_rows
    if isinstance(pooled["variance"], NotEstimable):
        return f"NPDE{view.suffix}: too few records have a value to give a mean and a variance."
    means = sorted(
        (row.number("mean"), _named(row)) for row in levels if not has_few(view.params, row.statistics)
    )
    ends = " to ".join(f"{two_decimals(value)} in {name}" for value, name in means[:1] + means[-1:])
    mean, variance = (
        two_decimals(pooled.number(name)) + _range(pooled, name, two_decimals, "95% CI")
        for name in ("mean", "variance")
    )
    return sentences(
        f"NPDE{view.suffix} have mean {mean} and variance {variance}, where the model implies 0 and 1.",
        "Records below the limit are left out, which raises the mean." if view.endpoint.blq.any() else None,
        f"The means of subgroups run from {ends}; a negative one is over-prediction."
        if len(means) > 1
        else None,
    )


def _of_errors(view: CheckView, prediction: str) -> str:
    metric, (*levels, pooled) = view.params.metrics[0], view.expected_rows(prediction)
    what = f"The pooled {METRIC_LABELS[metric].meaning} of {view.params.prediction_name(prediction)}{view.suffix}"
    if isinstance(value := pooled[metric], NotEstimable):
        return f"{what} is not estimable: {value.reason}."
    format = formatter(metric, [pooled.number("mae"), pooled.detail.number("mae")])
    large = (row for row in levels if not has_few(view.params, row.statistics))
    compared = {
        _named(row): out
        for row in large
        if (out := outside(row.number(metric), row.detail, metric)) is not None
    }
    beyond = [name for name, out in compared.items() if out]
    named = f": {listed(beyond, most=MOST_NAMED)}" if beyond else ""
    return sentences(
        f"{what} is {in_prose(format(value), unit_of(metric, view))}"
        f"{_range(pooled.detail, metric, format, 'the true model would give')}.",
        f"This metric is outside the true model's 95% range in {count(len(beyond))} of "
        f"{counted(len(compared), 'subgroup')}{named}."
        if compared
        else None,
        view.sign,
    )


def _named(row: AnyResult) -> str:
    name = level_name(row.subgroup, row.level)
    return f"{name} ({row.subgroup})" if name == row.level else name


def _range(row: AnyResult, name: str, format: Format, words: str) -> str:
    ends = printed(row, format, *limits(name))
    return "" if isinstance(ends, NotEstimable) else f" ({words} {ends})"
