"""The keys that `pmxreport init --from` drafts for this chapter."""

from collections.abc import Iterator

from pmxreport import vocabulary
from pmxreport.drafting import (
    Files,
    Match,
    Survey,
    as_yaml,
    column_key,
    find,
    measurement_keys,
    observation_in,
    path_of,
)


def match(survey: Survey, simulated: bool) -> Match:
    return Match.SURE if simulated else Match.NO


def keys(files: Files) -> Iterator[str]:
    surveys, simulations = files.surveys, files.simulations
    time = find(surveys, vocabulary.TIME, vocabulary.TIME_AFTER_DOSE)
    lines = (
        list(_simulation_keys(files, simulations, time)) if simulations else []
    )  # or else the run has them
    if population := find([*surveys, *filter(None, [simulations])], vocabulary.POPULATION_PREDICTION):
        lines += [
            f"predictions: [{as_yaml(population)}]",
            f"# prediction_correction: {as_yaml(population)}  # if doses or covariates differ within bins",
        ]
    if not time:
        lines.append(column_key("time", None, surveys[0]))
    lines.append("# bins: [0, 1, 2, 4, 8, 24]  # their edges; by default they are chosen from the times")
    return measurement_keys(files, lines)


def _simulation_keys(files: Files, simulations: Survey, time: str | None) -> Iterator[str]:
    yield f"simulations: {path_of(simulations, files.folder)}"
    for key, name, other in (
        ("simulated", observation_in(files.surveys), simulations.observation),
        ("simulated_time", time, simulations.first(vocabulary.TIME, vocabulary.TIME_AFTER_DOSE)),
    ):
        if not (name and simulations.table.find(name)) and (other or (name and key == "simulated")):
            yield column_key(key, other, simulations)
