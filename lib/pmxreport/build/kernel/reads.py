"""Which of the user's modules a kernel imports, for the manifest, and which files a process opens, for `--watch`."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from stat import S_ISREG
from types import CodeType
from typing import Any, NamedTuple

from pmxreport.hashes import sha256

_INSTALLED = {"site-packages", "dist-packages", "__pycache__"}
_LIBRARIES = (Path(os.__file__).parent, Path(__file__).parents[2])
_SYSTEM = ("/proc/", "/sys/", "/etc/", "/usr/share/", "/usr/lib/")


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


def changed(stamps: Stamps) -> list[str]:
    return [path for path, found in stamps.items() if stamp(path) != found]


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


def note_reads(note: Callable[[str, Stamp | None, bool], object], apart: Iterable[Path] = ()) -> None:
    """From now on, call `note` with each file that Python opens, its stamp, and whether it is opened for writing."""
    skipped = (*_SYSTEM, *(f"{folder}{os.sep}" for folder in apart))

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int):
            return
        name, mode, flags = arguments
        written = bool(flags & (os.O_WRONLY | os.O_RDWR))
        if mode is None and not written:  # os.open, whose path need not start from the current folder
            return
        path = Path(os.fsdecode(name)).absolute()
        if _is_users(path) and not str(path).startswith(skipped):
            note(str(path), stamp(path), written)

    sys.addaudithook(hook)


class OwnModules:
    """A finder for `sys.meta_path`. It logs the hash of each module that is neither installed nor Python's own."""

    def __init__(self, log: Path) -> None:
        self.log = log

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if spec := finder.find_spec(name, path, target):
                if type(spec.loader) is SourceFileLoader and _is_users(Path(spec.loader.path)):
                    spec.loader = _HashingLoader(name, spec.loader.path, self.log)
                return spec
        return None


class _HashingLoader(SourceFileLoader):
    """Runs the source that it has hashed, and never a compiled copy, which can be older."""

    def __init__(self, name: str, path: str, log: Path) -> None:
        super().__init__(name, path)
        self.log = log

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        append_line(self.log, str(Path(self.path).absolute()), sha256(source))
        return self.source_to_code(source, self.path)


def append_line(log: Path, *values: object) -> None:
    with log.open("a", encoding="ascii") as file:
        file.write(json.dumps(values) + "\n")


def lines_of(log: Path) -> list[Any]:
    """The values of each line of a log, but for a last one that a kill has cut short."""
    if not log.exists():
        return []
    return [json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]]


def _is_users(path: Path) -> bool:
    return _INSTALLED.isdisjoint(path.parts) and not any(map(path.is_relative_to, _LIBRARIES))
