"""Part of `make refresh`: writes the list of exhibits, and notes new prose in the shipped notebooks."""

import inspect
from pathlib import Path

import nbformat

from pmxreport.chapters import CHAPTERS
from pmxreport.export.cells import DIGESTS, digest
from pmxreport.params.options import TITLED

DOCS = Path(__file__).parent
OPENING = """# Exhibits

These are the names that the key [`exhibits`](parameters.md#choosing-and-ordering-exhibits) takes,
and the methods of a notebook's `analysis`.
All but `summary` also take the [options](notebooks.md#choosing-what-an-exhibit-shows) `title`, `caption` and `name`.
`make refresh` writes this page from the code."""


def list_of_exhibits() -> str:
    lines = [OPENING]
    for chapter in CHAPTERS.values():
        lines += ["", f"## {chapter.name}", "", "| exhibit | shows | options |", "|---|---|---|"]
        for name, declared in chapter.params_class.EXHIBITS.items():
            summary = (inspect.getdoc(getattr(chapter.analysis_class, name)) or "").splitlines()[0]
            options = ", ".join(f"`{option}`" for option in declared.options if option not in TITLED)
            lines.append(f"| `{name}` | {summary} | {options} |")
    return "\n".join(lines) + "\n"


def known_prose() -> str:
    """The digests so far, with those of the present notebooks. Users keep their copies, so none is removed."""
    lines = set(DIGESTS.read_text(encoding="utf-8").splitlines())
    known = {line.split()[0] for line in lines}
    for name in CHAPTERS:
        for cell in nbformat.read(DOCS.parent / "notebooks" / f"{name}.ipynb", as_version=4).cells:
            if cell.cell_type == "markdown" and digest(cell.source) not in known:
                lines.add(f"{digest(cell.source)} {cell.source.splitlines()[0][:60].rstrip()}")
    return "".join(f"{line}\n" for line in sorted(lines, key=lambda line: (line.split(" ", 1)[1], line)))


if __name__ == "__main__":
    (DOCS / "exhibits.md").write_text(list_of_exhibits(), encoding="utf-8")
    DIGESTS.write_text(known_prose(), encoding="utf-8")
