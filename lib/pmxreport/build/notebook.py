"""A notebook before it runs: which file it is, and which parameters it takes."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pmxreport.chapters import CHAPTERS, Entry
from pmxreport.faults import Refusal, suggestion
from pmxreport.hashes import sha256
from pmxreport.params.chapter import Chapter
from pmxreport.params.records import Parameters
from pmxreport.params.variables import literals
from pmxreport.wording import listed

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package. In a checkout they are at the top, where users edit them.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parents[1]
_BESIDE_EXHIBITS = {"pmxreport", "from_notebook", "globals", "prespecification", "left_out", "if_needed"}
_KEYS_IN_CALLS = {"subgroups", "predictions", "metrics", "title"}
"""The other names that the shipped notebooks import, call or look up."""


@dataclass(frozen=True)
class Notebook:
    """A notebook's file, as it is before it runs."""

    path: Path
    content: bytes
    model: type[Chapter] | None
    """The type that it hands its parameters to, if it does."""
    defaults: dict[str, Any]
    """The variables of its `parameters` cell."""
    code: str
    """That of its other cells."""

    def uses(self, name: str) -> bool:
        """Whether a variable is named outside the `parameters` cell. An attribute of that name does not count."""
        return re.search(rf"(?<![\w.]){name}\b", self.code) is not None

    @cached_property
    def has_own_code(self) -> bool:
        """Whether its code does anything but show a shipped chapter's exhibits, with any options.

        The code is judged, and not the file, since the shipped notebooks of a checkout can be edited too.
        """
        if self.chapter is None:
            return True
        known = {self.chapter.params, self.chapter.analysis, *self.chapter.params_class.EXHIBITS}
        try:
            return not set(_names_used(self.code)) <= known | _BESIDE_EXHIBITS | _KEYS_IN_CALLS
        except (SyntaxError, ValueError):  # such as a magic
            return True

    @property
    def chapter(self) -> Entry | None:
        """The shipped chapter whose parameters it takes."""
        if self.model is None:
            return None
        return next((entry for entry in CHAPTERS.values() if entry.params == self.model.__name__), None)

    @property
    def shipped(self) -> bool:
        return self.path.resolve().parent == TEMPLATE / "notebooks" and self.path.stem in CHAPTERS

    @cached_property
    def cells(self) -> list[dict[str, Any]]:
        return json.loads(self.content)["cells"]

    @property
    def added_cells(self) -> list[int]:
        """The positions of the cells that did not come with a shipped notebook."""
        shipped = []
        if self.chapter:
            cells = json.loads((TEMPLATE / "notebooks" / f"{self.chapter.name}.ipynb").read_bytes())["cells"]
            shipped = [cell.get("id") for cell in cells]
        return [i for i, cell in enumerate(self.cells) if cell.get("id") not in shipped]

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
    if notebook.model is not CHAPTERS[kind].params_class:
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
        cells = [cell for cell in json.loads(content)["cells"] if cell["cell_type"] == "code"]
        sources = [("".join(cell["source"]), cell["metadata"].get("tags", ())) for cell in cells]
    except OSError as error:
        raise Refusal(
            f"{path}: the notebook cannot be read ({error.strerror}). Check the key notebook."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise Refusal(f"{path}: this is not a Jupyter notebook. Open and save it in JupyterLab.") from None
    tagged = [source for source, tags in sources if "parameters" in tags]
    if len(tagged) != 1:
        raise Refusal(f"{path}: exactly one code cell must have the tag parameters, and {len(tagged)} have.")
    code = "\n".join(source for source, tags in sources if "parameters" not in tags)
    called = re.findall(r"(?m)^[^#\n]*?(\w+)\.from_notebook\(", code)
    shipped = (entry.params_class for entry in CHAPTERS.values() if entry.params in called)
    model = next(shipped, None)
    if model is None and Parameters.__name__ in called:
        model = Parameters
    return Notebook(path, content, model, _literals(tagged[0], path), code)


def _names_used(code: str) -> Iterator[str]:
    """The modules that code imports, the functions that it calls and the attributes that it looks up."""
    for node in ast.walk(ast.parse(code)):
        match node:
            case (
                ast.alias(name)
                | ast.ImportFrom(str(name))
                | ast.Attribute(_, name)
                | ast.Call(ast.Name(name))
            ):
                yield name


def _literals(source: str, path: Path) -> dict[str, Any]:
    """The values of a `parameters` cell. Others are injected after it, so a calculation would keep its default."""
    with suppress(SyntaxError, ValueError):
        if (defaults := literals(ast.parse(source).body)) is not None:
            return defaults
    raise Refusal(
        f"{path}: the parameters cell may hold only lines of the form `name = literal value`.",
        "Move imports and calculations to a later cell.",
    )
