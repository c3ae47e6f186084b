"""The worksheets of `qc.xlsx` that recompute the tables. Their formulas share no code with the statistics."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import Any

from xlsxwriter.utility import xl_col_to_name

from pmxreport.document.blocks import FollowUps, Level, Observations, Records, Variable
from pmxreport.wording import number_text

FIRST = 4
"""The row in which a sheet's table starts, under a title, a note and the headers."""
_ERROR_FORMULAS = {
    "n": "COUNTIFS({where})",
    "mean_error": "AVERAGEIFS({error},{where})",
    "mae": "AVERAGEIFS({absolute},{where})",
    "rmse": "SQRT(AVERAGEIFS({squared},{where}))",
    "median_ae": "MEDIAN(IF({inside},{absolute}))",
    "nrmse": "IF(AVERAGEIFS({plain},{where})>0,"
    '100*SQRT(AVERAGEIFS({plain_squared},{where}))/AVERAGEIFS({plain},{where}),"NE")',
    "n_relative": "SUMIFS({positive},{where})",
    "mpe": "AVERAGEIFS({relative},{where})",
    "mape": "AVERAGEIFS({relative_absolute},{where})",
    "mdpe": "MEDIAN(IF({inside}*ISNUMBER({relative}),{relative}))",
    "mdape": "MEDIAN(IF({inside}*ISNUMBER({relative}),{relative_absolute}))",
    "rrmse": "SQRT(AVERAGEIFS({relative_squared},{where}))",
    "f20": '100*COUNTIFS({where},{relative_absolute},"<="&(20+1E-7))/{n_relative}',
    "f30": '100*COUNTIFS({where},{relative_absolute},"<="&(30+1E-7))/{n_relative}',
    "n_fold": "SUMPRODUCT({inside}*ISNUMBER({log_ratio}))",
    "afe": "EXP(AVERAGEIFS({log_ratio},{where}))",
    "gmfe": "EXP(AVERAGEIFS({log_absolute},{where}))",
}
# The metrics whose intervals are recomputed: the column that is summed, the one that counts, and what is done to the mean.
MEANS = {
    "mean_error": ("error", "records", "{}"),
    "mae": ("absolute", "records", "{}"),
    "rmse": ("squared", "records", "SQRT({})"),
    "mpe": ("relative", "positive", "{}"),
    "mape": ("relative_absolute", "positive", "{}"),
    "rrmse": ("relative_squared", "positive", "SQRT({})"),
}
MEDIANS = {
    "median_ae": ("absolute", "records"),
    "mdpe": ("relative", "positive"),
    "mdape": ("relative_absolute", "positive"),
}
"""The medians whose intervals are recomputed: the column of their values, and the one that counts."""
SIGNED = ("mean_error", "mpe")
_VARIATION = "MIN(2,MAX(0.5,15/{n},({rmse}/{mae})^2-1))"
_RELATIVE_VARIATION = "MIN(2,MAX(1,0.03*{mape}))"
TAIL_WEIGHTS = {
    "mae": f"2.5*{_VARIATION}",
    "rmse": f"8*{_VARIATION}",
    "mape": f"2.5*{_RELATIVE_VARIATION}",
    "rrmse": f"8*{_RELATIVE_VARIATION}",
}
"""c·V of the methods, which sets the least skewness that an upper limit allows for."""
_OF_A_MEDIAN = {
    "value": "",
    "below": ": records up to it",
    "share": ": their share, or that without the subject",
}
_LIMIT = "1-(1-{observed})^EXP(%sNORMSINV(0.975)*{observed_se}/((1-{observed})*-LN(1-{observed})))"
_RISK_FORMULAS = {
    "n": "COUNTIFS({where})",
    "events": 'COUNTIFS({where},{outcome},"event")',
    "competing_events": 'COUNTIFS({where},{outcome},"competing")',
    "censored": 'COUNTIFS({where},{outcome},"censored")',
    "at_risk": 'COUNTIFS({where},{outcome},"event-free")',
    "predicted": "AVERAGEIFS({risk},{where})",
    # The curve is not carried forward from a last subject who was censored before the horizon.
    "observed": 'IF(OR({n}=0,AND({at_risk}=0,{last_censored}>0)),"NE",{last_risk})',
    "observed_se": 'IF(OR(ROUND({observed},12)=0,ROUND({observed},12)=1),"NE",{standard_error})',
    "observed_lower": _LIMIT % "-",
    "observed_upper": _LIMIT % "",
    "difference": "{observed}-{predicted}",
    "oe": "{observed}/{predicted}",
    "oe_lower": "{observed_lower}/{predicted}",
    "oe_upper": "{observed_upper}/{predicted}",
}
_BINARY_FORMULAS = {
    name: formula for name, formula in _RISK_FORMULAS.items() if name not in ("competing_events", "censored")
} | {
    "observed": "{events}/{n}",
    "observed_se": 'IF(OR({events}=0,{at_risk}=0),"NE",SQRT({observed}*(1-{observed})/{n}))',
}
EXACT = ("observed_lower", "observed_upper", "oe_lower", "oe_upper")
"""At a risk of 0 or 1 these follow another rule, which is not recomputed."""

_HEADERS = {
    "row": "Row",
    "time": "Time",
    "r": "At risk",
    "a": "Events",
    "b": "Competing events",
    "c": "Censored",
    "s": "Free of any event (Kaplan-Meier)",
}
_AT_RISK = "={r0}-{a0}-{b0}-{c0}"
_SURVIVAL = "={s0}*(1-({a}+{b})/{r})"
_GREENWOOD = "IF({r}>{a}+{b},({a}+{b})/({r}*({r}-{a}-{b})),0)"
_KAPLAN_MEIER = {"Risk (1 − Kaplan-Meier)": "=1-{s}", "Greenwood's term": f"={_GREENWOOD}"}
_AALEN_JOHANSEN = {
    "Risk (Aalen-Johansen)": "={f0}+{s0}*{a}/{r}",
    "Term of the variance": f"=({{end}}-{{f}})^2*{_GREENWOOD}"
    "+{s0}^2*{a}*({r}-{a})/{r}^3-2*({end}-{f})*{s0}*{a}/{r}^2",
}


@dataclass(frozen=True)
class Formula:
    """The only kind of cell that is calculated. No label or other text of the user's ever goes into one."""

    text: str
    array: bool = False


Cell = Formula | str | float | None


class Sheet:
    """A worksheet that is being written."""

    def __init__(self, book: Any, name: str, title: str, note: str) -> None:
        self.book, self.name, self.page = book, name, book.add_worksheet(name)
        self.bold, self.row = book.add_format({"bold": True, "align": "left"}), 1
        self.plain = book.add_format({"align": "left"})  # or a number would run into the text on its right
        self.add([title], self.bold)
        self.add([note])

    def start(self, headers: dict[str, str], widths: Sequence[float] = ()) -> None:
        """Head the columns. Formulas refer to them by their keys."""
        self.letters = {key: xl_col_to_name(i) for i, key in enumerate(headers)}
        style = self.book.add_format({"bold": True, "text_wrap": True, "bottom": 1, "valign": "top"})
        self.page.set_row(self.row - 1, 48)
        self.add(headers.values(), style)
        for i, (_, width) in enumerate(zip_longest(headers, widths, fillvalue=16)):
            self.page.set_column(i, i, width, self.plain)
        if self.row == FIRST:
            self.page.freeze_panes(FIRST - 1, 0)

    def add(self, cells: Iterable[Cell], style: Any = None) -> None:
        for column, cell in enumerate(cells):
            place = self.row - 1, column
            # With an empty result the spreadsheet must calculate, and cannot show a number that it has not.
            if isinstance(cell, Formula) and cell.array:
                self.page.write_array_formula(*place, *place, cell.text, style, "")
            elif isinstance(cell, Formula):
                self.page.write_formula(*place, cell.text, style, "")
            elif isinstance(cell, str) and cell.startswith("<r>"):  # which XlsxWriter takes for its markup
                self.page.write_rich_string(*place, cell[:1], self.book.add_format(), cell[1:])
            elif isinstance(cell, str):
                self.page.write_string(*place, cell, style)
            elif cell is not None:
                self.page.write_number(*place, cell, style)
        self.row += 1

    def near(self, offset: int = 0) -> dict[str, str]:
        """The cells of the row that is written next, or of one above or below it."""
        return {key: f"{letter}{self.row + offset}" for key, letter in self.letters.items()}

    def span(self, key: str, first: int, last: int) -> str:
        """Part of a column, as another sheet refers to it."""
        letter = self.letters[key]
        if last > first:
            return f"'{self.name}'!${letter}${first}:${letter}${last}"
        return f"'{self.name}'!${letter}${first}"


@dataclass(frozen=True)
class SheetColumn:
    """A column of a worksheet."""

    header: str
    cells: Sequence[Cell] | str
    """A value for each record, or a formula in which `{key}` stands for that column's cell."""

    def cell(self, record: int, row: dict[str, str]) -> Cell:
        if isinstance(self.cells, str):
            return Formula(self.cells.format_map(row))
        return self.cells[record]


class RecordSheet(Sheet):
    """The records of one analysis. Its columns have names, such as `error_2`, that make formulas readable."""

    def __init__(
        self, book: Any, number: int, title: str, records: Records, own: dict[str, SheetColumn]
    ) -> None:
        super().__init__(book, f"Records {number}", title, "Do not sort these: formulas rely on their order.")
        columns = {"line": SheetColumn(records.source, records.lines)}
        if records.subjects:
            columns["subject"] = SheetColumn("Subject", records.subjects)
        columns |= own
        for i, variable in enumerate(records.variables):
            if variable.column:
                columns[f"value_{i}"] = SheetColumn(variable.column, variable.values)
            columns[f"level_{i}"] = SheetColumn(f"{variable.name}: level number", _level_numbers(variable, i))
        self.start({key: column.header for key, column in columns.items()})
        for i in range(len(records.lines)):
            here = self.near()
            self.add(column.cell(i, here) for column in columns.values())
        self.names = {key: f"{key}_{number}" for key in columns}
        for key, name in self.names.items():
            book.define_name(name, f"={self.span(key, FIRST, max(self.row - 1, FIRST))}")

    def part(self, key: str, run: range) -> str:
        return self.span(key, FIRST + run.start, FIRST + run.stop - 1)


def _level_numbers(variable: Variable, i: int) -> Sequence[Cell] | str:
    """Each record's level as a number: COUNTIFS would not tell the label AA from Aa, and would read a* as a pattern."""
    if not variable.cuts:
        return [code + 1 for code in variable.codes]
    value, above = f"{{value_{i}}}", {"left": ">=", "right": ">"}[variable.closed]
    passed = "".join(f"+({value}{above}{number_text(cut)})" for cut in variable.cuts)
    return f"=IF(ISNUMBER({value}),1{passed},{len(variable.cuts) + 2})"


def runs_by_level(values: Sequence[float], variable: Variable) -> list[list[range]]:
    """For each level, the stretches of equal values in which it has a record."""
    runs: list[list[range]] = [[] for _ in variable.levels]
    start = 0
    for _, same in groupby(values):
        run = range(start, start := start + len(list(same)))
        for code in set(variable.codes[run.start : run.stop]):
            runs[code].append(run)
    return runs


@dataclass(frozen=True)
class Recipe:
    """How to recompute one row of a table."""

    variable: Variable
    code: int
    formulas: dict[str, str]
    """By statistic. `{name}` stands for a cell or range in `places`, or for another recomputed statistic."""
    places: dict[str, str]

    @property
    def level(self) -> Level:
        return self.variable.levels[self.code]


def level_places(sheet: RecordSheet, i: int, code: int) -> dict[str, str]:
    """The named columns, and the two ways to ask for a level's records: `{where}` and `{inside}`."""
    level = sheet.names[f"level_{i}"]
    return sheet.names | {"where": f"{level},{code + 1}", "inside": f"({level}={code + 1})"}


def error_recipes(book: Any, number: int, title: str, data: Observations) -> Iterator[Recipe]:
    columns = _error_columns(data)
    records = RecordSheet(book, number, title, data, columns)
    subjects = _Subjects(book, number, title, data, records, columns) if data.subjects else None
    for i, variable in enumerate(data.variables):
        for code, runs in enumerate(runs_by_level(data.individuals, variable)):
            if variable.levels[code].covered:
                formulas, places = dict(_ERROR_FORMULAS), level_places(records, i, code)
                if subjects and runs:
                    formulas |= subjects.block(i, code, runs)
                on_linear_scale = {"plain": places["observed"], "plain_squared": places["squared"]}
                yield Recipe(variable, code, formulas, on_linear_scale | places)


def _error_columns(data: Observations) -> dict[str, SheetColumn]:
    def difference(observed: str, predicted: str) -> str:
        return f"{predicted}-{observed}" if data.sign > 0 else f"{observed}-{predicted}"

    columns = {
        "observed": SheetColumn(f"Observation ({data.observation})", data.observed),
        "predicted": SheetColumn(f"Prediction ({data.prediction})", data.predicted),
        "error": SheetColumn("Error", "=" + difference("{observed}", "{predicted}")),
        "absolute": SheetColumn("Absolute error", "=ABS({error})"),
        "squared": SheetColumn("Squared error", "={error}^2"),
    }
    observed, predicted = "{observed}", "{predicted}"
    if data.scale != "linear":
        back = {"log": "=EXP({})", "log10": "=10^{}"}[data.scale]
        columns["plain"] = SheetColumn("Observation, back-transformed", back.format(observed))
        columns["plain_predicted"] = SheetColumn("Prediction, back-transformed", back.format(predicted))
        observed, predicted = "{plain}", "{plain_predicted}"
        columns["plain_squared"] = SheetColumn("Their squared difference", f"=({predicted}-{observed})^2")
    return columns | {
        "positive": SheetColumn("Observation above 0", f"=IF({observed}>0,1,0)"),
        "relative": SheetColumn(
            "Relative error (%)", f'=IF({observed}>0,100*({difference(observed, predicted)})/{observed},"")'
        ),
        "relative_absolute": SheetColumn("Absolute relative error", '=IF({positive}=1,ABS({relative}),"")'),
        "relative_squared": SheetColumn("Squared relative error", '=IF({positive}=1,{relative}^2,"")'),
        "log_ratio": SheetColumn(
            "ln(prediction / observation)",
            f'=IF(MIN({observed},{predicted})>0,LN({predicted}/{observed}),"")',
        ),
        "log_absolute": SheetColumn("Absolute logarithm", '=IF(ISNUMBER({log_ratio}),ABS({log_ratio}),"")'),
    }


class _Subjects(Sheet):
    """For each row of the tables, each subject's sums, and each printed metric with that subject left out."""

    def __init__(
        self,
        book: Any,
        number: int,
        title: str,
        data: Observations,
        records: RecordSheet,
        columns: dict[str, SheetColumn],
    ) -> None:
        note = "For each row of the tables: the totals, and then each subject's sums and the metrics without that subject."
        super().__init__(book, f"Subjects {number}", title, note)
        self.data, self.records = data, records
        self.metrics = {name: MEANS[name] for name in data.metrics if name in MEANS}
        self.medians = {name: MEDIANS[name] for name in data.metrics if name in MEDIANS}
        summed = ["squared", *(key for term, count, _ in self.metrics.values() for key in (count, term))]
        summed += [count for _, count in self.medians.values()]
        self.summed = [key for key in dict.fromkeys(summed) if key != "records"]
        self.start(
            {"row": "Row", "subject": "Subject", "records": "Records"}
            | {key: f"Sum: {columns[key].header}" for key in self.summed}
            | {name: f"{name}, or without the subject" for name in self.metrics}
            | {
                f"{name}_{key}": f"{name}{header}"
                for name in self.medians
                for key, header in _OF_A_MEDIAN.items()
            },
            [34],
        )

    def block(self, i: int, code: int, runs: list[range]) -> dict[str, str]:
        """Write one row's subjects. Returns the formulas that rest on them."""
        variable, total = self.data.variables[i], self.near()
        first, last = self.row + 1, self.row + len(runs)
        sums = [
            f"=SUM({self.letters[key]}{first}:{self.letters[key]}{last})" for key in ("records", *self.summed)
        ]
        whole = [
            f'=IFERROR({of.format(f"{total[term]}/{total[count]}")},"NE")'
            for term, count, of in self.metrics.values()
        ]
        cells: list[Cell] = [*map(Formula, sums + whole)]
        for name, (_, count) in self.medians.items():
            median, below = (
                _ERROR_FORMULAS[name].format_map(level_places(self.records, i, code)),
                self.letters[f"{name}_below"],
            )
            cells += [
                Formula(f'=IFERROR({median},"NE")', array=True),
                Formula(f"=SUM({below}{first}:{below}{last})"),
                Formula(f'=IFERROR({total[f"{name}_below"]}/{total[count]},"NE")'),
            ]
        self.add([f"{variable.name}: {variable.levels[code].label}", "(total)", *cells], self.bold)
        for run in runs:
            here, where = self.near(), f"{self.records.part(f'level_{i}', run)},{code + 1}"
            formulas = [
                f"=COUNTIFS({where})",
                *(f"=SUMIFS({self.records.part(key, run)},{where})" for key in self.summed),
            ]
            for term, count, of in self.metrics.values():
                mean = f"({total[term]}-{here[term]})/({total[count]}-{here[count]})"
                formulas.append(f'=IFERROR({of.format(mean)},"NE")')
            cells = [*map(Formula, formulas)]
            for name, (term, count) in self.medians.items():
                values, median, below = self.records.part(term, run), total[f"{name}_value"], f"{name}_below"
                inside = f"({self.records.part(f'level_{i}', run)}={code + 1})*ISNUMBER({values})"
                cells += [
                    None,
                    Formula(f"=IFERROR(SUMPRODUCT({inside}*({values}<={median}+1E-9*ABS({median}))),0)"),
                    Formula(f'=IFERROR(({total[below]}-{here[below]})/({total[count]}-{here[count]}),"NE")'),
                ]
            self.add([None, self.data.subjects[run.start], *cells])
        spans = {key: self.span(key, first, last) for key in self.letters}
        return self._formulas(spans) | self._woodruff(spans, first - 1)

    def _woodruff(self, spans: dict[str, str], total_row: int) -> dict[str, str]:
        formulas = {}
        for name, (term, count) in self.medians.items():
            g, share = f'COUNTIF({spans[count]},">0")', self.span(f"{name}_share", total_row, total_row)
            se = f"SQRT(({g}-1)/{g}*SUMPRODUCT(({spans[f'{name}_share']}-{share})^2))"
            half, values = (
                f"IF({g}<3,NA(),TINV(0.05,{g}-1)*{se})",
                f"IF({{inside}}*ISNUMBER({{{term}}}),{{{term}}})",
            )
            formulas[f"{name}_lower"] = f"PERCENTILE({values},MAX(0,0.5-{half}))"
            formulas[f"{name}_upper"] = f"PERCENTILE({values},MIN(1,0.5+{half}))"
        return formulas

    def _formulas(self, spans: dict[str, str]) -> dict[str, str]:
        formulas = {
            "subjects": f'COUNTIF({spans["records"]},">0")',
            "top_share": f"MAX({spans['squared']})/SUM({spans['squared']})",
        }
        for name, (_, count, _) in self.metrics.items():
            g, value, se = f'COUNTIF({spans[count]},">0")', f"{{{name}}}", f"{{{name}_se}}"
            formulas[f"{name}_se"] = f'IF({g}<3,"NE",SQRT(({g}-1)/{g}*SUMPRODUCT(({spans[name]}-{value})^2)))'
            t = f"TINV(0.05,{g}-1)"
            if name in SIGNED:
                lower, upper = f"{value}-{t}*{se}", f"{value}+{t}*{se}"
            else:
                u = f"(({value}-{spans[name]})/{se})"
                skewness = f"MAX(SUMPRODUCT({u}^3)/SUMPRODUCT({u}^2)^1.5,{TAIL_WEIGHTS[name]}/SQRT({g}))"
                lower = f"IF({se}=0,{value},{value}*EXP(-{t}*{se}/{value}))"
                upper = f"IF({se}=0,{value},{value}*EXP({t}*{se}/{value})+{se}*(2*{t}^2+1)/6*{skewness})"
            formulas |= {f"{name}_lower": lower, f"{name}_upper": upper}
        return formulas


def risk_recipes(book: Any, number: int, title: str, data: FollowUps) -> Iterator[Recipe]:
    records = RecordSheet(book, number, title, data, _risk_columns(data))
    steps = _Steps(book, number, title, data, records) if data.time_column else None
    for i, variable in enumerate(data.variables):
        for code, runs in enumerate(runs_by_level(data.times, variable)):
            if not variable.levels[code].covered:
                continue
            formulas, places = _BINARY_FORMULAS, level_places(records, i, code)
            if steps:
                runs = [run for run in runs if data.times[run.start] <= data.horizon]
                formulas, places = _RISK_FORMULAS, places | steps.block(i, code, runs, places["where"])
            yield Recipe(variable, code, formulas, places)


def _risk_columns(data: FollowUps) -> dict[str, SheetColumn]:
    horizon = number_text(data.horizon)
    free = f'OR({{time}}>{horizon},AND({{time}}={horizon},{{status}}="censored"))'
    share = "{given}/100" if data.percent else "{given}"
    columns = {
        "time": SheetColumn(f"Time ({data.time_column})", data.times),
        "code": SheetColumn(f"Status code ({data.event_column})", data.codes),
        "status": SheetColumn("Its meaning", data.statuses),
        "outcome": SheetColumn("At the horizon", f'=IF({free},"event-free",{{status}})'),
        "given": SheetColumn(f"Predicted {data.predicts} ({data.prediction})", data.predicted),
        "risk": SheetColumn("Predicted risk", f"=1-{share}" if data.predicts == "survival" else f"={share}"),
    }
    if not data.time_column:
        del columns["time"], columns["status"]
        columns["outcome"] = SheetColumn(
            "Its meaning", [each.replace("censored", "event-free") for each in data.statuses]
        )
    return columns


class _Steps(Sheet):
    def __init__(self, book: Any, number: int, title: str, data: FollowUps, records: RecordSheet) -> None:
        note = "For each row of the tables, the steps from the landmark to the horizon. At a tie, events come first."
        super().__init__(book, f"Steps {number}", title, note)
        self.data, self.records, self.competing = data, records, "competing" in data.statuses
        self.estimator = _AALEN_JOHANSEN if self.competing else _KAPLAN_MEIER
        self.start(_HEADERS | dict(zip("fv", self.estimator, strict=True)), [34])

    def block(self, i: int, code: int, runs: list[range], where: str) -> dict[str, str]:
        """Write one row's steps. Returns the cells that its statistics are read from."""
        variable, first, last = self.data.variables[i], self.row, self.row + len(runs)
        label, end = f"{variable.name}: {variable.levels[code].label}", self.near(len(runs))["f"]
        self.add([label, self.data.landmark, Formula(f"=COUNTIFS({where})"), 0, 0, 0, 1, 0, 0], self.bold)
        for run in runs:
            cells = self.near() | {f"{key}0": cell for key, cell in self.near(-1).items()} | {"end": end}
            level, time, status = (self.records.part(key, run) for key in (f"level_{i}", "time", "status"))
            counts = [
                f'=COUNTIFS({level},{code + 1},{time},{cells["time"]},{status},"{outcome}")'
                for outcome in ("event", "competing", "censored")
            ]
            formulas = [
                f"={self.records.part('time', run[:1])}",
                _AT_RISK,
                *counts,
                _SURVIVAL,
                *self.estimator.values(),
            ]
            self.add([None, *(Formula(formula.format_map(cells)) for formula in formulas)])
        root = f"SQRT(SUM({self.span('v', first, last)}))"
        return {
            "last_censored": self.span("c", last, last),
            "last_risk": self.span("f", last, last),
            "standard_error": root if self.competing else f"{self.span('s', last, last)}*{root}",
        }
