"""Read and check parameter files into a plan of what to run, before any kernel starts."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from pmxreport.build.notebook import Notebook, find_notebook
from pmxreport.faults import Refusal, suggestion
from pmxreport.params.chapter import Chapter
from pmxreport.params.coerce import plain
from pmxreport.params.front_matter import FrontMatter
from pmxreport.params.study import Study
from pmxreport.params.yaml_file import read_yaml


@dataclass(frozen=True)
class ParameterFile:
    path: Path
    sha256: str
    values: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "ParameterFile":
        values = read_yaml(path)
        return cls(path, hashlib.sha256(path.read_bytes()).hexdigest(), values)

    def get(self, key: str) -> Any:
        return next((value for name, value in self.values.items() if name.lower() == key), None)


@dataclass(frozen=True)
class ChapterPlan:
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
        return None if self.parameters.get("title") is None else str(self.parameters["title"])


@dataclass(frozen=True)
class Plan:
    name: str
    """The name of the report's folder."""
    file: ParameterFile
    study: Study | None
    chapters: list[ChapterPlan]

    @property
    def front(self) -> FrontMatter:
        return FrontMatter.among(self.file.values, str(self.file.path))


def plan(path: Path) -> Plan:
    file = ParameterFile.read(path)
    FrontMatter.among(file.values, str(path)).files(path.parent)
    if file.get("chapters") is None:
        return Plan(path.stem, file, None, [_chapter(file)])
    study = Study.convert(file.values, str(path))
    chapters, faults = [], []
    for entry in study.chapters:
        try:
            chapters.append(_chapter(ParameterFile.read(path.parent / entry)))
        except Refusal as refusal:
            faults.append(str(refusal))
    names = [chapter.name.casefold() for chapter in chapters]
    if twice := next((name for name in names if names.count(name) > 1), None):
        faults.append(
            f"{path}, chapters: two files are called {twice}. Rename one, since results go by that name."
        )
    if faults:
        raise Refusal(*faults)
    return Plan(path.stem, file, study, chapters)


def _chapter(file: ParameterFile) -> ChapterPlan:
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
    given = {name.lower() for name, value in rest.items() if value is not None}
    defaults = {
        name: value for name, value in notebook.defaults.items() if name in keys and name not in given
    }
    rest = {name: value for name, value in rest.items() if name.lower() not in defaults}
    params = notebook.model.convert(defaults | rest, str(file.path)).placed(str(file.path), file.path.parent)
    own.pop("parameter_file", None)
    return ChapterPlan(file, notebook, params, msgspec.json.decode(msgspec.json.encode(params)) | own)
