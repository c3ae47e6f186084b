"""Fresh kernels of the running interpreter, whatever else Jupyter has been told about."""

import contextlib
import os
import queue
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from pmxreport.build.process import forks


class _Specs(KernelSpecManager):
    """Holds one kernel. A `python3` on the user's Jupyter path could be another environment."""

    spec: KernelSpec

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        return self.spec


class _Client(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Ready at one reply and one broadcast. The stock client then waits 0.2 s for silence."""
        deadline = time.monotonic() + (timeout or 60)
        while await self.is_alive() and time.monotonic() < deadline:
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

    async def end(self) -> None:
        """papermill leaves this to whoever gave it the manager. The stock shutdown would first interrupt the kernel."""
        if await self.is_alive():
            await self.request_shutdown()
            await self.finish_shutdown(pollinterval=0.01)
        await self.cleanup_resources()
        if self._client and self._client.channels_running:
            self._client.stop_channels()


class KernelDidNotStart(RuntimeError):
    pass


class Kernels:
    """At most `most` kernels at a time, which can all be stopped at once."""

    def __init__(self, most: int) -> None:
        self._pool = ThreadPoolExecutor(most)
        self._running: set[AsyncKernelManager] = set()
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        """Wait for the kernels to end, or end them if the command is giving up."""
        if error:
            self._stop()
        self._pool.shutdown()

    def use(self, run: Callable[[AsyncKernelManager], object], import_folders: list[Path]) -> None:
        """Call `run` with the manager of a kernel that finds the user's own modules in `import_folders`.

        This returns as soon as `run` has, and the kernel shuts down while the caller goes on.
        """
        done: Future[object] = Future()

        def work() -> None:
            with contextlib.ExitStack() as ending:
                try:
                    done.set_result(run(ending.enter_context(self._manager(import_folders))))
                except BaseException as error:
                    done.set_exception(error)

        self._pool.submit(work)
        done.result()

    @contextlib.contextmanager
    def _manager(self, import_folders: list[Path]) -> Iterator[AsyncKernelManager]:
        if self._stopped:
            raise KeyboardInterrupt
        with tempfile.TemporaryDirectory(prefix="pmx", ignore_cleanup_errors=True) as private:
            manager = _Manager(kernel_name="python3", **_options(Path(private), import_folders))
            self._running.add(manager)
            try:
                yield manager
            finally:
                run_sync(manager.end)()
                self._running.remove(manager)

    def _stop(self) -> None:
        self._stopped = True
        for manager in list(self._running):
            if pid := getattr(manager.provisioner, "pid", None):
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGTERM)


def _options(private: Path, import_folders: list[Path]) -> dict[str, Any]:
    # Last on the path, so that they cannot stand in for installed packages.
    extend_path = f"__import__('sys').path.extend({[str(folder.resolve()) for folder in import_folders]!a})"
    specs = _Specs()
    specs.spec = KernelSpec(
        argv=[
            *(sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"),
            *("--InteractiveShellApp.ignore_cwd=True", f"--InteractiveShellApp.code_to_run={extend_path}"),
            *("--HistoryManager.enabled=False", "--log-level=ERROR"),
            "--InlineBackend.figure_formats=retina",  # users' own plots at 200 dpi
        ],
        language="python",
        env={"IPYTHONDIR": str(private)},  # without the user's startup files
        metadata={"kernel_provisioner": {"provisioner_name": "pmxreport-fork"}} if forks() else {},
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
