"""What the user has put into a report folder, or changed in it, goes on into the next report."""

import os
import shutil
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path, PurePosixPath

from pmxreport.folder import manifest
from pmxreport.folder.access import copy_access
from pmxreport.wording import listed

DOCUMENTS = ("report.html", "report.pdf", "report.docx", "qc.xlsx")


def entries(folder: Path) -> Iterator[str]:
    """Everything in a folder by its path there, each folder before its content. Links are not followed."""
    for path in sorted(folder.iterdir()):
        yield path.name
        if is_folder(path):
            yield from (f"{path.name}/{name}" for name in entries(path))


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


class OwnFiles:
    """The files of a report's folder that the user added or changed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        last = manifest.read_manifest(folder)
        # Without a manifest, nothing shows that a document is not an earlier build's.
        self._outputs: dict[str, str | None] = dict.fromkeys(DOCUMENTS)
        if last:
            self._outputs = {**last.outputs, manifest.NAME: manifest.sha256_of(folder / manifest.NAME)}
        self._output_folders = {str(PurePosixPath(name).parent) for name in self._outputs}
        self._seen: set[tuple[object, ...]] = set()
        self._places: dict[str, str] = {}
        """Where each folder has gone."""
        self._said: list[str] = []
        self._dropped: list[str] = []

    def carry(self, old: Path, new: Path) -> None:
        """Put into `new` all that no build wrote as it now is in `old`, which stays whole.

        A second call takes only what has changed since the first.
        """
        folders = []
        for name in entries(old) if old.exists() else ():
            source, (parent, _, base) = old / name, name.rpartition("/")
            target = new / self._places.get(parent, parent) / base
            if is_folder(source):
                if name not in self._places:
                    target = target if is_folder(target) else self._free(name, source, target)
                    self._places[name] = target.relative_to(new).as_posix()
                    if name not in self._output_folders:
                        target.mkdir(parents=True, exist_ok=True)
                    folders.append((source, target))
            elif self._is_new(name, source) and self._is_own(name, source, target):
                target.parent.mkdir(parents=True, exist_ok=True)
                _link(source, self._free(name, source, target))
        for source, target in folders:
            if target.exists():
                copy_access(source, target)

    def messages(self, written: Collection[str]) -> list[str]:
        gone = [name for name in self._dropped if name in DOCUMENTS and name not in written]
        removal = f"{self._folder}: removed the earlier {listed(gone)}, which this build did not ask for."
        return self._said + ([removal] if gone else [])

    def _is_new(self, name: str, source: Path) -> bool:
        status, before = source.lstat(), len(self._seen)
        self._seen.add((name, status.st_size, status.st_mtime_ns))
        return len(self._seen) > before

    def _is_own(self, name: str, source: Path, target: Path) -> bool:
        if name not in self._outputs and not target.is_file():
            return True
        digest = manifest.sha256_of(source)
        if digest and digest == self._outputs.get(name):
            self._dropped.append(name)
            return False
        return digest is None or digest != manifest.sha256_of(target)

    def _free(self, name: str, source: Path, target: Path) -> Path:
        """The name of an output is given up even if it is not written again, or it would pass for a new one."""
        if name not in self._outputs and not os.path.lexists(target):
            return target
        stems = (f"{target.stem}-edited{f'-{i}' if i > 1 else ''}" for i in count(1))
        stem = next(s for s in stems if not any(os.path.lexists(p.with_stem(s)) for p in (source, target)))
        why = "had been edited" if self._outputs.get(name) else "is not known to be from a build"
        self._said.append(f"{self._folder / name} {why}, and is kept as {target.with_stem(stem).name}.")
        return target.with_stem(stem)


def _link(source: Path, target: Path) -> None:
    """A hard link takes no time or space, and stays the file that an editor has open."""
    if source.is_symlink():
        target.symlink_to(source.readlink(), source.is_dir())
        return
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)
