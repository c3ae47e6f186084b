"""Which chapters `init` drafts from runs: their estimates, the last one's errors, and a predictive check."""

from pathlib import Path

from pmxreport.data.load import with_run
from pmxreport.data.runs.files import RunFiles
from pmxreport.data.runs.find import open_runs
from pmxreport.data.runs.records import records_of
from pmxreport.data.runs.supplied import simulation_table
from pmxreport.drafting.keys import Files
from pmxreport.drafting.survey import Survey
from pmxreport.faults import Refusal
from pmxreport.params.chapter import Context
from pmxreport.params.measured import Measured

PLACE = "--from"


def chapters_of_runs(
    paths: list[Path], tables: list[Survey], folder: Path
) -> tuple[list[tuple[str, Files]], list[Survey], list[str]]:
    """The chapters, the `tables` that they leave for others, and the reason for any chapter that is missing."""
    names = [path.as_posix() for path in paths]
    stems = [path.resolve().stem for path in paths]
    labels = stems if len(set(stems)) == len(stems) else [path.resolve().parent.name for path in paths]
    runs = open_runs(
        dict(zip(labels, names, strict=True)) if len(set(labels)) == len(paths) > 1 else tuple(names),
        Path(),
        PLACE,
    )
    chapters, last = [("model", Files([], folder, runs=runs))], runs[-1]
    if not last.program:
        return chapters, tables, []
    try:
        params = with_run(Measured.within(Context(PLACE), {"run": last.path}))
        records = records_of(last, params, ["*"])
    except Refusal as refusal:
        return (
            chapters,
            tables,
            ["Only the run's estimates were drafted, since its records cannot be read:", str(refusal)],
        )
    main = Survey(Path(last.path), records.table, computed=frozenset(records.own))
    simulations = [table for table in tables if table.simulates(main)]
    others = [table for table in tables if table not in simulations]
    joined = [table for table in others if not (table.predictions or table.probabilities())]
    surveys = [main, *(table.joined_to(main) for table in joined)]
    chapters.append(("diagnostics", Files(surveys, folder, runs=runs)))
    own: list[Survey | None] = [None] if simulation_table(last, RunFiles(Path(), PLACE)) else []
    chapters += [("predictive_check", Files(surveys, folder, table, runs)) for table in simulations or own]
    return chapters, [table for table in others if table not in joined], []
