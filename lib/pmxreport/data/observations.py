"""What each record is: an observation, a dose, a sample that the fit left out, or a forecast; and what depends on it."""

from dataclasses import dataclass, replace

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.cells import combined, has_fractions
from pmxreport.data.dataset import Dataset, Floats, Ints, Labels, Mask
from pmxreport.data.subjects import subjects_of
from pmxreport.data.where import columns_in, passes
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.wording import listed

NONE_MARKED = "none marked"
HELD_OUT = 100
"""NONMEM's MDV for an observation that the estimation leaves out."""
OTHER_EVENT = 2
"""NONMEM's EVID for a record that is neither an observation nor a dose."""
SAMPLES_USED = "OBS"
_UNEDITED = "Give the results as proseval wrote them, and choose among them with where."


@dataclass(frozen=True)
class RecordKinds:
    """What kind of record each row of a table is."""

    observed: Mask
    rule: str
    """Which records are not observations, in words."""
    unfitted: Mask
    """The other records that are not known to be doses. Samples below the limit are often coded so."""
    doses_known: bool = False
    """Whether EVID or an amount marks the doses, so that none is among the `unfitted`."""
    by_residuals: bool = False
    """Whether the `unfitted` are known only by their residuals of 0, as samples under M3 have too."""


def marks(params: Measured) -> list[list[str]]:
    """The columns of each rule that may tell observations from other records, in the order of the rules."""
    if params.observed_when:
        return [columns_in(params.observed_when)]
    return [[*vocabulary.MISSING_FLAG, *vocabulary.EVENT], [*vocabulary.AMOUNT, *vocabulary.NONMEM_RESIDUAL]]


def record_kinds(table: Dataset, params: Measured) -> RecordKinds:
    """Sort the records by the first rule that applies: `observed_when`, MDV and EVID, amounts and residuals."""
    nothing = np.zeros(len(table), dtype=bool)
    if params.observed_when:
        observed = passes(table, params.observed_when, f"{params.origin}, observed_when")
        return RecordKinds(observed, f"failing {params.observed_when}", nothing)
    amounts = table.present(vocabulary.AMOUNT)
    flags = [*table.present(vocabulary.MISSING_FLAG), *table.present(vocabulary.EVENT)]
    if flags:
        other = flagged_as_other(table)
        rule = f"{listed(flags, 'or')} not 0"
        if any(HELD_OUT in table.column(name).numbers for name in table.present(vocabulary.MISSING_FLAG)):
            rule += f", where MDV {HELD_OUT} counts as 0"
        known = bool(amounts or table.present(vocabulary.EVENT))
        return RecordKinds(~other, rule, other & ~doses(table), known)
    residuals = nonmem_residuals(table, params)
    if amounts or residuals:
        dose, zero = doses(table), without_residuals(table, residuals)
        rules = [f"{name} not 0" for name in amounts]
        if residuals:
            rules.append(f"0 in {listed(residuals)}")
        if (zero & ~dose).any():
            table.remark(
                f"The data have no MDV or EVID, so a record with 0 in {listed(residuals)} is taken as no observation. "
                "A sample that was observed and predicted as 0 looks the same: add MDV to the table to count it."
            )
        return RecordKinds(~dose & ~zero, ", or ".join(rules), zero & ~dose, bool(amounts), by_residuals=True)
    if table.nonmem:
        raise Refusal(
            f"{table.name}: nothing tells doses from observations. It has no MDV, EVID or AMT and no residuals "
            "other than 0, and an observed 0 proves nothing.",
            "Add MDV to $TABLE, join the data set, or say which records are observations with observed_when.",
        )
    return RecordKinds(~nothing, NONE_MARKED, nothing)


def flagged_as_other(table: Dataset) -> Mask:
    """The records that MDV or EVID marks as no observation."""
    other = np.zeros(len(table), dtype=bool)
    for name in table.present(vocabulary.MISSING_FLAG):
        other |= table.flags(name) & (table.column(name).numbers != HELD_OUT)
    for name in table.present(vocabulary.EVENT):
        other |= table.flags(name)
    return other


def doses(table: Dataset) -> Mask:
    """The records that EVID marks as a dose or a reset, or else those that have an amount."""
    dose = np.zeros(len(table), dtype=bool)
    events = table.present(vocabulary.EVENT)
    for name in events:
        dose |= table.flags(name) & (table.column(name).numbers != OTHER_EVENT)
    if not events:
        for name in table.present(vocabulary.AMOUNT):
            dose |= table.flags(name)
    return dose


def outcomes(table: Dataset, name: str, kept: Mask) -> Labels:
    """A column that tells outcomes apart. CMT -2 observes compartment 2, and then switches it off."""
    labels = table.labels(name, kept)
    if not (labels.numeric and vocabulary.COMPARTMENT.matches(name) and (labels.values < 0).any()):
        return labels
    code_of = {labels.values[code]: code for code in labels.take(kept).present()}
    merged = [code_of.get(abs(value), code) for code, value in enumerate(labels.values)]
    return Labels(labels.spread(merged, -1), labels.values)


def nonmem_residuals(table: Dataset, params: Measured) -> list[str]:
    """The columns in which NONMEM wrote 0 for the records that it did not fit.

    Another program's residual of 0 is a perfect prediction, and its RES may be a covariate. A NONMEM table in
    another form shows itself by the columns that NONMEM appends, or by its doses: records that are observed as 0,
    have a prediction, and yet no residual.
    """
    names = table.present(vocabulary.NONMEM_RESIDUAL)
    names = [name for name in names if (np.abs(table.column(name).numbers) > 0).any()]
    if table.nonmem or vocabulary.has_appended_columns(table.header):
        return names
    names = [name for name in names if has_fractions(table.column(name).numbers)]
    observed_zero = table.column(params.observation).numbers == 0
    dosed = without_residuals(table, names) & observed_zero & (np.abs(prediction_of(table, params)) > 0)
    return names if dosed.any() else []


def prediction_of(table: Dataset, params: Measured) -> Floats:
    """Some prediction for each record, by which to judge whether a value is plausible; NaN without one."""
    if names := table.present([*vocabulary.POPULATION_PREDICTION, *params.predictions]):
        return table.column(names[0]).numbers
    return np.full(len(table), np.nan)


def without_residuals(table: Dataset, names: list[str]) -> Mask:
    zero = [table.column(name).numbers == 0 for name in names]
    return np.logical_and.reduce(zero) if zero else np.zeros(len(table), dtype=bool)


def next_samples(table: Dataset, params: Measured, kinds: RecordKinds) -> tuple[RecordKinds, Mask]:
    """The kinds of record, with every copy of a sample as an observation; and the copies that are next forecasts.

    A next forecast is a record that is not fitted under one `OBS`, and is under the following one. So a missing
    sample or another event, which proseval marks like a sample to come, is never taken for one.
    """
    if not table.find(SAMPLES_USED) or not table.present(vocabulary.EVENT):
        raise Refusal(
            f"{params.origin}, forecast: {table.name} lacks {SAMPLES_USED} or EVID, which tell the fitted samples "
            "from the forecasts in the results of PsN's proseval.",
            "If each row is a forecast already, remove forecast and write `fitted: []`.",
        )
    everything = np.ones(len(table), dtype=bool)
    used = table.numbers(SAMPLES_USED, everything)
    table.refuse(SAMPLES_USED, ~np.isfinite(used), "the number of samples used is missing", _UNEDITED)
    subjects = subjects_of(table, params, everything)
    copy = combined(subjects, np.unique(used, return_inverse=True)[1])
    record = combined(subjects, _places(copy))
    order = np.lexsort((used, record))
    same = np.diff(record[order]) == 0
    earlier, later = order[:-1][same], order[1:][same]
    _refuse_unlike(table, params, copy, earlier, later)
    forecast = table.mask(earlier[~kinds.observed[earlier] & kinds.observed[later]])
    table.refuse(
        SAMPLES_USED,
        forecast & (np.bincount(copy, forecast) > 1)[copy],
        "after {} a subject's fit gains several samples at once, so not each is forecast from all before it",
        _UNEDITED,
    )
    if not forecast.any():
        raise Refusal(
            f"{table.name}: no sample is forecast under one {SAMPLES_USED} and fitted under the next.",
            _UNEDITED,
        )
    is_sample = np.bincount(record, kinds.observed)[record] > 0
    rule = f"{kinds.rule} under every {SAMPLES_USED}"
    return replace(kinds, observed=is_sample, rule=rule, unfitted=~everything), forecast


def _places(groups: Ints) -> Ints:
    """Each row's place among the rows of its group, from 0."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    places = np.empty_like(order)
    places[order] = np.arange(order.size) - (np.cumsum(sizes) - sizes)[groups[order]]
    return places


def _refuse_unlike(table: Dataset, params: Measured, copy: Ints, earlier: Ints, later: Ints) -> None:
    sizes = np.bincount(copy)[copy]
    unlike = sizes[earlier] != sizes[later]
    for name in filter(None, (params.observation, params.time)):
        values = np.nan_to_num(table.column(name).numbers)
        unlike |= values[earlier] != values[later]
    cause = f"a subject's records under {{}} are not those under the {SAMPLES_USED} before it"
    table.refuse(SAMPLES_USED, table.mask(later[unlike]), cause, _UNEDITED)


def is_estimate(table: Dataset, name: str) -> bool:
    """Whether a column is named like a residual, a random effect, or an individual prediction or parameter.

    Whole numbers under such a name, as in RES for a resistant strain or V1 for a visit, are a covariate.
    """
    if vocabulary.COVARIATE.matches(name) or not has_fractions(table.column(name).numbers):
        return False
    return vocabulary.is_estimate(name, table.header)


def depends_on_observation(table: Dataset, params: Measured, name: str) -> bool:
    """Whether a column is the observation, a flag of its limits, or an estimate, or is derived from one."""
    outcome = set(map(table.find, [*params.outcome_columns, *params.carriers(params.observation)]))
    return any(
        table.find(source) in outcome
        or any(role.matches(source) for role in (vocabulary.LIMIT_FLAG, vocabulary.UPPER_LIMIT_FLAG))
        or (not params.formula_of(source) and is_estimate(table, source))
        for source in params.sources(name)
    )
