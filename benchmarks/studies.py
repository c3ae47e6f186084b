"""Simulated studies of any size, from the example's generators."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

EXAMPLE = Path(__file__).resolve().parents[1] / "params"
CONCENTRATIONS = runpy.run_path(str(EXAMPLE / "data" / "simulate_runs.py"))
RISKS = runpy.run_path(str(EXAMPLE / "data" / "simulate_risks.py"))
SAMPLES = len(CONCENTRATIONS["TIMES"]) - 1
ESTIMATES = np.array([4, 42, 1.2, 0.75, 1, 0.15**2, 0.33**2, 0.2**2])  # near those of the example's final run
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
    return pd.concat(
        [CONCENTRATIONS["run_table"](CONCENTRATIONS["Study"].drawn(rng, size), ESTIMATES) for size in sizes]
    ).astype(float)


def write_run(folder: Path, records: int, seed: int) -> None:
    """A run with about so many observations, but at most 99,999 subjects. Its estimates are given, not fitted."""
    study = CONCENTRATIONS["Study"].drawn(np.random.default_rng(seed), min(-(-records // SAMPLES), 99_999))
    covariance, records_text = np.diag((ESTIMATES / 20) ** 2), CONCENTRATIONS["TABLE_AND_SIMULATION"]
    CONCENTRATIONS["write_run"](study, ESTIMATES, covariance, folder / "run", records_text)
    CONCENTRATIONS["write_data_set"](study, folder / "simulated-data.csv")
    CONCENTRATIONS["write_table"](CONCENTRATIONS["run_table"](study, ESTIMATES), folder / "simulated-sdtab")
    # The same run after a search that printed a line for every tenth record, and 50 bytes a record in the listing.
    listing, ext = ((folder / f"run.{kind}").read_text(encoding="ascii") for kind in ("lst", "ext"))
    monitored = " iteration         -1000  SAEMOBJ=   1234.5678\n" * records
    (folder / "long.lst").write_text(listing.replace(" #TERM", f"{monitored} #TERM"), encoding="ascii")
    iterations = "".join(f"{CONCENTRATIONS['row'](i, ESTIMATES)} 1234.5\n" for i in range(records // 10))
    (folder / "long.ext").write_text(ext.replace(" OBJ\n", f" OBJ\n{iterations}"), encoding="ascii")


def write_whole_report(folder: Path, subjects: int, seed: int) -> None:
    """The file `whole.yml`: a run's parameters, its errors with the screen, and a VPC, each by three subgroups."""
    folder.mkdir()
    write_run(folder, subjects * SAMPLES, seed)
    study = CONCENTRATIONS["Study"].drawn(np.random.default_rng(seed), subjects)
    replicates = folder / "simulated-replicates.csv.gz"
    CONCENTRATIONS["write_replicates"](study, ESTIMATES, np.random.default_rng([seed, 1]), replicates)
    of_run = {"run": "run.lst", "unit": "mg/L", "time_unit": "h", "subgroups": ERRORS["subgroups"]}
    chapters: dict[str, dict[str, object]] = {
        "model": {"runs": ["run.lst"]},
        "diagnostics": of_run | {"predictions": ["PRED", "IPRED"], "covariates": ["SEX", "WT", "CRCL"]},
        "predictive_check": of_run | {"prediction_correction": "PRED"},
    }
    for name, keys in chapters.items():
        write_parameters(folder / f"{name}.yml", keys | {"notebook": name})
    write_parameters(
        folder / "whole.yml", {"title": "Whole", "chapters": [f"{name}.yml" for name in chapters]}
    )


def risks(subjects: int, seed: int) -> pd.DataFrame:
    """A row for each subject at each of three landmarks."""
    return RISKS["risks"](np.random.default_rng(seed), subjects)


def write_parameters(path: Path, keys: dict[str, object]) -> Path:
    path.write_text(yaml.safe_dump(keys), encoding="utf-8")
    return path


def write_study(folder: Path, records: int, subjects: int, seed: int) -> None:
    """Two study files on the same data: `core`, which the peer can match, and `full`, with every default exhibit."""
    folder.mkdir(parents=True)
    CONCENTRATIONS["write_table"](concentrations(records, seed), folder / "sdtab")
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
