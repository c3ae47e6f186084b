"""The life of a kernel's process: it loads what every kernel needs, waits for its orders, and becomes a kernel.

The fork server imports this module, and so does that loading once for all its forks.
"""

import contextlib
import ctypes
import gc
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from pmxreport.build.kernel.process import COMMAND, collect_again, without
from pmxreport.build.kernel.reads import OwnModules, append_line, note_reads

_OPTIONS = (
    "--InteractiveShellApp.ignore_cwd=True",
    "--HistoryManager.enabled=False",
    "--InlineBackend.figure_formats=retina",  # users' own plots at 200 dpi
    "--log-level=ERROR",
)
_LOADED_LATE = (
    "ipykernel.kernelapp",
    "tornado.platform.asyncio",
    "psutil",
    "IPython.core.oinspect",
    "IPython.core.debugger",
    "IPython.core.completerlib",
    "IPython.extensions.storemagic",
    "pyarrow.csv",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_svg",
)
_USUAL_ROOMS = ("pmxreport.exhibits", "pmxreport.chapters.diagnostics", "pmxreport.chapters.calibration")
"""The readers of runs are left to the kernels that need them, since all kernels wait for these imports."""
_SET_PARENT_DEATH_SIGNAL = 1
_loaded = False


@dataclass(frozen=True)
class Orders:
    """What a process that is waiting needs to become a notebook's kernel."""

    folders: list[Path]
    """Where the user's own modules are. The notebook runs in the first."""
    private: Path
    """A folder for the connection file, and for the logs `modules` and `reads`."""
    has_own_code: bool
    notes_reads: bool


def live(line: Connection, thorough: bool) -> None:
    """Load what any kernel needs, wait for orders, and close the `line` once the kernel listens."""
    command = multiprocessing.parent_process()
    assert command is not None
    if sys.platform != "win32":
        os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the command
    threading.Thread(target=_die_with, args=[command], daemon=True).start()
    if sys.path[0] == str(Path.cwd()):  # as after `python -m`: a pandas.py there must not stand in for pandas
        del sys.path[0]
    load(thorough)
    if thorough:
        import pandas  # noqa: F401
    try:
        orders: Orders = line.recv()
    except EOFError:
        return
    _run_kernel(orders, line, command)
    if not orders.has_own_code:
        os._exit(0)  # the shipped code leaves nothing open, and taking the modules apart is slow
    # multiprocessing would end a fork without its exit handlers, and without closing the files that cells left open.
    ctypes.pythonapi.Py_Exit(0)


def _run_kernel(orders: Orders, line: Connection, command: BaseProcess) -> None:
    import numpy as np
    import pyarrow as pa
    from ipykernel.kernelapp import IPKernelApp

    os.chdir(orders.folders[0])
    os.environ["IPYTHONDIR"] = str(orders.private)  # which has none of the user's startup files
    os.environ.pop("PYTHONSAFEPATH", None)  # with which a script could not import its neighbours
    multiprocessing.set_start_method(None, force=True)  # a cell's process pool starts as it does in Jupyter
    np.random.seed()  # or every forked notebook would draw the same numbers
    if not orders.has_own_code:
        with without("pandas"):  # Arrow looks for pandas once, when it first makes an array
            pa.array([pa.scalar("").as_py()])
            pa.array([None], from_pandas=True)
    sys.argv = ["ipykernel_launcher", "-f", str(orders.private / "kernel.json"), *_OPTIONS]
    # With a parent, it prints no banner.
    app = IPKernelApp.instance(parent_handle=command.sentinel if sys.platform == "win32" else os.getppid())
    app.initialize(sys.argv[1:])
    if orders.has_own_code:
        sys.path.extend(map(str, orders.folders))  # last, so that they cannot stand in for installed packages
        sys.meta_path.insert(0, OwnModules(orders.private / "modules"))
    if orders.notes_reads:
        note_reads(partial(append_line, orders.private / "reads"), apart=[orders.private])
    line.close()
    app.start()
    # It may still be answering the request to shut down, on a socket that ipykernel closes at exit.
    app.control_thread.stop()
    app.control_thread.join()


def _die_with(command: BaseProcess) -> None:
    command.join()
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def load(thorough: bool) -> None:
    """Import a kernel's modules, unless this is a fork of the server. `thorough` adds the usual chapters."""
    global _loaded
    if _loaded:
        return
    _loaded = True
    gc.disable()
    with without("debugpy", "charset_normalizer"):  # for a debugger, and for NumPy's reader of Fortran
        import_module("ipykernel.debugger")
        import_module("scipy.special")
    import_module("pmxreport.exhibits.analysis")
    if thorough:
        for room in _USUAL_ROOMS:
            for module in pkgutil.walk_packages(import_module(room).__path__, f"{room}."):
                if not module.name.endswith((".draft", ".user")):
                    import_module(module.name)
    for name in _LOADED_LATE:
        with contextlib.suppress(ImportError):  # these are no promise of their packages
            import_module(name)
    _draw_once()
    collect_again()


def _draw_once() -> None:
    """matplotlib looks its fonts up, and loads more of itself, when it first draws."""
    from pmxreport.exhibits import drawing, panels

    with drawing.house_style():
        figure, [panel] = panels.grid(1, 1, 0.1)
        panel.plot([0], "o", rasterized=True)
        panel.set(title="a", xlabel="a", xticks=[0], yticks=[])
    drawing.as_svg(figure)


if COMMAND in os.environ:
    # The server ends with the command. Left to itself, it would first finish these imports and take them apart.
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    if os.environ.pop(COMMAND) != str(os.getppid()):
        os._exit(0)
    load(thorough=True)
