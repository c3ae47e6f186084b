"""The keys that `pmxreport init --from` drafts for this chapter."""

from collections.abc import Iterator

from pmxreport import vocabulary
from pmxreport.chapters.diagnostics.results import IN_THE_UNIT, SCALE_FREE, is_positive
from pmxreport.data.limits import flags_of
from pmxreport.drafting import Files, Survey, as_list, as_yaml, list_key, measurement_keys


def keys(files: Files) -> Iterator[str]:
    main = files.surveys[0]
    lines = [list_key("predictions", main.predictions, main), _metrics_key(files), *_exploring_keys(main)]
    return measurement_keys(files, lines, described=True)


def _metrics_key(files: Files) -> str:
    """The metrics are written out, so that a new data cut cannot change the one that the findings rest on."""
    main = files.surveys[0]
    logarithms = bool(files.runs) and files.runs[-1].code.scale in ("log", "log10")
    if logarithms or _is_positive(main):
        return f"metrics: [{', '.join(SCALE_FREE + IN_THE_UNIT)}]  # the findings rest on the first"
    return f"metrics: [{', '.join(IN_THE_UNIT)}]  # put mdpe and mdape first, if observations are above 0 or logarithms"


def _exploring_keys(survey: Survey) -> Iterator[str]:
    """Keys that add exhibits, as comments: only the user knows whether these columns are what their names suggest."""
    if dose := survey.first(vocabulary.DOSE):
        yield f"# dose_column: {as_yaml(dose)}  # for the subjects' profiles, also dose-normalised"
    usual = [name for name in survey.covariates({dose}) if vocabulary.COVARIATE.matches(name)]
    usual = [name for name in usual if not vocabulary.NO_COVARIATE.matches(name)]
    if numbers := [name for name in usual if not survey.is_category(name)]:
        yield f"# continuous: {as_list(numbers)}  # to plot these against each other"
    if estimates := survey.all(vocabulary.PARAMETER) + survey.individual_parameters:
        yield f"# exposures: {as_list(estimates)}  # to summarise these by subgroup"


def _is_positive(survey: Survey) -> bool:
    if survey.observation is None:
        return False
    measured = survey.observed & ~survey.likelihoods
    for flag in survey.limit_flags[:1]:
        measured &= ~flags_of(survey.table, flag).beyond
    predictions = [survey.table.column(name).numbers[measured] for name in survey.predictions]
    return is_positive(survey.table.column(survey.observation).numbers[measured], predictions)
