"""Whether two runs fitted the same observations, as they must have for their objective values to be compared."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from pmxreport.data.dataset import Floats, Input
from pmxreport.data.read import read_whole
from pmxreport.data.runs.data_set import read_data_set
from pmxreport.data.runs.monolix import MonolixRun
from pmxreport.data.runs.nonmem import NonmemRun
from pmxreport.data.runs.run import Run, RunFiles
from pmxreport.faults import Refusal

_OTHER = "it was fitted to other observations than the first run"


class FittedValues:
    """Reads each run's observed values once, and only where the counts leave a doubt."""

    def __init__(self, folder: Path, place: str) -> None:
        self.files = RunFiles(folder, place)
        self.inputs: list[Input] = []
        self._values: dict[str, Floats | None] = {}

    def difference(self, run: Run, first: Run) -> str | None:
        """Why the runs cannot be taken to have the same observations, or None if they can."""
        if (run.observations, run.subjects) != (first.observations, first.subjects):
            return _OTHER
        ours, theirs = self._of(run), self._of(first)
        if ours is not None and theirs is not None:
            same = ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-5, atol=0)
            return None if same else _OTHER
        if not (isinstance(run, NonmemRun) and isinstance(first, NonmemRun)):
            return "without both runs' predictions, it is not known whether they have the same observations"
        if run.listing.problem.data_in_short != first.listing.problem.data_in_short:
            return "its $DATA or DV is not the first run's, and the data sets are not at hand to compare"
        return None

    def _of(self, run: Run) -> Floats | None:
        if run.label not in self._values:
            self._values[run.label] = None
            with suppress(Refusal):  # the estimates stand, whatever has become of the data
                self._values[run.label] = self._read(run)
        return self._values[run.label]

    def _read(self, run: Run) -> Floats | None:
        if isinstance(run, MonolixRun) and run.predictions:
            parts = [
                read_whole(self.files.folder / file.path).column(file.observation) for file in run.predictions
            ]
            return np.sort(np.nan_to_num(np.concatenate([part.parsed[0] for part in parts])))
        if isinstance(run, NonmemRun):
            data = read_data_set(run.listing, self.files, None, ())
            self.inputs += data.kept.inputs
            return np.sort(np.nan_to_num(data.kept.column("DV").parsed[0][data.observed]))
        return None
