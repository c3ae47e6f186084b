"""Draft parameter files: sort users' files into chapters, and let each chapter write its keys."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pmxreport import vocabulary
from pmxreport.chapters import CHAPTERS
from pmxreport.data.load import with_run
from pmxreport.data.read import read_whole
from pmxreport.data.runs.data_set import find_data_set
from pmxreport.data.runs.find import is_table_of_estimates, names_a_run, open_runs
from pmxreport.data.runs.listing import LAST
from pmxreport.data.runs.nonmem import NonmemRun
from pmxreport.data.runs.records import records_of, simulation_table
from pmxreport.data.runs.run import Run, RunFiles
from pmxreport.drafting import Files, Survey, as_yaml, flags_a_sample, source_keys
from pmxreport.faults import Refusal
from pmxreport.params.chapter import Context
from pmxreport.params.measured import Measured
from pmxreport.params.model import FILL_IN
from pmxreport.wording import listed

_HEAD = "# Drafted from the names, values and comments in your files. Check every line.\n"
_PLACE = "--from"
_NO_ERRORS = "No chapter of prediction errors was drafted"


def drafts(paths: list[Path], folder: Path) -> tuple[dict[str, str], list[str]]:
    """The text of each parameter file, by its stem, and what to tell the user of chapters that could not be made."""
    if absent := [str(path) for path in paths if not path.exists()]:
        raise Refusal(f"There is no file {listed(absent, 'or')}. Give --from paths from the current folder.")
    has_run = any(names_a_run(path) and not _psn_vpc(path) for path in paths)
    paths = [file for path in paths for file in _psn_vpc(path, has_run) or [path]]
    surveys = [Survey(path, read_whole(path)) for path in paths if not names_a_run(path)]
    surveys = [survey for survey in surveys if not is_table_of_estimates(survey.table)]
    runs = [path for path in paths if path not in [survey.path for survey in surveys]]
    chapters, advice = list[tuple[str, Files]](), list[str]()
    if runs:
        chapters, surveys, advice = _chapters_of_runs(runs, surveys, folder)
    if surveys:
        chapters += _chapters(surveys, folder)
    kinds = [kind for kind, _ in chapters]
    texts = {}
    for i, (kind, files) in enumerate(chapters):
        lines = [f"notebook: {kind}", *source_keys(files), *CHAPTERS[kind].load("draft", "keys")(files)]
        if kinds.count(kind) > 1:
            lines.insert(1, f"title: {FILL_IN}  # what tells this chapter from the others of its kind")
        if files.surveys:
            lines.append("# prespecified: true  # were the subgroups fixed before the results were seen?")
        before = kinds[:i].count(kind)
        texts[f"{kind}-{before + 1}" if before else kind] = _HEAD + "\n".join(lines) + "\n"
    entries = "".join(f"  - {name}.yml\n" for name in ("opening", *texts, "closing"))
    run = next((files.runs[-1] for _, files in chapters if files.runs), None)
    title = as_yaml(f"Evaluation of {run.name}") if run else f"{FILL_IN}  # the report's title"
    return texts | {"study": f"title: {title}\nchapters:\n{entries}"}, advice


def _psn_vpc(path: Path, has_run: bool = False) -> list[Path]:
    """The tables of a folder of PsN's vpc: its simulations, after its observations unless a run gives those."""
    if not (path.is_dir() and ((path / "vpc_results.csv").exists() or any(path.glob("m1/vpc_simulation.*")))):
        return []
    simulated = sorted(path.glob("m1/vpc_simulation.*.npctab.dta*"))
    if not simulated:
        raise Refusal(
            f"{path}: PsN's table m1/vpc_simulation.1.npctab.dta is not in it. Unpack m1.zip, if it has one."
        )
    if len(simulated) > 1:
        raise Refusal(
            f"{path}: PsN split its simulations into {len(simulated)} tables.",
            "Put them into one file, and name that.",
        )
    return simulated if has_run else [path / "m1/vpc_original.npctab.dta", *simulated]


def _chapters_of_runs(
    paths: list[Path], tables: list[Survey], folder: Path
) -> tuple[list[tuple[str, Files]], list[Survey], list[str]]:
    """The chapters of some runs, the `tables` that they leave for others, and what to tell the user."""
    runs = _opened(paths)
    last, keys, advice, run_keys = runs[-1], dict[str, object](), [], tuple[str, ...]()
    for run in runs:
        if isinstance(run, NonmemRun) and run.listing.estimating > 1:
            keys["problem"] = run.listing.index + 1
            run_keys = (f"problem: {keys['problem']}  # the last of those that have estimates",)
    chapters = [("model", Files([], folder, runs=runs, run_keys=run_keys))]
    if not last.program:
        return chapters, tables, []
    try:
        if isinstance(last, NonmemRun):
            find_data_set(last.listing, RunFiles(Path(), _PLACE))
    except Refusal as refusal:
        cause = str(refusal).partition("\n")[0].removeprefix(f"{last.path}: ")
        keys["data_set"] = False
        run_keys += (f"data_set: false  # the tables alone are read: {cause}",)
        advice.append(f"The run's records are taken from its tables alone: {cause}")
    try:
        params = Measured.within(Context(_PLACE), {"run": last.path, "blq": False, **keys})
        records = records_of(last, with_run(params), ["*"])
    except Refusal as refusal:
        cause = "Only the run's estimates were drafted, since its records cannot be read:"
        return chapters, tables, [cause, str(refusal)]
    main = Survey(Path(last.path), records.table, computed=frozenset(records.own))
    advice += [remark for remark in main.table.remarks if "$INPUT" in remark]
    simulations = [
        table
        for table in tables
        if table.has_replicates or table.simulates(main) or (main.only_likelihoods and table.repeats_subjects)
    ]
    others = [table for table in tables if table not in simulations]
    joined = [table for table in others if not (table.predictions or table.probabilities())]
    files = Files([main, *joined], folder, None, runs, run_keys, records.ignored)
    if not main.predictions:
        advice.append(f"{_NO_ERRORS}, since the run's tables have neither PRED nor IPRED.")
    elif main.only_likelihoods:
        advice.append(f"{_NO_ERRORS}, since the run's Y is a likelihood in every record.")
    else:
        chapters.append(("diagnostics", files))
    chapters += [("predictive_check", replace(files, simulations=table)) for table in simulations]
    if not simulations and (simulated := simulation_table(last, RunFiles(Path(), _PLACE))):
        ignored = any(flags_a_sample(records.ignored, flag) for flag in main.limit_flags)
        if ignored and len(read_whole(Path(simulated))) % len(main.table) == 0:
            advice.append(
                "No predictive check was drafted, since the run's simulation lacks the samples below the limit. "
                "Simulate with them as observations: not ignored, and with MDV 0. Give --from that table too."
            )
        else:
            chapters.append(("predictive_check", files))
    elif not simulations and main.only_likelihoods:
        advice.append(
            "For a predictive check of events or categories, give --from a table of simulations too."
        )
    return chapters, [table for table in others if table not in joined], advice


def _opened(paths: list[Path]) -> list[Run]:
    """The runs, under the names of their files, or of their folders where the files have one name."""
    names = [path.as_posix() for path in paths]
    labels = [path.resolve().stem for path in paths]
    if len(set(labels)) < len(labels):
        labels = [path.resolve().parent.name for path in paths]
    if len(set(labels)) == len(paths) > 1:
        return open_runs(dict(zip(labels, names, strict=True)), Path(), _PLACE, LAST)
    return open_runs(tuple(names), Path(), _PLACE, LAST)


def _recognised(survey: Survey) -> bool:
    """Whether a file has predictions, of measurements or of an event."""
    return bool(survey.predictions or (survey.first(vocabulary.STATUS) and survey.probabilities()))


def _chapters(surveys: list[Survey], folder: Path) -> Iterator[tuple[str, Files]]:
    """Each chapter's name and files. A file without predictions is joined to the one before, or else to the first."""
    simulated: dict[Survey, Survey] = {}
    for i, survey in enumerate(surveys):
        nearest_first = [*reversed(surveys[:i]), *surveys[i + 1 :]]
        fitting = [data for data in nearest_first if survey.simulates(data) and data not in simulated]
        if fitting:
            simulated[survey] = next(filter(_recognised, fitting), fitting[0])
    tables = [survey for survey in surveys if survey not in simulated]
    # Where no file has predictions, those of the first are left to fill in.
    mains = [survey for survey in tables if _recognised(survey) or survey in simulated.values()] or tables[:1]
    groups, main = {main: [main] for main in mains}, mains[0]
    for survey in tables:
        if survey in groups:
            main = survey
        else:
            groups[main].append(survey)
    for main, group in groups.items():
        if _recognised(main) or not simulated:
            of_events = main.first(vocabulary.STATUS) and not main.predictions
            yield "calibration" if of_events else "diagnostics", Files(group, folder)
        for simulations in (survey for survey, data in simulated.items() if data is main):
            yield "predictive_check", Files(group, folder, simulations)
