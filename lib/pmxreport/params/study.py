"""The parameters of a study file, which joins chapters into one document."""

from typing import Annotated

from pmxreport.params.front_matter import FrontMatter
from pmxreport.params.model import Faults, about


class Study(FrontMatter, frozen=True, kw_only=True):
    title: Annotated[str, about("The title of the report.")]
    chapters: Annotated[tuple[str, ...], about("The chapters' parameter files, as paths from this file.")]

    def faults(self) -> Faults:
        yield from super().faults()
        if not self.chapters:
            yield "chapters", "list at least one parameter file."
