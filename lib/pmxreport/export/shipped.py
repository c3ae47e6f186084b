"""Tell the prose that came with a shipped notebook from what a user wrote."""

import hashlib
from functools import cache
from pathlib import Path

DIGESTS = Path(__file__).with_name("shipped.txt")
"""A line for each Markdown cell of every release. None is ever removed, since users keep their copies."""


def digest(markdown: str) -> str:
    return hashlib.sha256(" ".join(markdown.split()).encode()).hexdigest()[:16]


def is_shipped(markdown: str) -> bool:
    return digest(markdown) in _known()


@cache
def _known() -> set[str]:
    return {line.partition(" ")[0] for line in DIGESTS.read_text(encoding="utf-8").splitlines()}
