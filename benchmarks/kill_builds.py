"""Kill builds at random moments, and check that no report is lost or mixed. For Linux and macOS.

    python benchmarks/kill_builds.py [--kills 50] [--seed 1]

Two versions of a small simulated study, with different numbers, are built over each other in turn. The report
folder holds a file of the user's and an edited output. Writing the folder is a few milliseconds of a build, so
every other kill is timed from the moment that it starts. Only the command's own process gets the signal.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

PARAMS = """notebook: diagnostics
data: data.csv
subject: ID
observation: DV
predictions: [PRED]
subgroups: [{{column: WT, cuts: [{cut}]}}]
exhibits: [errors, observed_vs_predicted]
"""
SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)


def files_of(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def start(study: Path, cut: int) -> subprocess.Popen[bytes]:
    (study / "pk.yml").write_text(PARAMS.format(cut=cut), encoding="utf-8")
    return subprocess.Popen(
        [sys.executable, "-m", "pmxreport", "build", "pk.yml", "--qc"],
        cwd=study,
        env=os.environ | {"TMPDIR": str(study / "tmp")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
    )


def survivors(study: Path) -> int:
    """The processes that are still there after 10 s. The fork server and the kernels work in the study's folder."""
    deadline = time.monotonic() + 10
    while True:
        found = sum(each.info["cwd"] == str(study) for each in psutil.process_iter(["cwd"]))
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.05)


def run(study: Path, kills: int, chance: random.Random) -> Counter[str]:
    report, whole = study / "reports" / "pk", {}
    (study / "tmp").mkdir()
    rows = (
        f"Subject-{i // 4},{50 + i // 4},{chance.gauss(10, 2)},{chance.gauss(10, 2)}\n" for i in range(160)
    )
    (study / "data.csv").write_text("ID,WT,DV,PRED\n" + "".join(rows), encoding="utf-8")
    for cut in (60, 70):
        began = time.monotonic()
        if start(study, cut).wait():
            sys.exit("The study could not be built.")
        duration, whole[cut] = time.monotonic() - began, files_of(report) | {"notes.txt": b"mine"}
    (report / "notes.txt").write_bytes(b"mine")
    tally, cut, other = Counter[str](), 70, 60
    while tally["killed"] < kills:
        (report / "report.html").write_bytes(b"edited")
        (report / "report-edited.html").unlink(missing_ok=True)
        before, beside = files_of(report), set(report.parent.iterdir())
        build = start(study, other)
        if tally["killed"] % 2:
            while build.poll() is None and not set(report.parent.glob(".pk.staging-*")) - beside:
                time.sleep(0.0005)
            time.sleep(chance.uniform(0, 0.01))
        else:
            time.sleep(chance.uniform(0, duration))
        build.send_signal(chance.choice(SIGNALS))
        if build.wait(60):
            tally["killed"] += 1
            tally["cut short while writing the folder"] += bool(
                set(report.parent.glob(".pk.staging-*")) - beside
            )
        tally["FAULT: processes left running"] += survivors(study)
        tally["FAULT: temporary files with records"] += any(
            b"Subject-" in c for c in files_of(study / "tmp").values()
        )
        if not report.exists():  # only where folders cannot be swapped in one step
            tally["put back by the next command"] += 1
            subprocess.run([sys.executable, "-m", "pmxreport", "diff", report, report], check=False)
        if (found := files_of(report)) == whole[other] | {"report-edited.html": b"edited"}:
            tally["left the new report"] += bool(build.returncode)
            cut, other = other, cut
        else:
            tally["left the earlier report" if found == before else "FAULT: reports lost or mixed"] += 1
    start(study, other).wait()
    tally["FAULT: staging folders after the next build"] += len(list(report.parent.glob(".pk.staging-*")))
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally = run(Path(folder).resolve(), options.kills, random.Random(options.seed))
    tally.setdefault("FAULT: reports lost or mixed", 0)
    for what, times in sorted(tally.items()):
        print(f"{times:4} {what}")
    return any(times for what, times in tally.items() if what.startswith("FAULT"))


if __name__ == "__main__":
    sys.exit(main())
