"""The registry of chapters. Each has a folder here and a notebook, both of its name, and imports no other chapter.

In its folder, `params.py` has its keys, `analysis.py` what the notebook calls, and `draft.py` what `init` drafts.
"""

from importlib import import_module
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """A chapter's name, and those of its two public classes."""

    name: str
    params: str
    analysis: str

    def load(self, module: str, attribute: str) -> Any:
        return getattr(import_module(f"{__name__}.{self.name}.{module}"), attribute)

    @property
    def params_class(self) -> Any:
        return self.load("params", self.params)

    @property
    def analysis_class(self) -> Any:
        return self.load("analysis", self.analysis)


CHAPTERS = {
    entry.name: entry
    for entry in (
        Entry("model", "Runs", "RunEstimates"),
        Entry("diagnostics", "Diagnostics", "PredictionErrors"),
        Entry("calibration", "Calibration", "RiskCalibration"),
        Entry("predictive_check", "PredictiveCheck", "SimulationChecks"),
    )
}
