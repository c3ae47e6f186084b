"""Replace a report folder whole or not at all.

The new report is written beside the folder as `.NAME.staging-XXXXXXXX`, and the two are swapped in one step.
Where that cannot be done, the old report is first renamed to `.NAME.staging-XXXXXXXX.old`. It has that
name only while it is whole, so `recover` can put it back.
"""

import contextlib
import ctypes
import errno
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from pmxreport.faults import Fault, Refusal
from pmxreport.folder import manifest
from pmxreport.folder.access import copy_access
from pmxreport.folder.own_files import OwnFiles

_REMEDIES = {
    errno.ENOSPC: "Free some space, or give another folder as --out.",
    errno.EDQUOT: "Free some space, or give another folder as --out.",
    errno.EACCES: "Close any of its files that are open in Word, Excel or a PDF reader, and check that you "
    "may write to it and to the folder above it.",
    errno.EBUSY: "If it is a mount point, give it as --out, so that the report is a folder inside it.",
}


def make_ready(folder: Path, sources: Iterable[Path]) -> list[str]:
    """Before any work: undo a killed build's half swap, and refuse a folder that must not be replaced."""
    messages = recover(folder)
    real = folder.resolve()
    if real.exists() and not real.is_dir():
        raise Refusal(
            f"{folder} is a file, and the report's folder needs that name. Rename it, or use --out."
        )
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
    if not any(path.suffix == ".old" for path in _leftovers(real)):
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


def _leftovers(folder: Path) -> list[Path]:
    pattern = re.compile(rf"\.{re.escape(folder.name)}\.staging-[0-9a-f]{{8}}(\.old)?")
    beside = folder.parent.iterdir() if folder.parent.is_dir() else ()
    return sorted(path for path in beside if pattern.fullmatch(path.name))


def _tidy(folder: Path) -> list[str]:
    """With the lock held, whatever is staged beside the folder belongs to no running build."""
    messages = []
    for aside in (path for path in _leftovers(folder) if path.suffix == ".old"):
        staged = aside.with_suffix("")
        if folder.exists() and not staged.exists():  # the new report had taken its place
            with contextlib.suppress(OSError):
                aside.rename(staged)
        else:
            # Someone may have made the folder again since.
            home = (
                folder.with_name(f"{folder.name}-recovered-{staged.name[-8:]}") if folder.exists() else folder
            )
            aside.rename(home)
            messages.append(f"A build was cut short. The report from before it is back as {home}.")
    for path in _leftovers(folder):
        if path.suffix != ".old":
            _remove(path)
    return messages


def _remove(tree: Path) -> None:
    """What cannot be removed now, such as an open file on Windows, is tried again by the next build."""
    for parent, _, _ in os.walk(tree):
        with contextlib.suppress(OSError):
            Path(parent).chmod(stat.S_IRWXU)  # a read-only folder would keep its files
    shutil.rmtree(tree, ignore_errors=True)
