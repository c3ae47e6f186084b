"""The chapter's findings in a few sentences. Only an interval makes a finding, and none shows agreement."""

from collections.abc import Callable, Iterator, Sequence

from pmxreport.chapters.calibration.captions import RiskView
from pmxreport.chapters.calibration.phrases import (
    amount,
    by_side,
    during,
    estimate,
    estimated,
    first_few,
    gathered,
    largest,
    model_names,
    room,
    side,
    where,
)
from pmxreport.chapters.calibration.results import REST, Risk, has_many_levels
from pmxreport.chapters.calibration.tables import brier_format, printable, three_decimals, two_decimals
from pmxreport.document.numbers import p_value
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.exhibits.table import Format, limits
from pmxreport.results.groups import AnyResult, levels_of
from pmxreport.stats.calibration import DIFFERENCE, Difference
from pmxreport.stats.recalibration import FEW_EVENTS
from pmxreport.stats.values import NotEstimable, missing
from pmxreport.wording import capitalised, counted, in_sentence, listed, sentences

MOST_NAMED = 2
POINTS = " percentage points"
_DIRECTIONS = {-1: "over-predicted", 1: "under-predicted"}


def summary(view: RiskView, prespecification: str) -> Exhibit:
    rows = [_supported(view, row) for rows in view.evaluations for row in rows]
    rows = [row for row in rows if not (row.grouping and has_many_levels(row.grouping))]
    pooled, levels = [row for row in rows if row.pooled], estimated(row for row in rows if not row.pooled)
    wald = "The intervals are Wald's, which are too narrow where events are few."
    opening = sentences(
        prespecification, view.validation, view.selection, wald * (view.params.interval == "wald")
    )
    topics = [
        ([opening], ""),
        (_censoring(view), "calibration"),
        (_pooled(view, estimated(pooled)), "calibration"),
        (_slopes(view, pooled), "performance"),
        (_subgroups(view, levels), "forest"),
        (_contrasts(view), "contrasts"),
        (_many_levels(view), "between-levels"),
        (_discrimination(view, pooled), "performance"),
        (_comparisons(view), "comparisons"),
        (_unknown(view, rows), "calibration"),
    ]
    shown = {name: view.params.shows(name.replace("between-levels", "contrasts")) for _, name in topics}
    said = [(text, name * shown[name]) for texts, name in topics for text in texts]
    # Where the subgroups' own biases are found, their contrasts only repeat that.
    return findings(said, further=["contrasts"] if any(map(side, levels)) else [])


def _supported(view: RiskView, row: Risk) -> Risk:
    """The group with the difference that findings may rest on."""
    if not view.results.informative:
        return row
    found = row.detail.guarded
    return row.with_statistics(
        found.statistics() if isinstance(found, Difference) else missing(found.reason, *DIFFERENCE)
    )


def _split(
    view: RiskView, rows: Sequence[AnyResult], shows: Callable[[AnyResult], object]
) -> tuple[list[list[AnyResult]], list[AnyResult]]:
    """The results of each model in which something shows, and those of all the others, which share a sentence."""
    models = gathered(rows, view.model)
    return [own for own in models if any(map(shows, own))], [
        row for own in models if not any(map(shows, own)) for row in own
    ]


def _censoring(view: RiskView) -> Iterator[str]:
    if view.results.informative:
        yield (
            f"Censoring depends on {view.censored_by}, enough to bias the {view.estimator} estimate of the observed "
            "risk. The findings on calibration therefore rest on estimates that are weighted for it."
        )


def _pooled(view: RiskView, rows: list[Risk]) -> Iterator[str]:
    risk = f"risk of {view.params.outcome or 'the event'}"
    biased, others = _split(view, rows, side)
    for own in biased:
        found = (
            f"{_DIRECTIONS[sign]} the {risk}{during(view, some)} {amount(some, 'difference', view.percent, POINTS)}"
            for sign, some in by_side(own).items()
        )
        yield f"In all subjects together, {model_names(view, own)[0]} {', and '.join(found)}."
    if not others:
        return
    if len(others) == 1:
        predicted, difference = others[0].number("predicted"), others[0].number("difference")
        numbers = f"a {view.risk(predicted)}% {risk}{during(view, others)}"
        numbers += f", and {view.risk(round(predicted + difference, 12))}% was observed"
    else:
        gap = view.percent(abs(largest(others).number("difference")))
        numbers = f"the observed {risk} to within {gap}{POINTS}{during(view, others)}"
    yield (
        f"In all subjects together, {listed(model_names(view, others))} predicted {numbers}. "
        f"The mean risk shows no bias, but one of up to {view.percent(room(others))}"
        f"{POINTS if len(others) == 1 else ' points'} is not ruled out."
    )


def _slopes(view: RiskView, pooled: list[Risk]) -> Iterator[str]:
    """A mean difference near zero can hide risks that are too high at one end and too low at the other.

    Only the Cox slope allows for censoring that depends on the prediction, and only on that model's own.
    """
    params, weighted = view.params, view.results.informative
    if not (params.shows("performance") or params.shows("recalibration")):
        return
    if weighted and (params.competing_codes or params.censoring_covariates or view.several_models):
        return
    slope, words = ("cox_slope", "Cox slope") if weighted else ("recal_slope", "calibration slope")

    def meaning(row: AnyResult) -> str:
        if row.number(f"{slope}_upper") < 0:
            return "ran against the outcome (check whether they are risk or survival)"
        return "were too extreme" if side(row, slope, 1) < 0 else "varied too little"

    def clause(what: str, some: list[Risk], name: str, called: str, ideal: float) -> str:
        size = estimate(largest(some, name, ideal), name, two_decimals)
        end = ("as low as", "as high as")[side(some[0], name, ideal) > 0] if len(some) > 1 else "of"
        return f"{what}{during(view, some)}, with {called} {end} {size}."

    for own in gathered((row.with_statistics(view.results.slopes(row.detail)) for row in pooled), view.model):
        subject = f"the predictions of {model_names(view, own)[0]}"
        said = [
            clause(f"{capitalised(subject)} {meaning(some[0])}", some, slope, f"a {words}", 1)
            for some in gathered((row for row in own if side(row, slope, 1)), meaning)
        ]
        for sign, some in () if weighted else by_side(own, "recal_intercept").items():
            disagrees = any(side(row) != sign for row in some)
            if said or disagrees:  # else it only repeats the mean difference
                what = f"{'they' if said else subject} were too {'low' if sign > 0 else 'high'}"
                what = capitalised("although the mean difference does not show it, " * disagrees + what)
                said.append(clause(what, some, "recal_intercept", "a calibration intercept", 0))
        yield sentences(*said)


def _subgroups(view: RiskView, levels: list[Risk]) -> Iterator[str]:
    biased, others = _split(view, levels, side)
    for own in biased:
        said: list[str] = []
        for sign, found in by_side(own).items():
            groups = gathered(found)
            groups.sort(
                key=lambda rows: (all(row.flags for row in rows), -abs(largest(rows).number("difference")))
            )
            named = [
                f"{where(rows[0])}{during(view, rows)}, "
                + amount(rows, "difference", view.percent, " points" if said or i else POINTS)
                for i, rows in enumerate(groups)
            ]
            subject = "It" if said else capitalised(model_names(view, own)[0])
            said.append(
                f"{subject} {_DIRECTIONS[sign]} the risk {', and '.join(first_few(named, MOST_NAMED, 'subgroup'))}."
            )
        yield sentences(*said, f"The {len(own):,} intervals of subgroups are not adjusted for their number.")
    if others:
        models = listed(model_names(view, others), "or")
        yield f"No subgroup shows a bias of {models}, {_not_ruled_out(view, others, 'difference')}."


def _not_ruled_out(view: RiskView, rows: list[AnyResult], name: str) -> str:
    most = room([row for row in rows if not row.flags] or rows, name)
    more = ", or more in sparse groups" * (most < room(rows, name))
    return f"but one of up to {view.percent(most)}{POINTS} is not ruled out{more}"


def _contrasts(view: RiskView) -> Iterator[str]:
    contrast, p = view.supported("contrast"), view.supported("p_holm")
    rows = estimated(levels_of(view.results.contrasts, *view.groupings), contrast)
    differing, others = _split(view, rows, lambda row: row.number(p) < 0.05)
    for own in differing:
        pairs = gathered(row for row in own if row.number(p) < 0.05)
        named = []
        for some in sorted(pairs, key=lambda some: min(row.number(p) for row in some)):
            row = largest(some, contrast)
            size, shown = view.percent(abs(row.number(contrast))), p_value(row.number(p))
            named.append(
                f"by {in_sentence(row.heading)} between {row.label} and {row.reference_label.replace(REST, REST.lower())}"
                f"{during(view, some)}, by {'up to ' * (len(some) > 1)}{size}{POINTS} "
                f"with p {shown if '<' in shown else f'= {shown}'}"
            )
        yield (
            f"After Holm's adjustment for {counted(len(own), 'comparison')}, the calibration of "
            f"{model_names(view, own)[0]} differed {', and '.join(first_few(named, MOST_NAMED, 'comparison'))}."
        )
    if others:
        yield (
            f"After Holm's adjustment, the calibration of {listed(model_names(view, others))} shows no difference "
            f"between subgroups, {_not_ruled_out(view, others, contrast)}."
        )


def _many_levels(view: RiskView) -> Iterator[str]:
    sd, new = view.supported("between_sd"), view.supported("new_level")
    found = estimated((row for row in view.results.heterogeneity if sd in row.statistics), sd)
    for rows in gathered(found, lambda row: (view.model(row), row.subgroup)):
        row = largest(rows, sd)
        lower, upper = (view.percent(row.number(end)) for end in limits(new))
        yield (
            f"Across {row[view.supported('between_levels')]} levels of {in_sentence(row.heading)}, observed minus "
            f"predicted risk varied{f' for {model_names(view, rows)[0]}' * view.several_models} with an SD of "
            f"{estimate(row, sd, view.percent, POINTS)}{during(view, [row])}{', where it varied most' * (len(rows) > 1)}. "
            f"In a new level it is expected between {lower} and {upper} points."
        )


def _discrimination(view: RiskView, pooled: list[Risk]) -> Iterator[str]:
    if not (view.params.shows("performance") or view.params.shows("discrimination")):
        return
    named = []
    scored = (printable(row.with_statistics(row.detail.scores())) for row in pooled)
    for rows in gathered(estimated(scored, "auc"), view.model):
        values = sorted(row.number("auc") for row in rows)
        size = f"between {three_decimals(values[0])} and {three_decimals(values[-1])}"
        size = size if len(rows) > 1 else estimate(rows[0], "auc", three_decimals)
        named.append(size + f" for {model_names(view, rows)[0]}" * view.several_models + during(view, rows))
    if named:
        yield sentences(
            f"The AUC, which measures ranking and not calibration, was {listed(named)}.",
            "It is not weighted for the censoring, and may be biased by it." * view.results.informative,
        )


def _comparisons(view: RiskView) -> Iterator[str]:
    if not (view.params.shows("comparisons") and view.results.comparisons):
        return
    if view.results.informative:
        yield "No finding is drawn from the contrasts between models, which are not weighted for the censoring."
        return
    labels = view.results.data.models
    scores: dict[str, tuple[str, int, Format]] = {
        "auc": ("AUC", 1, three_decimals),
        "brier": ("Brier score", -1, brier_format(view)),
    }
    pooled = (printable(rows[0]) for rows in view.results.comparisons)
    for rows in gathered(pooled, lambda row: (view.model(row), labels[row.keys["reference"]])):
        clauses = []
        for score, (words, better, format) in scores.items():
            known = estimated(rows, name := f"{score}_contrast")
            clauses += [
                f"a {'better' if sign == better else 'worse'} {words}{during(view, some)}, "
                f"{'higher' if sign > 0 else 'lower'} {amount(some, name, format)}"
                for sign, some in by_side(known, name).items()
            ]
            if known and not by_side(known, name):
                clauses.append(
                    f"no clear difference in {words}, though {format(room(known, name))} is not ruled out"
                )
        if clauses:
            first = labels[rows[0].keys["reference"]]
            yield f"Against “{first}” in the same subjects, “{view.model(rows[0])}” had {', and '.join(clauses)}."


def _unknown(view: RiskView, rows: list[Risk]) -> Iterator[str]:
    def places(found: list[Risk]) -> str:
        groups = gathered(found)
        always = all(len(set(map(view.period, some))) == len(view.periods) for some in groups)
        named = listed(first_few([where(some[0]) for some in groups], 4, "subgroup"))
        return named + ", in one period or more" * (not always)

    said = []
    if sparse := [row for row in estimated(rows) if row.flags and not side(row)]:
        said.append(
            f"With fewer than {FEW_EVENTS} events or subjects left at risk, "
            f"data are too sparse for a finding {places(sparse)}."
        )
    if lacking := {
        row: why.reason for row in rows if isinstance(why := row["difference_lower"], NotEstimable)
    }:
        said.append(
            f"No interval can be estimated {places([*lacking])}: {listed(dict.fromkeys(lacking.values()), 'or', most=2)}."
        )
    yield sentences(
        *said, "The models are evaluated on different subjects." * (not view.results.same_subjects)
    )
