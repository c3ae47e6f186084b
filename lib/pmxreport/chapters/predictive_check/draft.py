"""The keys that `pmxreport init --from` drafts for this chapter."""

from collections.abc import Iterator

from pmxreport import vocabulary
from pmxreport.drafting.keys import (
    Files,
    Match,
    as_yaml,
    column_key,
    find,
    measurement_keys,
    observation_in,
    path_of,
)
from pmxreport.drafting.survey import Survey


def match(survey: Survey, simulated: bool) -> Match:
    return Match.SURE if simulated else Match.NO


def keys(files: Files) -> Iterator[str]:
    surveys, simulations = files.surveys, files.simulations
    assert simulations is not None
    time = find(surveys, vocabulary.TIME, vocabulary.TIME_AFTER_DOSE)
    lines = [f"simulations: {path_of(simulations, files.folder)}"]
    for key, name, other in (
        ("simulated", observation_in(surveys), simulations.observation),
        ("simulated_time", time, simulations.first(vocabulary.TIME, vocabulary.TIME_AFTER_DOSE)),
    ):
        if not (name and simulations.table.find(name)) and (other or (name and key == "simulated")):
            lines.append(column_key(key, other, simulations))
    if population := find([*surveys, simulations], vocabulary.POPULATION_PREDICTION):
        lines += [
            f"predictions: [{as_yaml(population)}]",
            f"# prediction_correction: {as_yaml(population)}  # if doses or covariates differ within bins",
        ]
    if not time:
        lines.append(column_key("time", None, surveys[0]))
    lines.append("# bins: [0, 1, 2, 4, 8, 24]  # their edges; by default they are chosen from the times")
    return measurement_keys(surveys, lines)
