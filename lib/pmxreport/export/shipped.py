"""Tell the prose that came with a shipped notebook from what a user wrote."""

import hashlib
from functools import cache
from pathlib import Path

_DIGESTS = "chapters/*/shipped.txt"
"""The digest and first line of each Markdown cell of every release. Users keep their copies, so none is removed."""


def digest(markdown: str) -> str:
    return hashlib.sha256(" ".join(markdown.split()).encode()).hexdigest()[:16]


def is_shipped(markdown: str) -> bool:
    return digest(markdown) in _known()


def is_shipped_title(heading: str) -> bool:
    return f"# {heading}" in _known().values()


@cache
def _known() -> dict[str, str]:
    texts = (path.read_text(encoding="utf-8") for path in Path(__file__).parents[1].glob(_DIGESTS))
    return dict(line.split(" ", 1) for text in texts for line in text.splitlines())
