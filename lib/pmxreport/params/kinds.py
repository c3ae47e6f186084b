"""The shipped notebooks, each with the type of its parameters."""

from pmxreport.params.calibration import Calibration
from pmxreport.params.chapter import Chapter
from pmxreport.params.diagnostics import Diagnostics
from pmxreport.params.predictive_check import PredictiveCheck

KINDS: dict[str, type[Chapter]] = {
    "diagnostics": Diagnostics,
    "calibration": Calibration,
    "predictive_check": PredictiveCheck,
}
