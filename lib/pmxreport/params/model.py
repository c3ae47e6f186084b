"""Groups of parameters, whose values are converted to the types of their keys with every fault named at once."""

import math
import numbers
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

import msgspec
from msgspec import Struct, to_builtins
from msgspec import inspect as mi

from pmxreport.faults import Refusal, nearest, suggestion
from pmxreport.params.yaml_file import Typed
from pmxreport.wording import listed, number_text

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
FILL_IN = "FILL_IN"
"""What a drafted file has in place of a definition that only the user knows."""
Faults = Iterator[tuple[str, str]]
"""Pairs of a key and what is wrong with it."""
TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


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
        if coercion.faults:
            raise Refusal(*coercion.faults)
        return model

    @classmethod
    def among(cls, values: Mapping[str, Any], origin: str) -> Self:
        """This group, from `values` that have other keys too."""
        return cls.convert(
            {key: value for key, value in values.items() if key.lower() in cls.fields()}, origin
        )

    @classmethod
    def fields(cls) -> dict[str, mi.Field]:
        return {field.name: field for field in type_of(cls).fields}


@cache
def type_of(model: type[Model]) -> mi.StructType:
    kind = mi.type_info(model)
    assert isinstance(kind, mi.StructType)
    return kind


def plain(value: Any) -> Any:
    """A value whose key has no declared type, read as in YAML 1.2: only true, false and numbers convert."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if not isinstance(value, Typed):
        return value
    if not value.quoted and value.lower() in ("true", "false"):
        return TRUTHS[value.lower()]
    if not value.quoted and NUMBER.fullmatch(value) and not re.match(r"[-+]?0\d|.{40}", value):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    return str(value)


@dataclass
class Coercion:
    """One pass over the parameters of `origin`. The results are plain JSON types."""

    origin: str
    faults: list[str] = field(default_factory=list)
    spoiled: set[str] = field(default_factory=set)
    """The keys whose values could not be used, and those that a misspelt key may have meant."""

    def fault(self, key: str, message: str, at: Any = None) -> None:
        line = f"line {at.line}" if isinstance(at, Typed) else ""
        self.faults.append(", ".join(filter(None, [self.origin, line, key])) + f": {message}")

    def struct(self, values: Mapping[str, Any], kind: mi.StructType, key: str = "") -> dict[str, Any]:
        fields = {entry.name: entry for entry in kind.fields}
        given: dict[str, Any] = {}
        for name, value in values.items():
            known = str(name).lower()
            if known not in fields:
                self.fault(key, f"{name} is not a known key. {suggestion(str(name), fields)}", name)
                self.spoiled.update(filter(None, [nearest(str(name), fields)]))
            elif known in given:
                self.fault(key, f"{known} is given twice. Keep one.", name)
            elif value is not None and not (isinstance(value, str) and value == "" == fields[known].default):
                given[known] = self.value(value, fields[known].type, f"{key}.{known}".lstrip("."))
                if given[known] is None:
                    self.spoiled.add(known)
        for name, entry in fields.items():
            if entry.required and name not in given:
                if name not in self.spoiled:
                    self.fault(key, f"{name} is required. {help_of(entry.type)}")
                self.spoiled.add(name)
        return {name: value for name, value in given.items() if value is not None}

    def sound(self, key: str, message: str) -> bool:
        """Whether a fault across keys stands by itself, and does not follow from one that is already named."""
        return not self.spoiled.intersection([key, *re.findall(r"\w+", message)])

    def value(self, value: Any, kind: mi.Type, key: str) -> Any:
        """`value` as `kind`, or None if it has a fault."""
        before = len(self.faults)
        converted = self._converted(value, kind, key)
        if len(self.faults) > before:
            return None
        return converted

    def _converted(self, value: Any, kind: mi.Type, key: str) -> Any:
        if isinstance(value, str) and value == FILL_IN:
            self.fault(key, f"replace {FILL_IN}. {help_of(kind)}".strip(), value)
            return None
        while isinstance(kind, mi.Metadata):
            kind = kind.type
        if isinstance(kind, mi.AnyType):
            return plain(value)
        if hasattr(value, "tolist"):  # a NumPy number or array, typed in a notebook
            value = value.tolist()
        if isinstance(value, Struct):  # a part of other parameters, such as a subgroup
            value = to_builtins(value)
        if isinstance(kind, mi.UnionType):
            return self.value(value, _member(value, kind), key)
        if isinstance(kind, mi.VarTupleType):
            items = value if isinstance(value, list | tuple) else [value]
            return [self.value(item, kind.item_type, f"{key}[{i}]") for i, item in enumerate(items, 1)]
        if isinstance(value, Mapping) and isinstance(kind, mi.StructType):
            return self.struct(value, kind, key)
        if isinstance(value, Mapping) and isinstance(kind, mi.DictType):
            if isinstance(kind.value_type, mi.StructType):  # `summary:` has no options
                value = {name: {} if item is None else item for name, item in value.items()}
            return {
                self.value(name, kind.key_type, key): self.value(item, kind.value_type, f"{key}.{name}")
                for name, item in value.items()
            }
        converted = _scalar(value, kind)
        if converted is None:
            self.fault(key, _mismatch(value, kind), value)
        return converted


def stand_in(kind: mi.Type) -> Any:
    """A value of the type, for a required key that has none, so that the other keys can still be checked."""
    if isinstance(kind, mi.Metadata):
        return stand_in(kind.type)
    if isinstance(kind, mi.UnionType):
        return stand_in(kind.types[0])
    if isinstance(kind, mi.LiteralType):
        return kind.values[0]
    values: dict[type, Any] = {mi.StrType: "", mi.VarTupleType: [], mi.DictType: {}, mi.BoolType: False}
    return values.get(type(kind), 0)


def help_of(kind: mi.Type) -> str:
    """The description that a key is annotated with."""
    if not isinstance(kind, mi.Metadata):
        return ""
    return str((kind.extra_json_schema or {}).get("description", ""))


def _member(value: Any, union: mi.UnionType) -> mi.Type:
    """The member of a union that `value` is meant as. Text takes what nothing narrower will."""
    members = [member for member in union.types if not isinstance(member, mi.NoneType)]
    if isinstance(value, Mapping | list | tuple):
        shapes = mi.DictType | mi.StructType if isinstance(value, Mapping) else mi.VarTupleType
        return next((member for member in members if isinstance(member, shapes)), members[0])
    members.sort(key=lambda member: isinstance(member, mi.StrType))
    if isinstance(value, Typed) and value.quoted and isinstance(members[-1], mi.StrType):
        members = [member for member in members if not isinstance(member, mi.BoolType)]  # the column "NO"
    fitting = (member for member in members if _scalar(value, member) is not None)
    return next(fitting, union.types[0])


def _scalar(value: Any, kind: mi.Type) -> Any:
    """`value` as `kind`, or None where it is not one."""
    if isinstance(value, bool):
        return value if isinstance(kind, mi.BoolType) else None
    if isinstance(value, numbers.Real):
        text = str(value) if isinstance(value, int) else number_text(float(value))
    elif isinstance(value, str | os.PathLike):
        text = str(value).strip()
    else:
        return None
    if isinstance(kind, mi.StrType):
        return text or None
    if isinstance(kind, mi.BoolType):
        return TRUTHS.get(text.lower())
    if isinstance(kind, mi.LiteralType):
        return {_squeezed(str(choice)): choice for choice in kind.values}.get(_squeezed(text))
    text = text.replace("−", "-")
    if not NUMBER.fullmatch(text) or not math.isfinite(number := float(text)):
        return None
    if isinstance(kind, mi.FloatType | mi.IntType) and number.is_integer():
        return int(number)
    return number if isinstance(kind, mi.FloatType) else None


def _squeezed(choice: str) -> str:
    return re.sub(r"[\s_\-−–]", "", choice.lower())


def _mismatch(value: Any, kind: mi.Type) -> str:
    if isinstance(value, bool) and isinstance(kind, mi.StrType):
        return (
            f"expected text, found {value}. YAML reads words such as NO and on that way: put them in quotes."
        )
    if isinstance(kind, mi.LiteralType):
        expected = listed(map(str, kind.values), "or")
    else:
        words = {
            mi.StrType: "text",
            mi.BoolType: "true or false",
            mi.IntType: "a whole number",
            mi.FloatType: "a number, with a point for decimals",
        }
        expected = words.get(type(kind), "a map such as {key: value}")
    shapes: dict[type, str] = {dict: "a map (put text that has a colon in quotes)", list: "a list"}
    if value is None or (isinstance(value, str) and not value):
        return f"expected {expected}, found nothing."
    return f"expected {expected}, found {shapes.get(type(value), value)}."
