"""Loads what every kernel would load for itself: once in the fork server, or else in a process that starts ahead."""

import contextlib
import ctypes
import gc
import os
import pkgutil
import signal
from importlib import import_module

from pmxreport.build.kernel.process import COMMAND, collect_again, without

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
                if not module.name.endswith((".draft", ".user", ".user_figures")):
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
