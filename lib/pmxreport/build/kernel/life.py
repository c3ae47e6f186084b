"""The life of a kernel's process. Each step undoes one way in which it would differ from one that Jupyter starts."""

import atexit
import multiprocessing
import os
import signal
import sys
import threading
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from pmxreport.build.kernel.process import without


@dataclass(frozen=True)
class Orders:
    """What a process that is waiting needs to become a notebook's kernel."""

    arguments: list[str]
    folder: str
    environment: dict[str, str]
    needs_pandas: bool


def live(line: Connection, thorough: bool) -> None:
    """Load what any kernel needs, wait for orders, and close the `line` once the kernel listens."""
    if sys.platform != "win32":
        os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the command
    threading.Thread(target=_die_with_the_command, daemon=True).start()
    if sys.path[0] == str(Path.cwd()):  # as after `python -m`: a pandas.py there must not stand in for pandas
        del sys.path[0]
    from pmxreport.build.kernel.preload import load

    load(thorough)
    if thorough:
        import pandas  # noqa: F401
    try:
        orders: Orders = line.recv()
    except EOFError:
        return
    _run_kernel(orders, line)
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream:
            stream.flush()
    os._exit(0)  # taking the modules apart would cost a tenth of a second


def _run_kernel(orders: Orders, line: Connection) -> None:
    import numpy as np
    from ipykernel.kernelapp import IPKernelApp

    class Plain(IPKernelApp):
        """For shipped exhibits alone, which await nothing: without the thread that relays requests to subshells."""

        def init_kernel(self) -> None:
            self.shell_channel_thread = None
            super().init_kernel()  # type: ignore[no-untyped-call]

    os.chdir(orders.folder)
    os.environ.update(orders.environment)
    os.environ.pop(
        "PYTHONSAFEPATH", None
    )  # the command's, with which a script could not import its neighbours
    multiprocessing.set_start_method(None, force=True)  # a cell's process pool starts as it does in Jupyter
    np.random.seed()  # or every forked notebook would draw the same numbers
    if not orders.needs_pandas:
        _spare_pandas()
    sys.argv = ["ipykernel_launcher", *orders.arguments]
    command = multiprocessing.parent_process()
    assert command is not None
    # With a parent, it prints no banner.
    kind = IPKernelApp if orders.needs_pandas else Plain
    app = kind.instance(parent_handle=command.sentinel if sys.platform == "win32" else os.getppid())
    app.initialize(orders.arguments)
    line.close()
    app.start()
    atexit.unregister(app.close)
    # IPython's exit handler clears the variables, which closes any files that a user's cells left open.
    if kind is Plain and app.shell:
        atexit.unregister(app.shell.atexit_operations)
    atexit._run_exitfuncs()


def _spare_pandas() -> None:
    """Arrow imports pandas when it first makes an array, to see whether the values are a Series. It asks only once."""
    import pyarrow as pa

    with without("pandas"):
        pa.array([pa.scalar("").as_py()])
        pa.array([None], from_pandas=True)


def _die_with_the_command() -> None:
    command = multiprocessing.parent_process()
    assert command is not None
    command.join()
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)
