import numpy as np
import pandas as pd
import pytest

from pmxreport import Diagnostics, PredictionErrors
from support import chapter


@pytest.fixture
def analyse(tmp_path):
    """The analysis of a table that is given as text or as a DataFrame."""

    def make(data, **keys):
        text = data if isinstance(data, str) else data.to_csv(index=False)
        keys = {"observation": "DV", "predictions": ["PRED"], **keys}
        return PredictionErrors(chapter(Diagnostics, tmp_path, text, **keys))

    return make


@pytest.fixture
def study():
    """24 subjects with 5 records each, in no order. PRED is 3 too high where SEX is M."""
    rng = np.random.default_rng(5)
    subject = np.repeat(np.arange(24), 5)
    eta = rng.normal(0, 0.2, (2, 24))
    true = rng.lognormal(2, 0.4, 120)
    individual = true * np.exp(eta[0][subject])
    table = {
        "ID": subject + 101,
        "TIME": np.tile([1.0, 2, 4, 8, 12], 24),
        "OCC": np.tile([1, 1, 2, 2, 2], 24),
        "SEX": np.where(subject % 2, "M", "F"),
        "WT": 50 + 2 * subject,
        "DV": individual * rng.lognormal(0, 0.1, 120),
        "PRED": true + 3 * (subject % 2),
        "IPRED": individual,
        "CWRES": rng.normal(size=120),
        "IWRES": rng.normal(size=120),
        "ETA1": eta[0][subject],
        "ETA2": eta[1][subject],
    }
    return pd.DataFrame(table).sample(frac=1, random_state=1)
