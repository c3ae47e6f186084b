"""What every group of parameters can do: convert itself, and name its faults."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, Self

import msgspec
from msgspec import inspect as mi

from pmxreport.params.coerce import Coercion, stand_in

Faults = Iterator[tuple[str, str]]
"""Pairs of a key and what is wrong with it."""


def about(text: str) -> msgspec.Meta:
    """A key's description, which refusals, the JSON Schema and drafted files all use."""
    return msgspec.Meta(description=text)


class Model(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    def faults(self) -> Faults:
        """What is wrong across keys that each have the right type."""
        return iter(())

    @classmethod
    def convert(cls, values: Mapping[str, Any], origin: str) -> Self:
        """Typed parameters from `values`, or one refusal with all their faults."""
        coercion = Coercion(origin)
        given = coercion.struct(values, type_of(cls))
        stand_ins = {entry.name: stand_in(entry.type) for entry in type_of(cls).fields if entry.required}
        model = msgspec.convert(stand_ins | given, cls)
        typed_keys = {str(key).lower(): key for key in values}
        for key, message in model.faults():
            if coercion.sound(key, message):
                coercion.fault(key, message, typed_keys.get(key))
        coercion.finish()
        return model

    @classmethod
    def fields(cls) -> dict[str, mi.Field]:
        return {field.name: field for field in type_of(cls).fields}


@cache
def type_of(model: type[Model]) -> mi.StructType:
    kind = mi.type_info(model)
    assert isinstance(kind, mi.StructType)
    return kind
