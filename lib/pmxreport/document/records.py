"""What a kernel hands over for `qc.xlsx`. It is subject-level, so it is never part of a notebook."""

from typing import Literal

from msgspec import Struct

MOST_RECORDS = 50_000
"""Of a chapter. A record counts once for each prediction and landmark."""
MOST_IN_ALL_ROWS = 250_000
"""Here it counts again for each subgroup variable. It bounds the subjects and steps, which must fit a sheet."""
MOST_IN_ONE_ROW = 100_000
"""The smallest row is covered up to this size, so that a large study has something to check."""

Status = Literal["event", "competing", "censored"]


class Level(Struct):
    """A row of the report's tables."""

    label: str
    records: int
    covered: bool = False
    """Whether all its records are listed."""
    largest_subject: str = ""
    """Who has the largest share of the sum of squared errors."""


class Variable(Struct):
    """A subgroup variable, with the level and the value of each listed record."""

    name: str
    levels: list[Level]
    column: str | None
    """None for the pooled row."""
    cuts: tuple[float, ...]
    closed: Literal["left", "right"]
    codes: list[int] = []
    """This and `values` have an entry for each listed record."""
    values: list[float | str | None] = []


class Records(Struct, kw_only=True, tag=True):
    """The evaluated records of one prediction, for one endpoint or from one landmark to one horizon."""

    prediction: str
    variables: list[Variable]
    source: str
    """What `lines` count, such as `sdtab, line`."""
    lines: list[int]
    subjects: list[str]
    """Empty without a subject column."""
    predicted: list[float]


class Observations(Records, kw_only=True):
    """Evaluated measurements, in the order of their subjects."""

    endpoint: str | None
    observation: str
    sign: int
    scale: str
    metrics: tuple[str, ...]
    observed: list[float]
    individuals: list[int]
    """Tells apart subjects that share a name, as NONMEM's may."""


class FollowUps(Records, kw_only=True):
    """Evaluated subjects of a calibration, in the order of their follow-up times."""

    landmark: float
    horizon: float
    predicts: str
    time_column: str
    event_column: str
    times: list[float]
    codes: list[str]
    statuses: list[Status]
    percent: bool = False


RecordSets = list[Observations | FollowUps]
