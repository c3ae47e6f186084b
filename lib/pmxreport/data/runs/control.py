"""The control stream at the head of a NONMEM listing: its records, and what they declare."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

MOST_ELEMENTS = 200_000  # of OMEGA, as a lower triangle: over 600 random effects
CONTROL_FILES = (".mod", ".ctl", ".con", ".nmctl")
_RECORD = re.compile(r"^[ \t]*\$([A-Za-z]*)", re.MULTILINE)
_END = re.compile(r"^(?:\*{20}|NM-TRAN MESSAGES| *WARNINGS AND ERRORS|License Registered)", re.MULTILINE)
_NAMES = (
    *("PROBLEM", "INPUT", "DATA", "THETA", "OMEGA", "SIGMA", "TABLE", "SIMULATION", "ESTIMATION"),
    *("ABBREVIATED", "COVARIANCE", "PRED", "ERROR"),
)
_OTHER_SPELLINGS = {"INFILE": "DATA", "THETAS": "THETA", "SIML": "SIMULATION", "ESTM": "ESTIMATION"}
_OTHER_SPELLINGS |= {"SIMULATE": "SIMULATION", "ESTIMATE": "ESTIMATION", "INPT": "INPUT"}
_OTHER_SPELLINGS |= {"COVR": "COVARIANCE", "THR": "THETAR"}
_QUOTED = r""""[^"]*"|'[^']*'"""
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[EeDd][-+]?\d+)?"
_ESTIMATE = re.compile(
    rf"(?P<option>[A-Za-z_]\w*)\s*(?:=\s*(?P<named>(?=[-+.\d(]))|\((?P<argument>[^()]*)\))?"
    rf"|(?P<value>\([^()]*\)|{_NUMBER})(?:\s*[xX]\s*(?P<times>\d{{1,4}}))?"
)
_OF_A_PAIR = re.compile(r"(?i)\bcov|\bcor(r|\b)")
_APPENDED = ["DV", "PRED", "RES", "WRES"]
_TABLE_SWITCHES = re.compile(
    r"(NO)?(PRI(NT?)?|HEA(D(ER?)?)?|FOR(W\w*)?|APP(E(ND?)?)?)|NOT(IT\w*)?|NOLAB\w*|ONEH\w*|(FIRST|LAST)\w*ONLY"
    r"|FIRSTO\w*|(UN)?CONDI\w*|UNCOND?|OMIT\w*|WRESCHOL"
)
_TABLE_OPTIONS = re.compile(
    r"(FILE?|ESAMP\w*|SEED|CLOCKSEED|RANM\w*|NOSUB|NPDTYPE|INTERPTYPE|VARCALC|FIXEDETAS|PARAFILE)=.*"
)


@dataclass(frozen=True)
class Record:
    """One `$` record, under its full name."""

    name: str
    text: str

    @property
    def code(self) -> str:
        """Its text on one line, without comments."""
        return " ".join(line.partition(";")[0].strip().removesuffix("&") for line in self.text.split("\n"))

    def option(self, name: str) -> str | None:
        """The value of an option such as FILE, without its quotes."""
        found = re.search(rf"(?i)(?<!\S){name}(?:\s*=\s*|\s+)({_QUOTED}|[^\s,]+)", self.code)
        return found and found[1].strip("\"'")


@dataclass
class Declared:
    """One THETA, or one element of OMEGA or SIGMA, as the control stream declares it."""

    comment: str = ""
    fixed: bool = False
    same_as: tuple[int, int] | None = None
    """The element that it repeats through SAME."""


@dataclass(frozen=True)
class Table:
    """One `$TABLE` record that writes a file."""

    file: str
    items: list[str]
    """Its columns in order, each with any synonym, as in `IPRE=CIPRED`. `ETAS(1:LAST)` stays as it is."""
    labelled: bool
    rows: str
    """`all` records, the `first` or `last` of each subject, or `some`."""


@dataclass(frozen=True)
class Problem:
    """The records from one `$PROBLEM` to the next."""

    records: list[Record] = field(default_factory=list)

    def all(self, name: str) -> list[Record]:
        return [record for record in self.records if record.name == name]

    def code(self, name: str) -> str:
        return " ".join(record.code for record in self.all(name)).strip()

    @property
    def inputs(self) -> list[list[str]]:
        """The names of each of the data set's columns. One that NONMEM does not read has DROP among them."""
        items = re.sub(r"\s*=\s*", "=", self.code("INPUT")).replace(",", " ").split()
        return [re.sub(r"(?i)\b(DROP|SKIP)\b", "DROP", item).replace("=", " ").split() for item in items]

    @property
    def items(self) -> dict[str, str]:
        """The data items that NONMEM reads, from each name in capitals to its spelling."""
        return {name.upper(): name for names in self.inputs if "DROP" not in names for name in names}

    @property
    def fits_likelihoods(self) -> bool:
        """Whether Y is a likelihood in every record, as for counts, categories and events."""
        return bool(re.search(r"(?i)(?<![^\s,])(LIK\w*|-2L\w*)(?![^\s,])", self.code("ESTIMATION")))

    @property
    def data_file(self) -> str:
        return self.code("DATA").removesuffix(self.data_options).strip("\"'").replace("\\", "/")

    @property
    def data_options(self) -> str:
        return re.sub(rf"^(?:{_QUOTED}|[^\s,]*)", "", self.code("DATA"))

    @property
    def data_in_short(self) -> tuple[str, ...]:
        """What two runs share if they read the same observations from one file."""
        position = next((i for i, names in enumerate(self.inputs) if is_item("DV", names)), None)
        return posixpath.basename(self.data_file), "".join(self.data_options.upper().split()), str(position)

    @property
    def tables(self) -> list[Table]:
        return [_table(record, file) for record in self.all("TABLE") if (file := record.option("FILE?"))]

    def eta_names(self, number: int) -> tuple[str, ...]:
        """What tables may call a random effect. The last is the name that `ETAS` gives it."""
        own = re.findall(rf"(?i)REPL\w*\s+(\S+?)\s*=\s*ETA\({number}\)", self.code("ABBREVIATED"))
        names = (re.sub(r"\((\w+)\)", r"_\1", name) for name in own)
        return f"ETA{number}", f"ETA({number})", *own, eta_label(number), *names

    def thetas(self) -> list[Declared]:
        return [declared for record in self.all("THETA") for declared in _name(_estimates(record)[0], record)]

    def matrix(self, name: str) -> dict[tuple[int, int], Declared]:
        """The declared elements of OMEGA or SIGMA, by row and column. It is empty if they cannot be made out."""
        elements: dict[tuple[int, int], Declared] = {}
        done, block = 0, list[tuple[int, int]]()
        for record in self.all(name):
            values, options = _estimates(record)
            if "SAM" in options:
                if not block or int(options["SAM"] or 1) * len(block) > MOST_ELEMENTS:
                    return {}
                for _ in range(int(options["SAM"] or 1)):
                    shift = done + 1 - block[0][0]
                    elements |= {(i + shift, j + shift): Declared(same_as=(i, j)) for i, j in block}
                    done = block[-1][0] + shift
                continue
            if "BLO" in options:
                if (size := int(options["BLO"] or 0)) ** 2 > 2 * MOST_ELEMENTS:
                    return {}
                block = [(done + i, done + j) for i in range(1, size + 1) for j in range(1, i + 1)]
                if "VAL" in options:
                    values = [Declared() for _ in block]
                for value in values:
                    value.fixed = "FIX" in record.code.upper()
            else:
                block = [(done + i, done + i) for i in range(1, len(values) + 1)]
            if len(values) != len(block):
                return {}
            elements |= dict(zip(block, values, strict=True))
            diagonal = [value for (i, j), value in zip(block, values, strict=True) if i == j]
            _name(diagonal, record)
            done += len(diagonal)
        return elements


def is_item(item: str, names: list[str]) -> bool:
    """Whether the column with these names in `$INPUT` is read as a data item such as DV."""
    return "DROP" not in names and item in map(str.upper, names)


def eta_label(number: int) -> str:
    """The label that NONMEM gives a random effect in a table."""
    return f"ET{number}" if number > 9 else f"ETA{number}"


def control_stream(head: str) -> str:
    """The control stream in the head of a listing, from its first record on."""
    if not (start := _RECORD.search(head)):
        return ""
    return _END.split(head[start.start() :], maxsplit=1)[0]


def problems_of(head: str) -> list[Problem]:
    """The problems of the control stream that stands in the head of a listing."""
    _, *parts = _RECORD.split(control_stream(head))
    problems: list[Problem] = []
    for typed, text in zip(map(str.upper, parts[::2]), parts[1::2], strict=True):
        known = (name for name in _NAMES if len(typed) > 2 and name.startswith(typed))
        record = Record(next(known, _OTHER_SPELLINGS.get(typed, typed)), text)
        if record.name == "PROBLEM":
            problems.append(Problem())
        if problems:
            problems[-1].records.append(record)
    return problems


def _estimates(record: Record) -> tuple[list[Declared], dict[str, str]]:
    """A record's initial estimates, and its options by their first three letters.

    A comment belongs to its line's last estimate, but of a line with several only in a block, and
    if it does not speak of a pair.
    """
    values: list[Declared] = []
    options: dict[str, str] = {}
    for line in record.text.split("\n"):
        code, _, comment = line.partition(";")
        before, name = len(values), ""
        for token in _ESTIMATE.finditer(re.sub(r"(?i)\bNUM\w*\s*=\s*\d+", "", code)):
            word = (token["option"] or "").upper()
            if token["named"] is not None:
                name = token["option"]
            elif word.startswith("FIX") and values:
                values[-1].fixed = True
            elif word:
                size = (token["argument"] or "").strip()
                options[word[:3]] = size if size.isdecimal() and len(size) < 7 else ""
            if text := token["value"] or (word.startswith("FIX") and token["argument"]):
                values += _declared(text, int(token["times"] or 1), record.name == "THETA", name)
                name = ""
            if len(values) > MOST_ELEMENTS:
                return [], {}
        of_the_last = "BLO" in options and not _OF_A_PAIR.search(comment)
        if comment.strip() and len(values) > before and (len(values) == before + 1 or of_the_last):
            values[-1].comment = " ".join(comment.split())
    return values, options


def _name(values: list[Declared], record: Record) -> list[Declared]:
    """Give the estimates that have no comment their names from the option NAMES."""
    names = " ".join(re.findall(r"(?i)\bNAMES\s*\(([^()]*)\)", record.code)).replace(",", " ").split()
    for value, name in zip(values, names, strict=False):
        value.comment = value.comment or name
    return values


def _declared(text: str, times: int, bounded: bool, name: str) -> Iterator[Declared]:
    """In `$THETA`, brackets hold one estimate with its bounds. Elsewhere they may hold several."""
    numbers = re.findall(_NUMBER, text)
    fixed = "FIX" in text.upper() or (bounded and len(numbers) == 3 and len(set(numbers)) == 1)
    if not bounded:
        times *= len(numbers)
    return (Declared(name, fixed) for _ in range(times))


def _table(record: Record, file: str) -> Table:
    code = re.sub(rf"(?i)(?<!\S)FILE?(?:\s*=\s*|\s+)(?:{_QUOTED}|[^\s,]+)", " ", record.code)
    code = re.sub(rf"(?i)\b(\w*FORMAT\s*=?|FORMA?\s*=)\s*(?:{_QUOTED}|\S+)", " ", code)
    code, _, excluded = re.sub(r"\s*=\s*", "=", code).upper().partition("EXCLUDE_BY")
    code = re.sub(r"\bETA\((\d{1,4})\)", lambda found: eta_label(int(found[1])), code)
    words = re.findall(r"(?:\([^()]*\)|[^\s,()])+", code)
    items = [
        word for word in words if not (_TABLE_SWITCHES.fullmatch(word) or _TABLE_OPTIONS.fullmatch(word))
    ]
    options = f"{code} {excluded}"
    if not re.search(r"\bNOAPP", options):
        items = [item for item in items if item not in _APPENDED[1:]] + _APPENDED
    if excluded or "FIRSTLAST" in options or "BY" in items:
        rows = "some"
    elif re.search(r"\bFIRST(REC\w*)?O", options):
        rows = "first"
    elif re.search(r"\bLAST(REC\w*)?ONLY", options):
        rows = "last"
    else:
        rows = "all"
    return Table(file, items, not re.search(r"\bNO(HEA|LAB)", options), rows)
