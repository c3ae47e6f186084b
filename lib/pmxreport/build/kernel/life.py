"""The life of a kernel's process. Each step undoes one way in which it would differ from one that Jupyter starts."""

import ctypes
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
    if not orders.needs_pandas:
        os._exit(0)  # the shipped code leaves nothing open, and taking the modules apart is slow
    # multiprocessing would end a fork without its exit handlers, and without closing the files that cells left open.
    ctypes.pythonapi.Py_Exit(0)


def _run_kernel(orders: Orders, line: Connection) -> None:
    import numpy as np
    from ipykernel.kernelapp import IPKernelApp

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
    app = IPKernelApp.instance(parent_handle=command.sentinel if sys.platform == "win32" else os.getppid())
    app.initialize(orders.arguments)
    line.close()
    app.start()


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
