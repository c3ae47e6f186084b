"""Time `build --watch` on the example: from saving a file to the new page being served.

Usage: python benchmarks/watch.py [--runs N]
"""

import argparse
import re
import signal
import statistics
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from pmxreport.start.folder import init
from timing import ENVIRONMENT

EDITS = {
    "a cut point of one chapter": ("calibration.yml", r"(?<=cuts: \[)\d+"),
    "a cut point that two chapters share": ("study.yml", r"(?<=cuts: \[)\d+"),
    "a parameter's label": ("model.yml", r"(?<=Clearance at )\d+"),
}
THINKING = 3  # seconds between saves, in which the documents are written and the next kernels get ready
FETCH = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def seconds(route: str, runs: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        init(Path(folder), [])
        process = subprocess.Popen(
            ["pmxreport", "build", "params/study.yml", "--watch"],
            cwd=folder,
            env=ENVIRONMENT | {"PMXREPORT_KERNEL": route},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        assert process.stdout
        url = process.stdout.readline().split()[-1]

        def state(known: str = "") -> str:
            return FETCH.open(f"{url}state?known={known.replace(' ', '+')}").read().decode()

        def save(name: str, number: str) -> float:
            next(line for line in process.stdout or () if line.startswith("Built"))
            time.sleep(THINKING)
            path, before = Path(folder, "params", name), state()
            text = re.sub(
                number, lambda found: str(int(found[0]) + 1), path.read_text(encoding="utf-8"), count=1
            )
            now, start = before, time.perf_counter()
            path.write_text(text, encoding="utf-8")
            while now.split()[0] == before.split()[0]:
                now = state(now)
            assert b"<table" in FETCH.open(url).read()
            return time.perf_counter() - start

        try:
            return {what: statistics.median(save(*edit) for _ in range(runs)) for what, edit in EDITS.items()}
        finally:
            process.send_signal(signal.SIGINT)
            process.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    forked, ordinary = seconds("default", runs), seconds("ordinary", runs)
    print("| saved | forked kernels | ordinary kernels |\n|---|---|---|")
    for what in EDITS:
        print(f"| {what} | {forked[what]:.2f} s | {ordinary[what]:.2f} s |")
