"""The keys of every chapter, and how a notebook comes by its parameters."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pmxreport.faults import Refusal, listed, nearest, suggestion
from pmxreport.params.coerce import plain
from pmxreport.params.each import combinations, filled
from pmxreport.params.front_matter import FrontMatter
from pmxreport.params.model import Faults, about
from pmxreport.params.source import Source
from pmxreport.params.subgroup import Subgroup
from pmxreport.params.yaml_file import read_yaml


class Chapter(Source, frozen=True, kw_only=True, dict=True):
    EXHIBITS: ClassVar[tuple[str, ...]] = ()
    """The names that `exhibits` may hold."""
    ON_REQUEST: ClassVar[tuple[str, ...]] = ()
    """Those among them that are shown only when named."""

    notebook: Annotated[str | None, about("The name of a shipped notebook, or the path of your own.")] = None
    title: Annotated[str | None, about("The title of the report, or of its chapter in a study.")] = None
    subject: Annotated[str | None, about("The subject column.")] = None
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
        values = FrontMatter.without(_first_report(Path(path)), cls.fields(), str(path))
        return cls.convert(values, str(path)).placed(str(path), Path(path).parent)

    @classmethod
    def from_notebook(cls, variables: dict[str, Any]) -> Self:
        """The parameters among a notebook's `globals()`, frozen so that later cells cannot change them.

        Where papermill has injected nothing and the `parameters` cell sets no `data`, they are read from
        the file that `parameter_file` names, and its keys for the notebook's own use are set as variables.
        """
        given = {key: variables[key] for key in cls.fields() if variables.get(key) is not None}
        cls._refuse_near_misses(variables, given)
        file = variables.get("parameter_file")
        if "data" in given or file is None:
            origin = str(variables.get("_parameter_origin", "the notebook's parameters"))
            return cls.convert(given, origin).placed(origin, Path())
        return cls._from_file_and_cell(Path(file), given, variables)

    @classmethod
    def _from_file_and_cell(cls, path: Path, given: dict[str, Any], variables: dict[str, Any]) -> Self:
        values = _first_report(path)
        own = [key for key in values if key.lower() not in cls.fields() and key in variables]
        variables.update({str(key): plain(values.pop(key)) for key in own})
        if twice := [key for key in values if key.lower() in given and values[key] is not None]:
            raise Refusal(
                f"{path}: both this file and the notebook's parameters cell set {listed(twice)}.",
                "A build would use the file's value. Change it in the file, and leave None in the notebook.",
            )
        values = FrontMatter.without(values, cls.fields(), str(path))
        values = {key: value for key, value in values.items() if key.lower() not in given}
        return cls.convert(values | given, str(path)).placed(str(path), path.parent)

    @classmethod
    def _refuse_near_misses(cls, variables: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        """papermill injects a misspelt key with only a warning, and the real one would keep its default."""
        unset = [key for key in cls.fields() if key not in given]
        own = {*cls.fields(), *variables.get("_own_parameters", ())}
        for name, value in variables.items():
            candidate = (
                name not in own and name[0] != "_" and isinstance(value, str | float | int | list | dict)
            )
            if candidate and (meant := nearest(name, unset, cutoff=0.85)):
                raise Refusal(f"{name} is not a known parameter. Did you mean {meant}? If not, rename it.")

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


def _first_report(path: Path) -> dict[str, Any]:
    """A file's parameters. Of the reports that `for_each` makes, a notebook that is run by hand shows the first."""
    values = read_yaml(path)
    return filled(values, combinations(values, str(path))[0])
