"""What a file's columns seem to be, by their names and values."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset, Labels
from pmxreport.data.estimates import is_estimate
from pmxreport.data.limit_flags import flags_of, holds_lower_limit
from pmxreport.data.measurements import outcomes
from pmxreport.data.observations import doses, flagged_as_other
from pmxreport.data.subjects import shared_by_studies
from pmxreport.vocabulary import Role
from pmxreport.wording import listed

MOST_CATEGORIES = 8


@dataclass(frozen=True, eq=False)
class Survey:
    """A user's file, with guesses at the role of each column."""

    path: Path
    table: Dataset
    take: tuple[str, ...] = ()
    """The only columns that a join brings, if not all."""
    computed: frozenset[str] = frozenset()
    """Of a run's records, the columns that are not of its data set."""

    @cached_property
    def values(self) -> dict[str, Labels]:
        return {
            name: column.labels
            for name, column in self.table.columns.items()
            if name in (self.take or [name])
        }

    def all(self, *roles: Role) -> list[str]:
        """The columns that have one of the roles, the preferred first."""
        return list(dict.fromkeys(name for role in roles for name in role.among(self.values)))

    def first(self, *roles: Role) -> str | None:
        return next(iter(self.all(*roles)), None)

    @property
    def predictions(self) -> list[str]:
        return self.all(vocabulary.POPULATION_PREDICTION, vocabulary.USUAL_FITTED)

    def probabilities(self) -> list[str]:
        """The columns whose values lie in [0, 1] and are not just 0 and 1."""
        return [
            name
            for name, labels in self.values.items()
            if labels.numeric
            and ((labels.values >= 0) & (labels.values <= 1)).all()
            and (labels.values % 1).any()
        ]

    @cached_property
    def observed(self) -> np.ndarray:
        """Which records are observations, judged by MDV, EVID and AMT alone: the build applies the full rules."""
        return ~flagged_as_other(self.table) & ~doses(self.table)

    @cached_property
    def likelihoods(self) -> np.ndarray:
        """The observations in which a run's Y is a likelihood."""
        if vocabulary.LIKELIHOOD not in self.values:
            return np.zeros(len(self.table), dtype=bool)
        return self.observed & (self.table.column(vocabulary.LIKELIHOOD).parsed[0] > 0)

    def varies_among_observations(self, name: str) -> bool:
        predicted = self.observed & ~self.likelihoods
        return len(outcomes(self.table, name, predicted).take(predicted).present()) > 1

    @property
    def limit_flags(self) -> list[str]:
        """The flags of the limits, and the laboratory's results if they have such words among them."""
        flags = self.all(vocabulary.LIMIT_FLAG)
        if observation := self.observation:
            flags = [
                name for name in flags if not holds_lower_limit(self.table, name, observation, self.observed)
            ]
        return flags + [
            name for name in self.all(vocabulary.RESULT_TEXT) if flags_of(self.table, name).beyond.any()
        ]

    def study_of(self, subject: str) -> str | None:
        """The study column, if studies share values of this subject column."""
        study = self.first(vocabulary.STUDY)
        if not study or subject not in self.values or vocabulary.UNIQUE_SUBJECT.matches(subject):
            return None
        subjects = self.values[subject].codes
        return study if shared_by_studies(subjects, self.values[study].codes, subjects >= 0).any() else None

    def joined_to(self, main: "Survey") -> "Survey":
        """Monolix's predictions are of one endpoint and have no row number, so they take subjects' constants.

        A flag of censoring is kept, so that the build asks for a finer key rather than ignore it.
        """
        subject = self.first(vocabulary.SUBJECT)
        if (
            not (subject and main.table.find("popPred"))
            or self.is_key(subject)
            or len(self.table) == len(main.table)
        ):
            return self
        constant = [name for name in self.values if self.is_constant_within(subject, name)]
        take = [
            name
            for name in dict.fromkeys(constant + self.all(vocabulary.LIMIT_FLAG))
            if not main.table.find(name)
        ]
        return replace(self, take=tuple(take))

    def is_constant_within(self, subject: str, name: str) -> bool:
        _, first, whose = np.unique(self.values[subject].codes, return_index=True, return_inverse=True)
        return bool((self.values[name].codes == self.values[name].codes[first][whose]).all())

    def is_key(self, name: str) -> bool:
        return len(self.values[name].values) == len(self.table)

    @property
    def observation(self) -> str | None:
        """The observed column. Monolix gives it the user's own name, and a place of its own."""
        names = [name for name in self.values if not vocabulary.is_estimate(name, self.values)]
        return vocabulary.monolix_observation(names) or self.first(vocabulary.OBSERVATION)

    @property
    def has_replicates(self) -> bool:
        """Whether the table stacks several blocks of NONMEM's, or numbers its replicates."""
        return self.table.blocks > 1 or any(
            len(self.values[name].values) > 1 for name in self.all(vocabulary.REPLICATE)
        )

    def simulates(self, data: "Survey") -> bool:
        """Whether this is replicates of the data's records, or of its observations, with values of their own."""
        if not (data.observation or data.predictions) or self.first(vocabulary.LANDMARK, vocabulary.HORIZON):
            return False

        def repeats(name: str, size: int) -> bool:
            codes = self.values[name].codes.reshape(-1, size)
            return bool((codes == codes[0]).all())

        subject = self.first(vocabulary.SUBJECT, vocabulary.ROW_NUMBER)
        numbered = [len(self.values[name].values) for name in self.all(vocabulary.REPLICATE)]
        return any(
            0 < size < len(self.table)
            and len(self.table) % size == 0
            and (
                len(self.table) // size in numbered
                or (repeats(subject, size) if subject else self.table.blocks > 1)
            )
            and not (self.observation and repeats(self.observation, size))
            for size in (len(data.table), int(data.observed.sum()))
        )

    def covariates(self, used: set[str | None]) -> list[str]:
        """The columns that could make subgroups: categories first."""
        names = [
            name
            for name, labels in self.values.items()
            if name not in used
            and not vocabulary.is_bookkeeping(name)
            and not is_estimate(self.table, name)
            and len(labels.values) > 1
            and (labels.numeric or self.is_category(name))
        ]
        return sorted(names, key=lambda name: not self.is_category(name))

    def splits(self, name: str) -> bool:
        """Whether a subjects' constant has two groups or more among the observations, a number at its median."""
        subject = self.first(vocabulary.SUBJECT) or name
        rows = np.flatnonzero(self.observed & (self.values[name].codes >= 0))
        codes = self.values[name].codes[
            rows[np.unique(self.values[subject].codes[rows], return_index=True)[1]]
        ]
        return bool(
            codes.size and (codes.max() if self.is_category(name) else np.median(codes)) > codes.min()
        )

    def is_category(self, name: str) -> bool:
        return len(self.values[name].values) <= MOST_CATEGORIES

    def describe(self, name: str) -> str:
        """A column's values, or their range, on one line."""
        labels = self.values[name]
        if self.is_category(name) or not labels.numeric:
            return " ".join(listed(map(labels.text, range(len(labels.values))), most=MOST_CATEGORIES).split())
        return f"{labels.values[0]:g} to {labels.values[-1]:g}"
