"""Which encoding a text is in, for parameter files and data alike."""

import codecs
import re

UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
UNREADABLE = "\ufffd"  # stands for bytes that could not be read
REMEDY = "Name the file's encoding, as in `encoding: windows-1251` or `shift_jis`, or save it as UTF-8."
_BETWEEN_WORDS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))
_GARBLED = re.compile(
    r"""  (?<![^\W\d]) (?![àåèéÀÉØ]\b) [À-ÖØ-öø-ÿ]+ (?![^\W\d])  # a word of another script
        | [a-zß-öø-ÿ][À-ÖØ-ÞŠŒŽŸ] | Ÿ[a-z] | [£¥¹³¿][^\W\dA-Z]{2}(?<=[a-z][ß-ÿ]|[ß-ÿ][a-z])  # another Latin code page
        | [ÂÃ][^\x00-\x7fÀ-ÿ] | â[€‰ˆ]  # lines of UTF-8 among the others
    """,
    re.VERBOSE,
)


def encoding_of(content: bytes) -> str | None:
    """UTF-8, UTF-16 or Windows-1252, as Python names them. None, if the text makes sense in none of them."""
    try:
        content.decode()
    except UnicodeError:
        from charset_normalizer import from_bytes

        if not content.startswith(UTF_16_MARKS):  # it judges by samples, and ASCII says nothing
            content = b"\n".join(line for line in content.splitlines() if not line.isascii())
        # With more code pages to choose from, it often takes one for another.
        match = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if match is None or (match.encoding == "cp1252" and _is_garbled(content)):
            return None
        return match.encoding
    return "utf_8"


def _is_garbled(content: bytes) -> bool:
    """Whether it has words, as Windows-1252, that no Western language would. Each is looked at once."""
    words = set(content.translate(_BETWEEN_WORDS).split())
    return _GARBLED.search(b" ".join(words).decode("cp1252")) is not None


def is_encoding(name: str) -> bool:
    try:
        "text".encode(name).decode(name, "replace")
    except (LookupError, ValueError):
        return False
    return True
