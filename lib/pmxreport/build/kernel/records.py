"""Inside a kernel: hand the evaluated records of a notebook's analyses to the build, for `qc.xlsx`."""

import os
import sys
from pathlib import Path
from typing import Any

import msgspec

from pmxreport.document.records import RecordSets
from pmxreport.exhibits.analysis import Analysis
from pmxreport.results.qc import listed_records


def hand_over(path: str, variables: dict[str, Any]) -> None:
    """Write to the empty file that the command holds open, which is gone whenever the command ends."""
    content = msgspec.json.encode(collect(variables))
    if sys.platform == "win32":
        descriptor = os.open(path, os.O_WRONLY | os.O_BINARY | os.O_TEMPORARY)
    else:
        descriptor = os.open(path, os.O_WRONLY)
        Path(path).unlink()
    with os.fdopen(descriptor, "wb") as file:
        file.write(content)


def collect(variables: dict[str, Any]) -> RecordSets:
    """The records of each analysis among a notebook's variables, but for those that `replace` has varied."""
    analyses = {id(value): value for value in variables.values() if isinstance(value, Analysis)}.values()
    main = (analysis for analysis in analyses if not analysis.params.context.changes)
    return listed_records([records for analysis in main for records in analysis._qc_records()])
