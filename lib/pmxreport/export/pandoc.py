"""Pandoc, the one parser of prose and formulas for every format, and its syntax tree. A call takes all the text at once."""

import importlib.util
import json
import re
import subprocess
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pmxreport.faults import Fault, Refusal

Node = dict[str, Any]
"""An element of pandoc's syntax tree: its type under "t" and its content under "c"."""

NO_ATTRIBUTES: list[Any] = ["", [], []]
MARKDOWN = "commonmark+tex_math_dollars+pipe_tables+strikeout+footnotes"
TEXT = ("Str", "Space", "SoftBreak")
_API_VERSION = [1, 23, 1]
_SEPARATOR = "pmxreport6f1c0dseparator"
_FOOTNOTE = re.compile(r"(?m)^[ >*+-]*(\[\^[^\]\s]+\]):((?:.|\n(?!\s*\[\^\S+\]:|\s*\n\S))*)")
"""A footnote's mark and text, which ends at the next footnote or at a paragraph that is not indented."""
_CONVERTED: defaultdict[str, dict[str, str]] = defaultdict(dict)
BETWEEN: Node = {"t": "Para", "c": [{"t": "Str", "c": _SEPARATOR}]}


def words(text: str) -> list[Node]:
    """Plain text as inline elements."""
    return [{"t": "Str", "c": text, "as typed": True}]


def link(text: str, anchor: str) -> Node:
    return {"t": "Link", "c": [NO_ATTRIBUTES, words(text), [f"#{anchor}", ""]]}


def paragraph(inlines: list[Node]) -> list[Node]:
    return [{"t": "Para", "c": inlines}]


def plain(inlines: list[Node]) -> list[Node]:
    return [{"t": "Plain", "c": inlines}]


def nodes(tree: Any) -> Iterator[Node]:
    """Every element in a tree, in reading order."""
    waiting = [tree]
    while waiting:
        if isinstance(branch := waiting.pop(), dict) and "t" in branch:  # a citation's details have no type
            yield branch
            branch = branch.get("c")
        if isinstance(branch, list):
            waiting += reversed(branch)


def footnotes(tree: Any) -> list[Node]:
    return [node for node in nodes(tree) if node["t"] == "Note"]


def text_of(tree: Any) -> str:
    texts = []
    for node in nodes(tree):
        if node["t"] == "Str":
            texts.append(node["c"])
        elif node["t"] in ("Code", "Math"):
            texts.append(node["c"][1])
        elif node["t"] in ("Space", "SoftBreak", "Note"):
            texts.append(" ")
    return "".join(texts)


def call(text: str, *arguments: str) -> bytes:
    # The wheel's own program: pypandoc would pick the newest on the machine.
    package = importlib.util.find_spec("pypandoc")
    assert package and package.origin
    program = Path(package.origin).parent / "files" / "pandoc"
    # Without its runtime's clock, pandoc does not wait for a tick before it exits.
    command = [str(program), "+RTS", "-V0", "-RTS", "--sandbox", "--fail-if-warnings", "--eol=lf", *arguments]
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    if done.returncode:
        raise Fault(done.stderr.decode().replace("Failing because there were warnings.", "").strip())
    return done.stdout


def read(text: str, syntax: str = MARKDOWN) -> list[Node]:
    blocks: list[Node] = json.loads(call(text, f"--from={syntax}", "--to=json"))["blocks"]
    return blocks


def read_each(texts: Sequence[str]) -> list[list[Node]]:
    """The blocks of each Markdown text."""
    return [json.loads(blocks) for blocks in _remembered(MARKDOWN, texts, _read_all)]


def _read_all(texts: list[str]) -> list[str]:
    # The definition of a link or a footnote would reach other texts.
    together = [text for text in texts if "]:" not in text]
    parts: list[list[Node]] = [[]]
    for block in read(f"\n\n{_SEPARATOR}\n\n".join(together)):
        if block == BETWEEN:
            parts.append([])
        else:
            parts[-1].append(block)
    known = {}
    if len(parts) == len(together):  # or an unclosed code fence or comment has swallowed separators
        known = dict(zip(together, parts, strict=True))
    return [json.dumps(known[text] if text in known else _read_alone(text)) for text in texts]


def _read_alone(text: str) -> list[Node]:
    """Pandoc drops a footnote that is unmarked, repeated or within another, and never ends if it is within itself."""
    notes = _FOOTNOTE.findall(text)
    marks = [mark for mark, _ in notes]
    for mark, note in notes:
        if text.count(mark) == 1 or marks.count(mark) > 1 or any(mark in other for _, other in notes):
            raise Refusal(
                f'The footnote "{mark}: {textwrap.shorten(note, 60)}" would be lost.',
                f"Define it once, in the cell whose text has {mark}. A footnote cannot have footnotes.",
            )
    return read(text)


def convert(blocks: Sequence[Node], *arguments: str, **meta: Node) -> bytes:
    tree = {"pandoc-api-version": _API_VERSION, "meta": meta, "blocks": blocks}
    return call(json.dumps(tree), "--from=json", "--wrap=none", "--syntax-highlighting=none", *arguments)


def write_all(pieces: Sequence[list[Node]], syntax: str) -> list[str]:
    def write(trees: list[str]) -> list[str]:
        between = {"t": "RawBlock", "c": [syntax, _SEPARATOR]}
        hook = _as_typst_string if syntax == "typst" else None
        blocks = [node for tree in trees for node in (*json.loads(tree, object_hook=hook), between)]
        text = convert(blocks, f"--to={syntax}", "--mathml").decode()
        return [part.strip() for part in text.split(_SEPARATOR)[:-1]]

    return _remembered(syntax, [json.dumps(blocks) for blocks in pieces], write)


def _as_typst_string(node: Node) -> Node:
    """Typed words as a string. In markup, Typst would make a minus sign of a hyphen, and a heading of a line."""
    if not node.get("as typed"):
        return node
    escaped = re.sub(r'["\\$`\x00-\x1f]', lambda found: f"\\u{{{ord(found[0]):x}}}", node["c"])
    return {"t": "RawInline", "c": ["typst", f'#"{escaped}";']}


def _remembered(
    syntax: str, texts: Sequence[str], convert_all: Callable[[list[str]], list[str]]
) -> list[str]:
    """The converted texts. Only new ones go to pandoc, since the reports of a batch share their prose."""
    known = _CONVERTED[syntax]
    if new := [text for text in dict.fromkeys(texts) if text not in known]:
        known.update(zip(new, convert_all(new), strict=True))
    return [known[text] for text in texts]
