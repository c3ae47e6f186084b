"""How long `pmxreport fill` takes on a document of over 300 pages, with 100 exhibits and 1,000 numbers.

python benchmarks/fill_document.py [--runs N] [--keep DIR]

The exhibits are the example study's, several times over. Each copy and each data cut leaves out other subjects, so no
two figures are the same.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import docx
import yaml

from timing import compare

EXHIBITS, NUMBERS_EACH, COPIES = 100, 10, 4
PROSE = (
    "The model was fitted to simulated data, and its predictions were compared with what was observed. " * 6
)


def pmxreport(folder: Path, *arguments: str) -> str:
    command = [sys.executable, "-X", "utf8", "-m", "pmxreport", *arguments]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def build_two_cuts(folder: Path) -> None:
    pmxreport(folder, "init", ".")
    params = folder / "params"
    chapters = yaml.safe_load((params / "study.yml").read_text(encoding="utf-8"))["chapters"]
    chapters.remove("model.yml")  # no filter changes its tables
    names = {f"{Path(chapter).stem}{i}.yml": (chapter, i) for i in range(COPIES) for chapter in chapters}
    (params / "long.yml").write_text(
        yaml.safe_dump({"title": "Long", "chapters": [*names]}), encoding="utf-8"
    )
    for cut, left_out in ("first", 0), ("second", COPIES):
        for name, (chapter, i) in names.items():
            text = f"{(params / chapter).read_text(encoding='utf-8')}\nwhere: ID > {left_out + i}\n"
            (params / name).write_text(text, encoding="utf-8")
        pmxreport(folder, "build", "params/long.yml", "--out", cut, "--formats", "none")


def write_document(folder: Path) -> None:
    first, second = (
        re.findall(r"\{\{.*\}\}", pmxreport(folder, "marks", f"{cut}/long")) for cut in ("first", "second")
    )
    marks = sorted(set(first) & set(second), key={mark: i for i, mark in enumerate(first)}.__getitem__)
    exhibits, numbers = (
        [mark for mark in marks if ":" not in mark],
        cycle([mark for mark in marks if ":" in mark][::7]),
    )
    assert len(exhibits) >= EXHIBITS
    document = docx.Document()
    for i, exhibit in enumerate(exhibits[:EXHIBITS], 1):
        document.add_heading(f"Result {i}")
        for number in islice(numbers, NUMBERS_EACH):
            document.add_paragraph(f"The estimate was {number}. {PROSE}")
            document.add_paragraph(PROSE)
        document.add_paragraph(exhibit)
    document.save(str(folder / "marked.docx"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy the study and its documents here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build_two_cuts(folder)
        shutil.rmtree(
            folder / "params"
        )  # it is the second cut's, so fill would refuse the first as out of date
        write_document(folder)
        pmxreport(folder, "fill", "marked.docx", "first/long", "--out", "filled.docx")
        lines = {
            "first fill": "rm -f a.docx && pmxreport fill marked.docx first/long --out a.docx",
            "after a new data cut": "rm -f b.docx && pmxreport fill filled.docx second/long --out b.docx",
            "nothing to change": "pmxreport fill filled.docx first/long",
        }
        for case, (seconds, megabytes) in compare(lines, folder, options.runs).items():
            print(f"{case:22}{seconds:6.1f} s{megabytes:7.0f} MB")
        if options.keep:
            shutil.copytree(folder, options.keep)


if __name__ == "__main__":
    main()
