"""The SHA-256 hashes that tie a report to its files."""

import hashlib
import os
from pathlib import Path

_SOURCE = (".py", ".md", ".txt", ".typ", ".html", ".css", ".js", ".xml")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def sha256_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_of_source(package: Path) -> str:
    """One hash of a package's code, templates and texts, however it was installed.

    Line endings do not count, as git may change them on Windows. Nor does `template/`, the example that only
    a wheel has here, or what an editor hides in the folder.
    """
    files = {}
    for folder, folders, names in os.walk(package):
        folders[:] = [name for name in folders if name not in ("template", "__pycache__") and name[0] != "."]
        for name in names:
            if name.endswith(_SOURCE) and name[0] != ".":
                path = Path(folder, name)
                files[path.relative_to(package).as_posix()] = sha256(
                    path.read_bytes().replace(b"\r\n", b"\n")
                )
    return sha256("".join(f"{files[name]}  {name}\n" for name in sorted(files)).encode())
