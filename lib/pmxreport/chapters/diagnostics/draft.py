"""The keys that `pmxreport init --from` drafts for this chapter."""

from collections.abc import Iterator

from pmxreport.drafting import (
    Files,
    Match,
    Survey,
    list_key,
    measurement_keys,
)


def match(survey: Survey, simulated: bool) -> Match:
    return Match.NO if simulated else Match.SURE if survey.predictions else Match.LAST_RESORT


def keys(files: Files) -> Iterator[str]:
    main = files.surveys[0]
    return measurement_keys(files, [list_key("predictions", main.predictions, main)], described=True)
