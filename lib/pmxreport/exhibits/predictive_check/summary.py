"""The sentences of the chapter's summary. They count and quote the numbers, and pass no verdict."""

from collections.abc import Iterator

from pmxreport.data.groups import Grouping
from pmxreport.data.simulations import Simulations
from pmxreport.document.glossary import ABBREVIATIONS
from pmxreport.document.numbers import count, percent
from pmxreport.exhibits.diagnostics import columns
from pmxreport.exhibits.diagnostics.wording import FEW, has_few, sign, which
from pmxreport.exhibits.predictive_check import wording
from pmxreport.exhibits.predictive_check.expected import Expected
from pmxreport.exhibits.predictive_check.npde import NPDE, two_decimals
from pmxreport.exhibits.predictive_check.vpc import PERCENTILES, VPC
from pmxreport.exhibits.tables import Format, interval, sentences
from pmxreport.faults import counted, listed
from pmxreport.params.predictive_check import PredictiveCheck
from pmxreport.stats.quantiles import share_outside
from pmxreport.stats.values import NotEstimable, Statistics, number

MOST_NAMED = 6
NO_PREDICTIONS = "No prediction column was named, so the errors that the true model would give are left out."


def of_records(params: PredictiveCheck, simulations: Simulations) -> Iterator[str]:
    records = sum(int(each.checked.sum()) for each in simulations.samples)
    subjects = {code for each in simulations.samples for code in each.subjects[each.checked].tolist()}
    yield sentences(
        wording.population(params, simulations.samples[0], records, len(subjects)),
        wording.few_replicates(simulations.replicates, "simulated ranges"),
        NO_PREDICTIONS if params.shows("expected_errors") and not params.predictions else None,
    )
    yield from simulations.cautions


def of_vpc(check: VPC, by_subgroup: bool) -> str:
    beyond, compared = check.pooled.tally(PERCENTILES)
    shares = check.pooled.tally(["blq"]) if check.has_limit else (0, 0)
    chance = percent(share_outside(len(check.sample.simulated)), 0)
    tallies = [
        (_named(grouping, each.level), *each.tally(PERCENTILES))
        for grouping, strata in (check.by_subgroup if by_subgroup else [])
        for each in strata
        if each.subjects >= FEW
    ]
    most = max((each for each in tallies if each[1]), key=lambda each: each[1] / each[2], default=None)
    return sentences(
        f"{wording.vpc_title(check)}:",
        f"{beyond} of {counted(compared, 'observed percentile')} {'lies' if beyond == 1 else 'lie'} outside the "
        f"simulated 95% range; the true model would leave about {chance}% there."
        if compared
        else "no observed percentile has a value.",
        f"The share below the limit lies outside its range in {shares[0]} of {counted(shares[1], 'bin')}."
        if shares[1]
        else None,
        most
        and f"Among {counted(len(tallies), 'subgroup')} of {FEW} subjects or more, the highest "
        f"share outside is {most[1]} of {most[2]}, in {most[0]}.",
    )


def of_npde(found: NPDE) -> str:
    row, what = found.pooled, f"NPDE{which(found.params, found.sample.endpoint)}"
    if isinstance(row["variance"], NotEstimable):
        return f"{what}: too few records have a value to give a mean and a variance."
    means = [
        (number(level, "mean"), _named(grouping, name))
        for grouping in found.sample.strata
        for name, level in zip(grouping.levels, found.rows(grouping), strict=True)
        if number(level, "subjects") >= FEW
    ]
    mean, variance = (
        two_decimals(number(row, name)) + _range(row, name, two_decimals, "95% CI")
        for name in ("mean", "variance")
    )
    ends = [f"{two_decimals(value)} in {name}" for value, name in (min(means), max(means))] if means else []
    return sentences(
        f"{what} have mean {mean} and variance {variance}, where the model implies 0 and 1.",
        "Records below the limit are left out, which raises the mean."
        if found.sample.endpoint.blq.any()
        else None,
        f"The means of subgroups run from {' to '.join(ends)}; a negative one is over-prediction."
        if len(means) > 1
        else None,
    )


def of_errors(params: PredictiveCheck, found: Expected) -> str:
    metric, pooled = params.metrics[0], found.pooled
    what = f"The pooled {ABBREVIATIONS[columns.NAMES[metric]]}"
    what = f"{what} of {params.prediction_name(found.prediction)}{which(params, found.sample.endpoint)}"
    if isinstance(value := pooled.observed[metric], NotEstimable):
        return f"{what} is not estimable: {value.reason}."
    formatted = columns.formatter(metric, [number(row, "mae") for row in (pooled.observed, pooled.expected)])
    unit = columns.unit_of(metric, params, found.sample.endpoint.unit)
    compared = {
        _named(grouping, level.name): out
        for grouping, levels in found.by_subgroup
        for level in levels
        if (out := level.outside(metric)) is not None and not has_few(params, level.observed)
    }
    beyond = [name for name, out in compared.items() if out]
    return sentences(
        f"{what} is {formatted(value)}{'' if unit is None else unit if unit == '%' else f' {unit}'}"
        f"{_range(pooled.expected, metric, formatted, 'the true model would give')}.",
        f"This metric is outside the true model's 95% range in {count(len(beyond))} of {counted(len(compared), 'subgroup')}"
        + (f": {listed(beyond, most=MOST_NAMED)}." if beyond else ".")
        if compared
        else None,
        sign(params),
    )


def _named(grouping: Grouping, level: str) -> str:
    name = wording.level(grouping.name, level)
    return f"{name} ({grouping.name})" if name == level else name


def _range(row: Statistics, name: str, formatted: Format, words: str) -> str:
    ends = interval(row, name, formatted)
    return "" if isinstance(ends, NotEstimable) else f" ({words} {ends})"
