"""What a notebook hands to the exporters: blocks of plain text and formatted numbers, and the records of `qc.xlsx`."""

from typing import Any, Literal

from msgspec import Struct, json

MIME_TYPE = "application/vnd.pmxreport.block"
"""Its content is a block's JSON as one string, which Jupyter's tools pass on without walking through it."""
KEY = "key:"
"""Starts the title of a link that names its exhibit by `Captioned.key`."""
FINDING = "<!-- finding -->\n\n"
"""Starts Markdown that belongs among its chapter's findings."""
SUB_ROW = "\N{EM SPACE}"
"""Starts the label of a row that says more of the one above it, such as a variance as a CV."""
CONTINUED = " (continued)"
"""Ends the title of an exhibit that goes on from the one before it, and keeps that one's number."""


class Result(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A row of `results.csv`, but for its chapter."""

    analysis: str
    run: str | None = None
    parameter: str | None = None
    variable: str | None = None
    endpoint: str | None = None
    prediction: str | None = None
    landmark: float | None = None
    horizon: float | None = None
    subgroup: str | None = None
    level: str | None = None
    reference: str | None = None
    bin: int | None = None
    threshold: float | None = None
    statistic: str = ""
    value: float | None = None
    reason: str | None = None


class InputFile(Struct, frozen=True):
    """A file that an exhibit or a report was made from."""

    path: str
    sha256: str


class Note(Struct, frozen=True):
    """A line under an exhibit. With a `mark`, it is a footnote to some rows."""

    text: str
    mark: str = ""


class Column(Struct, frozen=True):
    """The heading of a table's column."""

    header: str
    numeric: bool = True
    spanner: str = ""
    """A heading over this column and its neighbours that have the same."""


class Row(Struct, frozen=True):
    """A printed row of a table."""

    cells: list[str]
    kind: Literal["body", "total", "heading"] = "body"
    """A heading has one cell, across the table."""
    marks: str = ""
    """The marks of the notes on this row, which follow its first cell."""


class ListEntry(Struct, frozen=True):
    """The entry for an exhibit under the key `exhibits`, whose `position` sets the report's order."""

    name: str
    position: int
    has_options: bool = False
    followed: bool = True
    """False where the notebook's call has options of its own."""


class Captioned(Struct, frozen=True, kw_only=True, tag_field="kind"):
    """What tables and figures share."""

    name: str
    """Names the exhibit's file and anchor: lower case, digits and hyphens."""
    former_name: str = ""
    """What earlier releases called it, if that differs. Users' marks and links may still have that name."""
    title: str
    caption: str = ""
    notes: list[Note] = []
    methods: list[str] = []
    """The stems of the files in a folder `methods/` that have its formulas, for the report's appendix."""
    inputs: list[InputFile] = []
    results: list[Result] = []
    entry: ListEntry | None = None
    key: str = ""
    """Tells it from others of its name, for links. It is empty for a chapter's exhibit without options."""


class Table(Captioned, frozen=True, kw_only=True, tag="table"):
    """A numbered table, with its cells as they are printed."""

    columns: list[Column]
    rows: list[Row]
    printed: dict[int, str] | None = None
    """How it prints each of its `results` that it shows, by position. None in reports of earlier releases."""
    leads: bool = False
    """Whether it is among its chapter's findings, which open the report."""


class Figure(Captioned, frozen=True, kw_only=True, tag="figure"):
    """A numbered figure, as SVG."""

    svg: str = ""
    width: float = 0
    """In inches: figures are drawn at their final size."""


class Text(Struct, frozen=True, tag_field="kind", tag="text"):
    """Sentences that were generated from the numbers."""

    paragraphs: list[str]
    bullets: bool = False
    see: list[str] = []
    """Only in a chapter's findings: for each paragraph, the name of the exhibit that bears it out, or nothing."""
    entry: ListEntry | None = None


class Omitted(Struct, frozen=True, tag_field="kind", tag="omitted"):
    """An exhibit that is not wanted. A section that has nothing else is left out with it."""


Block = Table | Figure | Text | Omitted


def encode(block: Block) -> str:
    return json.encode(block).decode()


def block_of(bundle: dict[str, Any]) -> Block:
    """The block in a cell's output."""
    block: Block = json.decode(bundle[MIME_TYPE], type=Block)
    return block


# What a kernel hands over for `qc.xlsx`. It is subject-level, so it is never part of a notebook.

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
    time_column: str | None
    """None for a binary outcome, whose landmark, horizon and times mean nothing."""
    event_column: str
    times: list[float]
    codes: list[str]
    statuses: list[Status]
    percent: bool = False


RecordSets = list[Observations | FollowUps]
