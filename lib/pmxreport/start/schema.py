"""A JSON Schema of parameter files, from which editors complete and check keys."""

import sys
from typing import Any

import msgspec

from pmxreport.chapters import CHAPTERS
from pmxreport.params.measured import Measured
from pmxreport.params.study import Each, FrontMatter, Study

NAME = "schema.json"
MODELINE = f"# yaml-language-server: $schema={NAME}"


def schema_json() -> bytes:
    files: list[type] = [Study, *(entry.params_class for entry in CHAPTERS.values())]
    _, models = msgspec.json.schema_components(
        [*files, Each, FrontMatter], ref_template="#/definitions/{name}"
    )
    shared = models.pop("Each")["properties"] | models.pop("FrontMatter")["properties"]
    for model in files:
        models[model.__name__]["properties"] |= shared
        if issubclass(model, Measured):  # with a run, these keys come from it
            entry = models[model.__name__]
            entry["anyOf"] = [{"required": entry.pop("required")}, {"required": ["run"]}]
    conditions: dict[type, Any] = {
        entry.params_class: {"properties": {"notebook": {"const": name}}, "required": ["notebook"]}
        for name, entry in CHAPTERS.items()
    }
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "pmxreport parameter file",
        "properties": {
            "notebook": {"anyOf": [{"enum": list(CHAPTERS)}, {"type": "string", "pattern": r"\.ipynb$"}]},
            "chapters": {},
        },
        "allOf": [
            {
                "if": conditions.get(model, {"required": ["chapters"]}),
                "then": {"$ref": f"#/definitions/{model.__name__}"},
            }
            for model in files
        ],
        "definitions": _as_lenient_as_the_reader(models),
    }
    return msgspec.json.format(msgspec.json.encode(schema), indent=1) + b"\n"


def _as_lenient_as_the_reader(node: Any) -> Any:
    """The reader takes a number where text belongs, and one value for a list of one."""
    if isinstance(node, list):
        return [_as_lenient_as_the_reader(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _as_lenient_as_the_reader(value) for key, value in node.items()}
    if node.get("type") == "string":
        node["type"] = ["string", "number"]
    elif node.get("type") == "array":
        items = node.pop("items")
        node["anyOf"] = [{"type": node.pop("type"), "items": items}, items]
    return node


if __name__ == "__main__":
    sys.stdout.buffer.write(schema_json())
