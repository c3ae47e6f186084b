"""Time whole processes, from start to exit."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

# This environment's programs come first.
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def compare(lines: dict[str, str], folder: Path, runs: int) -> dict[str, tuple[float, float]]:
    """For each line of shell, its median seconds and its peak megabytes. The lines take turns."""
    peaks = {name: _run(line, folder, watch=True)[1] for name, line in lines.items()}  # watching costs time
    turns = [{name: _run(line, folder, watch=False)[0] for name, line in lines.items()} for _ in range(runs)]
    return {name: (statistics.median(turn[name] for turn in turns), peaks[name]) for name in lines}


def _run(line: str, folder: Path, watch: bool) -> tuple[float, float]:
    """Memory is summed over the process tree, with shared pages counted once."""
    log, peak, start = folder / "log", 0, time.perf_counter()
    with log.open("wb") as file:
        process = psutil.Popen(
            line, shell=True, cwd=folder, env=ENVIRONMENT, stdout=file, stderr=subprocess.STDOUT
        )
        while watch and process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(
                    peak, sum(each.memory_full_info().pss for each in [process, *process.children(True)])
                )
            time.sleep(0.02)
        if process.wait():
            sys.exit(f"{log.read_text(encoding='utf-8')[-2000:]}\nFailed: {line}")
    return time.perf_counter() - start, peak / 1e6
