"""Set up the command's own process, and start the processes that are to become its kernels.

This changes the environment and the import system, so only the command calls it.
"""

import atexit
import contextlib
import gc
import math
import multiprocessing
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

COMMAND = "PMXREPORT_COMMAND_PID"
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


class Spare(NamedTuple):
    """A process that has run no notebook, and the line on which it waits for its orders."""

    process: Any
    line: Any


_WAITING: list[Spare] = []


def forks() -> bool:
    """Windows cannot fork, and on macOS it is unsafe once system libraries are loaded.

    The server's socket lies 32 characters below the temporary folder, and its path may have only 107.
    """
    wanted = sys.platform == "linux" and os.environ.get("PMXREPORT_KERNEL") != "ordinary"
    return wanted and len(os.fsencode(tempfile.gettempdir())) <= 75


def jobs_allowed(wanted: int | None) -> int:
    """Raise the limit on open files to what the jobs need, by default one a core. Returns how many fit under it."""
    jobs = wanted or usable_cores()
    if sys.platform == "win32":
        return jobs
    import resource

    needed = FILES_OF_A_JOB * (jobs + 1)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return jobs
    if hard != resource.RLIM_INFINITY:
        needed = min(needed, hard)
    with contextlib.suppress(ValueError, OSError):  # macOS grants less than its hard limit says
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
    return max(1, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // FILES_OF_A_JOB - 1)


def usable_cores() -> int:
    """The cores that this process may use, under a scheduler's affinity mask or a container's quota."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(0))
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroups 2 and 1
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, b" ".join((CGROUP / name).read_bytes() for name in names).split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores


@contextlib.contextmanager
def without(*packages: str) -> Iterator[None]:
    """Make importing these optional packages fail for a while, which their users here allow for."""

    def find_spec(name: str, *_: object) -> None:
        if name in packages:
            raise ModuleNotFoundError(name, name=name)

    finder: Any = SimpleNamespace(find_spec=find_spec)
    sys.meta_path.insert(0, finder)
    yield
    sys.meta_path.remove(finder)


def collect_again() -> None:
    """Resume garbage collection after the imports, and seldom: notebooks and figures leave little garbage."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    gc.enable()


def start_server() -> None:
    """Start the fork server, or else a first kernel. Its imports take longer than all that the command does meanwhile."""
    gc.disable()
    os.environ.update(_ENVIRONMENT)
    if not forks():
        keep_ready(1)
        return
    from multiprocessing import forkserver

    os.environ[COMMAND] = str(os.getpid())  # for the server alone
    forkserver.set_forkserver_preload(["pmxreport.build.kernel.life"])
    forkserver.ensure_running()
    del os.environ[COMMAND]


def prepare(have_own_code: Sequence[bool] = (), jobs: int | None = None) -> None:
    """Get kernels ready for notebooks, of which those with code of their own need pandas, and import papermill."""
    start_server()
    if not forks():
        keep_ready(min(len(have_own_code), jobs or usable_cores()), thorough=any(have_own_code))
    # jsonschema would spend a second on formats that no notebook has. papermill would load numpy for HDFS paths,
    # and let black restyle the injected cell. nbconvert would load CSS selectors for its own HTML exporter.
    sys.modules["black"] = None  # type: ignore[assignment]
    optional = ("rfc3987_syntax", "rfc3986_validator", "isoduration", "webcolors", "pyarrow", "soupsieve")
    with without(*optional), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The soupsieve package")
        import pmxreport.build.report  # noqa: F401
    collect_again()


def keep_ready(count: int, thorough: bool = False) -> None:
    """Have so many processes wait. `thorough` ones, which have time to spare, load the usual chapters and pandas."""
    while len(_WAITING) < count:
        _WAITING.append(_start_spare(thorough))
        atexit.unregister(_dismiss)
        atexit.register(_dismiss)  # to run before multiprocessing's own handler, which would wait for them


def take_spare() -> Spare:
    try:
        return _WAITING.pop(0)
    except IndexError:
        return _start_spare(thorough=False)


def _dismiss() -> None:
    while _WAITING:
        _WAITING.pop().process.kill()


def _start_spare(thorough: bool) -> Spare:
    from pmxreport.build.kernel.life import live

    context: Any = multiprocessing.get_context("forkserver" if forks() else "spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=live, args=(theirs, thorough))
    with theirs:
        process.start()
    return Spare(process, ours)
