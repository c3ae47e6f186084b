"""A writer's Word file, whose unchanged parts keep their bytes, and which is replaced whole or not at all."""

import io
import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.oxml.parser import element_class_lookup
from lxml import etree

from pmxreport.export.word.file import zipped
from pmxreport.export.word.markup import Element, find
from pmxreport.faults import Fault, Refusal
from pmxreport.folder.manifest import content_of
from pmxreport.folder.staging import copy_access
from pmxreport.hashes import sha256

MOST_BYTES, MOST_TEXT = 1_000_000_000, 100_000_000
"""The limits, unpacked, of the whole file and of the XML that is read."""
_STORIES = ("header", "footer", "footnotes", "endnotes", "chart", "diagramData")
_TYPES = "[Content_Types].xml"
_SAVE_AGAIN = "Open it in Word, and save it as a Word Document (.docx)."


class Package:
    """The parts of a `.docx` file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._parsed: dict[str, tuple[Element, bytes]] = {}
        self._read = 0
        try:
            if path.stat().st_size > MOST_BYTES:
                raise self._too_large(MOST_BYTES, "")
            self.original = path.read_bytes()
        except OSError as error:
            raise Refusal(
                f"{path} cannot be read ({error.strerror}). Check its name, and close it."
            ) from None
        self._parts = self._unpacked()
        if any(name.startswith("_xmlsignatures/") for name in self._parts):
            raise Refusal(f"{path} is digitally signed, which a change would void. Fill an unsigned copy.")
        self._main = next(iter(self._related("", "officeDocument")), "")
        styles = self._related(self._main, "styles")
        if not styles or (body := self._tree(self._main).find(qn("w:body"))) is None:
            raise Refusal(f"{path} is not a Word document, or is in the Strict Open XML format.", _SAVE_AGAIN)
        self.body: Element = body
        self.styles: Element = self._tree(styles[0])
        self.stories = [
            (f"In the {kind.removesuffix('Data')}", self._tree(name))
            for kind in _STORIES
            for name in self._related(self._main, kind)
        ]
        """The text outside the body, each with its place in words."""
        self._links = self._targets(self._main)

    def picture(self, relationship: str) -> bytes:
        return self._parts.get(self._links.get(relationship, ""), b"")

    def embed(self, png: bytes) -> tuple[str, int]:
        """Add a picture. Returns the id of its relationship, and a number that no other picture has."""
        name = f"media/pmx-{sha256(png)[:16]}.png"
        key = next(self._free_relationships)
        self._links[key] = posixpath.join(posixpath.dirname(self._main), name)
        self._parts[self._links[key]] = png
        types, relations = self._tree(_TYPES), self._tree(_relations_of(self._main))
        if not any(each.get("Extension", "").lower() == "png" for each in types):
            types.insert(0, _child(types, "Default", Extension="png", ContentType="image/png"))
        _child(relations, "Relationship", Id=key, Type=RELATIONSHIP_TYPE.IMAGE, Target=name)
        return key, next(self._picture_numbers)

    def drop(self, relationships: set[str]) -> None:
        """Remove those of these pictures that nothing shows any longer."""
        if not relationships:
            return
        unused = relationships - set(find(self.body, "//@r:*"))
        names = {name for key, name in self._links.items() if key in unused}
        relations, types = self._tree(_relations_of(self._main)), self._tree(_TYPES)
        relations[:] = [each for each in relations if each.get("Id") not in unused]
        for part in ["", *self._parts]:
            names -= set(self._targets(part).values())
        types[:] = [each for each in types if each.get("PartName", "")[1:] not in names]
        self._parts = {name: content for name, content in self._parts.items() if name not in names}

    def saved(self) -> bytes:
        now = {name: (_written(root), then) for name, (root, then) in self._parsed.items()}
        changed = {name: content for name, (content, then) in now.items() if content != then}
        if not changed:
            return self.original
        return zipped(self._parts | changed)

    @cached_property
    def _free_relationships(self) -> Iterator[str]:
        taken = {each.get("Id") for each in self._tree(_relations_of(self._main))}
        return (f"rId{n}" for n in count(len(taken) + 1) if f"rId{n}" not in taken)

    @cached_property
    def _picture_numbers(self) -> Iterator[int]:
        roots = [self.body, *(root for _, root in self.stories)]
        taken = {number for root in roots for number in find(root, ".//wp:docPr/@id")}
        return (n for n in count(1) if str(n) not in taken)

    def _unpacked(self) -> dict[str, bytes]:
        if self.original.startswith(b"\xd0\xcf\x11\xe0"):
            raise Refusal(
                f"{self.path} is encrypted, or in the old .doc format.",
                "In Word, remove its password or protection label, and save it as a Word Document (.docx).",
            )
        try:
            with zipfile.ZipFile(io.BytesIO(self.original)) as package:
                entries = package.infolist()
                if sum(entry.file_size for entry in entries) > MOST_BYTES:
                    raise self._too_large(MOST_BYTES, "")
                # Asking for the stated size keeps a part that understates it from filling the memory.
                return {entry.filename: package.open(entry).read(entry.file_size + 1) for entry in entries}
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
            raise Refusal(f"{self.path} is not a Word document, or is damaged.", _SAVE_AGAIN) from None

    def _too_large(self, limit: int, of: str) -> Refusal:
        return Refusal(
            f"{self.path} unpacks to more than {limit // 1_000_000:,} MB{of}, which is the limit.",
            "Split the document, or compress its pictures.",
        )

    def _tree(self, name: str) -> Element:
        if name not in self._parsed:
            content = self._parts.get(name, b"")
            self._read += len(content)
            if self._read > MOST_TEXT:
                raise self._too_large(MOST_TEXT, " of text")
            parser = etree.XMLParser(resolve_entities=False)  # python-docx's own would drop white space
            parser.set_element_class_lookup(element_class_lookup)
            try:
                root = etree.fromstring(content, parser)
            except etree.XMLSyntaxError:
                root = None
            if root is None or root.getroottree().docinfo.doctype:
                raise Refusal(f"{self.path} is damaged: its part {name} cannot be read.", _SAVE_AGAIN)
            self._parsed[name] = root, _written(root)
        return self._parsed[name][0]

    def _targets(self, part: str, kind: str = "") -> dict[str, str]:
        """The parts that a part refers to, by the id of the relationship."""
        if _relations_of(part) not in self._parts:
            return {}
        folder = posixpath.dirname(f"/{part}")
        return {
            each.get("Id"): posixpath.normpath(posixpath.join(folder, unquote(each.get("Target", ""))))[1:]
            for each in self._tree(_relations_of(part))
            if each.get("TargetMode") != "External" and each.get("Type", "").endswith(kind)
        }

    def _related(self, part: str, kind: str) -> list[str]:
        return list(dict.fromkeys(self._targets(part, f"/{kind}").values()))


def _relations_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _child(parent: Element, tag: str, **attributes: str) -> Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), attributes)


def _written(root: Element) -> bytes:
    return etree.tostring(root.getroottree(), xml_declaration=True, encoding="UTF-8", standalone=True)


def require_writable(path: Path) -> None:
    """Refuse a document that is open or read-only. Word's lock file has `~$` in place of up to two letters."""
    real = path.resolve()
    if real.is_dir() or not real.parent.is_dir():
        raise Refusal(f"{path} cannot be written. Give --out the name of a file in a folder that exists.")
    cut = min(max(len(real.stem) - 6, 0), 2)
    locks = {f"~${real.name}": "Word", f"~${real.name[cut:]}": "Word", f".~lock.{real.name}#": "LibreOffice"}
    for name, program in locks.items():
        if real.exists() and real.with_name(name).exists():
            raise Refusal(
                f"{path} is open in {program}. Save and close it, and try again.",
                f"If nobody has it open, delete the hidden file {name} beside it.",
            )
    if real.exists() and not (real.stat().st_mode & 0o222 and os.access(real, os.W_OK)):
        raise Refusal(f"{path} is read-only. Make it writable, or give another file as --out.")


def save(content: bytes, path: Path, was: bytes | None, like: Path | None = None) -> Path | None:
    """Replace a file, and return where its previous version is kept.

    `was` is what the file held when the work began, if anything. A new file gets the permissions of `like`.
    """
    if content == was:
        return None
    require_writable(path)
    real = path.resolve()  # if it is a link, the link stays
    staged = real.with_name(f".{real.name}.staging-{os.urandom(4).hex()}")
    made: list[Path] = []
    kept = None
    if was is not None:
        like = real

    def write(file: Path, data: bytes) -> None:
        with file.open("xb") as opened:
            made.append(file)
            if like:
                copy_access(like, file)
                file.chmod(file.stat().st_mode | 0o200)
            opened.write(data)
            opened.flush()
            os.fsync(opened.fileno())

    try:
        write(staged, content)
        if was is not None:
            kept = _next_previous(real)
            write(kept, was)
        if content_of(real) != was:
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
    return kept


def _next_previous(path: Path) -> Path:
    pattern = re.compile(rf"{re.escape(path.stem)}\.previous-(\d+){re.escape(path.suffix)}")
    numbers = [int(found[1]) for each in path.parent.iterdir() if (found := pattern.fullmatch(each.name))]
    return path.with_name(f"{path.stem}.previous-{max(numbers, default=0) + 1}{path.suffix}")
