"""The executed chapters of the last build, each good for as long as nothing that it read has changed."""

import os
import pickle
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pmxreport.build.execute import Run
from pmxreport.build.kernel.reads import Stamps, changed, stamp
from pmxreport.build.plan import ChapterPlan


@dataclass(frozen=True)
class _Kept:
    """An executed chapter, with all that it was made from."""

    definition: object
    reads: Stamps
    neighbours: dict[Path, set[str]]
    """A run's tables are looked for, so the files that are not there matter too."""
    run: bytes
    """Pickled, since a build goes on to change the notebook."""

    def is_current(self, definition: object) -> bool:
        unchanged = self.definition == definition and not changed(self.reads)
        return unchanged and all(names_in(folder) == names for folder, names in self.neighbours.items())


class Memory:
    """Runs a chapter, unless it is certain to give what it gave before.

    That holds only for the shipped code, which opens each of its files through Python.
    """

    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}
        self.ran: list[str] = []
        """The chapters that this build has run."""
        self.reused: Stamps = {}
        """The files that its other chapters read when they last ran."""

    def run(self, chapter: ChapterPlan, execute: Callable[[ChapterPlan], Run]) -> Run:
        definition = (
            chapter.file.path,
            chapter.notebook.path,
            chapter.notebook.content,
            repr(chapter.injected),
        )
        kept = self._kept.get(chapter.name)
        if kept and kept.is_current(definition):
            self.reused.update(kept.reads)
            return pickle.loads(kept.run)
        self.ran.append(chapter.name)
        start = time.time_ns()
        run = execute(chapter)
        if not chapter.notebook.has_own_code:
            neighbours = {folder: names_in(folder, start) for folder in folders_of(run.reads)}
            self._kept[chapter.name] = _Kept(definition, run.reads, neighbours, pickle.dumps(run))
        return run


def folders_of(files: Iterable[str]) -> set[Path]:
    return {Path(file).parent for file in files if os.path.isdir(Path(file).parent)}  # noqa: PTH112


def names_in(folder: Path, before: float = float("inf")) -> set[str]:
    """The files in a folder, but for the command's own output and what editors keep while they work.

    A file that came while a chapter ran may have been missed. `before`, a time in nanoseconds, leaves those out.
    """
    outputs = {os.fstat(stream.fileno()).st_ino for stream in (sys.stdout, sys.stderr)} - {0}
    names = set()
    for path in folder.glob("[!.~#]*"):
        found = stamp(path)
        temporary = path.name.endswith(("~", ".tmp", ".swp", ".failed.ipynb"))
        if found and found.changed < before and found.inode not in outputs and not temporary:
            names.add(path.name)
    return names
