"""What changed between two versions of some parameters or some text."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from pmxreport.wording import number_text

ABSENT = "(none)"


def changed_parameters(old: dict[str, Any], new: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """The path, the old value and the new one. Order counts: the first prediction and level are references.

    >>> before = {"subgroups": [{"column": "WT", "cuts": [60.0, 90.0]}], "where": None}
    >>> list(changed_parameters(before, {"subgroups": [{"column": "WT", "cuts": [65.0, 90.0]}]}))
    [('subgroups, WT, cuts', '[60, 90]', '[65, 90]')]
    """
    for key in old | new:
        before, after = _entries(old.get(key)), _entries(new.get(key))
        if before and after:
            yield from ((f"{key}, {path}", was, now) for path, was, now in _changed_entries(before, after))
        elif (key not in old or key not in new) and old.get(key, new.get(key)) in (None, [], {}):
            continue  # a key that only one release has is no change while it is unset
        elif shown(old.get(key)) != shown(new.get(key)):
            yield key, shown(old.get(key)), shown(new.get(key))


def _changed_entries(old: dict[str, Any], new: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    before, after = [name for name in old if name in new], [name for name in new if name in old]
    if before != after:
        yield "order", shown(before), shown(after)
    for name in old | new:
        if name in before:
            yield from (
                (f"{name}, {key}", was, now) for key, was, now in changed_parameters(old[name], new[name])
            )
        else:
            yield name, shown(old.get(name)), shown(new.get(name))


def _entries(value: Any) -> dict[str, Any]:
    """The entries of a list such as `subgroups`, by name or else by number."""
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return {}
    named = {str(item.get("name") or item.get("column") or i): item for i, item in enumerate(value, 1)}
    return named if len(named) == len(value) else {}


def shown(value: Any) -> str:
    """A value much as it is typed. Two that differ never look the same.

    >>> shown({"cuts": [1.0, 2.5], "labels": ["a, b", "1", "c"], "unit": None})
    '{cuts: [1, 2.5], labels: ["a, b", "1", c]}'
    """
    if isinstance(value, dict):
        return f"{{{', '.join(f'{shown(key)}: {shown(item)}' for key, item in value.items() if item is not None)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, str) and re.fullmatch(r"(?!true$|false$)[^\W\d][^,:\[\]{}\n]*(?<! )", value):
        return value
    if isinstance(value, float):
        return number_text(value)
    return ABSENT if value is None else json.dumps(value, ensure_ascii=False)


def changed_lines(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Each stretch of lines that differs, old and new."""
    for kind, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes() if old != new else ():
        if kind == "replace" and j - i == m - k:
            yield from zip(old[i:j], new[k:m], strict=True)
        elif kind != "equal":
            yield "\n".join(old[i:j]) or ABSENT, "\n".join(new[k:m]) or ABSENT


def sentences(*texts: str) -> list[str]:
    return [sentence for text in texts for sentence in re.split(r"(?<=\.) (?=[^a-z])", text) if sentence]


def same_but_for_numbers(old: str, new: str) -> bool:
    """Whether two sentences differ only in their numbers, and in the plurals that follow from these.

    >>> same_but_for_numbers("1 record is left out.", "1,204 records are left out.")
    True
    """

    def words(text: str) -> str:
        return re.sub(r"−?\d+([.,]\d+)*|\b(is|are|has|have|was|were)\b|s\b", "", text)

    return words(old) == words(new)
