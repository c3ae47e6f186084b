"""Inside a kernel: let a notebook import the user's own modules, and note what it imports and reads."""

import json
import os
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

import ipykernel

from pmxreport.build.kernel.reads import note_reads
from pmxreport.hashes import sha256


def watch(folders: list[str], log: str) -> None:
    """`log` gets a line for each module that is neither installed nor Python's own, wherever it is found."""
    sys.path.extend(folders)  # last, so that they cannot stand in for installed packages
    homes = (Path(os.__file__).parent, Path(ipykernel.__file__).parents[1], Path(__file__).parents[2])
    stock = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        path = Path(self.path).absolute()
        if {"site-packages", "dist-packages"} & {*path.parts} or any(map(path.is_relative_to, homes)):
            return stock(self, fullname)
        source = self.get_data(self.path)  # not the compiled copy, which can be older than the hash says
        with Path(log).open("a", encoding="ascii") as file:
            print(json.dumps([str(path), sha256(source)]), file=file)
        return self.source_to_code(source, self.path)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]


def watch_reads(log: str) -> None:
    """`log` gets a line for each other file of the user's that is opened."""
    file = Path(log).open("a", encoding="ascii", buffering=1)  # noqa: SIM115
    note_reads(lambda *seen: file.write(json.dumps(seen) + "\n"), [Path(log).parent])
