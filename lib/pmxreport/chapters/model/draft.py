"""The keys that `pmxreport init --from` drafts for this chapter."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pmxreport import vocabulary
from pmxreport.chapters.model.results import on_other_scales, transform_in_code
from pmxreport.data.runs.comments import caption_of, part_of, reading_of
from pmxreport.data.runs.nonmem import NonmemRun
from pmxreport.data.runs.run import Parameter, Run
from pmxreport.drafting import Files, as_yaml, path_of
from pmxreport.faults import Refusal
from pmxreport.params.model import FILL_IN
from pmxreport.params.yaml_file import read_yaml


def keys(files: Files) -> Iterator[str]:
    yield "runs:  # the last is reported"
    labelled = any(run.label != Path(run.path).stem for run in files.runs)
    for run in files.runs:
        path = path_of(run, files.folder)
        yield f"  {as_yaml(run.label)}: {path}" if labelled else f"  - {path}"
    yield from files.run_keys
    yield from _run_log(files.runs)
    yield "parameters:  # each may have label, unit, group and transform"
    yield "  # transform: log or logit for a fixed effect on that scale; lognormal or proportional for a CV"
    for parameter in files.runs[-1].parameters:
        yield _entry(parameter.name, parameter, files.runs[-1])
    for run, parameter in on_other_scales(files.runs):
        yield _entry(f"{run.label}.{parameter.name}", parameter, run)
    yield "# samples: bootstrap_dir1  # PsN's folder of a bootstrap or SIR, or a table of parameter vectors"
    yield from _effects(files.runs[-1])


def _run_log(runs: list[Run]) -> Iterator[str]:
    """The keys `parents` and `descriptions`, from bbr's files or the comments of PsN's run record."""
    by_number = {_run_number(run.label): run.label for run in runs}
    records = {run.label: _record_of(run) for run in runs}
    parents, descriptions = {}, {}
    for label, record in records.items():
        tags = record.tags
        if parent := by_number.get(_run_number(record.based_on)):
            parents[label], tags = parent, [tag for tag in tags if tag not in records[parent].tags]
        descriptions[label] = ": ".join(filter(None, [record.description, ", ".join(tags)]))
    if parents:
        yield f"parents: {_as_map({as_yaml(run): as_yaml(parent) for run, parent in parents.items()})}"
    if len(runs) > 1 and any(descriptions.values()):
        yield "descriptions:"
        for label, text in descriptions.items():
            yield f"  {as_yaml(label)}: {as_yaml(text)}" if text else f"  # {as_yaml(label)}: {FILL_IN}"


def _run_number(name: str) -> str:
    """
    >>> _run_number("run005"), _run_number("../models/5")
    ('5', '5')
    """
    return re.sub(r"(?i)^(.*/)?(run)?0*(?=.)", "", name)


class _Record(NamedTuple):
    """What a modeller noted of a run."""

    based_on: str = ""
    description: str = ""
    tags: Sequence[str] = ()


def _record_of(run: Run) -> _Record:
    if not isinstance(run, NonmemRun):
        return _Record()
    with suppress(Refusal):  # bbr keeps a file beside the run's folder
        noted = read_yaml(Path(run.path).resolve().parent.parent / f"{Path(run.path).stem}.yaml")
        based_on, description, tags = (
            [str(item) for item in np.ravel(noted.get(key) or [])]
            for key in ("based_on", "description", "tags")
        )
        return _Record("".join(based_on[:1]), " ".join(description), tags)
    parents = re.findall(r"(?m)^;.*Based on: *([^\s\[]*)", run.listing.head)
    descriptions = re.findall(r"(?m)^;.*Description: *(?:\n;+(?!.*:) *)?(.*)", run.listing.head)
    return _Record("".join(parents[:1]), "".join(descriptions[:1]).strip())


def _effects(run: Run) -> Iterator[str]:
    """The model's own covariate lines, as a comment to start from."""
    others = vocabulary.is_bookkeeping, vocabulary.NO_COVARIATE.matches
    items = {name for name in run.code.tested if not any(is_other(name) for is_other in others)}
    lines = []
    for name, texts in run.code.typical_formulas().items():
        text = re.sub(r"\b(EXP|LOG|SQRT)\(", lambda call: call[0].lower(), "\n".join(texts))
        formula, *branches = text.split("\n")
        covariates = dict.fromkeys(word for word in re.findall(r"\w+", text) if word in items)
        if covariates:
            if branches:
                formula = f"{FILL_IN}  # {formula}, where"
            lines += [f"  {as_yaml(name)}:", f"    formula: {formula}"]
            lines += [f"    # {branch}" for branch in branches]
            lines.append(f"    reference: {_as_map(dict.fromkeys(covariates, FILL_IN))}")
            lines.append(f"    at: {_as_map(dict.fromkeys(covariates, f'[{FILL_IN}]'))}")
    if lines:
        yield "# effect_band: [0.8, 1.25]  # the ratios to shade"
        yield "# effects:  # for a forest plot, take the # from those that you want. Write an if as in THETA5 ** (SEX == 1)"
        yield from (f"# {line.replace('THETA_', 'THETA')}" for line in lines)


def _entry(name: str, parameter: Parameter, run: Run) -> str:
    keys = _declaration(parameter, transform_in_code(run, parameter))
    entry = {key: as_yaml(value) for key, value in keys.items() if value}
    if not re.fullmatch(r"(OMEGA|SIGMA)\(\d+,\d+\)", name):
        name = as_yaml(name)
    if not entry:
        return f"  # {name}: {{label: {FILL_IN}}}"
    return f"  {name}: {_as_map(entry)}"


def _as_map(entries: dict[str, str]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in entries.items()) + "}"


def _declaration(parameter: Parameter, transform: str | None) -> dict[str, str | None]:
    """The transform is that of the parameter's own line of code. A comment gives only the label and the unit."""
    reading, part = reading_of(parameter.comment), part_of(parameter)
    if parameter.between:
        return {}
    if parameter.kind != "effect":
        return {"label": reading.label, "transform": None if parameter.fixed else transform}
    if reading.transform not in (None, transform):  # the comment names a scale, which the label must keep
        return {"label": caption_of(parameter.comment), "group": part}
    if part == "covariate" and transform:  # on the log scale it may be an exponent, or a fold change
        return {"label": f"{reading.label} ({transform} scale)", "group": part}
    label = reading.label
    if transform == "log":  # once it is transformed back, LTVCL is TVCL
        label = re.sub(r"(?i)^(?:ln|log)_?|^l(?=tv|cl|[vqk])", "", label)
    return {"label": label, "unit": reading.unit, "transform": transform, "group": part}
