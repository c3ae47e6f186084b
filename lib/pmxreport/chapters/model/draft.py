"""The keys that `pmxreport init --from` drafts for this chapter."""

import re
from collections.abc import Iterator
from pathlib import Path

from pmxreport.chapters.model.results import on_other_scales, transform_in_code
from pmxreport.data.runs.comments import caption_of, part_of, reading_of
from pmxreport.data.runs.run import Parameter, Run
from pmxreport.drafting import Files, as_yaml, path_of
from pmxreport.params.model import FILL_IN


def keys(files: Files) -> Iterator[str]:
    yield "runs:  # the first is the reference, and the last is reported"
    labelled = any(run.label != Path(run.path).stem for run in files.runs)
    for run in files.runs:
        path = path_of(run, files.folder)
        yield f"  {as_yaml(run.label)}: {path}" if labelled else f"  - {path}"
    yield from files.run_keys
    yield "parameters:  # each may have label, unit, group and transform"
    yield "  # transform: log or logit for a fixed effect on that scale; lognormal or proportional for a CV"
    for parameter in files.runs[-1].parameters:
        yield _entry(parameter.name, parameter, files.runs[-1])
    for run, parameter in on_other_scales(files.runs):
        yield _entry(f"{run.label}.{parameter.name}", parameter, run)


def _entry(name: str, parameter: Parameter, run: Run) -> str:
    keys = _declaration(parameter, transform_in_code(run, parameter))
    entry = ", ".join(f"{key}: {as_yaml(value)}" for key, value in keys.items() if value)
    if not re.fullmatch(r"(OMEGA|SIGMA)\(\d+,\d+\)", name):
        name = as_yaml(name)
    if not entry:
        return f"  # {name}: {{label: {FILL_IN}}}"
    return f"  {name}: {{{entry}}}"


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
