"""Read a parameter file with every value left as it was typed; and find the encoding of any text.

YAML 1.1 would turn the label `NO` into false and the study `010` into 8. So nothing is converted here:
`model.py` does that, once it knows which type the key calls for.
"""

import codecs
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import yaml

from pmxreport.faults import Refusal, nearest
from pmxreport.wording import listed

UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
UNREADABLE = "\ufffd"  # stands for bytes that could not be read
REMEDY = "Name the file's encoding, as in `encoding: windows-1251` or `shift_jis`, or save it as UTF-8."
FOR_EACH = "for_each"
MOST_BYTES = 200_000
MOST_VALUES = 50_000  # after aliases are expanded; a long text counts as one for each 20 characters
MOST_DEPTH = 20
_NUMBER_SIGN = re.compile(r" #\d")
_NO_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]")
_PATH_KEY = re.compile(
    "data|data_set|runs?|join|file|simulations|samples|chapters|notebook|definitions_from|"
    "font|word_template|bibliography",
    re.IGNORECASE,
)
_CODE = re.compile(r"\\([\\/\s]|x[89A-F][0-9A-F]|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})")  # as programs write YAML


class Typed(str):
    """A scalar as typed, which remembers its line and whether it stood in quotes."""

    line: int
    quoted: bool

    @classmethod
    def of(cls, text: str, line: int, quoted: bool) -> Self:
        typed = cls(text)
        typed.line, typed.quoted = line, quoted
        return typed


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's keys and values: maps, lists, `Typed` text and None."""
    if not path.is_file():
        folders = path / "params", path, path.parent, Path("params")
        near = [file for folder in folders for file in folder.glob("*.y*ml")]
        meant = nearest(str(path / "study.yml" if path.is_dir() else path), map(str, near))
        hint = f"Did you mean {meant}?" if meant else "Check the path."
        raise Refusal(f"{path}: there is no such parameter file. {hint}")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise Refusal(f"{path}: a parameter file has at most {MOST_BYTES:,} bytes. Is this the data?")
        encoding = encoding_of(path.read_bytes())
        text = path.read_text(encoding).removeprefix("\ufeff")
        if encoding == "cp1252":
            logging.getLogger(__name__).warning("%s: %s", path, western_remark(text))
        # A no-break space, as text copied from a web page has, is no space to YAML.
        text = _with_slashes(text.replace("\xa0", " "))
        root = yaml.compose(text, yaml.SafeLoader)
    except OSError as error:
        raise Refusal(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    except yaml.MarkedYAMLError as error:
        mark, place = error.problem_mark, str(path)
        if error.context == "while scanning a simple key":  # which is noticed only on the next line
            mark = error.context_mark
        if mark:
            place += f", line {mark.line + 1}"
        raise Refusal(
            f"{place}: this is not valid YAML ({error.problem}).",
            "Write `key: value`, and indent with spaces. "
            "Put single quotes around text that contains a colon or a backslash, "
            "or starts with % ` * @ [ or {.",
        ) from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise Refusal(f"{path}: this cannot be read as plain text. Save it as UTF-8.") from None
    except RecursionError:
        raise Refusal(f"{path}: values are nested more than {MOST_DEPTH} deep.") from None
    if not isinstance(root, yaml.MappingNode):
        raise Refusal(f"{path}: expected lines of the form `key: value`, such as `notebook: diagnostics`.")
    return _YamlReader(path, text).mapping(root, depth=0)


def _with_slashes(text: str) -> str:
    """The text with slashes for the backslashes in its paths, which between double quotes would start codes."""
    if "\\" not in text:
        return text
    draft = yaml.compose(re.sub(r'\\\\|\\(?!")', lambda found: "/" * len(found[0]), text), yaml.SafeLoader)
    for start, end in sorted(set(_paths(draft, set())), reverse=True):
        path = text[start:end]
        coded = path.startswith('"') and "\\" not in _CODE.sub("", path)
        text = text[:start] + path.replace("\\\\" if coded else "\\", "/") + text[end:]
    return text


def _paths(node: yaml.Node | None, seen: set[yaml.Node]) -> Iterator[tuple[int, int]]:
    """Where each path starts and ends in the text. An alias leads to a node that was `seen`."""
    if node is None or node in seen:
        return
    seen.add(node)
    if isinstance(node, yaml.ScalarNode):
        yield node.start_mark.index, node.end_mark.index
    elif isinstance(node, yaml.MappingNode):
        for key, item in node.value:
            if isinstance(key, yaml.ScalarNode) and _PATH_KEY.fullmatch(key.value):
                yield from _paths(item, seen)
                if isinstance(item, yaml.MappingNode) and key.value.lower() in ("run", "runs"):
                    for _, labelled in item.value:
                        yield from _paths(labelled, seen)
    else:
        for item in node.value:
            yield from _paths(item, seen)


class _YamlReader:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text, self.values = path, text, 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        self.values += 1 + len(node.value) // 20
        if self.values > MOST_VALUES or depth > MOST_DEPTH:
            raise Refusal(
                f"{self.path}: with its aliases expanded, this file has more than {MOST_VALUES:,} values "
                f"or more than {MOST_DEPTH} levels. Write the values out."
            )
        if isinstance(node, yaml.ScalarNode):
            self._refuse_lost_text(node)
            if node.tag.endswith(":null"):
                return None
            return Typed.of(node.value, node.start_mark.line + 1, bool(node.style))
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth + 1)
        return [self.value(item, depth + 1) for item in node.value]

    def _refuse_lost_text(self, node: yaml.ScalarNode) -> None:
        """YAML would read `Study #4` as `Study`, and the filter `! DOSE > 1` as `DOSE > 1`."""
        place = f"{self.path}, line {node.start_mark.line + 1}"
        if self.text.startswith("!", node.start_mark.index):
            raise Refusal(
                f"{place}: YAML drops a leading !. Put the value in quotes; in a filter, write not."
            )
        if not node.style and _NUMBER_SIGN.match(self.text, node.end_mark.index):
            raise Refusal(
                f"{place}: YAML takes # for the start of a comment. "
                "Put the value in quotes or, if a comment is meant, a space after the #."
            )
        if node.style == '"' and _NO_CHARACTER.search(node.value):
            raise Refusal(f"{place}: between double quotes, a backslash starts a code. Use single quotes.")

    def mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        entries: dict[str, Any] = {}
        for key, item in node.value:
            place = f"{self.path}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise Refusal(f"{place}: a key must be a word. Put quotes around it.")
            if key.value in entries:
                raise Refusal(f"{place}: {key.value} is given twice. Keep one.")
            self.value(key, depth)
            value = self.value(item, depth)
            if key.tag.endswith(":merge") and isinstance(value, dict):
                merged |= value
            else:
                entries[Typed.of(key.value, key.start_mark.line + 1, bool(key.style))] = value
        return merged | entries


def filled(values: Mapping[str, Any], each: Mapping[str, str]) -> dict[str, Any]:
    """The parameters of one report of `for_each`, with each {name} replaced by its value."""

    def fill(value: Any) -> Any:
        if isinstance(value, dict):
            if value.keys() <= each.keys() and list(value.values()) == [None]:
                [name] = value  # YAML reads a bare {run} as a map
                return Typed.of(each[name], name.line, quoted=False)
            return {fill(key): fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [fill(item) for item in value]
        if not isinstance(value, Typed):
            return value
        text = re.sub(r"\{(\w+)\}", lambda found: each.get(found[1], found[0]), value)
        # Quotes around a lone {name} were only there to hide its braces from YAML.
        return Typed.of(text, value.line, value.quoted and value[1:-1] not in each)

    return {key: fill(value) for key, value in values.items() if key.lower() != FOR_EACH}


def encoding_of(content: bytes) -> str:
    """Python's name for UTF-16 or Windows-1252, if charset-normalizer finds the text to be so. Otherwise for UTF-8.

    Text that has lines of UTF-8 is UTF-8 throughout, or one label could be read in two ways.
    """
    if _is_utf_8(content):
        return "utf_8"
    from charset_normalizer import from_bytes

    if not content.startswith(UTF_16_MARKS):  # it judges by samples, and ASCII says nothing
        lines = [line for line in content.splitlines() if not line.isascii()]
        content = b"\n".join(lines)
        if any(map(_is_utf_8, lines)):
            return "utf_8"
    # With more code pages to choose from, it takes Zürich for Chinese.
    match = from_bytes(content, cp_isolation=["utf_16", "cp1252"]).best()
    return match.encoding if match else "utf_8"


def _is_utf_8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


def western_remark(characters: Iterable[str]) -> str:
    """What a user is told of text that was taken for Windows-1252, as which other code pages can be read too."""
    special = listed(sorted(character for character in set(characters) if not character.isascii()), most=12)
    return f"its text was read as Windows-1252, which gives {special}. If that is wrong, save it as UTF-8."


def is_encoding(name: str) -> bool:
    try:
        "text".encode(name).decode(name, "replace")
    except (LookupError, ValueError):
        return False
    return True
