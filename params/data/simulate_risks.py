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
STAGES = {"Early": 0.5, "Advanced": 1.6}  # hazard ratios
VISITS, WINDOW = (0, 1, 2), 2  # years


def risks(rng: np.random.Generator, n: int = 600) -> pd.DataFrame:
    """A row for each subject and visit attended, with the risk of progression in the two years that follow."""
    stage = rng.choice(list(STAGES), n)
    # The hazard follows a biomarker, whose level and trend in each subject the model knows.
    level, trend = 0.15 * rng.lognormal(0, 0.7, n), rng.uniform(0.01, 0.25, n)
    event = np.log1p(rng.exponential(size=n) * trend / (level * [STAGES[each] for each in stage])) / trend
    censoring = np.minimum(rng.exponential(12, n), rng.uniform(4.2, 6, n))

    def survival(time: float) -> np.ndarray:
        """Averaged over the stages, since the model does not know the subject's."""
        return np.mean(
            [np.exp(-ratio * level * np.expm1(trend * time) / trend) for ratio in STAGES.values()], axis=0
        )

    subjects = pd.DataFrame(
        {
            "id": np.arange(1, n + 1),
            "years": np.ceil(np.minimum(event, censoring) * 1000) / 1000,
            "status": (event <= censoring).astype(int),
            "stage": stage,
            "sex": rng.choice(["Female", "Male"], n),
            "age": rng.normal(63, 9, n).round().astype(int),
        }
    )
    visits = pd.concat(
        subjects.assign(landmark=visit, risk=(1 - survival(visit + WINDOW) / survival(visit)).round(4))
        for visit in VISITS
    )
    return visits[visits.years > visits.landmark].sort_values(["id", "landmark"])


def main(folder: Path) -> None:
    risks(np.random.default_rng([SEED, 2])).to_csv(
        folder / "simulated-risks.csv", index=False, lineterminator="\n"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
