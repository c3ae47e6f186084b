"""Imported by the fork server alone: loads once what every kernel would load for itself."""

import ctypes
import gc
import importlib
import importlib.util
import os
import pkgutil
import signal
import sys

from pmxreport.build.process import COMMAND, without


def _end_with_the_command() -> None:
    """At once: left to itself, the server would first finish these imports and then take them apart."""
    set_parent_death_signal = 1
    ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)
    if os.environ.pop(COMMAND) != str(os.getppid()):
        os._exit(0)


def _put_off(name: str) -> None:
    """Load a package's module only when something in it is used."""
    spec = importlib.util.find_spec(name)
    assert spec and spec.loader
    spec.loader = importlib.util.LazyLoader(spec.loader)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    package, _, attribute = name.rpartition(".")
    setattr(sys.modules[package], attribute, module)


def _load() -> None:
    _put_off("numpy.f2py")  # a Fortran compiler driver, which SciPy's `from numpy import *` would load
    with without("debugpy"):  # nobody attaches a debugger to a build
        importlib.import_module("ipykernel.debugger")
    for name in ("ipykernel.kernelapp", "matplotlib.backends.backend_agg", "matplotlib.backends.backend_svg"):
        importlib.import_module(name)
    importlib.import_module("pmxreport.build.forked")
    exhibits = importlib.import_module("pmxreport.exhibits")
    for module in pkgutil.walk_packages(exhibits.__path__, "pmxreport.exhibits."):
        importlib.import_module(module.name)


if COMMAND in os.environ:
    _end_with_the_command()
    gc.disable()
    _load()
    gc.freeze()
    gc.enable()
