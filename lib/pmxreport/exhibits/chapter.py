"""What the analyses of all chapters share."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Concatenate, ParamSpec, Self, TypeVar

import pandas as pd

from pmxreport.data.follow_up import FollowUp
from pmxreport.data.measurements import Measurements
from pmxreport.data.table import Table
from pmxreport.document.blocks import InputFile
from pmxreport.exhibits.evaluated import records_of
from pmxreport.exhibits.exhibit import Exhibit, Exhibits, paragraph
from pmxreport.params.chapter import Chapter
from pmxreport.params.setup_cell import SETUP


class Analysis:
    params: Chapter
    data: Measurements | FollowUp
    CHOICES = "subgroups and cut points"

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        """Reading the data is part of a notebook's setup, also in a cell of its own."""
        if any(given is SETUP.params for given in (*args, *kwargs.values())):
            SETUP.begin()
        return super().__new__(cls)

    def records(self, *columns: str) -> pd.DataFrame:
        """The records that are evaluated for some prediction, with any further `columns` of the data.

        The columns that the parameters name come as they are in the file. Each subgroup variable adds its groups,
        under its name or else as `<column> group`. Measurements have `subject number`, which tells apart the
        individuals of a NONMEM table that share an ID.
        """
        SETUP.require()
        return records_of(self.params, self.data, columns)

    def prespecification(self) -> Exhibits:
        """A sentence on whether the groups were fixed before the results were seen."""
        sentence = {
            True: f"The {self.CHOICES} were fixed before the results were seen.",
            False: f"The {self.CHOICES} were not prespecified, so these results are exploratory.",
            None: f"Whether the {self.CHOICES} were prespecified was not stated.",
        }
        return Exhibits([paragraph(sentence[self.params.prespecified])])


A = TypeVar("A", bound=Analysis)
P = ParamSpec("P")


def exhibit(
    name: str | None,
) -> Callable[[Callable[Concatenate[A, P], Iterable[Exhibit]]], Callable[Concatenate[A, P], Exhibits]]:
    """Mark a method as making the exhibits that the key `exhibits` calls `name`; None is always shown."""

    def decorate(
        make: Callable[Concatenate[A, P], Iterable[Exhibit]],
    ) -> Callable[Concatenate[A, P], Exhibits]:
        @wraps(make)
        def method(analysis: A, /, *args: P.args, **kwargs: P.kwargs) -> Exhibits:
            SETUP.require()
            wanted = name is None or analysis.params.shows(name)
            return Exhibits(make(analysis, *args, **kwargs) if wanted else ())

        return method

    return decorate


def inputs_of(*tables: Table) -> list[InputFile]:
    return [InputFile(each.path, each.sha256) for table in tables for each in table.inputs]
