"""The tables of performance: slopes and scores, model against model, and net benefit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from pmxreport.chapters.calibration.captions import RiskView
from pmxreport.chapters.calibration.results import Risk
from pmxreport.chapters.calibration.tables import lined_table
from pmxreport.document.blocks import Column
from pmxreport.document.numbers import fixed, percent
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import Cell, Format, Show, TableBuilder, with_interval
from pmxreport.exhibits.view import pages
from pmxreport.glossary import spelled
from pmxreport.results.groups import AnyResult
from pmxreport.stats.recalibration import too_few
from pmxreport.stats.values import NotEstimable
from pmxreport.wording import number_text

two_decimals, three_decimals = partial(fixed, decimals=2), partial(fixed, decimals=3)
_SLOPES = "Slopes below 1 mean that predictions are too extreme."
_SCORES = "The AUC measures ranking (0.5 is chance), not calibration; the Brier score (0 is best) mixes both."
_IPA = "IPA is its reduction from that of one risk for all."
_METHODS = ["calibration-risk", "calibration-curves", "calibration-scores"]
Measures = dict[str, tuple[str, Format]]


def brier_format(view: RiskView) -> Format:
    """Brier scores are as small as the risks, and have their digits."""
    return partial(fixed, decimals=len(view.percent(0)))


def _of_calibration(view: RiskView) -> Measures:
    """The measures of calibration in the large, and the slopes."""
    labels = {"oe": "O/E", "recal_intercept": "Intercept", "recal_slope": "Slope at the horizon"}
    if not view.params.competing_codes:
        labels["cox_slope"] = "Cox slope"
    return {name: (label, two_decimals) for name, label in labels.items()}


def _scores(view: RiskView) -> Measures:
    return {"auc": ("AUC", three_decimals), "brier": ("Brier score", brier_format(view))}


def _columns(measures: Measures) -> list[Show]:
    return [
        show
        for name, (label, format) in measures.items()
        for show in with_interval(name, "Est.", format, label)
    ]


def _controls(view: RiskView) -> str | None:
    return "A competing event counts as no event." if view.params.competing_codes else None


def _with_measures(view: RiskView, row: Risk) -> Risk:
    return row.with_statistics(
        view.results.slopes(row.detail) | row.detail.curve_errors() | row.detail.scores()
    )


def printable(row: Risk) -> Risk:
    """Without the scores that rest on a handful of subjects. They stay in `results.csv`."""
    if not (lacking := too_few(row.detail.outcomes)):
        return row
    scores = (name for name in row.statistics if name.startswith(("auc", "brier", "ipa")))
    return row.with_statistics(dict.fromkeys(scores, NotEstimable(f"too sparse, with {lacking.reason}")))


def performance(view: RiskView) -> Iterator[Exhibit]:
    """A column for each model, in a block for each period; or for one model, a column for each period."""
    text = view.about(
        "performance",
        f"Performance in all subjects: {view.target}",
        "An O/E below 1 or an intercept below 0 is over-prediction.",
        _SLOPES,
        "ICI is the mean distance of the calibration curve from the diagonal.",
        _SCORES,
        _IPA,
        _controls(view),
        view.unweighted,
        grouped=False,
        notes=[spelled("O/E", "ICI", "AUC", "IPA", "CI")],
        methods=_METHODS,
    )
    found = [[_with_measures(view, row) for row in rows] for rows in view.evaluations]
    across = view.model if view.several_models else view.period
    for heads in pages(list(dict.fromkeys(across(rows[0]) for rows in found)), 3):
        shown = [rows for rows in found if across(rows[0]) in heads]
        columns = [Column(header, spanner=head) for head in heads for header in ("Estimate", "95% CI")]
        table = TableBuilder([Column("Measure", numeric=False), *columns])
        blocks: dict[str, dict[str, Risk]] = {}
        for first, *_ in shown:
            period = view.period(first) if view.several_models else ""
            blocks.setdefault(period, {})[across(first)] = printable(first)
        for period, block in blocks.items():
            _add_block(view, table, period, [block.get(head) for head in heads])
        yield table.finish(text, [row for rows in shown for row in rows])


def _add_block(view: RiskView, table: TableBuilder, period: str, rows: Sequence[Risk | None]) -> None:
    def line(label: str, shows: Sequence[Show]) -> None:
        cells: list[Cell] = [
            table.cell_of(row, show.names, show.cell(row)) if row else "" for row in rows for show in shows
        ]
        table.row(label, cells)

    if period:
        table.heading(f"From {period}")
    for label, name in (("Subjects", "n"), ("Events", "events")):
        line(label, [Show(name, ""), Show("", "")])
    for kind, measures in (
        ("Calibration", _of_calibration(view) | {"ici": ("ICI (points)", view.percent)}),
        ("Discrimination and accuracy", _scores(view) | {"ipa": ("IPA (%)", percent)}),
    ):
        if not period:
            table.heading(kind)
        for name, (label, format) in measures.items():
            line(label, with_interval(name, "", format, ""))


def recalibration(view: RiskView) -> Exhibit:
    text = view.about(
        "recalibration",
        f"Ratio, intercept and slope by group: {view.target}",
        "An O/E below 1 or an intercept below 0 is over-prediction.",
        _SLOPES,
        view.unweighted,
        notes=[f"Est., estimate; {spelled('O/E', 'CI')} O/E is unstable at risks near 0."],
        methods=_METHODS[:2],
    )
    rows = [row.with_statistics(view.results.slopes(row.detail)) for row in view.rows]
    return lined_table(view, text, rows, _columns(_of_calibration(view)))


def discrimination(view: RiskView) -> Exhibit:
    text = view.about(
        "discrimination",
        f"Scores by group: {view.target}",
        _SCORES,
        "Both depend on the group's mix of risks.",
        _controls(view),
        view.unweighted,
        notes=[f"Est., estimate; {spelled('AUC', 'CI')}"],
        methods=["calibration-risk", "calibration-scores"],
    )
    rows = [replace(row, statistics=row.detail.scores()) for row in view.rows]
    return lined_table(view, text, list(map(printable, rows)), _columns(_scores(view)), results=rows)


def comparisons(view: RiskView) -> Iterator[Exhibit]:
    if not (rows := [row for rows in view.chosen(view.results.comparisons) for row in rows]):
        return
    labels = view.results.data.models
    first, *others = dict.fromkeys(labels[row.keys["reference"]] for row in rows)
    later, *more = dict.fromkeys(map(view.model, rows))
    columns = _columns(
        {
            "auc_contrast": ("AUC", three_decimals),
            "brier_contrast": ("Brier score", partial(fixed, decimals=len(view.percent(0)) + 1)),
            "contrast": ("Difference (points)", view.percent),
        }
    )
    text = view.about(
        "comparisons",
        f"Model against model: {view.target}",
        f"Each entry is {'the model named' if more else later} less {'the first of its period' if others else first}, "
        "on the subjects that both predict.",
        "A higher AUC and a lower Brier score are better.",
        "The difference is observed − predicted risk, so a positive entry means lower predictions.",
        "Intervals are paired, and not adjusted for multiplicity.",
        view.unweighted,
        notes=[f"Est., estimate; {spelled('AUC', 'CI')}"],
        methods=["calibration-scores", "calibration-comparisons"],
    )
    yield lined_table(
        view, text, list(map(printable, rows)), columns, shared=[Show("n", "Subjects")], results=rows
    )


NET_BENEFIT = (
    "Net benefit is true positives less false positives weighted by the odds of the threshold, per 100 subjects, "
    "when those with a predicted risk at or above it are treated. Treating none gives 0."
)
TREAT_ALL = "Treat all"


def net_benefit(view: RiskView) -> Exhibit:
    """A line for each group. Treating all has a column for each model only where their subjects differ."""
    lines, results, shared = list[AnyResult](), list[AnyResult](), view.results.same_subjects
    for evaluations in view.by_period:
        for levels in zip(*evaluations, strict=True):
            line = replace(levels[0], flags=max((list(row.flags) for row in levels), key=len))
            for row in levels:
                for found in view.results.net_benefits(row):
                    results.append(found)
                    for model in (view.model(row), ""):
                        line = line.beside(found, f"{found.keys['threshold']} {model} ")
            lines.append(line)
    columns = []
    for threshold in sorted(set(view.params.thresholds)):
        show = partial(
            Show, format=view.percent, spanner=f"Threshold {number_text(round(100 * threshold, 10))}%"
        )
        if shared:
            columns.append(show(f"{threshold}  net_benefit_all", TREAT_ALL))
        for model in view.models:
            columns.append(
                show(f"{threshold} {model} net_benefit", model if view.several_models else "Model")
            )
            if not shared:
                columns.append(show(f"{threshold} {model} net_benefit_all", "All its subjects"))
    text = view.about(
        "net-benefit",
        f"Net benefit: {view.target}",
        NET_BENEFIT,
        "These estimates have no intervals, and small differences may be chance.",
        view.unweighted,
        methods=["calibration-benefit"],
    )
    return lined_table(view, text, lines, columns, results=results, models=False)
