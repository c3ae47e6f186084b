"""What each cell of an executed notebook puts into the report, and whether its prose came with pmxreport."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pmxreport.document import blocks
from pmxreport.export import pandoc
from pmxreport.export.parts import ChapterSource, Finding, Part, Placed, Prose
from pmxreport.export.prose import IMAGE_TYPES, PROSE_TYPES, Cleaner, shown_kind, shown_picture
from pmxreport.faults import Fault

HIDE = "hide"
HIDING = {HIDE, "remove-cell", "remove_cell"}
PLACEHOLDER = "placeholder"
"""The tag of a shipped cell that marks a place for the author's words. It is left out until it is changed."""
DIGESTS = Path(__file__).with_name("shipped-prose.txt")
"""The digest and first line of each Markdown cell of every release. `make refresh` adds to them."""


@dataclass(frozen=True)
class NotebookCell:
    """A cell of an executed notebook."""

    node: Any
    chapter: ChapterSource
    origin: str

    @property
    def tags(self) -> set[str]:
        return set(self.node.metadata.get("tags", ()))

    @property
    def hidden(self) -> bool:
        return bool(self.tags & HIDING) or self.unfilled

    @property
    def unfilled(self) -> bool:
        return PLACEHOLDER in self.tags and not self._source.strip()

    @property
    def shipped(self) -> bool:
        """Whether it is the prose of a shipped notebook, word for word."""
        return bool(self.node.cell_type == "markdown") and is_shipped(self.node.source)

    @property
    def _source(self) -> str:
        """Its text without the line of a placeholder, which the author may have left standing."""
        if PLACEHOLDER not in self.tags:
            return self.node.source
        return "\n".join(
            line for line in self.node.source.splitlines() if not (line.startswith("*") and is_shipped(line))
        )

    def bundles(self) -> list[dict[str, Any]]:
        """What the cell shows, each as a map from MIME type to content."""
        if self.node.cell_type == "markdown":
            return [{"text/markdown": self._source}]
        return [output.data for output in self.node.get("outputs", ()) if "data" in output]

    def shown(self) -> list[dict[str, Any]]:
        """Those of its bundles that are for the report."""
        if self.hidden:
            return []
        return self.bundles()

    def omissions(self) -> list[str]:
        """Why calls in the cell show nothing."""
        omitted = blocks.encode(blocks.Omitted())
        reasons = [bundle["text/plain"] for bundle in self.shown() if bundle.get(blocks.MIME_TYPE) == omitted]
        return [f"{self.origin}: {reason}" for reason in reasons if reason]

    def markdown(self) -> list[str]:
        return [bundle[kind] for bundle in self.shown() if (kind := shown_kind(bundle)) in PROSE_TYPES]

    def printed(self) -> list[str]:
        return [f"{self.origin}: {output.text.rstrip()}" for output in self.outputs("stream")]

    def require_success(self) -> None:
        if errors := self.outputs("error"):
            raise Fault(f"{self.origin} failed with {errors[0].ename}, so the notebook is not exported.")

    def outputs(self, kind: str) -> list[Any]:
        return [output for output in self.node.get("outputs", ()) if output.output_type == kind]

    def parts(
        self, parsed: Iterator[list[pandoc.Node]], messages: list[str]
    ) -> Iterator[Part | blocks.Omitted]:
        """What the cell puts into the report. `parsed` gives the blocks of each text of `markdown`, in turn."""
        self.require_success()
        if self.node.cell_type == "raw" and self.node.source.strip() and not self.hidden:
            messages.append(f"{self.origin}: a raw cell is left out of the report. Make it a Markdown cell.")
        if self.unfilled:
            yield blocks.Omitted()
        cleaner = Cleaner(self.origin, self.chapter.folder, self.node.get("attachments", {}), messages)
        for bundle in self.shown():
            kind = shown_kind(bundle)
            if kind == blocks.MIME_TYPE:
                block = blocks.block_of(bundle)
                if isinstance(block, blocks.Table | blocks.Figure):
                    yield Placed(block, self.chapter)
                else:
                    yield block
            elif kind in PROSE_TYPES:
                parts = list(cleaner.parts(next(parsed)))
                if bundle[kind].startswith(blocks.FINDING):
                    finding = [node for part in parts if isinstance(part, Prose) for node in part.blocks]
                    parts = [Finding(finding, self.origin), *(p for p in parts if not isinstance(p, Prose))]
                yield from parts
            elif kind in IMAGE_TYPES:
                yield shown_picture(bundle, "A plot or image from the notebook")
            elif kind and (parts := list(cleaner.parts(pandoc.read(bundle[kind], "html")))):
                yield from parts
            elif kinds := sorted(set(bundle) - {"text/plain"}):
                raise Fault(
                    f"{self.origin}: its output ({', '.join(kinds)}) cannot be put into a document.",
                    f"Show a matplotlib figure, a DataFrame or Markdown, or give the cell the tag {HIDE}.",
                )
            else:
                messages.append(
                    f"{self.origin}: left out of the report: {bundle.get('text/plain', '')[:200]}"
                )


def own_cells(notebook: Any) -> list[Any]:
    """The cells of the user's own file, which lacks the one that papermill injects."""
    return [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", ())]


def cells_of(chapter: ChapterSource, notebook: Any) -> list[NotebookCell]:
    numbered = enumerate(own_cells(notebook), 1)
    return [NotebookCell(node, chapter, f"{chapter.notebook}, cell {number}") for number, node in numbered]


def digest(markdown: str) -> str:
    return hashlib.sha256(" ".join(markdown.split()).encode()).hexdigest()[:16]


def is_shipped(markdown: str) -> bool:
    return digest(markdown) in _known()


def is_shipped_title(heading: str) -> bool:
    return f"# {heading}" in _known().values()


@cache
def _known() -> dict[str, str]:
    return dict(line.split(" ", 1) for line in DIGESTS.read_text(encoding="utf-8").splitlines())
