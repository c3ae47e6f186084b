"""Lines of a drafted parameter file that several chapters have. A definition is never guessed: it is left to fill in."""

import json
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from pathlib import Path

from pmxreport import vocabulary
from pmxreport.data.dataset import Dataset
from pmxreport.data.limit_flags import flags_of
from pmxreport.data.observations import doses
from pmxreport.data.runs.run import Run
from pmxreport.drafting.survey import Survey
from pmxreport.params.model import FILL_IN, TRUTHS
from pmxreport.vocabulary import Role
from pmxreport.wording import listed

MOST_COVARIATES, MOST_CHOSEN = 15, 4


class Match(IntEnum):
    """How well a file suits a chapter. One that suits none for `SURE` is joined to its neighbour, if it has one."""

    NO, LAST_RESORT, PARTLY, SURE = range(4)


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

    def censored(self, flag: str) -> bool:
        """Whether a column flags any sample as beyond a limit, be it one that the run ignored."""
        tables = filter(None, [self.ignored, *(survey.table for survey in self.surveys)])
        return any(_flags_a_sample(table, flag) for table in tables)

    @property
    def ignored_below_limit(self) -> bool:
        """Whether the run ignored a sample that is flagged as beyond a limit."""
        ignored = self.ignored
        return ignored is not None and any(
            _flags_a_sample(ignored, flag) for flag in self.surveys[0].limit_flags
        )


def _flags_a_sample(table: Dataset, flag: str) -> bool:
    return flag in table.columns and bool((flags_of(table, flag).beyond & ~doses(table)).any())


def path_of(source: Survey | Run, folder: Path) -> str:
    file, start = Path(source.path).resolve(), folder.resolve()
    return as_yaml(Path(os.path.relpath(file, start) if file.drive == start.drive else file).as_posix())


def source_keys(files: Files) -> Iterator[str]:
    path = partial(path_of, folder=files.folder)
    if not files.surveys:
        return
    main, *others = files.surveys
    yield f"run: {path(files.runs[-1])}" if files.runs else f"data: {path(main)}"
    yield from files.run_keys
    if main.table.blocks > 1:
        yield f"block: {FILL_IN}  # which of the table's {main.table.blocks} blocks to evaluate"
    if others:
        yield "join:"
    for other in others:
        shared = [name for name in main.values if other.table.find(name)]
        subject = other.first(vocabulary.SUBJECT)
        subject = subject if subject and main.table.find(subject) else None
        row = next(
            (
                name
                for name in other.all(vocabulary.ROW_NUMBER)
                if main.table.find(name) and other.is_key(name)
            ),
            None,
        )
        if len(other.table) == len(main.table):
            yield f"  - {{file: {path(other)}}}  # as many rows as data, so joined row for row"
        elif subject and other.is_key(subject):
            yield f"  - {{file: {path(other)}, by: [{as_yaml(subject)}]}}  # one row a subject"
        elif other.take and (subject := main.first(vocabulary.SUBJECT)):
            take = ", ".join(map(as_yaml, other.take))
            yield f"  - {{file: {path(other)}, by: [{as_yaml(subject)}], take: [{take}]}}"
        elif row:
            yield f"  - {{file: {path(other)}, by: [{as_yaml(row)}]}}  # by row number"
        else:
            common = listed(shared, most=8) or "no column"
            yield f"  - {{file: {path(other)}, by: [{FILL_IN}]}}  # the key; both have {common}"


def observation_in(surveys: list[Survey]) -> str | None:
    return next(filter(None, (survey.observation for survey in surveys)), None)


def measurement_keys(files: Files, keys: list[str], described: bool = False) -> Iterator[str]:
    """The keys of a chapter of measurements. With `described`, a run's covariates describe the subjects."""
    surveys, main = files.surveys, files.surveys[0]
    subject = find(surveys, vocabulary.SUBJECT)
    time = find(surveys, vocabulary.TIME, vocabulary.TIME_AFTER_DOSE)
    observation = observation_in(surveys)
    if not files.runs:  # which supplies these
        yield subject_key(surveys, subject)
        yield column_key("observation", observation, main)
    endpoints = [name for name, _ in _varying(surveys, vocabulary.ENDPOINT, vocabulary.SPECIMEN)]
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
    if flag and not described and files.censored(flag):
        yield f"lloq: {FILL_IN}  # the quantification limit, on the observation's scale: a number or a column"
    elif limit:
        yield f"# lloq: {as_yaml(limit)}  # the quantification limit, if it is on the observation's scale"
    elif not flag:
        yield "# lloq: 0.05  # the quantification limit"
    used = {subject, time, observation, flag, *endpoints}
    if files.runs:
        yield from _covariates_of_run(main, subject, used, described)
    else:
        yield from subgroup_keys(surveys, used)


def _where_keys(files: Files, endpoint: list[str], flag: str | None) -> Iterator[str]:
    roles = vocabulary.SPECIMEN, vocabulary.SCENARIO, vocabulary.REPLICATE, vocabulary.DERIVED
    mixed = [(name, survey) for name, survey in _varying(files.surveys, *roles) if name not in endpoint]
    main = files.surveys[0]
    if mixed:
        choices = listed(f"{name} ({survey.describe(name)})" for name, survey in mixed)
        yield f"where: {FILL_IN}  # which records count, by {' '.join(choices.split())}"
        return
    others = main.likelihoods
    if flag and flag in main.values:
        others = others & ~flags_of(main.table, flag).beyond
    if files.runs and others.any() and not files.runs[-1].code.censors:
        yield f"where: {vocabulary.LIKELIHOOD} == 0  # in the other records, the model's Y is a likelihood"


def _scale_key(runs: list[Run]) -> str:
    match [run.code.scale for run in runs[-1:]]:
        case ["mixed"]:
            return f"scale: {FILL_IN}  # log, log10 or linear: the model's code has a logarithm in some predictions"
        case [str(scale)]:
            return f"scale: {scale}  # the model's code has the observation as a logarithm"
    return "# scale: log  # if the observation and the predictions are logarithms"


def _covariates_of_run(
    survey: Survey, subject: str | None, used: set[str | None], described: bool
) -> Iterator[str]:
    """Subgroups are suggested from the data set, and not from what the run computed."""
    used |= survey.computed
    constant = [
        name for name in survey.covariates(used) if subject and survey.is_constant_within(subject, name)
    ]
    constant = [name for name in survey.values if name in constant and not name.upper().endswith("ID")]
    if described and constant:
        yield f"covariates: [{', '.join(map(as_yaml, constant[:MOST_COVARIATES]))}]  # to describe the subjects"
    usual = [name for name in constant if vocabulary.usual_name(name) != name and survey.splits(name)]
    yield from subgroup_keys([survey], used, usual[: MOST_CHOSEN if described else 1])


def subgroup_keys(
    surveys: list[Survey], used: set[str | None], chosen: Collection[str] = ()
) -> Iterator[str]:
    """The `chosen` are in force, with numbers split at their median. The others are comments."""
    yield "subgroups:  # take the # from those that you want"
    for survey in surveys:
        for name in survey.covariates(used)[:30]:
            entry = (
                as_yaml(name)
                if survey.is_category(name)
                else f"{{column: {as_yaml(name)}, cuts: [{FILL_IN}]}}"
            )
            if name in chosen:
                entry = entry.replace(f"cuts: [{FILL_IN}]", "quantiles: 2")
            yield f"  {'' if name in chosen else '# '}- {entry}  # {survey.describe(name)}"
            used.add(name)


def find(surveys: list[Survey], *roles: Role) -> str | None:
    return next((name for survey in surveys if (name := survey.first(*roles))), None)


def _varying(surveys: list[Survey], *roles: Role) -> list[tuple[str, Survey]]:
    """The columns of these roles that have several values among the observations."""
    return [
        (name, survey)
        for survey in surveys
        for name in survey.all(*roles)
        if survey.varies_among_observations(name)
    ]


def subject_key(surveys: list[Survey], subject: str | None) -> str:
    if subject and (study := next(filter(None, (survey.study_of(subject) for survey in surveys)), None)):
        return f"subject: [{as_yaml(study)}, {as_yaml(subject)}]  # the studies share values of {as_yaml(subject)}"
    return column_key("subject", subject, surveys[0])


def column_key(key: str, name: str | None, main: Survey) -> str:
    return f"{key}: {as_yaml(name)}" if name else f"{key}: {FILL_IN}  # {_choices(main)}"


def list_key(key: str, names: list[str], main: Survey) -> str:
    return (
        f"{key}: [{', '.join(map(as_yaml, names))}]" if names else f"{key}: [{FILL_IN}]  # {_choices(main)}"
    )


def _choices(survey: Survey) -> str:
    return "the columns are " + " ".join(listed(survey.values, most=25).split())


def as_yaml(value: str) -> str:
    """In quotes wherever any YAML reader, papermill's included, might take it for something else."""
    safe = re.fullmatch(r"([A-Za-z_]|\.\./)[\w./-]*", value) and value.lower() not in (
        *TRUTHS,
        "null",
        "y",
        "n",
    )
    return value if safe else json.dumps(value, ensure_ascii=False)
