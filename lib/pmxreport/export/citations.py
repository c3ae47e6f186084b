"""Citations such as `[@key]`, and the list of references, by pandoc's citeproc.

CommonMark has no citations. So they are picked from its text, and read by pandoc's own Markdown.
"""

import json
import re
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

from pmxreport.export import pandoc
from pmxreport.export.pandoc import Node, nodes, text_of, words
from pmxreport.export.parts import StudyFacts
from pmxreport.faults import Fault, Refusal, suggestion
from pmxreport.params.study import BIBLIOGRAPHIES
from pmxreport.params.yaml_file import encoding_of

_KEY = r"(?<![\w\\/])@(?:\w+(?:[-:./+&]\w+)*|\{[^{}\s]+\})"
"""Not in an e-mail or web address, nor after a backslash."""
_WORDS = r"(?:[^\[\]()]|\([^\[\]()]*\))*"
"""What a citation's bracket may hold. An unpaired parenthesis shows that the bracket is an interval's, as in [0, 5)."""
_CITATION = re.compile(rf"(\[{_WORDS}?{_KEY}{_WORDS}\]|(?!@\d){_KEY})")
_BIBTEX_ENTRY = re.compile(r"(?m)^\s*@\w+\s*\{\s*[^\s,={}]+\s*,")
_NO_LANGUAGE = "und"
"""Titles are printed as typed. Pandoc would change the capitals of English ones, as in s-PLUS and Npde."""


def cite(texts: list[tuple[str, str]], parsed: list[list[Node]], study: StudyFacts) -> list[Node]:
    """Put each citation's author and year in its place in `parsed`. Returns the references that are cited.

    `texts` has the origin and the Markdown of each of `parsed`.
    """
    entries = _entries(study)
    places: list[tuple[str, Node]] = []
    for (origin, text), blocks in zip(texts, parsed, strict=True):
        found: list[Node] = []
        if keys := re.findall(_KEY, text):  # once parsed, an @ no longer shows that it was escaped
            blocks[:] = _with_places(blocks, keys, found)
        places += [(origin, place) for place in found]
    typed = pandoc.read(
        "\n\n".join(text_of(place) for _, place in places), "markdown_strict+citations-raw_html"
    )
    cited = {}
    for (origin, _), paragraph in zip(places, typed, strict=True):
        citations = [each for node in nodes(paragraph) if node["t"] == "Cite" for each in node["c"][0]]
        for key in (citation["citationId"] for citation in citations):
            if key not in entries:
                raise Refusal(
                    f"{origin}: the bibliography has no key {key}. {suggestion(key, entries)}",
                    "For an @ that is no citation, write \\@.",
                )
            cited[key], *others = entries[key]
            if any(other != cited[key] for other in others):
                raise Refusal(f"{origin}: the bibliography has differing entries for {key}. Rename one.")
    references = {"t": "MetaList", "c": list(cited.values())}
    done = json.loads(pandoc.convert(typed, "--citeproc", "--to=json", references=references))["blocks"]
    for (_, place), paragraph in zip(places, done, strict=False):
        place["c"][1] = paragraph["c"]
    for link in (node["c"] for node in nodes(done) if node["t"] == "Link"):
        if text_of(link[1]).casefold() == link[2][0].casefold():  # the style would print Https
            link[1] = words(link[2][0])
    return [entry for listing in done[len(places) :] for entry in listing["c"][1]]


def _with_places(tree: Any, keys: list[str], found: list[Node]) -> Any:
    """The tree with a span around each citation of one of the `keys`. The spans are added to `found`."""
    if isinstance(tree, dict):
        return {name: _with_places(value, keys, found) for name, value in tree.items()}
    if not isinstance(tree, list):
        return tree
    done: list[Any] = []
    for is_text, run in groupby(tree, lambda item: isinstance(item, dict) and item.get("t") in pandoc.TEXT):
        if not is_text:
            done += [_with_places(item, keys, found) for item in run]
            continue
        for piece in _CITATION.split(text_of(list(run))):
            if _CITATION.fullmatch(piece) and any(key in piece for key in keys):
                found.append({"t": "Span", "c": [pandoc.NO_ATTRIBUTES, words(piece)]})
                done.append(found[-1])
            elif piece:
                done += words(piece)
    return done


def _entries(study: StudyFacts) -> dict[str, list[Node]]:
    """The entries of all the report's bibliographies, by key."""
    entries = defaultdict(list)
    for name in study.front.bibliography:
        content, syntax = study.attached[name], BIBLIOGRAPHIES[Path(name).suffix.lower()]
        try:
            text = content.decode(encoding_of(content)).removeprefix("\ufeff")
            if syntax == "markdown":  # pandoc reads YAML as the head of a Markdown file
                text = f"---\n{text.removeprefix('---').strip()}\n---"
            elif syntax == "biblatex":
                text = _BIBTEX_ENTRY.sub(rf"\g<0> langid = {{{_NO_LANGUAGE}}},", text)
            meta = json.loads(pandoc.call(text, f"--from={syntax}", "--to=json"))["meta"]
        except (Fault, UnicodeDecodeError) as error:
            raise Refusal(f"bibliography: {name} cannot be read.", str(error)) from None
        listed = [
            node for node in nodes(meta.get("references")) if node["t"] == "MetaMap" and "id" in node["c"]
        ]
        if not listed:
            raise Refusal(f"bibliography: {name} has no entries with keys.")
        for entry in listed:
            fields = entry["c"]
            fields.setdefault("language", {"t": "MetaString", "c": _NO_LANGUAGE})
            for address in (fields[name] for name in ("url", "doi") if name in fields):
                if address["t"] == "MetaString":
                    address["c"] = address["c"].strip()
            entries[text_of(fields["id"]) or fields["id"]["c"]].append(entry)
    return entries
