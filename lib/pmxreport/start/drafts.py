"""Draft parameter files: sort users' files into chapters, and let each chapter write its keys."""

from collections.abc import Iterator
from pathlib import Path

from pmxreport.chapters import CHAPTERS
from pmxreport.data.read import read_whole
from pmxreport.data.runs.find import names_a_run
from pmxreport.data.runs.plain import is_table_of_estimates
from pmxreport.drafting.keys import Files, Match, as_yaml, source_keys
from pmxreport.drafting.survey import Survey
from pmxreport.faults import Refusal
from pmxreport.params.coerce import FILL_IN
from pmxreport.start.from_runs import chapters_of_runs
from pmxreport.wording import listed


def drafts(paths: list[Path], folder: Path) -> tuple[dict[str, str], list[str]]:
    """The text of each parameter file, by its stem, and what to tell the user of chapters that could not be made."""
    if absent := [str(path) for path in paths if not path.exists()]:
        raise Refusal(f"There is no file {listed(absent, 'or')}. Give --from paths from the current folder.")
    surveys = [Survey(path, read_whole(path)) for path in paths if not names_a_run(path)]
    surveys = [survey for survey in surveys if not is_table_of_estimates(survey.table)]
    runs = [path for path in paths if path not in [survey.path for survey in surveys]]
    chapters, surveys, advice = chapters_of_runs(runs, surveys, folder) if runs else ([], surveys, [])
    chapters += _chapters(surveys, folder) if surveys else []
    kinds = [kind for kind, _ in chapters]
    texts = {}
    for i, (kind, files) in enumerate(chapters):
        lines = [
            f"notebook: {kind}",
            *source_keys(files),
            *CHAPTERS[kind].load("draft", "keys")(files),
        ]
        if kinds.count(kind) > 1:
            lines.insert(1, f"title: {FILL_IN}  # what tells this chapter from the others of its kind")
        if files.surveys:
            lines.append("# prespecified: true  # were the subgroups fixed before the results were seen?")
        before = kinds[:i].count(kind)
        texts[f"{kind}-{before + 1}" if before else kind] = _HEAD + "\n".join(lines) + "\n"
    entries = "".join(f"  - {name}.yml\n" for name in texts)
    run = next((files.runs[-1] for _, files in chapters if files.runs), None)
    title = as_yaml(f"Evaluation of {run.name}") if run else f"{FILL_IN}  # the report's title"
    return texts | {"study": f"title: {title}\nchapters:\n{entries}"}, advice


_HEAD = "# Drafted from the names, values and comments in your files. Check every line.\n"


def _best(survey: Survey, simulated: bool = False) -> tuple[str, Match]:
    """The chapter that suits a file best, or the first of those that suit it equally. `simulated` is for replicates."""
    matches = {name: entry.load("draft", "match")(survey, simulated) for name, entry in CHAPTERS.items()}
    return max(matches.items(), key=lambda pair: pair[1])


def _recognised(survey: Survey) -> bool:
    return _best(survey)[1] == Match.SURE


def _chapters(surveys: list[Survey], folder: Path) -> Iterator[tuple[str, Files]]:
    """Each chapter's name and files. A file that no chapter recognises is joined to the one before."""
    simulated: dict[Survey, Survey] = {}
    for i, survey in enumerate(surveys):
        nearest_first = [*reversed(surveys[:i]), *surveys[i + 1 :]]
        fitting = [data for data in nearest_first if survey.simulates(data) and data not in simulated]
        if fitting:
            simulated[survey] = next(filter(_recognised, fitting), fitting[0])
    groups: list[list[Survey]] = []
    loose: list[Survey] = []
    for survey in (survey for survey in surveys if survey not in simulated):
        if _recognised(survey) or survey in simulated.values():
            groups.append([survey, *loose])
            loose = []
        else:
            (groups[-1] if groups else loose).append(survey)
    if not groups:  # the predictions are then left to fill in
        yield _best(loose[0])[0], Files(loose, folder)
    for main, *others in groups:
        group = [main, *(other.joined_to(main) for other in others)]
        if _recognised(main):
            yield _best(main)[0], Files(group, folder)
        for simulations in (survey for survey, data in simulated.items() if data is main):
            yield _best(simulations, simulated=True)[0], Files(group, folder, simulations)
