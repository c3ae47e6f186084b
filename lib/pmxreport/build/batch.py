"""Build reports side by side on this machine."""

import json
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

from pmxreport.build.kernel.kernels import TICK, Kernels
from pmxreport.build.kernel.process import jobs_allowed, usable_cores
from pmxreport.build.options import BuildOptions
from pmxreport.build.outcomes import Outcome
from pmxreport.build.plan import Plan
from pmxreport.build.report import build_report
from pmxreport.faults import Fault


def build_here(plans: list[Plan], options: BuildOptions, step: Callable[[], None]) -> Generator[Outcome]:
    """How each report ended, as it ends. One report's failure does not stop the others."""
    jobs = jobs_allowed(options.jobs or usable_cores())

    def build(plan: Plan) -> Outcome:
        try:
            messages = build_report(plan, options, kernels, step)
        except (Fault, OSError) as error:
            return Outcome.failure(plan.name, error)
        step()
        return Outcome(plan.name, 0, f"Built {options.out / plan.name}", "\n".join(messages))

    # One more than there are kernels, so that rendering overlaps with running.
    with ThreadPoolExecutor(jobs + 1) as pool, Kernels(jobs, options.timeout) as kernels:
        try:
            building = {pool.submit(build, plan) for plan in plans}
            while building:
                built, building = wait(building, TICK, FIRST_COMPLETED)
                yield from (future.result() for future in built)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def steps(plan: Plan) -> int:
    """A step for each code cell, the injected ones included, and one for the documents."""
    notebooks = (json.loads(chapter.notebook.content) for chapter in plan.chapters)
    return 1 + sum(
        1 + sum(cell["cell_type"] == "code" for cell in notebook["cells"]) for notebook in notebooks
    )
