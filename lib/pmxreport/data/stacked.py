"""Refuse a table that holds the same samples several times: as replicates, scenarios or kinds of prediction."""

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Ints, Mask
from pmxreport.data.groups import Grouping
from pmxreport.data.observations import present
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.wording import listed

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
    for name in present(table, vocabulary.REPLICATE):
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
    for name in present(table, vocabulary.SCENARIO):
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
