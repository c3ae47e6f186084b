"""Pandoc, the one parser of prose and formulas for every format. A call takes all the text at once."""

import importlib.util
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pmxreport.faults import Fault

Node = dict[str, Any]
"""An element of pandoc's syntax tree: its type under "t" and its content under "c"."""

MARKDOWN = "commonmark+tex_math_dollars+pipe_tables+strikeout"
_API_VERSION = [1, 23, 1]
_SEPARATOR = "pmxreport6f1c0dseparator"
BETWEEN: Node = {"t": "Para", "c": [{"t": "Str", "c": _SEPARATOR}]}


def call(text: str, *arguments: str) -> bytes:
    # The wheel's own program: pypandoc would pick the newest on the machine.
    package = importlib.util.find_spec("pypandoc")
    assert package and package.origin
    program = Path(package.origin).parent / "files" / "pandoc"
    command = [str(program), "--sandbox", "--fail-if-warnings", "--eol=lf", *arguments]
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    if done.returncode:
        raise Fault(done.stderr.decode().replace("Failing because there were warnings.", "").strip())
    return done.stdout


def read(text: str, syntax: str = MARKDOWN) -> list[Node]:
    blocks: list[Node] = json.loads(call(text, f"--from={syntax}", "--to=json"))["blocks"]
    return blocks


def read_each(texts: Sequence[str]) -> list[list[Node]]:
    """The blocks of each Markdown text."""
    parts: list[list[Node]] = [[]]
    for block in read(f"\n\n{_SEPARATOR}\n\n".join(texts)):
        if block == BETWEEN:
            parts.append([])
        else:
            parts[-1].append(block)
    # An unclosed code fence or comment swallows the separators, but must end with its own cell.
    return parts if len(parts) == len(texts) else [read(text) for text in texts]


def convert(blocks: Sequence[Node], *arguments: str) -> bytes:
    tree = {"pandoc-api-version": _API_VERSION, "meta": {}, "blocks": blocks}
    return call(json.dumps(tree), "--from=json", "--wrap=none", "--syntax-highlighting=none", *arguments)


def write_each(pieces: Sequence[tuple[str, list[Node]]], syntax: str, *arguments: str) -> list[str]:
    """Each piece of (origin, blocks) in a text format. A faulty formula is reported with its origin."""
    between = {"t": "RawBlock", "c": [syntax, _SEPARATOR]}
    try:
        text = convert(
            [node for _, blocks in pieces for node in (*blocks, between)], f"--to={syntax}", *arguments
        )
    except Fault as fault:
        if len(pieces) == 1:
            raise Fault(f"{pieces[0][0]}: this cannot be typeset.", str(fault)) from None
        return [write_each([piece], syntax, *arguments)[0] for piece in pieces]
    return [part.strip() for part in text.decode().split(_SEPARATOR)[:-1]]
