"""Build reports side by side, show progress, and say how each ended."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed

from tqdm import tqdm

from pmxreport.build.kernels import Kernels
from pmxreport.build.plan import Plan
from pmxreport.build.report import Options, build_report
from pmxreport.faults import Fault


def build_all(plans: list[Plan], options: Options) -> int:
    """Returns the exit status. One report's failure does not stop the others."""
    kernels, status = Kernels(options.jobs), 0
    tqdm.monitor_interval = 0
    progress = tqdm(
        total=sum(map(_steps, plans)),
        disable=None,
        leave=False,
        bar_format="Building {bar:30} {percentage:3.0f}% {elapsed}",
    )
    # One more than there are kernels, so that rendering overlaps with running.
    with progress, ThreadPoolExecutor(options.jobs + 1) as pool:
        building = {
            pool.submit(build_report, plan, options, kernels, progress.update): plan for plan in plans
        }
        try:
            for future in as_completed(building):
                plan = building[future]
                try:
                    for message in future.result():
                        tqdm.write(message, sys.stderr)
                    tqdm.write(f"Built {options.out / plan.name}", sys.stdout)
                except (Fault, OSError) as fault:
                    tqdm.write(f"{plan.file.path} was not built.\n{fault}", sys.stderr)
                    status = max(status, getattr(fault, "exit_status", 1))
                progress.update()
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            kernels.stop()
            raise
    return status


def _steps(plan: Plan) -> int:
    """A step for each code cell, the injected ones included, and one for the documents."""
    notebooks = (json.loads(chapter.notebook.content) for chapter in plan.chapters)
    return 1 + sum(
        1 + sum(cell["cell_type"] == "code" for cell in notebook["cells"]) for notebook in notebooks
    )
