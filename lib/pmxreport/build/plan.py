"""Read and check parameter files and their notebooks into a plan of what to run, before any kernel starts."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from pmxreport.build.kernel.reads import Stamps, stamp
from pmxreport.chapters import CHAPTERS, Entry
from pmxreport.faults import Refusal, suggestion
from pmxreport.folder.manifest import place, relative, sha256_of
from pmxreport.hashes import sha256
from pmxreport.params.chapter import Chapter
from pmxreport.params.model import plain
from pmxreport.params.records import Parameters
from pmxreport.params.setup_cell import literals, reconcile, refuse_near_misses
from pmxreport.params.shared import KEY as SHARED_KEY
from pmxreport.params.shared import Shared, clashes, texts_in
from pmxreport.params.study import FrontMatter, Study, combinations
from pmxreport.params.yaml_file import FOR_EACH, filled, read_yaml
from pmxreport.wording import listed

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package. In a checkout they are at the top, where users edit them.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parents[1]
_BESIDE_EXHIBITS = {
    "import pmxreport",
    "from_notebook",
    "globals",
    "prespecification",
    "left_out",
    "if_needed",
}
_KEYS_IN_CALLS = {"subgroups", "predictions", "metrics", "title"}
"""The other names that the shipped notebooks import, call or look up."""


@dataclass(frozen=True)
class Notebook:
    """A notebook's file, as it is before it runs."""

    path: Path
    content: bytes
    chapter: Entry | None
    """The shipped chapter whose parameters it takes."""
    model: type[Chapter] | None
    """The type that it hands its parameters to, if it does."""
    cells: list[dict[str, Any]]
    defaults: dict[str, Any]
    """The variables of its `parameters` cell."""
    code: str
    """That of its other cells."""

    @cached_property
    def has_own_code(self) -> bool:
        """Whether its code does anything but show a shipped chapter's exhibits, with any options.

        The code is judged, and not the file, since the shipped notebooks of a checkout can be edited too.
        """
        if self.chapter is None:
            return bool(self.code.strip())
        known = {self.chapter.params, self.chapter.analysis, *self.chapter.params_class.EXHIBITS}
        try:
            return not set(_names_used(self.code)) <= known | _BESIDE_EXHIBITS | _KEYS_IN_CALLS
        except (SyntaxError, ValueError):  # such as a magic
            return True

    @property
    def shipped(self) -> bool:
        return self.path.resolve().parent == TEMPLATE / "notebooks" and self.path.stem in CHAPTERS

    @cached_property
    def _shipped_cells(self) -> list[dict[str, Any]]:
        if self.chapter is None:
            return []
        return json.loads((TEMPLATE / "notebooks" / f"{self.chapter.name}.ipynb").read_bytes())["cells"]

    @property
    def added_cells(self) -> list[int]:
        """The positions of the cells that did not come with a shipped notebook."""
        shipped = [cell.get("id") for cell in self._shipped_cells]
        return [i for i, cell in enumerate(self.cells) if cell.get("id") not in shipped]

    @property
    def exhibit_calls(self) -> dict[int, str]:
        """The exhibit that each cell shows, by its position, if all the code is as it was shipped."""
        code = _code_by_position(self.cells)
        shipped = set(_code_by_position(self._shipped_cells).values())
        if not shipped.issuperset(code.values()) or not code.keys().isdisjoint(self.added_cells):
            return {}
        calls = {i: re.match(r'analysis\.(?:if_needed\(")?(\w+)', source) for i, source in code.items()}
        return {i: call[1] for i, call in calls.items() if call}

    @property
    def markdown(self) -> list[str]:
        return ["".join(cell["source"]) for cell in self.cells if cell["cell_type"] == "markdown"]

    @property
    def sha256(self) -> str:
        return sha256(self.content)


def find_notebook(name: Any, parameter_file: Path) -> Notebook:
    """The notebook that the key `notebook` names."""
    folder = parameter_file.parent
    choices = f"{listed(CHAPTERS, 'or')}, or the path of your own .ipynb file"
    if not isinstance(name, str):
        raise Refusal(
            f"{parameter_file}: notebook is required. Give {choices}. A study file has chapters instead."
        )
    if name.lower().endswith(".ipynb"):
        return read_notebook(folder / name)
    if (kind := name.strip().lower()) not in CHAPTERS:
        raise Refusal(
            f"{parameter_file}, notebook: {name} is not known. {suggestion(name, CHAPTERS)}",
            f"Give {choices}.",
        )
    path = notebook_in_use(f"{kind}.ipynb", folder)
    notebook = read_notebook(path)
    if notebook.chapter is not CHAPTERS[kind]:
        raise Refusal(
            f"{path} stands in for the notebook {kind}, but does not call {CHAPTERS[kind].params}.from_notebook.",
            "Rename it, or give its path as notebook.",
        )
    return notebook


def notebook_in_use(name: str, folder: Path) -> Path:
    """The shipped notebook of this file name, or the study's own copy of it near a parameter file's folder."""
    copies = (place / "notebooks" / name for place in (folder, folder.resolve().parent))
    return next(filter(Path.is_file, copies), TEMPLATE / "notebooks" / name)


def read_notebook(path: Path) -> Notebook:
    try:
        content = path.read_bytes()
        cells = json.loads(content)["cells"]
        others = _code_by_position(cells)
        tagged = [
            "".join(cell["source"])
            for i, cell in enumerate(cells)
            if cell["cell_type"] == "code" and i not in others
        ]
    except OSError as error:
        raise Refusal(
            f"{path}: the notebook cannot be read ({error.strerror}).",
            "Check its path. For copies of the shipped notebooks, run `pmxreport init` in an empty folder.",
        ) from None
    except (ValueError, KeyError, TypeError):
        raise Refusal(f"{path}: this is not a Jupyter notebook. Open and save it in JupyterLab.") from None
    if len(tagged) != 1:
        raise Refusal(f"{path}: exactly one code cell must have the tag parameters, and {len(tagged)} have.")
    code = "\n".join(others.values())
    called = re.findall(r"(?m)^[^#\n]*?(\w+)\.from_notebook\(", code)
    chapter = next((entry for entry in CHAPTERS.values() if entry.params in called), None)
    model: type[Chapter] | None = Parameters if Parameters.__name__ in called else None
    # Other values are injected after the cell, so a calculation in it would keep its default.
    if (defaults := literals(tagged[0])) is None:
        raise Refusal(
            f"{path}: the parameters cell may hold only lines of the form `name = literal value`.",
            "Move imports and calculations to a later cell.",
        )
    return Notebook(path, content, chapter, chapter.params_class if chapter else model, cells, defaults, code)


def _code_by_position(cells: list[dict[str, Any]]) -> dict[int, str]:
    """The code of each cell but the `parameters` cell."""
    return {
        i: "".join(cell["source"])
        for i, cell in enumerate(cells)
        if cell["cell_type"] == "code" and "parameters" not in cell["metadata"].get("tags", ())
    }


def _names_used(code: str) -> Iterator[str]:
    """The modules that code imports, the functions that it calls and the attributes that it looks up."""
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Import(aliases):
                yield from (f"import {alias.name}" for alias in aliases)
            case ast.ImportFrom(module, aliases):
                yield from (f"import {module}", *(alias.name for alias in aliases))
            case ast.Attribute(_, name) | ast.Call(ast.Name(name)):
                yield name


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
    def asked_cells(self) -> dict[int, bool]:
        """For each of the notebook's `exhibit_calls`, whether the parameters ask for it."""
        if self.params is None:
            return {}
        return {i: self.params.shows(name) for i, name in self.notebook.exhibit_calls.items()}

    def named_files(self) -> Stamps:
        """The stamp of every text among the parameters, as if it were a path."""
        paths = [place(self.file.path.parent, text) for text in texts_in(list(self.parameters.values()))]
        return {str(path): stamp(path) for path in paths}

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
    front: FrontMatter


def plans(path: Path) -> list[Plan]:
    """The reports of a parameter file: one, unless it has `for_each`."""
    file = ParameterFile.read(path)
    made = [_plan(file, each) for each in combinations(file.values, str(path))]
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


def refuse_shared_folders(reports: list[Plan]) -> None:
    """Refuse reports whose names differ at most in letter case, which Windows and macOS ignore."""
    seen: dict[str, Plan] = {}
    for report in reports:
        if (first := seen.setdefault(report.name.casefold(), report)) is not report:
            raise Refusal(
                f"{first.file.path} and {report.file.path} would both be built into the folder {report.name}.",
                f"Nothing was built. Give each file, and each value of {FOR_EACH}, a name of its own.",
            )


def plan(path: Path, each: dict[str, str] | None = None) -> Plan:
    """The report of a parameter file for some values of its `for_each`."""
    return _plan(ParameterFile.read(path), each or {})


def _plan(file: ParameterFile, each: dict[str, str]) -> Plan:
    path, file = file.path, file.with_values(each)
    front = FrontMatter.among(file.values, str(path))
    front.files(path.parent)
    name = "-".join([path.stem, *(re.sub(r"[^\w.-]+", "_", value).strip("._") for value in each.values())])
    if file.get("chapters") is None:
        return Plan(name, file, None, [_chapter(file, each, {})], each, front)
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
    return Plan(name, file, study, chapters, each, _with_bibliographies(front, path.parent, chapters))


def _with_bibliographies(front: FrontMatter, folder: Path, chapters: list[ChapterPlan]) -> FrontMatter:
    """A study's front matter, with its chapters' bibliographies after its own."""
    names = list(front.bibliography)
    for file in (chapter.file for chapter in chapters):
        own = FrontMatter.convert({"bibliography": file.get("bibliography")}, str(file.path))
        names += [relative(path, folder) for path in own.files(file.path.parent).values()]
    return msgspec.structs.replace(front, bibliography=tuple(dict.fromkeys(names)))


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
        unknown = [name for name in rest if name.lower() not in ("notebook", "title")]
        if faults := [f"{name} is not in the parameters cell. {suggestion(name, own)}" for name in unknown]:
            raise Refusal(*(f"{file.path}: {fault}" for fault in faults))
        named = {name.lower(): str(value) for name, value in rest.items()}
        return ChapterPlan(file, notebook, None, own | named)
    reconcile(notebook.model, notebook.defaults, rest, str(file.path))
    given = [name.lower() for name, value in (notebook.defaults | rest).items() if value is not None]
    used = re.findall(r"(?<![\w.])\w+", notebook.code)  # an attribute of the same name does not count
    unused = {name: value for name, value in own.items() if name not in used}
    refuse_near_misses(notebook.model, unused, given, f"{notebook.path}, parameters cell: ")
    params = notebook.model.with_defaults(notebook.defaults, rest | sharing, file.path, each)
    own.pop("parameter_file", None)
    return ChapterPlan(file, notebook, params, msgspec.json.decode(msgspec.json.encode(params)) | own)
