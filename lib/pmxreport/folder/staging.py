"""Replace a report folder whole or not at all, with the user's own files and its permissions.

The new report is written beside the folder as `.NAME.staging-XXXXXXXX`, and the two are swapped in one step.
Where that cannot be done, the old report is first renamed to `.NAME.staging-XXXXXXXX.old`. It has that
name only while it is whole, so `recover` can put it back.
"""

import contextlib
import ctypes
import errno
import glob
import os
import shutil
import stat
import struct
import sys
import time
from collections.abc import Callable, Collection, Iterable
from itertools import chain, count
from pathlib import Path, PurePosixPath

from pmxreport.faults import Fault, Refusal
from pmxreport.folder import manifest
from pmxreport.wording import listed

_REMEDIES = {
    errno.ENOSPC: "Free some space, or give another folder as --out.",
    errno.EDQUOT: "Free some space, or give another folder as --out.",
    errno.EACCES: "Close any of its files that are open in Word, Excel or a PDF reader, and check that you "
    "may write to it and to the folder above it.",
    errno.EBUSY: "If it is a mount point, give it as --out, so that the report is a folder inside it.",
}
DOCUMENTS = ("report.html", "report.pdf", "report.docx", "qc.xlsx")
_DACL = 4
_PROTECTED, _AUTO_INHERITED, _KEEP_AUTO_INHERITED = 0x1000, 0x400, 0x100  # flags of a security descriptor
_INHERITED = 0x10  # and of an entry in its list
_NO_ACCESS_LISTS = (1, 50)  # Windows's errors on a file system without them


def make_ready(folder: Path, sources: Iterable[Path]) -> list[str]:
    """Before any work: undo a killed build's half swap, and refuse a folder that must not be replaced."""
    messages = recover(folder)
    real = folder.resolve()
    if real.exists() and not real.is_dir():
        raise Refusal(f"{folder} is a file, and the report needs that name. Rename it, or use --out.")
    for source in sources:
        if source.parent.resolve().is_relative_to(real):
            raise Refusal(
                f"{folder} holds {source.name}, so it cannot also be the report's folder, which a build replaces.",
                "Give another folder as --out.",
            )
    if Path.cwd().is_relative_to(real):
        raise Refusal(
            f"{folder} is replaced as a whole, so it cannot be built from inside.",
            "Change to a folder outside it, and run the command again.",
        )
    manifest.read_manifest(folder)  # refuses a later format
    return messages


def publish(files: dict[str, bytes], folder: Path, check: Callable[[], None] = lambda: None) -> list[str]:
    """Make `files`, with the user's own, the content of `folder`. Returns messages for the user.

    `check` can still stop it, at a moment when no other build can publish there.
    """
    real = folder.resolve()  # if it is a link, the link stays
    staged = real.with_name(f".{real.name}.staging-{os.urandom(4).hex()}")
    real.parent.mkdir(parents=True, exist_ok=True)
    with _lock(real):
        check()
        messages = _tidy(real)
        try:
            own = OwnFiles(folder)
            _write(files, staged, like=real)
            own.carry(real, staged)
            _swap(staged, real)
        except OSError as error:
            _tidy(real)
            raise Fault(
                f"{folder} could not be written ({error.strerror}). Any earlier report there is as it was.",
                _REMEDIES.get(error.errno or 0, str(error.filename or "")),
            ) from None
        own.carry(staged, real)  # whatever was saved in the moment before the swap
        _tidy(real)
    return messages + own.messages(files)


def recover(folder: Path) -> list[str]:
    """Put back a report that a killed build had set aside. Nothing is written if there is none."""
    real = folder.resolve()
    if not _leftovers(real, ".old"):
        return []
    with _lock(real):
        return _tidy(real)


def _lock(folder: Path) -> contextlib.AbstractContextManager[object]:
    """The system releases it when its holder dies. Colleagues who share the folder can take it too."""
    from filelock import FileLock

    return FileLock(folder.with_name(f".{folder.name}.lock"), mode=0o666)


def _write(files: dict[str, bytes], staged: Path, like: Path) -> None:
    staged.mkdir()
    if like.exists():
        copy_access(like, staged)
    for name, content in files.items():
        (staged / name).parent.mkdir(parents=True, exist_ok=True)
        (staged / name).write_bytes(content)


def _swap(staged: Path, folder: Path) -> None:
    """Afterwards `staged` is the old report, if there was one."""
    if not folder.exists():
        _rename(staged, folder)
    elif not _exchange(staged, folder):
        aside = _rename(folder, staged.with_name(f"{staged.name}.old"))
        _rename(staged, folder)
        with contextlib.suppress(OSError):  # the new report is in place, whatever becomes of the old
            aside.rename(staged)


def _rename(folder: Path, name: Path) -> Path:
    """Windows refuses while any file in it is open, and virus scanners open new files for a moment."""
    for pause in (0.05, 0.2, 0.5):
        with contextlib.suppress(PermissionError):
            return folder.rename(name)
        time.sleep(pause)
    return folder.rename(name)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step. False where the system or the file system cannot."""
    if sys.platform != "linux" or not (call := getattr(ctypes.CDLL(None), "renameat2", None)):
        return False
    at_cwd, rename_exchange = -100, 2
    return call(at_cwd, os.fsencode(one), at_cwd, os.fsencode(other), rename_exchange) == 0


def _leftovers(folder: Path, suffix: str = "") -> list[Path]:
    return sorted(folder.parent.glob(f".{glob.escape(folder.name)}.staging-{'[0-9a-f]' * 8}{suffix}"))


def _tidy(folder: Path) -> list[str]:
    """With the lock held, whatever is staged beside the folder belongs to no running build."""
    messages = []
    for aside in _leftovers(folder, ".old"):
        staged = aside.with_suffix("")
        if folder.exists() and not staged.exists():  # the new report had taken its place
            with contextlib.suppress(OSError):
                aside.rename(staged)
        else:
            home = folder
            if folder.exists():  # someone has made it again since
                home = folder.with_name(f"{folder.name}-recovered-{staged.name[-8:]}")
            aside.rename(home)
            messages.append(f"A build was cut short. The report from before it is back as {home}.")
    # What cannot be removed now, such as an open file on Windows, is tried again by the next build.
    for tree in _leftovers(folder):
        for parent, _, _ in os.walk(tree):
            with contextlib.suppress(OSError):
                Path(parent).chmod(stat.S_IRWXU)  # a read-only folder would keep its files
        shutil.rmtree(tree, ignore_errors=True)
    return messages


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
        self._renamed: dict[str, str] = {}
        """The new names of folders."""
        self._said: list[str] = []
        self._dropped: list[str] = []

    def carry(self, old: Path, new: Path, inside: str = "") -> None:
        """Put into `new` all that no build wrote as it now is in `old`, which stays whole. Links are not followed.

        A second call takes only what has changed since the first. `inside` is the path of `old` in the report.
        """
        for source in sorted(old.iterdir()) if old.exists() else ():
            name, target = inside + source.name, new / source.name
            if is_folder(source):
                if name not in self._renamed and not is_folder(target):
                    self._renamed[name] = self._free(name, source, target).name
                target = new / self._renamed.get(name, source.name)
                if name not in self._output_folders:
                    target.mkdir(parents=True, exist_ok=True)
                self.carry(source, target, f"{name}/")
                if target.exists():
                    copy_access(source, target)
            elif self._is_new(name, source) and self._is_own(name, source, target):
                new.mkdir(parents=True, exist_ok=True)
                _link(source, self._free(name, source, target))

    def messages(self, written: Collection[str]) -> list[str]:
        if gone := [name for name in self._dropped if name in DOCUMENTS and name not in written]:
            self._said.append(f"{self._folder}: removed the earlier {listed(gone)}, not asked for again.")
        return self._said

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
        stems = chain([f"{target.stem}-edited"], (f"{target.stem}-edited-{i}" for i in count(2)))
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


def copy_access(old: Path, new: Path) -> None:
    if sys.platform == "win32":
        _copy_access_list(old, new)
    else:
        with contextlib.suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
    shutil.copystat(old, new)  # with Linux's access list


def descriptor_to_set(descriptor: bytes) -> bytes | None:
    """The Windows security descriptor that gives another folder the access list of this one.

    None if the list is all inherited, as a new folder's is anyway. To set one takes a right that users of a share may lack.
    """
    control, start = struct.unpack_from("<2xH12xI", descriptor)
    if not start:
        return None
    own, place = bool(control & _PROTECTED), start + 8
    for _ in range(*struct.unpack_from("<4xH", descriptor, start)):
        flags, length = struct.unpack_from("<xBH", descriptor, place)
        own |= not flags & _INHERITED
        place += length
    if control & _AUTO_INHERITED:
        control |= _KEEP_AUTO_INHERITED
    if not own:
        return None
    return descriptor[:2] + struct.pack("<H", control) + descriptor[4:]


if sys.platform == "win32":

    def _copy_access_list(old: Path, new: Path) -> None:
        security = ctypes.WinDLL("advapi32", use_last_error=True)
        found, needed = ctypes.create_string_buffer(1 << 17), ctypes.c_ulong()  # a list has at most 64 kB
        done = security.GetFileSecurityW(str(old), _DACL, found, len(found), ctypes.byref(needed))
        if done and (descriptor := descriptor_to_set(found.raw)):
            done = security.SetFileSecurityW(str(new), _DACL, descriptor)
        if not done and (code := ctypes.get_last_error()) not in _NO_ACCESS_LISTS:
            raise ctypes.WinError(code)
