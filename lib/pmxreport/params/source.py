"""The keys that say where a chapter's records come from."""

from typing import Annotated

from pmxreport.params.model import Model, about


class Source(Model, frozen=True, kw_only=True):
    data: Annotated[str, about("The main table, as a path from the parameter file.")]
    where: Annotated[str | None, about("A filter on the records, such as `DOSE >= 100 and SEX == 1`.")] = None
