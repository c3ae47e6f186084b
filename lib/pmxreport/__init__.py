"""Study reports from a model's predictions: what notebooks call.

Names are loaded on first use, so that the command starts without pandas or matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from pmxreport.exhibits.calibration.chapter import RiskCalibration as RiskCalibration
    from pmxreport.exhibits.diagnostics.chapter import PredictionErrors as PredictionErrors
    from pmxreport.exhibits.diagnostics.own import Metric as Metric
    from pmxreport.exhibits.own import figure as figure
    from pmxreport.exhibits.own import table as table
    from pmxreport.exhibits.own import text as text
    from pmxreport.exhibits.predictive_check.chapter import SimulationChecks as SimulationChecks
    from pmxreport.faults import Refusal as Refusal
    from pmxreport.params.calibration import Calibration as Calibration
    from pmxreport.params.diagnostics import Diagnostics as Diagnostics
    from pmxreport.params.predictive_check import PredictiveCheck as PredictiveCheck

_HOMES = {
    "Calibration": "params.calibration",
    "Diagnostics": "params.diagnostics",
    "Metric": "exhibits.diagnostics.own",
    "PredictionErrors": "exhibits.diagnostics.chapter",
    "PredictiveCheck": "params.predictive_check",
    "Refusal": "faults",
    "RiskCalibration": "exhibits.calibration.chapter",
    "SimulationChecks": "exhibits.predictive_check.chapter",
    "figure": "exhibits.own",
    "table": "exhibits.own",
    "text": "exhibits.own",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pmxreport' has no attribute {name!r}")
    return getattr(import_module(f"pmxreport.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
