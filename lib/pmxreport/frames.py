"""The statistics as functions of a DataFrame. They select records and compute as a report does, with no layout."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from pmxreport import vocabulary
from pmxreport.chapters.calibration.params import Calibration
from pmxreport.chapters.calibration.results import RiskResults, is_together
from pmxreport.chapters.diagnostics.params import Diagnostics
from pmxreport.chapters.diagnostics.results import DiagnosticResults
from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import CheckResults
from pmxreport.data.dataset import Dataset
from pmxreport.data.load import P, load, with_run
from pmxreport.data.read import read_file
from pmxreport.faults import Refusal, suggestion
from pmxreport.glossary import METRIC_LABELS
from pmxreport.params.chapter import Chapter, Context
from pmxreport.params.records import Parameters
from pmxreport.results.groups import AnyResult, to_frame

Data = pd.DataFrame | str | Path
F = TypeVar("F", bound=Callable[..., pd.DataFrame])
_READING = ("columns", "block", "sheet", "encoding", "missing", "join")


def _takes_keys_of(model: type[Chapter], only: Collection[str] = ()) -> Callable[[F], F]:
    """Show the parameter file's keys as a function's keywords, so that Jupyter completes them."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        *shown, _ = signature.parameters.values()
        for name, key in model.fields().items():
            if name in (only or [name]) and name not in (*signature.parameters, *Chapter.fields()):
                default = inspect.Parameter.empty if key.required else key.default
                shown.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
        function.__dict__["__signature__"] = signature.replace(parameters=shown)
        return function

    return decorate


@_takes_keys_of(Parameters, _READING)
def read_table(path: str | Path, **keys: Any) -> pd.DataFrame:
    """Read any file that a report can: a NONMEM table, delimited text, a workbook, Parquet or SAS.

    Parameters:
        path: The file.
        keys: As in a parameter file: columns, block, sheet, encoding, missing and join.

    Returns:
        All its rows and columns. Blocks of simulations are stacked, and numbered in `IREP`. Where NONMEM's
        individuals share an ID, `ID repeat` tells them apart, and the functions here heed it.

    >>> pmx.read_table(EXAMPLE / "data/simulated-sdtab")[["ID", "TIME"]].shape
    (960, 2)
    """
    if unknown := [key for key in keys if key not in _READING]:
        raise Refusal(f"read_table: {unknown[0]} is no key of reading. {suggestion(unknown[0], _READING)}")
    params = Parameters.within(Context("read_table"), {"data": path, **keys})
    table = None
    if params.part.block is None and not (params.join or params.columns or params.sheet):
        table = read_file(params, params.data, ["*"], "data")
    if table is None or not _blocks_repeat(table):
        table = load(params, ["*"])
    table, rows = replace(table, missing=()), np.arange(len(table))
    frame = pd.DataFrame({name: _series(table, name) for name in table.header if name in table.columns})
    block = rows // max(len(table) // table.blocks, 1)
    if table.blocks > 1 and "IREP" not in frame:
        frame["IREP"] = block + 1
    if table.nonmem and (name := table.find("ID")):
        runs = (frame[name] != frame[name].shift()).cumsum()
        if (repeat := runs.groupby([block, frame[name]]).rank(method="dense")).max() > 1:
            frame[vocabulary.ID_REPEAT] = repeat.astype("Int64")
    frame.attrs["nonmem"] = table.nonmem
    return frame


def _blocks_repeat(table: Dataset) -> bool:
    """Only blocks that repeat the same records are stacked. Of others, one must be chosen."""
    if table.blocks == 1:
        return True
    codes = table.column(table.find("ID") or table.header[0]).labels.codes
    return np.array_equal(codes, np.tile(codes[: len(table) // table.blocks], table.blocks))


def _series(table: Dataset, name: str) -> pd.Series:
    cells, rows = table.column(name), np.arange(len(table))
    # 1.1 and 1.10 are two subjects of site 1.
    may_be_spelt = cells.written and vocabulary.SUBJECT.matches(name)
    if may_be_spelt and len(cells.spellings.values) > len(cells.labels.values):
        return pd.Series(table.as_written(name, rows)).replace("", None)
    series = table.series(name, rows)
    whole = series.dtype == float and bool(((series % 1 == 0) & (series.abs() < 2**53)).all())
    return series.astype("int64") if whole else series


@_takes_keys_of(Diagnostics)
def prediction_errors(
    data: Data | None = None,
    *,
    analysis: Literal["errors", "contrasts", "comparisons"] = "errors",
    **keys: Any,
) -> pd.DataFrame:
    """Error metrics with their 95% intervals, pooled and by subgroup.

    Parameters:
        data: The records, unless the key `run` names a run. Doses and samples beyond a limit are left out, as in a report.
        analysis: `contrasts` sets each level against its reference, and `comparisons` each prediction against the first.
        keys: Those of a diagnostics parameter file. `observation` and `predictions` are required, intervals
            need `subject`, and `metrics` leaves out the others.

    Returns:
        A row for each prediction and group, and a column for each statistic. Where one is NaN, `reason` says why.

    >>> frame = pd.DataFrame({"SEX": ["F", "F", "M"], "DV": [10, 20, 10], "PRED": [11, 24, 9]})
    >>> errors = pmx.prediction_errors(frame, observation="DV", predictions="PRED", subgroups="SEX", metrics="mpe")
    >>> errors[["level", "n", "mpe"]].round(1).values.tolist()
    [['All', 3, 6.7], ['F', 2, 15.0], ['M', 1, -10.0]]
    """
    params = _parameters(Diagnostics, "prediction_errors", {"data": data, "exhibits": [], **keys})
    fits = DiagnosticResults(params).fits
    errors = [errors for fit in fits for errors in fit.errors.values()]
    chosen = params.metrics if keys.get("metrics") else None
    rows = _chosen(
        analysis,
        errors=lambda: [row for found in errors for row in (found.rows_of(chosen) if chosen else found.rows)],
        contrasts=lambda: [row for found in errors for row in found.contrasts],
        comparisons=lambda: [row for fit in fits for rows in fit.comparisons.values() for row in rows],
    )
    if chosen:
        rows = [
            row.only(name for name in row.statistics if _metric_of(name) in (None, *chosen)) for row in rows
        ]
    return to_frame(rows)


def _metric_of(statistic: str) -> str | None:
    return next((name for name in METRIC_LABELS if f"{statistic}_".startswith(f"{name}_")), None)


@_takes_keys_of(Calibration)
def risk_calibration(
    data: Data,
    *,
    analysis: Literal[
        "calibration",
        "contrasts",
        "calibration_pooled",
        "contrasts_pooled",
        "recalibration",
        "curve",
        "discrimination",
        "sensitivity",
        "comparisons",
        "net_benefit",
    ] = "calibration",
    **keys: Any,
) -> pd.DataFrame:
    """Mean predicted and observed risk and their difference, pooled and by subgroup.

    Parameters:
        data: A row for each subject, or for each subject and landmark.
        analysis: `contrasts` sets each level's difference against its reference's, and tests heterogeneity.
            With `_pooled`, both are over all landmarks that share a window, which needs `subject`.
            The others give the intercept, slopes and ICI; ICI, E50 and E90; the Brier score, AUC and IPA; the
            difference under informative censoring; each model against the first; and net benefit at `thresholds`.
        keys: Those of a calibration parameter file.

    Returns:
        A row for each prediction, landmark and group, and a column for each statistic. Risks are from 0 to 1.

    >>> frame = pd.DataFrame({"years": [1, 2, 5, 6], "died": [1, 0, 0, 1], "risk": [0.5, 0.3, 0.2, 0.2]})
    >>> keys = dict(time="years", event="died", event_codes=1, predicts="risk", validation="external")
    >>> pmx.risk_calibration(frame, predictions="risk", horizon=4, **keys)[["predicted", "observed"]].values.tolist()
    [[0.3, 0.25]]
    """
    results = RiskResults(_parameters(Calibration, "risk_calibration", {"data": data, **keys}))
    rows = [row for evaluation in results.evaluations for row in evaluation]
    found = _chosen(
        analysis,
        calibration=lambda: rows,
        recalibration=lambda: [replace(row, statistics=results.fits(row.detail)) for row in rows],
        curve=lambda: [replace(row, statistics=row.detail.recalibration.errors) for row in rows],
        discrimination=lambda: [replace(row, statistics=row.detail.scores()) for row in rows],
        sensitivity=lambda: [replace(row, statistics=results.sensitivity(row.detail)) for row in rows],
        contrasts=lambda: results.contrasts + results.heterogeneity,
        calibration_pooled=lambda: [row for rows in results.together for row in rows if is_together(row)],
        contrasts_pooled=lambda: results.contrasts_together,
        comparisons=lambda: [row for found in results.comparisons for row in found],
        net_benefit=lambda: [each for row in rows for each in results.net_benefits(row)],
    )
    return to_frame(found)


@_takes_keys_of(PredictiveCheck)
def vpc(data: Data | None = None, simulations: Data | None = None, **keys: Any) -> pd.DataFrame:
    """The numbers of a visual predictive check: observed percentiles, shares or survival, and their simulated ranges.

    Parameters:
        data: All the records that were simulated. Choose among them with `where`.
        simulations: Simulated replicates of them. The key `run` may stand for both.
        keys: Those of a predictive check's parameter file. `subject`, `time`, and `observation` or `event` are required.

    Returns:
        A row for each view, group and bin, a column for each statistic, and the bin's `time_from` and `time_to`.

    >>> files = EXAMPLE / "data/simulated-sdtab", EXAMPLE / "data/simulated-replicates.csv.gz"
    >>> pmx.vpc(*map(pmx.read_table, files), subject="ID", time="TIME", observation="DV", bins=3).bin.tolist()
    [1, 2, 3]
    """
    params = _parameters(PredictiveCheck, "vpc", {"data": data, "simulations": simulations, **keys})
    return to_frame(CheckResults(params).bins)


@_takes_keys_of(PredictiveCheck)
def npde(data: Data | None = None, simulations: Data | None = None, **keys: Any) -> pd.DataFrame:
    """The mean and variance of the normalised prediction distribution errors, pooled and by subgroup.

    Parameters:
        data, simulations, keys: As for `vpc`. A subject's records are decorrelated in their order, so another
            order gives somewhat different values.

    Returns:
        A row for each group, and a column for each statistic.

    >>> files = EXAMPLE / "data/simulated-sdtab", EXAMPLE / "data/simulated-replicates.csv.gz"
    >>> pmx.npde(*files, subject="ID", time="TIME", observation="DV", subgroups="SEX").level.tolist()
    ['All', '0', '1']
    """
    params = _parameters(PredictiveCheck, "npde", {"data": data, "simulations": simulations, **keys})
    if params.discrete:
        raise Refusal("npde: events and categories have no NPDE. Check them with vpc.")
    return to_frame([row for check in CheckResults(params).checks for row in check.npde_rows])


def _parameters(model: type[P], function: str, keys: dict[str, Any]) -> P:
    return with_run(model.within(Context(function, traced=False), keys))


def _chosen(analysis: str, **analyses: Callable[[], list[AnyResult]]) -> list[AnyResult]:
    if analysis not in analyses:
        raise Refusal(f"There is no analysis called {analysis}. {suggestion(analysis, analyses)}")
    return analyses[analysis]()
