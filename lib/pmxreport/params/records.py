"""The keys of chapters that read records: where those come from, and how they are filtered and grouped."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

import msgspec

from pmxreport.faults import Refusal, suggestion
from pmxreport.params.chapter import Chapter
from pmxreport.params.filters import Filter, filter_faults, formula_faults
from pmxreport.params.model import Faults, Model, about
from pmxreport.params.options import Options
from pmxreport.params.subgroup import Subgroup, subgroup_faults, variables_of
from pmxreport.params.yaml_file import is_encoding
from pmxreport.vocabulary import COVARIATE, FOLLOW_UP

SUBJECT = "The subject column, or a list such as [STUDY, ID] where studies share numbers."
DERIVE = "New columns, each with its formula, as in {DAY: TIME // 24 + 1}."
_NEW_SUBGROUP = "Define a new one under subgroups, or make an analysis of params.replace(subgroups=[...])."
_Columns = Annotated[tuple[str, ...], about("The column names of a table that has none.")]
_Block = Annotated[int | None, about("Which block of a NONMEM table to read, from 1.")]
_Sheet = Annotated[str | None, about("Which sheet of a workbook to read, by name or from 1.")]
_Encoding = Annotated[
    str | None, about("The encoding of a file that is in none of UTF-8, UTF-16 and Windows-1252.")
]


def _as_map(names: tuple[str, ...] | dict[str, str]) -> dict[str, str]:
    """A key that takes a list or a map. In a list, each name stands for itself."""
    return names if isinstance(names, dict) else {name: name for name in names}


class FilePart(Model, frozen=True, kw_only=True):
    """What a file cannot always say of itself."""

    columns: _Columns = ()
    block: _Block = None
    sheet: _Sheet = None
    encoding: _Encoding = None

    def faults(self) -> Faults:
        if self.encoding and not is_encoding(self.encoding):
            yield "encoding", f"{self.encoding} is not a known encoding, such as windows-1251 or shift_jis."
        if self.block is not None and self.block < 1:
            yield "block", "blocks are counted from 1."


class Join(FilePart, frozen=True, kw_only=True):
    """A further table, and the key by which it is joined."""

    file: Annotated[str, about("The other table, as a path from the parameter file.")]
    by: Annotated[
        tuple[str, ...] | dict[str, str],
        about("The key: a list of columns, or a map from the main table's names to this one's."),
    ] = ()
    take: Annotated[tuple[str, ...] | None, about("The columns to bring; by default, those needed.")] = None

    @property
    def key(self) -> dict[str, str]:
        """The main table's names, each with this table's. It is empty for a join row for row."""
        return _as_map(self.by)


class Parameters(Chapter, frozen=True, kw_only=True):
    """The parameters of a chapter of your own: its data, filter and subgroups. The shipped chapters' add to these.

    Make them with `from_notebook`, `from_file` or `from_values`.

    >>> pmx.Parameters.from_values(data="sdtab001", where="DOSE > 50", subgroups="SEX")
    # From the parameters
    data: sdtab001
    where: DOSE > 50
    subgroups: [SEX]
    """

    _NAMING_COLUMNS: ClassVar[tuple[str, ...]] = ()
    """The further keys whose columns `Analysis.records` gives."""

    data: Annotated[str, about("The main table, as a path from the parameter file.")]
    columns: _Columns = ()
    block: _Block = None
    sheet: _Sheet = None
    encoding: _Encoding = None
    missing: Annotated[tuple[str, ...] | None, about("Codes that stand for no value, such as [-99].")] = None
    join: Annotated[
        tuple[str | Join, ...],
        about("More tables: a list of {file} (row for row) or {file, by: [columns]}, with an optional take."),
    ] = ()
    derive: Annotated[dict[str, str] | None, about(DERIVE)] = None
    where: Annotated[str | None, about("A filter on the records, such as `DOSE >= 100 and SEX == 1`.")] = None
    subject: Annotated[str | tuple[str, ...] | None, about(SUBJECT)] = None
    predictions: Annotated[
        tuple[str, ...] | dict[str, str],
        about("The prediction columns: a list, or a map from column to label."),
    ] = ()
    subgroups: Annotated[
        tuple[str | Subgroup, ...],
        about(
            "A list of columns, or of maps such as {column, cuts}, {column, quantiles} and {cross: [A, B]}."
        ),
    ] = ()
    covariates: Annotated[
        tuple[str, ...] | None,
        about("The columns that describe the subjects; by default those of subgroups."),
    ] = None
    continuous: Annotated[
        tuple[str, ...], about("Covariates that are numbers and no codes, however few values they have.")
    ] = ()
    prespecified: Annotated[
        bool | None,
        about("Whether subgroups, cut points and horizon were fixed before the results were seen."),
    ] = None

    @property
    def part(self) -> FilePart:
        """Which part of the main file is meant."""
        return FilePart(**{key: getattr(self, key) for key in FilePart.fields()})

    @property
    def joins(self) -> list[Join]:
        """The entries of `join`, each as a full definition."""
        return [Join(file=entry) if isinstance(entry, str) else entry for entry in self.join]

    @property
    def subject_columns(self) -> tuple[str, ...]:
        """The columns that together tell one subject from another."""
        return (self.subject,) if isinstance(self.subject, str) else self.subject or ()

    @property
    def variables(self) -> list[Subgroup]:
        """The entries of `subgroups`, each as a full definition."""
        return variables_of(self.subgroups)

    @property
    def subgroup_columns(self) -> list[str]:
        return list(dict.fromkeys(name for variable in self.variables for name in variable.columns))

    def is_continuous(self, column: str) -> bool:
        return column.casefold() in map(str.casefold, self.continuous)

    def heading_of(self, variable: Subgroup) -> str:
        """What documents call a subgroup variable."""
        if variable.cross and not variable.name:
            return " × ".join(map(self.heading_of, variable.parts))
        return variable.name or self.name_of(variable.column)

    def formula_of(self, column: str) -> str | None:
        """How a column is derived, if it is."""
        return {name.casefold(): text for name, text in (self.derive or {}).items()}.get(column.casefold())

    def sources(self, *columns: str) -> list[str]:
        """The columns, and all that they are derived from. A guard on a column must hold for these too."""
        found = list(dict.fromkeys(columns))
        for name in found:
            if formula := self.formula_of(name):
                with suppress(SyntaxError):  # which `faults` reports
                    found += [used for used in dict.fromkeys(Filter(formula).columns) if used not in found]
        return found

    def carriers(self, column: str) -> list[str]:
        """An outcome's column, and those that hold the outcome if it is derived: of `DV / DOSE`, DV but not DOSE."""
        found = self.sources(column)
        if len([name for name in found if not self.formula_of(name)]) == 1:
            return found
        return [
            name for name in found if name == column or FOLLOW_UP.matches(name) or not COVARIATE.matches(name)
        ]

    def derivations(self, columns: Iterable[str]) -> list[str]:
        """For captions: a sentence on each derived column that these rest on."""
        used = {name.casefold() for name in self.sources(*columns)}
        formulas = (self.derive or {}).items()
        return [f"{name} is derived as {formula}." for name, formula in formulas if name.casefold() in used]

    @property
    def record_columns(self) -> list[str]:
        named = [name for key in self._NAMING_COLUMNS if isinstance(name := getattr(self, key), str)]
        return [*self.subject_columns, *named, *self.predictions, *self.subgroup_columns]

    @property
    def prediction_labels(self) -> dict[str, str]:
        return _as_map(self.predictions)

    def narrowed(self, options: Options) -> Self:
        """These parameters with only the subgroups, predictions and metrics that an exhibit is to show."""
        chosen: dict[str, Any] = {}
        if options.metrics:
            chosen["metrics"] = options.metrics
        if options.by is not None:
            called = {entry.title: entry for name in options.by for entry in self._variables_called(name)}
            chosen["subgroups"] = tuple(called.values())
        if options.predictions:
            labels = self.prediction_labels
            columns = [column for name in options.predictions for column in self._predictions_called(name)]
            chosen["predictions"] = {column: labels.get(column, column) for column in columns}
        return msgspec.structs.replace(self, **chosen)._in(self.context)

    def _variables_called(self, name: str) -> list[Subgroup]:
        """The one of that name, or else all that have it as their name or column in some letter case."""
        exact = [entry for entry in self.variables if entry.title == name]
        return exact or [
            e for e in self.variables if name.casefold() in (e.title.casefold(), e.column.casefold())
        ]

    def _predictions_called(self, name: str) -> list[str]:
        labels = self.prediction_labels
        alike = [
            c for c in self.predictions if name.casefold() in (c.casefold(), labels.get(c, c).casefold())
        ]
        return [name] if name in self.predictions else alike

    def _options_among(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        """An argument such as `by=params.subgroups` chooses nothing, so the key `exhibits` still decides."""
        own = {
            "by": self.subgroups,
            "predictions": self.predictions,
            "metrics": getattr(self, "metrics", None),
        }
        options = {key: value for key, value in arguments.items() if value is not own.get(key)}
        if isinstance(by := options.get("by"), Subgroup | dict | list | tuple):
            entries = by if isinstance(by, list | tuple) else [by]
            options["by"] = [entry.title if entry in self.variables else entry for entry in entries]
            if any(isinstance(entry, Subgroup | dict) for entry in options["by"]):
                raise Refusal(f"by only chooses among the subgroups. {_NEW_SUBGROUP}")
        return options

    def _option_faults(self, options: Options) -> Faults:
        titles = [entry.title for entry in self.variables]
        for name in options.by or ():
            if not self._variables_called(name):
                others = suggestion(name, titles) if titles else "There are none."
                yield "by", f"{name} is not among the subgroups. {others} {_NEW_SUBGROUP}"
        for name in options.predictions or ():
            if not self._predictions_called(name):
                yield "predictions", f"{name} is not among them. {suggestion(name, self.predictions)}"

    def faults(self) -> Faults:
        yield from super().faults()
        yield from self.part.faults()
        yield from filter_faults("where", self.where)
        yield from formula_faults(self.derive or {})
        yield from (("join", message) for entry in self.joins for _, message in entry.faults())
        yield from subgroup_faults(self.subgroups)
        for name, times in Counter(list(self.predictions)).items():
            if times > 1:
                yield "predictions", f"{name} is listed twice. Keep one."

    def _needs_predictions(self) -> Faults:
        if not self.predictions:
            yield "", "predictions is required. List the prediction columns, as in `predictions: [PRED]`."
