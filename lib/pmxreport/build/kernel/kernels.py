"""Fresh kernels of the running interpreter, whatever else Jupyter has been told about."""

import contextlib
import json
import os
import queue
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Self

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from pmxreport.build.kernel.clock import Clock
from pmxreport.build.kernel.provisioner import ReadyProvisioner
from pmxreport.build.kernel.reads import Reads, Stamps
from pmxreport.document.blocks import InputFile

TICK = 0.1
"""Seconds. On Windows, Ctrl+C does not end a wait for another thread, so no wait of the command is longer."""


class _Specs(KernelSpecManager):
    """Holds one kernel. A `python3` on the user's Jupyter path could be another environment."""

    spec: KernelSpec

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        return self.spec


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
    _client: AsyncKernelClient | None = None

    def client(self, **options: Any) -> AsyncKernelClient:  # type: ignore[override]
        self._client = super().client(**options)
        return self._client

    def kill(self) -> None:
        """From any thread, and with the programs that its cells have started."""
        if pid := getattr(self.provisioner, "pid", None):
            with contextlib.suppress(OSError):
                if sys.platform == "win32":
                    os.kill(pid, signal.SIGTERM)
                else:
                    os.killpg(pid, signal.SIGKILL)

    async def end(self) -> None:
        """papermill leaves this to whoever gave it the manager. The stock shutdown would first interrupt the kernel."""
        if await self.is_alive():
            await self.request_shutdown()
            await self.finish_shutdown(pollinterval=0.01)
        await self.cleanup_resources()
        if self._client and self._client.channels_running:
            self._client.stop_channels()


class KernelDidNotStart(RuntimeError):
    """A kernel ended before it could run a cell."""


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
        import_folders: list[Path],
        clock: Clock,
        needs_pandas: bool,
    ) -> tuple[list[InputFile], Reads]:
        """Call `run` with the manager of a kernel that finds the user's own modules in `import_folders`.

        This returns the modules that it imported and the files that it read as soon as `run` has ended, and
        the kernel shuts down while the caller goes on.
        """
        done: Future[list[InputFile]] = Future()
        started: list[_Manager] = []
        reads = Reads()

        def work() -> None:
            with contextlib.ExitStack() as ending, self._turns:
                try:
                    private = tempfile.TemporaryDirectory(prefix="pmx", ignore_cleanup_errors=True)
                    log = Path(ending.enter_context(private), "modules")
                    log.touch()
                    started.append(ending.enter_context(self._manager(log, import_folders, needs_pandas)))
                    clock.starting()
                    try:
                        run(started[0])
                    finally:
                        self._collect(log.with_name("reads"), reads)
                    done.set_result([InputFile(*json.loads(line)) for line in log.read_bytes().splitlines()])
                except BaseException as error:
                    done.set_exception(error)

        self._pool.submit(work)
        while not wait([done], TICK).done:
            if clock.overdue():
                started[0].kill()
        self.require_running()
        return done.result(), reads

    def _collect(self, log: Path, reads: Reads) -> None:
        for line in log.read_bytes().split(b"\n")[:-1] if log.exists() else ():
            reads.note(*json.loads(line))
        self.reads.update(reads)

    def require_running(self) -> None:
        """Ctrl+C reaches only the main thread. The others learn of it here."""
        if self._stopped:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def _manager(self, log: Path, import_folders: list[Path], needs_pandas: bool) -> Iterator[_Manager]:
        manager = _Manager(kernel_name="python3", **_options(log, import_folders, self._notes_reads))
        manager.provisioner = provisioner = ReadyProvisioner(kernel_spec=manager.kernel_spec, parent=manager)
        provisioner.needs_pandas = needs_pandas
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


def _options(log: Path, import_folders: list[Path], notes_reads: bool) -> dict[str, Any]:
    """The `log` of imported modules lies in the kernel's private folder."""
    private, folders = log.parent, [str(folder.resolve()) for folder in import_folders]
    module = "__import__('pmxreport.build.kernel.own_modules').build.kernel.own_modules"
    first = f"{module}.watch({folders!a}, {str(log)!a})"
    first += f"; {module}.watch_reads({str(private / 'reads')!a})" if notes_reads else ""
    specs = _Specs()
    specs.spec = KernelSpec(
        argv=[
            *("ipykernel_launcher", "-f", "{connection_file}"),
            *("--InteractiveShellApp.ignore_cwd=True", f"--InteractiveShellApp.code_to_run={first}"),
            *("--HistoryManager.enabled=False", "--log-level=ERROR"),
            "--IPKernelApp.outstream_class=pmxreport.build.kernel.streams.Stream",
            "--InlineBackend.figure_formats=retina",  # users' own plots at 200 dpi
        ],
        language="python",
        env={"IPYTHONDIR": str(private)},  # without the user's startup files
    )
    options = {
        "kernel_spec_manager": specs,
        "client_factory": _Client,
        "connection_file": str(private / "kernel.json"),
    }
    # TCP ports can collide in parallel runs. A socket's path may have only about 100 characters.
    if os.name == "posix" and len(os.fsencode(private)) < 90:
        options |= {"transport": "ipc", "ip": str(private / "k"), "cache_ports": False}
    return options
