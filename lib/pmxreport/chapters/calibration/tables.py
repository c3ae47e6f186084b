"""The chapter's tables: the ledger, observed against predicted risk, contrasts, scores and net benefit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from pmxreport.chapters.calibration.captions import EVERYONE, SIGN, RiskView
from pmxreport.chapters.calibration.results import REST, Risk, has_many_levels, is_together, span_of
from pmxreport.document.blocks import Column
from pmxreport.document.numbers import fixed, fraction_as_share, p_value, percent
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import Format, Show, Step, TableBuilder, ledger, limits, with_interval
from pmxreport.exhibits.view import ExhibitText, pages
from pmxreport.glossary import spelled
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.wording import counted, listed, number_text

_MOVER = "Its CI rests on exact binomial limits of the observed risk, not the printed ones."


def record_ledger(view: RiskView) -> Exhibit:
    params, data = view.params, view.results.data
    folded = len(data.table) - data.filtered - data.time.size
    steps: list[Step | str] = [Step("Read", {"read": len(data.table)}), Step.filtered(params, data.filtered)]
    if folded:
        stacking = listed(params.stacking, "or")
        steps.append(Step(f"Joined to the subject's row for another {stacking}", {"joined": folded}))
    for prediction in view.predictions:
        evaluated = data.evaluated(prediction)
        for period in (period for period in data.periods if prediction in period.predictions):
            rows, n = period.rows.size, evaluated[period.rows].sum()
            ended = (data.time[period.rows] <= period.landmark).sum()
            counts = {"rows": rows, "not_at_risk": ended, "unusable": rows - ended - n, "evaluated": n}
            label = f"{data.models[prediction]}," if view.several_models else "From"
            label += f" {view.span(period.landmark, period.horizon)}"
            if not params.time:
                label = f"Predicted by {data.models[prediction]}"
                del counts["not_at_risk"]
            steps.append(Step(label, counts, view.results.keys(prediction, period)))
    caption, reasons = "A row is one subject.", ["No prediction"]
    if params.time:
        caption, reasons = "A row is one subject in one period.", ["Ended by the landmark", *reasons]
    if not params.subject:
        caption += " Without a subject column, a repeated row counts twice."
    notes = [*data.table.remarks, view.selection]
    text = view.text("ledger", "Rows read, left out and evaluated", caption, notes=notes)
    left_out = [Column(header, spanner="Left out") for header in reasons]
    return ledger(text, steps, [Column("Rows"), *left_out, Column("Evaluated")])


def calibration(view: RiskView) -> Exhibit:
    counts, note = {"n": "All", "events": "Event"}, ""
    if view.params.competing_codes:
        counts["competing_events"] = "Comp."
        note = "Comp., competing event. "
    if view.results.censored:
        counts |= {"censored": "Cens.", "at_risk": "At risk"}
        note += "Cens., censored; At risk, event-free at the horizon."
    shared = [Show(name, header, spanner="Subjects") for name, header in counts.items()]
    shared += with_interval("observed", "Est.", view.risk_format, "Observed (%)")
    if view.results.informative:
        shared.pop()  # the interval of the observed risk makes room for the weighted difference
    title = f"Observed and predicted {view.target}"
    text = view.about(
        "calibration", title, SIGN, view.wald or _MOVER, view.weighted, notes=[note], methods=view.methods
    )
    return _differences(view, text, view.rows, shared)


def _differences(view: RiskView, text: ExhibitText, rows: list[Risk], shared: list[Show]) -> Exhibit:
    columns = [Show("predicted", "Pred. (%)", view.risk_format)]
    columns += with_interval("difference", "Est.", view.points, "Difference (points)")
    if view.results.informative:
        columns += with_interval("difference_weighted", "Est.", view.points, "Weighted difference")
        rows = list(map(view.results.with_weighted, rows))
    return lined_table(view, text, rows, columns, shared=shared)


def landmarks_together(view: RiskView) -> Iterator[Exhibit]:
    view = replace(view, together=True)
    if not (rows := list(filter(is_together, view.rows))):
        return
    shared = [Show("subjects", "All", spanner="Subjects"), Show("events", "Event", spanner="Subjects")]
    shared.append(Show("observed", "Observed (%)", view.risk_format))
    caption = SIGN, view.averaging, view.wald, view.guarded
    text = view.about(
        "landmarks-together", f"Landmarks together: {view.target}", *caption, methods=view.methods
    )
    yield _differences(view, text, rows, shared)
    yield from _contrasts(
        view, view.results.contrasts_together, [], "contrasts-together", "Contrasts, landmarks together"
    )


def _chosen(view: RiskView, rows: list[AnyResult]) -> list[AnyResult]:
    return [
        row for name in view.predictions for row in levels_of(rows, *view.groupings) if row.prediction == name
    ]


def contrasts(view: RiskView) -> Iterator[Exhibit]:
    tests = _chosen(view, view.results.heterogeneity)
    yield from _contrasts(view, view.results.contrasts, tests, "contrasts", "Contrasts between groups")
    yield from _between_levels(view, [row for row in tests if "between_sd" in row.statistics])


def _contrasts(
    view: RiskView, family: list[AnyResult], tests: list[AnyResult], stem: str, title: str
) -> Iterator[Exhibit]:
    if not (pairs := _chosen(view, family)):
        return
    named, spanner = view.supported, "p"
    columns = with_interval("contrast", "Estimate", view.points, "Contrast (points)")
    if view.results.informative:
        columns += with_interval(named("contrast"), "Estimate", view.points, "Weighted contrast")
        spanner = "Weighted p"
    columns += [Show(named("p"), "Raw", p_value, spanner), Show(named("p_holm"), "Holm", p_value, spanner)]
    # With two levels the test of heterogeneity is the contrast's own, and is not printed again.
    test = named("heterogeneity_p")
    tested = [
        replace(row, statistics={named("p"): row[test]}, borrowed={named("p"): (row, test)})
        for row in tests
        if row.grouping and len(row.grouping.compared()) > 1 and not has_many_levels(row.grouping)
    ]
    adjusted = [view.model(row) for row in family if row.has(named("p"))]
    sizes = listed(dict.fromkeys(counted(adjusted.count(model), "comparison") for model in view.models), "or")
    text = view.about(
        stem,
        f"{title}: {view.target}",
        "A vs B: observed − predicted in A less that in B; negative is towards over-prediction in A.",
        f"Holm: {sizes} per model.",
        view.wald,
        view.guarded,
        notes=["Any difference: Cochran's test across all levels, unadjusted."] if tested else [],
        methods=[*view.methods, "calibration-contrasts"],
    )

    def name(row: AnyResult) -> str:
        if "reference" not in row.keys:
            return "any difference"
        return f"{row.label} vs {row.reference_label.replace(REST, REST.lower())}"

    yield lined_table(view, text, pairs + tested, columns, results=pairs + tests, name=name)


def _between_levels(view: RiskView, rows: list[AnyResult]) -> Iterator[Exhibit]:
    if not rows:
        return
    named = view.supported
    columns = [
        Show(named("between_levels"), "Levels"),
        *with_interval(named("between_sd"), "Estimate", view.points, "SD between levels"),
        Show(named("new_level"), "Mean", view.points, "Difference in a new level"),
        Show(limits(named("new_level")), "95% range", view.points, "Difference in a new level"),
        Show(named("heterogeneity_p"), "p", p_value),
    ]
    text = view.about(
        "between-levels",
        f"Variation in calibration between levels: {view.target}",
        SIGN,
        "SD and range: a normal random-effects model. p: Cochran's test.",
        view.weighted,
        notes=[spelled("SD")],
        methods=[*view.methods, "calibration-contrasts", "calibration-levels"],
    )
    yield lined_table(view, replace(text, variant="variation"), rows, columns, name=lambda _: "all levels")


def sensitivity(view: RiskView) -> Exhibit:
    points = partial(Show, format=view.points, spanner="Difference (points)")
    largest = partial(Show, spanner="Largest of one subject")
    columns, caption, methods = [points("difference", "Estimate")], [SIGN], view.methods
    if view.results.censored:
        columns += [
            points(("difference_min", "difference_max"), "Bounds"),
            *with_interval("difference_weighted", "Estimate", view.points, "Weighted difference"),
            largest("max_weight", "Weight", partial(fixed, decimals=1)),
        ]
        caption += [view.weighting, "Bounds: none, or all, of the censored have the event."]
        methods = [*methods, "calibration-sensitivity"]
    columns += [
        largest("top_share", "Share (%)", fraction_as_share),
        largest("top_shift", "Shift", view.points),
    ]
    text = view.about(
        "sensitivity",
        f"Sensitivity of the differences: {view.target}",
        *caption,
        notes=["Share, of the difference's variance; Shift, in points, on leaving the subject out."],
        methods=methods,
    )
    rows = [row.with_statistics(view.results.sensitivity(row.detail)) for row in view.rows]
    return lined_table(view, text, rows, columns)


def lined_table(
    view: RiskView,
    text: ExhibitText,
    rows: Sequence[AnyResult],
    columns: Sequence[Show],
    *,
    shared: Sequence[Show] = (),
    results: Sequence[AnyResult] | None = None,
    name: Callable[[AnyResult], str] = lambda row: row.label,
) -> Exhibit:
    """The `shared` columns are printed once for the models that agree on them."""
    models = len(set(map(view.model, rows))) > 1
    headers = [Column(show.header, spanner=show.spanner) for show in (*shared, *columns)]
    if models:
        headers.insert(len(shared), Column("Model", numeric=False))
    table = TableBuilder([Column("Group", numeric=False), *headers])
    above, before = "", None
    for row in _in_order(view, rows):
        heading, label = _place(view, row, name)
        if heading and heading != above:
            table.heading(above := heading)
        cells = [table.show(show, row) for show in (*shared, *columns)]
        start = heading, label, cells[: len(shared)]
        if start == before:
            cells[: len(shared)] = [""] * len(shared)
        if models:
            cells.insert(len(shared), view.model(row))
        table.row(label, cells, row.flags)
        before = start
    return table.finish(text, rows if results is None else results)


def _in_order(view: RiskView, rows: Sequence[AnyResult]) -> list[AnyResult]:
    """The rows that are shown, by period, variable and level."""
    variables = {grouping.name: i for i, grouping in enumerate(view.groupings)}
    levels = {level: i for i, level in enumerate(dict.fromkeys((row.subgroup, row.level) for row in rows))}
    return sorted(
        filter(view.shows, rows),
        key=lambda row: (span_of(row), variables.get(row.subgroup, -1), levels[row.subgroup, row.level]),
    )


def _place(view: RiskView, row: AnyResult, name: Callable[[AnyResult], str]) -> tuple[str, str]:
    """The heading that a line stands under, and its label."""
    if len(view.periods) == 1:
        return ("", EVERYONE) if row.pooled else (row.heading, name(row))
    if not view.groupings:
        return EVERYONE, view.period(row)
    return f"From {view.period(row)}", EVERYONE if row.pooled else f"{row.heading}: {name(row)}"


two_decimals, three_decimals = partial(fixed, decimals=2), partial(fixed, decimals=3)
_FITS = "O/E under 1 and intercept (log odds) under 0 are over-prediction; slope under 1, too extreme."
Measures = dict[str, tuple[str, Format]]


def _of_calibration(view: RiskView) -> Measures:
    """The measures of calibration in the large, and the slopes."""
    labels = {"oe": "O/E", "recal_intercept": "Intercept", "recal_slope": "Logistic slope"}
    if view.results.has_cox_slope:
        labels["cox_slope"] = "Cox slope"
    return {name: (label, two_decimals) for name, label in labels.items()}


def _fit_methods(view: RiskView) -> list[str]:
    return ["calibration-curves", "calibration-cox"] if view.results.has_cox_slope else ["calibration-curves"]


def _scores(view: RiskView) -> Measures:
    """Brier scores are as small as the risks, and have their digits."""
    return {
        "auc": ("AUC", three_decimals),
        "brier": ("Brier score", partial(fixed, decimals=len(view.points(0)))),
    }


def _columns(measures: Measures) -> list[Show]:
    return [
        show
        for name, (label, format) in measures.items()
        for show in with_interval(name, "Estimate", format, label)
    ]


def _controls(view: RiskView) -> str | None:
    return "A competing event counts as no event." if view.params.competing_codes else None


def performance(view: RiskView) -> Iterator[Exhibit]:
    """A column for each model in each period."""
    text = view.about(
        "performance",
        f"Performance in all subjects: {view.target}",
        _FITS,
        "ICI: mean calibration error. IPA: gain in Brier score over one risk for all.",
        _controls(view),
        view.certain,
        view.unweighted,
        grouped=False,
        notes=[spelled("O/E", "ICI", "AUC", "IPA")],
        methods=[*_fit_methods(view), "calibration-scores"],
    )
    found = [
        [row.with_statistics(view.results.fits(row.detail) | row.detail.scores()) for row in rows]
        for rows in view.evaluations
    ]
    measures = {
        "Calibration": _of_calibration(view) | {"ici": ("ICI (points)", view.points)},
        "Discrimination and accuracy": _scores(view) | {"ipa": ("IPA (%)", percent)},
    }
    hidden = [row for rows in found for row in rows if not view.shows(row)]
    for some in pages([rows for rows in found if view.shows(rows[0])], across(len(view.models))):
        pooled, columns = [view.printable(rows[0]) for rows in some], [Column("Measure", numeric=False)]
        for row in pooled:
            head = ", ".join(filter(None, [view.model(row) if view.several_models else "", view.period(row)]))
            columns += [Column("Estimate", spanner=head), Column("95% CI", spanner=head)]
        table = TableBuilder(columns)
        for label, name in (("Subjects", "n"), ("Events", "events")):
            table.row(label, [cell for row in pooled for cell in (table.show(Show(name, ""), row), "")])
        for kind, of_kind in measures.items():
            table.heading(kind)
            for name, (label, format) in of_kind.items():
                shows = with_interval(name, "", format, "")
                table.row(label, [table.show(show, row) for row in pooled for show in shows])
        yield table.finish(text, [row for rows in some for row in rows] + hidden)
        hidden = []


def across(count: int) -> int:
    """How many of some panels or columns stand side by side: three, but two and four make rows of two."""
    return 2 if count in (2, 4) else 3


def recalibration(view: RiskView) -> Exhibit:
    text = view.about(
        "recalibration",
        f"Ratio, intercept and slope by group: {view.target}",
        _FITS,
        view.certain,
        view.unweighted,
        notes=[f"{spelled('O/E')} It is unstable at risks near 0."],
        methods=_fit_methods(view),
    )
    rows = [row.with_statistics(view.results.fits(row.detail)) for row in view.rows]
    return lined_table(
        view, text, list(map(view.printable, rows)), _columns(_of_calibration(view)), results=rows
    )


def discrimination(view: RiskView) -> Exhibit:
    text = view.about(
        "discrimination",
        f"Scores by group: {view.target}",
        "The AUC is ranking, not calibration. Both scores depend on the group's mix of risks.",
        _controls(view),
        view.unweighted,
        notes=[spelled("AUC")],
        methods=["calibration-scores"],
    )
    rows = [replace(row, statistics=row.detail.scores()) for row in view.rows]
    return lined_table(view, text, list(map(view.printable, rows)), _columns(_scores(view)), results=rows)


def comparisons(view: RiskView) -> Iterator[Exhibit]:
    if not (rows := [row for rows in view.chosen(view.results.comparisons) for row in rows]):
        return
    labels = view.results.data.models
    first = listed(dict.fromkeys(labels[row.keys["reference"]] for row in rows), "or")
    later = listed(dict.fromkeys(map(view.model, rows)), "or")
    measures: Measures = {
        "auc_contrast": ("AUC", three_decimals),
        "brier_contrast": ("Brier score", partial(fixed, decimals=len(view.points(0)) + 1)),
        "contrast": ("Difference (points)", view.points),
    }
    text = view.about(
        "comparisons",
        f"Model against model: {view.target}",
        f"Each entry is {later} less the first model, {first}, on the subjects that both predict.",
        "Higher AUC and lower Brier score are better. Difference: observed − predicted risk. CIs are paired and unadjusted.",
        view.unweighted,
        notes=[spelled("AUC")],
        methods=["calibration-scores", "calibration-comparisons"],
    )
    lines, shared = list(map(view.printable, rows)), [Show("n", "Subjects")]
    yield lined_table(view, text, lines, _columns(measures), shared=shared, results=rows)


NET_BENEFIT = "Net benefit of treating from the threshold up: true positives − false positives × its odds, per 100 subjects."
TREAT_ALL = "Treat all"


def net_benefit(view: RiskView) -> Exhibit:
    lines, results, columns = [], [], []
    for line in view.rows:
        for found in view.results.net_benefits(line):
            results.append(found)
            line = line.beside(found, f"{found.keys['threshold']} ")
        lines.append(line)
    for threshold in sorted(set(view.params.thresholds)):
        spanner = f"Threshold {number_text(round(100 * threshold, 10))}%"
        columns.append(Show(f"{threshold} net_benefit_all", TREAT_ALL, view.points, spanner))
        columns.append(Show(f"{threshold} net_benefit", "By the model", view.points, spanner))
    text = view.about(
        "net-benefit",
        f"Net benefit: {view.target}",
        NET_BENEFIT,
        "Small differences may be chance.",
        view.unweighted,
        methods=["calibration-benefit"],
    )
    return lined_table(view, text, lines, columns, results=results)
