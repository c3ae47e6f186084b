"""Split what would not fit one page into several exhibits."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def in_parts(items: Sequence[T], most: int) -> Iterator[tuple[Sequence[T], str]]:
    """Runs of at most so many items, each with the ending of its title.

    >>> list(in_parts("abc", 2))
    [('ab', ''), ('c', ' (continued)')]
    """
    for start in range(0, len(items), most):
        yield items[start : start + most], " (continued)" * (start > 0)
