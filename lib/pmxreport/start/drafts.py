"""Draft parameter files from the columns of users' files. A definition is never guessed: it is left to fill in."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pmxreport import vocabulary
from pmxreport.data.read import read_whole
from pmxreport.faults import Refusal, listed
from pmxreport.params.coerce import FILL_IN, TRUTHS
from pmxreport.start.columns import Survey
from pmxreport.vocabulary import Role


def drafts(paths: list[Path], folder: Path) -> dict[str, str]:
    """The text of each parameter file, by its stem."""
    if absent := [str(path) for path in paths if not path.is_file()]:
        raise Refusal(f"There is no file {listed(absent, 'or')}. Give --from paths from the current folder.")
    chapters = list(_chapters([Survey(path, read_whole(path)) for path in paths], folder))
    kinds = [kind for kind, _, _ in chapters]
    texts = {}
    for i, (kind, surveys, keys) in enumerate(chapters):
        lines = [f"notebook: {kind}", *_source(surveys, folder), *keys]
        if kinds.count(kind) > 1:
            lines.insert(1, f"title: {FILL_IN}  # what tells this chapter from the others of its kind")
        lines.append("# prespecified: true  # were the subgroups fixed before the results were seen?")
        before = kinds[:i].count(kind)
        texts[f"{kind}-{before + 1}" if before else kind] = _HEAD + "\n".join(lines) + "\n"
    entries = "".join(f"  - {name}.yml\n" for name in texts)
    return texts | {"study": f"title: {FILL_IN}  # the report's title\nchapters:\n{entries}"}


_HEAD = "# Drafted from the names and values of the data's columns. Check every line.\n"


def _kind(survey: Survey) -> str | None:
    if survey.predictions:
        return "diagnostics"
    return "calibration" if survey.first(vocabulary.STATUS) and survey.probabilities() else None


def _chapters(surveys: list[Survey], folder: Path) -> Iterator[tuple[str, list[Survey], Iterator[str]]]:
    """Each chapter's kind, data files and own keys. A file without predictions is joined to the one before."""
    simulated: dict[Survey, Survey] = {}
    for i, survey in enumerate(surveys):
        nearest_first = [*reversed(surveys[:i]), *surveys[i + 1 :]]
        fitting = [data for data in nearest_first if survey.simulates(data) and data not in simulated]
        if fitting:
            simulated[survey] = next(filter(_kind, fitting), fitting[0])
    groups: list[list[Survey]] = []
    loose: list[Survey] = []
    for survey in (each for each in surveys if each not in simulated):
        if _kind(survey) or survey in simulated.values():
            groups.append([survey, *loose])
            loose = []
        else:
            (groups[-1] if groups else loose).append(survey)
    if not groups:  # nothing is recognised, so the predictions are left to fill in
        unknown = "calibration" if loose[0].first(vocabulary.STATUS) else "diagnostics"
        yield unknown, loose, _DRAFTERS[unknown](loose)
    for main, *others in groups:
        group = [main, *(other.joined_to(main) for other in others)]
        if kind := _kind(main):
            yield kind, group, _DRAFTERS[kind](group)
        for simulations in (each for each, data in simulated.items() if data is main):
            yield "predictive_check", group, _predictive_check(group, simulations, folder)


def _path(survey: Survey, folder: Path) -> str:
    file, start = survey.path.resolve(), folder.resolve()
    return _text(Path(os.path.relpath(file, start) if file.drive == start.drive else file).as_posix())


def _source(surveys: list[Survey], folder: Path) -> Iterator[str]:
    path = partial(_path, folder=folder)
    main, *others = surveys
    yield f"data: {path(main)}"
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
            yield f"  - {{file: {path(other)}, by: [{_text(subject)}]}}  # one row a subject"
        elif other.take and (subject := main.first(vocabulary.SUBJECT)):
            take = ", ".join(map(_text, other.take))
            yield f"  - {{file: {path(other)}, by: [{_text(subject)}], take: [{take}]}}"
        elif row:
            yield f"  - {{file: {path(other)}, by: [{_text(row)}]}}  # by row number"
        else:
            common = listed(shared, most=8) or "no column"
            yield f"  - {{file: {path(other)}, by: [{FILL_IN}]}}  # the key; both have {common}"


def _diagnostics(surveys: list[Survey]) -> Iterator[str]:
    predictions = surveys[0].predictions
    return _measurements(surveys, [_list("predictions", predictions, surveys[0])])


def _predictive_check(surveys: list[Survey], simulations: Survey, folder: Path) -> Iterator[str]:
    time = _find(surveys, vocabulary.TIME, vocabulary.TIME_AFTER_DOSE)
    keys = [f"simulations: {_path(simulations, folder)}"]
    for key, name, other in (
        ("simulated", _observation(surveys), simulations.observation),
        ("simulated_time", time, simulations.first(vocabulary.TIME, vocabulary.TIME_AFTER_DOSE)),
    ):
        if not (name and simulations.table.find(name)) and (other or (name and key == "simulated")):
            keys.append(_column(key, other, simulations))
    if population := _find([*surveys, simulations], vocabulary.POPULATION_PREDICTION):
        keys += [
            f"predictions: [{_text(population)}]",
            f"# prediction_correction: {_text(population)}  # if doses or covariates differ within bins",
        ]
    if not time:
        keys.append(_column("time", None, surveys[0]))
    keys.append("# bins: [0, 1, 2, 4, 8, 24]  # their edges; by default they are chosen from the times")
    return _measurements(surveys, keys)


def _observation(surveys: list[Survey]) -> str | None:
    return next(filter(None, (survey.observation for survey in surveys)), None)


def _measurements(surveys: list[Survey], keys: list[str]) -> Iterator[str]:
    main = surveys[0]
    subject, time = (
        _find(surveys, vocabulary.SUBJECT),
        _find(surveys, vocabulary.TIME, vocabulary.TIME_AFTER_DOSE),
    )
    observation = _observation(surveys)
    yield _subject(surveys, subject)
    yield _column("observation", observation, main)
    endpoints = [name for name, _ in _varying(surveys, vocabulary.ENDPOINT, vocabulary.SPECIMEN)]
    if endpoints:
        yield f"endpoint: {_text(endpoints[0])}  # its values are outcomes, which are never pooled"
    mixed = _varying(
        surveys, vocabulary.SPECIMEN, vocabulary.SCENARIO, vocabulary.REPLICATE, vocabulary.DERIVED
    )
    if choices := [
        f"{name} ({survey.describe(name)})" for name, survey in mixed if name not in endpoints[:1]
    ]:
        yield f"where: {FILL_IN}  # which records count, by {' '.join(listed(choices).split())}"
    yield f"unit: {FILL_IN}  # " + (
        "of each endpoint, such as {1: mg/L, 2: '%'}" if endpoints else "such as mg/L"
    )
    yield "# scale: log  # if the observation and the predictions are logarithms"
    yield from keys
    if time:
        yield f"time: {_text(time)}\ntime_unit: {FILL_IN}  # such as h"
    roles = vocabulary.LIMIT_FLAG, vocabulary.RESULT_TEXT
    flag = next((name for survey in surveys for name in survey.all(*roles) if survey.flags_limit(name)), None)
    if flag:
        yield f"blq: {_text(flag)}  # flags the records below the quantification limit"
    if limit := _find(surveys, vocabulary.LOWER_LIMIT):
        yield f"# lloq: {_text(limit)}  # the quantification limit, if it is on the observation's scale"
    elif not flag:
        yield "# lloq: 0.05  # the quantification limit"
    yield from _subgroups(surveys, {subject, time, observation, flag, *endpoints})


def _calibration(surveys: list[Survey]) -> Iterator[str]:
    main = surveys[0]
    subject, time, status = (
        _find(surveys, each) for each in (vocabulary.SUBJECT, vocabulary.FOLLOW_UP, vocabulary.STATUS)
    )
    predictions = [name for name in main.probabilities() if name != time]
    codes = next(
        (f"; {status} has {each.describe(status)}" for each in surveys if status and status in each.values),
        "",
    )
    yield _subject(surveys, subject)
    yield _column("time", time, main)
    yield f"time_unit: {FILL_IN}  # such as years"
    yield "# time_from: landmark  # if follow-up is not counted from the study's origin"
    yield _column("event", status, main)
    yield f"event_codes: [{FILL_IN}]  # the codes of the event{codes}"
    yield f"censored_codes: [{FILL_IN}]  # the codes that mean censored"
    yield "# competing_codes: [2]  # the codes of events that rule the event out"
    yield f"outcome: {FILL_IN}  # the event in words, such as death"
    if len(predictions) > 1:  # some may be for another event or time, which no check could tell
        found = " ".join(listed(predictions).split())
        yield f"predictions: [{FILL_IN}]  # those for this event and horizon, among {found}"
    else:
        yield _list("predictions", predictions, main)
    yield f"predicts: {FILL_IN}  # risk or survival"
    landmark, ending = _find(surveys, vocabulary.LANDMARK), _find(surveys, vocabulary.HORIZON)
    yield (
        f"landmark: {_text(landmark)}"
        if landmark
        else f"landmark: {FILL_IN}  # when the predictions were made: 0 at entry"
    )
    yield (
        f"{ending.lower()}: {_text(ending)}"
        if ending
        else f"horizon: {FILL_IN}  # the time that they are for, from entry"
    )
    yield f"validation: {FILL_IN}  # external, split, cross-validation or apparent"
    yield from _subgroups(surveys, {subject, time, status, *predictions})


_DRAFTERS = {"diagnostics": _diagnostics, "calibration": _calibration}


def _subgroups(surveys: list[Survey], used: set[str | None]) -> Iterator[str]:
    yield "subgroups:  # take the # from those that you want"
    for survey in surveys:
        for name in survey.covariates(used)[:30]:
            entry = (
                _text(name) if survey.is_category(name) else f"{{column: {_text(name)}, cuts: [{FILL_IN}]}}"
            )
            yield f"  # - {entry}  # {survey.describe(name)}"
            used.add(name)


def _find(surveys: list[Survey], *roles: Role) -> str | None:
    return next((name for survey in surveys if (name := survey.first(*roles))), None)


def _varying(surveys: list[Survey], *roles: Role) -> list[tuple[str, Survey]]:
    """The columns of these roles that have several values among the observations."""
    return [
        (name, survey)
        for survey in surveys
        for name in survey.all(*roles)
        if survey.varies_among_observations(name)
    ]


def _subject(surveys: list[Survey], subject: str | None) -> str:
    if subject and (study := next(filter(None, (survey.study_of(subject) for survey in surveys)), None)):
        return f"subject: [{_text(study)}, {_text(subject)}]  # the studies share values of {_text(subject)}"
    return _column("subject", subject, surveys[0])


def _column(key: str, name: str | None, main: Survey) -> str:
    return f"{key}: {_text(name)}" if name else f"{key}: {FILL_IN}  # {_choices(main)}"


def _list(key: str, names: list[str], main: Survey) -> str:
    return f"{key}: [{', '.join(map(_text, names))}]" if names else f"{key}: [{FILL_IN}]  # {_choices(main)}"


def _choices(survey: Survey) -> str:
    return "the columns are " + " ".join(listed(survey.values, most=25).split())


def _text(value: str) -> str:
    """In quotes wherever any YAML reader, papermill's included, might take it for something else."""
    safe = re.fullmatch(r"([A-Za-z_]|\.\./)[\w./-]*", value) and value.lower() not in (
        *TRUTHS,
        "null",
        "y",
        "n",
    )
    return value if safe else json.dumps(value, ensure_ascii=False)
