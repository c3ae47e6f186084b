"""The chapter's part of the first page: the pooled checks in fixed sentences, and then the table of findings."""

from pmxreport.chapters.predictive_check.params import PredictiveCheck
from pmxreport.chapters.predictive_check.results import NPDE_RULE, CheckResults, outside
from pmxreport.chapters.predictive_check.tables import CheckView, VisualView, endpoints, two_decimals, visuals
from pmxreport.document.layout import slug
from pmxreport.document.numbers import count, fixed
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.exhibits.findings import differing, findings_table, quoted
from pmxreport.exhibits.table import Show, with_interval
from pmxreport.exhibits.view import View
from pmxreport.glossary import spelled
from pmxreport.stats.quantiles import share_outside
from pmxreport.wording import counted, in_sentence, listed, sentences

_COLUMNS = [
    Show("subjects", "Subjects"),
    Show("n", "Records"),
    *with_interval("mean", "Mean NPDE", two_decimals, ""),
]
_SIGN = "The model implies a mean NPDE of 0, and a negative one is over-prediction."


def summary(results: CheckResults, chapter: View[PredictiveCheck], prespecified: str) -> list[Exhibit]:
    said: list[tuple[str | None, str]] = [(caution, "ledger") for caution in results.simulations.cautions]
    for visual in visuals(results, chapter):
        if chapter.params.shows("vpc") and visual.visual.binned.any():
            said.append((_visual(visual), slug("vpc", visual.endpoint.value, visual.visual.keys.name)))
    tables: list[Exhibit] = []
    for view in endpoints(results, chapter):
        said.append((_npde(view), slug("npde", view.endpoint.value)))
        said.append((differing("Their mean", view.check.findings), slug("findings", view.endpoint.value)))
        notes = [spelled("NPDE", "CI"), prespecified]
        if untested := listed(
            in_sentence(each.heading) for each in view.groupings if view.on_observation(each)
        ):
            notes.append(f"Groups by {untested} depend on the observation, and are not tested.")
        text = view.text(
            "findings", f"Findings on the NPDE{view.of_observed}", _SIGN, notes=notes, methods=["npde"]
        )
        tables += findings_table(text, [("", view.check.findings)], NPDE_RULE, _COLUMNS)
    return findings(said, tables)


def _visual(view: VisualView) -> str:
    visual, replicates = view.visual, len(view.check.sample.simulated)
    beyond, known = outside(visual.pooled.detail, *visual.names)
    sentence = (
        f"In the {view.kind} of {view.observed}{view.suffix}{view.distinction}, the 95% range of {count(replicates)} "
        f"simulations misses {beyond} of {counted(known, 'observed percentile')}, where chance gives "
        f"{fixed(known * share_outside(replicates), 1)}."
    )
    if not visual.has_limit:
        return sentence
    beyond, known = outside(visual.pooled.detail, "blq")
    return f"{sentence} It misses the share below the limit in {beyond} of {counted(known, 'bin')}."


def _npde(view: CheckView) -> str:
    row = view.check.npde_rows[0]
    return sentences(
        f"The mean of the NPDE{view.suffix} is {quoted(row, 'mean', two_decimals)} and their variance is "
        f"{quoted(row, 'variance', two_decimals)}, where the model implies 0 and 1.",
        view.few_replicates("NPDE") if view.few_replicates() else None,
        "Records below the limit are left out, which raises the mean." if view.endpoint.blq.any() else None,
    )
