"""The parameters of the diagnostics chapter."""

from typing import ClassVar

from pmxreport.params.model import Faults
from pmxreport.params.scored import Scored


class Diagnostics(Scored, frozen=True, kw_only=True):
    """The parameters of `notebooks/diagnostics.ipynb`. Make them with `from_notebook` or `from_file`."""

    EXHIBITS: ClassVar[tuple[str, ...]] = (
        "errors",
        "errors_by_subgroup",
        "observed_vs_predicted",
        "residuals",
    )

    def faults(self) -> Faults:
        yield from super().faults()
        yield from self._needs_predictions()
