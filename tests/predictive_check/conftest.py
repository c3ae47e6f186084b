import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from support import in_folder


@pytest.fixture
def check(tmp_path):
    """Make the analysis of some data. `simulated` is a table, or an array with a row for each replicate."""

    def make(data, simulated, /, **keys):
        data = pd.DataFrame(data)
        if not isinstance(simulated, pd.DataFrame | str):
            design = pd.concat([data[["ID", "TIME"]]] * len(simulated))
            simulated = design.assign(DV=np.ravel(simulated))
        data.to_csv(tmp_path / "data.csv", index=False)
        text = simulated if isinstance(simulated, str) else simulated.to_csv(index=False)
        (tmp_path / "sims.csv").write_text(text, encoding="utf-8", newline="")
        names = {
            "data": "data.csv",
            "simulations": "sims.csv",
            "subject": "ID",
            "time": "TIME",
            "observation": "DV",
        }
        params = in_folder(pmx.PredictiveCheck, tmp_path, names | keys)
        return pmx.SimulationChecks(params)

    return make


@pytest.fixture
def study():
    """Data and replicates from one model, with a random effect for each subject and two doses."""

    def make(subjects=30, replicates=60, seed=1):
        rng = np.random.default_rng(seed)
        ids, time = np.repeat(np.arange(1, subjects + 1), 4), np.tile([1.0, 2, 4, 8], subjects)
        predicted = np.where(ids % 2, 10, 30) * np.exp(-0.2 * time)
        noise = rng.normal(0, 0.3, (replicates + 1, subjects))[:, ids - 1] + rng.normal(
            0, 0.2, (replicates + 1, ids.size)
        )
        observed, *simulated = predicted * np.exp(noise)
        data = {
            "ID": ids,
            "TIME": time,
            "DV": observed,
            "PRED": predicted,
            "ARM": np.where(ids % 3, "a", "b"),
        }
        return pd.DataFrame(data), np.array(simulated)

    return make
