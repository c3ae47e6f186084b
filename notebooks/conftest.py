"""Has nbval compare the plain text of each output, which holds its caption and rounded numbers."""

import pytest

from pmxreport.document.blocks import MIME_TYPE


def pytest_collectstart(collector: pytest.Collector) -> None:
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += (MIME_TYPE, "text/html", "image/svg+xml")


def pytest_runtest_setup(item: pytest.Item) -> None:
    """nbval would pass a cell that was saved without having run, whatever it gives."""
    if hasattr(item, "cell") and item.cell.source.strip() and item.cell.execution_count is None:
        pytest.fail(f"This cell has no stored output. Run: pmxreport refresh {item.path}", pytrace=False)
