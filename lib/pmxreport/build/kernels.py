"""Fresh kernels of the running interpreter, whatever else Jupyter has been told about."""

import contextlib
import os
import queue
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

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


class KernelDidNotStart(RuntimeError):
    pass


class Kernels:
    """At most `most` kernels at a time, which can all be stopped at once."""

    def __init__(self, most: int) -> None:
        self._slots = threading.Semaphore(most)
        self._running: set[AsyncKernelManager] = set()
        self._stopped = False

    @contextlib.contextmanager
    def manager_class(self, import_folders: list[Path]) -> Iterator[type[AsyncKernelManager]]:
        """For papermill: the manager of one kernel, which finds the user's own modules in `import_folders`."""
        running, made = self._running, []
        with self._slots, tempfile.TemporaryDirectory(prefix="pmx", ignore_cleanup_errors=True) as private:
            if self._stopped:
                raise KeyboardInterrupt

            class Manager(AsyncKernelManager):
                def __init__(self, **options: Any) -> None:
                    super().__init__(**options, **_options(Path(private), import_folders))
                    made.append(self)
                    running.add(self)

            try:
                yield Manager
            finally:
                running.difference_update(made)

    def stop(self) -> None:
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
