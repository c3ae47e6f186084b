"""Time a whole predictive check of 1,000 simulated replicates of 5,000 records, and see that it repeats.

Run `python benchmarks/predictive_check.py [csv|nonmem]` on Linux, with the development extras installed.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

SUBJECTS, SAMPLES, REPLICATES = 500, 10, 1000
PARAMETERS = """\
notebook: predictive_check
data: data.csv
simulations: simulations
subject: ID
time: TIME
observation: DV
lloq: 0.5
prediction_correction: PRED
predictions: [PRED]
subgroups: [DOSE, SEX, {column: DV, cuts: [2, 8]}]
"""


def write_study(folder: Path, nonmem: bool) -> None:
    rng = np.random.default_rng(1)
    ids = np.repeat(np.arange(SUBJECTS), SAMPLES)
    hours = (np.tile(np.geomspace(0.5, 24, SAMPLES), SUBJECTS) * rng.uniform(0.9, 1.1, ids.size)).round(2)
    dose = 100 * 2 ** (ids % 3)
    design = pd.DataFrame({"ID": ids + 1, "TIME": hours, "MDV": 0, "PRED": dose / 20 * np.exp(-0.12 * hours)})

    def drawn() -> pd.DataFrame:
        noise = rng.normal(0, 0.3, SUBJECTS)[ids] + rng.normal(0, 0.2, ids.size)
        return design.assign(DV=design.PRED * np.exp(noise))

    drawn().assign(DOSE=dose, SEX=ids % 2).to_csv(folder / "data.csv", index=False)
    row = " %11.4E" * 5 + "\n" if nonmem else "%d,%g,%d,%.5g,%.5g\n"
    with (folder / "simulations").open("w", encoding="ascii") as file:
        file.write("" if nonmem else "ID,TIME,MDV,PRED,DV\n")
        for _ in range(REPLICATES):
            file.write("TABLE NO.  1\n ID TIME MDV PRED DV\n" if nonmem else "")
            file.write(row * ids.size % tuple(drawn().to_numpy().ravel().tolist()))
    (folder / "check.yml").write_text(PARAMETERS, encoding="ascii")


def build(folder: Path) -> bytes:
    """Memory is the largest sum over the command's processes, with shared pages counted once."""
    start, peak, cpu = time.perf_counter(), 0, {}
    command = psutil.Popen(
        [sys.executable, "-m", "pmxreport", "build", "check.yml"], cwd=folder, stdout=subprocess.DEVNULL
    )
    while command.poll() is None:
        with suppress(psutil.Error):
            family = [command, *command.children(recursive=True)]
            cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        time.sleep(0.05)
    if command.returncode:
        sys.exit("The build failed.")
    print(f"{time.perf_counter() - start:.1f} s, {sum(cpu.values()):.1f} s of CPU, {peak / 1e6:.0f} MB")
    return (folder / "reports" / "check" / "results.csv").read_bytes()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_study(Path(name), nonmem=sys.argv[1:] == ["nonmem"])
        print("The same results twice." if build(Path(name)) == build(Path(name)) else "The results differ.")
