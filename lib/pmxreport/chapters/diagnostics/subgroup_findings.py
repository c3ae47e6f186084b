"""The findings on subgroups: where errors differ, and how large a difference is not ruled out elsewhere."""

import math
from collections.abc import Iterator, Sequence

from pmxreport.chapters.diagnostics.phrases import MOST_TOLD, Finding, Phrases, is_fold, meaning_of
from pmxreport.chapters.diagnostics.tables import compared_metrics
from pmxreport.exhibits.table import limits
from pmxreport.glossary import METRIC_LABELS, UNBIASED
from pmxreport.results.errors import FEW_SUBJECTS, ErrorDifference, has_few, has_many_blq
from pmxreport.results.groups import AnyResult, by_variable, levels_of
from pmxreport.stats.errors import CONTRASTS, TESTS
from pmxreport.stats.values import number
from pmxreport.wording import counted, in_sentence, listed


class SubgroupFindings(Phrases):
    """The sentences on the differences between one endpoint's groups."""

    def of(self, contrasts: list[ErrorDifference], whose: str) -> Iterator[Finding]:
        """Groups made from the observation are never singled out, and those with few subjects only by a plain difference."""
        view, (metric, *others) = self.view, compared_metrics(self.view, self.fit)
        rows = levels_of(
            contrasts, *(grouping for grouping in view.groupings if not view.on_observation(grouping))
        )
        small = [row for row in rows if self._fewest(row) and not _is_plain(row, metric)]
        fair = [row for row in rows if row not in small and not math.isnan(row.number(CONTRASTS[metric]))]
        if fair and not self.params.subject:
            top = max(fair, key=lambda row: self._distance(row, metric))
            yield (
                f"{self._difference(top, metric)} Without a subject column, that cannot be told from chance.",
                "forest",
            )
        elif fair:
            doubtful = [row for row in fair if _is_clear(row, metric) and self._may_be_blq(row, metric)]
            clear = self._clearest([row for row in fair if row not in doubtful], metric)
            yield from ((self._difference(row, metric), "forest") for row in clear[:MOST_TOLD])
            if rest := clear[MOST_TOLD:]:
                yield (
                    f"{_aspect(metric).capitalize()}{view.suffix} also differs by {_variables(rest)}.",
                    "contrasts",
                )
            if doubtful:
                yield (
                    f"Differences in the {_aspect(metric)} of {whose}{view.suffix} by {_variables(doubtful)} may come "
                    "only from leaving out the samples below the quantification limit, which are over 10% in some groups.",
                    "contrasts",
                )
            differing = {row.subgroup for row in clear + doubtful}
            alike = [row for row in fair if row.subgroup not in differing]
            yield self._no_difference(alike, metric, whose), "contrasts"
            for other in others:
                alike = [row for row in alike if not (self._may_be_blq(row, other) or self._fewest(row))]
                yield from (
                    (self._difference(row, other), "forest") for row in self._clearest(alike, other)[:1]
                )
        if names := [
            in_sentence(grouping.heading) for grouping in view.groupings if view.on_observation(grouping)
        ]:
            yield (
                f"Groups by {listed(names)}{view.suffix} depend on the observation, so even a true model looks "
                "biased in them, and none is singled out.",
                "errors",
            )
        if small:
            unit = "subjects" if self.params.subject else "records"
            yield (
                f"{'Other groups' if any(map(self._fewest, fair)) else 'Groups'} by {_variables(small)}{view.suffix} "
                f"with fewer than {FEW_SUBJECTS} {unit} are too small to be singled out here.",
                "forest",
            )

    def _fewest(self, row: ErrorDifference) -> float:
        """The size of the smaller group, if that is few; else 0."""
        size = "subjects" if self.params.subject else "n"
        return min(
            (number(side, size) for side in row.detail if side["n"] and has_few(self.params, side)), default=0
        )

    def _may_be_blq(self, row: ErrorDifference, metric: str) -> bool:
        """Whether many samples below the limit could explain a difference: they make a group seem under-predicted."""
        sign = 1 if is_fold(metric) else self.params.sign
        lowest = min(row.detail, key=lambda side: sign * number(side, metric))
        sides = [lowest] if metric in UNBIASED else row.detail
        return any(has_many_blq(number(side, "blq"), number(side, "assigned")) for side in sides)

    def _distance(self, row: ErrorDifference, metric: str) -> tuple[float, float]:
        """How far off the worse of its two groups is, and then how far apart they are."""
        ours, theirs = (number(side, metric) for side in row.detail)
        return max(_off(value, metric, self.params.sign) for value in (ours, theirs)), abs(ours - theirs)

    def _clearest(self, rows: Sequence[ErrorDifference], metric: str) -> list[ErrorDifference]:
        """For each variable with a clear difference, the one whose group is furthest off. The furthest come first."""
        clear = [row for row in rows if _is_clear(row, metric)]
        tops = [max(levels, key=lambda row: self._distance(row, metric)) for levels in by_variable(clear)]
        return sorted(tops, key=lambda row: self._distance(row, metric), reverse=True)

    def _difference(self, row: ErrorDifference, metric: str) -> str:
        sides = zip((row.label, row.reference_label), row.detail, strict=True)
        (label, value), (other_label, other) = sorted(
            ((_group(row, label), number(side, metric)) for label, side in sides),
            key=lambda side: -_off(side[1], metric, self.params.sign),
        )
        name, meaning = self.name(row), meaning_of(metric)
        if metric in UNBIASED:
            ours, theirs = (
                self.offset(value, metric, "the observations"),
                self.offset(other, metric, "them"),
            )
            values = f"{name} is {ours} for {label} and {theirs} for {other_label}, by its {meaning}"
        else:
            ours, theirs = self.value(value, metric), self.value(other, metric)
            values = f"the {meaning} of {name} is {ours} for {label} and {theirs} for {other_label}"
        differs = "differs" if self.params.subject else "differs most"
        lead = f"{_aspect(metric).capitalize()}{self.view.suffix} {differs} by {in_sentence(row.heading)}"
        name, fold = CONTRASTS[metric], is_fold(metric)
        if (
            row.number(name) < fold
        ):  # the sentence gives the direction, so this is the larger against the smaller
            ends = (name, *limits(name))
            turned = (1 / row.number(end) if fold else -row.number(end) for end in ends)
            numbers = dict(zip((name, ends[2], ends[1]), turned, strict=True))
            row = row.with_statistics({end: value for end, value in numbers.items() if not math.isnan(value)})
        gap = self.with_interval(row, name, metric)
        only = f", with only {counted(few, 'subject')} in one group" if (few := self._fewest(row)) else ""
        return f"{lead}: {values}. These differ by {'a factor of ' * fold}{gap}{only}."

    def _no_difference(self, rows: Sequence[ErrorDifference], metric: str, whose: str) -> str | None:
        ends = [row.number(end) for row in rows for end in limits(CONTRASTS[metric])]
        ends = [max(end, 1 / end) if is_fold(metric) else abs(end) for end in ends if not math.isnan(end)]
        if not ends:
            return None
        unadjusted = metric in TESTS and any(row.number(TESTS[metric]) < 0.05 for row in rows)
        most = self.value(max(ends), metric, difference=True) + "-fold" * is_fold(metric)
        return (
            f"No difference in the {_aspect(metric)} of {whose}{self.view.suffix} shows by {_variables(rows, 'or')}"
            f"{' once the number of tests is allowed for' if unadjusted else ''}, but one of up to {most} is not ruled out."
        )


def _aspect(metric: str) -> str:
    return "bias" if metric in UNBIASED else "precision"


def _variables(rows: Sequence[AnyResult], conjunction: str = "and") -> str:
    return listed(dict.fromkeys(in_sentence(row.heading) for row in rows), conjunction, most=6)


def _group(row: AnyResult, label: str) -> str:
    """A level in a sentence. A code or an interval says nothing without its variable."""
    return f"“{label}”" if label[0].isalpha() else f"{in_sentence(row.heading)} {label}"


def _is_clear(row: AnyResult, metric: str) -> bool:
    """By Holm's p-value, or by the interval for those metrics that have none."""
    if metric in TESTS:
        return row.number(f"{TESTS[metric]}_holm") < 0.05
    lower, upper = map(row.number, limits(CONTRASTS[metric]))
    return lower > is_fold(metric) or upper < is_fold(metric)


def _is_plain(row: AnyResult, metric: str) -> bool:
    """A stricter test for small groups, such as the cohorts of a dose escalation, whose intervals cover less."""
    return metric in TESTS and row.number(f"{TESTS[metric]}_holm") < 0.025


def _off(value: float, metric: str, sign: int) -> float:
    """How far a metric is from a perfect fit. Half the observation is as far off as twice it."""
    if metric in UNBIASED and METRIC_LABELS[metric].unit != "observation":
        ratio = value if is_fold(metric) else 1 + sign * value / 100
        return abs(math.log(ratio)) if ratio > 0 else math.inf
    return abs(value)
