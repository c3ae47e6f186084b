"""Loads what every kernel would load for itself: once in the fork server, or else in a process that starts ahead."""

import contextlib
import gc
import importlib
import os
import pkgutil
import signal
from pathlib import Path

from pmxreport.build.kernel.process import COMMAND, WANTS_PANDAS, collect_again, without

_LOADED_LATE = (
    *(
        "pmxreport.build.kernel.own_modules",
        "pmxreport.build.kernel.streams",
        "ipykernel.kernelapp",
        "tornado.platform.asyncio",
        "psutil",
        "IPython.core.oinspect",
    ),
    *("IPython.core.debugger", "IPython.core.completerlib", "IPython.extensions.storemagic", "pyarrow.csv"),
    *("matplotlib.backends.backend_agg", "matplotlib.backends.backend_svg"),
)


def _end_with_the_command() -> None:
    """At once: left to itself, the server would first finish these imports and then take them apart."""
    import ctypes

    set_parent_death_signal = 1
    ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)
    if os.environ.pop(COMMAND) != str(os.getppid()):
        os._exit(0)


def _import(thorough: bool) -> None:
    with without("debugpy"):  # nobody attaches a debugger to a build
        importlib.import_module("ipykernel.debugger")
    importlib.import_module("scipy.special")
    importlib.import_module("pmxreport.exhibits.analysis")
    # The readers of runs are left to the kernels that need them: all kernels wait for these imports.
    chapters = [f"pmxreport.chapters.{name}" for name in ("diagnostics", "calibration")]
    for room in ("pmxreport.exhibits", *chapters) if thorough else ():
        for module in pkgutil.walk_packages(importlib.import_module(room).__path__, f"{room}."):
            if not module.name.endswith((".draft", ".user", ".user_figures")):
                importlib.import_module(module.name)
    for name in _LOADED_LATE:
        with contextlib.suppress(ImportError):  # these are no promise of their packages
            importlib.import_module(name)


def _draw_once() -> None:
    """matplotlib looks its fonts up, and loads more of itself, when it first draws."""
    from pmxreport.exhibits import drawing, panels

    with drawing.house_style():
        figure, [panel] = panels.grid(1, 1, 0.1)
        panel.plot([0], "o", rasterized=True)
        panel.set(title="a", xlabel="a", xticks=[0], yticks=[])
    drawing.as_svg(figure)


_LOADED: list[bool] = []


def load(thorough: bool) -> None:
    """A fork of the server has nothing left to do."""
    if not _LOADED:
        _LOADED.append(True)
        gc.disable()
        _import(thorough)
        _draw_once()
        collect_again()


if COMMAND in os.environ:
    _end_with_the_command()
    load(thorough=True)
    if Path(os.environ.pop(WANTS_PANDAS)).exists():
        importlib.import_module("pmxreport.exhibits.user_figures")
