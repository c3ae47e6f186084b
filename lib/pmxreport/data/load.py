"""Read the table that a chapter's parameters name, and join the others to it."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeVar

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset
from pmxreport.data.join import Roles, joined
from pmxreport.data.limits import with_ignored_samples
from pmxreport.data.read import read_file
from pmxreport.data.where import columns_in, with_derived
from pmxreport.params.measured import Measured
from pmxreport.params.records import Join, Parameters

P = TypeVar("P", bound=Parameters)


def with_run(params: P) -> P:
    """The parameters with the keys that their `run` supplies, if they name one. `load` needs them so."""
    if not (isinstance(params, Measured) and params.run) or params.context.runs:
        return params
    from pmxreport.data.runs.records import supplied_by_run

    return supplied_by_run(params)


def load(params: Parameters, columns: Iterable[str | None] = ()) -> Dataset:
    """The chapter's table, with only these `columns` and those of the keys that every chapter has.

    A name may be a pattern, such as `ETA*`. One that the table lacks is refused only when it is asked for.
    """
    return load_with_unjoined(params, columns)[0]


def load_with_unjoined(
    params: Parameters, columns: Iterable[str | None], marks: Sequence[list[str]] = (), restore: bool = False
) -> tuple[Dataset, list[Dataset]]:
    """As `load`, and the rows of joined tables whose key no record has.

    `marks` are the columns of each rule that tells observations from other records: see `Roles`.
    With `restore`, the samples below the limit that a run ignored are among the records.
    """
    compared = [name for key in ("time", "observation") if (name := getattr(params, key, None))]
    spelt = {
        *params.predictions,
        *params.subgroup_columns,
        *(params.covariates or ()),
        *(name for expression in (params.derive or {}).values() for name in columns_in(expression)),
        *columns_in(params.where),
        *(name for join in params.joins for name in join.key),
    }
    roles = Roles(params.subject_columns, [*params.subject_columns, *compared], marks, spelt)
    names = {*columns, *roles.compared, *vocabulary.STUDY, vocabulary.ID_REPEAT, *chain(*marks), *spelt}
    if not (isinstance(params, Measured) and params.run):
        table = read_file(params, params.data, names, "data", params.part)
        table, unjoined = _with_joins(table, params, params.joins, names, roles)
        return with_derived(table, params), unjoined
    from pmxreport.data.runs.records import records_of_runs

    table, ignored = records_of_runs(params, names)
    # A file that is joined row for row has only the run's records. Joins by key also serve those that are put back.
    by_row = max((i + 1 for i, join in enumerate(params.joins) if not join.key), default=0)
    table, unjoined = _with_joins(table, params, params.joins[:by_row], names, roles)
    if restore and ignored:
        table = with_ignored_samples(table, ignored.pop(), params)
    table, more = _with_joins(table, params, params.joins[by_row:], names, roles)
    return with_derived(table, params), ignored + unjoined + more


def _with_joins(
    table: Dataset, params: Parameters, joins: Sequence[Join], names: set[str | None], roles: Roles
) -> tuple[Dataset, list[Dataset]]:
    unjoined = []
    for join in joins:
        # Whatever take leaves behind, the rows that no record has may be samples that the run ignored.
        wanted: list[str | None] = [*join.key.values(), *(join.take or ())]
        if join.take is None or (join.key and roles.marks):
            wanted += names
        table, rest = joined(table, read_file(params, join.file, wanted, "join", join), join, roles)
        if len(rest):
            unjoined.append(rest)
    return table, unjoined
