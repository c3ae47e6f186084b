"""The keys that `pmxreport init --from` drafts for this chapter."""

import re
from collections.abc import Iterator
from pathlib import Path

from pmxreport.data.runs.comments import caption_of, part_of, reading_of
from pmxreport.data.runs.run import Parameter
from pmxreport.drafting.keys import Files, Match, as_yaml, path_of
from pmxreport.drafting.survey import Survey
from pmxreport.params.coerce import FILL_IN


def match(survey: Survey, simulated: bool) -> Match:
    """It is drafted from runs, and from no table of records."""
    return Match.NO


def keys(files: Files) -> Iterator[str]:
    yield "runs:  # the first is the reference, and the last is reported"
    labelled = any(run.label != Path(run.path).stem for run in files.runs)
    for run in files.runs:
        path = path_of(run, files.folder)
        yield f"  {as_yaml(run.label)}: {path}" if labelled else f"  - {path}"
    yield "parameters:  # each may have label, unit, group and transform"
    yield "  # transform: log or logit for a fixed effect on that scale; lognormal or proportional for a variance's CV"
    for parameter in files.runs[-1].parameters:
        coded = files.runs[-1].code.transform(parameter.symbol) if parameter.symbol else None
        guesses = _guesses(parameter, coded)
        entry = ", ".join(f"{key}: {as_yaml(value)}" for key, value in guesses.items() if value)
        name = (
            parameter.name
            if re.fullmatch(r"(OMEGA|SIGMA)\(\d+,\d+\)", parameter.name)
            else as_yaml(parameter.name)
        )
        yield f"  {name}: {{{entry}}}" if entry else f"  # {name}: {{label: {FILL_IN}}}"


def _guesses(parameter: Parameter, coded: str | None) -> dict[str, str | None]:
    """A transform is the one that the model's code has. The comment decides only where the code does not tell."""
    reading, part = reading_of(parameter.comment), part_of(parameter)
    if parameter.between:
        return {}
    if parameter.kind != "effect":
        words = caption_of(parameter.comment).lower()
        spread = parameter.kind in ("variance", "sd") and not parameter.fixed
        lognormal = (
            parameter.lognormal or reading.transform == "log" or re.search(r"log-?normal|exponential", words)
        )
        proportional = part == "residual" and re.search(r"prop", words)
        transform = "lognormal" if lognormal else "proportional" if proportional else None
        return {
            "label": reading.label,
            "transform": (transform if coded is None else coded) if spread else None,
        }
    if part == "covariate":  # on the log scale it may be an exponent, or a fold change
        scale = reading.transform or coded
        return {
            "label": f"{reading.label} ({scale} scale)" if scale else reading.label,
            "unit": reading.unit,
            "group": part,
        }
    if coded == "" and reading.transform:
        return {"label": caption_of(parameter.comment), "group": part}
    # Once it is transformed back, LTVCL is TVCL.
    label = (
        re.sub(r"(?i)^(?:ln|log)_?|^l(?=tv|cl|[vqk])", "", reading.label) if coded == "log" else reading.label
    )
    return {"label": label, "unit": reading.unit, "transform": coded or reading.transform, "group": part}
