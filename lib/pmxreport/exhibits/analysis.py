"""What the analyses of all chapters share: their records, their ledger, and how a method becomes an exhibit."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial, update_wrapper
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pmxreport.data.dataset import Dataset, Ints
from pmxreport.data.groups import Grouping, group
from pmxreport.data.load import load, with_run
from pmxreport.data.where import filtered
from pmxreport.document.blocks import InputFile, ListEntry, RecordSets
from pmxreport.exhibits.exhibit import Exhibit, Exhibits, finished, link_key, paragraph
from pmxreport.exhibits.table import Show, Step, group_table, ledger
from pmxreport.exhibits.view import Selection, View
from pmxreport.faults import Refusal
from pmxreport.params.chapter import Chapter
from pmxreport.params.model import help_of
from pmxreport.params.options import TITLED, ExhibitDeclaration, Options
from pmxreport.params.records import Parameters
from pmxreport.params.setup_cell import SETUP
from pmxreport.results.groups import GroupResult, by_group
from pmxreport.results.qc import Evaluated, listed_records
from pmxreport.stats.values import Statistics, missing
from pmxreport.wording import listed

if TYPE_CHECKING:
    import pandas as pd


_SEE_MANUAL = "The manual says what it needs."
_RETURNS = "Returns:\n    Exhibits. They go into the report if the cell ends with them."
Made = Exhibit | Iterable[Exhibit]
"""What an exhibit's function returns."""


def exhibit(make: Callable[..., Made]) -> Callable[..., Exhibits]:
    """Mark a method of an `Analysis` as one that makes exhibits, such as those of `table` and `figure`.

    Parameters:
        make: The method.

    Returns:
        A method that gives `Exhibits`, and also takes `title`, `caption` and `name`.

    >>> class Doses(pmx.Analysis):
    ...     @pmx.exhibit
    ...     def mean_dose(self):
    ...         return pmx.table(self.records("DOSE")[["DOSE"]].mean(), "Mean dose", source=self)
    >>> Doses(pmx.Parameters.from_values(data=pd.DataFrame({"DOSE": [1, 3]}))).mean_dose(title="Doses").title
    'Doses'
    """
    return _as_method(make, TITLED)


def shipped_exhibit(
    *options: str, on_request: bool = False, titled: bool = True
) -> Callable[[Callable[..., Made]], Callable[..., Exhibits]]:
    """Declare a method in a chapter's `analysis.py` as an exhibit that the key `exhibits` can choose.

    The arguments must be literals, since `declared_beside` reads them from the source.

    Parameters:
        options: The fields of `Options` that it takes. An argument called `view` gets their values.
        on_request: Whether it is shown only where it is named.
        titled: Whether it also takes `title`, `caption` and `name`.
    """
    declared = ExhibitDeclaration.of(*options, on_request=on_request, titled=titled)
    return partial(_as_method, taken=declared.options)


def _as_method(make: Callable[..., Made], taken: Sequence[str]) -> Callable[..., Exhibits]:
    """The method that a notebook calls. It checks the options, and calls `make` for each time that it is shown."""
    name, arguments = make.__name__, inspect.signature(make).parameters
    own = [argument for argument in arguments.values() if argument.name != "view"]

    def method(self: "Analysis", /, *args: Any, **keywords: Any) -> Exhibits:
        SETUP.require()
        given = {key: keywords.pop(key) for key in list(keywords) if key not in arguments}
        _refuse_unnamed(name, own, args, taken or TITLED)
        showings = _showings(self.params, name, self.params.options_of(name, given, taken))
        shown = Exhibits()
        if not showings:
            shown.why_empty = _why_not_shown(self.params, name)
        for entry, options in showings:
            view = [self._view(options)] if "view" in arguments else []
            made = make(self, *view, *args, **keywords)
            exhibits = Exhibits([made] if isinstance(made, Exhibit) else made)
            if not exhibits and options.given():
                print(f"{name} has nothing to show for these options and data. {_SEE_MANUAL}")
            elif not exhibits:
                shown.why_empty = f"{name} has nothing to show for these data. {_SEE_MANUAL}"
            if args or keywords:
                for found in exhibits._captioned():
                    found._change(key=link_key(repr(found)))
            shown += finished(exhibits, options, entry, self.params.context)
        return shown

    update_wrapper(method, make, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
    _document(method, own, taken)
    return method


def _refuse_unnamed(
    name: str, own: list[inspect.Parameter], args: Sequence[Any], options: Sequence[str]
) -> None:
    """Only a method's own arguments may be given by position."""
    try:
        inspect.Signature(own).bind_partial("self", *args)
    except TypeError:
        raise Refusal(
            f"{name}(): give each option by its name, as in {options[0]}=... It takes {listed(options)}."
        ) from None


def _why_not_shown(params: Chapter, name: str) -> str:
    otherwise = "or give this call an option, such as a title."
    if params.exhibits is None:
        return f"{name} is shown only on request. List it under the key exhibits, {otherwise}"
    return f"{name} is not listed under the key exhibits. Add it there, {otherwise}"


def _showings(params: Chapter, name: str, options: Options) -> list[tuple[ListEntry | None, Options]]:
    """A call with options of its own is shown once, just as it asks. Any other is shown as `exhibits` says."""
    entries = [(ListEntry(name, i, bool(filed.given())), filed) for i, filed in params.entries_of(name)]
    if not entries:
        return [(None, options)] if options.given() or params.shows(name) else []
    if options.given():
        entry = max((entry for entry, _ in entries), key=lambda entry: entry.has_options)
        return [(ListEntry(name, entry.position, entry.has_options, followed=False), options)]
    return [*entries]


def _document(method: Any, own: list[inspect.Parameter], options: Sequence[str]) -> None:
    """Give an exhibit's method the signature and the help that Jupyter shows, from the options' one description."""
    names = [name for name in options if name not in [entry.name for entry in own]]
    added = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names]
    ordered = sorted(own + added, key=lambda entry: entry.kind)
    method.__signature__ = inspect.Signature(ordered, return_annotation=Exhibits)
    summary, prompt, example = inspect.cleandoc(method.__doc__ or "").partition(">>>")
    sections = [summary.strip(), _RETURNS, prompt + example]
    if names:
        described = "".join(f"\n    {name}: {help_of(Options.fields()[name].type)}" for name in names)
        sections.insert(1, f"Parameters:{described}")
    method.__doc__ = "\n\n".join(filter(None, sections))


class Lazy:
    """A module that is imported at its first use. Chapters load figures so, and `check` then needs no matplotlib."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)


class Exhibiting:
    """A class whose methods make exhibits, whether or not it has records."""

    params: Chapter

    def __new__(cls, *args: object, **keywords: object) -> Self:
        """Reading the data is part of a notebook's setup, also in a cell of its own."""
        if any(given is SETUP.params for given in (*args, *keywords.values())):
            SETUP.begin()
        return super().__new__(cls)

    def _account(self) -> Exhibits:
        """What `pmxreport check` prints."""
        raise NotImplementedError


class Analysis(Exhibiting):
    """The base of every chapter's analysis, and of your own: see `exhibit`.

    Parameters:
        params: Which data are read, filtered and grouped.

    >>> frame = pd.DataFrame({"ID": [1, 2, 3], "WT": [50, 70, 90]})
    >>> params = pmx.Parameters.from_values(data=frame, where="ID > 1", subgroups=[{"column": "WT", "cuts": [80]}])
    >>> pmx.Analysis(params).records()["WT group"].tolist()
    ['(-inf, 80)', '[80, inf)']
    """

    params: Parameters
    _CHOICES = "subgroups and cut points"

    def __init__(self, params: Parameters) -> None:
        self.params = with_run(params)

    def records(self, *columns: str) -> "pd.DataFrame":
        """The records that are evaluated for some prediction.

        Parameters:
            columns: Columns of the data to add to those that the parameters name.

        Returns:
            A DataFrame. Each subgroup variable adds its groups, under its name or else as `<column> group`.
            Measurements have `subject number`, which tells apart individuals who share an ID.

        >>> analysis.records("CWRES").groupby("Renal function").CWRES.size().tolist()
        [168, 364, 308]
        """
        import pandas as pd

        SETUP.require()
        if not all(isinstance(column, str) for column in columns):
            raise Refusal('records(): give each column by itself, as in records("WT", "AGE").')
        table = self._dataset_with(columns)
        names = [*filter(table.find, self.params.record_columns), *columns]
        frames = []
        for selection in self._selections():
            rows = selection.rows[selection.evaluated]
            frame = pd.DataFrame(
                {table.resolve(name): table.series(name, rows) for name in names}, index=range(rows.size)
            )
            for grouping in selection.groupings:
                name = f"{grouping.name} group" if table.find(grouping.name) else grouping.name
                levels = pd.Index(grouping.levels)
                frame[name] = pd.Categorical.from_codes(
                    grouping.codes[selection.evaluated], levels, ordered=True
                )
            if selection.subjects is not None:
                frame["subject number"] = selection.subjects[selection.evaluated] + 1
            frames.append(frame)
        return pd.concat(frames, ignore_index=True)

    @exhibit
    def groups(self, view: View[Parameters]) -> Exhibits:
        """The number of records in each level of each subgroup variable, as `pmxreport check` prints it.

        >>> analysis.groups().value("assigned", level="Male")
        427.0
        """
        caption = "The records assigned to each level, some of which the ledger may still leave out."
        tables = Exhibits()
        for part in (part for part in self._selections() if part.groupings):
            notes = [grouping.definition for grouping in part.groupings]
            keys = {"analysis": "groups", "endpoint": part.endpoint}
            rows = by_group(
                part.groupings, lambda members: GroupResult[None]({"assigned": members.size}), **keys
            )
            text = view.text("groups", part.entitled("Groups"), caption, of=part.endpoint, notes=notes)
            tables.append(group_table(text, rows, [Show("assigned", "Records")], first="Level"))
        return tables

    @exhibit
    def ledger(self, view: View[Parameters]) -> Exhibits:
        """The account of every record, from read to evaluated."""
        read, [kept] = len(self._dataset), (part.rows.size for part in self._selections())
        steps = [Step("Read", {"read": read}), Step.filtered(self.params, read - kept)]
        text = view.text("ledger", "Records read and evaluated", notes=self._dataset.remarks)
        return Exhibits([ledger(text, [*steps, Step("Evaluated", {"evaluated": kept}, total=True)])])

    def prespecification(self) -> Exhibits:
        """A sentence on whether the groups were fixed before the results were seen, as the key `prespecified` says.

        >>> analysis.prespecification()
        The subgroups and cut points were fixed before the results were seen.
        """
        return Exhibits([paragraph(self._prespecified)])

    @property
    def _prespecified(self) -> str:
        return {
            True: f"The {self._CHOICES} were fixed before the results were seen.",
            False: f"The {self._CHOICES} were not prespecified, so these results are exploratory.",
            None: f"Whether the {self._CHOICES} were prespecified was not stated.",
        }[self.params.prespecified]

    def _table_by_group(
        self,
        view: View[Any],
        stem: str,
        title: str,
        caption: str,
        columns: Sequence[Show],
        statistics: Callable[[Ints], Statistics],
    ) -> Iterator[Exhibit]:
        """For each endpoint, a table of its evaluated records, pooled and by subgroup.

        `statistics` gets a group's rows in the data. It is not called for an empty group, which prints NE.
        """

        def summarise(rows: Ints, members: Ints) -> GroupResult[None]:
            if members.size == 0:
                names = [name for column in columns for name in column.names]
                return GroupResult({"n": 0} | missing("no evaluable records", *names))
            return GroupResult({"n": members.size} | statistics(rows[members]))

        for part in self._selections():
            rows = part.rows[part.evaluated]
            chosen = [grouping.take(part.evaluated) for grouping in view.shown(part.groupings)]
            groupings = [Grouping.pooled(rows.size), *chosen]
            results = by_group(groupings, partial(summarise, rows), analysis=stem, endpoint=part.endpoint)
            notes = ["n, evaluated records.", *(grouping.definition for grouping in chosen)]
            text = view.text(stem, part.entitled(title), caption, of=part.endpoint, notes=notes)
            yield group_table(text, results, [Show("n", "n"), *columns])

    def _account(self) -> Exhibits:
        return self.ledger() + self.groups()

    # A chapter that selects its records in its own way replaces the next four.

    @cached_property
    def _dataset(self) -> Dataset:
        return load(self.params)

    def _selections(self) -> list[Selection]:
        params, table = self.params, self._dataset
        kept = filtered(table, params.where, params.origin)
        groupings = [group(table, variable, kept, params) for variable in params.variables]
        return [Selection(np.flatnonzero(kept), groupings, kept[kept])]

    @property
    def _inputs(self) -> list[InputFile]:
        return inputs_of(self._dataset)

    def _qc_records(self) -> Iterable[Evaluated]:
        return ()

    def _view(self, options: Options) -> View[Any]:
        return View(
            self.params.narrowed(options), options, self._inputs, self.params.variables, self._dataset_with
        )

    def _dataset_with(self, names: Sequence[str]) -> Dataset:
        """The data with further columns, for which their files are read again, once."""
        table: Dataset = self.__dict__.get("_wider", self._dataset)
        if not all(table.find(name) in table.columns for name in names):
            again = load(self.params, names)
            if again.inputs != table.inputs:
                raise Refusal(
                    f"{table.name}: the data changed after they were read. Run the notebook from the top."
                )
            header = list(dict.fromkeys(table.header + again.header))
            table = self._wider = replace(table, header=header, columns=again.columns | table.columns)
            table.require(*names)
        return table


def records_among(variables: dict[str, Any]) -> RecordSets:
    """The records of each analysis among a notebook's variables, but for those that `replace` has varied."""
    analyses = {id(value): value for value in variables.values() if isinstance(value, Analysis)}.values()
    main = (analysis for analysis in analyses if not analysis.params.context.changes)
    return listed_records([records for analysis in main for records in analysis._qc_records()])


def inputs_of(*tables: Dataset) -> list[InputFile]:
    return [InputFile(file.path, file.sha256) for table in tables for file in table.inputs]
