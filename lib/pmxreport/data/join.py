"""Bring the columns of another table to the records. A join never adds, drops or reorders a record."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pmxreport.data.cells import Cells, combined, matches
from pmxreport.data.dataset import Dataset, Ints, Mask
from pmxreport.faults import Refusal
from pmxreport.params.records import Join
from pmxreport.wording import counted, listed

_SPREADSHEET_NUMBER = r"\s*\d([.,]\d{1,9})?E\+\d\d\s*"  # as it cuts one of twelve digits or more


@dataclass(frozen=True)
class Roles:
    """What some columns mean to the chapter, by their names in the parameters."""

    subject: Sequence[str]
    compared: list[str]
    """They must agree where both tables have them."""
    marks: Sequence[list[str]]
    """The columns of each rule that tells observations from other records. The first that applies decides."""
    spelt: Collection[str]
    """They are brought even if the main table has their name in another letter case."""

    def vital(self, table: Dataset) -> list[str]:
        """The columns that no record can do without."""
        marks = next((rule for rule in self.marks if any(map(table.find, rule))), [])
        return [found for name in (*self.subject, *marks) if (found := table.find(name))]


def joined(main: Dataset, other: Dataset, join: Join, roles: Roles) -> tuple[Dataset, Dataset]:
    """The main table with the other's columns, and the other's rows whose key no record has."""
    keys = {main.resolve(ours): other.resolve(theirs) for ours, theirs in join.key.items()}
    offered = other.header if join.take is None else [other.resolve(name) for name in join.take]
    shared = {
        ours: theirs
        for name in roles.compared
        if (ours := main.find(name)) and (theirs := other.find(name)) in offered and keys.get(ours) != theirs
    }
    others = [name for name in offered if name not in main.header and name not in shared.values()]
    new = [name for name in others if name in roles.spelt or not main.alike(name)]
    brought = [name for name in new if name in other.columns]
    if keys:
        rows, unused = _by_key(main, other, keys, [*brought, *shared.values()])
    elif len(main) == len(other):
        rows, unused = np.arange(len(main)), np.arange(0)
    else:
        raise Refusal(
            f"{other.name}: it has {counted(len(other), 'record')} and {main.name} has {len(main):,}, "
            "so they cannot be joined row for row.",
            "Join by key: `by: [ID]` for covariates, or by a row number that both have if the run ignored records.",
        )
    table = main.beside(other.only(new).take(rows))
    table = replace(table, remarks=main.remarks + other.remarks)
    for ours, theirs in shared.items():
        column = other.column(theirs).take(rows)
        _refuse_disagreement(main, ours, column, rows >= 0)
        if ours in map(main.find, roles.subject) and main.column(ours).merged().any() and rows.min() >= 0:
            table.columns[ours] = column  # it has the digits that the main table lost
    if (lost := rows < 0).any():
        if vital := [name for name in roles.vital(table) if name in brought]:
            fault = f"{other.name} has no row with {_key_at(table, keys, int(lost.argmax()))}"
            table.refuse(
                next(iter(keys)),
                lost,
                f"{fault}, and no record can do without {listed(vital)}",
                "Join the file that the run was made from, by a key that was not rounded, such as a row number.",
            )
        table.remark(
            f"{other.inputs[0].name}: {counted(lost.sum(), 'record finds', 'records find')} no row by "
            f"{listed(keys)}. Such records stay, with no value in the columns from that file."
        )
    return table, other.take(unused)


def refuse_rounded(table: Dataset, name: str, needed: Mask, purpose: str, alternative: str) -> None:
    """Refuse identifiers that lost digits to a table's FORMAT or to a spreadsheet, so that neighbours have merged."""
    column, fault = table.column(name), f"{{}} has too few digits to {purpose}"
    wider = "Write the table with more digits, as in FORMAT=s1PE15.8"
    table.refuse(name, needed & column.merged(), fault, f"{wider}, or {alternative}.")
    if column.written and (long := column.numbers >= 1e11).any():
        table.refuse(
            name,
            needed & long & matches(column.cells, _SPREADSHEET_NUMBER),
            fault,
            "A spreadsheet saves long numbers so. Export the data again, with this column as text.",
        )


def _by_key(main: Dataset, other: Dataset, keys: dict[str, str], taken: list[str]) -> tuple[Ints, Ints]:
    """For each record, the first row of `other` that has its key, or -1; and the rows that no record finds.

    A missing key finds nothing.
    """
    for table, names in ((main, keys), (other, keys.values())):
        for name in names:
            purpose = "serve as a key, since its neighbours were rounded to it"
            refuse_rounded(table, name, np.ones(len(table), dtype=bool), purpose, "join row for row")
    parts = [common_codes(main.column(ours), other.column(theirs)) for ours, theirs in keys.items()]
    codes = np.where(np.min(parts, axis=0) < 0, -1, combined(*parts))
    own, others = np.split(codes, [len(main)])
    first = np.full(codes.max() + 2, -1)  # the last entry serves a missing key
    distinct, positions = np.unique(others, return_index=True)
    first[distinct], first[-1] = positions, -1
    rows = first[own]
    if rows.max() < 0:
        raise Refusal(
            f"{other.name}: no record of {main.name} finds a row by {listed(keys)}. The first record has "
            f"{_key_at(main, keys, 0)}, and the first row here has {_key_at(other, keys.values(), 0)}.",
            "Check the file, and the columns under by.",
        )
    used = np.isin(others, own[rows >= 0])
    for name in taken:
        values = other.column(name).labels.codes
        if (differing := np.flatnonzero(used & (values != values[first[others]]))).size:
            row, column = differing[0], other.column(name)
            raise Refusal(
                f"{other.place(name, row)}: the rows with {_key_at(other, keys.values(), row)} differ "
                f"({column.text(first[others[row]])} and {column.text(row)}), "
                "so a record would get more than one value.",
                "Add a column to by, or list under take only the columns that are constant within a key.",
            )
    return rows, np.flatnonzero(~used)


def common_codes(ours: Cells, theirs: Cells) -> Ints:
    """One code for each value, over both columns in turn. Against numbers, `010` is the number 10."""
    if ours.numeric or theirs.numeric:
        values = np.concatenate([ours.numbers, theirs.numbers])
        return np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])
    a, b = ours.labels, theirs.labels
    codes = np.unique(np.concatenate([a.values, b.values]), return_inverse=True)[1]
    own, others = np.split(codes, [len(a.values)])
    return np.concatenate([a.spread(own, -1), b.spread(others, -1)])


def _key_at(table: Dataset, names: Collection[str], row: int) -> str:
    return listed(f"{name} {table.column(name).text(row)}" for name in names)


def _refuse_disagreement(main: Dataset, name: str, theirs: Cells, matched: Mask) -> None:
    """Numbers agree if one could have been rounded from the other. NONMEM writes a missing value as 0."""
    ours = main.column(name)
    a, b = (np.nan_to_num(column.numbers) for column in (ours, theirs))
    differs = a != b
    if differs.any():
        differs = np.abs(a / 2 - b / 2) > np.maximum(ours.rounding(), theirs.rounding()) / 2
    if not (ours.numeric or theirs.numeric):
        own, others = np.split(common_codes(ours, theirs), 2)
        both_numbers = ~np.isnan(ours.numbers) & ~np.isnan(theirs.numbers) & (np.abs(a) < 1e15)
        differs = np.where(both_numbers, differs, own != others)
    row = int((differs & matched).argmax())
    main.refuse(
        name,
        differs & matched,
        f"the value is {{}}, but {theirs.text(row)} in {theirs.where} {theirs.lines[row]}",
        "Check that the files belong together, and that any key tells the records apart. "
        f"If {name} means something else there, list the columns that you need under take.",
    )
