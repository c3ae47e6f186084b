"""Spreadsheet formulas for the calibration tables: a life table for each row, with a step for each time."""

from collections.abc import Iterator
from typing import Any

from pmxreport.document.records import FollowUps
from pmxreport.export.qc.worksheets import (
    Formula,
    Recipe,
    RecordSheet,
    Sheet,
    SheetColumn,
    level_places,
    runs_by_level,
)
from pmxreport.wording import number_text

_LIMIT = "1-(1-{observed})^EXP(%sNORMSINV(0.975)*{observed_se}/((1-{observed})*-LN(1-{observed})))"
FORMULAS = {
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


def recipes(book: Any, number: int, title: str, data: FollowUps) -> Iterator[Recipe]:
    records = RecordSheet(book, number, title, data, _columns(data))
    steps = _Steps(book, number, title, data, records)
    for i, variable in enumerate(data.variables):
        for code, runs in enumerate(runs_by_level(data.times, variable)):
            if variable.levels[code].covered:
                runs = [run for run in runs if data.times[run.start] <= data.horizon]
                places = level_places(records, i, code)
                yield Recipe(variable, code, FORMULAS, places | steps.block(i, code, runs, places["where"]))


def _columns(data: FollowUps) -> dict[str, SheetColumn]:
    horizon = number_text(data.horizon)
    free = f'OR({{time}}>{horizon},AND({{time}}={horizon},{{status}}="censored"))'
    share = "{given}/100" if data.percent else "{given}"
    return {
        "time": SheetColumn(f"Time ({data.time_column})", data.times),
        "code": SheetColumn(f"Status code ({data.event_column})", data.codes),
        "status": SheetColumn("Its meaning", data.statuses),
        "outcome": SheetColumn("At the horizon", f'=IF({free},"event-free",{{status}})'),
        "given": SheetColumn(f"Predicted {data.predicts} ({data.prediction})", data.predicted),
        "risk": SheetColumn("Predicted risk", f"=1-{share}" if data.predicts == "survival" else f"={share}"),
    }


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
