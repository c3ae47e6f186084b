"""What one call of an exhibit is to show, and the words around each table or figure that it makes."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Ints, Mask
from pmxreport.data.groups import Grouping
from pmxreport.data.measurements import Endpoint, Measurements
from pmxreport.data.observations import depends_on_observation
from pmxreport.document import blocks
from pmxreport.document.layout import slug
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.params.measured import Scored
from pmxreport.params.options import Options
from pmxreport.params.records import Parameters
from pmxreport.params.subgroup import Subgroup, variables_of
from pmxreport.results.groups import AnyResult, result_rows
from pmxreport.wording import capitalised, counted, in_sentence, listed, sentences, with_unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

P = TypeVar("P", bound=Parameters)
T = TypeVar("T")
S = TypeVar("S", bound=Scored)
_USUAL_PREDICTIONS = ("population prediction", "individual prediction")
_UNNAMED = "the observations"
BY_SUBJECT = "Intervals: jackknife over subjects."


@dataclass(frozen=True)
class ExhibitText:
    """The title, caption and notes of a table or figure, with the files and methods that it rests on."""

    name: str
    title: str
    caption: str
    inputs: list[blocks.InputFile]
    notes: Sequence[str | None] = ()
    methods: Sequence[str] = ()
    variant: str = ""
    """What tells it from the call's other exhibits, such as its subgroup variable."""
    in_series: bool = False
    """Whether other data or keys would make the call give more like it, as for each endpoint."""
    former_name: str = ""

    def fields(self, results: Iterable[AnyResult], marked: Iterable[blocks.Note] = ()) -> dict[str, Any]:
        notes = [*(blocks.Note(text) for text in self.notes if text), *marked]
        own = {name: getattr(self, name) for name in ("name", "former_name", "title", "caption", "inputs")}
        return own | {"notes": notes, "methods": list(self.methods), "results": result_rows(results)}

    def figure(self, figure: "Figure", results: Iterable[AnyResult] = ()) -> Exhibit:
        from pmxreport.exhibits.drawing import finish

        return Exhibit(blocks.Figure(**self.fields(results)), finish(figure), self.variant, self.in_series)

    def figures(self, drawn: Iterable[tuple["Figure", Iterable[AnyResult]]]) -> list[Exhibit]:
        """An exhibit for each page's figure and results."""
        return [self.figure(figure, results) for figure, results in drawn]


@dataclass(frozen=True)
class View(Generic[P]):
    """A call's options. Its `params` hold only the subgroups, predictions and metrics that these choose."""

    params: P
    options: Options
    inputs: list[blocks.InputFile]
    defined: list[Subgroup]
    """All the chapter's subgroup variables."""
    dataset_with: Callable[[Sequence[str]], Dataset] = field(repr=False)
    """Gives the chapter's data with further columns."""

    def shown(self, groupings: Iterable[Grouping]) -> list[Grouping]:
        """Those of the groupings that are chosen, in the order of the choice."""
        named = {grouping.name: grouping for grouping in groupings}
        return [named[entry.title] for entry in self.params.variables if entry.title in named]

    def variable(self, entry: str | Subgroup) -> Subgroup:
        """The subgroup variable of that name, or else the column, with any labels that a subgroup gives its values."""
        if isinstance(entry, Subgroup):
            return variables_of([*self.defined, entry])[-1]
        named = [known for known in self.defined if known.title == entry]
        uncut = [known for known in self._variables_on(entry) if not known.is_cut]
        return [*named, *uncut, Subgroup(column=entry)][0]

    def _variables_on(self, column: str) -> list[Subgroup]:
        return [entry for entry in self.defined if entry.column.casefold() == column.casefold()]

    def unit_of(self, column: str) -> str | None:
        """The unit of a column, where the parameters give one."""
        return next((entry.unit for entry in self._variables_on(column) if entry.unit), None)

    def name_of(self, column: str) -> str:
        return self.params.name_of(column)

    def label_of(self, column: str) -> str:
        return with_unit(self.name_of(column), self.unit_of(column))

    def holds_logarithms(self, column: str) -> bool:
        return False

    def selection_effect(self, groupings: Sequence[Grouping]) -> str | None:
        """The caution about groups that depend on the observation, if there are any."""
        return None

    def text(
        self,
        stem: str,
        title: str,
        *caption: str | None,
        of: str | None = None,
        formerly_of: str | None = None,
        notes: Sequence[str | None] = (),
        methods: Sequence[str] = (),
    ) -> ExhibitText:
        """An exhibit's name is its `stem`, any endpoint, and `of`. It must not depend on how many there are of anything.

        Parameters:
            of: The subgroup variable or the prediction, where a call makes an exhibit for each, or chose one.
            formerly_of: What earlier releases had in its place.
        """
        if any(variable.cross for variable in self.defined):  # whose definition repeats those of its parts
            caption = tuple(dict.fromkeys(re.split(r"(?<=\.) (?=[A-Z])", sentences(*caption))))
        said = sentences(*caption, *notes)
        derived = (sentence for sentence in self._derivations(f"{title} {said}") if sentence not in said)
        endpoint, in_words = self._endpoint_names
        return ExhibitText(
            name=slug(stem, endpoint, of),
            title=title,
            caption=sentences(*caption, *derived),
            inputs=self.inputs,
            notes=notes,
            methods=methods,
            variant=", ".join(filter(None, [in_words, of])),
            in_series=endpoint is not None or (bool(of) and of not in self._chosen_alone),
            former_name=slug(stem, endpoint, formerly_of) if formerly_of else "",
        )

    @property
    def _endpoint_names(self) -> tuple[str | None, str]:
        """The endpoint that the view is of: its value, and its name in words."""
        return None, ""

    @property
    def _chosen_alone(self) -> list[str]:
        """The subgroup variable and the prediction, where the call names just one."""
        chosen = []
        if len(self.options.by or ()) == 1:
            chosen += [variable.title for variable in self.params.variables]
        if len(self.options.predictions or ()) == 1:
            chosen += self.params.predictions
        return chosen

    def _derivations(self, text: str) -> list[str]:
        """The formulas of the columns that all exhibits rest on, and of those that this one draws or names."""
        params = self.params
        if not params.derive:
            return []
        drawn = [name for entry in self.options.against or () for name in self.variable(entry).columns]
        keys = [value for key in params.fields() if isinstance(value := getattr(params, key), str)]
        keyed = [name for name in params.derive if _names(" ".join(keys).casefold(), name.casefold())]
        named = [name for name in params.derive if _names(text, name)]
        return params.derivations([*params.subject_columns, *params.predictions, *keyed, *drawn, *named])


def _names(text: str, column: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(column)}(?!\w)", text))


def pages(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """Runs of at most so many items. Exhibits that follow each other under one title are marked as continued.

    >>> pages("abc", 2)
    ['ab', 'c']
    """
    return [items[start : start + most] for start in range(0, len(items), most)]


def with_filter(records: str, params: Parameters) -> str:
    """Words for some records, followed by the condition of `where` if there is one."""
    return f"{records} with {params.where}" if params.where else records


def endpoint_name(params: Scored, value: str) -> str:
    """An endpoint as a sentence names it: as `names` has it under `CMT 2`, or else in plain words."""
    column = str(params.endpoint)
    if (name := params.name_of(f"{column} {value}")) != f"{column} {value}":
        return in_sentence(name)
    if not value.lstrip("-").replace(".", "", 1).isdecimal():
        return value
    if vocabulary.COMPARTMENT.matches(column):
        return f"compartment {value.lstrip('-')}"
    return f"endpoint {value}"


def prediction_label(params: Scored, column: str) -> str:
    """A prediction in words: its label, or else its usual name if no other prediction has the same."""
    if (label := params.prediction_labels.get(column)) and label != column:
        return label
    name = params.name_of(column)
    if [params.name_of(other) for other in params.predictions].count(name) > 1:
        return column
    return name


def prediction_phrase(params: Scored, column: str) -> str:
    """The same inside a sentence. The user's own label is quoted, and keeps its capitals."""
    label = prediction_label(params, column)
    if label == column:
        return column
    if label.lower() in _USUAL_PREDICTIONS:
        return f"the {label.lower()}"
    return f"“{label}”"


@dataclass(frozen=True)
class Selection:
    """Some rows of a chapter's data that are analysed together, such as one endpoint's, with their groups."""

    rows: Ints
    groupings: list[Grouping]
    evaluated: Mask
    subjects: Ints | None = None
    endpoint: str | None = None
    measured: Endpoint | None = None
    """The same rows, where they are samples."""

    def entitled(self, title: str) -> str:
        return title if self.endpoint is None else f"{title}, endpoint {self.endpoint}"


def selections(params: Scored, data: Measurements) -> list[Selection]:
    """Each endpoint's records. Those count as evaluated that are so for some prediction."""
    found, columns = [], list(params.predictions) or [params.observation]
    for each in data.endpoints:
        evaluated = np.any([each.evaluated(params.observation, name) for name in columns], axis=0)
        found.append(Selection(each.rows, each.groupings, evaluated, each.subjects, each.value, each))
    return found


@dataclass(frozen=True)
class EndpointView(View[S]):
    """A call's options, applied to one endpoint."""

    endpoint: Endpoint

    @classmethod
    def of(cls, view: View[S], endpoint: Endpoint) -> "EndpointView[S]":
        return cls(view.params, view.options, view.inputs, view.defined, view.dataset_with, endpoint)

    @property
    def _endpoint_names(self) -> tuple[str | None, str]:
        return self.endpoint.value, self.suffix.removeprefix(" for ")

    @property
    def groupings(self) -> list[Grouping]:
        return self.shown(self.endpoint.groupings)

    @property
    def suffix(self) -> str:
        """The words that name the endpoint, where the key `endpoint` is given."""
        if self.endpoint.value is None:
            return ""
        return f" for {endpoint_name(self.params, self.endpoint.value)}"

    @property
    def unit(self) -> str | None:
        """The unit of the observed and predicted columns, and so of their difference."""
        if not self.params.logarithms:
            return self.endpoint.unit
        return f"{'ln' if self.params.scale == 'log' else 'log10'} {self.endpoint.unit or 'scale'}"

    def _is_measured(self, column: str) -> bool:
        params = self.params
        return column.casefold() in (name.casefold() for name in (params.observation, *params.predictions))

    def holds_logarithms(self, column: str) -> bool:
        return self.params.logarithms and self._is_measured(column)

    def unit_of(self, column: str) -> str | None:
        params, name = self.params, column.casefold()
        if self._is_measured(column):
            return self.unit
        times = (params.time, getattr(params, "time_after_dose", None), *vocabulary.TIME_AFTER_DOSE)
        if name in (entry.casefold() for entry in times if entry):
            return params.time_unit
        return super().unit_of(column)

    @property
    def observed(self) -> str:
        """What was observed, inside a sentence, such as `plasma concentration`."""
        column = self.params.observation
        name, unit = self.params.name_of(column), self.endpoint.unit
        if name != column:
            return in_sentence(name)
        if not (vocabulary.OBSERVATION.matches(column) or vocabulary.LOGARITHM.matches(column)):
            return column
        return "concentration" if unit and vocabulary.is_concentration(unit) else _UNNAMED

    @property
    def quantity(self) -> str:
        """The same with its unit and endpoint, such as `concentration (mg/L) for urine`."""
        return with_unit(self.observed, self.unit) + self.suffix

    @property
    def of_observed(self) -> str:
        """Such as ` of concentration for urine`, after `prediction`. Without a name, it has only the endpoint."""
        if self.observed == _UNNAMED:
            return self.suffix
        return f" of {self.observed}{self.suffix}"

    @property
    def of_quantity(self) -> str:
        """The same with the unit."""
        if self.observed == _UNNAMED:
            return with_unit("", self.unit) + self.suffix
        return f" of {self.quantity}"

    @property
    def values(self) -> str:
        """What follows `observed against predicted`, in the original unit."""
        name = "values" if self.observed == _UNNAMED else self.observed
        return with_unit(name, self.endpoint.unit) + self.suffix

    @property
    def observed_name(self) -> str:
        """What was observed, for an axis, without its unit."""
        return "Observation" if self.observed == _UNNAMED else capitalised(self.observed)

    def name_of(self, column: str) -> str:
        """Any column in words, for an axis."""
        if column == self.params.observation:
            return self.observed_name
        if column in self.params.predictions:
            return capitalised(prediction_label(self.params, column))
        return self.params.name_of(column)

    @property
    def time_label(self) -> str:
        return with_unit(self.name_of(str(self.params.time)), self.params.time_unit)

    @property
    def beyond(self) -> dict[str, int]:
        """How many samples are beyond each limit."""
        below = int(self.endpoint.blq.sum()) + self.endpoint.ignored_blq
        above = int(self.endpoint.alq.sum())
        return {"below the quantification limit": below, "above the upper limit": above}

    @property
    def population(self) -> str:
        """Which records an exhibit rests on. It names the columns that its title and axes put into words."""
        params, endpoint = self.params, self.endpoint
        text = f"Observed: {params.observation}"
        if endpoint.value is not None:
            text += f" at {params.endpoint} {endpoint.value}"
        text = with_filter(text, params)
        if left_out := listed(f"{counted(n, 'record')} {side}" for side, n in self.beyond.items() if n):
            text += f"; {left_out} left out"
        elif params.blq is False:
            text += "; records flagged as below the quantification limit count as measured"
        if not endpoint.unit:
            text += ". Unit not stated"
        return f"{text}."

    @property
    def sign(self) -> str:
        over = "positive" if self.params.sign > 0 else "negative"
        return f"Error is {self.params.error.replace('-', '−')}: {over} is over-prediction."

    @property
    def intervals(self) -> str:
        if self.params.subject:
            return BY_SUBJECT
        return "No subject column, so no intervals."

    @property
    def cut_points(self) -> str:
        """The definitions of the groups whose labels need one, for an exhibit of several subgroup variables."""
        return " ".join(
            grouping.definition
            for grouping in self.groupings
            if (entry := grouping.variable)
            and (entry.is_cut or entry.cross or self.params.formula_of(entry.column))
        )

    def on_observation(self, grouping: Grouping) -> bool:
        """Whether the groups are made from the observation, or from something computed from it."""
        table = self.dataset_with(grouping.columns)
        return any(depends_on_observation(table, self.params, name) for name in grouping.columns)

    @property
    def against_observation(self) -> str | None:
        """The caution about an x axis that is chosen among such columns."""
        columns = [column for name in self.options.against or () for column in self.variable(name).columns]
        table = self.dataset_with(columns)
        if not (names := [name for name in columns if depends_on_observation(table, self.params, name)]):
            return None
        return f"Even a true model can show a trend against {listed(names)}, which the observations enter."

    def selection_effect(self, groupings: Sequence[Grouping]) -> str | None:
        if not (names := [grouping.name for grouping in groupings if self.on_observation(grouping)]):
            return None
        return (
            f"The groups by {listed(names)} depend on the observation, so even a true model over-predicts the low "
            "ones and under-predicts the high ones."
        )
