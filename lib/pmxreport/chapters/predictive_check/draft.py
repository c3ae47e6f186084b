"""The keys that `pmxreport init --from` drafts for this chapter."""

from collections.abc import Iterator

from pmxreport import vocabulary
from pmxreport.drafting import (
    Files,
    Survey,
    as_yaml,
    column_key,
    covariate_keys,
    event_keys,
    find,
    measurement_keys,
    observation_in,
    path_of,
)
from pmxreport.params.model import FILL_IN


def keys(files: Files) -> Iterator[str]:
    surveys, simulations = files.surveys, files.simulations
    time = find(surveys, vocabulary.TIME, vocabulary.TIME_AFTER_DOSE)
    lines: list[str] = []
    if simulations:  # or else the run has them
        lines += _simulation_keys(files, simulations, time)
    if files.runs and surveys[0].only_likelihoods:
        return iter([*lines, *_discrete_keys(files, time)])
    if population := find([*surveys, *filter(None, [simulations])], vocabulary.POPULATION_PREDICTION):
        lines += [
            f"predictions: [{as_yaml(population)}]",
            f"# prediction_correction: {as_yaml(population)}  # if doses or covariates differ within bins",
        ]
    if not time:
        lines.append(column_key("time", None, surveys[0]))
    lines.append("# bins: [0, 1, 2, 4, 8, 24]  # their edges; by default they are chosen from the times")
    return measurement_keys(files, lines)


def _discrete_keys(files: Files, time: str | None) -> Iterator[str]:
    """Only events can be simulated on other rows than the data's. Else the user says which the outcome is."""
    main, status = files.surveys[0], observation_in(files.surveys)
    of_events = event_keys(files.surveys, status)
    if files.simulations and not files.simulations.simulates(main):
        yield from of_events
    else:
        yield f"categorical: {FILL_IN}  # true for categories; for time to an event, false and the next three keys"
        yield from (f"# {line}" for line in of_events)
    if not time:
        yield column_key("time", None, main)
    yield f"time_unit: {FILL_IN}  # such as days"
    yield "# bins: [0, 7, 14, 28]  # their edges; by default they are chosen from the times"
    yield from covariate_keys(files, {find([main], vocabulary.SUBJECT), time, status, *main.computed}, False)


def _simulation_keys(files: Files, simulations: Survey, time: str | None) -> Iterator[str]:
    yield f"simulations: {path_of(simulations, files.folder)}"
    observation = observation_in(files.surveys)
    if not simulations.table.find(observation or "") and (observation or simulations.observation):
        yield column_key("simulated", simulations.observation, simulations)
    own_time = simulations.first(vocabulary.TIME, vocabulary.TIME_AFTER_DOSE)
    if own_time and not simulations.table.find(time or ""):
        yield column_key("simulated_time", own_time, simulations)
