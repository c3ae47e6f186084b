"""An exhibit as a notebook holds and shows it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec
import pandas as pd

from pmxreport.data.groups import OVERALL
from pmxreport.document import blocks
from pmxreport.document.html import exhibit_html, style, text_html
from pmxreport.document.text import as_text
from pmxreport.faults import Refusal, listed, suggestion
from pmxreport.params.coerce import number_text
from pmxreport.params.setup_cell import SETUP

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Exhibit:
    """A table, a figure or generated text. It is shown as HTML in Jupyter, and carries its data for reports."""

    def __init__(self, block: blocks.Block, figure: "Figure | None" = None) -> None:
        self.block = block
        self.figure = figure
        """The matplotlib figure, which may be changed until the exhibit is shown."""

    @property
    def numbers(self) -> pd.DataFrame:
        """The exhibit's rows of `results.csv`, at full precision."""
        return _frame([self])

    def value(self, statistic: str, **keys: Any) -> float:
        """One of its numbers; see `Exhibits.value`."""
        return Exhibits([self]).value(statistic, **keys)

    def __repr__(self) -> str:
        SETUP.require()
        return as_text(self.block)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, Any]:
        SETUP.require()
        block = self.block
        if self.figure is not None and isinstance(block, blocks.Figure):
            from pmxreport.exhibits.drawing import as_svg

            block = msgspec.structs.replace(
                block, svg=as_svg(self.figure), width=float(self.figure.get_figwidth())
            )
        bundle = {"text/plain": as_text(block), blocks.MIME_TYPE: blocks.encode(block)}
        if isinstance(block, blocks.Text):
            bundle["text/html"] = text_html(block)
        elif not isinstance(block, blocks.Omitted):
            bundle["text/html"] = f"<style>{style()}</style>\n{exhibit_html(block)}"
        return bundle


class Exhibits(list[Exhibit]):
    """The exhibits that one call makes, such as a table for each subgroup variable."""

    @property
    def numbers(self) -> pd.DataFrame:
        """Their rows of `results.csv`, at full precision."""
        return _frame(self)

    @property
    def figures(self) -> "list[Figure]":
        """Their matplotlib figures, which may be changed until the exhibits are shown."""
        return [exhibit.figure for exhibit in self if exhibit.figure is not None]

    def value(self, statistic: str, **keys: Any) -> float:
        """One of their numbers, or NaN if it is not estimable. `keys` are columns of `numbers`.

        As in `errors.value("mae", prediction="PRED", level="Female")`. Without a level, it is the pooled row's.
        """
        rows = self.numbers
        for column, wanted in {"statistic": statistic, **keys}.items():
            if column not in rows:
                raise Refusal(f"{column} is not a column of the results. {suggestion(column, rows.columns)}")
            found = rows[column].dropna().map(_as_key)
            if not (found == _as_key(wanted)).any():
                # Not the nearest name, which for ME would be mpe: another statistic.
                choices = listed(found.unique(), "or", most=40)
                raise Refusal(f"No result has {column} {wanted}. Choose from {choices}.")
            rows = rows.loc[found.index[found == _as_key(wanted)]]
        if "level" not in keys and (rows.subgroup == OVERALL).any():
            rows = rows[rows.subgroup == OVERALL]
        if len(rows) > 1:
            differing = [name for name in rows.columns[:-3] if rows[name].nunique(dropna=False) > 1]
            raise Refusal(
                f"{len(rows)} results are called {statistic}. Say which, by {listed(differing, 'or')}."
            )
        return float(rows["value"].iloc[0])

    def __getitem__(self, index: Any) -> Any:
        """A slice is shown like the whole, which a plain list would not be. So is a sum."""
        found = super().__getitem__(index)
        return Exhibits(found) if isinstance(index, slice) else found

    def __add__(self, other: Any) -> Any:
        return Exhibits([*self, *other])

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self))

    def _ipython_display_(self) -> None:
        from IPython.display import display

        # Rendered here and not by IPython's formatter, which would swallow an error and lose the exhibit.
        for exhibit in self or [Exhibit(blocks.Omitted())]:
            display(exhibit._repr_mimebundle_(), raw=True)


def paragraph(*sentences: str) -> Exhibit:
    """Generated text, such as the reason why a figure is left out."""
    return Exhibit(blocks.Text([" ".join(filter(None, sentences))]))


def _as_key(value: Any) -> str:
    return value if isinstance(value, str) else number_text(value)


def _frame(exhibits: Iterable[Exhibit]) -> pd.DataFrame:
    SETUP.require()
    results = dict.fromkeys(
        result for each in exhibits if isinstance(each.block, blocks.Exhibit) for result in each.block.results
    )
    frame = pd.DataFrame(map(msgspec.structs.astuple, results), columns=blocks.Result.__struct_fields__)
    return frame.astype({"value": float})
