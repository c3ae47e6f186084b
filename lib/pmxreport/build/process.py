"""Set up the command's own process, and start the server that kernels are forked from.

This changes the environment and the import system, so only the command calls it.
"""

import contextlib
import gc
import os
import sys
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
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


def usable_cores() -> int:
    """The cores that this process may use, under a scheduler's affinity mask or a container's quota."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(0))
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroups 2 and 1
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, b" ".join((CGROUP / name).read_bytes() for name in names).split())
            cores = min(cores, -(-quota // period)) if quota > 0 else cores
    return cores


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
