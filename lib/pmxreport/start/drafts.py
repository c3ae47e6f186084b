"""Draft parameter files from the columns of users' files. A definition is never guessed: it is left to fill in."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pmxreport.data.read import read_whole
from pmxreport.faults import listed
from pmxreport.params.coerce import FILL_IN, TRUTHS
from pmxreport.start import columns
from pmxreport.start.columns import Survey


def drafts(paths: list[Path], folder: Path) -> dict[str, str]:
    """The text of each parameter file, by its stem. A file without predictions is joined to the one before."""
    chapters: list[tuple[str, list[Survey]]] = []
    loose: list[Survey] = []
    for path in paths:
        survey = Survey(path, read_whole(path))
        if kind := _kind(survey):
            chapters.append((kind, [survey, *loose]))
            loose = []
        else:
            (chapters[-1][1] if chapters else loose).append(survey)
    if not chapters:  # nothing is recognised, so the predictions are left to fill in
        chapters = [("calibration" if loose[0].first(columns.STATUS) else "diagnostics", loose)]
    texts, seen = {}, Counter[str]()
    for kind, surveys in chapters:
        seen[kind] += 1
        lines = [f"notebook: {kind}", *_source(surveys, folder), *_DRAFTERS[kind](surveys)]
        lines.append("# prespecified: true  # were the subgroups fixed before the results were seen?")
        texts[kind if seen[kind] == 1 else f"{kind}-{seen[kind]}"] = _HEAD + "\n".join(lines) + "\n"
    entries = "".join(f"  - {name}.yml\n" for name in texts)
    return texts | {"study": f"title: {FILL_IN}  # the report's title\nchapters:\n{entries}"}


_HEAD = "# Drafted from the names and values of the data's columns. Check every line.\n"


def _kind(survey: Survey) -> str | None:
    if survey.first(columns.PREDICTION):
        return "diagnostics"
    return "calibration" if survey.first(columns.STATUS) and survey.probabilities() else None


def _source(surveys: list[Survey], folder: Path) -> Iterator[str]:
    def path(survey: Survey) -> str:
        file, start = survey.path.resolve(), folder.resolve()
        return _text(Path(os.path.relpath(file, start) if file.drive == start.drive else file).as_posix())

    main, *others = surveys
    yield f"data: {path(main)}"
    if main.table.blocks > 1:
        yield f"block: {FILL_IN}  # which of the table's {main.table.blocks} blocks to evaluate"
    if others:
        yield "join:"
    for other in others:
        shared = [name for name in main.values if other.table.find(name)]
        subject = other.first(columns.SUBJECT)
        if len(other.table) == len(main.table):
            yield f"  - {{file: {path(other)}}}  # as many rows as data, so joined row for row"
        elif subject and main.table.find(subject) and len(other.values[subject].values) == len(other.table):
            yield f"  - {{file: {path(other)}, by: [{_text(subject)}]}}  # one row a subject"
        else:
            common = listed(shared, most=8) or "no column"
            yield f"  - {{file: {path(other)}, by: [{FILL_IN}]}}  # the key; both have {common}"


def _diagnostics(surveys: list[Survey]) -> Iterator[str]:
    main = surveys[0]
    subject, time, observation = (
        _find(surveys, each) for each in (columns.SUBJECT, columns.TIME, columns.OBSERVATION)
    )
    predictions = main.all(columns.PREDICTION)
    yield _column("subject", subject, main)
    yield _column("observation", observation, main)
    endpoints = [
        name
        for each in surveys
        for name in each.all(columns.ENDPOINT)
        if each.varies_among_observations(name)
    ]
    if endpoints:
        yield f"endpoint: {_text(endpoints[0])}  # its values are outcomes, which are never pooled"
    yield f"unit: {FILL_IN}  # " + (
        "of each endpoint, such as {1: mg/L, 2: '%'}" if endpoints else "such as mg/L"
    )
    yield "# scale: log  # if the observation and the predictions are logarithms"
    yield _list("predictions", predictions, main)
    if time:
        yield f"time: {_text(time)}\ntime_unit: {FILL_IN}  # such as h"
    flag = _find(surveys, columns.BLQ)
    if flag:
        yield f"blq: {_text(flag)}  # records that this flags are below the quantification limit, and left out"
    else:
        yield "# lloq: 0.05  # observations below this limit are left out"
    yield from _subgroups(surveys, {subject, time, observation, flag, *endpoints, *predictions})


def _calibration(surveys: list[Survey]) -> Iterator[str]:
    main = surveys[0]
    subject, time, status = (
        _find(surveys, each) for each in (columns.SUBJECT, columns.FOLLOW_UP, columns.STATUS)
    )
    predictions = [name for name in main.probabilities() if name != time]
    codes = next(
        (f"; {status} has {each.describe(status)}" for each in surveys if status and status in each.values),
        "",
    )
    yield _column("subject", subject, main)
    yield _column("time", time, main)
    yield f"time_unit: {FILL_IN}  # such as years"
    yield _column("event", status, main)
    yield f"event_codes: [{FILL_IN}]  # the codes of the event{codes}"
    yield f"censored_codes: [{FILL_IN}]  # the codes that mean censored"
    yield "# competing_codes: [2]  # the codes of events that rule the event out"
    yield f"outcome: {FILL_IN}  # the event in words, such as death"
    yield _list("predictions", predictions, main) + "  # keep those that are for the horizon below" * (
        len(predictions) > 1
    )
    yield f"predicts: {FILL_IN}  # risk or survival"
    landmark, ending = _find(surveys, ("landmark",)), _find(surveys, ("horizon", "window"))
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


def _find(surveys: list[Survey], patterns: tuple[str, ...]) -> str | None:
    return next((name for survey in surveys if (name := survey.first(patterns))), None)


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
