"""The options of an exhibit: the arguments of its method, and its entry under the key `exhibits`."""

import ast
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from pmxreport.glossary import METRIC_LABELS
from pmxreport.params.model import Faults, Model, about
from pmxreport.params.subgroup import Subgroup

if TYPE_CHECKING:
    MetricName = str
else:
    MetricName = Literal[tuple(METRIC_LABELS)]
Pair = tuple[float, ...] | None

TITLED = ("title", "caption", "name")
SCATTER = ("facet", "color", "log", "xlim", "ylim", "size")
LARGEST_PANEL = 5.6, 6.5  # inches: what fits a page beside the labels and under the caption


class Options(Model, frozen=True, kw_only=True, omit_defaults=True):
    """The options of an exhibit. They choose what is shown, and change no number."""

    by: Annotated[
        tuple[str, ...] | None, about("Which of the subgroups to show, by name or column; [] for none.")
    ] = None
    predictions: Annotated[tuple[str, ...] | None, about("Which of the predictions to show.")] = None
    metrics: Annotated[
        tuple[MetricName, ...] | None, about("Which metrics to show, such as mpe and rmse.")
    ] = None
    against: Annotated[tuple[str, ...] | None, about("The columns on the x axis, with a panel for each.")] = (
        None
    )
    facet: Annotated[
        str | Subgroup | None, about("A column, a subgroup or {column, cuts}, with a panel for each level.")
    ] = None
    color: Annotated[
        str | Subgroup | None, about("A column, a subgroup or {column, cuts} that colours the points.")
    ] = None
    log: Annotated[
        bool | Literal["x", "y"] | None, about("Logarithmic axes: x, y, or true for all that can be.")
    ] = None
    xlim: Annotated[Pair, about("The ends of the x axis, as [low, high].")] = None
    ylim: Annotated[Pair, about("The ends of the y axis, as [low, high].")] = None
    size: Annotated[Pair, about("The width and height of each panel, in inches.")] = None
    title: Annotated[str | None, about("A title in place of the generated one.")] = None
    caption: Annotated[str | None, about("Sentences to add to the generated caption.")] = None
    name: Annotated[str | None, about("A name for links to it, and for its file.")] = None

    def given(self) -> list[str]:
        return [name for name in self.fields() if getattr(self, name) is not None]

    def faults(self) -> Faults:
        for key, ends in (("xlim", self.xlim), ("ylim", self.ylim)):
            if ends is not None and not (len(ends) == 2 and ends[0] < ends[1]):
                yield key, "give two numbers in ascending order, as in [0, 24]."
        if self.size is not None and not (
            len(self.size) == 2
            and all(0.8 <= side <= most for side, most in zip(self.size, LARGEST_PANEL, strict=True))
        ):
            yield "size", "give a width of 0.8 to {} inches and a height of 0.8 to {}.".format(*LARGEST_PANEL)
        for key in ("predictions", "metrics", "against"):
            if (names := getattr(self, key)) is not None and (not names or len(set(names)) < len(names)):
                yield key, "list at least one, and each only once."
        for key, entry in (("facet", self.facet), ("color", self.color)):
            if isinstance(entry, Subgroup):
                yield from ((key, message) for _, message in entry.faults())


class ExhibitDeclaration(NamedTuple):
    """What `@shipped_exhibit` says of an exhibit."""

    options: tuple[str, ...]
    on_request: bool

    @classmethod
    def of(cls, *options: str, on_request: bool = False, titled: bool = True) -> "ExhibitDeclaration":
        return cls(options + TITLED if titled else options, on_request)


def declared_beside(file: str) -> dict[str, ExhibitDeclaration]:
    """The exhibits of the `analysis.py` beside a file, by name.

    Its source is read and not imported, so that the command can refuse a misspelt exhibit without loading NumPy.
    """
    module = ast.parse(Path(file).with_name("analysis.py").read_bytes())
    classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
    declared = {}
    for method in (node for owner in classes for node in owner.body):
        match method:
            case ast.FunctionDef(decorator_list=[ast.Call(ast.Name("shipped_exhibit"), args, keywords)]):
                flags = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
                declared[method.name] = ExhibitDeclaration.of(*map(ast.literal_eval, args), **flags)
    return declared
