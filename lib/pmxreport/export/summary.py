"""The page that a report opens with: its chapters' findings, and the figure that leads."""

import re
from dataclasses import replace

from pmxreport.document import blocks
from pmxreport.export.pandoc import Node
from pmxreport.export.parts import Finding, Heading, Part, Placed, Prose
from pmxreport.export.prose import link, plain, words

TITLE, ANCHOR = "Summary of findings", "findings"


def leading(parts: list[Part]) -> list[Placed]:
    """The first figure that may stand beside the findings, with its continuations."""
    exhibits = [part for part in parts if isinstance(part, Placed)]
    first = next((p for p in exhibits if isinstance(p.exhibit, blocks.Figure) and p.exhibit.leads), None)
    return [placed for placed in exhibits if first and (placed.continues or placed) is first]


def is_finding(part: Part) -> bool:
    return isinstance(part, Finding) or (isinstance(part, blocks.Text) and bool(part.see))


def set_further_apart(parts: list[Part]) -> list[tuple[Prose, blocks.Text]]:
    """Leave the further findings in their place, as prose that is still to be written, once exhibits have numbers."""
    apart = []
    for i, text in reversed(list(enumerate(parts))):
        if isinstance(text, blocks.Text) and 0 < len(text.further) < len(text.paragraphs):
            main, further = (
                blocks.Text([text.paragraphs[k] for k in chosen], see=[text.see[k] for k in chosen])
                for chosen in ([k for k in range(len(text.see)) if k not in text.further], text.further)
            )
            apart.append((Prose([], "the findings"), further))
            parts[i : i + 1] = [main, apart[-1][0]]
    return apart


def further_findings(text: blocks.Text, parts: list[Part]) -> list[Node]:
    """They say that they are not the chapter's main ones."""
    lead = words(f"The main findings are in the {TITLE}. In addition:")
    listed = findings_of([text, *(part for part in parts if isinstance(part, Placed))])
    return [{"t": "Para", "c": lead}, *listed.blocks]


def findings_of(parts: list[Part]) -> Prose:
    """A chapter's findings as one list. Its exhibits must have their numbers."""
    exhibits = [part for part in parts if isinstance(part, Placed)]
    items: list[list[Node]] = []
    origin = "the findings"
    for part in parts:
        if isinstance(part, Finding):
            items.append([{**node, "t": "Plain"} if node["t"] == "Para" else node for node in part.blocks])
            origin = part.origin
        elif isinstance(part, blocks.Text):
            items += [
                plain(_pointing(sentence, _named(name, exhibits)))
                for sentence, name in zip(part.paragraphs, part.see, strict=False)
            ]
    return Prose([{"t": "BulletList", "c": items}], origin)


def summary(findings: list[tuple[Heading, Prose]], titled: bool) -> list[Part]:
    """The findings, each chapter's under its title if the report has several."""
    parts: list[Part] = [Heading(plain(words(TITLE)), "the findings", 1, anchor=ANCHOR)]
    for heading, items in findings:
        if titled:
            parts.append(
                replace(heading, level=2, number="", listed=False, anchor=f"{ANCHOR}-{len(parts) // 2 + 1}")
            )
        parts.append(items)
    return parts


def _named(name: str, exhibits: list[Placed]) -> Placed | None:
    """The very name comes before a longer one, and the chapter's usual exhibit before one with options."""
    found = [placed for placed in exhibits if name and f"{placed.exhibit.name}-".startswith(f"{name}-")]
    return min(
        found, key=lambda placed: (placed.exhibit.name != name, bool(placed.exhibit.key)), default=None
    )


def _pointing(sentence: str, placed: Placed | None) -> list[Node]:
    """The exhibit's number goes before the full stop, and into a bracket of figures that ends there."""
    if placed is None:
        return words(sentence)
    said = sentence.removesuffix(".")
    before = f"{said[:-1]}; " if re.search(r" \([^()]*\d[^()]* [^()]*\)$", said) else f"{said} ("
    return [*words(before), link(placed.label, placed.anchor), *words(").")]
