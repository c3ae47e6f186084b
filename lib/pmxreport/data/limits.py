"""Which samples lie beyond a quantification limit. Such a sample is counted, but its value is no measurement."""

from dataclasses import dataclass, replace

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Floats, Ints, Mask
from pmxreport.data.limit_flags import Flags, flags_of, holds_lower_limit, words_in_results
from pmxreport.data.observations import (
    RecordKinds,
    flagged_as_other,
    nonmem_residuals,
    prediction_of,
    without_residuals,
)
from pmxreport.data.piles import FEWEST_ZEROS, is_pile, piled_value
from pmxreport.params.measured import Measured
from pmxreport.wording import counted, listed, number_text

COLUMNS = (
    *vocabulary.LIMIT_FLAG,
    *vocabulary.UPPER_LIMIT_FLAG,
    *vocabulary.RESULT_TEXT,
    vocabulary.LIKELIHOOD,
)
SAME = 1e-4  # relative: NONMEM's tables round a limit to five digits
_OR_EVALUATE = "or `blq: false` to evaluate them as measured."


@dataclass
class Beyond:
    """The records beyond one limit, and the rules that found them, in words."""

    records: Mask
    rules: list[str]

    def add(self, records: Mask, rule: str, stated: bool = False) -> None:
        """A rule that the parameters do not state is named only if it adds a record."""
        if stated or (records & ~self.records).any():
            self.rules.append(rule)
        self.records = self.records | records

    @property
    def rule(self) -> str | None:
        return listed(self.rules, "or") or None


class Censoring:
    """The records of a table that are `below` the lower limit, and `above` the upper one.

    They are sought among the observations and the other records that are no doses, since a fit that leaves them
    out codes them as no observations. Results in words, such as `<1.5`, are emptied in the table.
    """

    def __init__(self, table: Dataset, params: Measured, kinds: RecordKinds) -> None:
        self.table, self.params, self.kinds = table, params, kinds
        self._candidates = kinds.observed | kinds.unfitted
        self.below, self.above = (Beyond(np.zeros(len(table), dtype=bool), []) for _ in range(2))
        self._flags = {name: flags_of(table, name) for name in self._flag_columns()}
        if isinstance(params.blq, str):
            self._add_flags(params.blq, self._flags[params.blq], self._candidates, stated=True)
        if params.blq is not False:
            self._add_words()
        self._values = table.column(params.observation).parsed[0]
        self._add_limit(self.below, params.lloq, 1)
        self._add_limit(self.above, params.uloq, -1)
        for name, flags in self._flags.items() if params.blq is not False else ():
            # A flag that nobody named is followed where no value would be evaluated in any case.
            valueless = kinds.unfitted | (kinds.observed & np.isnan(self._values))
            followed = self._candidates if vocabulary.UPPER_LIMIT_FLAG.matches(name) else valueless
            self._add_flags(name, flags, followed)
        self.below.records &= ~self.above.records

    @property
    def censored(self) -> Mask:
        return self.below.records | self.above.records

    def _flag_columns(self) -> list[str]:
        table, params = self.table, self.params
        upper = table.present(vocabulary.UPPER_LIMIT_FLAG)
        if isinstance(params.blq, str):
            return [params.blq, *upper]
        flags = [
            name
            for name in table.present(vocabulary.LIMIT_FLAG)
            if name != table.find(str(params.lloq))
            and not holds_lower_limit(table, name, params.observation, self.kinds.observed)
        ]
        return [*flags, *table.present(vocabulary.RESULT_TEXT), *upper]

    def _add_flags(self, name: str, flags: Flags, among: Mask, stated: bool = False) -> None:
        if not self.table.column(name).numeric or vocabulary.RESULT_TEXT.matches(name):
            low = high = f"flagged in {name}"
        elif flags.above.any() and not vocabulary.UPPER_LIMIT_FLAG.matches(name):
            low, high = f"{name} above 0", f"{name} is −1"
        else:
            low = high = f"{name} not 0"
        self.below.add(flags.below & among, low, stated)
        self.above.add(flags.above & among, high)

    def _add_words(self) -> None:
        name = self.table.resolve(self.params.observation)
        words = words_in_results(self.table, name)
        if words.beyond.any():
            self.below.add(words.below & self._candidates, f"so written in {name}")
            self.above.add(words.above & self._candidates, f"so written in {name}")
            column, rows = self.table.column(name), np.arange(len(self.table))
            emptied = column.take(np.where(words.beyond, -1, rows))
            self.table.columns[name] = replace(emptied, lines=column.lines)

    def _add_limit(self, beyond: Beyond, limit: float | str | None, side: int) -> None:
        """`side` is 1 for the lower limit and -1 for the upper one, which is the lower one of the negatives."""
        if limit is None:
            return
        kinds, name = self.kinds, self.params.observation
        limits = self.table.column(limit).parsed[0] if isinstance(limit, str) else np.array(limit)
        values, limits = side * self._values, np.broadcast_to(side * limits, len(self.table))
        # Another record's value is a sample's only if it is not 0, and cannot be a dose's leftover.
        sampled = kinds.unfitted & (self._values != 0) & (kinds.doses_known | (self._values > 0))
        at_limit = np.abs(values - limits) <= SAME * np.abs(limits)
        shown = limit if isinstance(limit, str) else number_text(limit)
        rule = f"{name} {'below' if side > 0 else 'above'} {shown}"
        beyond.add((values < limits) & (kinds.observed | sampled), rule, stated=True)
        if self.params.blq is None:
            unfitted = without_residuals(self.table, nonmem_residuals(self.table, self.params))
            set_to_it = at_limit & (sampled | (kinds.observed & unfitted))
            for value in np.unique(limits[at_limit & kinds.observed]):
                alike = kinds.observed & (limits == value)
                if is_pile(int((alike & at_limit).sum()), values[alike & ~at_limit & (values > value)]):
                    set_to_it |= alike & at_limit
            beyond.add(set_to_it, "set to that limit")

    def refuse_doubts(self, passing: Mask) -> None:
        """Refuse records that may be censored, though nothing says so. Only those `passing` the filter matter."""
        table, params = self.table, self.params
        samples = passing & (self.kinds.observed | self.censored)
        measured = samples & ~self.censored
        for limit in (params.lloq, params.uloq):
            if isinstance(limit, str):
                table.numbers(limit, samples)
        if vocabulary.LIKELIHOOD in table.columns:
            self._refuse_flagged_likelihoods(measured)
        for name, flags in self._flags.items():
            table.refuse(
                name,
                samples & flags.unknown,
                '"{}" is no flag of a quantification limit',
                "A flag is 0 or 1, -1 above the upper limit, or a word such as yes, no or BLQ. "
                "Give a column of limits as lloq.",
            )
            self._account_for_flagged(name, measured & flags.beyond)
        if params.blq is None or (params.blq is False and "PRED" in map(str.upper, params.predictions)):
            self._refuse_likelihoods(measured, passing)
        if params.blq is None:
            self._refuse_unflagged_samples(measured, passing)

    def _account_for_flagged(self, name: str, flagged: Mask) -> None:
        if self.params.blq is not False:
            self.table.refuse(
                name,
                flagged,
                "the record is flagged as censored, so its value is no measurement",
                f"Write `blq: {name}` to leave such records out of the errors, {_OR_EVALUATE}",
            )
        elif flagged.any():
            records = counted(
                flagged.sum(), f"record flagged in {name} counts", f"records flagged in {name} count"
            )
            self.table.remark(f"{records} as measured (blq: false).")

    def _refuse_flagged_likelihoods(self, measured: Mask) -> None:
        table, params, name = self.table, self.params, vocabulary.LIKELIHOOD
        flags = table.column(name).parsed[0]
        table.refuse(
            name,
            measured & (flags > 0),
            "the model's Y is a likelihood here, so the record has no prediction",
            f"If such records are samples below the limit, write `blq: {name}`. "
            f"If they are of another outcome, write `where: {name} == 0`.",
        )
        if not (params.where or params.blq or params.lloq is not None):
            table.refuse(
                name,
                measured & np.isnan(flags),
                "the data items at hand do not show whether the model's Y is a likelihood here",
                "If it is one below the limit, give lloq or blq. If it is one for another outcome, "
                "say in where which records have a prediction.",
            )

    def _refuse_likelihoods(self, measured: Mask, passing: Mask) -> None:
        """Under M3, NONMEM writes no residuals for a sample below the limit, and a likelihood as its PRED."""
        table, kinds, observation = self.table, self.kinds, self.params.observation
        if not (table.find("PRED") and (residuals := nonmem_residuals(table, self.params))):
            return
        suspect = measured & ~flagged_as_other(table)  # observed_when may have chosen other events
        if kinds.by_residuals:
            suspect = passing & kinds.unfitted & ~self.censored & (self._values != 0)
        differ = np.abs(self._values - table.column("PRED").parsed[0]) > 0
        table.refuse(
            "PRED",
            suspect & differ & without_residuals(table, residuals),
            f"{observation} and PRED differ, yet NONMEM wrote 0 for {listed(residuals)}",
            "Under M3, such a record is a sample below the limit, and its PRED a likelihood and no prediction.",
            "Add MDV to the table or join the data set, so that doses are marked, and give lloq or blq."
            if kinds.by_residuals
            else "Give lloq, or a column that flags them as blq, to leave such records out.",
        )

    def _refuse_unflagged_samples(self, measured: Mask, passing: Mask) -> None:
        """Samples without a value are missing ones at any prediction, but below the limit if all are low."""
        if self.params.lloq is None or self._flags or not self.kinds.doses_known or self.below.records.any():
            return
        predicted = prediction_of(self.table, self.params)
        valueless = passing & self.kinds.unfitted & (np.nan_to_num(self._values) == 0)
        valueless &= np.isfinite(predicted) & (predicted != 0)
        for name in self.table.present(vocabulary.EVENT):
            valueless &= ~self.table.flags(name)
        others = predicted[measured & np.isfinite(predicted)]
        if (
            valueless.sum() >= FEWEST_ZEROS
            and others.size
            and np.median(predicted[valueless]) <= np.quantile(others, 0.1)
        ):
            self.table.refuse(
                self.params.observation,
                valueless,
                f"this sample is coded as no observation ({self.kinds.rule}), and its prediction is low",
                "If such samples are below the limit, name a column that flags them as blq, or bring them in with "
                "observed_when, as in `observed_when: EVID == 0`. If they are missing, write `blq: false`.",
            )

    def refuse_piles(self, records: Mask, unit: str | None, subjects: Ints | None) -> None:
        """Refuse one endpoint's `records` if many have a value that was not measured."""
        table, params = self.table, self.params
        if params.blq is not None:
            return
        predicted = prediction_of(table, params)
        # Before the first dose, and on placebo, 0 is the right value.
        expected_zero = np.where(np.isnan(predicted), _times(table, params) <= 0, predicted == 0)
        values = np.where(expected_zero & (self._values == 0), np.nan, self._values)
        measured = records & ~self.censored & np.isfinite(values)
        if (value := piled_value(values[measured], unit, params.logarithms)) is not None:
            top = value == values[measured].max()
            table.refuse(
                params.observation,
                measured & (values == value),
                "the values are piled at {}, as those set to a quantification limit or imputed are",
                f"Give the limit as {'uloq' if top else 'lloq'}, or a column that flags such records as blq, "
                + _OR_EVALUATE,
                "If they are doses, say which records are observations with observed_when."
                if value == 0
                else "",
            )
        if self.kinds.observed.all() and not params.observed_when and subjects is not None:
            self._refuse_unmarked_doses(records & (values == 0), predicted, subjects, records)

    def _refuse_unmarked_doses(self, zeros: Mask, predicted: Floats, subjects: Ints, records: Mask) -> None:
        """In a file that marks no doses, a 0 at a high prediction in most subjects is no sample below the limit."""
        if not (zeros & self.below.records).any() or np.isnan(predicted[records]).all():
            return
        high = zeros & self.below.records & (predicted > np.nanmedian(predicted[records]))
        if np.unique(subjects[high]).size >= max(FEWEST_ZEROS, np.unique(subjects[records]).size / 2):
            self.table.refuse(
                self.params.observation,
                high,
                "most subjects have a 0 where the prediction is high, as a dose record does",
                "Add EVID or AMT to the file, or say which records are observations with observed_when.",
            )


def _times(table: Dataset, params: Measured) -> Floats:
    return table.column(params.time).parsed[0] if params.time else np.full(len(table), np.nan)
