"""A kernel's standard output and error."""

from ipykernel.iostream import OutStream


class Stream(OutStream):
    """Flushes only what was written. A cell flushes several times, and each would wait for another thread."""

    _written = False

    def write(self, string: str) -> int | None:  # type: ignore[override]
        length: int | None = super().write(string)
        self._written = True
        return length

    def flush(self) -> None:
        if self._written:
            self._written = False
            super().flush()  # type: ignore[no-untyped-call]
