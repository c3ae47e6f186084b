"""What tests share: small studies in a temporary folder, run through the library or the command."""

import csv
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import nbformat

from pmxreport.export.compose import compose
from pmxreport.export.parts import ChapterSource, StudyFacts
from pmxreport.params.chapter import Context

ROOT = Path(__file__).resolve().parents[1]


def write(folder, name, text):
    """Write an indented block of text as a file, and return its path."""
    path = Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8", newline="\n")
    return path


def in_folder(model, folder, values):
    """Typed parameters, as if they stood in the file `params.yml` of a folder."""
    return model.within(Context("params.yml", Path(folder)), values)


def chapter(model, folder, data, **keys):
    """Typed parameters for a table that is given as text."""
    write(folder, "data.csv", data)
    return in_folder(model, folder, {"data": "data.csv", **keys})


def values(exhibits, **keys):
    """The statistics of the one table row that matches the keys: each a number, or the reason for none."""
    rows = exhibits.numbers
    for column, value in keys.items():
        rows = rows[rows[column] == value]
    assert len(rows) > 0 and rows.statistic.is_unique, rows
    return {row.statistic: row.reason if row.value != row.value else row.value for row in rows.itertuples()}


def command(*arguments, cwd=None, env=None):
    """Run `pmxreport` in a process of its own."""
    return subprocess.run(
        [sys.executable, "-m", "pmxreport", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONUTF8": "1"} | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        check=False,
    )


def results(report):
    with (report / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def files_of(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def own_notebook(folder, *sources, name="own", parameters="title = None"):
    """Write a notebook of code cells and a parameter file that runs it. Returns the parameter file."""
    cells = [nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]})]
    cells += [nbformat.v4.new_code_cell(textwrap.dedent(source).strip()) for source in sources]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), Path(folder, f"{name}.ipynb"))
    return write(folder, f"{name}.yml", f"notebook: {name}.ipynb\n")


def executed(*items):
    """A notebook as if it had run. An item is Markdown text, a list of exhibits, a MIME bundle or a cell."""
    cells = []
    for item in items:
        if isinstance(item, str):
            cells.append(nbformat.v4.new_markdown_cell(textwrap.dedent(item)))
        elif isinstance(item, nbformat.NotebookNode):
            cells.append(item)
        else:
            bundles = [item] if isinstance(item, dict) else [each._repr_mimebundle_() for each in item]
            outputs = [nbformat.v4.new_output("display_data", bundle) for bundle in bundles]
            cells.append(nbformat.v4.new_code_cell(outputs=outputs))
    return nbformat.v4.new_notebook(cells=cells)


def document_of(*items, folder=".", study=None):
    """The composed document of `executed(*items)`, without a kernel."""
    return compose(
        [(ChapterSource("own", None, "own.ipynb", str(folder)), executed(*items))],
        None,
        study or StudyFacts(),
    )
