"""Time `pmx.prediction_errors` on a DataFrame beside a pandas groupby of the same three metrics.

Usage: python benchmarks/data_frame.py [--records N] [--seed N]
"""

import argparse
import statistics
import timeit

import numpy as np
import pandas as pd

import pmxreport as pmx
from studies import concentrations

METRICS = ["mean_error", "mae", "rmse"]


def with_pandas(frame: pd.DataFrame) -> pd.DataFrame:
    samples = frame[frame.MDV == 0]
    error = samples.PRED - samples.DV
    terms = pd.DataFrame(dict(zip(METRICS, [error, error.abs(), error**2], strict=True)))
    means = pd.concat([terms.mean().to_frame().T, terms.groupby(samples.SEX).mean()])
    return means.assign(rmse=np.sqrt(means.rmse))


def with_pmxreport(frame: pd.DataFrame, subject: str | None = None) -> pd.DataFrame:
    keys = {"observation": "DV", "predictions": "PRED", "subgroups": "SEX", "subject": subject}
    return pmx.prediction_errors(frame, analysis="errors", metrics=METRICS, **keys)[METRICS]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    table = concentrations(options.records, options.seed).reset_index(drop=True)
    table = table.assign(ID=(table.TIME == 0).cumsum()).astype(dict.fromkeys(["EVID", "MDV", "SEX"], int))
    np.testing.assert_allclose(with_pmxreport(table), with_pandas(table), rtol=1e-9)
    calls = {
        "pandas": lambda: with_pandas(table),
        "pmxreport": lambda: with_pmxreport(table),
        "pmxreport, with intervals": lambda: with_pmxreport(table, "ID"),
    }
    turns = [{name: timeit.timeit(call, number=1) for name, call in calls.items()} for _ in range(15)]
    for name in calls:
        print(f"{name}: {statistics.median(turn[name] for turn in turns):.3f} s")
