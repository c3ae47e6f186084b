"""Where a run's files are, and their text."""

import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from pmxreport.data.dataset import Input
from pmxreport.data.formats.files import Content
from pmxreport.data.read import read_hashed
from pmxreport.faults import Refusal

MOST_TEXT = 500_000_000  # bytes of a listing, or of a file of estimates
_PACKED = ("", ".gz", ".zip", ".bz2", ".xz")
_FORTRAN = re.compile(r"(?<=[\d.])(?:[dD]|(?=[-+]\d))")  # an exponent of three digits loses its E


@dataclass
class RunFiles:
    """Reads files by their paths from the parameter file's folder, and notes each with its hash."""

    folder: Path
    place: str
    """The parameter file and its key, for messages."""
    inputs: list[Input] = field(default_factory=list)

    def first(self, *paths: str) -> str | None:
        """The first of the paths that leads to a file, be it packed or named in another letter case."""
        for path in (path + ending for path in paths for ending in _PACKED):
            if (self.folder / path).is_file():
                return path
        for folder, name in map(posixpath.split, paths):
            alike = [file for file in (self.folder / folder).glob("*") if file.name.lower() == name.lower()]
            if len(alike) == 1 and alike[0].is_file():
                return posixpath.join(folder, alike[0].name)
        return None

    def text(self, path: str) -> str:
        def whole(content: Content) -> str:
            pieces, size = [], 0
            for piece in content.pieces():
                if (size := size + len(piece)) > MOST_TEXT:
                    raise Refusal(f"{path}: a run's listing or estimates may have {MOST_TEXT // 10**6} MB.")
                pieces.append(piece)
            return b"".join(pieces).decode()

        text, file = read_hashed(self.folder / path, path, self.place, whole)
        self.inputs.append(file)
        return text


def beside(file: str, name: str) -> str:
    """Where a path that stands in a file leads.

    >>> beside("runs/1/1.lst", "..\\\\data.csv"), beside("1.lst", "sdtab")
    ('runs/1/../data.csv', 'sdtab')
    """
    name = name.replace("\\", "/").removeprefix("./")
    return name if re.match(r"[A-Za-z]:/", name) else posixpath.join(posixpath.dirname(file), name)


def number(text: str) -> float:
    """A number as Fortran prints it, or NaN.

    >>> number("1.5D+01"), number("2.0-100"), number("*****")
    (15.0, 2e-100, nan)
    """
    try:
        return float(_FORTRAN.sub("E", text, count=1))
    except ValueError:
        return float("nan")
