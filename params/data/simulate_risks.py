"""Write the example study's risks. They are simulated: there is no such drug and there are no patients.

The model looks right when all subjects are pooled, and is off in opposite directions in two subgroups:
it leaves out the disease stage, on which the hazard truly depends.

Run `python params/data/simulate_risks.py` to write them again.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

SEED = 20


def risks(rng: np.random.Generator, n: int = 900) -> pd.DataFrame:
    """A row for each subject, with the risk of progression within two years as predicted at entry."""
    stage = rng.choice(["Early", "Advanced"], n)
    hazard = 0.17 * rng.lognormal(0, 0.7, n)
    event = rng.exponential(1 / (hazard * np.where(stage == "Advanced", 1.55, 0.55)))
    censoring = np.minimum(rng.exponential(9, n), rng.uniform(2.2, 4, n))
    return pd.DataFrame(
        {
            "id": np.arange(1, n + 1),
            "years": np.ceil(np.minimum(event, censoring) * 1000) / 1000,
            "status": (event <= censoring).astype(int),
            "risk": (1 - np.exp(-2 * hazard)).round(4),
            "stage": stage,
            "sex": rng.choice(["Female", "Male"], n),
            "age": rng.normal(63, 9, n).round().astype(int),
        }
    )


def main(folder: Path) -> None:
    risks(np.random.default_rng([SEED, 2])).to_csv(
        folder / "simulated-risks.csv", index=False, lineterminator="\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
