"""Which of the user's files a process reads, so that a watching build knows what a saved file affects."""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Stamp = tuple[int, ...] | None
"""It differs once a file is saved again. None stands for no file."""
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib")


def stamp(path: str | Path) -> Stamp:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):  # such as a parameter's text that is no path
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def note_reads(note: Callable[[str, Stamp, bool], object], apart: Iterable[Path] = ()) -> None:
    """From now on, call `note` with each file that Python opens, its stamp, and whether it is opened for writing."""
    homes = (Path(os.__file__).parent, Path(__file__).parents[2], *apart, *map(Path, _SYSTEM))
    starts = tuple(f"{home.absolute()}{os.sep}" for home in homes)

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path = str(Path(os.fsdecode(arguments[0])).absolute())
            installed = any(part in path for part in ("site-packages", "dist-packages", "__pycache__"))
            if not (installed or path.startswith(starts) or os.path.isdir(path)):  # noqa: PTH112
                note(path, stamp(path), bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))

    sys.addaudithook(hook)


class Reads(dict[str, Stamp]):
    """Each file with the stamp that it had when it was first read. Files that the reader itself writes do not count."""

    def __init__(self) -> None:
        self._written: set[str] = set()

    def note(self, path: str, found: Iterable[int] | None, written: bool) -> None:
        if written:
            self._written.add(path)
            self.pop(path, None)
        elif path not in self._written:
            self.setdefault(path, None if found is None else tuple(found))


def changed(stamps: dict[str, Stamp]) -> list[str]:
    return [path for path, found in stamps.items() if stamp(path) != found]
