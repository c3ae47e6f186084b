"""A NONMEM run's tables beside its data set, with the proof that they are of the same records."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Ints
from pmxreport.data.formats.request import Request
from pmxreport.data.read import read_table
from pmxreport.data.runs.control import Table
from pmxreport.data.runs.data_set import CHANGED, DataSet, find_data_set, read_data_set, without
from pmxreport.data.runs.files import RunFiles, beside
from pmxreport.data.runs.listing import Listing
from pmxreport.data.runs.nonmem import NonmemRun
from pmxreport.data.runs.run import Records
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.params.records import FilePart
from pmxreport.wording import counted, listed

FIVE_DIGITS = 5.1e-5  # a wider FORMAT does not reach all of a table's values
_OF_EACH_RECORD = (
    *(vocabulary.FITTED, vocabulary.POPULATION_PREDICTION, vocabulary.RESIDUAL, vocabulary.TIME),
    *(vocabulary.TIME_AFTER_DOSE, vocabulary.OBSERVATION, vocabulary.MISSING_FLAG, vocabulary.EVENT),
)


def nonmem_records(run: NonmemRun, params: Measured, names: Collection[str]) -> Records:
    listing, files = run.listing, RunFiles(params.folder, f"{params.origin}, run")
    path = params.data_set.replace("\\", "/") if params.data_set else find_data_set(listing, files)
    if not path:
        raise Refusal(
            f"{run.path}: its data set {listing.problem.data_file} is not there, nor beside the listing.",
            "Say where it is, as in `data_set: ../data/pk.csv`. Without it, name a table as data in place of run.",
        )
    tabled = [name for table in listing.problem.tables for item in table.items for name in item.split("=")]
    data = read_data_set(listing, files, path, [*names, *tabled], params.encoding)
    converted = _converted(listing, data)
    whole, items = without(data.kept, converted), [name for name in data.items if name not in converted]
    whole, own, compared = replace(whole, inputs=[*run.inputs, *whole.inputs]), set[str](), dict[str, None]()
    for entry, file in found_tables(listing, files, whole):
        wanted = frozenset(name.casefold() for name in (*names, *items, *_effects(run)))
        part = FilePart(columns=() if entry.labelled else tuple(columns_of(entry, run)))
        table = read_table(params.folder / file, Request(file, wanted, part), files.place)
        rows = _rows_of(entry, table, data, listing)
        _refuse_other_columns(entry, table, listing)
        shared = [name for name in items if table.find(name) and name.upper() != "MDV"]
        for name in shared:
            _refuse_disagreement(data, rows, table, name)
        _refuse_other_effects(run, table, data, rows)
        new = [
            name
            for name in table.header
            if name.casefold() not in map(str.casefold, (*items, *own, "MDV"))
            and (entry.rows == "all" or not _is_of_each_record(name, params))
        ]
        whole = without(whole, [alike for name in new for alike in whole.alike(name)])
        columns = {
            name: table.column(name) if entry.rows == "all" else table.column(name).take(data.individuals)
            for name in new
            if name in table.columns
        }
        whole = replace(
            whole,
            header=whole.header + new,
            columns=whole.columns | columns,
            inputs=whole.inputs + table.inputs,
        )
        own.update(new)
        compared |= dict.fromkeys(name for name in shared if name.upper() in ("ID", "TIME", "DV"))
    if not own:
        absent = listed((entry.file for entry in listing.problem.tables), most=5)
        raise Refusal(
            f"{run.path}: "
            + (f"its tables ({absent}) are not beside it." if absent else "it writes no table."),
            "Copy them from the run's folder."
            if absent
            else "Add a $TABLE with PRED and IPRED, and run it again.",
        )
    agreement = f", and agrees with its tables in {listed(compared)}" if compared else ""
    whole.remark(f"The data set has as many records as {posixpath.basename(run.path)} counts{agreement}.")
    return Records(replace(whole, name=run.path, fitted=run.observations), own, data.ignored)


def found_tables(
    listing: Listing, files: RunFiles, told: Dataset | None = None
) -> Iterator[tuple[Table, str]]:
    """Each table that can be joined, with its path. Those with a row for each record come first."""
    for entry in sorted(listing.problem.tables, key=lambda entry: entry.rows != "all"):
        file = files.first(
            *(beside(listing.path, name) for name in (entry.file, posixpath.basename(entry.file)))
        )
        if file and entry.rows != "some":
            yield entry, file
        elif told is not None:
            why = "has only some of the records" if file else "is not beside the listing"
            told.remark(f"The run's table {posixpath.basename(entry.file)} {why}, and was not read.")


def columns_of(entry: Table, run: NonmemRun) -> Iterator[str]:
    """The names of a table's columns, as its `$TABLE` record gives them."""
    for item in entry.items:
        if not item.startswith("ETAS("):
            yield item.partition("=")[0]
            continue
        last = str(sum(parameter.shared_by for parameter in run.parameters if parameter.columns))
        for start, end in re.findall(r"(\d{1,3})(?:\s*(?::|TO)\s*(\d{1,3}))?", item.replace("LAST", last)):
            numbers = range(int(start), int(end or start) + 1)
            yield from (run.listing.problem.eta_names(number)[-1] for number in numbers)


def _effects(run: NonmemRun) -> list[str]:
    return [name for parameter in run.parameters for name in parameter.columns]


def _converted(listing: Listing, data: DataSet) -> list[str]:
    """The times that NONMEM converted from dates or clock times. Only its tables have those as it used them."""
    inputs = [name.upper() for names in listing.problem.inputs for name in names]
    dated = any(re.fullmatch("DAT[E123]", name) for name in inputs)
    translated = dated or "TRANSLATE" in listing.problem.data_options.upper()
    return [
        name
        for names in listing.problem.inputs
        if {"TIME", "II"}.intersection(map(str.upper, names)) and "DROP" not in names
        for name in names
        if translated or (name in data.kept.columns and data.kept.column(name).parsed[1].any())
    ]


def _is_of_each_record(name: str, params: Measured) -> bool:
    """Such a column of a table with one row a subject says nothing of the subject's other records."""
    predicted = (column.rpartition(".")[2].casefold() for column in params.predictions)
    return name.casefold() in predicted or any(role.matches(name) for role in _OF_EACH_RECORD)


def _rows_of(entry: Table, table: Dataset, data: DataSet, listing: Listing) -> Ints:
    """The data set's record for each of the table's rows."""
    firsts = np.flatnonzero(np.diff(data.individuals, prepend=-1))
    lasts = np.append(firsts[1:], len(data.kept)) - 1
    rows = {"first": firsts, "last": lasts}.get(entry.rows, np.arange(len(data.kept)))
    if len(table) != rows.size:
        counts = counted(rows.size, "record" if entry.rows == "all" else "individual")
        raise Refusal(
            f"{table.name}: it has {counted(len(table), 'row')}, but {posixpath.basename(listing.path)} "
            f"counts {counts}. The table has changed since the run.",
            CHANGED,
        )
    return rows


def _refuse_other_columns(entry: Table, table: Dataset, listing: Listing) -> None:
    """NONMEM may cut a long label short."""
    labels = [name.upper() for name in table.header]
    for item in (item for item in entry.items if re.fullmatch(r"(?!ETA)\w{1,8}", item)):
        synonyms = [
            name.upper()
            for names in listing.problem.inputs
            if item in map(str.upper, names)
            for name in names
        ]
        if not any(name.startswith(label) for name in (item, *synonyms) for label in labels):
            raise Refusal(
                f"{table.name}: it lacks {item}, which the run's $TABLE lists. Another run has written over it.",
                CHANGED,
            )


def _refuse_disagreement(data: DataSet, rows: Ints, table: Dataset, name: str) -> None:
    """To the digits that the table prints. It has 0 where the data have no value."""
    printed, given = table.column(name), data.kept.column(name)
    ours, theirs = np.nan_to_num(given.parsed[0][rows]), printed.parsed[0]
    differs = np.abs(ours / 2 - theirs / 2) > np.maximum(printed.rounding(), FIVE_DIGITS * np.abs(ours)) / 2
    if name.upper() == "DV":
        differs &= data.observed[rows] | (theirs != 0)
    if differs.any():
        row = int(differs.argmax())
        raise Refusal(
            f"{data.kept.place(name, rows[row])}: the value is {given.text(rows[row])}, but {printed.text(row)} in "
            f"{printed.where} {printed.lines[row]} ({counted(differs.sum(), 'record disagrees', 'records disagree')}).",
            f"One of the two files has changed since the run. {CHANGED}",
            f"If the model itself changes {name}, name the table as data in place of run.",
        )


def _refuse_other_effects(run: NonmemRun, table: Dataset, data: DataSet, rows: Ints) -> None:
    """A later run on the same data may have written over a table. Its random effects then have another mean.

    The listing's ETABAR is that mean only where it is of the conditional modes, and of one population.
    """
    step = run.listing.steps[-1]
    means, counts = step.rows("ETABAR:"), step.rows("N:")
    if len(means) != 1 or not re.search("Conditional Estimation( with Interaction)?$", step.method):
        return
    firsts = np.unique(data.individuals[rows], return_index=True)[1]
    # Real tables agree to a few millionths of the SD. With MCETA, a subject's mode may move when the table is made.
    leeway = max(0.01, 1 / firsts.size) if "MCETA" in run.listing.problem.code("ESTIMATION").upper() else 1e-4
    for parameter in (parameter for parameter in run.parameters if parameter.columns):
        name, i = next(filter(table.find, parameter.columns), None), int(parameter.columns[0][3:]) - 1
        if name and i < len(means[0]) and parameter.estimate > 1e-4:
            subjects = counts[0][i] if counts and i < len(counts[0]) and counts[0][i] else firsts.size
            mean = table.column(name).parsed[0][firsts].sum() / subjects
            if abs(mean - means[0][i]) > parameter.estimate**0.5 * leeway:
                raise Refusal(
                    f"{table.name}: the mean of {name} is {mean:.5g}, but the listing's ETABAR is "
                    f"{means[0][i]:.5g}. Another run has written over the table.",
                    CHANGED,
                )
