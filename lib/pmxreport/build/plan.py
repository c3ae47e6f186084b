"""Read and check parameter files into a plan of what to run, before any kernel starts."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from pmxreport.build.notebook import Notebook, find_notebook
from pmxreport.faults import Refusal, suggestion
from pmxreport.folder.manifest import relative, sha256_of
from pmxreport.params import cell_rules
from pmxreport.params.chapter import Chapter
from pmxreport.params.model import plain
from pmxreport.params.records import Parameters
from pmxreport.params.shared import KEY as SHARED_KEY
from pmxreport.params.shared import Shared, clashes, texts_in
from pmxreport.params.study import FrontMatter, Study, combinations
from pmxreport.params.yaml_file import FOR_EACH, filled, read_yaml


@dataclass(frozen=True)
class BuildOptions:
    """The options of `pmxreport build`."""

    out: Path
    formats: list[str]
    jobs: int | None = None
    """Kernels at a time; by default, one for each usable core."""
    qc: bool = False
    timeout: int | None = None
    """The seconds that a cell may take; by default, any number."""

    def arguments(self) -> list[str]:
        """The arguments that make another command write the same files."""
        arguments = [f"--out={self.out}", f"--formats={','.join(self.formats) or 'none'}"]
        if self.qc:
            arguments.append("--qc")
        if self.timeout:
            arguments.append(f"--timeout={self.timeout}")
        return arguments


@dataclass(frozen=True)
class ParameterFile:
    """A parameter file's values, before they are checked."""

    path: Path
    sha256: str
    values: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "ParameterFile":
        """The file is hashed first, so that an edit while it is read shows as a change."""
        return cls(path, sha256_of(path) or "", read_yaml(path))

    def with_values(self, each: dict[str, str]) -> "ParameterFile":
        return replace(self, values=filled(self.values, each))

    def get(self, key: str) -> Any:
        return next((value for name, value in self.values.items() if name.lower() == key), None)


@dataclass(frozen=True)
class ChapterPlan:
    """A notebook, and the checked parameters to run it with."""

    file: ParameterFile
    notebook: Notebook
    params: Chapter | None
    """None for a notebook that is all the user's own."""
    parameters: dict[str, Any]
    """Every parameter, defaults included, in plain JSON types."""

    @property
    def name(self) -> str:
        return self.file.path.stem

    @property
    def injected(self) -> dict[str, Any]:
        """The parameters, with what `from_notebook` needs to name their file and to know the user's own."""
        if self.params is None:
            return self.parameters
        own = [name for name in self.parameters if name not in self.params.fields()]
        return self.parameters | {"_parameter_origin": self.file.path.name, "_own_parameters": own}

    @property
    def title(self) -> str | None:
        if self.parameters.get("title") is None:
            return None
        return str(self.parameters["title"])


@dataclass(frozen=True)
class Plan:
    """One report to build: its chapters, and the name of its folder."""

    name: str
    """The name of the report's folder."""
    file: ParameterFile
    study: Study | None
    chapters: list[ChapterPlan]
    each: dict[str, str]
    """The values of `for_each` that this report is for."""

    @property
    def front(self) -> FrontMatter:
        return FrontMatter.among(self.file.values, str(self.file.path))


def plans(path: Path) -> list[Plan]:
    """The reports of a parameter file: one, unless it has `for_each`."""
    file = ParameterFile.read(path)
    made = [_plan(file.with_values(each), each) for each in combinations(file.values, str(path))]
    for name in made[0].each:
        # Reports that differ in this value alone must differ in more than their titles.
        alike = [report for report in made if report.each | {name: ""} == made[0].each | {name: ""}]
        work = [[chapter.parameters | {"title": None} for chapter in report.chapters] for report in alike]
        if len({report.each[name] for report in alike}) > 1 and work.count(work[0]) == len(work):
            raise Refusal(
                f"{path}, {FOR_EACH}: {{{name}}} changes nothing that is computed, so the reports would be the same.",
                f"Write it where the values belong, as in `data: sdtab{{{name}}}`.",
            )
    return made


def plan(path: Path, each: dict[str, str] | None = None) -> Plan:
    """The report of a parameter file for some values of its `for_each`."""
    return _plan(ParameterFile.read(path).with_values(each or {}), each or {})


def refuse_shared_folders(reports: list[Plan]) -> None:
    """Refuse reports whose names differ at most in letter case, which Windows and macOS ignore."""
    seen: dict[str, Plan] = {}
    for report in reports:
        if (first := seen.setdefault(report.name.casefold(), report)) is not report:
            raise Refusal(
                f"{first.file.path} and {report.file.path} would both be built into the folder {report.name}.",
                f"Nothing was built. Give each file, and each value of {FOR_EACH}, a name of its own.",
            )


def _plan(file: ParameterFile, each: dict[str, str]) -> Plan:
    path = file.path
    FrontMatter.among(file.values, str(path)).files(path.parent)
    name = "-".join([path.stem, *(re.sub(r"[^\w.-]+", "_", value).strip("._") for value in each.values())])
    if file.get("chapters") is None:
        return Plan(name, file, None, [_chapter(file, each, {})], each)
    study, chapters, faults = None, [], []
    try:
        study = Study.convert(file.values, str(path))
    except Refusal as refusal:
        faults.append(str(refusal))
    # The chapters' faults are told together with the study's.
    for entry in texts_in(file.get("chapters")):
        try:
            chapter = ParameterFile.read(path.parent / entry)
            if chapter.get(FOR_EACH) is not None:
                raise Refusal(
                    f"{chapter.path}: a chapter of a study cannot have {FOR_EACH}. Move it to {path.name}."
                )
            chapter, sharing = chapter.with_values(each), {}
            if study and study.shared != Shared():
                sharing = _sharing(chapter, path)
            chapters.append(_chapter(chapter, each, sharing))
        except Refusal as refusal:
            faults.append(str(refusal))
    names = [chapter.name.casefold() for chapter in chapters]
    if twice := next((name for name in names if names.count(name) > 1), None):
        faults.append(
            f"{path}, chapters: two files are called {twice}. Rename one, since results go by that name."
        )
    grouped = {c.file.path.name: c.params for c in chapters if isinstance(c.params, Parameters)}
    if faults := list(dict.fromkeys([*faults, *(f"{path}: {clash}" for clash in clashes(grouped))])):
        raise Refusal(*faults)
    return Plan(name, file, study, chapters, each)


def _sharing(file: ParameterFile, study: Path) -> dict[str, str]:
    """The key by which a chapter takes its study's definitions, unless it has that already."""
    if (named := file.get(SHARED_KEY)) is None:
        return {SHARED_KEY: relative(study, file.path.parent)}
    if (file.path.parent / str(named).replace("\\", "/")).resolve() != study.resolve():
        raise Refusal(
            f"{file.path}, {SHARED_KEY}: it names {named}, but {study.name} has definitions for it too.",
            "Keep them in one of the two files.",
        )
    return {}


def _chapter(file: ParameterFile, each: dict[str, str], sharing: dict[str, str]) -> ChapterPlan:
    """The plan of one chapter. `sharing` names the file of its study, if that has definitions for it."""
    notebook = find_notebook(file.get("notebook"), file.path)
    keys = notebook.model.fields() if notebook.model else {}
    own = {name: value for name, value in notebook.defaults.items() if name not in keys}
    own |= {str(name): plain(value) for name, value in file.values.items() if name in own}
    rest = FrontMatter.without(file.values, [*keys, *own], str(file.path))
    rest = {name: value for name, value in rest.items() if name not in own}
    if notebook.model is None:
        if unknown := [name for name in rest if name.lower() not in ("notebook", "title")]:
            raise Refusal(
                *(
                    f"{file.path}: {name} is not in the parameters cell. {suggestion(name, own)}"
                    for name in unknown
                )
            )
        return ChapterPlan(
            file, notebook, None, own | {name.lower(): str(value) for name, value in rest.items()}
        )
    cell_rules.refuse_overridden(notebook.model, notebook.defaults, rest, str(file.path))
    given = [name.lower() for name, value in (notebook.defaults | rest).items() if value is not None]
    unused = {name: value for name, value in own.items() if not notebook.uses(name)}
    cell_rules.refuse_near_misses(notebook.model, unused, given, f"{notebook.path}, parameters cell: ")
    params = notebook.model.with_defaults(notebook.defaults, rest | sharing, file.path, each)
    own.pop("parameter_file", None)
    return ChapterPlan(file, notebook, params, msgspec.json.decode(msgspec.json.encode(params)) | own)
