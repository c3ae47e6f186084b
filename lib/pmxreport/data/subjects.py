"""Which subject each record belongs to."""

from collections.abc import Iterable

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.cells import combined, has_fractions
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.data.join import refuse_rounded
from pmxreport.params.records import Parameters
from pmxreport.wording import counted


def subjects_of(table: Dataset, params: Parameters, needed: Mask, time: Floats | None = None) -> Ints:
    """A code from 0 for each record. `time` shows whether a subject went on from one study to another."""
    subjects = subject_codes(table, params, needed)
    if isinstance(params.subject, str) and not vocabulary.UNIQUE_SUBJECT.matches(params.subject):
        for study in table.present(vocabulary.STUDY):
            table.refuse(
                params.subject,
                shared_by_studies(subjects, table.column(study).labels.codes, needed, time),
                f"subject {{}} is in more than one {study}, so people of different studies may share a number",
                f"Write `subject: [{study}, {params.subject}]` to tell them apart, "
                f"or `subject: [{params.subject}]` if each is one person.",
            )
    return subjects


def subject_codes(table: Dataset, params: Parameters, needed: Mask) -> Ints:
    """The same codes, for records that `subjects_of` has checked."""
    parts = [_codes(table, column, needed) for column in params.subject_columns]
    if table.find(vocabulary.ID_REPEAT) and "ID" in map(str.upper, params.subject_columns):
        parts.append(table.labels(vocabulary.ID_REPEAT, needed).codes)
    return combined(*parts)


def subject_names(table: Dataset, params: Parameters, rows: Ints) -> list[str]:
    """The subjects of some rows as the file spells them, with a slash between the columns of `subject`."""
    parts = []
    for name in params.subject_columns:
        column = table.column(name)
        labels = column.spellings if column.written and not table.nonmem else column.labels
        parts.append(labels.texts(rows))
    return ["/".join(names) for names in zip(*parts, strict=True)]


def rows_of_subjects(table: Dataset, params: Parameters, rows: Ints, names: Iterable[str]) -> dict[str, Mask]:
    """Which of the rows are of each subject that the parameters name, as `12` or, for two columns, `A/12`."""
    columns = [table.column(name).labels.take(rows) for name in params.subject_columns]
    found = {}
    for name in names:
        parts = name.split("/", len(columns) - 1)
        matching = [
            labels.codes == labels.code_of(part) for labels, part in zip(columns, parts, strict=False)
        ]
        found[name] = np.all(matching, axis=0) & (len(parts) == len(columns))
    return found


def shared_by_studies(subjects: Ints, studies: Ints, among: Mask, time: Floats | None = None) -> Mask:
    """The records whose subject has another study elsewhere, unless the studies follow each other in time."""
    shared = np.zeros(subjects.size, dtype=bool)
    rows = np.flatnonzero(among & (studies >= 0))
    study_of = np.zeros(subjects.max() + 1, dtype=studies.dtype)
    study_of[subjects[rows][::-1]] = studies[rows][::-1]
    shared[rows] = studies[rows] != study_of[subjects[rows]]
    if time is None or not shared.any():
        return shared
    rows = rows[np.lexsort((time[rows], subjects[rows]))]
    moves = (np.diff(subjects[rows]) == 0) & (np.diff(studies[rows]) != 0)
    stays = combined(subjects[rows], studies[rows]).max() + 1
    in_turn = moves.sum() == stays - np.unique(subjects[rows]).size and (np.diff(time[rows])[moves] > 0).all()
    return np.zeros_like(shared) if in_turn else shared


def _codes(table: Dataset, column: str, needed: Mask) -> Ints:
    """For NONMEM, a new individual starts wherever its ID changes. Elsewhere a subject is a distinct value."""
    labels, cells = table.labels(column, needed), table.column(column)
    missing = needed & (labels.codes < 0)
    table.refuse(column, missing, "the subject is missing", "Fill it in, since subjects are counted.")
    remedy = "join the data set, which has them"
    refuse_rounded(table, column, needed, "tell one subject from the next", remedy)
    if labels.numeric and cells.written and not table.nonmem and has_fractions(cells.numbers):
        return cells.spellings.codes  # 1.1 and 1.10 are two subjects of site 1
    # A subject column beside ID is the modeller's own, and may well span several of NONMEM's individuals.
    if not (table.nonmem and table.inputs[0].on_disk) or (column.upper() != "ID" and table.find("ID")):
        return labels.codes
    runs = np.cumsum(np.diff(labels.codes, prepend=labels.codes[:1]) != 0, dtype=np.int32)
    if (individuals := runs[-1] + 1) > np.count_nonzero(np.bincount(labels.codes + 1)):
        table.remark(
            f"{counted(individuals, 'individual')} share {counted(len(labels.values), 'value')} of {column}: "
            "as in NONMEM, a new one starts wherever the value changes."
        )
    return runs
