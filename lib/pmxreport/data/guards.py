"""Refuse records that would give a plausible wrong number. Nothing here changes which records count."""

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.cells import has_fractions
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.data.groups import Grouping
from pmxreport.data.limits import FEWEST_IN_A_PILE, NEIGHBOURS, Censoring, is_pile
from pmxreport.data.observations import (
    flagged_as_other,
    nonmem_residuals,
    outcomes,
    prediction_of,
    without_residuals,
)
from pmxreport.data.where import columns_in
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.wording import counted, listed

MOST_ASSAYS = 3
FEWEST_SAMPLES = 10
FEWEST_BLOCKS = 10
"""Fewer repeats of all subjects could be the periods of a crossover study."""
RECORDS_JUDGED, MOST_SORTED = 20_000, 50_000
FEWEST_ZEROS = 3
LARGEST_LOGARITHM = {"log": 100, "log10": 43}
FEWEST_NEGATIVE = 0.02
"""The share of negative predictions that a solver's noise around 0 does not explain."""
_SCALES = (
    "If the columns hold logarithms, write `scale: log` or `scale: log10`. If not, write `scale: linear`."
)
DISCRETE = (
    "Events and categories are checked against simulations, in a predictive_check with event or categorical."
)
_OR_EVALUATE = "or `blq: false` to evaluate them as measured."


def refuse_derived(table: Dataset, params: Measured, kept: Mask) -> None:
    """An ADaM data set marks copied and imputed records in DTYPE. They would count a sample twice."""
    if not table.present(vocabulary.ADAM_PARAMETER):
        return
    named = table.present(columns_in(params.where) + columns_in(params.observed_when))
    for name in set(table.present(vocabulary.DERIVED)) - set(named):
        table.refuse(
            name,
            kept & (table.labels(name).codes >= 0),
            "{} marks a derived record, which is no sample of its own",
            f"Say in where which records count, as in `where: {name} == ''`.",
        )


def refuse_unplaced(table: Dataset, params: Measured) -> None:
    """A predictive check must not lose the samples that a run ignored, for want of a time, a group or a filter's value.

    Their predictions come from the simulations.
    """
    of_views = [name for view in getattr(params, "all_views", ()) for name in (view.time, view.dose)]
    placing = params.sources(*filter(None, [params.time, *of_views, *params.subgroup_columns]))
    predictions = table.present(getattr(params, "population_predictions", ()))
    needed = [name for name in table.present(placing) if name not in predictions]
    needed += table.present(params.sources(*columns_in(params.where)))
    if blank := [name for name in table.blank_in_restored if name in needed]:
        raise Refusal(
            f"{table.name}: the run ignored {counted(table.restored, 'sample')} below the limit, so its tables have "
            f"no {listed(blank, 'or')} there. Leaving such samples out would bias the check.",
            "Use a column of the data set, derive one from those, or join one by a key under another name.",
        )


def refuse_pooling(table: Dataset, params: Measured, records: Mask, endpoint: str | None) -> None:
    """Refuse different outcomes or specimens among the `records` of one value of the key `endpoint`.

    One outcome may be observed in several compartments. Specimens are pooled if `where` lists them, and so are
    the values of a column by which a run's code chooses between predictions.
    """
    names, unless_chosen = table.present(vocabulary.ENDPOINT), table.present(vocabulary.SPECIMEN)
    if endpoint is None:
        whose, unless_chosen = "the observations", table.switches + unless_chosen
    else:
        whose = f"the observations with {params.endpoint} {endpoint}"
        names = [name for name in names if not vocabulary.COMPARTMENT.matches(name)]
    chosen = table.present(columns_in(params.where))
    for name in names + [name for name in unless_chosen if name not in chosen]:
        labels = outcomes(table, name, records)
        if len(values := list(map(labels.text, labels.take(records).present()))) > 1:
            kind = "specimens" if vocabulary.SPECIMEN.matches(name) else "outcomes"
            remedies = [f"Write `endpoint: {name}` to report each on its own, or keep one with where."]
            if name in table.switches and not vocabulary.ENDPOINT.matches(name):
                remedies.append(
                    f"If all are one outcome, pool them with `where: {name} in [{', '.join(values)}]`."
                )
            raise Refusal(
                f"{table.name}: {whose} have {len(values):,} values of {name} ({listed(values, most=6)}), "
                f"and {kind} are never pooled.",
                *remedies,
            )


def refuse_copies(
    table: Dataset, params: Measured, records: Mask, subjects: Ints | None, groupings: list[Grouping]
) -> None:
    """Refuse one endpoint's `records` if they hold samples several times: as replicates, scenarios or predictions."""
    rows = np.flatnonzero(records)
    for name in table.present(vocabulary.REPLICATE):
        codes = table.labels(name, records).codes[rows]
        one_after_another = (np.diff(codes) >= 0).all()
        if one_after_another or not vocabulary.ASSAY_REPLICATE.matches(name) or np.ptp(codes) >= MOST_ASSAYS:
            _refuse_column(table, name, records, "replicates")
    if subjects is None or not rows.size:
        return
    _refuse_blocks(table, subjects[rows])
    # All the records of evenly spread subjects show a pattern of the whole table as well as all do.
    chosen = (subjects[rows] - subjects[rows[0]]) % (rows.size // RECORDS_JUDGED + 1) == 0
    rows = rows[chosen]
    observed = table.column(params.observation).numbers[rows]
    time = [table.column(name).numbers[rows] for name in (params.time, "TIME") if name and table.find(name)]
    sample = [subjects[rows], *time, observed]
    for name in table.present(vocabulary.SCENARIO):
        if _distinct(*sample, table.column(name).labels.codes[rows]) >= 1.5 * _distinct(*sample):
            _refuse_column(table, name, records, "predictions of the same samples")
    known = np.isfinite(observed)
    samples = _distinct(*(column[known] for column in [*sample, *(g.codes[chosen] for g in groupings)]))
    continuous = _distinct(observed[known]) >= max(samples / 2, FEWEST_SAMPLES)
    if continuous and known.sum() >= 1.5 * samples:
        raise Refusal(
            f"{table.name}: most samples are in it more than once, with the same subject"
            f"{', time' if time else ''} and {params.observation}, so each would count several times.",
            "Keep one copy with where, or give each prediction a column of its own. "
            "For results of proseval, write `forecast: next`. If another column tells forecasts of one sample apart, "
            "list it under subgroups.",
        )


def _refuse_column(table: Dataset, name: str, records: Mask, what: str) -> None:
    labels = table.labels(name, records)
    if len(codes := labels.take(records).present()) > 1:
        column = name if name.isidentifier() else f"`{name}`"
        first = labels.text(codes[0]) if labels.numeric else repr(labels.text(codes[0]))
        raise Refusal(
            f"{table.name}: {name} has {len(codes):,} values ({listed(map(labels.text, codes), most=6)}), "
            f"so the table stacks {what}, which are not one data set.",
            f'Keep one with where, as in `where: "{column} == {first}"`.',
        )


def _refuse_blocks(table: Dataset, subjects: Ints) -> None:
    """The same subjects in the same order, again and again, each with several records."""
    starts = np.flatnonzero(np.diff(subjects == subjects[0], prepend=False) & (subjects == subjects[0]))
    if starts.size < FEWEST_BLOCKS or subjects.size % starts.size:
        return
    blocks = subjects.reshape(starts.size, -1)
    if (blocks == blocks[0]).all() and blocks.shape[1] > np.unique(blocks[0]).size:
        raise Refusal(
            f"{table.name}: its subjects start again {starts.size:,} times, as in the replicates of a simulation, "
            "which are not one data set.",
            "Keep one replicate with where, or give the table as simulations in a predictive check.",
        )


def _distinct(*columns: np.ndarray) -> int:
    """How many different rows the columns have."""
    if not columns[0].size:
        return 0
    ordered = np.nan_to_num(np.array(columns, dtype=float))[:, np.lexsort(columns)]
    return 1 + int((ordered[:, 1:] != ordered[:, :-1]).any(axis=0).sum())


def refuse_other_scale(table: Dataset, params: Measured, measured: Mask, unit: str | None) -> None:
    """Refuse values that are not on the stated scale. `measured` are one endpoint's records within the limits."""
    names = table.present([params.observation, *params.predictions])

    def values_of(name: str) -> Floats:
        values = table.column(name).numbers
        return values[measured & np.isfinite(values)]

    if params.logarithms:
        for name in names:
            if (largest := values_of(name).max(initial=0)) > LARGEST_LOGARITHM[params.stated_scale]:
                raise Refusal(
                    f"{params.origin}, scale: {name} reaches {largest:g}, which is no logarithm of a measurement.",
                    f"scale: {params.scale} says that the columns hold logarithms already. If they do not, remove it.",
                )
    named_so = unit is not None and unit.casefold().startswith(("log", "ln"))
    logged = [run.path for run in params.context.runs if run.code.scale]
    if logged and params.scale is None and not named_so:
        raise Refusal(f"{params.origin}: the code of {logged[0]} has a logarithm for a prediction.", _SCALES)
    if params.scale is not None or unit is None or not vocabulary.is_concentration(unit):
        return
    if vocabulary.LOGARITHM.matches(params.observation):
        raise Refusal(f"{params.origin}: {params.observation} is named like a logarithm of {unit}.", _SCALES)
    if vocabulary.is_drug_level(unit) and not vocabulary.CHANGE.matches(params.observation):
        # An additive error can make an observation negative, but not many, and no prediction.
        shares = dict.fromkeys(names[1:], FEWEST_NEGATIVE) or {params.observation: 0.25}
        for name, share in shares.items():
            values = values_of(name)
            negative = int((values < -1e-3 * np.abs(values).max(initial=0)).sum())
            if negative >= max(3, share * values.size):
                raise Refusal(
                    f"{table.name}: {name} is negative in {counted(negative, 'record')}, "
                    f"which a concentration in {unit} cannot be.",
                    _SCALES,
                )


def refuse_doubtful_censoring(censoring: Censoring, passing: Mask) -> None:
    """Refuse records that may be censored, though nothing says so. Only those `passing` the filter matter."""
    table, params = censoring.table, censoring.params
    samples = passing & (censoring.kinds.observed | censoring.censored)
    measured = samples & ~censoring.censored
    for limit in (params.lloq, params.uloq):
        if isinstance(limit, str):
            table.numbers(limit, samples)
    if vocabulary.LIKELIHOOD in table.columns:
        _refuse_flagged_likelihoods(table, params, measured)
    for name, flags in censoring.flags.items():
        table.refuse(
            name,
            samples & flags.unknown,
            '"{}" is no flag of a quantification limit',
            "A flag is 0 or 1, -1 above the upper limit, or a word such as yes, no or BLQ. "
            "Give a column of limits as lloq.",
        )
        _account_for_flagged(table, params, name, measured & flags.beyond)
    if params.blq is None or (params.blq is False and "PRED" in map(str.upper, params.predictions)):
        _refuse_likelihoods(censoring, measured, passing)
    if params.blq is None:
        _refuse_unflagged_samples(censoring, measured, passing)


def _account_for_flagged(table: Dataset, params: Measured, name: str, flagged: Mask) -> None:
    if params.blq is not False:
        fault = "the record is flagged as censored, so its value is no measurement"
        remedy = f"Write `blq: {name}` to leave such records out of the errors, {_OR_EVALUATE}"
        table.refuse(name, flagged, fault, remedy)
    elif flagged.any():
        count = flagged.sum()
        records = counted(count, f"record flagged in {name} counts", f"records flagged in {name} count")
        table.remark(f"{records} as measured (blq: false).")


def _refuse_flagged_likelihoods(table: Dataset, params: Measured, measured: Mask) -> None:
    name = vocabulary.LIKELIHOOD
    flags = table.column(name).numbers
    table.refuse(
        name,
        measured & (flags > 0),
        "the model's Y is a likelihood here, so the record has no prediction",
        f"If such records are samples below the limit, write `blq: {name}`. "
        f"If they are of another outcome, write `where: {name} == 0`.",
        DISCRETE,
    )
    if not (params.where or params.blq or params.lloq is not None):
        table.refuse(
            name,
            measured & np.isnan(flags),
            "the data items at hand do not show whether the model's Y is a likelihood here",
            "If it is one below the limit, give lloq or blq. If it is one for another outcome, "
            "say in where which records have a prediction.",
        )


def _refuse_likelihoods(censoring: Censoring, measured: Mask, passing: Mask) -> None:
    """Under M3, NONMEM writes no residuals for a sample below the limit, and a likelihood as its PRED."""
    table, kinds, observation = censoring.table, censoring.kinds, censoring.params.observation
    if not (table.find("PRED") and (residuals := nonmem_residuals(table, censoring.params))):
        return
    if kinds.by_residuals:
        suspect = passing & kinds.unfitted & ~censoring.censored & (censoring.values != 0)
        remedy = "Add MDV to the table or join the data set, so that doses are marked, and give lloq or blq."
    else:
        suspect = measured & ~flagged_as_other(table)  # observed_when may have chosen other events
        remedy = "Give lloq, or a column that flags them as blq, to leave such records out."
    differ = np.abs(censoring.values - table.column("PRED").numbers) > 0
    table.refuse(
        "PRED",
        suspect & differ & without_residuals(table, residuals),
        f"{observation} and PRED differ, yet NONMEM wrote 0 for {listed(residuals)}",
        "Under M3, such a record is a sample below the limit, and its PRED a likelihood and no prediction.",
        remedy,
    )


def _refuse_unflagged_samples(censoring: Censoring, measured: Mask, passing: Mask) -> None:
    """Samples without a value are missing ones at any prediction, but below the limit if all are low."""
    table, params, kinds = censoring.table, censoring.params, censoring.kinds
    if params.lloq is None or censoring.flags or not kinds.doses_known or censoring.below.records.any():
        return
    predicted = prediction_of(table, params)
    valueless = passing & kinds.unfitted & (np.nan_to_num(censoring.values) == 0)
    valueless &= np.isfinite(predicted) & (predicted != 0)
    for name in table.present(vocabulary.EVENT):
        valueless &= ~table.flags(name)
    others = predicted[measured & np.isfinite(predicted)]
    if valueless.sum() < FEWEST_ZEROS or not others.size:
        return
    if np.median(predicted[valueless]) <= np.quantile(others, 0.1):
        table.refuse(
            params.observation,
            valueless,
            f"this sample is coded as no observation ({kinds.rule}), and its prediction is low",
            "If such samples are below the limit, name a column that flags them as blq, or bring them in with "
            "observed_when, as in `observed_when: EVID == 0`. If they are missing, write `blq: false`.",
        )


def refuse_piles(censoring: Censoring, records: Mask, unit: str | None, subjects: Ints | None) -> None:
    """Refuse one endpoint's `records` if many have a value that was not measured."""
    table, params = censoring.table, censoring.params
    if params.blq is not None:
        return
    predicted = prediction_of(table, params)
    # Before the first dose, and on placebo, 0 is the right value.
    expected_zero = predicted == 0
    if params.time:
        expected_zero |= np.isnan(predicted) & (table.column(params.time).numbers <= 0)
    values = np.where(expected_zero & (censoring.values == 0), np.nan, censoring.values)
    measured = records & ~censoring.censored & np.isfinite(values)
    if (value := _piled_value(values[measured], unit, params.logarithms)) is not None:
        key = "uloq" if value == values[measured].max() else "lloq"
        remedies = [f"Give the limit as {key}, or a column that flags such records as blq, {_OR_EVALUATE}"]
        if value == 0:
            remedies.append("If they are doses, say which records are observations with observed_when.")
        fault = "the values are piled at {}, as those set to a quantification limit or imputed are"
        table.refuse(params.observation, measured & (values == value), fault, *remedies)
    if censoring.kinds.observed.all() and not params.observed_when and subjects is not None:
        _refuse_unmarked_doses(censoring, records & (values == 0), predicted, subjects, records)


def _refuse_unmarked_doses(
    censoring: Censoring, zeros: Mask, predicted: Floats, subjects: Ints, records: Mask
) -> None:
    """In a file that marks no doses, a 0 at a high prediction in most subjects is no sample below the limit."""
    if not (zeros & censoring.below.records).any() or np.isnan(predicted[records]).all():
        return
    high = zeros & censoring.below.records & (predicted > np.nanmedian(predicted[records]))
    if np.unique(subjects[high]).size >= max(FEWEST_ZEROS, np.unique(subjects[records]).size / 2):
        censoring.table.refuse(
            censoring.params.observation,
            high,
            "most subjects have a 0 where the prediction is high, as a dose record does",
            "Add EVID or AMT to the file, or say which records are observations with observed_when.",
        )


def _piled_value(values: Floats, unit: str | None, logarithms: bool) -> float | None:
    """The value at which one endpoint's observations are piled, if no measurement of that kind would be.

    Counts, scores and percentages have floors of their own, so among those only a 0 far below all else counts.
    """
    if not values.size:
        return None
    lowest, highest = float(values.min()), float(values.max())
    above = values[values > lowest]
    at_bottom = is_pile(values.size - above.size, above, FEWEST_ZEROS if lowest == 0 else FEWEST_IN_A_PILE)
    continuous = (logarithms or lowest >= 0) and has_fractions(values)
    if not (vocabulary.is_concentration(unit) if unit else continuous):
        far_below = at_bottom and lowest == 0 and above.min() > highest / 4 and np.unique(above).size >= 10
        return lowest if far_below else None
    if at_bottom:
        return lowest
    if not unit:
        return None
    below = values[values < highest]
    if is_pile(values.size - below.size, -below):
        return highest
    return _piled_within(values[:: values.size // MOST_SORTED + 1])


def _piled_within(values: Floats) -> float | None:
    """A low value that is far more frequent than any other, as one study's limit is among those of others."""
    distinct, counts = np.unique(values, return_counts=True)
    if distinct.size < 2 * NEIGHBOURS:
        return None
    *_, second, first = np.argsort(counts)
    stands_out = counts[first] >= FEWEST_IN_A_PILE * max(counts[second], 2)
    return float(distinct[first]) if stands_out and 0 < distinct[first] < np.median(distinct) else None
