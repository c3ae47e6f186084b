"""Differences in error: of each level from its reference, and of each prediction from the first."""

from dataclasses import dataclass, replace
from itertools import chain

from pmxreport.data.groups import ALL, Grouping
from pmxreport.data.measurements import Endpoint
from pmxreport.exhibits.diagnostics.errors import Errors, Samples
from pmxreport.params.scored import Scored
from pmxreport.stats.errors import Sample, error_contrasts
from pmxreport.stats.multiplicity import with_holm
from pmxreport.stats.values import Statistics


@dataclass(frozen=True)
class Difference:
    grouping: Grouping
    level: str
    reference: str
    """The level or the prediction that is subtracted."""
    row: Statistics
    sides: list[Statistics]
    """The counts and the MAE of what is compared, for flags and rounding."""


def contrasts_of(params: Scored, endpoint: Endpoint, errors: Errors) -> list[Difference]:
    """Holm's adjustment is over all of them that have a p-value."""
    samples = Samples(params, endpoint, errors.prediction, errors.evaluated)

    def contrasts(grouping: Grouping, rows: list[Statistics]) -> list[Difference]:
        levels, reference, found = list(samples.by(grouping)), grouping.reference, []
        for i in grouping.compared():
            row = error_contrasts(levels[i], levels[reference])
            names, sides = (grouping.levels[i], grouping.levels[reference]), [rows[i], rows[reference]]
            found.append(Difference(grouping, *names, row, sides))
        return found

    found = list(chain(*samples.side_by_side(contrasts, endpoint.groupings, errors.levels)))
    adjusted = with_holm([each.row for each in found])
    return [replace(each, row=row) for each, row in zip(found, adjusted, strict=True)]


def comparisons_of(params: Scored, endpoint: Endpoint, errors: Errors, first: Errors) -> list[Difference]:
    """On the records that are evaluated for both predictions. The pooled row is the last."""
    both = errors.evaluated & first.evaluated
    later, earlier = (Samples(params, endpoint, each.prediction, both) for each in (errors, first))

    def difference(grouping: Grouping, level: str, row: Statistics, *samples: Sample) -> Difference:
        counts = samples[0].counts()
        return Difference(
            grouping, level, first.prediction, counts | error_contrasts(*samples), [row | counts]
        )

    def by_level(grouping: Grouping, rows: list[Statistics]) -> list[Difference]:
        sides = zip(grouping.levels, rows, later.by(grouping), earlier.by(grouping), strict=True)
        return [difference(grouping, *each) for each in sides]

    return [
        *chain(*later.side_by_side(by_level, endpoint.groupings, first.levels)),
        difference(endpoint.pooled, ALL, first.pooled, later.pooled, earlier.pooled),
    ]
