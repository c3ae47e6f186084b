"""The parameters of a study file, which joins chapters into one document."""

from typing import Annotated

from pmxreport.params.front_matter import FrontMatter
from pmxreport.params.model import Faults, about
from pmxreport.params.shared import Formulas, Names, Shared, Subgroups


class Study(FrontMatter, frozen=True, kw_only=True):
    title: Annotated[str, about("The title of the report.")]
    chapters: Annotated[tuple[str, ...], about("The chapters' parameter files, as paths from this file.")]
    subgroups: Subgroups = ()
    names: Names = None
    derive: Formulas = None

    @property
    def shared(self) -> Shared:
        return Shared(subgroups=self.subgroups, names=self.names, derive=self.derive)

    def faults(self) -> Faults:
        yield from super().faults()
        yield from self.shared.faults()
        if not self.chapters:
            yield "chapters", "list at least one parameter file."
