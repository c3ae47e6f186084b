"""The chapter's part of the first page: each model's pooled results in fixed sentences, and then the table of findings."""

from collections import Counter
from dataclasses import replace

from pmxreport.chapters.calibration.captions import SIGN, RiskView, group_name
from pmxreport.chapters.calibration.results import LEFT_OUT, is_together
from pmxreport.chapters.calibration.tables import three_decimals, two_decimals
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.exhibits.findings import differing, findings_table, quoted
from pmxreport.exhibits.table import Show, with_interval
from pmxreport.results.groups import AnyResult
from pmxreport.wording import counted, listed, sentences


def summary(view: RiskView, prespecified: str) -> list[Exhibit]:
    results, whole = view.results, replace(view, together=True)
    sections = [(model, results.findings(model)) for model in view.models]
    said: list[tuple[str | None, str]] = []
    for model, found in sections:
        said.append((_difference(whole, model), "landmarks-together" if whole.averaging else "calibration"))
        said.append((differing("Its calibration", found), "findings"))
        if view.params.shows("performance"):
            said.append((_scores(view, model), "performance"))
    cautions = [f"Evaluated: {view.predicted}.", view.selection, view.wald]
    if not results.same_subjects:
        cautions.append("The models are evaluated on different subjects.")
    if results.informative:
        cautions += [view.unweighted, "The observed risks here are weighted for that, but not the AUC."]
    elif results.censored:
        cautions.append("Censoring is taken to be independent of the outcome.")
    said.append((sentences(*cautions, None if view.groupings else prespecified), ""))

    notes, methods = [prespecified], [*view.basis, *whole.methods]
    if partial := [group_name(row) for row in whole.rows if LEFT_OUT in sentences(*row.flags)]:
        notes.append(f"Not estimable at every landmark: {listed(dict.fromkeys(partial), most=6)}.")
    caption = SIGN, whole.averaging, view.guarded
    text = view.text("findings", f"Findings on the {view.target}", *caption, notes=notes, methods=methods)
    columns = [Show("subjects", "Subjects"), Show("events", "Events")]
    columns += with_interval(results.rule.estimate, "Difference", view.points, "")
    if not view.several_models:
        sections = [("", found)]

    def label(row: AnyResult) -> str:
        return ", ".join(filter(None, [row.label, whole.period(row)]))

    return findings(said, findings_table(text, sections, results.rule, columns, label))


def _pooled(view: RiskView, model: str) -> list[AnyResult]:
    return [rows[0] for rows in view.evaluations if view.model(rows[0]) == model]


def _worst(view: RiskView, row: AnyResult) -> str:
    """The words that say which of several periods a number is from."""
    if not view.period(row):
        return ""
    return f" from {view.period(row)}, the worst of {len(view.periods)} periods"


def _difference(view: RiskView, model: str) -> str:
    rule, name = view.results.rule, f"“{model}”" if view.several_models else "The model"
    rows = list(map(view.results.supported, _pooled(view, model)))
    row = rule.furthest(rows)
    if not row.has(rule.estimate):
        return f"{name} cannot be evaluated: the observed {view.target} is not estimable."
    predicted = row.number("predicted")
    observed = round(predicted + row.number(rule.estimate), 12)
    said = [
        f"{name} is assessed on the {view.target}. Over all subjects, observed minus predicted risk is "
        f"{quoted(row, rule.estimate, view.points, '{} percentage points'.format)}{_worst(view, row)}: "
        f"{view.risk_format(observed)}% observed against {view.risk_format(predicted)}% predicted, "
        f"in {counted(row.number('subjects'), 'subject')} with {counted(row.number('events'), 'event')}.",
        *row.flags,
    ]
    directions = Counter(filter(None, map(rule.direction, rows)))
    for direction, n in directions.items():
        said.append(
            f"The risk is {direction} in {n} of {len(rows)} periods."
            if rows[1:]
            else f"The risk is {direction}."
        )
    if not (directions or rule.limits):
        said.append("That is inconclusive: a bias within the interval is not ruled out.")
    # With several periods, the limits must hold in each.
    judged = min([row, *rows], key=lambda each: (not rule.is_beyond(each), rule.is_within(each)))
    subject = "That" if judged is row else f"The difference from {view.period(judged)}"
    return sentences(*said, rule.against_limits(judged, subject), _averaged(view, row))


def _averaged(view: RiskView, row: AnyResult) -> str | None:
    """Biases of opposite sign cancel in a mean over landmarks."""
    if not is_together(row):
        return None
    alone = [each.estimate(view.results.informative).risk - each.predicted.mean() for each in row.detail.used]
    return (
        f"The risks are means over {counted(len(alone), 'landmark')}, whose differences run from "
        f"{view.points(min(alone))} to {view.points(max(alone))}."
    )


def _meaning_of_slope(row: AnyResult) -> str | None:
    if row.number("recal_slope_upper") < 0:
        return "The predictions run against the outcome: check whether they are risk or survival."
    if row.number("recal_slope_upper") < 1:
        return "So the predictions are too extreme."
    return "So the predictions vary too little." if row.number("recal_slope_lower") > 1 else None


def _scores(view: RiskView, model: str) -> str:
    """A mean difference near zero can hide risks that are too high at one end and too low at the other."""
    rows = [
        view.printable(row.with_statistics(row.detail.recalibration.statistics | row.detail.scores()))
        for row in _pooled(view, model)
    ]
    said = []
    if sloped := [row for row in rows if row.has("recal_slope")]:
        row = max(sloped, key=lambda row: abs(row.number("recal_slope") - 1))
        slope = quoted(row, "recal_slope", two_decimals) + _worst(view, row)
        said += [f"Its calibration slope is {slope}, where 1 is ideal.", _meaning_of_slope(row)]
    elif view.results.fits_are_biased:
        said.append("No calibration slope is given, as censoring would bias it.")
    if ranked := [row for row in rows if row.has("auc")]:
        row = min(ranked, key=lambda row: row.number("auc"))
        said.append(
            f"Its AUC is {quoted(row, 'auc', three_decimals)}{_worst(view, row)}, where 0.5 is chance."
        )
    return sentences(*said)
