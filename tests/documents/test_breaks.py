"""Where the PDF's pages end, read back from the PDF."""

import io
import random
import re

import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from documents.reading import figure, fills, lettering, pages, pdf_tables, rendered, squeezed, table
from pmxreport.document.blocks import Column, Note, Row, Table
from pmxreport.exhibits.exhibit import Exhibit, findings
from pmxreport.export.pdf import NEVER, Piece, paged

SENTENCE = "These words stand for what an author says about the model and its fit. "


def pdf(*items, **front):
    return rendered(*items, formats=["pdf"], **front)


def grouped(name, sizes, label="Row {}"):
    rows, count = [], 0
    for group, size in enumerate(sizes):
        rows.append(Row([f"Group {group}"], "heading"))
        rows += [Row([label.format(f"{name}.{count + i}"), "1.5"], marks="a") for i in range(size)]
        count += size
    columns = [Column("Level", numeric=False), Column("Mean", spanner="Error")]
    words = {
        "title": name,
        "caption": f"Caption {name}. {SENTENCE * 3}",
        "notes": [Note(f"Note {name}.", "a")],
    }
    return Exhibit(Table(name=name, columns=columns, rows=rows, **words))


@pytest.fixture(scope="module", params=[(1, "letter"), (2, "a4"), (3, "letter")])
def mixed(request):
    """Chapters of sections, each with a table of any length and figures up to 6.5 in high."""
    seed, paper = request.param
    chance, items = random.Random(seed), []
    for n in range(12):
        items.append(f"# Chapter\n\n{SENTENCE * 3}\n\n" * (n % 4 == 0) + f"## Heading t{n}.\n\n{SENTENCE}")
        sizes = [chance.choice([1, 2, 3, 5, 30]) for _ in range(chance.randint(1, 6))]
        label = "Row {} " + SENTENCE * (n % 3)
        heights = [chance.choice([2.5, 4, 5, 6.5]) for _ in range(chance.randint(0, 2))]
        items.append(
            [grouped(f"t{n}", sizes, label), *(figure(height=h, caption=SENTENCE * 4) for h in heights)]
        )
    return pdf(*items, paper=paper)


def test_no_page_is_half_empty_and_nothing_is_shrunk(mixed):
    assert min(fills(mixed)) > 0.5
    assert min(size for _, found in lettering(mixed) for _, size, _ in found) == pytest.approx(9)


def test_no_heading_caption_note_or_pair_of_rows_is_parted_from_its_table(mixed):
    read = pages(mixed)
    assert any("(continued)" in page for page in read)
    for n in range(12):
        parts = [page for page in read if f"Row t{n}." in page]
        assert f"Heading t{n}." in parts[0] and f"Caption t{n}." in parts[0] and f"Note t{n}." in parts[-1]
        assert len(parts) == 1 or min(page.count(f"Row t{n}.") for page in parts) >= 3
        assert all(f"Table {n + 1} (continued)" in page for page in parts[1:])
    assert not any(re.search(r"Group \d+\s+Table \d+ continues", page) for page in read)


def test_figures_keep_their_order(mixed):
    numbers = [int(number) for number in re.findall(r"Figure (\d+)\. The", "".join(pages(mixed)))]
    assert numbers == list(range(1, len(numbers) + 1)) and numbers


def test_a_tall_figure_waits_while_a_table_fills_the_page_and_its_section_says_where_it_is():
    read = pages(
        pdf("# Fit\n\n## Tall", [figure("tall", 7.5)], "## Long", [table(rows=14)], "## End\n\nWords.")
    )
    assert "SeeFigure1onpage3." in squeezed(read[1]) and "Row 14" in read[1]
    assert "Figure 1. The tall" in read[2]


def test_a_group_that_runs_over_a_page_is_named_again():
    files = pdf([grouped("long", [80])])
    assert sum("Group 0 (continued)" in page for page in pages(files)) >= 1
    assert [row[0] for row in pdf_tables(files["report.pdf"])[0][3:]] == [f"Rowlong.{i}a" for i in range(80)]


def test_what_is_taller_than_a_page_runs_on_and_loses_nothing():
    words = " ".join(f"w{i}" for i in range(3000))
    block = Table(name="t", title="T", caption=words, columns=[Column("", False)], rows=[Row([words])])
    files = pdf(words, [Exhibit(block), figure(height=20, notes=[Note(words)])], "The end.")
    seen = " ".join(
        text for height, found in lettering(files) for text, _, y in found if 50 < y < height - 50
    )
    assert re.findall(r"w\d+", seen) == words.split() * 4 and "The end." in seen


def test_long_findings_go_on_to_another_page_and_are_not_set_smaller():
    def sizes(count):
        found = set()
        page = pypdf.PdfReader(
            io.BytesIO(pdf("# Fit", findings([(SENTENCE, "")] * count))["report.pdf"])
        ).pages[1]
        page.extract_text(
            visitor_text=lambda text, _, __, ___, size: found.add(size) if text.strip() else None
        )
        return found

    assert all(sizes(count) <= sizes(2) and 12 in sizes(count) for count in (30, 60))


@given(st.lists(st.tuples(st.integers(1, 150), st.sampled_from("ppphhfft")), max_size=25))
def test_every_piece_is_placed_once_and_only_figures_move(drawn):
    pieces = [
        Piece({}, 3, 3, height, NEVER * (kind == "h"), pointer=Piece({}, height=2) if kind == "f" else None)
        for height, kind in drawn
    ]
    filled = paged(pieces, 100, True)
    placed = [piece for page in filled for piece in page if piece in pieces]
    for floats in (True, False):
        assert [p for p in placed if bool(p.pointer) == floats] == [
            p for p in pieces if bool(p.pointer) == floats
        ]
    assert all(len(page) == 1 or sum(piece.height + 3 for piece in page) - 3 <= 100 for page in filled)
