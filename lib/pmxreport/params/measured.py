"""The keys of chapters whose records are measurements, such as concentrations."""

from typing import Annotated

from pmxreport.params.chapter import Chapter
from pmxreport.params.filters import filter_faults
from pmxreport.params.model import Faults, about


class Measured(Chapter, frozen=True, kw_only=True):
    observation: Annotated[str, about("The observed column.")]
    unit: Annotated[
        str | dict[str, str] | None, about("The observation's unit, or a map from each endpoint to its unit.")
    ] = None
    endpoint: Annotated[str | None, about("The column that tells outcomes apart, such as DVID or CMT.")] = (
        None
    )
    time: Annotated[str | None, about("The column on the time axis of plots.")] = None
    time_unit: Annotated[str | None, about("The unit of time.")] = None
    observed_when: Annotated[
        str | None, about("A filter that says which records are observations, in place of MDV and EVID.")
    ] = None
    lloq: Annotated[float | str | None, about("The quantification limit: a number or a column.")] = None
    blq: Annotated[
        str | bool | None, about("The column that flags records below the limit, or false to evaluate them.")
    ] = None

    def faults(self) -> Faults:
        yield from super().faults()
        yield from filter_faults("observed_when", self.observed_when)
        if isinstance(self.unit, dict) and self.endpoint is None:
            yield "unit", "a map of units needs endpoint, the column that tells the outcomes apart."
        if self.blq is True:
            yield "blq", "name the column that flags the records, or give false."
        if self.observation in self.predictions:
            yield "predictions", f"{self.observation} is the observation. List the predicted columns only."
