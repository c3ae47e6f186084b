"""The keys of every chapter, and how a notebook comes by its parameters."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import msgspec

from pmxreport.faults import Refusal, suggestion
from pmxreport.params.model import Faults, Model, about, plain
from pmxreport.params.options import ExhibitDeclaration, Options
from pmxreport.params.setup_cell import SETUP, SOURCES, above_setup, reconcile, refuse_near_misses
from pmxreport.params.shared import with_shared
from pmxreport.params.study import FrontMatter, combinations
from pmxreport.params.yaml_file import filled, read_yaml
from pmxreport.vocabulary import usual_name
from pmxreport.wording import listed, number_text

_OF_THE_MAIN_ANALYSIS = ("exhibits", "prespecified")
_ONLY_SHOW = ("title", "names", "covariates", "metrics", *_OF_THE_MAIN_ANALYSIS)
"""The keys that change no number."""


@dataclass(frozen=True)
class Context:
    """What parameters know beside their keys."""

    origin: str = "the parameters"
    """Where they came from, for messages."""
    folder: Path = Path()
    """The folder that their paths start from."""
    frames: dict[str, Any] = field(default_factory=dict)
    """The DataFrames that stand in for files, by the name that the keys have for each."""
    replaced: dict[str, Any] = field(default_factory=dict)
    """The keys that `replace` has changed, with their new values."""
    runs: list[Any] = field(default_factory=list)
    """The runs that the key `run` names, once they are opened."""
    given: Any = None
    """The parameters as they were before those runs supplied keys."""
    each: dict[str, str] = field(default_factory=dict)
    """The values of a study's `for_each`, for the definitions that it shares."""
    complete: bool = False
    """Whether they already hold those definitions."""
    shared: Sequence[str] = ()
    """Which definitions came from that study's file, in words."""
    typed: Sequence[str] = ()
    """The keys that a notebook sets beside its parameter file."""
    traced: bool = True
    """Whether exhibits will be made later, for which a DataFrame is copied and hashed."""

    @property
    def changes(self) -> str:
        """What keeps the results of changed parameters apart in `results.csv`."""
        return "".join(f", {key}: {_as_typed(value)}" for key, value in self.replaced.items())


class _Completing(msgspec.StructMeta):
    def __dir__(cls) -> list[str]:
        """What Tab offers after the name of a class of parameters."""
        return ["from_file", "from_notebook", "from_values"]


class Chapter(Model, frozen=True, kw_only=True, dict=True, metaclass=_Completing):
    """The base of all chapters' parameters. `Parameters` adds the keys of those that read records."""

    EXHIBITS: ClassVar[Mapping[str, ExhibitDeclaration]] = {}
    """The names that the key `exhibits` may hold."""

    notebook: Annotated[str | None, about("The name of a shipped notebook, or the path of your own.")] = None
    title: Annotated[str | None, about("The title of the report, or of its chapter in a study.")] = None
    exhibits: Annotated[
        tuple[str | dict[str, Options], ...] | None,
        about("The tables and figures to show, in order: each a name, or {name: {its options}}."),
    ] = None
    names: Annotated[
        dict[str, str] | None, about("What to call columns in the report, as in {DV: Plasma concentration}.")
    ] = None
    definitions_from: Annotated[
        str | None,
        about("The study file whose subgroups, names and derive also apply when this chapter is run alone."),
    ] = None

    def name_of(self, column: str) -> str:
        """A column in words: as `names` has it, else its usual meaning, else its own name."""
        given = {key.casefold(): name for key, name in (self.names or {}).items()}
        return (self.names or {}).get(column) or given.get(column.casefold()) or usual_name(column)

    @classmethod
    def from_values(cls, **values: Any) -> Self:
        """Parameters made in Python.

        Parameters:
            values: The keys of a parameter file. A DataFrame may stand for a path.

        Returns:
            The parameters, checked as those of a file are.

        >>> pmx.Diagnostics.from_values(data="sdtab001", observation="DV", predictions="PRED").predictions
        ('PRED',)
        """
        return cls.within(Context(), values)

    def replace(self, **changes: Any) -> Self:
        """A copy with some keys changed, as for a sensitivity analysis. Its exhibits and `results.csv` name the changes.

        It has no `exhibits` and no `prespecified`, unless they are given again.

        Parameters:
            changes: Keys of the parameter file. None removes one.

        Returns:
            New parameters, checked again.

        >>> pmx.PredictionErrors(params.replace(where="WT > 70")).errors(by=[]).numbers.analysis[0]
        'errors, where: WT > 70'
        """
        if self.context.given is not None:
            return self.context.given.replace(**changes)
        dropped = {key: None for key in _OF_THE_MAIN_ANALYSIS if key in self.fields()}
        given = {key.lower(): value for key, value in changes.items()}
        changed = self.within(self.context, msgspec.structs.asdict(self) | dropped | given)
        new = {key: getattr(changed, key) for key in self.fields() if key not in _ONLY_SHOW}
        replaced = self.context.replaced | {key: new[key] for key in new if new[key] != getattr(self, key)}
        return changed._in(replace(changed.context, replaced=replaced))

    @classmethod
    def within(cls, context: Context, values: Mapping[str, Any]) -> Self:
        """Checked parameters. A DataFrame among the values is set aside in their context, under a name."""
        frames = dict(context.frames)

        def named(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: named(item) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [named(item) for item in value]
            if not hasattr(value, "iloc") or value.ndim != 2:
                return value
            frames[name := f"DataFrame {len(frames) + 1}"] = value.copy(deep=context.traced)
            return name

        values = {key: named(value) for key, value in values.items()}
        if not context.complete:
            values, shared = with_shared(values, cls.fields(), context.folder, context.origin, context.each)
            context = replace(context, shared=shared)
        return cls.convert(values, context.origin)._in(replace(context, frames=frames, complete=True))

    @classmethod
    def from_file(cls, path: str | Path) -> Self:
        """The parameters in a YAML file, whose paths start from that file's folder.

        >>> pmx.Diagnostics.from_file(EXAMPLE / "diagnostics.yml").unit
        'mg/L'
        """
        values = FrontMatter.without(first_report(Path(path)), cls.fields(), str(path))
        return cls.within(Context(str(path), Path(path).parent), values)

    @classmethod
    def from_notebook(cls, variables: dict[str, Any]) -> Self:
        """The parameters among a notebook's `globals()`, frozen so that later cells cannot change them.

        Unless papermill has injected `data` or a run, they are read from the file that `parameter_file` names, and its
        keys for the notebook's own use are set as variables. Cells below this one play no part, whenever they ran.
        """
        SETUP.attach(variables.get("get_ipython", lambda: None)())
        SETUP.params = params = cls._from_variables(variables)
        return params

    @classmethod
    def _from_variables(cls, variables: dict[str, Any]) -> Self:
        found = above_setup(variables, cls.fields())
        given = {key: found.values[key] for key in cls.fields() if found.values.get(key) is not None}
        own = {*found.computed, *variables.get("_own_parameters", ())}
        refuse_near_misses(cls, {k: v for k, v in found.values.items() if k not in own}, given)
        file, sources = found.values.get("parameter_file"), SOURCES & given.keys()
        if file is None or (sources and (sources & found.injected or not Path(file).exists())):
            origin = str(variables.get("_parameter_origin", "the notebook's parameters"))
            reconcile(cls, found.typed, {key: given.get(key) for key in found.injected}, origin)
            return cls.within(Context(origin, complete="_parameter_origin" in variables), given)
        path = Path(file)
        values = first_report(path)
        mine = [key for key in values if key.lower() not in cls.fields() and key in found.values]
        variables.update({str(key): plain(values.pop(key)) for key in mine})
        values = FrontMatter.without(values, cls.fields(), str(path))
        if overridden := reconcile(cls, given, values, str(path), found.injected | found.computed):
            print(f"{path} sets {listed(overridden)}, in place of the parameters cell's default.")
        return cls.with_defaults(given, values, path)

    @classmethod
    def with_defaults(
        cls,
        cell: Mapping[str, Any],
        values: Mapping[str, Any],
        path: Path,
        each: dict[str, str] | None = None,
    ) -> Self:
        """The `values` of a parameter file, with those of a `parameters` cell for the keys that it leaves open."""
        given = {key.lower() for key, value in values.items() if value is not None}
        defaults = {key: value for key, value in cell.items() if key in cls.fields() and key not in given}
        rest = {key: value for key, value in values.items() if key.lower() not in defaults}
        return cls.within(
            Context(str(path), path.parent, each=each or {}, typed=[*defaults]), defaults | rest
        )

    def _in(self, context: Context) -> Self:
        self.__dict__["context"] = context
        return self

    @property
    def context(self) -> Context:
        return self.__dict__.get("context", Context())

    @property
    def origin(self) -> str:
        return self.context.origin

    @property
    def folder(self) -> Path:
        """The folder that the parameters' paths start from."""
        return self.context.folder

    def __copy__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A deep copy, or one that is sent to another process, keeps its context."""
        return self.within, (self.context, msgspec.structs.asdict(self))

    def __dir__(self) -> list[str]:
        return [*self.fields(), "folder", "replace"]

    def __repr__(self) -> str:
        """The definitions in force, as a parameter file would give them."""
        lines = ["# From " + self.origin.replace("\\", "/")]
        elsewhere = {
            f"From {self.definitions_from}": self.context.shared,
            "From the notebook": self.context.typed,
            "Changed by replace": list(self.context.replaced),
        }
        lines += [f"# {place}: {listed(keys)}" for place, keys in elsewhere.items() if keys]
        for key, value in msgspec.structs.asdict(self).items():
            if isinstance(value, tuple) and not all(isinstance(item, str | float | int) for item in value):
                lines += [f"{key}:", *(f"  - {_as_typed(item)}" for item in value)]
            elif value not in (None, (), {}):
                lines.append(f"{key}: {_as_typed(value)}")
        return "\n".join(lines)

    @property
    def _listed(self) -> list[tuple[str, Options]]:
        """The entries of `exhibits`, each as a name with its options."""
        entries = ({entry: Options()} if isinstance(entry, str) else entry for entry in self.exhibits or ())
        return [pair for entry in entries for pair in entry.items()]

    def shows(self, exhibit: str) -> bool:
        if exhibit not in self.EXHIBITS:
            return True
        if self.exhibits is None:
            return not self.EXHIBITS[exhibit].on_request
        return exhibit == "ledger" or exhibit in dict(self._listed)  # records are always accounted for

    def options_of(self, exhibit: str, arguments: Mapping[str, Any], taken: Collection[str]) -> Options:
        """The arguments of a call of an exhibit, checked."""
        if fault := next(_unknown_options(exhibit, arguments, taken), None):
            raise Refusal(fault)
        options = Options.convert(self._options_among(arguments), f"{exhibit}()")
        if faults := list(self._option_faults(options)):
            raise Refusal(*(f"{exhibit}(), {key}: {message}" for key, message in faults))
        return options

    def entries_of(self, exhibit: str) -> list[tuple[int, Options]]:
        """Its entries under `exhibits`: the position and the options of each."""
        return [(i, options) for i, (name, options) in enumerate(self._listed) if name == exhibit]

    def _options_among(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        return arguments

    def _option_faults(self, options: Options) -> Faults:
        """What is wrong with an exhibit's options, given the other keys."""
        return iter(())

    def require(self, what: str, *keys: str) -> None:
        if lacking := [key for key in keys if not getattr(self, key)]:
            raise Refusal(f"{self.origin}: {what} need {listed(lacking)}. Name those columns.")

    def faults(self) -> Faults:
        for name, options in self._listed:
            if name not in self.EXHIBITS:
                others = "Your notebook's calls choose its own."
                if self.EXHIBITS:
                    others = suggestion(name, self.EXHIBITS)
                yield "exhibits", f"there is no exhibit called {name}. {others}"
                continue
            for fault in _unknown_options(name, options.given(), self.EXHIBITS[name].options):
                yield "exhibits", fault
            for key, message in (*options.faults(), *self._option_faults(options)):
                yield "exhibits", f"{name}, {key}: {message}"


def _unknown_options(exhibit: str, given: Collection[str], taken: Collection[str]) -> Iterator[str]:
    for name in given:
        if name not in taken:
            yield f"{exhibit} has no option {name}. It takes {listed(taken) or 'none'}."


def _as_typed(value: Any) -> str:
    """A key's value on one line, as a person would type it into a parameter file.

    >>> _as_typed(({"column": "WT", "cuts": (60.0, 90.5)}, "SEX"))
    '[{column: WT, cuts: [60, 90.5]}, SEX]'
    """
    if isinstance(value, Model):
        fields = value.fields().items()
        value = {key: getattr(value, key) for key, entry in fields if getattr(value, key) != entry.default}
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_as_typed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_as_typed, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return number_text(value) if isinstance(value, float) else str(value)


def first_report(path: Path) -> dict[str, Any]:
    """A file's parameters. Of the reports that `for_each` makes, a notebook that is run by hand shows the first."""
    values = read_yaml(path)
    return filled(values, combinations(values, str(path))[0])
