"""The spec's JSON Schema, for editors. It allows the short forms that `build` reads."""

from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import msgspec

from fairaudit.spec.model import RULE_NAMES, OutcomeSpec, ProtectedSpec, RuleSpec, Section, Spec

_ANY_VALUE = {"type": ["string", "number", "boolean"]}
_ABSENT = {"type": "null"}


def spec_schema() -> dict[str, Any]:
    schema = _schema(Spec)
    schema["properties"]["prediction"]["anyOf"].append(_schema(list[OutcomeSpec]))
    return schema


def _schema(kind: Any) -> dict[str, Any]:
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        choices = [_schema(part) for part in parts if part is not NoneType]
        return {"anyOf": choices} if choices[1:] else choices[0]
    if origin is list:
        return {"anyOf": [{"type": "array", "items": _schema(parts[0])}, _schema(parts[0])]}
    if origin is dict:
        item = {"anyOf": [_schema(parts[1]), _ABSENT]}
        if parts[1] is RuleSpec:
            return _closed(dict.fromkeys(RULE_NAMES, item), [])
        mapping = {"type": "object", "additionalProperties": item}
        return {"anyOf": [mapping, _schema(list[str])]} if parts[1] is ProtectedSpec else mapping
    if isinstance(kind, type) and issubclass(kind, Section):
        fields = {field.name: field for field in msgspec.structs.fields(kind)}
        keys = {name: {"anyOf": [_schema(field.type), _ABSENT]} for name, field in fields.items()}
        if "beside" in keys:  # The column or the threshold may be a list.
            listed = "threshold" if "threshold" in keys else "column"
            keys[listed]["anyOf"].append({"type": "array"})
        section = _closed(keys, [name for name, field in fields.items() if field.required])
        if kind.shorthand:
            return {"anyOf": [section, _schema(fields[kind.shorthand].type)]}
        return section
    return _ANY_VALUE if kind is str else msgspec.json.schema(kind)


def _closed(keys: dict[str, Any], required: list[str]) -> dict[str, Any]:
    """An object that allows no other keys."""
    return {
        "type": "object",
        "properties": keys,
        "required": required,
        "additionalProperties": False,
    }
