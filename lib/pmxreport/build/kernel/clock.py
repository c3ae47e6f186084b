"""Say what a kernel is doing when it takes long, and when it has taken too long."""

import time
from collections.abc import Callable

from pmxreport.build.outcomes import warn

PATIENCE = 15  # seconds before the first notice; each later one comes after twice as long
LEAST_FOR_START = 300  # a limit that is meant for cells must not end a start from a slow network drive


class Clock:
    """The clock of one running notebook."""

    def __init__(self, place: Callable[[], str], timeout: int | None) -> None:
        self._place, self._timeout = place, timeout
        self._step: tuple[float, int | None] | None = None
        """When it began, and its limit."""
        self._next_notice = PATIENCE
        self.exceeded: int | None = None
        """The limit for which the kernel was ended."""

    def starting(self) -> None:
        self._begin(self._timeout and max(self._timeout, LEAST_FOR_START))

    def next_cell(self) -> None:
        self._begin(self._timeout)

    def _begin(self, limit: int | None) -> None:
        self._step, self._next_notice = (time.monotonic(), limit), PATIENCE

    def overdue(self) -> bool:
        """Called several times a second. A notebook that waits for its turn is not timed."""
        if self._step and not self.exceeded:
            since, limit = self._step
            seconds = time.monotonic() - since
            if limit and seconds > limit:
                self.exceeded = limit
            elif seconds > self._next_notice:
                self._next_notice *= 2
                warn(f"Still running after {seconds:.0f} s: {self._place()}")
        return bool(self.exceeded)
