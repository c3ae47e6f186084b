"""Give a new folder the permissions of the one that it replaces: what was closed to others stays closed."""

import contextlib
import ctypes
import os
import shutil
import struct
import sys
from pathlib import Path

_DACL = 4
_PROTECTED, _AUTO_INHERITED, _KEEP_AUTO_INHERITED = 0x1000, 0x400, 0x100  # flags of a security descriptor
_INHERITED = 0x10  # and of an entry in its list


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
    return descriptor[:2] + struct.pack("<H", control) + descriptor[4:] if own else None


if sys.platform == "win32":

    def _copy_access_list(old: Path, new: Path) -> None:
        security = ctypes.WinDLL("advapi32", use_last_error=True)
        found, needed = ctypes.create_string_buffer(1 << 17), ctypes.c_ulong()  # a list has at most 64 kB
        done = security.GetFileSecurityW(str(old), _DACL, found, len(found), ctypes.byref(needed))
        if done and (descriptor := descriptor_to_set(found.raw)):
            done = security.SetFileSecurityW(str(new), _DACL, descriptor)
        if not done and (code := ctypes.get_last_error()) not in (
            1,
            50,
        ):  # a file system without access lists
            raise ctypes.WinError(code)
