"""The key `exhibits` sets the report's order, and the place for a discussion shows only once it is filled."""

import nbformat
from hypothesis import given
from hypothesis import strategies as st

from pmxreport.document.blocks import Column, ListEntry, Table
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.export.pandoc import text_of
from pmxreport.export.parts import Heading, Placed, Prose
from pmxreport.export.results import key_of, read_results
from support import ROOT, document_of


def outline(order):
    def table(name):
        entry = ListEntry(name, order.index(name)) if name in order else None
        return [Exhibit(Table(name=name, title=name, columns=[Column("")], rows=[], entry=entry))]

    appendix = nbformat.v4.new_markdown_cell("# Back", metadata={"tags": ["appendix"]})
    document = document_of(
        *("# Top\n\nOpening.", "## One", table("a"), "## Records", table("ledger")),
        *("## Two\n\nLead.", table("b"), "On b.", table("c"), "## Reading\n\nClosing."),
        *(appendix, "## Three", table("d"), "## Four", table("e")),
    )
    lines = [
        part.exhibit.name
        if isinstance(part, Placed)
        else ("# " if isinstance(part, Heading) else "") + text_of(part.blocks)
        for part in document.parts
        if isinstance(part, Placed | Prose)
    ]
    return ", ".join(line.strip() for line in lines[: lines.index("# Methods")])


def test_sections_move_with_their_exhibits():
    assert outline("bcaed") == (
        "# Top, Opening., # Two, Lead., b, On b., c, # One, a, # Records, ledger, # Reading, Closing., "
        "# Back, # Four, e, # Three, d"
    )


def test_a_section_that_is_split_goes_on_and_an_early_exhibit_leaves_the_appendix():
    assert outline("cdabe") == (
        "# Top, Opening., # Two, Lead., c, # Three, d, # One, a, # Records, ledger, # Two (continued), b, On b., "
        "# Reading, Closing., # Back, # Four, e"
    )
    assert "Back" not in outline("deabc")


@given(st.permutations("abcde"))
def test_any_order_is_followed_and_no_words_are_lost_or_doubled(order):
    lines = outline(order).split(", ")
    assert [line for line in lines if len(line) == 1] == order
    assert all(lines.count(line) == 1 for line in ("Opening.", "Lead.", "On b.", "Closing.", "ledger"))


def test_the_discussion_is_left_out_until_it_is_written():
    cells = {
        cell.id: cell for cell in nbformat.read(ROOT / "notebooks/diagnostics.ipynb", as_version=4).cells
    }

    def said(*middle):
        parts = document_of(
            cells["title"], cells["guide"], cells["discussion"], *middle, cells["reading"]
        ).parts
        return " ".join(text_of(part.blocks) for part in parts if isinstance(part, Prose))

    placeholder = cells["discussion-text"]
    assert not any(words in said(placeholder) for words in ("Discussion", "Replace this", "To edit"))
    assert "Discussion My words." in " ".join(said(placeholder, "My words.").split())
    placeholder.source += "\nMy words."
    assert "Discussion My words." in " ".join(said(placeholder).split())


def test_results_are_read_by_the_names_of_their_columns():
    fewer = b"statistic,value,reason,level,analysis,chapter\nn,3,,All,errors,pk\n"
    assert read_results(fewer, "results.csv") == {
        key_of(chapter="pk", analysis="errors", level="All", statistic="n"): 3
    }
    more = b"chapter,model,analysis,statistic,value,reason\npk,,errors,n,3,\npk,run2,errors,n,4,\n"
    assert {key[1]: n for key, n in read_results(more, "results.csv").items()} == {
        "errors": 3,
        "errors, model: run2": 4,
    }
