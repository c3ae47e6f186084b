"""Small pieces of English that messages, captions and summaries share."""

from collections.abc import Iterable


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
    return f"{int(n):,} {noun if n == 1 else plural or noun + 's'}"


def sentences(*parts: str | None) -> str:
    """The sentences joined into a paragraph, without those that are None or empty."""
    return " ".join(filter(None, parts))


def number_text(value: float) -> str:
    """A number as a person would type it, with no digit lost: `1`, not `1.0`."""
    return repr(float(value) + 0.0).removesuffix(".0")


def with_unit(text: str, unit: str | None) -> str:
    return f"{text} ({unit})" if unit else text
