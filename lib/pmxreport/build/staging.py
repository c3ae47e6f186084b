"""Replace a report folder whole or not at all."""

import hashlib
import shutil
from pathlib import Path

from filelock import FileLock

from pmxreport.build import manifest


def publish(files: dict[str, bytes], folder: Path) -> list[str]:
    """Write the files beside `folder`, add the user's own files, and swap. Returns messages for the user."""
    new, old = (folder.with_name(f".{folder.name}.{suffix}") for suffix in ("new", "old"))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if old.exists() and not folder.exists():  # a build was killed between its two renames
            old.rename(folder)
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        for path, content in files.items():
            (new / path).parent.mkdir(parents=True, exist_ok=True)
            (new / path).write_bytes(content)
        messages = _carry_over(folder, new)
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    return messages


def _carry_over(folder: Path, new: Path) -> list[str]:
    """Copy every file that the last build did not write as it now is."""
    last = manifest.read_manifest(folder)
    messages = []
    for path in (path for path in sorted(folder.rglob("*")) if not path.is_dir()):
        name = path.relative_to(folder).as_posix()
        if last and (
            name == manifest.NAME or last.outputs.get(name) == hashlib.sha256(path.read_bytes()).hexdigest()
        ):
            continue
        target = new / name
        while target.exists() or (target != new / name and (folder / name).with_name(target.name).exists()):
            target = target.with_stem(f"{target.stem}-edited")
        if target != new / name:
            messages.append(f"{path} had been edited, and is kept as {target.name}.")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, target)
    return messages
