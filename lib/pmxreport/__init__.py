"""Study reports from a model's predictions: what notebooks call.

Names are loaded on first use, so that the command starts without pandas or matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pmxreport.chapters import CHAPTERS

__version__ = "0.2.0"

if TYPE_CHECKING:  # for editors that complete names without running the code
    from pmxreport.chapters.calibration.analysis import RiskCalibration as RiskCalibration
    from pmxreport.chapters.calibration.params import Calibration as Calibration
    from pmxreport.chapters.diagnostics.analysis import PredictionErrors as PredictionErrors
    from pmxreport.chapters.diagnostics.params import Diagnostics as Diagnostics
    from pmxreport.chapters.model.analysis import RunEstimates as RunEstimates
    from pmxreport.chapters.model.params import Runs as Runs
    from pmxreport.chapters.predictive_check.analysis import SimulationChecks as SimulationChecks
    from pmxreport.chapters.predictive_check.params import PredictiveCheck as PredictiveCheck
    from pmxreport.exhibits.analysis import Analysis as Analysis
    from pmxreport.exhibits.analysis import exhibit as exhibit
    from pmxreport.exhibits.exhibit import Exhibits as Exhibits
    from pmxreport.exhibits.user import figure as figure
    from pmxreport.exhibits.user import smooth as smooth
    from pmxreport.exhibits.user import subplots as subplots
    from pmxreport.exhibits.user import table as table
    from pmxreport.exhibits.user import text as text
    from pmxreport.faults import Refusal as Refusal
    from pmxreport.frames import npde as npde
    from pmxreport.frames import prediction_errors as prediction_errors
    from pmxreport.frames import read_table as read_table
    from pmxreport.frames import risk_calibration as risk_calibration
    from pmxreport.frames import vpc as vpc
    from pmxreport.params.records import Parameters as Parameters
    from pmxreport.results.errors import Metric as Metric

_NAMES = {
    "results.errors": ["Metric"],
    "exhibits.analysis": ["Analysis", "exhibit"],
    "exhibits.exhibit": ["Exhibits"],
    "exhibits.user": ["figure", "smooth", "subplots", "table", "text"],
    "faults": ["Refusal"],
    "frames": ["npde", "prediction_errors", "read_table", "risk_calibration", "vpc"],
    "params.records": ["Parameters"],
    **{f"chapters.{name}.params": [entry.params] for name, entry in CHAPTERS.items()},
    **{f"chapters.{name}.analysis": [entry.analysis] for name, entry in CHAPTERS.items()},
}
__all__ = sorted(name for names in _NAMES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _NAMES.items():
        if name in names:
            return getattr(import_module(f"pmxreport.{module}"), name)
    raise AttributeError(f"module 'pmxreport' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
