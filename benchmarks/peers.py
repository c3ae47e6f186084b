"""Time the core report, as HTML and PDF, beside R Markdown and beside stock papermill with nbconvert.

Usage: python benchmarks/peers.py [small] [large] [batch] [--seed N] [--runs N]

Runs on Linux. R needs rmarkdown, data.table, ggplot2 and survival, with pandoc and LaTeX.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from studies import EXAMPLE, write_study
from timing import compare

SIZES = {"small": (1, 5_000, 1_000), "large": (1, 1_000_000, 200_000), "batch": (12, 5_000, 1_000)}
ROUTES = ("forked", "ordinary")

# Each peer executes once and renders twice.
PEERS = {
    "R Markdown": """
Rscript -e 'rmarkdown::render("peer.Rmd", "md_document", quiet = TRUE)'
pandoc --quiet peer.md --self-contained --metadata title=Core -o peer.html & pandoc --quiet peer.md -o peer.pdf; wait $!
""",
    "papermill and nbconvert": """
chapter() {
  papermill --no-progress-bar notebooks/$1.ipynb $2.ipynb -f $2.yml
  jupyter nbconvert --to pmxreport-html $2.ipynb
  jupyter nbconvert --to pmxreport-pdf $2.ipynb
}
chapter diagnostics errors & chapter calibration risks; wait $!
""",
}


def measure(size: str, seed: int, runs: int, folder: Path) -> None:
    reports, records, subjects = SIZES[size]
    for each in range(seed, seed + reports):
        write_study(folder / f"study{each}", records, subjects, each)
        shutil.copy(Path(__file__).with_name("peer.Rmd"), folder / f"study{each}")
        shutil.copytree(EXAMPLE.parent / "notebooks", folder / f"study{each}" / "notebooks")
    lines = {
        route: f"rm -rf reports; PMXREPORT_KERNEL={route} pmxreport build study*/core-*.yml"
        for route in ROUTES
    }
    for i, (name, script) in enumerate(PEERS.items()):
        (folder / f"peer{i}.sh").write_text(f'set -e; cd "$1"{script}', encoding="utf-8")
        lines[name] = f"ls -d study* | xargs -n1 -P{os.cpu_count()} sh peer{i}.sh"
    times = compare(lines, folder, runs)
    cells = [f"{seconds:.1f} s, {megabytes:.0f} MB" for seconds, megabytes in times.values()]
    ratios = [f"{min(times[name][0] for name in PEERS) / times[route][0]:.1f}" for route in ROUTES]
    print(f"| {size} | {' | '.join(cells)} | {'; '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(SIZES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(f"| workload | {' | '.join([*ROUTES, *PEERS])} | times as fast |\n{'|---' * 6}|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as temporary:
            measure(size, options.seed, options.runs, Path(temporary))
