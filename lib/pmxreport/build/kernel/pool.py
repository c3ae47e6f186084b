"""The kernels of a build, as jupyter_client sees them: started, taken in turns, timed and stopped."""

import contextlib
import os
import queue
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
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
from tqdm import tqdm

from pmxreport.build.kernel.life import Orders
from pmxreport.build.kernel.process import take_spare
from pmxreport.build.kernel.reads import Reads, Stamps, lines_of
from pmxreport.document.blocks import InputFile

TICK = 0.1
"""Seconds. On Windows, Ctrl+C does not end a wait for another thread, so no wait of the command is longer."""
PATIENCE = 15  # seconds before the first notice; each later one comes after twice as long
_START_OVER = "import os; os.chdir({!r}); get_ipython().reset()"


class KernelDidNotStart(RuntimeError):
    """A kernel ended before it could run a cell."""


class Clock:
    """Says what a running notebook is doing when it takes long, and when it has taken too long."""

    _step: tuple[str, float, int | None] | None = None
    """Its place, when it began, and its limit."""
    exceeded = False

    def begin(self, place: str, limit: int | None) -> None:
        self._next_notice, self._step = PATIENCE, (place, time.monotonic(), limit)

    def overdue(self) -> bool:
        """Called several times a second. A notebook that waits for its turn is not timed."""
        if self._step and not self.exceeded:
            place, since, limit = self._step
            seconds = time.monotonic() - since
            if limit and seconds > limit:
                self.exceeded = True
            elif seconds > self._next_notice:
                self._next_notice *= 2
                tqdm.write(f"Still running after {seconds:.0f} s: {place}", file=sys.stderr)  # above any bar
        return self.exceeded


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
    def start_channels(self, *_: bool, **__: bool) -> None:
        """A build gives no input, and watches the process itself. Without a heartbeat, this can be called twice."""
        super().start_channels(stdin=False, hb=False, control=False)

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


class Manager(AsyncKernelManager):
    """The manager of one kernel. It reads no kernelspec: a `python3` of the user's could be another environment."""

    kernel_spec = KernelSpec(argv=["python"], language="python")
    provisioner: _Provisioner
    last_client: AsyncKernelClient | None = None

    def __init__(self, folders: list[Path], has_own_code: bool, notes_reads: bool) -> None:
        self.temporary = tempfile.TemporaryDirectory(prefix="pmx", ignore_cleanup_errors=True)
        self.private = private = Path(self.temporary.name)
        super().__init__(client_factory=_Client, connection_file=str(private / "kernel.json"))
        # TCP ports can collide in parallel runs. A socket's path may have only about 100 characters.
        if os.name == "posix" and len(os.fsencode(private)) < 90:
            self.transport, self.ip, self.cache_ports = "ipc", str(private / "k"), False
        self.provisioner = _Provisioner(kernel_spec=self.kernel_spec, parent=self)
        self.provisioner.orders = Orders(folders, private, has_own_code, notes_reads)

    def client(self, **options: Any) -> AsyncKernelClient:  # type: ignore[override]
        self.last_client = self.last_client or super().client(**options)
        return self.last_client

    def kill(self) -> None:
        self.provisioner.signal_group(getattr(signal, "SIGKILL", signal.SIGTERM))

    async def start_over(self, folder: Path) -> None:
        """Have a kernel that has run a notebook forget it, and move to another folder."""
        client = self.client()
        client.start_channels()
        await client.wait_for_ready()
        reply = await client.execute(_START_OVER.format(str(folder)), silent=True, reply=True)
        if reply["content"]["status"] != "ok":
            raise KernelDidNotStart

    def disconnect(self) -> None:
        """Close the client's sockets, which belong to the calling thread."""
        if self.last_client:
            self.last_client.stop_channels()
        self.last_client = None

    async def end(self) -> None:
        """Shut the kernel down, which papermill leaves to the manager's owner. The stock way would first interrupt it."""
        if await self.is_alive():
            await self.request_shutdown()
            await self.finish_shutdown(pollinterval=0.01)
        await self.cleanup_resources()
        self.temporary.cleanup()


class Kernels:
    """The running kernels of a build: at most `most` at a time, which can all be stopped at once.

    A notebook with code of its own gets a fresh kernel. The shipped code keeps nothing outside a notebook's
    variables, so up to `shipped` notebooks without other code take turns in the same kernels.
    """

    def __init__(
        self, most: int, timeout: int | None = None, notes_reads: bool = False, shipped: int = 0
    ) -> None:
        self.timeout = timeout
        """The seconds that a cell may take."""
        self.reads: Stamps = {}
        """With `notes_reads`: the user's files that any of them read, even if its notebook failed."""
        self._notes_reads = notes_reads
        self._most, self._turns = most, threading.Semaphore(most)
        self._pool = ThreadPoolExecutor(most + 1)
        """One more than the turns, so that the next kernel need not wait for the last to shut down."""
        self._running: set[Manager] = set()
        self._idle: list[Manager] = []
        self._shipped_to_come = shipped
        self._choosing = threading.Lock()
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        """Wait for the kernels to end, or end them if the command is giving up."""
        self._stopped = bool(error)
        while error and (running := list(self._running)):  # one that is starting has no process yet
            for manager in running:
                manager.kill()
            time.sleep(TICK)
        self._pool.shutdown()
        for manager in self._idle:
            run_sync(manager.end)()

    def has_room(self) -> bool:
        """Whether a core is free, and no notebook is still to come for it."""
        return self._shipped_to_come <= 0 and len(self._running) < self._most

    def _take(self, folders: list[Path], has_own_code: bool) -> Manager:
        with self._choosing:
            if not has_own_code:
                self._shipped_to_come -= 1
                if self._idle:
                    return self._idle.pop()
        return Manager(folders, has_own_code, self._notes_reads)

    def _keeps(self, manager: Manager) -> bool:
        """Keep a kernel if a later notebook can use it, and return whether it was kept."""
        with self._choosing:
            if manager.provisioner.orders.has_own_code or len(self._idle) >= self._shipped_to_come:
                return False
            self._running.remove(manager)
            self._idle.append(manager)
            return True

    def use(
        self, run: Callable[[Manager], object], folders: list[Path], clock: Clock, has_own_code: bool
    ) -> tuple[list[InputFile], Stamps]:
        """Call `run` with the manager of a kernel that finds the user's modules in `folders`, and runs in the first.

        This returns the modules that it imported and the files that it read as soon as `run` has ended, and
        the kernel shuts down while the caller goes on.
        """
        folders, reads = [folder.resolve() for folder in folders], Reads()
        taken: list[Manager] = []
        done: Future[list[InputFile]] = Future()

        def use_kernel(manager: Manager) -> list[InputFile]:
            try:
                self.require_running()
                if manager.has_kernel:
                    run_sync(manager.start_over)(folders[0])
                run(manager)
            finally:
                manager.disconnect()
                for line in lines_of(manager.private / "reads"):
                    reads.note(*line)
                self.reads.update(reads)
            return [InputFile(*line) for line in lines_of(manager.private / "modules")]

        def work() -> None:
            with contextlib.ExitStack() as ending, self._turns:
                try:
                    manager = self._take(folders, has_own_code)
                    taken.append(manager)
                    self._running.add(manager)
                    ending.callback(self._running.remove, manager)
                    ending.callback(run_sync(manager.end))
                    modules = use_kernel(manager)
                    if not clock.exceeded and self._keeps(manager):
                        ending.pop_all()
                    done.set_result(modules)
                except BaseException as error:
                    done.set_exception(error)

        self._pool.submit(work)
        while not wait([done], TICK).done:
            if taken and clock.overdue():
                taken[0].kill()
        self.require_running()
        return done.result(), dict(reads)

    def require_running(self) -> None:
        """Pass a Ctrl+C, which reaches only the main thread, on to the calling one."""
        if self._stopped:
            raise KeyboardInterrupt
