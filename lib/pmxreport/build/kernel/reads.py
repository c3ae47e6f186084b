"""Which of the user's files a process reads, so that a watching build knows what a saved file affects."""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

_SYSTEM = ("/proc", "/sys", "/etc", "/usr/share", "/usr/lib")
_INSTALLED = {"site-packages", "dist-packages", "__pycache__"}


class Stamp(NamedTuple):
    """What differs once a file is saved again."""

    inode: int
    size: int
    modified: int
    changed: int


Stamps = dict[str, Stamp | None]
"""By path. None stands for no file."""


def stamp(path: str | Path) -> Stamp | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):  # such as a parameter's text that is no path
        return None
    if not S_ISREG(status.st_mode):
        return None
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def note_reads(note: Callable[[str, Stamp | None, bool], object], apart: Iterable[Path] = ()) -> None:
    """From now on, call `note` with each file that Python opens, its stamp, and whether it is opened for writing."""
    homes = (Path(os.__file__).parent, Path(__file__).parents[2], *apart, *map(Path, _SYSTEM))
    starts = tuple(f"{home.absolute()}{os.sep}" for home in homes)

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int):
            return
        name, mode, flags = arguments
        written = bool(flags & (os.O_WRONLY | os.O_RDWR))
        if mode is None and not written:  # os.open, whose path need not start from the current folder
            return
        path = Path(os.fsdecode(name)).absolute()
        if _INSTALLED.isdisjoint(path.parts) and not str(path).startswith(starts):
            note(str(path), stamp(path), written)

    sys.addaudithook(hook)


class Reads(Stamps):
    """Each file with the stamp that it had when it was first read. Files that the reader itself writes do not count."""

    def __init__(self) -> None:
        self._written: set[str] = set()

    def note(self, path: str, found: Stamp | None, written: bool) -> None:
        if written:
            self._written.add(path)
            self.pop(path, None)
        elif path not in self._written:
            self.setdefault(path, found and Stamp(*found))


def changed(stamps: Stamps) -> list[str]:
    return [path for path, found in stamps.items() if stamp(path) != found]
