"""Plain words are written without pandoc, and must come out as pandoc writes them."""

import pytest

from pmxreport.export import pandoc
from pmxreport.export.prose import plain, words


@pytest.mark.parametrize("syntax", ["html", "typst"])
@pytest.mark.parametrize("text", ["<script>a & b</script>", '= "A" - #b $5 \\ `c` ≥60'])
def test_a_title_stays_text(syntax, text):
    through_pandoc = [{"t": "Para", "c": words(text)}]
    ours, theirs = pandoc.write_all([plain(words(text)), through_pandoc], syntax)
    assert ours == theirs.removeprefix("<p>").removesuffix("</p>")
