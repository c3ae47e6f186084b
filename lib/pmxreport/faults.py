"""The ways in which a build stops."""

import difflib
from collections.abc import Iterable

from pmxreport.wording import listed


class Fault(Exception):
    """A stop that is explained in a few lines, with no traceback."""

    exit_status = 1

    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(line for line in lines if line))

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return str(self).splitlines()


class Refusal(Fault):
    """Parameters or data cannot be used. The lines give the place, the cause and the remedy."""

    exit_status = 2


class SelfCheckFailed(Fault):
    """The numbers contradict each other, so no report is written."""


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known word that `word` most resembles in any letter case, if one is near enough."""
    spellings = {name.casefold(): name for name in known}
    matches = difflib.get_close_matches(word.casefold(), spellings, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists them."""
    names = list(known)
    if match := nearest(word, names):
        return f"Did you mean {match}?"
    return f"Choose from {listed(names, 'or', most=40)}."
