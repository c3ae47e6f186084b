"""How reports are to be built."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    out: Path
    formats: list[str]
    jobs: int | None = None
    """Kernels at a time; by default, one for each usable core."""
    qc: bool = False

    def arguments(self) -> list[str]:
        """The arguments that make another command write the same files."""
        return [f"--out={self.out}", f"--formats={','.join(self.formats) or 'none'}", *["--qc"] * self.qc]
