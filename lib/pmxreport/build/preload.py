"""Imported by the fork server alone: loads once what every kernel would load for itself."""

import atexit
import gc
import importlib
import os
import pkgutil

gc.disable()
for name in (
    "ipykernel.kernelapp",
    "ipykernel.debugger",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_svg",
    "pmxreport.build.forked",
):
    importlib.import_module(name)
exhibits = importlib.import_module("pmxreport.exhibits")
for module in pkgutil.walk_packages(exhibits.__path__, "pmxreport.exhibits."):
    importlib.import_module(module.name)
gc.freeze()
gc.enable()

# Taking all those modules apart again would keep the server alive after the command.
atexit.register(os._exit, 0)
