"""The table of a chapter's findings, which stands on the report's first page, and numbers as sentences quote them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pmxreport.document.blocks import Column
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.table import Format, Show, TableBuilder, limits, printed
from pmxreport.exhibits.view import ExhibitText
from pmxreport.results.findings import Finding, Rule, is_small
from pmxreport.results.groups import AnyResult
from pmxreport.stats.ranks import FEWEST_TESTED
from pmxreport.wording import in_sentence, listed, sentences

RULE = (
    "Each row gives one level's own estimate. A variable differs if a level differs from its other levels (p < 0.05 "
    "after Holm's adjustment). Inconclusive is no all-clear: a level may be off by any amount in the range of CIs."
)


def quoted(row: AnyResult, name: str, format: Format, with_unit: Callable[[str], str] = str) -> str:
    """An estimate inside a sentence, with its interval if it has one."""
    if not row.has(name):
        return "not estimable"
    interval = printed(row, format, *limits(name))
    estimate = with_unit(format(row.number(name)))
    return f"{estimate} (95% CI {interval})" if isinstance(interval, str) else estimate


def differing(subject: str, findings: Sequence[Finding]) -> str | None:
    """A sentence that names the variables that differ, if any do."""
    names = [in_sentence(finding.heading) for finding in findings if finding["differs"]]
    return f"{subject} differs by {listed(names, most=6)}." if names else None


def findings_table(
    text: ExhibitText,
    sections: Sequence[tuple[str, Sequence[Finding]]],
    rule: Rule,
    columns: Sequence[Show],
    label: Callable[[AnyResult], str] = lambda level: level.label,
) -> Iterator[Exhibit]:
    """A row for each variable, under its section's heading if that has one. There is no table without a variable.

    The `columns` are those of the level that is furthest off, and end with the interval of the rule's estimate.
    """
    span = Show(limits("span"), "Range of all levels' CIs", columns[-1].format)
    table = TableBuilder(
        [Column("Variable: level furthest off", False), *columns, span, Column("Finding", False)]
    )
    results = []
    for heading, findings in sections:
        if heading and findings:
            table.heading(heading)
        for finding in findings:
            level, direction = rule.shown(finding)
            cells = [table.show(column, level) for column in columns]
            cells += [table.show(span, finding), _word(finding)]
            name = f"{finding.heading}: {label(level)}"
            if direction:
                name += f", {direction} relative to the rest"
            table.row(name, cells, [*level.flags, *_notes(rule, finding, level, label)])
            results += [*finding.detail, finding]
    if results:
        within = f"Within the limits: all those intervals lie inside {rule.stated}." if rule.limits else None
        caption = sentences(text.caption, RULE, within)
        yield table.finish(replace(text, caption=caption, methods=[*text.methods, "findings"]), results)


def _word(finding: Finding) -> str:
    if finding["differs"]:
        return "Differs"
    return "Within the limits" if finding["within_limits"] else "Inconclusive"


def _notes(
    rule: Rule, finding: Finding, level: AnyResult, label: Callable[[AnyResult], str]
) -> Iterator[str]:
    if small := [label(row) for row in finding.detail if is_small(row)]:
        yield f"Not tested, with fewer than {FEWEST_TESTED} subjects: {listed(small, most=6)}."
    unbounded = [
        label(row) for row in finding.detail if not (is_small(row) or row.has(f"{rule.estimate}_lower"))
    ]
    if unbounded and finding.has("span_lower"):
        yield f"Not in the range, for want of an interval: {listed(unbounded, most=6)}."
    if rule.is_beyond(level):
        yield "This level has an estimate beyond the stated limits."
