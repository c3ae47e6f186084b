"""`qc.xlsx`: each reported number beside the formula that recomputes it from the records, and what is covered."""

import datetime
import io
import textwrap
from collections.abc import Iterator
from itertools import count
from typing import Any

import xlsxwriter

from pmxreport.document import blocks
from pmxreport.document.blocks import FollowUps, Level, Observations, RecordSets, Variable
from pmxreport.export.formulas import EXACT, FIRST, Cell, Formula, Recipe, Sheet, error_recipes, risk_recipes
from pmxreport.export.results import Key, Values, key_of
from pmxreport.wording import number_text

TOLERANCE = 1e-9
IN_THE_UNIT = ("mean_error", "mae", "rmse", "median_ae")
_ROW = ("Analysis", "Subgroup", "Level")
GUIDE = (
    "Checks has each reported number, from results.csv, beside a formula that recomputes it from the records. "
    "No formula has a stored result: if the results are empty, enable editing, or recalculate.",
    "Records lists the evaluated records of each analysis with their lines in the data file. Subjects has each "
    "subject's sums, for the intervals. Steps has the Kaplan-Meier or Aalen-Johansen steps.",
    "Rows says which rows of the report's tables are covered, and which subject has the largest share of each row's "
    f"squared errors. A chapter lists up to {blocks.MOST_RECORDS:,} records, and its covered rows hold up to "
    f"{blocks.MOST_IN_ALL_ROWS:,} between them. Past that, whole rows are covered, the smallest first.",
    "Only what Checks lists is recomputed. That leaves out which records were evaluated, contrasts and tests, the "
    "interval of a difference in risk, the intervals of metrics other than means and medians, and the other tables.",
)


def workbook(title: str, chapters: dict[str, RecordSets], reported: Values) -> bytes:
    file = io.BytesIO()
    # In memory, or it would put records into temporary files.
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"title": title, "created": datetime.datetime(2000, 1, 1)})
        summary = Sheet(
            book,
            "Summary",
            title,
            "This workbook holds subject-level records. Share it as you would the data.",
        )
        checks, rows = _Checks(book), _Rows(book)
        contents, numbers = [], count(1)
        for chapter, found in chapters.items():
            shown = _shown(chapter, found, reported)
            contents += [_add(chapter, next(numbers), entry, checks, rows, reported) for entry in shown]
            if not shown:
                contents.append(
                    f"{chapter}: not covered. No variable of its notebook "
                    "holds an analysis whose error or calibration table is shown."
                )
        checks.finish()
        _summarise(summary, checks, contents)
    return file.getvalue()


def _shown(chapter: str, found: RecordSets, reported: Values) -> RecordSets:
    """The analyses that are in the report. A notebook may also hold a namesake on other records, unshown."""
    named = [entry for entry in found if any(_levels(chapter, entry, reported))]

    def fits(data: Observations | FollowUps) -> bool:
        pooled = data.variables[0]
        return reported.get((*_key(chapter, data, pooled, pooled.levels[0]), "n")) == pooled.levels[0].records

    fitted = {_describe(chapter, entry) for entry in named if fits(entry)}
    return [entry for entry in named if fits(entry) or _describe(chapter, entry) not in fitted]


def _add(
    chapter: str,
    number: int,
    data: Observations | FollowUps,
    checks: "_Checks",
    rows: "_Rows",
    reported: Values,
) -> str:
    """Write one analysis. Returns its line for the summary."""
    name, levels = f"{number}. {_describe(chapter, data)}", list(_levels(chapter, data, reported))
    for variable, level, share in levels:
        rows.level(name, variable, level, share)
    if data.lines:
        recipes: Any = error_recipes if isinstance(data, Observations) else risk_recipes
        for recipe in recipes(checks.book, number, name, data):
            checks.level(name, recipe, _key(chapter, data, recipe.variable, recipe.level), reported)
    covered = [level for _, level, _ in levels if level.covered]
    return f"{name}: {len(covered)} of {len(levels)} rows are covered."


def _describe(chapter: str, data: Observations | FollowUps) -> str:
    if isinstance(data, FollowUps) and not data.time_column:
        return f"{chapter}: {data.prediction}"
    if isinstance(data, FollowUps):
        return (
            f"{chapter}: {data.prediction} from {number_text(data.landmark)} to {number_text(data.horizon)}"
        )
    if data.endpoint:
        return f"{chapter}: errors of {data.prediction}, endpoint {data.endpoint}"
    return f"{chapter}: errors of {data.prediction}"


def _key(chapter: str, data: Observations | FollowUps, variable: Variable, level: Level) -> Key:
    """A row's columns in results.csv, up to the statistic."""
    if isinstance(data, Observations):
        columns = {"analysis": "errors", "endpoint": data.endpoint or ""}
    elif not data.time_column:
        columns = {"analysis": "calibration"}
    else:
        period = {"landmark": number_text(data.landmark), "horizon": number_text(data.horizon)}
        columns = {"analysis": "calibration", **period}
    row = {"prediction": data.prediction, "subgroup": variable.name, "level": level.label}
    return key_of(chapter=chapter, **columns, **row)[:-1]


def _levels(
    chapter: str, data: Observations | FollowUps, reported: Values
) -> Iterator[tuple[Variable, Level, float | str | None]]:
    """The rows that the report has, each with the share of its largest subject."""
    for variable in data.variables:
        for level in variable.levels:
            if (*(key := _key(chapter, data, variable, level)), "n") in reported:
                yield variable, level, reported.get((*key, "top_share")) if level.largest_subject else None


class _Rows(Sheet):
    def __init__(self, book: Any) -> None:
        note = (
            "Where a footnote says that one subject has over half of a row's squared errors, this says who."
        )
        super().__init__(book, "Rows", "The rows of the report's tables", note)
        headers = [*_ROW, "Evaluated records", "Covered", "Largest subject", "Its share, as reported"]
        self.start(dict(zip(headers, headers, strict=True)), [46, 22, 24])

    def level(self, name: str, variable: Variable, level: Level, share: float | str | None) -> None:
        covered = "yes" if level.covered else "no"
        self.add([name, variable.name, level.label, level.records, covered, level.largest_subject, share])


class _Checks(Sheet):
    def __init__(self, book: Any) -> None:
        note = "NE: not estimable. Statistics are named as in results.csv, and risks are fractions."
        super().__init__(book, "Checks", "Reported and recomputed numbers", note)
        headers = [*_ROW, "Level number", "Statistic", "Reported", "Recomputed", "Tolerance", "Result"]
        self.start(dict(zip(headers, headers, strict=True)), [46, 22, 24, 8, 18, 20, 20, 18])

    def level(self, name: str, recipe: Recipe, key: Key, reported: Values) -> None:
        values = {
            statistic: reported[*key, statistic]
            for statistic in recipe.formulas
            if (*key, statistic) in reported
        }
        if values.get("observed") in (0, 1):
            values = {statistic: value for statistic, value in values.items() if statistic not in EXACT}
        places = recipe.places | {statistic: self.near(i)["Recomputed"] for i, statistic in enumerate(values)}
        row: list[Cell] = [name, recipe.variable.name, recipe.level.label, recipe.code + 1]
        for statistic, value in values.items():
            formula = recipe.formulas[statistic].format_map(places)
            ours, theirs, tolerance = (
                self.near()[heading] for heading in ("Reported", "Recomputed", "Tolerance")
            )
            if isinstance(value, str):
                value, allowed = "NE", None
            elif statistic.startswith(IN_THE_UNIT):  # near 0, it has the rounding error of what it comes from
                allowed = TOLERANCE * max(abs(value), float(values["mae"]))
            else:
                allowed = TOLERANCE * max(abs(value), 1)
            recomputed = Formula(f'=IFERROR({formula},"NE")', formula.startswith(("MEDIAN", "PERCENTILE")))
            agrees = f"IF(COUNT({ours},{theirs})=2,ABS({ours}-{theirs})<={tolerance},{ours}={theirs})"
            verdict = Formula(f'=IF({agrees},"agrees","DIFFERS")')
            self.add([*row, statistic, value, recomputed, allowed, verdict])

    def finish(self) -> None:
        self.listed, last = self.row - FIRST, len(self.letters) - 1
        self.results = self.span("Result", FIRST, self.row)
        red = self.book.add_format({"bg_color": "#FFC7CE", "bold": True})
        rule = {"type": "cell", "criteria": "==", "value": '"DIFFERS"', "format": red}
        self.page.conditional_format(FIRST - 1, last, self.row - 1, last, rule)
        self.page.autofilter(FIRST - 2, 0, self.row - 2, last)


def _summarise(sheet: Sheet, checks: _Checks, contents: list[str]) -> None:
    sheet.page.set_column(0, 0, 36)
    sheet.page.set_column(1, 1, 20, sheet.plain)
    sheet.row = FIRST
    listed, agreeing = f"B{FIRST}", f"B{FIRST + 1}"
    sheet.add(["Reported numbers that are checked", checks.listed])
    sheet.add(["Those that agree when recomputed", Formula(f'=COUNTIF({checks.results},"agrees")')])
    verdict = f'=IF({listed}=0,"Nothing is checked",IF({agreeing}={listed},"All agree","SOME DIFFER"))'
    sheet.add(["Result", Formula(verdict)], sheet.bold)
    for line in [*(line for text in GUIDE for line in ["", *textwrap.wrap(text, 110)]), "", *contents]:
        sheet.add([line])
