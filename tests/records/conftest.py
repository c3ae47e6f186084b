import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from support import in_folder


@pytest.fixture
def samples():
    """12 subjects with 5 concentrations each. About a fifth are below 1 mg/L."""
    rng = np.random.default_rng(3)
    time = np.tile([1.0, 2, 6, 12, 24], 12)
    predicted = 12 * np.exp(-0.12 * time)
    observed = predicted * rng.lognormal(0, 0.25, time.size)
    columns = {"ID": np.repeat(np.arange(1, 13), 5), "TIME": time, "PRED": predicted, "DV": observed}
    return pd.DataFrame(columns).round(4)


@pytest.fixture
def save(tmp_path):
    """Write a DataFrame as a CSV file, or as NONMEM would, and return its name."""

    def write(frame, name="data", nonmem=False):
        text = frame.to_csv(index=False)
        if nonmem:
            rows = (" ".join(f"{value:11.4E}" for value in row) for row in frame.to_numpy(dtype=float))
            text = "\n".join(["TABLE NO.  1", " " + " ".join(frame.columns), *rows, ""])
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return name

    return write


@pytest.fixture
def analyse(tmp_path, save):
    """The chapter of errors or, with `simulations`, the predictive check."""

    def make(frame, nonmem=False, simulations=None, **keys):
        usual = {"subject": "ID", "time": "TIME", "observation": "DV", "unit": "mg/L"}
        keys = usual | {"data": save(frame, nonmem=nonmem)} | keys
        if simulations is None:
            params = in_folder(pmx.Diagnostics, tmp_path, {"predictions": ["PRED"]} | keys)
            return pmx.PredictionErrors(params)
        params = in_folder(pmx.PredictiveCheck, tmp_path, keys | {"simulations": save(simulations, "sims")})
        return pmx.SimulationChecks(params)

    return make


@pytest.fixture
def simulate():
    """Replicates of a design, numbered in REP. Replicate k has the prediction times 0.5 + k / 10."""
    return lambda frame, replicates=9: pd.concat(
        [
            frame[["ID", "TIME"]].assign(REP=k, DV=frame.PRED * (0.5 + k / 10))
            for k in range(1, replicates + 1)
        ]
    )
