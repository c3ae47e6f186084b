"""Fresh kernels of the running interpreter, whatever else Jupyter has been told about."""

import contextlib
import os
import queue
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from multiprocessing import connection
from pathlib import Path
from typing import Any, Self

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning.local_provisioner import LocalProvisioner
from jupyter_core.utils import run_sync

from pmxreport.build.kernel.life import Orders
from pmxreport.build.kernel.process import take_spare
from pmxreport.build.kernel.reads import Reads, Stamps, lines_of
from pmxreport.document.blocks import InputFile

TICK = 0.1
"""Seconds. On Windows, Ctrl+C does not end a wait for another thread, so no wait of the command is longer."""
PATIENCE = 15  # seconds before the first notice; each later one comes after twice as long
LEAST_FOR_START = 300  # a limit that is meant for cells must not end a start from a slow network drive


class KernelDidNotStart(RuntimeError):
    """A kernel ended before it could run a cell."""


class Clock:
    """Says what a running notebook is doing when it takes long, and when it has taken too long."""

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
                from tqdm import tqdm  # whose bar may be on the terminal

                self._next_notice *= 2
                tqdm.write(f"Still running after {seconds:.0f} s: {self._place()}", file=sys.stderr)
        return bool(self.exceeded)


class _Provisioner(LocalProvisioner):
    """Gives jupyter_client a kernel whose imports are done: a fork of the server, or a process that started ahead."""

    process: Any = None
    orders: Orders

    async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> KernelConnectionInfo:
        spare = take_spare()
        self.process, self.pid = spare.process, spare.process.pid
        # The line closes when the kernel listens, or has died. Connecting sooner would make ZeroMQ wait to retry.
        with spare.line, contextlib.suppress(OSError):
            spare.line.send(self.orders)
            connection.wait([spare.line, spare.process.sentinel])
        return self.connection_info

    async def poll(self) -> int | None:
        if self.process is None:
            return 0
        return self.process.exitcode

    async def wait(self) -> int | None:
        if self.process is not None:
            self.process.join()
        status = await self.poll()
        self.process = None
        return status

    async def send_signal(self, signum: int) -> None:
        self.signal_group(signum)

    def signal_group(self, signum: int) -> None:
        """Signal the kernel and the programs that its cells have started, from any thread. Windows can only end it."""
        if process := self.process:
            with contextlib.suppress(OSError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signum)


class _Client(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Ready at one reply and one broadcast. The stock client then waits 0.2 s for silence.

        It waits as long as the kernel lives, since a first start from a network drive can take minutes.
        """
        while await self.is_alive():
            self.kernel_info()
            with contextlib.suppress(queue.Empty):
                await self.get_shell_msg(timeout=1)
                await self.get_iopub_msg(timeout=0.2)
                return
        raise KernelDidNotStart


class _Manager(AsyncKernelManager):
    """The manager of one kernel. It reads no kernelspec: a `python3` of the user's could be another environment."""

    kernel_spec = KernelSpec(argv=["python"], language="python")
    provisioner: _Provisioner
    last_client: AsyncKernelClient | None = None

    def __init__(self, orders: Orders) -> None:
        super().__init__(client_factory=_Client, connection_file=str(orders.private / "kernel.json"))
        # TCP ports can collide in parallel runs. A socket's path may have only about 100 characters.
        if os.name == "posix" and len(os.fsencode(orders.private)) < 90:
            self.transport, self.ip, self.cache_ports = "ipc", str(orders.private / "k"), False
        self.provisioner = _Provisioner(kernel_spec=self.kernel_spec, parent=self)
        self.provisioner.orders = orders

    def client(self, **options: Any) -> AsyncKernelClient:  # type: ignore[override]
        self.last_client = super().client(**options)
        return self.last_client

    def kill(self) -> None:
        self.provisioner.signal_group(getattr(signal, "SIGKILL", signal.SIGTERM))

    async def end(self) -> None:
        """Shut the kernel down, which papermill leaves to the manager's owner. The stock way would first interrupt it."""
        if await self.is_alive():
            await self.request_shutdown()
            await self.finish_shutdown(pollinterval=0.01)
        await self.cleanup_resources()
        if self.last_client and self.last_client.channels_running:
            self.last_client.stop_channels()


class Kernels:
    """The running kernels of a build: at most `most` at a time, which can all be stopped at once."""

    def __init__(self, most: int, timeout: int | None = None, notes_reads: bool = False) -> None:
        self.timeout = timeout
        """The seconds that a cell may take."""
        self.reads: Stamps = {}
        """With `notes_reads`: the user's files that any of them read, even if its notebook failed."""
        self._notes_reads = notes_reads
        self._turns = threading.Semaphore(most)
        self._pool = ThreadPoolExecutor(most + 1)
        """One more than the turns, so that the next kernel need not wait for the last to shut down."""
        self._running: set[_Manager] = set()
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        """Wait for the kernels to end, or end them if the command is giving up."""
        if error:
            self._stop()
        self._pool.shutdown()

    def use(
        self,
        run: Callable[[AsyncKernelManager], object],
        folders: list[Path],
        clock: Clock,
        has_own_code: bool,
    ) -> tuple[list[InputFile], Stamps]:
        """Call `run` with the manager of a kernel that finds the user's modules in `folders`, and runs in the first.

        This returns the modules that it imported and the files that it read as soon as `run` has ended, and
        the kernel shuts down while the caller goes on.
        """
        done: Future[list[InputFile]] = Future()
        started: list[_Manager] = []
        reads = Reads()

        def work() -> None:
            with contextlib.ExitStack() as ending, self._turns:
                try:
                    temporary = tempfile.TemporaryDirectory(prefix="pmx", ignore_cleanup_errors=True)
                    private = Path(ending.enter_context(temporary))
                    orders = Orders([*map(Path.resolve, folders)], private, has_own_code, self._notes_reads)
                    started.append(ending.enter_context(self._manager(orders)))
                    clock.starting()
                    try:
                        run(started[0])
                    finally:
                        for line in lines_of(private / "reads"):
                            reads.note(*line)
                        self.reads.update(reads)
                    done.set_result([InputFile(*line) for line in lines_of(private / "modules")])
                except BaseException as error:
                    done.set_exception(error)

        self._pool.submit(work)
        while not wait([done], TICK).done:
            if clock.overdue():
                started[0].kill()
        self.require_running()
        return done.result(), dict(reads)

    def require_running(self) -> None:
        """Pass a Ctrl+C, which reaches only the main thread, on to the calling one."""
        if self._stopped:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def _manager(self, orders: Orders) -> Iterator[_Manager]:
        manager = _Manager(orders)
        with contextlib.ExitStack() as ending:
            self._running.add(manager)
            ending.callback(self._running.remove, manager)
            self.require_running()
            ending.callback(run_sync(manager.end))
            yield manager

    def _stop(self) -> None:
        self._stopped = True
        while running := list(self._running):  # one that is starting has no process yet
            for manager in running:
                manager.kill()
            time.sleep(TICK)
