"""The chapter's part of the first page: each model's pooled results in fixed sentences, and then the table of findings."""

from collections.abc import Iterator
from dataclasses import replace

from pmxreport.chapters.calibration.captions import SIGN, RiskView, group_name
from pmxreport.chapters.calibration.results import LEFT_OUT, Risk, is_together
from pmxreport.chapters.calibration.tables import brier_format, three_decimals, two_decimals
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.exhibits.findings import differing, findings_table, quoted
from pmxreport.exhibits.table import Show, with_interval
from pmxreport.results.groups import AnyResult
from pmxreport.wording import counted, listed, sentences


def summary(view: RiskView, prespecified: str) -> list[Exhibit]:
    results, sections, whole = view.results, [], replace(view, together=True)
    said: list[tuple[str | None, str]] = []
    for model in view.models:
        pooled, joined = (
            [rows[0] for rows in each.evaluations if view.model(rows[0]) == model] for each in (view, whole)
        )
        name, found = f"“{model}”" if view.several_models else "The model", results.findings(model)
        said.append(
            (_pooled(whole, name, joined), "landmarks-together" if whole.averaging else "calibration")
        )
        said += [(differing("Its calibration", found), "findings"), (_scores(view, pooled), "performance")]
        sections.append((model if view.several_models else "", found))
    said += [(text, "comparisons") for text in _comparisons(view)]
    cautions = sentences(
        f"Evaluated: {view.predicted}.",
        view.selection,
        view.wald,
        None if results.same_subjects else "The models are evaluated on different subjects.",
        "Censoring is taken to be independent of the outcome."
        if results.censored and not results.informative
        else None,
        view.unweighted,
        "The observed risks here are weighted for that, but not the AUC." if results.informative else None,
        None if view.groupings else prespecified,
    )
    notes = [prespecified]
    if partial := [group_name(row) for row in whole.rows if LEFT_OUT in sentences(*row.flags)]:
        notes.append(f"Not estimable at every landmark: {listed(dict.fromkeys(partial), most=6)}.")
    title = f"Findings on the {view.target}"
    text = view.text(
        "findings", title, SIGN, whole.averaging, notes=notes, methods=[*view.basis, *whole.methods]
    )
    columns = [Show("subjects", "Subjects"), Show("events", "Events")]
    columns += with_interval(results.rule.estimate, "Difference", view.percent, "")

    def label(row: AnyResult) -> str:
        return f"{row.label}, {whole.period(row)}" if whole.period(row) else row.label

    return findings([*said, (cautions, "")], findings_table(text, sections, results.rule, columns, label))


def _worst(view: RiskView, row: AnyResult) -> str:
    """The words that say which of several periods a number is from."""
    return f" at worst, from {view.period(row)}" if view.period(row) else ""


def _pooled(view: RiskView, name: str, pooled: list[Risk]) -> str:
    rule, rows = view.results.rule, [view.results.supported(row) for row in pooled]
    row = rule.furthest(rows)
    if not row.has(rule.estimate):
        return f"{name} cannot be evaluated: the observed {view.target} is not estimable."
    predicted = row.number("predicted")
    observed = round(predicted + row.number(rule.estimate), 12)
    sides = [rule.direction(each) for each in rows]
    shown = [
        f"{side} in {sides.count(side)} of {len(rows)} periods" if rows[1:] else side
        for side in dict.fromkeys(filter(None, sides))
    ]
    verdict = None if rule.limits else "That is inconclusive: a bias within the interval is not ruled out."
    if shown:
        verdict = f"The risk is {listed(shown)}."
    # With several periods, the limits must hold in each.
    judged = min([row, *rows], key=lambda each: (not rule.is_beyond(each), rule.is_within(each)))
    against = rule.against_limits(row)
    if judged is not row:
        against = rule.against_limits(judged, f"The difference from {view.period(judged)}")
    apart = None
    if is_together(row):
        alone = [
            group.estimate(view.results.informative).risk - group.risk.mean() for group in row.detail.used
        ]
        apart = (
            f"The risks are means over {counted(len(alone), 'landmark')}, whose differences run from "
            f"{view.percent(min(alone))} to {view.percent(max(alone))}; the counts are of all together."
        )
    return sentences(
        f"{name} predicts the {view.target}. Over all subjects, observed less predicted risk is "
        f"{quoted(row, rule.estimate, view.percent, '{} percentage points'.format)}{_worst(view, row)}: "
        f"{view.risk(observed)}% observed against {view.risk(predicted)}% predicted, "
        f"in {counted(row.number('subjects'), 'subject')} with {counted(row.number('events'), 'event')}.",
        *row.flags,
        verdict,
        against,
        apart,
    )


def _scores(view: RiskView, pooled: list[Risk]) -> str | None:
    """A mean difference near zero can hide risks that are too high at one end and too low at the other."""
    if not view.params.shows("performance"):
        return None
    rows = [
        view.printable(row.with_statistics(row.detail.recalibration.statistics | row.detail.scores()))
        for row in pooled
    ]
    said = []
    if sloped := [row for row in rows if row.has("recal_slope")]:
        row = max(sloped, key=lambda row: abs(row.number("recal_slope") - 1))
        slope = quoted(row, "recal_slope", two_decimals) + _worst(view, row)
        reading = _slope_in_words(row.number("recal_slope_lower"), row.number("recal_slope_upper"))
        said.append(f"Its calibration slope is {slope}. {reading}.")
    elif view.results.fits_are_biased:
        said.append("No calibration slope is given, as censoring would bias it.")
    if ranked := [row for row in rows if row.has("auc")]:
        row = min(ranked, key=lambda row: row.number("auc"))
        said.append(f"Its AUC is {quoted(row, 'auc', three_decimals)}{_worst(view, row)}; 0.5 is chance.")
    return sentences(*said)


def _slope_in_words(lower: float, upper: float) -> str:
    if upper < 0:
        return "The predictions run against the outcome: check whether they are risk or survival"
    if upper < 1:
        return "That is below the ideal of 1, so the predicted risks are too extreme"
    if lower > 1:
        return "That is above the ideal of 1, so the predicted risks vary too little"
    return "Against the ideal of 1, that is inconclusive"


def _comparisons(view: RiskView) -> Iterator[str]:
    """Two models in one period are set against each other here, and more only in their table."""
    if (
        view.params.shows("comparisons")
        and len(view.results.comparisons) == 1
        and not view.results.informative
    ):
        row = view.printable(view.results.comparisons[0][0])
        yield (
            f"In the same subjects, “{view.model(row)}” less “{view.results.data.models[row.keys['reference']]}” is "
            f"{quoted(row, 'auc_contrast', three_decimals)} in the AUC, where more is better, and "
            f"{quoted(row, 'brier_contrast', brier_format(view))} in the Brier score, where less is better."
        )
