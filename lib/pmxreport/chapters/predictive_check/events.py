"""Each subject's first event or end of follow-up, in the data and in every replicate."""

from dataclasses import dataclass, replace

import numpy as np

from pmxreport import vocabulary
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.replicates import TIME_TOLERANCE, refuse_unfair, repeated
from pmxreport.chapters.predictive_check.simulations import Simulations, simulated_column
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.data.groups import Grouping
from pmxreport.data.guards import refuse_pooling
from pmxreport.data.measurements import Measurements, read_measurements
from pmxreport.data.observations import doses, flagged_as_other
from pmxreport.data.read import read_file
from pmxreport.data.subjects import subject_codes, subject_names
from pmxreport.data.where import columns_in, filtered, passes
from pmxreport.faults import Refusal
from pmxreport.wording import counted, listed, number_text

_FOLLOW_ALL = "Simulate every subject's planned follow-up, with a row for the event or else for its end."
_NUMBER_THEM = "Stack the replicates one after another with each subject's rows together, or number them in a column REP."


@dataclass(frozen=True)
class Events:
    """Every array has an entry for each subject along its last axis, and a simulated one a row for each replicate."""

    time: Floats
    event: Mask
    simulated_time: Floats
    simulated_event: Mask
    groupings: list[Grouping]
    """All subjects pooled, and then each subgroup variable."""


def read_events(params: PredictiveCheck) -> tuple[Simulations, Events]:
    data = read_measurements(params)
    [endpoint] = data.endpoints
    assert endpoint.subjects is not None
    _, first, whose = np.unique(endpoint.subjects, return_index=True, return_inverse=True)
    _refuse_choice_by_outcome(params, data, first[whose])
    time, event = _outcomes(params, data.table, params.time, params.observation, endpoint.rows, whose)

    clock = params.simulated_time or params.time
    names = [params.simulated or params.observation, clock, *params.subject_columns, *vocabulary.OF_RECORDS]
    names += columns_in(params.where) + columns_in(params.observed_when)
    table = read_file(params, params.simulations, names, "simulations")
    table.require(clock, *params.subject_columns)
    status = simulated_column(params, table)
    subject = _subjects(params, data.table, endpoint.rows[first], table)
    rows = np.flatnonzero(_counted(params, data, table, status, subject >= 0))
    replicate = _replicates(table, rows, subject[rows], first.size)
    cells = replicate * first.size + subject[rows]
    sizes = np.bincount(cells, minlength=(replicate.max(initial=0) + 1) * first.size)
    if (lacking := np.flatnonzero(sizes == 0)).size:
        number, absent = divmod(lacking[0], first.size)
        [name] = subject_names(data.table, params, endpoint.rows[first[[absent]]])
        raise Refusal(
            f"{table.name}: replicate {number + 1} lacks subject {name}, which would bias its curve.",
            f"{_FOLLOW_ALL} {_NUMBER_THEM}",
        )
    simulated_time, simulated_event = _outcomes(params, table, clock, status, rows, cells)
    groupings = [grouping.take(first) for grouping in endpoint.all_groupings]
    shape = -1, first.size
    events = Events(time, event, simulated_time.reshape(shape), simulated_event.reshape(shape), groupings)
    cautions = _judged(events, table, status)
    bare, replicates = replace(table, columns={}), len(events.simulated_time)
    matching = (
        "A subject's outcome is the first event, or else censoring at the last time. "
        f"Each of the {replicates:,} simulations has all these subjects."
    )
    return Simulations(data, bare, replicates, matching, [], cautions), events


def _refuse_choice_by_outcome(params: PredictiveCheck, data: Measurements, firsts: Ints) -> None:
    """`firsts` has, for each record, the position of its subject's first."""
    table, [endpoint] = data.table, data.endpoints
    outcome = {table.find(name) for key in (params.time, params.observation) for name in params.carriers(key)}
    for key, columns in (("subgroups", params.subgroup_columns), ("where", columns_in(params.where))):
        for name in (name for name in params.sources(*columns) if table.find(name) in outcome):
            raise Refusal(
                f"{params.origin}, {key}: {name} is part of the outcome, so even a right model would differ from "
                "the subjects that it picks. Use only what is known at the start; bins can end the check early."
            )
    refuse_unfair(params, data)
    for grouping in endpoint.groupings:
        table.refuse(
            params.subject_columns[-1],
            table.mask(endpoint.rows[grouping.codes != grouping.codes[firsts]]),
            f"subject {{}} is in more than one group of {grouping.name}",
            "A curve is of whole subjects. Group them by a value at the start.",
        )


def _outcomes(
    params: PredictiveCheck, table: Dataset, clock: str, status: str, rows: Ints, whose: Ints
) -> tuple[Floats, Mask]:
    """For each value of `whose`: the time of the first event among its rows, or else the last time."""
    time, codes = table.numbers_at(clock, rows), table.numbers_at(status, rows)
    unusable = ~np.isfinite(time) | (time < 0)
    table.refuse(clock, table.mask(rows[unusable]), "the time is missing or negative", "Count it from 0.")
    table.refuse(status, table.mask(rows[np.isnan(codes)]), "no status", "Fill it in.")
    table.refuse(
        status,
        table.mask(rows[~np.isin(codes, [*params.event_codes, *params.censored_codes])]),
        "the code {} is not declared",
        f"{params.origin} lists only {listed(map(number_text, params.event_codes))} (event_codes) and "
        f"{listed(map(number_text, params.censored_codes)) or 'nothing'} (censored_codes). Add it to one of them.",
    )
    happened = np.isin(codes, params.event_codes)
    first, last = np.full(whose.max() + 1, np.inf), np.zeros(whose.max() + 1)
    np.minimum.at(first, whose[happened], time[happened])
    np.maximum.at(last, whose, time)
    return np.minimum(first, last), np.isfinite(first)


def _subjects(params: PredictiveCheck, data: Dataset, firsts: Ints, table: Dataset) -> Ints:
    """For each simulated row, which of the subjects that start at the data's rows `firsts` it is of; else -1."""
    if len(set(subject_names(data, params, firsts))) < firsts.size:
        raise Refusal(
            f"{data.name}: some individuals share a value of {listed(params.subject_columns)}, so their simulated "
            "rows cannot be told apart. Give each a number of its own, in both tables."
        )
    ours, theirs = np.zeros(firsts.size, dtype=np.int64), np.zeros(len(table), dtype=np.int64)
    for name in params.subject_columns:
        labels = table.labels(name)
        table.refuse(name, labels.codes < 0, "the subject is missing", "Fill it in.")
        codes = map(labels.code_of, data.labels(name).texts(firsts))
        size = len(labels.values) + 1  # with -1 for a value that the simulations lack
        ours = ours * size + np.array([-1 if code is None else code for code in codes], dtype=np.int64)
        theirs = theirs * size + labels.codes
    order = np.argsort(ours)
    found = order[np.searchsorted(ours[order], theirs).clip(max=ours.size - 1)]
    return np.where(ours[found] == theirs, found, -1)


def _counted(params: PredictiveCheck, data: Measurements, table: Dataset, status: str, rows: Mask) -> Mask:
    """Which of some simulated rows count, by the rules for the data."""
    kept = data.endpoints[0].rows
    subjects = subject_codes(data.table, params, data.table.mask(kept))
    splits_subjects = np.isin(subjects[data.samples], subjects[kept]).sum() > kept.size
    if splits_subjects or all(map(table.find, columns_in(params.where))):
        table.require(*columns_in(params.where))
        rows = rows & filtered(table, params.where, params.origin, rows)
    if params.observed_when:
        table.require(*columns_in(params.observed_when))
        rows = rows & passes(table, params.observed_when, f"{params.origin}, observed_when", rows)
    else:
        rows, other = rows & ~doses(table), flagged_as_other(table)
        table.refuse(
            status,
            rows & other & np.isin(table.column(status).numbers, params.event_codes),
            "this event is in a row that MDV or EVID marks as no observation",
            "Say which rows count in both tables, as in `observed_when: EVID in [0, 2]`.",
        )
        rows &= ~other
    refuse_pooling(table, params, rows, None)
    return rows


def _replicates(table: Dataset, rows: Ints, subject: Ints, subjects: int) -> Ints:
    """The replicate of each of some rows, from 0. Without a column for it, one ends when every subject has had a turn."""
    for name in table.present(vocabulary.REPLICATE):
        labels = table.labels(name).take(rows)
        table.refuse(name, table.mask(rows[labels.codes < 0]), "the replicate is missing", "Fill it in.")
        if len(present := labels.present()) > 1:
            return np.searchsorted(present, labels.codes)
    return np.asarray((np.cumsum(np.diff(subject, prepend=-1) != 0) - 1) // subjects)


def _judged(events: Events, table: Dataset, status: str) -> list[str]:
    """Refuse replicates that are no fair match, and tell of copies."""
    time, simulated = events.time, events.simulated_time
    observed = np.where(events.event, time, -time)
    replicates = np.where(events.simulated_event, simulated, -simulated)
    cautions = list(repeated(observed, replicates, time >= 0, f"{table.name}, column {status}"))
    if (np.diff(simulated, axis=0) > 0).all(axis=1).mean() > 0.5:  # most are later than the last for everyone
        raise Refusal(
            f"{table.name}: its rows are in the order of time, and not of replicates.", _NUMBER_THEM
        )
    early = events.event & (time < time.max())
    if early.any() and (simulated[:, early] <= time[early] * (1 + TIME_TOLERANCE)).all():
        raise Refusal(
            f"{table.name}: no replicate follows any of {counted(early.sum(), 'subject')} beyond the observed event, "
            "as when the data's own rows are simulated. That biases the curves.",
            _FOLLOW_ALL,
        )
    return cautions
