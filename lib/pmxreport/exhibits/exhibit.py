"""A table, a figure or generated text, as a notebook holds and shows it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from msgspec.structs import astuple, replace

from pmxreport.data.groups import OVERALL
from pmxreport.document import blocks
from pmxreport.document.layout import slug
from pmxreport.document.render import as_text, exhibit_html, style, text_html
from pmxreport.faults import Refusal, suggestion
from pmxreport.hashes import sha256
from pmxreport.params.chapter import Context
from pmxreport.params.options import Options
from pmxreport.params.setup_cell import SETUP
from pmxreport.wording import listed, number_text, sentences

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_IN_PROSE = {"where": "filter", "join": "joined data"}


class _Shown:
    """What can be asked of one exhibit and of several alike."""

    __slots__ = ()

    def _captioned(self) -> "list[Exhibit]":
        raise NotImplementedError

    def _one_text(self, name: str) -> str:
        texts = [getattr(exhibit.block, name) for exhibit in self._captioned()]
        return "\n".join(dict.fromkeys(texts))

    @property
    def title(self) -> str:
        """The title, or a line for each. Assign to it to change it."""
        return self._one_text("title")

    @title.setter
    def title(self, text: str) -> None:
        exhibits = self._captioned()
        if not exhibits and self:
            raise Refusal("Only a table or a figure has a title.")
        several = len({exhibit._variant for exhibit in exhibits}) > 1
        for exhibit in exhibits:
            exhibit._change(title=f"{text}: {exhibit._variant}" if several else text)
        _mark_continued(exhibits)

    @property
    def caption(self) -> str:
        """The generated caption, or a line for each. The option `caption` adds to it."""
        return self._one_text("caption")

    @property
    def numbers(self) -> "pd.DataFrame":
        """The rows of `results.csv`, at full precision."""
        import pandas as pd

        SETUP.require()
        results = dict.fromkeys(
            row for exhibit in self._captioned() for row in getattr(exhibit.block, "results", ())
        )
        return pd.DataFrame(map(astuple, results), columns=blocks.Result.__struct_fields__).astype(
            {"value": float}
        )

    def value(self, statistic: str, **keys: Any) -> float:
        """One of the numbers.

        Parameters:
            statistic: Its name in `results.csv`.
            keys: Other columns of `numbers`, as many as single it out. Without a level, the pooled row is meant.

        Returns:
            The number, or NaN if it is not estimable.

        >>> analysis.errors().value("n", prediction="PRED", level="Female")
        413.0
        """
        rows = self.numbers
        for column, wanted in {"statistic": statistic, **keys}.items():
            if column not in rows:
                raise Refusal(f"{column} is not a column of the results. {suggestion(column, rows.columns)}")
            found = rows[column].dropna().map(_as_key)
            if not (found == _as_key(wanted)).any():
                # Not the nearest name, which for ME would be mpe: another statistic.
                raise Refusal(
                    f"No result has {column} {wanted}. Choose from {listed(found.unique(), 'or', most=40)}."
                )
            rows = rows.loc[found.index[found == _as_key(wanted)]]
        if "level" not in keys and (rows.subgroup == OVERALL).any():
            rows = rows[rows.subgroup == OVERALL]
        if len(rows) > 1:
            differing = [name for name in rows.columns[:-3] if rows[name].nunique(dropna=False) > 1]
            raise Refusal(
                f"{len(rows)} results are called {statistic}. Say which, by {listed(differing, 'or')}."
            )
        return float(rows["value"].iloc[0])


class Exhibit(_Shown):
    """One table, figure or text. Jupyter shows it as HTML, and it carries its `block` of data to the report."""

    __slots__ = ("_in_series", "_variant", "block", "figure")

    def __init__(
        self, block: blocks.Block, figure: "Figure | None" = None, variant: str = "", in_series: bool = False
    ) -> None:
        self.block, self._variant, self._in_series = block, variant, in_series
        self.figure = figure
        """The matplotlib figure, which may be changed until the exhibit is shown."""

    def _captioned(self) -> "list[Exhibit]":
        return [self] if isinstance(self.block, blocks.Captioned) else []

    def _change(self, **fields: Any) -> None:
        self.block = replace(self.block, **fields)

    def __repr__(self) -> str:
        SETUP.require()
        return as_text(self.block)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, Any]:
        SETUP.require()
        block = self.block
        if self.figure is not None and isinstance(block, blocks.Figure):
            from pmxreport.exhibits.drawing import as_svg

            block = replace(block, svg=as_svg(self.figure), width=float(self.figure.get_figwidth()))
        bundle = {"text/plain": as_text(block), blocks.MIME_TYPE: blocks.encode(block)}
        if isinstance(block, blocks.Text):
            bundle["text/html"] = text_html(block)
        elif not isinstance(block, blocks.Omitted):
            bundle["text/html"] = f"<style>{style()}</style>\n{exhibit_html(block)}"
        return bundle


class Verbatim(Exhibit):
    """Text that keeps its lines and spaces, such as a model's code."""

    __slots__ = ()

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, Any]:
        assert isinstance(self.block, blocks.Text)
        text = "\n".join(self.block.paragraphs)
        fence = "`" * (3 + text.count("`"))
        return {"text/plain": text, "text/markdown": f"{fence}\n{text}\n{fence}"}


class Exhibits(_Shown, list[Exhibit]):
    """The list of exhibits that one call makes, such as a table for each endpoint.

    A slice and a sum are shown like the whole.

    >>> (analysis.errors()[:1] + analysis.shrinkage()).title.splitlines()
    ['Prediction error of concentration (mg/L), by subgroup', 'Shrinkage']
    """

    __slots__ = ("why_empty",)

    def __init__(self, exhibits: Iterable[Exhibit] = ()) -> None:
        super().__init__(exhibits)
        self.why_empty = ""
        """What a cell says in their place, if there are none."""

    def _captioned(self) -> list[Exhibit]:
        return [exhibit for exhibit in self if exhibit._captioned()]

    @property
    def figures(self) -> "list[Figure]":
        """The matplotlib figures, which may be changed until the exhibits are shown."""
        return [exhibit.figure for exhibit in self if exhibit.figure is not None]

    @overload
    def __getitem__(self, index: SupportsIndex) -> Exhibit: ...
    @overload
    def __getitem__(self, index: slice) -> "Exhibits": ...
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Exhibits(found) if isinstance(index, slice) else found

    def __add__(self, other: Iterable[Exhibit]) -> "Exhibits":  # type: ignore[override]
        return Exhibits([*self, *other])

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self))

    def _ipython_display_(self) -> None:
        from IPython.display import display

        # Rendered here and not by IPython's formatter, which would swallow an error and lose the exhibit.
        for exhibit in self:
            display(exhibit._repr_mimebundle_(), raw=True)
        if not self:
            SETUP.require()
            display(
                {"text/plain": self.why_empty, blocks.MIME_TYPE: blocks.encode(blocks.Omitted())}, raw=True
            )


def finished(
    exhibits: Exhibits, options: Options, entry: blocks.ListEntry | None, context: Context
) -> Exhibits:
    """One call's exhibits with the options that all take, and marked if `replace` has changed their parameters."""
    for exhibit in exhibits:
        exhibit._change(entry=entry)
    if context.replaced:
        _mark_varied(exhibits, context)
    captioned = exhibits._captioned()
    several = len({exhibit._variant for exhibit in captioned}) > 1
    for exhibit in captioned:
        block = exhibit.block
        assert isinstance(block, blocks.Captioned)
        exhibit._change(caption=sentences(block.caption, options.caption))
        if options.given() or context.replaced:
            exhibit._change(key=link_key(block.key, repr(options), context.changes))
        if options.name:
            _rename(exhibit, options.name, several)
    if options.title and captioned:
        exhibits.title = options.title
    else:
        _mark_continued(captioned)
    return exhibits


def _rename(exhibit: Exhibit, name: str, is_one_of_several: bool) -> None:
    """Give the exhibit the user's name. One of a series keeps its variant, even while it is the only one."""
    if is_one_of_several:
        exhibit._change(name=slug(name, exhibit._variant), former_name="")
    elif exhibit._in_series:
        exhibit._change(name=slug(name, exhibit._variant), former_name=slug(name))
    else:
        exhibit._change(name=slug(name), former_name="")


def _mark_varied(exhibits: Exhibits, context: Context) -> None:
    """Say in the titles, captions and results which keys `replace` has changed."""
    changed = listed(_IN_PROSE.get(key, key.replace("_", " ")) for key in context.replaced)
    differs = f"This analysis differs from the main one in its {changed}"
    for exhibit in exhibits:
        _keep_in_place(exhibit)
        if isinstance(block := exhibit.block, blocks.Captioned):
            exhibit._change(
                title=f"{block.title} (other {changed})",
                caption=sentences(
                    block.caption, f"{differs}, and no statement on prespecification covers it."
                ),
                results=[replace(row, analysis=row.analysis + context.changes) for row in block.results],
            )
    if exhibits and not exhibits._captioned():
        exhibits.insert(0, paragraph(f"{differs}."))


def _keep_in_place(exhibit: Exhibit) -> None:
    """The report's first page is the main analysis's alone."""
    if isinstance(exhibit.block, blocks.Text):
        exhibit._change(see=[])
    elif isinstance(exhibit.block, blocks.Table):
        exhibit._change(leads=False)


def link_key(*parts: object) -> str:
    return sha256(repr(parts).encode())[:8]


def paragraph(*parts: str | None) -> Exhibit:
    """Generated text, such as the reason why a figure is left out."""
    return Exhibit(blocks.Text([sentences(*parts)]))


def findings(items: Iterable[tuple[str | None, str]], tables: Iterable[Exhibit] = ()) -> Exhibits:
    """A chapter's part of the first page: sentences, each with the name of any exhibit that bears it out, and tables."""
    said = [(text, name) for text, name in items if text]
    page = Exhibits(
        [Exhibit(blocks.Text([text for text, _ in said], True, [name for _, name in said])), *tables]
    )
    for table in page[1:]:
        table._change(leads=True)
    return page


def _mark_continued(exhibits: list[Exhibit]) -> None:
    seen = set()
    for exhibit in exhibits:
        if exhibit.title in seen:
            exhibit._change(title=exhibit.title + blocks.CONTINUED)
        seen.add(exhibit.title)


def _as_key(value: Any) -> str:
    return value if isinstance(value, str) else number_text(value)
