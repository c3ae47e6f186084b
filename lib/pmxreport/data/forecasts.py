"""Choose the forecasts among the results of PsN's proseval, which repeat each subject for each number of samples used."""

from dataclasses import replace

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Ints, Mask
from pmxreport.data.observations import RecordKinds, present
from pmxreport.data.subjects import subjects_of
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured

SAMPLES_USED = "OBS"
_UNEDITED = "Give the results as proseval wrote them, and choose among them with where."


def next_samples(table: Dataset, params: Measured, kinds: RecordKinds) -> tuple[RecordKinds, Mask]:
    """The kinds of record, with every copy of a sample as an observation; and the copies that are next forecasts.

    A next forecast is a record that is not fitted under one `OBS`, and is under the following one. So a missing
    sample or another event, which proseval marks like a sample to come, is never taken for one.
    """
    if not table.find(SAMPLES_USED) or not present(table, vocabulary.EVENT):
        raise Refusal(
            f"{params.origin}, forecast: {table.name} lacks {SAMPLES_USED} or EVID, which tell the fitted samples "
            "from the forecasts in the results of PsN's proseval.",
            "If each row is a forecast already, remove forecast and write `fitted: []`.",
        )
    everything = np.ones(len(table), dtype=bool)
    used = table.numbers(SAMPLES_USED, everything)
    table.refuse(SAMPLES_USED, ~np.isfinite(used), "the number of samples used is missing", _UNEDITED)
    subjects = subjects_of(table, params, everything)
    copy = np.unique(np.c_[subjects, used], axis=0, return_inverse=True)[1].ravel()
    record = np.unique(np.c_[subjects, _places(copy)], axis=0, return_inverse=True)[1].ravel()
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
        values = np.nan_to_num(table.column(name).parsed[0])
        unlike |= values[earlier] != values[later]
    cause = f"a subject's records under {{}} are not those under the {SAMPLES_USED} before it"
    table.refuse(SAMPLES_USED, table.mask(later[unlike]), cause, _UNEDITED)
