"""Find the data's records in a table of stacked replicates, and refuse one of another design."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.cells import Cells
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.data.observations import present
from pmxreport.faults import Refusal
from pmxreport.wording import counted, listed

TIME_TOLERANCE = 1e-4  # relative; NONMEM's tables have five digits
_LAYOUT = (
    "Each replicate has all the data's records or only its observations, before any filter. Stack them one after "
    "another in the data's order, or else give each row its replicate (REP) and the data's row number (NUM)."
)

Pair = tuple[str, str]
"""A column of the data, and the simulations' name for it."""


@dataclass(frozen=True)
class Stack:
    """A table whose replicates each repeat the same `rows` of the data."""

    table: Dataset
    rows: Ints

    @property
    def replicates(self) -> int:
        return len(self.table) // self.rows.size

    def positions(self, rows: Ints) -> Ints:
        """Where some observations of the data stand within a replicate."""
        return np.searchsorted(self.rows, rows)

    def values(self, column: str, rows: Ints, needed: Mask) -> Floats:
        """A column at some observations, with a row for each replicate. Text is refused where `needed`."""
        at = self.positions(rows)
        wanted = np.zeros((self.replicates, self.rows.size), dtype=bool)
        wanted[:, at[needed]] = True
        return self.table.numbers(column, wanted.ravel()).reshape(wanted.shape).take(at, axis=1)


@dataclass(frozen=True)
class Design:
    """The columns that the data and the simulations share."""

    labels: list[Pair]
    times: list[Pair]
    """Every replicate must agree with the data in these and in `labels`."""
    keys: list[list[Pair]]
    """Sets of columns that may each tell all the records apart, and so place rows that come in another order."""


def stack_of(data: Dataset, subsets: list[Mask], simulations: Dataset, design: Design) -> Stack:
    """The simulations as whole replicates, each of all the data's rows or of one of the `subsets`, in their order."""
    layouts = {len(data): np.arange(len(data))} | {int(mask.sum()): np.flatnonzero(mask) for mask in subsets}
    whole = [rows for size, rows in layouts.items() if len(simulations) % size == 0]
    if not whole:
        sizes = zip(layouts, ("record", "observation", "measured observation"), strict=False)
        raise Refusal(
            f"{simulations.name}: its {counted(len(simulations), 'row is', 'rows are')} no multiple of the "
            f"{listed((counted(size, noun) for size, noun in sizes), 'or the')} of {data.name}.",
            f"Check that the simulation finished, and was run on these data. {_LAYOUT}",
            "To check only some of the records, give all the data, and choose with where.",
        )
    found = [(_first_difference(data, rows, simulations, design), rows) for rows in whole]
    agreeing = [rows for difference, rows in found if difference is None]
    if len(agreeing) > 1:
        raise Refusal(
            f"{simulations.name}: nothing shows whether its replicates hold the doses or only the observations.",
            "Add the time column to it.",
        )
    if agreeing:
        return Stack(simulations, agreeing[0])
    for rows, key in product(whole, filter(None, design.keys)):
        if (placed := _in_order(data, rows, simulations, key)) and not _first_difference(
            data, rows, placed, design
        ):
            return Stack(placed, rows)
    # The layout that holds longest is the one that was meant.
    (row, (ours, theirs)), rows = max(((at, rows) for at, rows in found if at), key=lambda found: found[0][0])
    replicate, record = divmod(row, rows.size)
    raise Refusal(
        f"{simulations.place(theirs, row)}: replicate {replicate + 1} has {simulations.column(theirs).text(row)}, "
        f"but the data have {data.column(ours).text(rows[record])} ({data.place(ours, rows[record])}).",
        f"Simulate the design that was observed. {_LAYOUT}",
    )


def _in_order(data: Dataset, rows: Ints, simulations: Dataset, key: list[Pair]) -> Dataset | None:
    """The simulations sorted by replicate, and within each as the data are; None unless `key` places every row.

    Without a column that numbers the replicates, they must stand one after another.
    """
    ours = [_ranks(data.column(name))[rows] for name, _ in key]
    theirs = [_ranks(simulations.column(name)) for _, name in key]
    if np.unique(ours, axis=1).shape[1] < rows.size:
        return None
    in_turn = np.arange(len(simulations)) // rows.size
    numbered = [simulations.column(name).labels.codes for name in present(simulations, vocabulary.REPLICATE)]
    replicate = next(
        (codes for codes in numbered if (np.bincount(codes + 1)[1:] == rows.size).all()), in_turn
    )
    sorted_rows = np.lexsort([*reversed(theirs), replicate]).reshape(-1, rows.size)
    order = sorted_rows[:, np.argsort(np.lexsort(ours[::-1]))].ravel()
    placed = replace(
        simulations, columns={name: column.take(order) for name, column in simulations.columns.items()}
    )
    alike = (_ranks(placed.column(name)).reshape(-1, rows.size) for _, name in key)
    return placed if all((values == values[0]).all() for values in alike) else None


def _ranks(column: Cells) -> Floats:
    """Values that sort as numbers where they are numbers, whether or not they have leading zeros."""
    values, is_text = column.parsed
    return column.labels.codes.astype(float) if is_text.any() else np.nan_to_num(values)


def _first_difference(
    data: Dataset, rows: Ints, simulations: Dataset, design: Design
) -> tuple[int, Pair] | None:
    differences = []
    for pair in design.labels + design.times:
        ours, theirs = data.column(pair[0]), simulations.column(pair[1])
        differs = (_times_differ if pair in design.times else _labels_differ)(ours, rows, theirs)
        if differs.any():
            differences.append((int(differs.argmax()), pair))
    return min(differences, key=lambda found: found[0], default=None)


def _times_differ(ours: Cells, rows: Ints, theirs: Cells) -> Mask:
    """A record without a time has none to compare: NONMEM writes 0 for it."""
    own = ours.parsed[0][rows]
    return ~np.isclose(theirs.parsed[0].reshape(-1, rows.size), own, TIME_TOLERANCE, 1e-12) & ~np.isnan(own)


def _labels_differ(ours: Cells, rows: Ints, theirs: Cells) -> Mask:
    """Against numbers, `010` is the number 10, and a number that a FORMAT rounded agrees to its digits."""
    known = ours.labels.codes[rows] >= 0
    if ours.numeric or not theirs.written or (not ours.parsed[1].any() and theirs.numeric):
        slack = (
            (theirs.rounding() * merged).reshape(-1, rows.size) if (merged := theirs.merged()).any() else 0
        )
        return ~(np.abs(theirs.parsed[0].reshape(-1, rows.size) - ours.parsed[0][rows]) <= slack) & known
    code_of = {value: code for code, value in enumerate(ours.labels.values)}
    codes = np.array(
        [*(code_of.get(theirs.labels.text(i), -1) for i in range(len(theirs.labels.values))), -1]
    )
    return (codes[theirs.labels.codes].reshape(-1, rows.size) != ours.labels.codes[rows]) & known
