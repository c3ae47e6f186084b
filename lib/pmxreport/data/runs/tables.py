"""A NONMEM run's tables beside its data set, with the proof that they are of that run."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.cells import has_fractions
from pmxreport.data.dataset import Dataset, Ints
from pmxreport.data.formats.files import Request
from pmxreport.data.observations import doses, flagged_as_other, without_residuals
from pmxreport.data.read import read_table
from pmxreport.data.runs.control import Problem, Table, problems_of
from pmxreport.data.runs.data_set import (
    CHANGED,
    NAME_IT,
    RESERVED,
    TABLES_ALONE,
    DataSet,
    checked_records,
    item_values,
    read_data_set,
    refuse_other_count,
)
from pmxreport.data.runs.listing import BANNER, LISTINGS, Listing, start_of
from pmxreport.data.runs.nonmem import NonmemRun
from pmxreport.data.runs.run import Records, RunFiles, beside
from pmxreport.faults import Refusal
from pmxreport.params.measured import Measured
from pmxreport.params.records import FilePart
from pmxreport.vocabulary import LIKELIHOOD
from pmxreport.wording import counted, listed

FIVE_DIGITS = 5.1e-5  # a wider FORMAT does not reach all of a table's values
MOST_OUTCOMES = 50
_OF_EACH_RECORD = (
    *(vocabulary.FITTED, vocabulary.POPULATION_PREDICTION, vocabulary.RESIDUAL, vocabulary.TIME),
    *(vocabulary.TIME_AFTER_DOSE, vocabulary.OBSERVATION, vocabulary.MISSING_FLAG, vocabulary.EVENT),
)


def nonmem_records(run: NonmemRun, params: Measured, names: Collection[str]) -> Records:
    """The run's records, with the columns of these `names` and those that the checks need."""
    listing, files = run.listing, RunFiles(params.folder, f"{params.origin}, run")
    tables = list(_read_tables(run, files, [*names, *listing.problem.items]))
    if params.data_set is False:
        data = _from_tables(listing, tables)
    else:
        tabled = [name for _, table in tables for name in table.header]
        path = str(params.data_set or "")
        data = read_data_set(listing, files, path, [*names, *tabled, *run.code.tested], params.encoding)
        data = _without_converted_times(listing, data)
    whole, own, compared = data.kept, set[str](), dict[str, None]()
    for entry, table in tables:
        rows = _records_of(entry, table, data, listing)
        shared = [name for name in data.items if table.find(name) and name.upper() != "MDV"]
        for name in shared:
            _refuse_disagreement(data, rows, table, name)
        compared |= dict.fromkeys(name for name in shared if name.upper() in ("ID", "TIME", "DV"))
        if not _has_own_effects(run, table, data, rows):
            _refuse_overwritten(run, entry, table, files)
        taken = {name.casefold() for name in (*data.items, *own, "MDV")}
        new = [name for name in table.header if name.casefold() not in taken]
        if entry.rows != "all" and data.individuals is not None:
            new = [name for name in new if not _is_of_each_record(name, params)]
            table = table.only(new).take(data.individuals)
        whole = whole.without(alike for name in new for alike in whole.alike(name)).beside(table.only(new))
        own.update(new)
    inputs = list(dict.fromkeys(run.inputs + whole.inputs))
    whole = replace(whole, name=run.path, inputs=inputs, fitted=run.observations)
    if params.data_set is not False:
        agreement = f", and agrees with its tables in {listed(compared)}" if compared else ""
        whole.remark(f"The data set has as many records as {posixpath.basename(run.path)} counts{agreement}.")
    for entry in listing.problem.tables:
        if entry.file not in [read.file for read, _ in tables]:
            why = "has only some of the records" if entry.rows == "some" else "is not beside the listing"
            whole.remark(f"The run's table {posixpath.basename(entry.file)} {why}, and was not read.")
    if listing.problem.fits_likelihoods or run.code.has_likelihoods:
        flags = np.ones(len(whole))
        if not listing.problem.fits_likelihoods:
            flags *= run.code.likelihood_flags(item_values(whole, listing.problem))
        whole = whole.without(whole.alike(LIKELIHOOD)).with_numbers(LIKELIHOOD, flags)
    own -= set(listing.problem.items.values())
    return Records(replace(whole, switches=_switches(whole, run, data)), own | {LIKELIHOOD}, data.ignored)


def found_tables(listing: Listing, files: RunFiles) -> Iterator[tuple[Table, str]]:
    """Each table that can be joined, with its path. Those with a row for each record come first."""
    for entry in sorted(listing.problem.tables, key=lambda entry: entry.rows != "all"):
        names = entry.file, posixpath.basename(entry.file)
        file = files.first(*(beside(listing.path, name) for name in names))
        if file and entry.rows != "some":
            yield entry, file


def _read_tables(run: NonmemRun, files: RunFiles, names: list[str]) -> Iterator[tuple[Table, Dataset]]:
    """Each table, with a column under every name that the control stream gives it."""
    problem = run.listing.problem
    found = list(found_tables(run.listing, files))
    if not problem.tables:
        raise Refusal(
            f"{run.path}: it writes no table.", "Add a $TABLE with PRED and IPRED, and run it again."
        )
    if not found:
        absent = listed((entry.file for entry in problem.tables), most=5)
        raise Refusal(
            f"{run.path}: its tables ({absent}) are not beside it.", "Copy them from the run's folder."
        )
    synonyms = _synonyms(problem)
    effects = [name for parameter in run.parameters for name in parameter.columns]
    names = [*names, *effects, *synonyms, *RESERVED, *vocabulary.NONMEM_RESIDUAL]
    wanted = frozenset(map(str.casefold, names))
    for entry, file in found:
        part = FilePart(columns=() if entry.labelled else tuple(_columns_of(entry, run)))
        table = read_table(files.folder / file, Request(file, wanted, part), files.place)
        columns = dict(table.columns)
        for name in table.columns:
            others = [other for other in synonyms.get(name.upper(), ()) if not table.find(other)]
            columns |= dict.fromkeys(others, columns[name])
        table = replace(table, header=list(dict.fromkeys([*table.header, *columns])), columns=columns)
        if lacking := _lacking(entry, table):
            raise Refusal(
                f"{file}: it lacks {lacking[0]}, which the run's $TABLE lists. Another run has written over it.",
                CHANGED,
            )
        yield entry, table


def _synonyms(problem: Problem) -> dict[str, list[str]]:
    """All the names of each item that has several, by each name in capitals. One holds for all tables."""
    groups = [names for names in problem.inputs if "DROP" not in names]
    groups += [item.split("=") for table in problem.tables for item in table.items]
    return {name.upper(): names for names in groups if len(names) > 1 for name in names}


def _lacking(entry: Table, table: Dataset) -> list[str]:
    """The items of a `$TABLE` record that a table does not have. NONMEM may cut a long label short."""
    labels = [name.upper() for name in table.header]
    plain = (item for item in entry.items if re.fullmatch(r"(?!ETA?\d)[A-Z]\w{0,7}", item))
    return [item for item in plain if item not in labels]


def tabled_columns(run: NonmemRun, files: RunFiles, only_whole: bool = False) -> list[str]:
    """The names, in capitals, under which the run's tables have columns. Only their first lines are read."""
    names = []
    for entry, file in found_tables(run.listing, files):
        if only_whole and entry.rows != "all":
            continue
        if entry.labelled:
            names += re.findall(r'[A-Z][^\s,;"]*', files.start(file).upper())
        else:
            names += _columns_of(entry, run)
    synonyms = _synonyms(run.listing.problem)
    return [other.upper() for name in dict.fromkeys(names) for other in synonyms.get(name, [name])]


def _columns_of(entry: Table, run: NonmemRun) -> Iterator[str]:
    """The names of a table's columns, as its `$TABLE` record gives them."""
    for item in entry.items:
        if not item.startswith("ETAS("):
            yield item.partition("=")[0]
            continue
        last = str(sum(parameter.shared_by for parameter in run.parameters if parameter.columns))
        for start, end in re.findall(r"(\d{1,3})(?:\s*(?::|TO)\s*(\d{1,3}))?", item.replace("LAST", last)):
            numbers = range(int(start), int(end or start) + 1)
            yield from (run.listing.problem.eta_names(number)[-1] for number in numbers)


def _from_tables(listing: Listing, tables: list[tuple[Table, Dataset]]) -> DataSet:
    """The data items as the tables have them, for a run whose data set is not at hand."""
    whole = [table for entry, table in tables if entry.rows == "all"]
    if not any(table.find("DV") for table in whole):
        raise Refusal(
            f"{listing.path}: none of its tables has DV in every record, so its data set is needed.",
            "Say where it is, as in `data_set: ../data/pk.csv`.",
        )
    records = replace(whole[0].only([]), remarks=[], missing=())
    for table in whole:
        refuse_other_count(table.name, len(table), "record", listing)
        items = [*listing.problem.items.values(), "MDV", "EVID", *vocabulary.NONMEM_RESIDUAL]
        spelt = {name: table.column(name) for name in items if table.find(name) and not records.find(name)}
        records = records.beside(replace(table, header=list(spelt), columns=spelt))
    # The ways in which a table may mark its observations, the surest first.
    unflagged, residuals = ~flagged_as_other(records), records.present(vocabulary.NONMEM_RESIDUAL)
    sampled = unflagged & ~doses(records)
    ways = unflagged, sampled, sampled & ~without_residuals(records, residuals)
    observations = listing.count("observation")
    marked = [mask for mask in ways if mask.sum() == observations]
    if not marked:
        raise Refusal(
            f"{records.name}: nothing in the run's tables marks the {counted(observations, 'observation')} "
            f"that {posixpath.basename(listing.path)} counts.",
            f"{NAME_IT} Or add MDV to $TABLE, and run it again.",
        )
    records.remark("The run's data set was not read, so any records that the run ignored are not counted.")
    return checked_records(records.without(vocabulary.NONMEM_RESIDUAL), None, listing, marked)


def _without_converted_times(listing: Listing, data: DataSet) -> DataSet:
    """Drop the times that NONMEM converted from dates or clock times. Only its tables have those as it used them."""
    inputs = [name.upper() for names in listing.problem.inputs for name in names]
    dated = any(re.fullmatch("DAT[E123]", name) for name in inputs)
    translated = dated or "TRANSLATE" in listing.problem.data_options.upper()
    converted = [
        name
        for names in listing.problem.inputs
        if {"TIME", "II"}.intersection(map(str.upper, names)) and "DROP" not in names
        for name in names
        if translated or (name in data.kept.columns and data.kept.column(name).parsed[1].any())
    ]
    items = [name for name in data.items if name not in converted]
    return replace(data, kept=data.kept.without(converted), items=items)


def _is_of_each_record(name: str, params: Measured) -> bool:
    """Such a column of a table with one row a subject says nothing of the subject's other records."""
    predicted = (column.rpartition(".")[2].casefold() for column in params.predictions)
    return name.casefold() in predicted or any(role.matches(name) for role in _OF_EACH_RECORD)


def _records_of(entry: Table, table: Dataset, data: DataSet, listing: Listing) -> Ints:
    """The data set's record for each of the table's rows."""
    if entry.rows == "all":
        refuse_other_count(table.name, len(table), "record", listing)
        return np.arange(len(table))
    refuse_other_count(table.name, len(table), "individual", listing)
    if data.individuals is None:
        raise Refusal(
            f"{table.name}: it has a row for each subject, but the run's other records have no ID to join it by.",
            NAME_IT,
        )
    firsts = np.flatnonzero(np.diff(data.individuals, prepend=-1))
    if entry.rows == "first":
        return firsts
    return np.append(firsts[1:], len(data.kept)) - 1


def _refuse_disagreement(data: DataSet, rows: Ints, table: Dataset, name: str) -> None:
    """Compare a data item to the digits that the table prints. The table has 0 where the data have no value."""
    printed, given = table.column(name), data.kept.column(name)
    ours, theirs = np.nan_to_num(given.numbers[rows]), printed.numbers
    rounding = printed.rounding()
    if given.printed:  # it is itself a table's
        rounding = rounding + given.rounding()[rows]
    differs = np.abs(ours / 2 - theirs / 2) > np.maximum(rounding, FIVE_DIGITS * np.abs(ours)) / 2
    if given is data.kept.columns.get(data.kept.find("DV") or "") or name.upper() == "DV":
        differs &= data.observed[rows] | (theirs != 0)
    if not differs.any():
        return
    row = int(differs.argmax())
    cause = (
        f"One of the two files has changed since the run, unless the model itself changes {name}. {CHANGED}"
    )
    if given.parsed[1][rows[row]]:
        cause = "That value is not understood."
    raise Refusal(
        f"{data.kept.place(name, rows[row])}: the value is {given.text(rows[row])}, but {printed.text(row)} in "
        f"{printed.where} {printed.lines[row]} ({counted(differs.sum(), 'record disagrees', 'records disagree')}).",
        cause,
        "" if given.printed else TABLES_ALONE,
    )


def _has_own_effects(run: NonmemRun, table: Dataset, data: DataSet, rows: Ints) -> bool:
    """Whether a table's random effects have the listing's ETABAR for their mean. Another mean is refused.

    ETABAR is that mean only where it is of the conditional modes, and of one population.
    """
    step = run.listing.steps[-1]
    means, counts = step.rows("ETABAR:"), step.rows("N:")
    conditional = re.search("Conditional Estimation( with Interaction)?$", step.method)
    if len(means) != 1 or not conditional or data.individuals is None:
        return False
    firsts = np.unique(data.individuals[rows], return_index=True)[1]
    leeway = 1e-4  # real tables agree to a few millionths of the SD
    if "MCETA" in run.listing.problem.code("ESTIMATION").upper():  # a mode may then move when tabled
        leeway = max(0.01, 1 / firsts.size)
    subjects, compared = dict(enumerate(next(iter(counts), []))), False
    for parameter in (parameter for parameter in run.parameters if parameter.columns):
        name, i = next(filter(table.find, parameter.columns), None), int(parameter.columns[0][3:]) - 1
        if name and i < len(means[0]) and parameter.estimate > 1e-4:
            mean = table.column(name).numbers[firsts].sum() / (subjects.get(i) or firsts.size)
            if abs(mean - means[0][i]) > parameter.estimate**0.5 * leeway:
                raise Refusal(
                    f"{table.name}: the mean of {name} is {mean:.5g}, but the listing's ETABAR is "
                    f"{means[0][i]:.5g}. Another run has written over the table.",
                    CHANGED,
                )
            compared = True
    return compared


def _refuse_overwritten(run: NonmemRun, entry: Table, table: Dataset, files: RunFiles) -> None:
    """Refuse a table that another listing in the folder names too, unless that run was earlier or gave the same."""
    listing, own = run.listing, files.folder / run.path
    name = posixpath.basename(entry.file)
    for path in sorted(own.parent.iterdir()):
        if path.suffix.lower() not in LISTINGS or not path.is_file() or path.samefile(own):
            continue
        neighbour = RunFiles(own.parent, files.place)
        if name not in (head := neighbour.start(path.name).partition(BANNER)[0]):
            continue
        tables = [other for problem in problems_of(head) for other in problem.tables]
        if all(
            (other.file, other.rows) != (entry.file, entry.rows) or _lacking(other, table) for other in tables
        ):
            continue
        ours, theirs = start_of(listing.head), start_of(head)
        if ours and theirs and theirs < ours:
            continue
        output = neighbour.text(path.name).partition(BANNER)[2]
        same_fit = re.findall("#OBJV.*", output)[-1:] == re.findall("#OBJV.*", listing.text)[-1:]
        if re.search("#OBJV|SIMULATION STEP PERFORMED", output) and not same_fit:
            raise Refusal(
                f"{table.name}: {path.name} writes this table too, and may have run later than {own.name}.",
                "Give each run's $TABLE a file of its own, and run the model again. "
                f"If you know that the table is this run's, move {path.name} to another folder.",
            )


def _switches(table: Dataset, run: NonmemRun, data: DataSet) -> list[str]:
    """The data items whose values, among the observations, make the code predict different things."""
    items = item_values(table, run.listing.problem)
    predicted = data.observed
    if LIKELIHOOD in table.columns:
        predicted = predicted & ~(table.column(LIKELIHOOD).numbers > 0)
    record = {name: values[predicted.argmax()] for name, values in items.items()}
    record = dict.fromkeys(run.listing.problem.items, 0.0) | record
    switches = []
    for name in run.code.switches:
        if name.upper() not in items:
            if run.code.separates(name, np.arange(MOST_OUTCOMES, dtype=float), record):
                raise Refusal(
                    f"{run.path}: its code may choose between outcomes by {name}, which is in none of its tables.",
                    NAME_IT,
                )
            continue
        values = np.unique(items[name.upper()][predicted])
        are_codes = values.size <= MOST_OUTCOMES and not has_fractions(values)
        if are_codes and run.code.separates(name, values, record):
            switches.append(name)
    return switches
