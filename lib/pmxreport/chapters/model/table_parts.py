"""What the model chapter's tables share."""

from collections.abc import Iterable, Sequence
from functools import partial

from pmxreport.data.dataset import Input
from pmxreport.document.blocks import InputFile
from pmxreport.document.numbers import fixed
from pmxreport.exhibits.table import Cell, Show, TableBuilder
from pmxreport.exhibits.view import ExhibitText
from pmxreport.results.groups import AnyResult
from pmxreport.wording import sentences

one_decimal, two_decimals = partial(fixed, decimals=1), partial(fixed, decimals=2)


def text_of(
    name: str, title: str, files: Iterable[Input], *caption: str | None, notes: Sequence[str] = ()
) -> ExhibitText:
    inputs = [InputFile(file.path, file.sha256) for file in dict.fromkeys(files)]
    return ExhibitText(name, title, sentences(*caption), inputs, notes)


def cell_of(table: TableBuilder, column: Show, row: AnyResult) -> Cell:
    return table.cell_of(row, column.names, column.cell(row))
