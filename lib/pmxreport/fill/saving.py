"""Replace a writer's file whole or not at all, and keep its previous version."""

import os
import re
from pathlib import Path

from pmxreport.faults import Fault, Refusal
from pmxreport.folder.access import copy_access


def require_writable(path: Path) -> None:
    """Word names the file that says who has a document open by `~$` in place of up to two of its letters."""
    real = path.resolve()
    if real.is_dir() or not real.parent.is_dir():
        raise Refusal(f"{path} cannot be written. Give --out the name of a file in a folder that exists.")
    cut = min(max(len(real.stem) - 6, 0), 2)
    for name in f"~${real.name}", f"~${real.name[cut:]}", f".~lock.{real.name}#":
        if real.exists() and real.with_name(name).exists():
            raise Refusal(
                f"{path} is open in {'Word' if name[0] == '~' else 'LibreOffice'}. Save and close it, and try again.",
                f"If nobody has it open, delete the hidden file {name} beside it.",
            )
    if real.exists() and not (real.stat().st_mode & 0o222 and os.access(real, os.W_OK)):
        raise Refusal(f"{path} is read-only. Make it writable, or give another file as --out.")


def save(content: bytes, path: Path, was: bytes | None, like: Path | None = None) -> Path | None:
    """Returns where the previous version is kept. `was` is what the file held when the work began, if anything.

    A new file gets the permissions of `like`.
    """
    if content == was:
        return None
    require_writable(path)
    real = path.resolve()  # if it is a link, the link stays
    staged = real.with_name(f".{real.name}.staging-{os.urandom(4).hex()}")
    made: list[Path] = []

    def write(file: Path, data: bytes) -> None:
        with file.open("xb") as opened:
            made.append(file)
            if model := like if was is None else real:
                copy_access(model, file)
                file.chmod(file.stat().st_mode | 0o200)
            opened.write(data)
            opened.flush()
            os.fsync(opened.fileno())

    try:
        write(staged, content)
        kept = None if was is None else _next_previous(real)
        if kept and was is not None:
            write(kept, was)
        if present(real) != was:
            raise Refusal(f"{path} was saved by someone else meanwhile, and is left as it is. Try again.")
        staged.replace(real)
        made.clear()
    except OSError as error:
        raise Fault(
            f"{path} could not be written ({error.strerror}), and is as it was.",
            "Close it in Word, and check that its folder has space and may be written to.",
        ) from None
    finally:
        for file in made:
            file.unlink(missing_ok=True)
    return kept and path.with_name(kept.name) if real.parent == path.parent.resolve() else kept


def present(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError as error:
        raise Refusal(f"{path} cannot be read ({error.strerror}). Close it in Word.") from None


def _next_previous(path: Path) -> Path:
    pattern = re.compile(rf"{re.escape(path.stem)}\.previous-(\d+){re.escape(path.suffix)}")
    numbers = [int(found[1]) for each in path.parent.iterdir() if (found := pattern.fullmatch(each.name))]
    return path.with_name(f"{path.stem}.previous-{max(numbers, default=0) + 1}{path.suffix}")
