"""What one call of an exhibit is to show, and the words around each table or figure that it makes."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pmxreport.data.dataset import Dataset
from pmxreport.data.groups import Grouping
from pmxreport.document import blocks
from pmxreport.document.layout import slug
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.params.options import Options
from pmxreport.params.records import Parameters
from pmxreport.params.subgroup import Subgroup, variables_of
from pmxreport.results.groups import AnyResult, result_rows
from pmxreport.wording import sentences

if TYPE_CHECKING:
    from matplotlib.figure import Figure

P = TypeVar("P", bound=Parameters)
T = TypeVar("T")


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

    def fields(self, results: Iterable[AnyResult], marked: Iterable[blocks.Note] = ()) -> dict[str, Any]:
        notes = [*(blocks.Note(text) for text in self.notes if text), *marked]
        own = {name: getattr(self, name) for name in ("name", "title", "caption", "inputs")}
        return own | {"notes": notes, "methods": list(self.methods), "results": result_rows(results)}

    def figure(self, figure: "Figure", results: Iterable[AnyResult] = ()) -> Exhibit:
        from pmxreport.exhibits.drawing import finish

        return Exhibit(blocks.Figure(**self.fields(results)), finish(figure), self.variant)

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
        uncut = [
            known
            for known in self.defined
            if known.column.casefold() == entry.casefold() and not known.is_cut
        ]
        return [*named, *uncut, Subgroup(column=entry)][0]

    def unit_of(self, column: str) -> str | None:
        """The unit of a column, where the parameters give one."""
        for entry in self.defined:
            if entry.column.casefold() == column.casefold() and entry.unit:
                return entry.unit
        return None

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
        notes: Sequence[str | None] = (),
        methods: Sequence[str] = (),
    ) -> ExhibitText:
        """`of` is the subgroup variable or the prediction, where a call makes an exhibit for each."""
        if any(variable.cross for variable in self.defined):  # whose definition repeats those of its parts
            caption = tuple(dict.fromkeys(re.split(r"(?<=\.) (?=[A-Z])", sentences(*caption))))
        said = sentences(*caption, *notes)
        derived = (sentence for sentence in self._derivations(f"{title} {said}") if sentence not in said)
        return ExhibitText(
            slug(stem, of), title, sentences(*caption, *derived), self.inputs, notes, methods, of or ""
        )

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
