import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx


@pytest.fixture
def frame():
    """Simulated: 36 subjects with a dose and four samples each."""
    rng = np.random.default_rng(5)
    ids, time = np.repeat(np.arange(1, 37), 5), np.tile([0.0, 1, 2, 4, 8], 36)
    data = pd.DataFrame({"ID": ids, "TIME": time, "MDV": (time == 0).astype(int)})
    data["STUDY"], data["DOSE"] = np.array(["A-101", "B-202", "C-303"])[ids % 3], np.where(ids % 4, 100, 50)
    data["SEX"], data["CRCL"] = np.where(ids % 2, "F", "M"), rng.uniform(30, 130, 37)[ids].round(1)
    data["ETA1"], data["CWRES"] = rng.normal(0, 0.3, 37)[ids], rng.normal(0, 1.5, ids.size)
    data["PRED"] = data.DOSE / 10 * np.exp(-0.2 * time)
    data["IPRED"] = data.PRED * np.exp(data.ETA1)
    data["DV"] = data.IPRED * np.exp(rng.normal(0, 0.1, ids.size))
    return data


@pytest.fixture
def samples(frame):
    return frame[frame.MDV == 0]


@pytest.fixture
def analyse(frame):
    def make(data=frame, **keys):
        usual = {"subject": "ID", "time": "TIME", "observation": "DV", "predictions": ["PRED", "IPRED"]}
        usual["subgroups"] = ["SEX", {"column": "CRCL", "name": "Renal function", "cuts": [80]}]
        return pmx.PredictionErrors(pmx.Diagnostics.from_values(data=data, **usual | keys))

    return make
