"""A JSON Schema of the YAML, for editors. The loader has the last word: a schema cannot tell that a tile fits."""

import json
from typing import Any

from codegen import load
from codegen.load import element_ops
from codegen.load.entries import REQUIRED
from codegen.load.keys import OP_KEY, OPS, EntryKey, entry_keys

Schema = dict[str, Any]

_NAME: Schema = {"type": "string", "pattern": f"^{element_ops.NAME.pattern}$"}


def schema_text() -> str:
    return json.dumps(schema(), indent=1) + "\n"


def schema() -> Schema:
    sections: Schema = {
        "version": {"const": load.VERSION},
        "include": _one_or_list({"type": "string"}),
        "lists": {"type": ["object", "null"]},
        "element_ops": {"type": ["object", "null"], "propertyNames": _NAME, "additionalProperties": _element_op()},
        "instances": {"anyOf": [{"type": "null"}, *_one_or_list(_reference("entry"))["anyOf"]]},
    }
    keys = _keys()
    values = {name: _reference(name) | {"description": namesakes[0].help} for name, namesakes in keys.items()}
    exclude = _one_or_list(_closed(values)) | {"description": "Combinations to leave out: those that match every key."}
    by_op = [
        {"if": {"properties": {"op": {"const": op}}}, "then": {"properties": {"tile": _reference(f"{op}_tile")}}}
        for op in OPS
    ]
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Tilewright instances",
        **_closed({name: sections[name] | {"description": text} for name, text in load.SECTIONS.items()}),
        "patternProperties": {load.IGNORED_KEY.pattern: {}},
        "definitions": {
            "entry": _closed(values | {"exclude": exclude}) | {"required": list(REQUIRED), "allOf": by_op},
            **{f"{op}_tile": _values(f"{op}_tile", [entry_keys(op)["tile"]]) for op in OPS},
            **{name: _values(name, namesakes) for name, namesakes in keys.items()},
        },
    }


def _keys() -> dict[str, list[EntryKey]]:
    keys: dict[str, list[EntryKey]] = {"op": [OP_KEY]}
    for key in (key for op in OPS for key in entry_keys(op).values()):
        keys.setdefault(key.name, []).append(key)
    return keys


def _values(name: str, namesakes: list[EntryKey]) -> Schema:
    """A value, the name of a list, or a list of these."""
    forms = [key.schema() for key in namesakes]
    distinct = [form for index, form in enumerate(forms) if form not in forms[:index] and form != {"enum": []}]
    return {"anyOf": [*distinct, _NAME, {"type": "array", "minItems": 1, "items": _reference(name)}]}


def _element_op() -> Schema:
    defaults = {"type": "object", "propertyNames": _NAME, "maxProperties": element_ops.MAX_SCALARS}
    fields: Schema = {
        "inputs": _one_or_list(_NAME) | {"minItems": 1, "maxItems": element_ops.MAX_INPUTS},
        "scalars": _one_or_list({"anyOf": [defaults, _NAME]}),
        "expr": {"type": ["string", "number"]},
    }
    described = {name: fields[name] | {"description": text} for name, text in element_ops.FIELDS.items()}
    return _closed(described) | {"required": ["inputs", "expr"]}


def _closed(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _one_or_list(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _reference(name: str) -> Schema:
    return {"allOf": [{"$ref": f"#/definitions/{name}"}]}  # draft 7 ignores what stands beside a $ref
