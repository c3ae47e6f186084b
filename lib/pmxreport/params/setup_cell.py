"""Whether a notebook's setup last failed. Its variables then still hold the numbers of the run before."""

import secrets
from dataclasses import dataclass
from typing import Any

from pmxreport.faults import Refusal

KERNEL = "pmxreport_kernel"
"""The key of an output's metadata by which an export tells the outputs of one kernel from those of the next."""
_THIS_KERNEL = secrets.token_hex(4)


@dataclass
class SetupCell:
    """The state of the cell that reads a notebook's parameters and data."""

    shell: Any = None
    """IPython's, once a notebook has asked for its parameters."""
    params: object = None
    """What it was last given."""
    running: bool = False
    failed: bool = False

    def attach(self, shell: Any) -> None:
        """Start afresh, as a notebook asks for its parameters."""
        if shell is not self.shell and hasattr(shell, "kernel"):
            shell.display_pub.register_hook(_with_kernel_named)
            shell.displayhook.register_hook(_with_kernel_named)
        self.shell, self.params = shell, None
        self.begin()

    def begin(self) -> None:
        """The cell that is running sets the notebook up, unless it fails."""
        if self.shell is not None:
            self.running, self.failed = True, False
            self.shell.events.register("post_run_cell", self._end)

    def _end(self, result: Any) -> None:
        """A setup cell can also fail before it comes to ask for its parameters."""
        if self.running:
            self.failed = not result.success
        elif result is not None and not result.success and ".from_notebook(" in result.info.raw_cell:
            self.failed = True
        self.running = False

    def require(self) -> None:
        if self.failed:
            raise Refusal(
                "The cell that reads the parameters and the data failed, so these would be the previous numbers.",
                "Mend what it says, and run it again.",
            )


def _with_kernel_named(message: dict[str, Any]) -> dict[str, Any]:
    content = message["content"]
    if "data" in content:
        content["metadata"] = {**content.get("metadata", {}), KERNEL: _THIS_KERNEL}
    return message


SETUP = SetupCell()
