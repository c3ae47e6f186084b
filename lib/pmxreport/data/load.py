"""Read the table that a chapter's parameters name, and join the others to it."""

from collections.abc import Iterable, Sequence
from itertools import chain

from pmxreport.data.join import Roles, joined
from pmxreport.data.read import read_file
from pmxreport.data.table import Table
from pmxreport.data.where import columns_in
from pmxreport.params.chapter import Chapter


def load(
    params: Chapter,
    numbers: Iterable[str | None] = (),
    labels: Iterable[str | None] = (),
    marks: Sequence[list[str]] = (),
) -> Table:
    """The chapter's table, with only the columns that are named here or in the keys that every chapter has.

    `numbers` and `labels` name the columns that will be asked for in each way, and may be patterns such as
    `ETA*`. A name that the table lacks is refused only when it is asked for. `marks` are the columns of
    each rule that tells observations from other records: see `Roles`.
    """
    compared = [name for key in ("subject", "time", "observation") if (name := getattr(params, key, None))]
    spelt = {
        *params.predictions,
        *(variable.column for variable in params.variables),
        *columns_in(params.where),
        *(name for join in params.joins for name in join.key),
    }
    roles = Roles(params.subject, compared, marks, spelt)
    names = {*numbers, *labels, *compared, *chain(*marks), *spelt}
    table = read_file(params, params.data, names, "data", params)
    for join in params.joins:
        theirs = [*join.key.values(), *(names if join.take is None else join.take)]
        table = joined(table, read_file(params, join.file, theirs, "join", join), join, roles)
    return table
