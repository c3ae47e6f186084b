"""Has nbval compare the plain text of each output, which holds its caption and rounded numbers."""

import pytest

from pmxreport.document.blocks import MIME_TYPE


def pytest_collectstart(collector: pytest.Collector) -> None:
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += (MIME_TYPE, "text/html", "text/markdown", "text/latex", "image/svg+xml")
