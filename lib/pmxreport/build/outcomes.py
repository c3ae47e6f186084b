"""Show a batch's progress, and say how each report ended."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pmxreport.wording import listed, sentences


@dataclass(frozen=True)
class Outcome:
    """How the build of one report ended."""

    name: str
    """The name of the report's folder."""
    status: int
    printed: str = ""
    """For standard output."""
    warned: str = ""
    """For standard error."""

    @classmethod
    def failure(cls, name: str, error: Exception) -> "Outcome":
        return cls(
            name, getattr(error, "exit_status", 1), warned=f"The report {name} was not built.\n{error}"
        )


class Progress:
    """A bar on a terminal; elsewhere, only the lines that are told."""

    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []
        self._bar: Any = None

    def start(self, steps: int) -> None:
        if sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(
                total=steps, leave=False, bar_format="Building {bar:30} {percentage:3.0f}% {elapsed}"
            )

    def step(self) -> None:
        if self._bar is not None:
            self._bar.update()

    def tell(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        write = getattr(self._bar, "write", print)
        for text, stream in ((outcome.warned, sys.stderr), (outcome.printed, sys.stdout)):
            if text.strip():
                write(text.rstrip(), file=stream)
                stream.flush()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def warn(text: str) -> None:
    """Write a line to standard error while a progress bar may be there."""
    from tqdm import tqdm

    tqdm.write(text, file=sys.stderr)
    sys.stderr.flush()


def conclude(outcomes: list[Outcome], out: Path) -> int:
    """Sum a batch up, write its index page, and return the exit status."""
    failed = sorted(outcome.name for outcome in outcomes if outcome.status)
    index = None
    if out.is_dir():
        from pmxreport.folder.index import write_index

        index = write_index(out, failed, batch=len(outcomes) > 1)
    if len(outcomes) > 1:
        count = f"Built {len(outcomes) - len(failed)} of {len(outcomes)} reports."
        print(sentences(count, f"See {index}" if index else None))
        if failed:
            print(f"Not built: {listed(failed)}.", file=sys.stderr)
    return max(outcome.status for outcome in outcomes)
