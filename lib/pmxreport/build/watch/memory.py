"""The executed chapters of the last build, each good for as long as nothing that it read has changed."""

import math
import pickle
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pmxreport.build.execute import Run
from pmxreport.build.kernel.reads import Stamp, changed, stamp
from pmxreport.build.plan import ChapterPlan


@dataclass(frozen=True)
class _Kept:
    asked: object
    reads: dict[str, Stamp]
    neighbours: dict[Path, list[str]]
    """A run's tables are looked for, so the files that are not there matter too."""
    run: bytes
    """Pickled, since a build goes on to change the notebook."""


class Memory:
    """Runs a chapter, unless it would give what it gave before."""

    def __init__(self) -> None:
        self._kept: dict[str, _Kept] = {}
        self.begin()

    def begin(self) -> None:
        self.ran: list[str] = []
        """The chapters that this build has run."""
        self.reused: dict[str, Stamp] = {}
        """The files that its other chapters read when they last ran."""

    @property
    def chapters(self) -> int:
        return len(self._kept)

    def run(self, chapter: ChapterPlan, execute: Callable[[ChapterPlan], Run]) -> Run:
        asked = (chapter.file.path, chapter.notebook.path, chapter.notebook.content, repr(chapter.injected))
        kept = self._kept.get(chapter.name)
        if (
            kept
            and kept.asked == asked
            and not changed(kept.reads)
            and kept.neighbours == listings(kept.neighbours)
        ):
            self.reused.update(kept.reads)
            run: Run = pickle.loads(kept.run)
            return run
        self.ran.append(chapter.name)
        start, run = time.time_ns(), execute(chapter)
        folders = {Path(path).parent for path in run.reads}
        self._kept[chapter.name] = _Kept(asked, run.reads, listings(folders, start), pickle.dumps(run))
        return run


def listings(folders: Iterable[Path], by: float = math.inf) -> dict[Path, list[str]]:
    """The files in each folder, but for those that editors keep while they work.

    A file that came while a chapter ran may have been missed. `by`, a time in nanoseconds, leaves those out.
    """
    return {
        folder: sorted(
            path.name
            for path in folder.glob("[!.~#]*")
            if not path.name.endswith(("~", ".tmp", ".swp", ".failed.ipynb"))
            and path.is_file()
            and (stamp(path) or [0])[-1] < by
        )
        for folder in folders
    }
