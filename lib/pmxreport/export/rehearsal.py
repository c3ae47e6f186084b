"""Have pandoc convert a report's fixed prose while its notebooks are still running."""

import contextlib
from functools import cache

from pmxreport.export import pandoc
from pmxreport.export.appendices import METHODS, method_parts
from pmxreport.export.parts import Picture, Prose
from pmxreport.export.prose import Cleaner
from pmxreport.faults import Fault

_SYNTAXES = {"html": "html", "pdf": "typst"}


@cache
def rehearse(markdown: tuple[str, ...], formats: tuple[str, ...]) -> None:
    """`pandoc` remembers the results. A fault is left for the real pass, which knows the cell to name."""
    cleaner = Cleaner("", lambda *_: Picture("", 0, ""), [])
    with contextlib.suppress(Fault):
        methods = [file.read_text(encoding="utf-8") for file in METHODS.values()]
        read = pandoc.read_each([*markdown, *methods])[: len(markdown)]  # in one call
        parts = [part for blocks in read for part in cleaner.parts(blocks)]
        parts += method_parts(list(METHODS))
        for syntax in filter(None, map(_SYNTAXES.get, formats)):
            pandoc.write_all([part.blocks for part in parts if isinstance(part, Prose)], syntax)
