"""The keys that define one view of the visual predictive check."""

from itertools import pairwise
from typing import Annotated, Any

import msgspec

from pmxreport.params.model import Faults, Model, about

MOST_BINS, MOST_PERCENTILES, MOST_VIEWS = 100, 5, 12

Bins = Annotated[
    int | tuple[float, ...] | None, about("All the bin edges, or a number of bins of about equal counts.")
]
SubgroupBins = Annotated[
    bool | dict[str, dict[str, int | tuple[float, ...]]] | None,
    about("true for bins from each group's own times, or a map such as {STUDY: {101: [0, 2, 8], 102: 4}}."),
]
Percentiles = Annotated[tuple[float, ...] | None, about("The percentiles to check; by default [5, 50, 95].")]
LogAxis = Annotated[
    bool | None, about("Whether the visual checks use a logarithmic axis; by default as the data suit.")
]
LogTime = Annotated[bool | None, about("Whether the time axis of the visual checks is logarithmic.")]
OriginalScale = Annotated[
    bool | None,
    about("With scale log or log10: whether the visual checks are of the back-transformed values."),
]


class VpcView(Model, frozen=True, kw_only=True):
    """A further visual predictive check of the same simulations. Keys that it lacks are the chapter's."""

    name: Annotated[
        str | None, about("What tells it from the others, if its time and correction do not.")
    ] = None
    time: Annotated[str | None, about("Another time column, such as TAD. It needs bins of its own.")] = None
    prediction_correction: Annotated[
        str | bool | None, about("The column of population predictions to correct by, or false.")
    ] = None
    bins: Bins = None
    subgroup_bins: SubgroupBins = None
    percentiles: Percentiles = None
    log_axis: LogAxis = None
    log_time: LogTime = None
    original_scale: OriginalScale = None

    def on(self, main: "VpcView") -> "VpcView":
        """With the main view's keys for those that it lacks. Bins belong to their time axis."""
        own: dict[str, Any] = {
            key: value for key, value in msgspec.structs.asdict(self).items() if value is not None
        }
        unbinned = {"bins": None, "subgroup_bins": None} if self.time not in (None, main.time) else {}
        view = msgspec.structs.replace(main, **unbinned | own)
        changes = [
            view.time if unbinned else None,
            None if view.correction == main.correction else "corrected" if view.correction else "uncorrected",
        ]
        return msgspec.structs.replace(view, name=self.name or " ".join(filter(None, changes)))

    @property
    def correction(self) -> str | None:
        return self.prediction_correction if isinstance(self.prediction_correction, str) else None

    @property
    def percents(self) -> tuple[float, ...]:
        return self.percentiles or (5, 50, 95)

    @property
    def typed_edges(self) -> list[float]:
        """The edges that the parameters give, and the data do not."""
        groups = self.subgroup_bins.values() if isinstance(self.subgroup_bins, dict) else ()
        lists = [self.bins, *(bins for levels in groups for bins in levels.values())]
        return [edge for bins in lists if isinstance(bins, tuple) for edge in bins]

    def faults(self) -> Faults:
        yield from _bin_faults("bins", self.bins)
        for levels in self.subgroup_bins.values() if isinstance(self.subgroup_bins, dict) else ():
            yield from (fault for bins in levels.values() for fault in _bin_faults("subgroup_bins", bins))
        if self.percentiles is not None and not (
            1 <= len(self.percentiles) <= MOST_PERCENTILES and _ascend((0.999, *self.percentiles, 99.001))
        ):
            yield (
                "percentiles",
                f"list up to {MOST_PERCENTILES} numbers from 1 to 99 in ascending order, as in [10, 50, 90].",
            )
        if self.prediction_correction is True:
            yield "prediction_correction", "name the column of population predictions, such as PRED."


def _bin_faults(key: str, bins: int | tuple[float, ...] | None) -> Faults:
    if isinstance(bins, int) and not 1 <= bins <= MOST_BINS:
        yield key, f"give from 1 to {MOST_BINS} bins, or list their edges, as in [0, 2, 8, 24]."
    if isinstance(bins, tuple) and not (2 <= len(bins) <= MOST_BINS + 1 and _ascend(bins)):
        yield key, f"list the edges of 1 to {MOST_BINS} bins in ascending order, with the first and last."


def _ascend(numbers: tuple[float, ...]) -> bool:
    return all(low < high for low, high in pairwise(numbers))
