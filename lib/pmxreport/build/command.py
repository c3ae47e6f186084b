"""`pmxreport build`: plan every report, then build them here or on a cluster."""

from contextlib import closing
from pathlib import Path

from pmxreport.build.kernel.process import prepare
from pmxreport.build.options import BuildOptions
from pmxreport.build.outcomes import Outcome, Progress, conclude
from pmxreport.build.plan import Plan, plans, refuse_shared_folders
from pmxreport.faults import Refusal, suggestion


def build(paths: list[Path], options: BuildOptions, only: list[str] | None, scheduler: str | None) -> int:
    """Returns the exit status. A file that is refused does not stop the others."""
    reports: list[Plan] = []
    progress = Progress()
    for path in paths:
        try:
            reports += plans(path)
        except Refusal as refusal:
            from pmxreport.folder.staging import recover

            recover(options.out / path.stem)  # a refusal leaves the earlier report in its place
            progress.tell(Outcome.failure(path.stem, refusal))
    refuse_shared_folders(reports)
    names = [report.name for report in reports]
    for name in only or ():
        if names and name not in names:
            raise Refusal(f"--only: there is no report {name}. {suggestion(name, names)}")
    if reports := [report for report in reports if only is None or report.name in only]:
        if scheduler:
            from pmxreport.build.cluster import build_on_cluster

            progress.start(len(reports))
            outcomes = build_on_cluster(reports, scheduler, options, progress.step)
        else:
            prepare([c.notebook.needs_pandas for report in reports for c in report.chapters], options.jobs)
            from pmxreport.build.batch import build_here, steps

            progress.start(sum(map(steps, reports)))
            outcomes = build_here(reports, options, progress.step)
        with closing(progress), closing(outcomes):
            for outcome in outcomes:
                progress.tell(outcome)
    return conclude(progress.outcomes, options.out)
