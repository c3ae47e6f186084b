"""Small pieces of English that messages, captions and summaries share."""

from collections.abc import Iterable

_AFTER_EPONYMS = ("score", "scale", "class", "index", "grade", "status")


def listed(items: Iterable[str], conjunction: str = "and", most: int | None = None) -> str:
    """Words joined as in a sentence.

    >>> listed(["a", "b", "c"]), listed("abcde", most=2)
    ('a, b and c', 'a, b and 3 more')
    """
    words = list(items)
    if most is not None and len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(n: float, noun: str, plural: str | None = None) -> str:
    """A count with its noun.

    >>> counted(1, "record"), counted(1200, "record"), counted(2, "record has", "records have")
    ('1 record', '1,200 records', '2 records have')
    """
    if n == 1:
        return f"1 {noun}"
    return f"{int(n):,} {plural or noun + 's'}"


def sentences(*parts: str | None) -> str:
    """The sentences joined into a paragraph, without those that are None or empty."""
    return " ".join(filter(None, parts))


def in_sentence(name: str) -> str:
    """A name as it stands inside a sentence. Abbreviations keep their capitals, as does what may be an eponym.

    >>> [in_sentence(name) for name in ("Body weight", "QTc", "Child-Pugh", "Karnofsky score", "Drug X")]
    ['body weight', 'QTc', 'Child-Pugh', 'Karnofsky score', 'drug X']
    """
    first, _, rest = name.partition(" ")
    plain = first.isalpha() and first.istitle() and len(first) > 2
    if plain and not rest.endswith(_AFTER_EPONYMS):
        return name[0].lower() + name[1:]
    return name


def capitalised(name: str) -> str:
    """A name as it starts a sentence or labels an axis.

    >>> capitalised("plasma concentration"), capitalised("eGFR")
    ('Plasma concentration', 'eGFR')
    """
    first = name.partition(" ")[0]
    if first.islower() and name[0].isascii():
        return name[0].upper() + name[1:]
    return name


def number_text(value: float) -> str:
    """A number as a person would type it, with no digit lost: `1`, not `1.0`."""
    return repr(float(value) + 0.0).removesuffix(".0")


def with_unit(text: str, unit: str | None) -> str:
    return f"{text} ({unit})" if unit else text
