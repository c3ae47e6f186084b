"""The example study: that it is what its generators write, and that it teaches what it says."""

import gzip
import re
import runpy
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from support import ROOT, command, results


@pytest.mark.parametrize(
    "script", sorted((ROOT / "params/data").glob("simulate_*.py")), ids=lambda path: path.stem
)
def test_the_data_are_what_the_generator_writes(script, tmp_path):
    def parts(path):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        pieces = re.split(r"(-?\d+\.?\d*(?:[eE][-+]\d+)?)", content.decode())
        return [text.strip() for text in pieces[::2]], [float(text) for text in pieces[1::2]]

    runpy.run_path(str(script))["main"](tmp_path)
    written = list(tmp_path.iterdir())
    assert written
    for path in written:
        (words, numbers), (stored_words, stored) = parts(path), parts(script.with_name(path.name))
        assert words == stored_words
        np.testing.assert_allclose(numbers, stored, rtol=0.011, atol=1e-3, err_msg=path.name)


@pytest.mark.parametrize(
    ("chapter", "prediction", "statistic", "under", "over"),
    [
        ("diagnostics", "PRED", "mean_error", "Moderate impairment", "Normal"),
        ("calibration", "risk", "difference", "Early", "Advanced"),
    ],
)
def test_it_is_fine_pooled_and_off_in_opposite_directions(
    example_report, chapter, prediction, statistic, under, over
):
    rows = [
        row for row in results(example_report) if (row["chapter"], row["prediction"]) == (chapter, prediction)
    ]

    def limits(end, level):
        found = [
            float(row["value"])
            for row in rows
            if (row["statistic"], row["level"]) == (f"{statistic}_{end}", level)
        ]
        assert found
        return found

    assert max(limits("lower", "All")) < 0 < min(limits("upper", "All"))
    assert max(limits("upper", under)) < 0 < min(limits("lower", over))


def test_a_wheel_carries_all_that_the_example_needs(tmp_path, example_report):
    line = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run(line, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert not [name for name in wheel.namelist() if "checkpoint" in name or "reports/" in name]
        wheel.extractall(tmp_path / "site")
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path / "site")}}
    assert command("init", ".", **options).returncode == 0
    done = command("build", "params/study.yml", **options)
    assert done.returncode == 0, done.stderr
    for name in ("results.csv", "report.html", "report.pdf"):
        assert (tmp_path / "reports/study" / name).read_bytes() == (example_report / name).read_bytes()
