"""Simulated studies of any size, from the example's generators."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

EXAMPLE = Path(__file__).resolve().parents[1] / "params"
CONCENTRATIONS = runpy.run_path(str(EXAMPLE / "data" / "simulate_concentrations.py"))
RISKS = runpy.run_path(str(EXAMPLE / "data" / "simulate_risks.py"))
SAMPLES = len(CONCENTRATIONS["TIMES"]) - 1
CHUNK = 50_000  # subjects simulated at a time

ERRORS = {
    "notebook": "diagnostics",
    "data": "sdtab",
    "subject": "ID",
    "time": "TIME",
    "observation": "DV",
    "unit": "mg/L",
    "predictions": ["PRED", "IPRED"],
    "subgroups": ["SEX", *({"column": name, "cuts": [60, 90]} for name in ("WT", "CRCL"))],
}
CALIBRATION = {
    "notebook": "calibration",
    "data": "risks.csv",
    "subject": "id",
    "time": "years",
    "time_unit": "years",
    "event": "status",
    "event_codes": [1],
    "predicts": "risk",
    "predictions": ["risk"],
    "horizon": 2,
    "validation": "external",
    "subgroups": ["stage", "sex", {"column": "age", "cuts": [65]}],
}


def concentrations(records: int, seed: int) -> pd.DataFrame:
    """About so many observations, and a dose for each subject."""
    rng, subjects = np.random.default_rng(seed), -(-records // SAMPLES)
    sizes = [min(CHUNK, subjects - start) for start in range(0, subjects, CHUNK)]
    # IDs start again in each chunk, which a NONMEM table allows; it could not hold six digits.
    return pd.concat([CONCENTRATIONS["pharmacokinetics"](rng, size) for size in sizes]).astype(float)


def risks(subjects: int, seed: int) -> pd.DataFrame:
    """A row for each subject at each of three landmarks."""
    return RISKS["risks"](np.random.default_rng(seed), subjects)


def write_parameters(path: Path, keys: dict[str, object]) -> Path:
    path.write_text(yaml.safe_dump(keys), encoding="utf-8")
    return path


def write_study(folder: Path, records: int, subjects: int, seed: int) -> None:
    """Two study files on the same data: `core`, which the peer can match, and `full`, with every default exhibit."""
    folder.mkdir(parents=True)
    CONCENTRATIONS["write_nonmem"](concentrations(records, seed), folder / "sdtab")
    risks(subjects, seed).query("landmark == 0").to_csv(folder / "risks.csv", index=False)
    chapters = {
        "errors": ERRORS | {"exhibits": ["errors", "observed_vs_predicted", "residuals"]},
        "risks": CALIBRATION | {"exhibits": ["calibration", "forest", "curve"]},
        "diagnostics": ERRORS,
        "calibration": CALIBRATION,
    }
    for name, keys in chapters.items():
        write_parameters(folder / f"{name}.yml", keys)
    write_parameters(folder / f"core-{seed}.yml", {"title": "Core", "chapters": ["errors.yml", "risks.yml"]})
    write_parameters(
        folder / "full.yml", {"title": "Full", "chapters": ["diagnostics.yml", "calibration.yml"]}
    )
