"""A report is published only if the files that it was made from are still as the build read them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pmxreport.build.kernel.reads import stamp
from pmxreport.build.plan import Plan
from pmxreport.export.parts import Document
from pmxreport.faults import Refusal
from pmxreport.folder import manifest
from pmxreport.wording import listed


class Sources:
    """The files that a report is made from, watched for changes while it is built.

    Made before any notebook runs. Data files that nobody touches from then on are not hashed again.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._stamps = {path: found for path in named_files(plan) if (found := stamp(path))}

    def require_unchanged(self, document: Document) -> None:
        changed = dict.fromkeys(
            str(path)
            for path, digest in self._read(document)
            if not (path in self._stamps and self._stamps[path] == stamp(path))
            and manifest.sha256_of(path) != digest
        )
        if changed:
            raise Refusal(
                f"{listed(changed, most=5)} changed during the build, so the report would be out of date or mix "
                "two versions.",
                "Any earlier report is as it was. Build again when the writing has finished.",
            )

    def _read(self, document: Document) -> Iterator[tuple[Path, str]]:
        """Each file with each hash that it was read under."""
        plan, study = self._plan, document.study
        yield plan.file.path, plan.file.sha256
        yield from ((manifest.place(study.folder, file.path), file.sha256) for file in study.inputs)
        yield from ((Path(file.path), file.sha256) for file in study.images)
        for planned, chapter in zip(plan.chapters, document.chapters, strict=True):
            yield planned.file.path, planned.file.sha256
            yield planned.notebook.path, planned.notebook.sha256
            for file in [*chapter.inputs, *chapter.modules]:
                path = manifest.place(planned.file.path.parent, file.path)
                if path in self._stamps or path.exists():  # a DataFrame is no file
                    yield path, file.sha256


def named_files(plan: Plan) -> Iterator[Path]:
    """Every text among the parameters, as if it were a path."""
    for chapter in plan.chapters:
        yield from (manifest.place(chapter.file.path.parent, text) for text in _texts(chapter.parameters))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
