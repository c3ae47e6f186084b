"""Time a whole predictive check of 1,000 simulated replicates of 5,000 records, and see that it repeats.

Run `python benchmarks/predictive_check.py` on Linux, with the development extras installed.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from timing import compare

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


def write_study(folder: Path, nonmem: bool, replicates: int = REPLICATES) -> None:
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
        for _ in range(replicates):
            file.write("TABLE NO.  1\n ID TIME MDV PRED DV\n" if nonmem else "")
            file.write(row * ids.size % tuple(drawn().to_numpy().ravel().tolist()))
    (folder / "check.yml").write_text(PARAMETERS, encoding="ascii")


if __name__ == "__main__":
    for kind in ("CSV", "NONMEM"):
        with tempfile.TemporaryDirectory() as name:
            write_study(Path(name), nonmem=kind == "NONMEM")
            times = compare({kind: "pmxreport build check.yml"}, Path(name), runs=3)
            print("{}: {:.1f} s, {:.0f} MB".format(kind, *times[kind]))
            compare({kind: "pmxreport verify reports/check"}, Path(name), runs=1)  # which stops if it differs
