"""The one rule of the findings: a variable differs, is within the user's limits, or is inconclusive."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pmxreport.data.groups import ALL
from pmxreport.glossary import METRIC_LABELS
from pmxreport.params.acceptable import Acceptable
from pmxreport.results.groups import AnyResult, GroupResult
from pmxreport.stats.multiplicity import with_holm
from pmxreport.stats.ranks import COMPARISON, FEWEST_TESTED
from pmxreport.stats.values import NotEstimable, Statistics, missing
from pmxreport.wording import listed

SIGNIFICANT = 0.05
_SAME = NotEstimable("two levels are one comparison")
Finding = GroupResult[list[AnyResult]]
"""One variable's `differs`, `within_limits` and the `span` of its intervals. Its detail is its levels."""


def with_comparisons(levels: Sequence[AnyResult], compare: Callable[[int], Statistics]) -> list[AnyResult]:
    """Those of a variable's levels that have records, each with its comparison with all other records.

    `compare` gets a level's position. Two levels are one comparison, which goes with the first.
    """
    filled = [i for i, row in enumerate(levels) if row["n"]]
    if len(filled) == 2:
        found = [compare(filled[0]), missing(_SAME.reason, *COMPARISON)]
    else:
        found = [compare(i) for i in filled]
    return [levels[i].with_statistics(comparison) for i, comparison in zip(filled, found, strict=True)]


def is_small(level: AnyResult) -> bool:
    """Whether a level has too few subjects to be tested. Without a count of subjects, each record is one."""
    return level.number("subjects" if level.has("subjects") else "n") < FEWEST_TESTED


@dataclass(frozen=True)
class Rule:
    """What a chapter's findings are about."""

    estimate: str
    """The statistic of each level that is shown, with its interval."""
    excess: Callable[[float], float]
    """How far a value of it is from a perfect prediction: above 0 for over-prediction."""
    limits: Mapping[str, Acceptable] = field(default_factory=dict)
    is_large: Callable[[AnyResult], bool] = lambda level: True
    """Whether a significant comparison counts."""
    limits_in_words: str = ""
    """For limits that are printed in another unit than that of the statistic."""
    contrast_sign: int = -1
    """That of a comparison whose level is over-predicted relative to the others."""

    def findings(self, variables: Sequence[Sequence[AnyResult]]) -> list[Finding]:
        """A finding for each variable, from its levels `with_comparisons`. Holm's family is all of those."""
        adjusted = iter(with_holm([level.statistics for levels in variables for level in levels]))
        families = [[level.with_statistics(next(adjusted)) for level in levels] for levels in variables]
        return [self._finding(levels) for levels in families if levels]

    def _finding(self, levels: list[AnyResult]) -> Finding:
        differs = any(map(self.differs, levels))
        within = not differs and all(map(self.is_within, levels))
        statistics: Statistics = {"differs": 1 if differs else 0, "within_limits": 1 if within else 0}
        if bounded := [level for level in levels if level.has(f"{self.estimate}_lower")]:
            statistics["span_lower"] = min(level.number(f"{self.estimate}_lower") for level in bounded)
            statistics["span_upper"] = max(level.number(f"{self.estimate}_upper") for level in bounded)
        else:
            statistics |= missing("no level has an interval", "span_lower", "span_upper")
        whole = levels[0].with_keys(level=ALL, landmark=None, horizon=None)
        return replace(whole, statistics=statistics, flags=(), detail=levels)

    def differs(self, level: AnyResult) -> bool:
        return level.number("p_holm") < SIGNIFICANT and self.is_large(level)

    def is_within(self, row: AnyResult) -> bool:
        """Whether there are limits, and the interval of each metric that has some lies inside them."""
        return bool(self.limits) and all(
            ends.holds(row.number(f"{name}_lower"), row.number(f"{name}_upper"))
            for name, ends in self.limits.items()
        )

    def is_beyond(self, row: AnyResult) -> bool:
        return any(row.has(name) and not ends.holds(row.number(name)) for name, ends in self.limits.items())

    @property
    def stated(self) -> str:
        """The limits in words."""
        headers = {name: label.header for name, label in METRIC_LABELS.items()}
        return self.limits_in_words or listed(
            f"{headers.get(name, name)} {ends}" for name, ends in self.limits.items()
        )

    def against_limits(self, row: AnyResult, subject: str = "That") -> str | None:
        """A sentence on a pooled row, if there are limits."""
        if not self.limits:
            return None
        if self.is_beyond(row):
            return f"{subject} is beyond the stated limits, {self.stated}."
        word = "within" if self.is_within(row) else "inconclusive against"
        return f"{subject} is {word} the stated limits, {self.stated}."

    def furthest(self, rows: Sequence[AnyResult]) -> AnyResult:
        """The row whose estimate is furthest off. One that is too small to be tested is the last resort."""
        estimated = [row for row in rows if row.has(self.estimate)]
        candidates = [row for row in estimated if not is_small(row)] or estimated
        return max(candidates, key=lambda row: abs(self.excess(row.number(self.estimate))), default=rows[0])

    def shown(self, finding: Finding) -> tuple[AnyResult, str | None]:
        """The level that stands for a variable. Where that differs, it is a level that does, with its direction."""
        levels, contrasts = finding.detail, {}
        for i, level in enumerate(levels):
            if self.differs(level):
                contrasts[level] = level.number("contrast")
            elif level["p"] == _SAME and levels[i - 1] in contrasts:
                contrasts[level] = -contrasts[levels[i - 1]]
        if not contrasts:
            return self.furthest(levels), None
        level = self.furthest(list(contrasts))
        return level, "over-predicted" if self.contrast_sign * contrasts[level] > 0 else "under-predicted"

    def direction(self, row: AnyResult) -> str | None:
        """Which way a row is off, if its whole interval says so."""
        ends = [self.excess(row.number(f"{self.estimate}_{end}")) for end in ("lower", "upper")]
        if all(end > 0 for end in ends):
            return "over-predicted"
        return "under-predicted" if all(end < 0 for end in ends) else None
