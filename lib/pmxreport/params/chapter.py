"""The keys of every chapter, and how a notebook comes by its parameters."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pmxreport.faults import Refusal, listed, nearest, suggestion
from pmxreport.params.coerce import Coercion, plain
from pmxreport.params.each import combinations, filled
from pmxreport.params.front_matter import FrontMatter
from pmxreport.params.model import Faults, about
from pmxreport.params.setup_cell import SETUP
from pmxreport.params.source import Source
from pmxreport.params.subgroup import Subgroup
from pmxreport.params.variables import Variables, above_setup
from pmxreport.params.yaml_file import read_yaml

_LITERAL = (str, float, int, list, tuple, dict)
SUBJECT = "The subject column, or a list such as [STUDY, ID] where studies share numbers."


class Chapter(Source, frozen=True, kw_only=True, dict=True):
    EXHIBITS: ClassVar[tuple[str, ...]] = ()
    """The names that `exhibits` may hold."""
    ON_REQUEST: ClassVar[tuple[str, ...]] = ()
    """Those among them that are shown only when named."""

    notebook: Annotated[str | None, about("The name of a shipped notebook, or the path of your own.")] = None
    title: Annotated[str | None, about("The title of the report, or of its chapter in a study.")] = None
    subject: Annotated[str | tuple[str, ...] | None, about(SUBJECT)] = None
    predictions: Annotated[
        tuple[str, ...] | dict[str, str],
        about("The prediction columns: a list, or a map from column to label."),
    ] = ()
    subgroups: Annotated[
        tuple[str | Subgroup, ...],
        about("A list of columns, or of maps with column, cuts, closed, labels, name, unit and reference."),
    ] = ()
    prespecified: Annotated[
        bool | None,
        about("Whether subgroups, cut points and horizon were fixed before the results were seen."),
    ] = None
    exhibits: Annotated[tuple[str, ...] | None, about("Which tables and figures to show.")] = None

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """The parameters in a YAML file, whose paths start from that file's folder."""
        values = FrontMatter.without(first_report(Path(path)), cls.fields(), str(path))
        return cls.convert(values, str(path)).placed(str(path), Path(path).parent)

    @classmethod
    def from_notebook(cls, variables: dict[str, Any]) -> Self:
        """The parameters among a notebook's `globals()`, frozen so that later cells cannot change them.

        Unless papermill has injected `data`, they are read from the file that `parameter_file` names, and its
        keys for the notebook's own use are set as variables. Cells below this one play no part, whenever they ran.
        """
        SETUP.shell = variables["get_ipython"]() if "get_ipython" in variables else None
        SETUP.params = None
        SETUP.begin()
        SETUP.params = params = cls._from_variables(above_setup(variables, cls.fields()), variables)
        return params

    @classmethod
    def _from_variables(cls, found: Variables, variables: dict[str, Any]) -> Self:
        given = {key: found.values[key] for key in cls.fields() if found.values.get(key) is not None}
        own = {*found.computed, *variables.get("_own_parameters", ())}
        cls.refuse_near_misses({k: v for k, v in found.values.items() if k not in own}, given)
        file = found.values.get("parameter_file")
        if file is None or ("data" in given and ("data" in found.injected or not Path(file).exists())):
            origin = str(variables.get("_parameter_origin", "the notebook's parameters"))
            cls.refuse_overridden(found.typed, {key: given.get(key) for key in found.injected}, origin)
            return cls.convert(given, origin).placed(origin, Path())
        path = Path(file)
        values = first_report(path)
        mine = [key for key in values if key.lower() not in cls.fields() and key in found.values]
        variables.update({str(key): plain(values.pop(key)) for key in mine})
        values = FrontMatter.without(values, cls.fields(), str(path))
        defaults = given.keys() - found.injected - found.computed if _runs_own_notebook(values) else set()
        cls._refuse_differing({key: given[key] for key in given.keys() - defaults}, values, str(path))
        if overridden := cls._differing(given, values):
            print(f"{path} sets {listed(overridden)}, in place of the parameters cell's default.")
        return cls.with_defaults(given, values, path)

    @classmethod
    def with_defaults(cls, cell: Mapping[str, Any], values: Mapping[str, Any], path: Path) -> Self:
        """The `values` of a parameter file, with those of a `parameters` cell for the keys that it leaves open."""
        given = {key.lower() for key, value in values.items() if value is not None}
        defaults = {key: value for key, value in cell.items() if key in cls.fields() and key not in given}
        rest = {key: value for key, value in values.items() if key.lower() not in defaults}
        return cls.convert(defaults | rest, str(path)).placed(str(path), path.parent)

    @classmethod
    def refuse_overridden(cls, cell: Mapping[str, Any], values: Mapping[str, Any], origin: str) -> None:
        """A shipped notebook has no defaults, so a value that was typed into its cell is meant to count."""
        if not _runs_own_notebook(values):
            cls._refuse_differing(cell, values, origin)

    @classmethod
    def _refuse_differing(cls, cell: Mapping[str, Any], values: Mapping[str, Any], origin: str) -> None:
        if keys := cls._differing(cell, values):
            raise Refusal(
                f"{origin}: the parameter file and the notebook's parameters cell set {listed(keys)} differently.",
                "Keep the value that you want in the file, and leave None in the notebook.",
            )

    @classmethod
    def _differing(cls, cell: Mapping[str, Any], values: Mapping[str, Any]) -> list[str]:
        filed = {key.lower(): value for key, value in values.items()}
        read = Coercion("").value
        return [
            key
            for key, field in cls.fields().items()
            if cell.get(key) is not None
            and filed.get(key) is not None
            and read(cell[key], field.type, key) != read(filed[key], field.type, key)
        ]

    @classmethod
    def refuse_near_misses(
        cls, variables: Mapping[str, Any], given: Collection[str], place: str = ""
    ) -> None:
        """papermill injects a misspelt key with only a warning, and the real one would keep its default."""
        unset = [key for key in cls.fields() if key not in given]
        for name, value in variables.items():
            candidate = name not in cls.fields() and name[0] != "_" and isinstance(value, _LITERAL)
            if candidate and (meant := nearest(name, unset, cutoff=0.85)):
                raise Refusal(
                    f"{place}{name} is not a known parameter. Did you mean {meant}? If not, rename it."
                )

    def placed(self, origin: str, folder: Path) -> Self:
        self.__dict__.update(origin=origin, folder=folder)
        return self

    @property
    def origin(self) -> str:
        """Where the parameters came from, for messages."""
        return str(self.__dict__.get("origin", "the parameters"))

    @property
    def folder(self) -> Path:
        """The folder that paths start from."""
        return Path(self.__dict__.get("folder", ""))

    @property
    def subject_columns(self) -> tuple[str, ...]:
        """The columns that together tell one subject from another."""
        return (self.subject,) if isinstance(self.subject, str) else self.subject or ()

    @property
    def variables(self) -> list[Subgroup]:
        """The entries of `subgroups`, each as a full definition."""
        return [Subgroup(column=entry) if isinstance(entry, str) else entry for entry in self.subgroups]

    def prediction_name(self, column: str) -> str:
        """A prediction as documents name it: its label with its column."""
        label = self.predictions[column] if isinstance(self.predictions, dict) else column
        return column if label == column else f"{label} ({column})"

    def shows(self, exhibit: str) -> bool:
        return exhibit not in self.ON_REQUEST if self.exhibits is None else exhibit in self.exhibits

    def faults(self) -> Faults:
        yield from super().faults()
        for variable in self.variables:
            yield from (("subgroups", message) for _, message in variable.faults())
        for name, times in Counter(variable.title for variable in self.variables).items():
            if times > 1:
                yield "subgroups", f"{times} entries are called {name}. Give each a name of its own."
        for name, times in Counter(list(self.predictions)).items():
            if times > 1:
                yield "predictions", f"{name} is listed twice. Keep one."
        for name in self.exhibits or ():
            if name not in self.EXHIBITS:
                yield "exhibits", f"there is no exhibit called {name}. {suggestion(name, self.EXHIBITS)}"

    def _needs_predictions(self) -> Faults:
        if not self.predictions:
            yield "", "predictions is required. List the prediction columns, as in `predictions: [PRED]`."


def _runs_own_notebook(values: Mapping[str, Any]) -> bool:
    """Whether parameters do not ask for a shipped notebook by its name."""
    name = next((value for key, value in values.items() if key.lower() == "notebook"), None)
    return name is None or str(name).lower().endswith(".ipynb")


def first_report(path: Path) -> dict[str, Any]:
    """A file's parameters. Of the reports that `for_each` makes, a notebook that is run by hand shows the first."""
    values = read_yaml(path)
    return filled(values, combinations(values, str(path))[0])
