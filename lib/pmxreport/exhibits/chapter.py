"""What the analyses of all chapters share."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from pmxreport.data.table import Table
from pmxreport.document.blocks import InputFile
from pmxreport.exhibits.exhibit import Exhibit, Exhibits, paragraph
from pmxreport.params.chapter import Chapter


class Analysis:
    params: Chapter
    CHOICES = "subgroups and cut points"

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
            wanted = name is None or analysis.params.shows(name)
            return Exhibits(make(analysis, *args, **kwargs) if wanted else ())

        return method

    return decorate


def inputs_of(*tables: Table) -> list[InputFile]:
    return [InputFile(each.path, each.sha256) for table in tables for each in table.inputs]
