"""Time each feature through the command, a notebook and the library, on a small and a large study.

Usage: python benchmarks/features.py [small] [large] [huge] [--seed N] [--runs N] [--only WORD]
"""

import argparse
import gzip
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import yaml

import predictive_check
from studies import (
    CALIBRATION,
    ERRORS,
    EXAMPLE,
    concentrations,
    risks,
    write_parameters,
    write_run,
    write_study,
    write_whole_report,
)
from timing import compare

SIZES = {"small": (5_000, 1_000), "large": (1_000_000, 200_000), "huge": (10_000_000, 2_000_000)}
WORKBOOK_ROWS = 100_000

LIBRARY = "python -c \"import pmxreport as pmx; pmx.{}(pmx.{}.from_file('{}.yml')).{}().numbers\""
FRAME = (
    "python -c \"import pmxreport as pmx; pmx.prediction_errors(pmx.read_table('sdtab'), "
    "observation='DV', predictions='PRED', subject='ID', subgroups='SEX')\""
)
NOTEBOOK = f"papermill --no-progress-bar {EXAMPLE.parent}/notebooks/{{0}}.ipynb out.ipynb -p parameter_file {{0}}.yml"


def many_groups(folder: Path, seed: int) -> dict[str, dict[str, object]]:
    """Chapters of hundreds of panels, whose time goes to drawing, whatever the number of records."""
    first = risks(1_000, seed).query("landmark == 0")
    visits = [first.assign(landmark=day / 30)[first.years > day / 30] for day in range(60)]
    pd.concat(visits).to_csv(folder / "landmarks.csv", index=False)
    table = concentrations(25_000, seed)
    table.assign(DVID=table.ID % 50 + 1).to_csv(folder / "endpoints.csv", index=False, float_format="%.5g")
    predictive_check.write_study(folder, nonmem=True, replicates=200)
    sites = pd.read_csv(folder / "data.csv")
    sites.assign(SITE=sites.ID % 200).to_csv(folder / "data.csv", index=False)
    dynamic = {"data": "landmarks.csv", "landmark": "landmark", "horizon": None, "window": 2}
    return {
        "calibration at 60 landmarks": CALIBRATION | dynamic,
        "diagnostics of 50 endpoints": ERRORS | {"data": "endpoints.csv", "endpoint": "DVID"},
        "a VPC by 200 levels": yaml.safe_load(predictive_check.PARAMETERS) | {"subgroups": ["SITE"]},
    }


def features(folder: Path, size: str, seed: int) -> dict[str, str]:
    records, subjects = SIZES[size]
    write_study(folder, records, subjects, seed)
    core = f"pmxreport build core-{seed}.yml"
    lines = {"`build`, core report": core, "`build`, full default report": "pmxreport build full.yml"}
    if size == "huge":
        return lines

    def variant(name: str, keys: dict[str, object], command: str = "build") -> str:
        return f"pmxreport {command} {write_parameters(folder / f'{name}.yml', keys).name}"

    table, rng = concentrations(records, seed).reset_index(drop=True), np.random.default_rng(seed)
    table["ID"] = (table.TIME == 0).cumsum()
    categories = {f"G{i}": rng.integers(0, 5, table.ID.max() + 1)[table.ID] for i in range(20)}
    table.assign(**categories).to_parquet(folder / "groups.parquet")
    writers = {
        "CSV": lambda path: table.to_csv(path, index=False, float_format="%.5g"),
        "CSV with 100 columns": lambda path: table.reindex(
            columns=[*table, *map(str, range(86))], fill_value=12.345
        ).to_csv(path, index=False, float_format="%.5g"),
        "gzipped NONMEM table": lambda path: path.write_bytes(
            gzip.compress((folder / "sdtab").read_bytes(), 1)
        ),
        "Parquet": table.to_parquet,
        "SAS transport": lambda path: pyreadstat.write_xport(table, path),
        f"workbook (at most {WORKBOOK_ROWS:,} rows)": lambda path: table[:WORKBOOK_ROWS].to_excel(
            path, index=False, engine="xlsxwriter"
        ),
    }
    visits = risks(subjects // 3, seed).reset_index(drop=True)
    visits.loc[visits.index.repeat(4)].assign(window=[0.5, 1, 1.5, 2] * len(visits)).to_csv(
        folder / "visits.csv", index=False
    )
    dynamic = {"data": "visits.csv", "landmark": "landmark", "horizon": None, "window": "window"}
    lines |= {
        "the same, as Word alone": "pmxreport build full.yml --formats docx --out word",
        "the same, as numbers alone": "pmxreport build full.yml --formats none --out numbers",
        "`build --qc`, core report": f"{core} --qc --out qc",
        "`build`, core report, ordinary kernel": f"PMXREPORT_KERNEL=ordinary {core}",
        "diagnostics with 20 subgroup variables": variant(
            "groups", ERRORS | {"data": "groups.parquet", "subgroups": list(categories)}
        ),
        "a figure with facets and colours": variant(
            "facets", ERRORS | {"exhibits": [{"observed_vs_predicted": {"facet": "SEX", "color": "WT"}}]}
        ),
        "calibration at 12 landmarks and horizons": variant("visits", CALIBRATION | dynamic),
        "`verify`, full report": "pmxreport verify reports/full",
        "`diff`, full report": "pmxreport diff reports/full numbers/full",
        "`init --from`": "rm -rf new; pmxreport init new --from sdtab risks.csv",
        "`check`, NONMEM table": "pmxreport check errors.yml",
    }
    covariates = {f"C{i}": rng.lognormal(size=table.ID.max() + 1)[table.ID] for i in range(50)}
    table.assign(**covariates).to_parquet(folder / "covariates.parquet")
    screened = ERRORS | {"data": "covariates.parquet", "covariates": list(covariates)}
    lines["the error table of a file with 50 covariates"] = variant(
        "plain", screened | {"exhibits": ["errors"]}
    )
    lines["the same, and the screen of the 50 covariates"] = variant(
        "screened", screened | {"exhibits": ["errors", "screen"]}
    )
    write_whole_report(folder / "whole", 500 if size == "small" else 5_000, seed)
    lines["whole report of a run, with its screen and VPC (500 or 5,000 subjects)"] = (
        "pmxreport build whole/whole.yml"
    )
    if size == "small":
        lines |= {
            name: variant(f"many{i}", keys)
            for i, (name, keys) in enumerate(many_groups(folder, seed).items())
        }
    write_run(folder, records, seed)
    of_run = {key: value for key, value in ERRORS.items() if key != "data"} | {"run": "run.lst"}
    lines |= {
        "diagnostics of a run (at most 700,000 samples)": variant("of-run", of_run),
        "`check`, that run": "pmxreport check of-run.yml",
        "`init --from`, that run": "rm -rf new; pmxreport init new --from run.lst",
        "`check`, a run's estimates (large: a listing of 48 MB, 100,000 iterations)": variant(
            "long", {"notebook": "model", "runs": ["long.lst"]}, "check"
        ),
    }
    for i, (name, write) in enumerate(writers.items()):
        write(folder / f"table{i}.xlsx" if "workbook" in name else folder / f"table{i}")
        lines[f"`check`, {name}"] = variant(
            f"read{i}", ERRORS | {"data": next(folder.glob(f"table{i}*")).name}, "check"
        )
    return lines | {
        "diagnostics notebook, stock papermill": NOTEBOOK.format("diagnostics"),
        "calibration notebook, stock papermill": NOTEBOOK.format("calibration"),
        "error tables, from the library": LIBRARY.format(
            "PredictionErrors", "Diagnostics", "errors", "errors"
        ),
        "calibration table, from the library": LIBRARY.format(
            "RiskCalibration", "Calibration", "risks", "calibration"
        ),
        "`read_table` and `prediction_errors`": FRAME,
        "the same, for three metrics without intervals": FRAME.replace(
            "subject='ID'", "metrics=['mean_error', 'mae', 'rmse']"
        ),
        "`--help`": "pmxreport --help",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["small", "large"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="the features whose names hold this")
    options = parser.parse_args()
    measured = []
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as temporary:
            lines = features(Path(temporary, size), size, options.seed)
            os.sync()
            chosen = {name: line for name, line in lines.items() if options.only in name}
            measured.append(compare(chosen, Path(temporary, size), options.runs))
    print(f"| feature | {' | '.join(options.sizes)} |\n|---|{'---|' * len(measured)}")
    for name in measured[0]:
        cells = ["{:.2f} s, {:.0f} MB".format(*each[name]) if name in each else "" for each in measured]
        print(f"| {name} | {' | '.join(cells)} |")
