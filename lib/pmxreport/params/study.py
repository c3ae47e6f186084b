"""The keys of a report as a whole: its front matter, a study's chapters, and `for_each`, which makes several."""

import datetime
import math
import re
from collections.abc import Collection, Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pmxreport.faults import Refusal, nearest
from pmxreport.params.model import Faults, Model, about
from pmxreport.params.shared import Formulas, Names, Shared, Subgroups, texts_in
from pmxreport.params.yaml_file import FOR_EACH
from pmxreport.wording import listed

MOST_REPORTS = 1000
BIBLIOGRAPHIES = {
    ".bib": "biblatex",
    ".json": "csljson",
    ".ris": "ris",
    ".yaml": "markdown",
    ".yml": "markdown",
}
"""Pandoc's reader for each suffix."""
_SUFFIXES = {
    "word_template": (".docx", ".dotx"),
    "font": (".ttf", ".otf", ".ttc", ".otc"),
    "bibliography": tuple(BIBLIOGRAPHIES),
}


class Signature(Model, frozen=True, kw_only=True):
    role: Annotated[str, about("In what capacity the person signs, such as Reviewer.")]
    name: Annotated[str | None, about("Who signs. Without it, the name is left to be written in.")] = None


class FrontMatter(Model, frozen=True, kw_only=True):
    study: Annotated[str | None, about("The study's number or name.")] = None
    sponsor: Annotated[str | None, about("The company or institution.")] = None
    authors: Annotated[tuple[str, ...], about("The report's authors.")] = ()
    version: Annotated[str | None, about("The report's version.")] = None
    date: Annotated[str | None, about("The report's date, as year-month-day.")] = None
    data_cut: Annotated[str | None, about("The date or name of the data cut.")] = None
    draft: Annotated[bool, about("Whether every page is marked as a draft.")] = False
    signatures: Annotated[
        tuple[str | Signature, ...], about("Lines to sign on: a list of roles, or of {role, name}.")
    ] = ()
    paper: Annotated[Literal["letter", "a4"], about("The size of the pages.")] = "letter"
    word_template: Annotated[
        str | None, about("A .docx or .dotx file whose styles, page, headers and footers Word files take.")
    ] = None
    font: Annotated[str | None, about("A font file for scripts such as Chinese and Japanese.")] = None
    bibliography: Annotated[tuple[str, ...], about("Files of references, for citations such as [@key].")] = ()

    @classmethod
    def without(cls, values: Mapping[str, Any], known: Collection[str], origin: str) -> dict[str, Any]:
        """The other keys, which should be among `known`. A misspelt key of the front matter is refused."""
        names = [*known, *cls.fields()]
        own = {
            key: value
            for key, value in values.items()
            if key not in known and nearest(key, names, cutoff=0.8) in cls.fields()
        }
        cls.convert(own, origin)
        return {key: value for key, value in values.items() if key not in own}

    @property
    def signers(self) -> list[Signature]:
        return [
            Signature(role=signature) if isinstance(signature, str) else signature
            for signature in self.signatures
        ]

    @property
    def issued(self) -> datetime.datetime | None:
        """Noon in UTC, which is on the report's date nearly everywhere."""
        return datetime.datetime.fromisoformat(f"{self.date}T12:00Z") if self.date else None

    @property
    def _named(self) -> list[tuple[str, str]]:
        """Each key that names a file, with that name."""
        return [(key, name) for key in _SUFFIXES for name in texts_in(getattr(self, key)) if name]

    def files(self, folder: Path) -> dict[str, Path]:
        """The files that the keys name, by the name as typed."""
        paths = {}
        for key, name in self._named:
            paths[name] = folder / name.replace("\\", "/")
            if not paths[name].is_file():
                raise Refusal(
                    f"{key}: there is no file {paths[name]}. Give its path from the parameter file."
                )
        return paths

    def faults(self) -> Faults:
        if self.date and not _is_date(self.date):
            yield "date", f"expected year-month-day, such as 2026-03-31, found {self.date}."
        for key, name in self._named:
            if Path(name).suffix.lower() not in _SUFFIXES[key]:
                yield key, f"expected the path of a {listed(_SUFFIXES[key], 'or')} file, found {name}."


def _is_date(text: str) -> bool:
    try:
        datetime.date.fromisoformat(text)
    except ValueError:
        return False
    return re.fullmatch(r"2\d{3}-\d\d-\d\d", text) is not None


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


class Each(Model, frozen=True, kw_only=True):
    for_each: Annotated[
        dict[str, tuple[str, ...]],
        about("Names with their values. Each combination makes a report, with {name} replaced by the value."),
    ] = {}  # noqa: RUF012 (msgspec copies it)

    def faults(self) -> Faults:
        for name, values in self.for_each.items():
            if not values or not name.isidentifier():
                yield FOR_EACH, f"{name} must be one word with a list of values, as in `run: [001, 002]`."
        if math.prod(map(len, self.for_each.values())) > MOST_REPORTS:
            yield FOR_EACH, f"it makes more than {MOST_REPORTS:,} reports. Split the file."


def combinations(values: Mapping[str, Any], origin: str) -> list[dict[str, str]]:
    """A value for each name, for each report. A file without the key makes one report."""
    lists = Each.among(values, origin).for_each
    return [dict(zip(lists, chosen, strict=True)) for chosen in product(*lists.values())]
