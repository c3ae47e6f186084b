"""Time the full calibration report of 200,000 subjects, three models and five subgroup variables.

Run `python benchmarks/risk_models.py [SUBJECTS]`. It exits with 1 if a build takes 10 s or 1.5 GB.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from studies import CALIBRATION, write_parameters
from timing import compare

MOST_SECONDS, MOST_MEGABYTES = 10, 1500
KEYS = CALIBRATION | {
    "predictions": ["simple", "richer", "true"],
    "subgroups": ["stage", "sex", "region", "arm", {"column": "age", "cuts": [55, 65, 75]}],
}


def subjects(n: int, rng: np.random.Generator) -> pd.DataFrame:
    """No two share a time or a prediction, which is the slowest case."""
    markers = rng.normal(0, 0.6, (3, n))
    hazards = 0.15 * np.exp(markers.cumsum(axis=0))
    event, censoring = rng.exponential(1 / hazards[-1]), rng.exponential(6, n)
    levels = {"stage": 3, "sex": 2, "region": 5, "arm": 2}
    return pd.DataFrame(
        {"id": np.arange(n), "years": np.minimum(event, censoring), "status": (event < censoring) * 1}
        | dict(zip(("simple", "richer", "true"), -np.expm1(-2 * hazards), strict=True))
        | {name: rng.integers(0, count, n) for name, count in levels.items()}
        | {"age": rng.normal(63, 9, n).round()}
    )


def main(n: int) -> int:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        subjects(n, np.random.default_rng(1)).to_csv(folder / "risks.csv", index=False, float_format="%.8g")
        variants = {"default": KEYS, "thresholds": KEYS | {"thresholds": [0.1, 0.2, 0.3]}}
        lines = {
            name: f"pmxreport build {write_parameters(folder / f'{name}.yml', keys).name}"
            for name, keys in variants.items()
        }
        measured = compare(lines, folder, runs=3)
    for name, (seconds, megabytes) in measured.items():
        print(f"{name}: {seconds:.1f} s, {megabytes:.0f} MB")
    return int(any(s >= MOST_SECONDS or mb >= MOST_MEGABYTES for s, mb in measured.values()))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200_000))
