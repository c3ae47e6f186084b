"""Gives jupyter_client a kernel that is forked from the server, with its imports already done."""

import contextlib
import multiprocessing
import os
from multiprocessing.connection import wait
from typing import Any

from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from pmxreport.build.kernel.forked import run_kernel


class ForkProvisioner(LocalProvisioner):
    """Starts a kernel as a fork of the server."""

    process: Any = None

    async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> KernelConnectionInfo:
        context = multiprocessing.get_context("forkserver")
        listening, ready = context.Pipe(duplex=False)
        arguments = (cmd[cmd.index("-f") :], str(kwargs["cwd"]), dict(kwargs["env"]), ready)
        self.process = context.Process(target=run_kernel, args=arguments)
        self.process.start()
        self.pid = self.process.pid
        ready.close()
        # The pipe closes when the kernel listens. Connecting sooner would make ZeroMQ wait before it retried.
        with listening:
            wait([listening])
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
                os.killpg(self.process.pid, signum)
