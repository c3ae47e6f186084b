"""Set up the command's own process, and start what its kernels come from.

This changes the environment and the import system, so only the command calls it.
"""

import contextlib
import gc
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

COMMAND = "PMXREPORT_COMMAND_PID"
WANTS_PANDAS = "PMXREPORT_WANTS_PANDAS"
"""Names the file by which the command tells a server that is still loading to load pandas too."""
CGROUP = Path("/sys/fs/cgroup")
_ENVIRONMENT = {
    # Forking is safe only from a process with one thread.
    "OPENBLAS_NUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    # Arrow's own allocator keeps what it frees, where NumPy cannot use it.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    # matplotlib reads this when it is imported, which is before there is a kernel to set it.
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PYDEVD_DISABLE_FILE_VALIDATION": "1",
    "PYTHONSAFEPATH": "1",  # a random.py in the study's folder must not stand in for Python's
}
FILES_OF_A_JOB = 40  # a kernel's sockets and pipes, and those of a report that is being written


def forks() -> bool:
    """Windows cannot fork, and on macOS it is unsafe once system libraries are loaded.

    The server's socket lies 32 characters below the temporary folder, and its path may have only 107.
    """
    wanted = sys.platform == "linux" and os.environ.get("PMXREPORT_KERNEL") != "ordinary"
    return wanted and len(os.fsencode(tempfile.gettempdir())) <= 75


def jobs_allowed(jobs: int) -> int:
    """Raise the limit on open files to what these jobs need. Returns how many fit under it."""
    if sys.platform == "win32":
        return jobs
    import resource

    needed = FILES_OF_A_JOB * (jobs + 1)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if not 0 <= soft < needed:
        return jobs
    with contextlib.suppress(ValueError, OSError):  # macOS grants less than its hard limit says
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < needed else needed, hard))
    return max(1, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // FILES_OF_A_JOB - 1)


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


@contextlib.contextmanager
def without(*packages: str) -> Iterator[None]:
    """Make importing these fail for a while, which their users here allow for."""

    def find_spec(name: str, *_: object) -> None:
        if name in packages:
            raise ModuleNotFoundError(name, name=name)

    sys.meta_path.insert(0, finder := cast(Any, SimpleNamespace(find_spec=find_spec)))
    yield
    sys.meta_path.remove(finder)


def start_server() -> None:
    """Start the fork server, or else a first kernel. Its imports take longer than all that the command does meanwhile."""
    gc.disable()
    os.environ.update(_ENVIRONMENT)
    if forks():
        from multiprocessing import forkserver

        os.environ.update(
            {COMMAND: str(os.getpid()), WANTS_PANDAS: str(_pandas_mark())}
        )  # for the server alone
        forkserver.set_forkserver_preload(["pmxreport.build.kernel.preload"])
        forkserver.ensure_running()
        del os.environ[COMMAND], os.environ[WANTS_PANDAS]
    else:
        from pmxreport.build.kernel.spares import keep_ready

        keep_ready(1)


def _pandas_mark() -> Path:
    from multiprocessing.util import get_temp_dir

    return Path(get_temp_dir(), "pandas")


def prepare(needs_pandas: Sequence[bool] = (), jobs: int | None = None) -> None:
    """Get kernels ready for notebooks of which some need pandas, and import papermill and nbconvert."""
    from pmxreport.build.kernel.spares import keep_ready

    start_server()
    keep_ready(min(len(needs_pandas), jobs or usable_cores()))
    if forks() and any(needs_pandas):
        _pandas_mark().touch()
    # jsonschema would spend a second on formats that no notebook has. papermill would load numpy for HDFS paths,
    # and let black restyle the injected cell.
    sys.modules["black"] = None  # type: ignore[assignment]
    with without("rfc3987_syntax", "rfc3986_validator", "isoduration", "webcolors", "pyarrow"):
        import pmxreport.build.batch  # noqa: F401
    collect_again()


def collect_again() -> None:
    """After the imports, which leave no garbage. Figures and notebooks are many small objects, and leave little."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    gc.enable()
