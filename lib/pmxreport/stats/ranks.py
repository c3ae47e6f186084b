"""Whether some records' errors rank above or below all the others. The formulas are in `document/methods/findings.md`."""

from dataclasses import replace

import numpy as np

from pmxreport.stats.jackknife import NOISE, Jackknife
from pmxreport.stats.values import Floats, Ints, Mask, Statistics, missing

FEWEST_TESTED = 5
"""Subjects, on each side of a comparison."""
TOO_FEW = f"a comparison needs {FEWEST_TESTED} subjects on each side"
COMPARISON = ("contrast", "contrast_se", "p")


class RankedErrors:
    """The errors of an endpoint's records: NaN for none, and infinite for a sample beyond a quantification limit.

    Leaving such samples out biases a level one way, and ranking them at the end biases it the other way.
    So a comparison is made both ways, and the weaker one counts.
    """

    def __init__(self, errors: Floats, subjects: Ints) -> None:
        self._ways = [_Ranks(errors, subjects, np.isfinite(errors))]
        if np.isinf(errors).any():
            self._ways.append(_Ranks(errors, subjects, ~np.isnan(errors)))

    def against_others(self, members: Ints) -> Statistics:
        """The mean rank of the records at these positions less that of the others, with its SE and p-value."""
        found = []
        for way in self._ways:
            if (contrast := way.contrast(members)) is None:
                return missing(TOO_FEW, *COMPARISON)
            found.append(contrast)
        p = max(map(_p, found)) if found[0].value * found[-1].value > 0 else 1.0
        return {"contrast": found[0].value, "contrast_se": found[0].se, "p": p}

    def median_gap(self, members: Ints) -> float:
        """The median error of the records at these positions less that of the others."""
        gaps = [way.median_gap(members) for way in self._ways]
        return min(gaps, key=abs) if gaps[0] * gaps[-1] > 0 else 0.0


class _Ranks:
    """The ranks of the `counted` errors, over their number. Ties share the mean of theirs."""

    def __init__(self, errors: Floats, subjects: Ints, counted: Mask) -> None:
        self.errors, self.subjects, self.counted = errors, subjects, counted
        _, which, ties = np.unique(errors[counted], return_inverse=True, return_counts=True)
        self.ranks = np.zeros(errors.size)
        self.ranks[counted] = (np.cumsum(ties) - (ties - 1) / 2)[which] / which.size
        self.sums, self.records = np.bincount(subjects, self.ranks), np.bincount(subjects, counted)
        self.codes = np.flatnonzero(self.records)

    def contrast(self, members: Ints) -> Jackknife | None:
        subjects, size = self.subjects[members], self.sums.size
        sums = np.bincount(subjects, self.ranks[members], size)
        records = np.bincount(subjects, self.counted[members], size)
        other_sums, other_records = self.sums - sums, self.records - records
        fewer = min(np.count_nonzero(records), np.count_nonzero(other_records))
        if fewer < FEWEST_TESTED:
            return None
        values = _means(sums, records) - _means(other_sums, other_records)
        return replace(Jackknife.of(float(values[0]), self.codes, values[1:]), df=int(fewer) - 1)

    def median_gap(self, members: Ints) -> float:
        others = self.counted.copy()
        others[members] = False
        own = members[self.counted[members]]
        return float(np.median(self.errors[own])) - float(np.median(self.errors[others]))


def _means(sums: Floats | Ints, records: Floats | Ints) -> Floats:
    """The mean of all the records, followed by the mean without each subject."""
    return np.append(sums.sum() / records.sum(), (sums.sum() - sums) / (records.sum() - records))


def _p(contrast: Jackknife) -> float:
    """Where no subject moves the contrast, the two sides are either the same or wholly apart."""
    if contrast.se > NOISE:
        return contrast.p()
    return 0.0 if abs(contrast.value) > NOISE else 1.0
