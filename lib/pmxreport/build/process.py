"""Set up the command's own process, and start the server that kernels are forked from.

This changes the environment and the import system, so only the command calls it.
"""

import gc
import os
import sys

_ENVIRONMENT = {
    # Forking is safe only from a process with one thread.
    "OPENBLAS_NUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    # matplotlib reads this when it is imported, which is before there is a kernel to set it.
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PYDEVD_DISABLE_FILE_VALIDATION": "1",
    # A pandas.py in the study's folder must not stand in for pandas.
    "PYTHONSAFEPATH": "1",
}


def forks() -> bool:
    """Windows cannot fork, and on macOS it is unsafe once system libraries are loaded."""
    return sys.platform == "linux" and os.environ.get("PMXREPORT_KERNEL") != "ordinary"


def prepare() -> None:
    """Start the server, and import papermill and nbconvert while it imports what notebooks need."""
    gc.disable()
    os.environ.update(_ENVIRONMENT)
    if forks():
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(["pmxreport.build.preload"])
        forkserver.ensure_running()
    # A None entry makes an import fail, which these packages' users allow for. jsonschema would spend a second on a
    # URL grammar; papermill would load numpy for HDFS paths, and let black restyle the injected cell.
    sys.modules.update(dict.fromkeys(["rfc3987_syntax", "black", "pyarrow.fs"]))  # type: ignore[arg-type]
    import pmxreport.build.batch  # noqa: F401

    del sys.modules["pyarrow.fs"]
    gc.freeze()
    gc.enable()
