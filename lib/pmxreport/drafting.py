"""Draft the lines of a parameter file from a user's files. A definition is never guessed: it is left to fill in."""

import json
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from pmxreport import vocabulary
from pmxreport.data.cells import Floats, has_fractions
from pmxreport.data.dataset import Dataset, Labels
from pmxreport.data.limits import flags_of, holds_lower_limit
from pmxreport.data.observations import doses, flagged_as_other, is_estimate, outcomes
from pmxreport.data.runs.run import Run
from pmxreport.data.subjects import shared_by_studies
from pmxreport.params.model import FILL_IN, TRUTHS
from pmxreport.vocabulary import Role
from pmxreport.wording import listed

MOST_CATEGORIES, MOST_SUGGESTED = 8, 30
FEWEST_SUBJECTS, ROWS_JUDGED = 20, 5_000
SAME_RANKS = 0.95
"""No covariate that a model left out follows a random effect so closely, but the parameter that has it does."""


@dataclass(frozen=True, eq=False)
class Survey:
    """A user's file, with guesses at the role of each column."""

    path: Path
    table: Dataset
    computed: frozenset[str] = frozenset()
    """Of a run's records, the columns that are not of its data set."""

    @cached_property
    def values(self) -> dict[str, Labels]:
        return {name: column.labels for name, column in self.table.columns.items()}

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
        numbers = {name: labels.values for name, labels in self.values.items() if labels.numeric}
        return [name for name, x in numbers.items() if ((x >= 0) & (x <= 1)).all() and (x % 1).any()]

    @cached_property
    def observed(self) -> np.ndarray:
        """Which records are observations, judged by MDV, EVID and AMT alone: the build applies the full rules."""
        return ~flagged_as_other(self.table) & ~doses(self.table)

    @cached_property
    def likelihoods(self) -> np.ndarray:
        """The observations in which a run's Y is a likelihood."""
        if vocabulary.LIKELIHOOD not in self.values:
            return np.zeros(len(self.table), dtype=bool)
        return self.observed & (self.table.column(vocabulary.LIKELIHOOD).numbers > 0)

    @property
    def only_likelihoods(self) -> bool:
        """Whether a run has no observation with a prediction, as for events and categories."""
        return not (self.observed & ~self.likelihoods).any()

    @property
    def repeats_subjects(self) -> bool:
        """Whether its subjects all come again, as in simulated events, whose rows differ between replicates."""
        if not (subject := self.first(vocabulary.SUBJECT)):
            return False
        subjects = self.values[subject]
        return bool(np.count_nonzero(np.diff(subjects.codes)) > 2 * len(subjects.values))

    @property
    def limit_flags(self) -> list[str]:
        """The flags of the limits, and the laboratory's results if they have such words among them."""
        table, observation = self.table, self.observation
        flags = self.all(vocabulary.LIMIT_FLAG)
        if observation:
            flags = [name for name in flags if not holds_lower_limit(table, name, observation, self.observed)]
        results = [name for name in self.all(vocabulary.RESULT_TEXT) if flags_of(table, name).beyond.any()]
        return flags + results

    def is_key(self, name: str) -> bool:
        return len(self.values[name].values) == len(self.table)

    @cached_property
    def observation(self) -> str | None:
        """The observed column. Monolix gives it the user's own name, and a place of its own."""
        names = [name for name in self.values if not vocabulary.is_estimate(name, self.values)]
        return vocabulary.monolix_observation(names) or self.first(vocabulary.OBSERVATION)

    @property
    def has_replicates(self) -> bool:
        """Whether the table stacks several blocks of NONMEM's, or numbers its replicates."""
        numbered = any(len(self.values[name].values) > 1 for name in self.all(vocabulary.REPLICATE))
        return numbered or self.table.blocks > 1

    def simulates(self, data: "Survey") -> bool:
        """Whether this is replicates of the data's records, or of its observations, with values of their own."""
        if not (data.observation or data.predictions) or self.first(vocabulary.LANDMARK, vocabulary.HORIZON):
            return False

        def repeats(name: str, size: int) -> bool:
            codes = self.values[name].codes.reshape(-1, size)
            return bool((codes == codes[0]).all())

        subject = self.first(vocabulary.SUBJECT, vocabulary.ROW_NUMBER)
        numbered = [len(self.values[name].values) for name in self.all(vocabulary.REPLICATE)]
        for size in (len(data.table), int(data.observed.sum())):
            if not 0 < size < len(self.table) or len(self.table) % size != 0:
                continue
            same_design = repeats(subject, size) if subject else self.table.blocks > 1
            same_values = self.observation is not None and repeats(self.observation, size)
            if (same_design or len(self.table) // size in numbered) and not same_values:
                return True
        return False

    @cached_property
    def individual_parameters(self) -> list[str]:
        """The columns without an estimate's name that rank the subjects as a random effect does."""
        if not (names := vocabulary.random_effects(self.values)):
            return []
        numbers = {name: self.table.column(name).numbers for name in self.values}
        return [
            name
            for name, values in numbers.items()
            if name != self.observation
            and not (vocabulary.COVARIATE.matches(name) or vocabulary.is_estimate(name, self.table.header))
            and has_fractions(values)
            and any(_rank_alike(values, numbers[effect]) for effect in names)
        ]

    def covariates(self, used: set[str | None]) -> list[str]:
        """The columns that could make subgroups: categories first."""
        names = [
            name
            for name, labels in self.values.items()
            if name not in {*used, *self.individual_parameters}
            and not vocabulary.is_bookkeeping(name)
            and not is_estimate(self.table, name)
            and len(labels.values) > 1
            and (labels.numeric or self.is_category(name))
        ]
        return sorted(names, key=lambda name: not self.is_category(name))

    def describes_subjects(self, name: str, in_model: bool) -> bool:
        """Whether one of those columns is a plausible covariate.

        One that varies within a subject may be a copy of the observation, so it must be in the model or have a usual name.
        """
        if vocabulary.NO_COVARIATE.matches(name) and not vocabulary.STUDY.matches(name):
            return False
        if in_model or vocabulary.COVARIATE.matches(name) or vocabulary.CATEGORY.matches(name):
            return True
        if not (subject := self.first(vocabulary.SUBJECT)):
            return False
        _, first, whose = np.unique(self.values[subject].codes, return_index=True, return_inverse=True)
        return bool((self.values[name].codes == self.values[name].codes[first][whose]).all())

    def splits(self, name: str) -> bool:
        """Whether a subjects' constant has two groups or more among the observations, a number at its median."""
        subject = self.first(vocabulary.SUBJECT) or name
        rows = np.flatnonzero(self.observed & (self.values[name].codes >= 0))
        firsts = np.unique(self.values[subject].codes[rows], return_index=True)[1]
        codes = self.values[name].codes[rows[firsts]]
        upper = np.max if self.is_category(name) else np.median
        return bool(codes.size and upper(codes) > codes.min())

    def is_category(self, name: str) -> bool:
        return len(self.values[name].values) <= MOST_CATEGORIES

    def describe(self, name: str) -> str:
        """A column's values, or their range, on one line."""
        labels = self.values[name]
        if self.is_category(name) or not labels.numeric:
            return " ".join(listed(map(labels.text, range(len(labels.values))), most=MOST_CATEGORIES).split())
        return f"{labels.values[0]:g} to {labels.values[-1]:g}"


def _rank_alike(values: Floats, effect: Floats) -> bool:
    pairs = np.array([values[:ROWS_JUDGED], effect[:ROWS_JUDGED]])
    pairs = np.unique(pairs[:, np.isfinite(pairs).all(axis=0)], axis=1)
    if min(np.unique(row).size for row in pairs) < FEWEST_SUBJECTS:
        return False
    return bool(abs(np.corrcoef(*pairs.argsort().argsort())[0, 1]) > SAME_RANKS)


@dataclass(frozen=True)
class Files:
    """What a chapter is drafted from."""

    surveys: list[Survey]
    """The main table, and those that are joined to it."""
    folder: Path
    """Where the parameter file will be."""
    simulations: Survey | None = None
    runs: list[Run] = field(default_factory=list)
    """Where the records are those of a run, which is then the last of these."""
    run_keys: tuple[str, ...] = ()
    """Further lines that say how the run is read."""
    ignored: Dataset | None = None
    """The records of the run's data set that it did not read."""


def flags_a_sample(table: Dataset | None, flag: str) -> bool:
    """Whether a table has a sample that this column flags as beyond a limit."""
    if table is None or flag not in table.columns:
        return False
    return bool((flags_of(table, flag).beyond & ~doses(table)).any())


def path_of(source: Survey | Run, folder: Path) -> str:
    file, start = Path(source.path).resolve(), folder.resolve()
    return as_yaml(Path(os.path.relpath(file, start) if file.drive == start.drive else file).as_posix())


def source_keys(files: Files) -> Iterator[str]:
    if not files.surveys:
        return
    main, *others = files.surveys
    yield f"{'run' if files.runs else 'data'}: {path_of(main, files.folder)}"
    yield from files.run_keys
    if main.table.blocks > 1:
        yield f"block: {FILL_IN}  # which of the table's {main.table.blocks} blocks to evaluate"
    if others:
        yield "join:"
    for other in others:
        by, why = _joined_by(main, other)
        yield f"  - {{file: {path_of(other, files.folder)}{by}}}{why}"


def _joined_by(main: Survey, other: Survey) -> tuple[str, str]:
    """The further keys of an entry under `join`, and a comment on them."""
    if len(other.table) == len(main.table):
        return "", "  # as many rows as data, so joined row for row"
    if (subject := other.first(vocabulary.SUBJECT)) and main.table.find(subject) and other.is_key(subject):
        return f", by: [{as_yaml(subject)}]", "  # one row a subject"
    for name in other.all(vocabulary.ROW_NUMBER):
        if main.table.find(name) and other.is_key(name):
            return f", by: [{as_yaml(name)}]", "  # by row number"
    shared = listed(filter(other.table.find, main.values), most=8) or "no column"
    return f", by: [{FILL_IN}]", f"  # both have {shared}; for covariates alone, add take: [their names]"


def observation_in(surveys: list[Survey]) -> str | None:
    return next(filter(None, (survey.observation for survey in surveys)), None)


def measurement_keys(files: Files, keys: list[str], described: bool = False) -> Iterator[str]:
    """The keys of a chapter of measurements. With `described`, it lists the covariates too."""
    surveys, main = files.surveys, files.surveys[0]
    subject = find(surveys, vocabulary.SUBJECT)
    time = find(surveys, vocabulary.TIME, vocabulary.TIME_AFTER_DOSE)
    observation = observation_in(surveys)
    if not files.runs:  # which supplies these
        yield subject_key(surveys, subject)
        yield column_key("observation", observation, main)
    endpoints = list(_varying(surveys, vocabulary.ENDPOINT, vocabulary.SPECIMEN))
    if endpoints:
        yield f"endpoint: {as_yaml(endpoints[0])}  # its values are outcomes, which are never pooled"
    elif endpoints := main.table.switches:
        yield f"endpoint: {as_yaml(endpoints[0])}  # the model's code predicts different things by its values"
    flag = next((name for survey in surveys for name in survey.limit_flags), None)
    yield from _where_keys(files, endpoints[:1], flag)
    example = "of each endpoint, such as {1: mg/L, 2: '%'}" if endpoints else "such as mg/L"
    yield f"unit: {FILL_IN}  # {example}"
    yield _scale_key(files.runs)
    yield from keys
    if time and not (files.runs and time.upper() == "TIME"):
        yield f"time: {as_yaml(time)}"
    if time:
        yield f"time_unit: {FILL_IN}  # such as h"
    if flag:
        yield f"blq: {as_yaml(flag)}  # flags the records below the quantification limit"
    elif files.runs and main.likelihoods.any() and files.runs[-1].code.censors:
        yield f"blq: {vocabulary.LIKELIHOOD}  # the records that the model fits as below the quantification limit"
    limit = find(surveys, vocabulary.LOWER_LIMIT)
    tables = [files.ignored, *(survey.table for survey in surveys)]
    if flag and not described and any(flags_a_sample(table, flag) for table in tables):
        yield f"lloq: {FILL_IN}  # the quantification limit, on the observation's scale: a number or a column"
    elif limit:
        yield f"# lloq: {as_yaml(limit)}  # the quantification limit, if it is on the observation's scale"
    elif not flag:
        yield "# lloq: 0.05  # the quantification limit"
    if estimated := [name for survey in surveys for name in survey.individual_parameters]:
        yield f"individual_parameters: {as_list(estimated)}  # each ranks the subjects as a random effect does"
    used = {subject, time, observation, flag, *endpoints}
    yield from covariate_keys(files, used | main.computed, described)


def _where_keys(files: Files, endpoint: list[str], flag: str | None) -> Iterator[str]:
    roles = vocabulary.SPECIMEN, vocabulary.SCENARIO, vocabulary.REPLICATE, vocabulary.DERIVED
    main, varying = files.surveys[0], _varying(files.surveys, *roles)
    if mixed := [f"{name} ({values})" for name, values in varying.items() if name not in endpoint]:
        yield f"where: {FILL_IN}  # which records count, by {listed(mixed)}"
        return
    others = main.likelihoods
    if flag and flag in main.values:
        others = others & ~flags_of(main.table, flag).beyond
    if files.runs and others.any() and not files.runs[-1].code.censors:
        yield f"where: {vocabulary.LIKELIHOOD} == 0  # in the other records, the model's Y is a likelihood"


def _scale_key(runs: list[Run]) -> str:
    scale = runs[-1].code.scale if runs else None
    if scale == "mixed":
        return (
            f"scale: {FILL_IN}  # log, log10 or linear: the model's code has a logarithm in some predictions"
        )
    if scale:
        return f"scale: {scale}  # the model's code has the observation as a logarithm"
    return "# scale: log  # if the observation and the predictions are logarithms"


def covariate_keys(files: Files, used: set[str | None], described: bool) -> Iterator[str]:
    """Every plausible covariate, the model's own first. In force as subgroups are the study, the dose and those."""
    in_code = files.runs[-1].code.tested if files.runs else set()
    found = {
        name: survey
        for survey in files.surveys
        for name in survey.covariates(used)
        if survey.describes_subjects(name, name.upper() in in_code)
    }
    own = [name for name in found if name.upper() in in_code]
    if described and found:
        names = list(dict.fromkeys([*own, *found]))
        yield f"covariates: {as_list(names)}  # to describe the subjects, and to screen for misfit"
    wanted = [*vocabulary.STUDY.among(found)[:1], *vocabulary.DOSE.among(found), *own]
    chosen = [name for name in wanted if found[name].splits(name)]
    yield from subgroup_keys(files.surveys, used, chosen if described else chosen[:1])


def subgroup_keys(
    surveys: list[Survey], used: set[str | None], chosen: Collection[str] = ()
) -> Iterator[str]:
    """The `chosen` are in force, with numbers split at their median. The others are comments."""
    yield "subgroups:  # take the # from those that you want"
    for survey in surveys:
        for name in sorted(survey.covariates(used), key=lambda name: name not in chosen)[:MOST_SUGGESTED]:
            entry = as_yaml(name)
            if not survey.is_category(name):
                cuts = "quantiles: 2" if name in chosen else f"cuts: [{FILL_IN}]"
                entry = f"{{column: {entry}, {cuts}}}"
            yield f"  {'' if name in chosen else '# '}- {entry}  # {survey.describe(name)}"
            used.add(name)


def find(surveys: list[Survey], *roles: Role) -> str | None:
    return next((name for survey in surveys if (name := survey.first(*roles))), None)


def _varying(surveys: list[Survey], *roles: Role) -> dict[str, str]:
    """The columns of these roles that have several values among the observations, each with its values."""
    found = {}
    for survey in surveys:
        predicted = survey.observed & ~survey.likelihoods
        for name in survey.all(*roles):
            if len(outcomes(survey.table, name, predicted).take(predicted).present()) > 1:
                found[name] = survey.describe(name)
    return found


def subject_key(surveys: list[Survey], subject: str | None) -> str:
    for survey in surveys:
        study = survey.first(vocabulary.STUDY)
        if study and subject in survey.values and not vocabulary.UNIQUE_SUBJECT.matches(subject):
            subjects = survey.values[subject].codes
            if shared_by_studies(subjects, survey.values[study].codes, subjects >= 0).any():
                return (
                    f"subject: {as_list([study, subject])}  # the studies share values of {as_yaml(subject)}"
                )
    return column_key("subject", subject, surveys[0])


def event_keys(surveys: list[Survey], status: str | None) -> Iterator[str]:
    """The column of an event, with its codes left to fill in."""
    codes = [f"; {status} has {survey.describe(status)}" for survey in surveys if status in survey.values]
    yield column_key("event", status, surveys[0])
    yield f"event_codes: [{FILL_IN}]  # the codes of the event{next(iter(codes), '')}"
    yield f"censored_codes: [{FILL_IN}]  # the codes that mean censored, or no event"


def column_key(key: str, name: str | None, main: Survey) -> str:
    return f"{key}: {as_yaml(name)}" if name else f"{key}: {FILL_IN}  # {_choices(main)}"


def list_key(key: str, names: list[str], main: Survey) -> str:
    return f"{key}: {as_list(names)}" if names else f"{key}: [{FILL_IN}]  # {_choices(main)}"


def as_list(names: Collection[str]) -> str:
    return f"[{', '.join(map(as_yaml, names))}]"


def _choices(survey: Survey) -> str:
    return "the columns are " + " ".join(listed(survey.values, most=25).split())


def as_yaml(value: str) -> str:
    """In quotes wherever any YAML reader, papermill's included, might take it for something else."""
    keywords = (*TRUTHS, "null", "y", "n")
    safe = re.fullmatch(r"([A-Za-z_]|\.\./)[\w./-]*", value) and value.lower() not in keywords
    return value if safe else json.dumps(value, ensure_ascii=False)
