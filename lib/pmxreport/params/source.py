"""The keys that say where a chapter's records come from."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pmxreport.params.encoding import is_encoding
from pmxreport.params.filters import filter_faults
from pmxreport.params.model import Faults, Model, about


class Part(Model, frozen=True, kw_only=True):
    """What a file cannot always say of itself."""

    columns: Annotated[tuple[str, ...], about("The column names of a table that has none.")] = ()
    block: Annotated[int | None, about("Which block of a NONMEM table to read, from 1.")] = None
    sheet: Annotated[str | None, about("Which sheet of a workbook to read, by name or from 1.")] = None
    encoding: Annotated[
        str | None, about("The encoding of a file that is in none of UTF-8, UTF-16 and Windows-1252.")
    ] = None

    def faults(self) -> Faults:
        if self.encoding and not is_encoding(self.encoding):
            yield "encoding", f"{self.encoding} is not a known encoding, such as windows-1251 or shift_jis."
        if self.block is not None and self.block < 1:
            yield "block", "blocks are counted from 1."


class Join(Part, frozen=True, kw_only=True):
    file: Annotated[str, about("The other table, as a path from the parameter file.")]
    by: Annotated[
        tuple[str, ...] | dict[str, str],
        about("The key: a list of columns, or a map from the main table's names to this one's."),
    ] = ()
    take: Annotated[tuple[str, ...] | None, about("The columns to bring; by default, those needed.")] = None

    @property
    def key(self) -> dict[str, str]:
        """The main table's names, each with this table's. It is empty for a join row for row."""
        return self.by if isinstance(self.by, dict) else {name: name for name in self.by}


class Source(Part, frozen=True, kw_only=True, dict=True):
    data: Annotated[str, about("The main table, as a path from the parameter file.")]
    missing: Annotated[tuple[str, ...] | None, about("Codes that stand for no value, such as [-99].")] = None
    join: Annotated[
        tuple[str | Join, ...],
        about("More tables: a list of {file} (row for row) or {file, by: [columns]}, with an optional take."),
    ] = ()
    where: Annotated[str | None, about("A filter on the records, such as `DOSE >= 100 and SEX == 1`.")] = None

    @classmethod
    def convert(cls, values: Mapping[str, Any], origin: str) -> Self:
        """A notebook may give a DataFrame in place of a path. It is set aside in `frames`, under a name."""
        frames: dict[str, Any] = {}

        def named(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: named(item) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [named(item) for item in value]
            if not hasattr(value, "iloc") or value.ndim != 2:
                return value
            frames[name := f"DataFrame {len(frames) + 1}"] = value.copy()
            return name

        tables = {key: named(values[key]) for key in ("data", "join", "simulations") if key in values}
        source = super().convert({**values, **tables}, origin)
        source.__dict__["frames"] = frames
        return source

    @property
    def frames(self) -> dict[str, Any]:
        """The DataFrames that stand in for files, by the name that `data` or `join` has for each."""
        return dict(self.__dict__.get("frames", {}))

    @property
    def joins(self) -> list[Join]:
        """The entries of `join`, each as a full definition."""
        return [Join(file=entry) if isinstance(entry, str) else entry for entry in self.join]

    def faults(self) -> Faults:
        yield from super().faults()
        yield from filter_faults("where", self.where)
        for join in self.joins:
            yield from (("join", message) for _, message in join.faults())
