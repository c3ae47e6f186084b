"""What the examples in docstrings may use: `pmx`, `pd`, and the `params` and `analysis` of the example study."""

from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import pytest

import pmxreport as pmx
from pmxreport.chapters import CHAPTERS

EXAMPLE = Path(__file__).parents[1] / "params"


@cache
def _analysis(chapter: str) -> Any:
    entry = CHAPTERS[chapter]
    return entry.analysis_class(entry.params_class.from_file(EXAMPLE / f"{chapter}.yml"))


@pytest.fixture(autouse=True)
def _example(request: pytest.FixtureRequest, doctest_namespace: dict[str, Any]) -> None:
    folder = request.path.parent.name
    analysis = _analysis(folder if folder in CHAPTERS else "diagnostics")
    doctest_namespace.update(pmx=pmx, pd=pd, EXAMPLE=EXAMPLE, analysis=analysis, params=analysis.params)
