"""Gives jupyter_client a kernel whose imports are already done."""

import contextlib
import os
import sys
from multiprocessing.connection import wait
from typing import Any

from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from pmxreport.build.kernel import spares
from pmxreport.build.kernel.life import Orders


class ReadyProvisioner(LocalProvisioner):
    """Makes a kernel of a fork of the server, or of a process that was started ahead."""

    process: Any = None
    needs_pandas = True

    async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> KernelConnectionInfo:
        spare = spares.take()
        self.process, self.pid = spare.process, spare.process.pid
        # The line closes when the kernel listens, or has died. Connecting sooner would make ZeroMQ wait to retry.
        with spare.line, contextlib.suppress(OSError):
            spare.line.send(Orders(cmd[1:], str(kwargs["cwd"]), dict(kwargs["env"]), self.needs_pandas))
            wait([spare.line, spare.process.sentinel])
        return self.connection_info

    async def poll(self) -> int | None:
        return 0 if self.process is None else self.process.exitcode

    async def wait(self) -> int | None:
        if self.process is not None:
            self.process.join()
        status = await self.poll()
        self.process = None
        return status

    async def send_signal(self, signum: int) -> None:
        if self.process is not None:
            with contextlib.suppress(ProcessLookupError):
                if sys.platform == "win32":
                    self.process.kill()
                else:
                    os.killpg(self.process.pid, signum)
