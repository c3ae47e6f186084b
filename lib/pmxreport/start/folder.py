"""Write a study folder: the example, or notebooks with parameter files drafted from the user's data."""

import json
import re
from pathlib import Path
from typing import Any

from pmxreport.build.plan import TEMPLATE
from pmxreport.chapters import CHAPTERS
from pmxreport.export.cells import HIDE, PLACEHOLDER
from pmxreport.faults import Refusal
from pmxreport.params.model import FILL_IN
from pmxreport.start import schema
from pmxreport.wording import listed

_PYTEST = b"""# `pytest` runs the notebooks and compares their outputs with those that `pmxreport refresh` stored.
[pytest]
testpaths = notebooks
addopts = --nbval --nbval-current-env
"""
_ATTRIBUTES = b"""# Reports hold the hashes of these files, so Git must not change their line ends.
* -text
"""
_PLACES = {
    "opening": ("Synopsis", "Objectives", "Data", "Methods"),
    "closing": ("Discussion", "Conclusions"),
}
"""The notebooks for the author's words, which stand before and after a drafted study's results."""
_GUIDE = "> Write in the empty cell under a heading. Until you do, that section is left out of the report."
_NOT_RUN: dict[str, Any] = {"outputs": [], "execution_count": None}


def init(folder: Path, data: list[Path]) -> str:
    """Returns what to do next. If any of the files exists with other content, none is written."""
    files, remarks = _drafted(folder, data) if data else (_example(), [])
    files |= {
        f"params/{schema.NAME}": schema.schema_json(),
        "notebooks/conftest.py": (TEMPLATE / "notebooks" / "conftest.py").read_bytes(),
        "pytest.ini": _PYTEST,
    }
    try:
        attributes, advice = _git_attributes(folder)
        files |= attributes
        present = [name for name in files if (folder / name).exists()]
        if taken := [name for name in present if (folder / name).read_bytes() != files[name]]:
            raise Refusal(
                f"{folder} already has {listed(taken, most=5)}, so nothing was written. Choose another folder."
            )
        for name in files.keys() - present:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:
                file.write(files[name])
    except OSError as error:
        raise Refusal(
            f"{error.filename}: cannot be written ({error.strerror}). Choose another folder."
        ) from None
    texts = {name: content.decode() for name, content in files.items() if name.endswith(".yml")}
    unfinished = [name for name, text in texts.items() if re.search(rf"(?m)^[^#\n]*{FILL_IN}", text)]
    if unfinished:
        advice.append(f"Replace each {FILL_IN} in {listed(unfinished)}, and check the rest.")
    advice.append("pmxreport build params/study.yml")
    return "\n".join([*remarks, f"Wrote {folder}. In that folder:", *advice])


def _git_attributes(folder: Path) -> tuple[dict[str, bytes], list[str]]:
    """The files to write, and what to tell the user. Git lets a subfolder's rules overrule the user's own."""
    own = folder / ".gitattributes"
    if not own.exists() or own.read_bytes() == _ATTRIBUTES:
        return {own.name: _ATTRIBUTES}, []
    names = [f"{name}/{own.name}" for name in ("notebooks", "params", "reports")]
    advice = f"If Git holds data outside params, mark them -text in your {own.name}, to keep their line ends."
    return {name: _ATTRIBUTES for name in names if not (folder / name).exists()}, [advice]


def _example() -> dict[str, bytes]:
    names = [f"notebooks/{kind}.ipynb" for kind in CHAPTERS]
    names += [f"params/{stem}.yml" for stem in ("study", *CHAPTERS)]
    names += [f"params/data/{path.name}" for path in (TEMPLATE / "params" / "data").glob("simulate*")]
    return {name: (TEMPLATE / name).read_bytes() for name in names if (TEMPLATE / name).is_file()}


def _drafted(folder: Path, data: list[Path]) -> tuple[dict[str, bytes], list[str]]:
    from pmxreport.start.drafts import drafts

    texts, remarks = drafts(data, folder / "params")
    files = {f"notebooks/{kind}.ipynb": _without_outputs(kind) for kind in CHAPTERS if kind in texts}
    for name, headings in _PLACES.items():
        texts[name] = f"notebook: ../notebooks/{name}.ipynb\n"
        files[f"notebooks/{name}.ipynb"] = _places(headings)
    files |= {f"params/{name}.yml": f"{schema.MODELINE}\n{text}".encode() for name, text in texts.items()}
    return files, remarks


def _places(headings: tuple[str, ...]) -> bytes:
    """A notebook with a place to write under each heading. Importing nbformat would triple the time of `init`."""

    def cell(kind: str, name: str, source: list[str], **metadata: list[str]) -> dict[str, Any]:
        return {"cell_type": kind, "id": name, "metadata": metadata, "source": source}

    cells = [
        cell("markdown", "guide", [_GUIDE], tags=[HIDE]),
        cell("code", "parameters", [], tags=["parameters"]) | _NOT_RUN,
    ]
    for heading in headings:
        cells.append(cell("markdown", heading, [f"# {heading}"]))
        cells.append(cell("markdown", f"{heading}-text", [], tags=[PLACEHOLDER]))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return _as_file({"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5})


def _without_outputs(kind: str) -> bytes:
    """The stored outputs are the example's, and must not pass for the study's."""
    notebook = json.loads((TEMPLATE / "notebooks" / f"{kind}.ipynb").read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(_NOT_RUN)
    return _as_file(notebook)


def _as_file(notebook: dict[str, Any]) -> bytes:
    return f"{json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False)}\n".encode()
