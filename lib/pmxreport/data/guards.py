"""Refuse records that would give a plausible wrong number. Nothing here changes which records count."""

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.data.groups import Grouping
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.wording import counted, listed

COLUMNS = (*vocabulary.REPLICATE, *vocabulary.SCENARIO)
MOST_ASSAYS = 3
FEWEST_SAMPLES = 10
FEWEST_BLOCKS = 10
"""Fewer repeats of all subjects could be the periods of a crossover study."""
RECORDS_JUDGED = 20_000


def refuse_copies(
    table: Dataset, params: Measured, records: Mask, subjects: Ints | None, groupings: list[Grouping]
) -> None:
    """`records` are one endpoint's. `subjects` has a code for each row of the table."""
    rows = np.flatnonzero(records)
    for name in table.present(vocabulary.REPLICATE):
        codes = table.labels(name, records).codes[rows]
        one_after_another = (np.diff(codes) >= 0).all()
        if one_after_another or not vocabulary.ASSAY_REPLICATE.matches(name) or np.ptp(codes) >= MOST_ASSAYS:
            _refuse_column(table, name, records, "replicates")
    if subjects is None or not rows.size:
        return
    _refuse_blocks(table, subjects[rows])
    chosen = _some_subjects(subjects[rows])
    rows = rows[chosen]
    observed = table.column(params.observation).parsed[0][rows]
    time = [table.column(name).parsed[0][rows] for name in (params.time, "TIME") if name and table.find(name)]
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


def _some_subjects(subjects: Ints) -> Mask:
    """All the records of evenly spread subjects, which show a pattern of the whole table as well as all do."""
    step = subjects.size // RECORDS_JUDGED + 1
    return np.asarray((subjects - subjects[0]) % step == 0)


def _distinct(*columns: np.ndarray) -> int:
    """How many different rows the columns have."""
    if not columns[0].size:
        return 0
    ordered = np.nan_to_num(np.array(columns, dtype=float))[:, np.lexsort(columns)]
    return 1 + int((ordered[:, 1:] != ordered[:, :-1]).any(axis=0).sum())


LARGEST_LOGARITHM = {"log": 100, "log10": 43}
FEWEST_NEGATIVE = 0.02
"""The share of negative predictions that a solver's noise around 0 does not explain."""
_REMEDY = (
    "If the columns hold logarithms, write `scale: log` or `scale: log10`. If not, write `scale: linear`."
)


def refuse_other_scale(table: Dataset, params: Measured, measured: Mask, unit: str | None) -> None:
    """`measured` are one endpoint's records that are within the limits."""
    names = [name for name in (params.observation, *params.predictions) if table.find(name) in table.columns]

    def values_of(name: str) -> Floats:
        values = table.column(name).parsed[0]
        return values[measured & np.isfinite(values)]

    if params.logarithms:
        for name in names:
            if (largest := values_of(name).max(initial=0)) > LARGEST_LOGARITHM[params.stated_scale]:
                raise Refusal(
                    f"{params.origin}, scale: {name} reaches {largest:g}, which is no logarithm of a measurement.",
                    f"scale: {params.scale} says that the columns hold logarithms already. If they do not, remove it.",
                )
    named_so = unit is not None and unit.casefold().startswith(("log", "ln"))
    for run in params.context.runs:
        if run.code.scale and params.scale is None and not named_so:
            raise Refusal(
                f"{params.origin}: the code of {run.path} has a logarithm for a prediction.", _REMEDY
            )
    if params.scale is not None or unit is None or not vocabulary.is_concentration(unit):
        return
    if vocabulary.LOGARITHM.matches(params.observation):
        raise Refusal(f"{params.origin}: {params.observation} is named like a logarithm of {unit}.", _REMEDY)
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
                    _REMEDY,
                )
