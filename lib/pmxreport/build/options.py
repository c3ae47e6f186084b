"""How reports are to be built."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class BuildOptions:
    """The options of `pmxreport build`."""

    out: Path
    formats: list[str]
    jobs: int | None = None
    """Kernels at a time; by default, one for each usable core."""
    qc: bool = False
    timeout: int | None = None
    """The seconds that a cell may take; by default, any number."""

    def arguments(self) -> list[str]:
        """The arguments that make another command write the same files."""
        arguments = [f"--out={self.out}", f"--formats={','.join(self.formats) or 'none'}"]
        if self.qc:
            arguments.append("--qc")
        if self.timeout:
            arguments.append(f"--timeout={self.timeout}")
        return arguments
