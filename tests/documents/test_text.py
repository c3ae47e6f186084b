"""Users' labels, prose, formulas and DataFrames, in every format."""

import base64
import io
import re

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from nbformat.v4 import new_code_cell, new_output
from PIL import Image

from documents.reading import (
    FORMATS,
    figure,
    find,
    html_tables,
    pages,
    pdf_of,
    pdf_tables,
    rendered,
    squeezed,
    table,
    texts,
    word_part,
    word_tables,
)
from pmxreport.document.blocks import Column, Note, Result, Row, Table, Text
from pmxreport.exhibits.drawing import house_style
from pmxreport.exhibits.exhibit import Exhibit
from pmxreport.exhibits.panels import grid
from pmxreport.exhibits.view import ExhibitText
from pmxreport.export.appendices import METHODS
from pmxreport.faults import Fault, Refusal

LABELS = [
    "<script>",
    "=1+1",
    "$x$",
    '#read("a")',
    "a_b*c",
    "Größe ≥ 5 µg",
    "mg//L ~ @b",
    "</w:t>&amp;",
    "{{ 7*7 }}",
    "\\n",
]


def plot(label):
    with house_style():
        figure, [axes] = grid(1, 1, 1)
        axes.set_title(label)
        return ExhibitText("plot", "A plot", "", []).figure(figure)


@pytest.fixture(scope="module")
def awkward():
    def at(place):
        return " ".join(f"{place}:{label}" for label in LABELS)

    block = Table(
        name="labels",
        title=at("title"),
        caption=at("caption"),
        notes=[Note(at("note"))],
        columns=[Column(at("header"), False), Column("n", False, at("spanner"))],
        rows=[Row([at("group")], "heading"), *(Row([label, label]) for label in LABELS)],
    )
    texts = [Exhibit(Text([at("text")])), Exhibit(Text([at("bullet")], bullets=True))]
    return rendered(
        [Exhibit(block), *texts, plot(" ".join(LABELS))], authors=[at("author")], signatures=[at("role")]
    )


def test_labels_appear_as_typed_wherever_they_stand(awkward):
    places = ["title", "caption", "note", "header", "spanner", "group", "text", "bullet", "author", "role"]
    for name, text in texts(awkward).items():
        missing = [
            f"{p}:{label}"
            for p in places
            for label in LABELS
            if squeezed(f"{p}:{label}") not in squeezed(text)
        ]
        assert missing == [], name
    for read, name in ((html_tables, "html"), (pdf_tables, "pdf"), (word_tables, "docx")):
        assert read(awkward[f"report.{name}"])[1][3:] == [[squeezed(label)] * 2 for label in LABELS]


def test_labels_in_a_figure_are_searchable_text_as_typed(awkward):
    assert squeezed("".join(LABELS)) in squeezed(texts(awkward)["pdf"]).rpartition("Aplot")[2]


def test_no_label_becomes_a_script_or_a_formula(awkward):
    for path in ("report.html", "tables/own-labels.html"):
        assert not BeautifulSoup(awkward[path], "html.parser").select("script, math")
    assert not find(word_part(awkward["report.docx"]), "//m:oMath")


def test_the_html_needs_no_other_file_and_its_links_lead_somewhere(awkward):
    page = BeautifulSoup(awkward["report.html"], "html.parser")
    assert all(each["src"].startswith("data:") and each["alt"] for each in page.select("[src]"))
    assert not page.select("link") and not re.search(r"url\(|@import", page.style.string)
    assert {each["href"] for each in page.select("a")} <= {f"#{each['id']}" for each in page.select("[id]")}
    assert all(each.get("scope") for each in page.select("th"))


def test_markdown_reaches_every_format():
    files = rendered(
        """
        # Chapter

        Plain *slanted* `#read("a")` #read("b") mg//L @name a~b <60 $\\text{"#read("c")"}$.
        See [](#grid), [](#later) and [a site](https://example.org/?a=1&b=2).

        1. first
           - inner

        > quoted

        ---

        | Name | Value |
        |---|---|
        | **CL** | $\\theta_1$ |

        ## Later
        """,
        [table()],
    )
    for name, text in texts(files).items():
        assert squeezed('Plain slanted #read("a") #read("b") mg//L @name a~b <60') in squeezed(text), name
        assert squeezed("See Table 1, Section 1.1 and a site.") in squeezed(text), name
        assert all(word in text for word in ("first", "inner", "quoted", "CL")), name
    assert b"<math" in files["report.html"]
    assert len(find(word_part(files["report.docx"]), "//m:oMath")) == 2


SYMBOLS = r"""
alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda mu nu xi pi varpi rho
varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega cap
cup bigcap bigcup sqcap sqcup uplus setminus otimes odot ominus oplus oslash bigotimes bigoplus bigodot boxtimes
times div pm mp cdot ast star circ bullet wedge vee neg le ge leq geq leqslant geqslant ne neq ll gg approx sim
simeq cong equiv propto lesssim gtrsim prec succ preceq succeq triangleq coloneqq doteq asymp perp parallel mid
nmid in notin ni subset subseteq supset supseteq emptyset varnothing forall exists nexists infty partial nabla ell
hbar Re Im aleph top bot prime dagger ddagger angle triangle square diamond checkmark therefore because to gets
mapsto rightarrow leftarrow leftrightarrow Rightarrow Leftarrow Leftrightarrow implies iff uparrow downarrow
longrightarrow rightleftharpoons nearrow searrow dots ldots cdots vdots ddots langle rangle lfloor rfloor lceil
rceil lvert rvert lVert rVert sum prod coprod int iint oint lim max min sup inf arg log ln exp sin cos tanh det Pr
quad qquad
"""
CONSTRUCTS = r"""
\hat{x} \widehat{SE} \bar{x} \overline{xy} \tilde{x} \dot{x} \ddot{x} \vec{x} \underline{x} \underbrace{a+b}_{c}
\overbrace{a}^{b} \frac{a}{b} \tfrac12 \dfrac{a}{b} \binom{n}{k} \sqrt[3]{x} \mathbb{1} \mathbf{x} \mathcal{N}
\mathrm{CL}/F \boldsymbol{\eta} \mathit{AUC} \mathsf{T} \operatorname{logit}(p) \text{a\%b} \left|x\right| \|x\|
\left\langle{x}\right\rangle \left(\frac{a}{b}\right] \big(x\big) \left.x\right|_0 \{x\} a\,b\;c\!d x_{i,j}^{(k)}
\begin{cases}1&x>0\\0&x\le0\end{cases} \begin{pmatrix}a&b\\c&d\end{pmatrix} \begin{aligned}a&=b\\c&=d\end{aligned}
\overset{a}{=} \underset{x}{\arg\min} \xrightarrow{k} \sum_{\substack{i\\j}} \boxed{x} \cancel{x} 95\% \#\{i\}
37^\circ a\bmod{b} \not= f'(x) [0,1) \phantom{x}
"""


def test_typst_knows_the_symbols_that_pandoc_writes():
    formulas = [*(f"a \\{name} b" for name in SYMBOLS.split()), *CONSTRUCTS.split()]
    text = texts(rendered("\n\n".join(f"${each}$" for each in formulas)))["pdf"]
    assert set("∩⊗⊙⊖⊕⟨∞≤") <= set(text)


def test_text_beside_formulas_is_left_as_it_is():
    files = rendered(r"\$ times.circle `$ \| $` $|a| \otimes b$ a\\|b \$")
    assert squeezed(r"$ times.circle $ \| $ |𝑎|⊗𝑏 a\|b $") in squeezed(texts(files)["pdf"])


def test_every_shipped_method_is_typeset_once_with_its_formulas():
    names = sorted(METHODS)
    files = rendered([table(methods=names), table("again", methods=names)])
    formulas = sum(
        len(re.findall(r"\$\$.+?\$\$|\$.+?\$", METHODS[name].read_text("utf-8"), re.S)) for name in names
    )
    assert (
        files["report.html"].count(b"<math")
        == len(find(word_part(files["report.docx"]), "//m:oMath"))
        == formulas
    )


def test_only_abbreviations_that_are_used_are_listed():
    files = rendered("The MAEs of SOME records.", [table(caption="With its CI.")], formats=["html"])
    assert [row[0] for row in html_tables(files["report.html"])[1]] == ["Abbreviation", "CI", "MAE"]


def test_abbreviations_in_cells_and_figures_are_listed_but_not_their_namesakes():
    sweden = Result(analysis="errors", level="SE", statistic="n", value=1)
    block = Table(
        name="t", title="T", columns=[Column("")], rows=[Row(["SE"]), Row(["RMSE"])], results=[sweden]
    )
    files = rendered(
        "The AUC of the drug.", [Exhibit(block), figure(words="IWRES &amp; SDs")], formats=["html"]
    )
    assert [row[0] for row in html_tables(files["report.html"])[1][1:]] == ["IWRES", "RMSE", "SD"]


def test_a_copied_number_is_plain_and_an_interval_is_no_formula():
    row = Row(["Low", "−1.50", "12,345", "−1.5 to 2.0"], marks="a")
    block = Table(name="t", title="T", columns=[Column("")] * 4, rows=[row])
    page = BeautifulSoup(rendered([Exhibit(block)], formats=["html"])["tables/own-t.html"], "html.parser")
    [unselectable] = re.findall(r"(?m)^(.*) \{[^}]* user-select: none", page.style.string)
    for each in page.select(unselectable):
        each.decompose()
    assert [cell.get_text() for cell in page.select("tbody th, tbody td")] == [
        "Low",
        "-1.50",
        "12345",
        "−1.5 to 2.0",
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_a_mistyped_formula_is_traced_to_its_cell(name):
    with pytest.raises(Fault, match=r"own.ipynb, cell 2"):
        rendered("Fine: $x$.", r"Broken: $\fraq{a}{b}$.", formats=[name])


def test_a_dataframe_with_two_levels_each_way_keeps_every_label_with_its_number():
    frame = pd.DataFrame({"arm": list("AAB"), "sex": list("FMF"), "<b>": [1.5, 2.25, 4.0]})
    files = rendered({"text/html": frame.groupby(["arm", "sex"]).agg(["min", "count"])._repr_html_()})
    expected = [
        ["", "<b>"],
        ["arm", "sex", "min", "count"],
        ["A", "F", "1.50", "1"],
        ["A", "M", "2.25", "1"],
        ["B", "F", "4.00", "1"],
    ]
    for read, name in ((html_tables, "html"), (pdf_tables, "pdf"), (word_tables, "docx")):
        assert read(files[f"report.{name}"])[0] == expected
    assert not any("vertical-align" in text for text in texts(files).values())


def test_a_users_plot_reaches_every_format():
    file = io.BytesIO()
    Image.new("RGB", (192, 96), "red").save(file, "png")
    files = rendered({"image/png": base64.b64encode(file.getvalue()).decode()})
    assert len(BeautifulSoup(files["report.html"], "html.parser").select("img")) == 1
    assert sum(len(page.images) for page in pdf_of(files).pages) == 1
    assert find(word_part(files["report.docx"]), "//wp:extent/@cx") == [str(2 * 914400)]  # two inches


@pytest.mark.parametrize(
    ("name", "place"), [("pdf", "table"), ("pdf", "figure"), ("pdf", "formula"), ("docx", "figure")]
)
def test_characters_that_no_font_has_stop_the_build_by_name(name, place):
    item = {"table": [table(title="体重")], "figure": [plot("体重")], "formula": r"$\text{体重}$"}[place]
    with pytest.raises(Refusal, match=r"(?s)体 and 重.*key font"):
        rendered(item, formats=[name])


def test_scripts_that_the_shipped_fonts_have_need_no_setting():
    rows = [Row([label, f"{label} 11"]) for label in ("Привет", "Γειά", "שלום", "ذكر")]
    block = Table(name="scripts", title="Scripts", columns=[Column("Level", False), Column("n")], rows=rows)
    assert set("ПриветΓειάשלום") <= set("".join(pages(rendered([Exhibit(block)], formats=["pdf"]))))


def test_boxes_in_a_users_own_plot_stop_the_build():
    warning = (
        "x.py:1: UserWarning: Glyph 20307 (\\N{CJK UNIFIED IDEOGRAPH-4F53}) missing from font(s) DejaVu Sans."
    )
    with pytest.raises(Refusal, match=r"(?s)cell 1.*lacks 体.*font.family"):
        rendered(new_code_cell(outputs=[new_output("stream", name="stderr", text=warning)]), formats=["html"])


def write_font(path, characters):
    """A font in which each of the characters is a triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 800))
    pen.lineTo((900, 0))
    pen.closePath()
    glyph, names = pen.glyph(), {ord(each): f"uni{ord(each):X}" for each in characters}
    order = [".notdef", *names.values()]
    font = FontBuilder(1000)
    font.setupGlyphOrder(order)
    font.setupCharacterMap(names)
    font.setupGlyf(dict.fromkeys(order, glyph))
    font.setupHorizontalMetrics(dict.fromkeys(order, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    font.setupOS2(fsType=0)
    font.setupPost()
    font.save(path)


def test_a_named_font_prints_them_in_tables_and_figures(tmp_path):
    write_font(tmp_path / "extra.ttf", "体重年齢")
    files = rendered([table(caption="体重"), plot("年齢")], folder=tmp_path, font="extra.ttf")
    text = squeezed(texts(files)["pdf"])
    assert "体重" in text and "年齢" in text and "extra.ttf" in text


def test_a_file_that_is_no_font_is_refused(tmp_path):
    (tmp_path / "extra.ttf").write_bytes(b"not a font")
    with pytest.raises(Refusal, match=r"font: extra.ttf cannot be read"):
        rendered("Text.", folder=tmp_path, font="extra.ttf", formats=["pdf"])
