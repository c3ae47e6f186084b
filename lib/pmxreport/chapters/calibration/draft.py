"""The keys that `pmxreport init --from` drafts for this chapter."""

from collections.abc import Iterator

from pmxreport import vocabulary
from pmxreport.drafting import (
    Files,
    as_yaml,
    column_key,
    event_keys,
    find,
    list_key,
    subgroup_keys,
    subject_key,
)
from pmxreport.params.model import FILL_IN
from pmxreport.wording import listed


def keys(files: Files) -> Iterator[str]:
    surveys, main = files.surveys, files.surveys[0]
    subject, time = find(surveys, vocabulary.SUBJECT), find(surveys, vocabulary.FOLLOW_UP)
    status = find(surveys, vocabulary.STATUS)
    predictions = [name for name in main.probabilities() if name != time]
    yield subject_key(surveys, subject)
    if not time:
        yield "# For an outcome that is only yes or no, remove time, time_unit, landmark and horizon."
    yield column_key("time", time, main)
    yield f"time_unit: {FILL_IN}  # such as years"
    yield "# time_from: landmark  # if follow-up is not counted from the study's origin"
    yield from event_keys(surveys, status)
    yield "# competing_codes: [2]  # the codes of events that rule the event out"
    yield f"outcome: {FILL_IN}  # the event in words, such as death"
    if len(predictions) > 1:  # some may be for another event or time, which no check could tell
        found = " ".join(listed(predictions).split())
        yield f"predictions: [{FILL_IN}]  # those for this event and horizon, among {found}"
    else:
        yield list_key("predictions", predictions, main)
    yield f"predicts: {FILL_IN}  # risk or survival"
    landmark, ending = find(surveys, vocabulary.LANDMARK), find(surveys, vocabulary.HORIZON)
    if landmark:
        yield f"landmark: {as_yaml(landmark)}"
    else:
        yield f"landmark: {FILL_IN}  # when the predictions were made: 0 at entry"
    if ending:
        yield f"{ending.lower()}: {as_yaml(ending)}"
    else:
        yield f"horizon: {FILL_IN}  # the time that they are for, from entry"
    yield f"validation: {FILL_IN}  # external, split, cross-validation or apparent"
    yield from subgroup_keys(surveys, {subject, time, status, *predictions})
