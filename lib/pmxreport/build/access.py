"""Give a new folder the permissions of the one that it replaces: what was closed to others stays closed."""

import contextlib
import ctypes
import os
import shutil
import struct
import sys
from pathlib import Path

_FILE_OBJECT, _DACL = 1, 4
_PROTECTED, _UNPROTECTED = 0x8000_0000, 0x2000_0000
_SE_DACL_PROTECTED, _INHERITED_ACE = 0x1000, 0x10


def copy_access(old: Path, new: Path) -> None:
    if sys.platform == "win32":
        _copy_access_list(old, new)
    else:
        with contextlib.suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
    shutil.copystat(old, new)  # with Linux's access list


def own_access_list(descriptor: bytes) -> tuple[bytes, bool] | None:
    """The access list in a Windows security descriptor, and whether it shuts out inherited entries.

    None if it is all inherited, as a new folder's is anyway. Setting one takes a right that users of a share may lack.
    """
    control, start = struct.unpack_from("<2xH12xI", descriptor)
    if not start:
        return None
    size, entries = struct.unpack_from("<2xHH", descriptor, start)
    protected, explicit, place = bool(control & _SE_DACL_PROTECTED), False, start + 8
    for _ in range(entries):
        flags, length = struct.unpack_from("<xBH", descriptor, place)
        explicit |= not flags & _INHERITED_ACE
        place += length
    return (descriptor[start : start + size], protected) if protected or explicit else None


if sys.platform == "win32":

    def _copy_access_list(old: Path, new: Path) -> None:
        security = ctypes.WinDLL("advapi32", use_last_error=True)
        descriptor, needed = (
            ctypes.create_string_buffer(1 << 17),
            ctypes.c_ulong(),
        )  # a list has at most 64 kB
        if not security.GetFileSecurityW(str(old), _DACL, descriptor, len(descriptor), ctypes.byref(needed)):
            if (code := ctypes.get_last_error()) in (1, 50):  # this file system has no access lists
                return
            raise ctypes.WinError(code)
        if found := own_access_list(descriptor.raw):
            entries, protected = found
            parts = ctypes.c_ulong(_DACL | (_PROTECTED if protected else _UNPROTECTED))
            if code := security.SetNamedSecurityInfoW(
                str(new), _FILE_OBJECT, parts, None, None, entries, None
            ):
                raise ctypes.WinError(code)
