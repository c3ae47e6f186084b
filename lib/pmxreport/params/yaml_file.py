"""Read a parameter file with every value left as it was typed.

YAML 1.1 would turn the label `NO` into false and the study `010` into 8. So nothing is converted here:
`coerce` does that, once it knows which type the key calls for.
"""

from pathlib import Path
from typing import Any, Self

import yaml

from pmxreport.faults import Refusal

MOST_BYTES = 1_000_000
MOST_VALUES = 50_000  # after aliases are expanded
MOST_DEPTH = 20


class Typed(str):
    """A scalar as typed, which remembers its line and whether it stood in quotes."""

    line: int
    quoted: bool

    @classmethod
    def of(cls, node: yaml.ScalarNode) -> Self:
        text = cls(node.value)
        text.line, text.quoted = node.start_mark.line + 1, bool(node.style)
        return text


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's keys and values: maps, lists, `Typed` text and None."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise Refusal(
                f"{path}: a parameter file may have at most {MOST_BYTES:,} bytes. Is this the data?"
            )
        root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except OSError as error:
        raise Refusal(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Refusal(
            f"{path}{line}: this is not valid YAML ({error.problem}).",
            "Indent with spaces, and put quotes around text that contains a colon or starts with % ` * @ "
            "[ or {.",
        ) from None
    except yaml.YAMLError:
        raise Refusal(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise Refusal(f"{path}: values are nested more than {MOST_DEPTH} deep.") from None
    if not isinstance(root, yaml.MappingNode):
        raise Refusal(f"{path}: expected lines of the form `key: value`, such as `notebook: diagnostics`.")
    return _Reader(path).mapping(root, depth=0)


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.values = path, 0

    def value(self, node: yaml.Node, depth: int) -> Any:
        self.values += 1
        if self.values > MOST_VALUES or depth > MOST_DEPTH:
            raise Refusal(
                f"{self.path}: with its aliases expanded, this file has more than {MOST_VALUES:,} values "
                f"or more than {MOST_DEPTH} levels. Write the values out."
            )
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else Typed.of(node)
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth + 1)
        return [self.value(item, depth + 1) for item in node.value]

    def mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        entries: dict[str, Any] = {}
        for key, item in node.value:
            place = f"{self.path}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise Refusal(f"{place}: a key must be a word. Put quotes around it.")
            if key.value in entries:
                raise Refusal(f"{place}: {key.value} is given twice. Keep one.")
            value = self.value(item, depth)
            if key.tag.endswith(":merge") and isinstance(value, dict):
                merged |= value
            else:
                entries[Typed.of(key)] = value
        return merged | entries
