import numpy as np
import pandas as pd
import pytest

import pmxreport as pmx
from pmxreport.stats.incidence import Outcomes
from pmxreport.stats.risk_group import RiskGroup
from support import in_folder

KEYS = {
    "subject": "id",
    "time": "time",
    "event": "status",
    "event_codes": [1],
    "predicts": "risk",
    "predictions": ["risk"],
    "horizon": 2,
    "time_unit": "years",
    "validation": "external",
}


@pytest.fixture(scope="session")
def group_of():
    """A group from times, statuses (0 censored, 1 the event, 2 competing) and predicted risks."""

    def make(time, status, risk=0.3, horizon=2, method="mover"):
        time, status = np.asarray(time, dtype=float), np.asarray(status)
        outcomes = Outcomes.at(horizon, time, status == 1, status == 2)
        return RiskGroup(outcomes, np.broadcast_to(risk, time.shape).astype(float), method)

    return make


@pytest.fixture(scope="session")
def simulate():
    """Subjects with their true risk by time 2, if nothing competes. `grid` rounds times up, to make ties."""

    def make(n, seed=1, competing=0.0, censoring=0.2, grid=1e-6):
        rng = np.random.default_rng(seed)
        hazard = 0.25 * rng.lognormal(0, 0.8, n)
        rates = np.array([np.full(n, censoring), hazard, np.full(n, competing)])
        times = rng.exponential(size=(3, n)) / np.maximum(rates, 1e-12)
        return pd.DataFrame(
            {
                "id": np.arange(n),
                "time": np.round(np.ceil(times.min(axis=0) / grid) * grid, 6),
                "status": times.argmin(axis=0),
                "risk": -np.expm1(-2 * hazard),
                "arm": rng.choice(["A", "B"], n),
                "site": rng.choice(["x", "y", "z"], n),
            }
        )

    return make


@pytest.fixture(scope="session")
def analyse():
    """The chapter for a DataFrame. A key that is given as None is left unset."""
    return lambda data, **keys: pmx.RiskCalibration(
        in_folder(pmx.Calibration, "", KEYS | keys | {"data": data})
    )
