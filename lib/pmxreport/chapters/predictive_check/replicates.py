"""Find the data's records in a table of stacked replicates, and refuse or caution where these are no fair match."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from pmxreport import vocabulary
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.data.cells import Cells
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.data.limits import flags_of
from pmxreport.data.measurements import Measurements
from pmxreport.data.observations import depends_on_observation, doses, flagged_as_other
from pmxreport.data.where import columns_in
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
    numbered = [simulations.column(name).labels.codes for name in simulations.present(vocabulary.REPLICATE)]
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
    observed, simulated = ours.parsed[0][rows], theirs.parsed[0].reshape(-1, rows.size)
    return ~np.isclose(simulated, observed, TIME_TOLERANCE, 1e-12) & ~np.isnan(observed)


def _labels_differ(ours: Cells, rows: Ints, theirs: Cells) -> Mask:
    """Against numbers, `010` is the number 10, and a number that a FORMAT rounded agrees to its digits."""
    known = ours.labels.codes[rows] >= 0
    if ours.numeric or not theirs.written or (not ours.parsed[1].any() and theirs.numeric):
        slack: Floats | float = 0
        if (merged := theirs.merged()).any():
            slack = np.where(merged, theirs.rounding(), 0).reshape(-1, rows.size)
        return ~(np.abs(theirs.parsed[0].reshape(-1, rows.size) - ours.parsed[0][rows]) <= slack) & known
    code_of = {value: code for code, value in enumerate(ours.labels.values)}
    codes = np.array(
        [*(code_of.get(theirs.labels.text(i), -1) for i in range(len(theirs.labels.values))), -1]
    )
    return (codes[theirs.labels.codes].reshape(-1, rows.size) != ours.labels.codes[rows]) & known


SAME = 0.01  # relative; wider than the rounding of a table, or of the estimates that were simulated from


def settle_prediction(name: str, data: Measurements, stack: Stack) -> Iterator[str]:
    """Give the data a population prediction for every observation, and say if the simulations' differs.

    The first replicate supplies it where the data have no such column. It also does for records below the
    limit, since a fit under M3 writes a likelihood there.
    """
    table = data.table
    rows = np.concatenate([endpoint.rows for endpoint in data.endpoints])
    blq = np.concatenate([endpoint.censored for endpoint in data.endpoints])
    given = table.numbers(name, table.mask(rows))[rows] if table.alike(name) else None
    if given is not None and not stack.table.find(name):
        _refuse_likelihood(table, name, rows[blq & ~flagged_as_other(table)[rows]], stack.table.name)
        return
    if not stack.table.find(name):
        raise Refusal(
            f"Neither {table.name} nor {stack.table.name} has a column {name}.",
            "Name the column of population predictions, or add it to one of the tables.",
        )
    theirs = stack.values(name, rows, np.ones(rows.size, dtype=bool))
    first = theirs[0]
    if (theirs.max(axis=0) - theirs.min(axis=0) > SAME * np.abs(first)).any():
        if name.upper() != "PRED":
            raise Refusal(
                f"{stack.table.name}: {name} differs between replicates, so it is no population prediction.",
                "Name a prediction that has no random effects in it, such as PRED.",
            )
        yield f"{name} differs between replicates, so their parameters, doses or covariates do."
    if given is None:
        _put(table, name, rows, first, stack)
        table.remark(f"{name} is taken from the first replicate.")
    elif (differs := np.abs(first - given) > SAME * np.abs(given))[~blq].any():
        _refuse_likelihood(
            table, name, rows[blq & ~flagged_as_other(table)[rows]], "simulations of the same fit"
        )
        yield (
            f"{name} differs by over {SAME:.0%} between the data and the first replicate in "
            f"{counted(differs[~blq].sum(), 'record')}, so the simulations may be of other estimates. "
            "The data's values are used."
        )
    elif (blq & (differs | np.isnan(given))).any():
        _put(table, name, rows, np.where(blq, first, given), stack)
        table.remark(f"For records below the limit, {name} is taken from the first replicate.")


def _put(table: Dataset, name: str, rows: np.ndarray, values: Floats, stack: Stack) -> None:
    source, cells = np.full(len(table), -1), np.full(len(table), np.nan)
    source[rows], cells[rows] = stack.positions(rows), values
    if not table.find(name):
        table.header.append(stack.table.resolve(name))
    table.columns[table.resolve(name)] = replace(stack.table.column(name).take(source), cells=cells)


def _refuse_likelihood(table: Dataset, name: str, below: np.ndarray, source: str) -> None:
    residuals = [table.column(column).parsed[0] for column in table.present(vocabulary.NONMEM_RESIDUAL)]
    residuals = [column for column in residuals if np.nan_to_num(column).any()]
    if residuals:
        table.refuse(
            name,
            table.mask(below) & ~np.any(residuals, axis=0) & (table.column(name).parsed[0] != 0),
            "the record is below the limit and its residuals are 0, so under M3 {} is a likelihood and no prediction",
            f"Add {name} to {source}, from which it is then taken for these records.",
        )


def repeated(observed: Floats, simulated: Floats, checked: Mask, place: str) -> Iterator[str]:
    """Refuse simulations without chance in them, and tell of replicates that are copies."""
    digests = [hashlib.sha256(values[checked].tobytes()).digest() for values in simulated]
    if (distinct := len(set(digests))) == 1:
        held = (
            "it holds one replicate" if len(digests) == 1 else f"all {len(digests):,} replicates are the same"
        )
        raise Refusal(
            f"{place}: {held}, and a predictive check needs many that differ by chance.",
            "Name the column that has the random effects and the residual error in it with the key simulated, "
            "and simulate some hundreds of replicates.",
        )
    if copies := len(digests) - distinct:
        yield f"{counted(copies, 'replicate repeats', 'replicates repeat')} an earlier one, as when a seed is reused."
    if hashlib.sha256(observed[checked].tobytes()).digest() in digests:
        yield "A replicate is a copy of the observations."


def refuse_unfair(params: PredictiveCheck, data: Measurements) -> None:
    """Refuse groups and limits that cannot be applied to the replicates as they are to the observations."""
    table = data.table
    for variable, column in ((entry, name) for entry in params.variables for name in entry.columns):
        regrouped = not variable.cross and table.find(column) == table.find(params.observation)
        if not regrouped and depends_on_observation(table, params, column):
            raise Refusal(
                f"{params.origin}, subgroups: {column} depends on the observations, so even a right model would "
                "differ from its groups. Group by a covariate, a population prediction or the observation itself."
            )
    sides = {
        "lloq": [endpoint.blq for endpoint in data.endpoints],
        "uloq": [endpoint.alq for endpoint in data.endpoints],
    }
    leaves_out = params.predictions or any(view.divisor for view in params.all_views)
    for key, censored in sides.items():
        if leaves_out and getattr(params, key) is None and np.concatenate(censored).any():
            raise Refusal(
                f"{params.origin}: some observations are beyond a quantification limit, and simulated values must "
                f"be left out by the same limit. Give {key} too."
            )


def selected(params: PredictiveCheck, data: Measurements) -> Iterator[str]:
    """Records that were dropped for their value leave the replicates whatever their value is there."""
    table = data.table
    for rule in filter(None, (params.where, params.observed_when)):
        if any(depends_on_observation(table, params, name) for name in columns_in(rule)):
            yield (
                f"The rule {rule} selects records by their observed value, and simulated values are not selected "
                "in the same way. Even a right model can then differ from the data."
            )
    names = [params.blq] if isinstance(params.blq, str) else table.present(vocabulary.LIMIT_FLAG)
    rules = columns_in(params.where) + columns_in(params.observed_when)
    if not any(map(vocabulary.MISSING_FLAG.matches, rules)):
        return
    for name in names:
        lost = flags_of(table, name).below & flagged_as_other(table) & ~doses(table)
        for endpoint in data.endpoints:
            lost[endpoint.rows] = False
        if lost.any():
            yield (
                f"The filter on MDV leaves out {counted(lost.sum(), 'sample')} flagged in {name}, so the check "
                "lacks its lowest observations, and even a right model seems to under-predict."
            )
