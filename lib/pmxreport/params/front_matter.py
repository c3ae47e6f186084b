"""The keys that shape the documents and no number: the title page, the paper, the template and the font."""

import datetime
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pmxreport.faults import Refusal, nearest
from pmxreport.params.model import Faults, Model, about
from pmxreport.wording import listed

_SUFFIXES = {"word_template": (".docx", ".dotx"), "font": (".ttf", ".otf", ".ttc", ".otc")}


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

    @classmethod
    def among(cls, values: Mapping[str, Any], origin: str) -> Self:
        """The front matter in parameters that have other keys too."""
        return cls.convert(
            {key: value for key, value in values.items() if key.lower() in cls.fields()}, origin
        )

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

    def files(self, folder: Path) -> dict[str, Path]:
        """The files that the keys name, by key."""
        paths = {key: folder / name.replace("\\", "/") for key in _SUFFIXES if (name := getattr(self, key))}
        for key, path in paths.items():
            if not path.is_file():
                raise Refusal(f"{key}: there is no file {path}. Give its path from the parameter file.")
        return paths

    def faults(self) -> Faults:
        if self.date and not _is_date(self.date):
            yield "date", f"expected year-month-day, such as 2026-03-31, found {self.date}."
        for key, suffixes in _SUFFIXES.items():
            if (name := getattr(self, key)) and not name.lower().endswith(suffixes):
                yield key, f"expected the path of a {listed(suffixes, 'or')} file, found {name}."


def _is_date(text: str) -> bool:
    try:
        datetime.date.fromisoformat(text)
    except ValueError:
        return False
    return re.fullmatch(r"2\d{3}-\d\d-\d\d", text) is not None
