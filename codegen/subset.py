"""A YAML file that builds just some of the instances."""

import json
from collections.abc import Mapping, Sequence

from codegen.instance import Instance
from codegen.load import VERSION
from codegen.load.element_ops import ElementOp


def yaml_text(heading: str, instances: Sequence[Instance], element_ops: Mapping[str, ElementOp]) -> str:
    lines = [
        f"# {heading}",
        "# General instances are built without an entry, so every problem still runs.",
        f"version: {VERSION}",
        "element_ops:" if element_ops else "element_ops: {}",
        *(f"  {op.name}: {_definition(op)}" for op in element_ops.values()),
        "instances:" if instances else "instances: []",
        *(f"  - {_mapping(instance.entry())}" for instance in instances),
    ]
    return "".join(f"{line}\n" for line in lines)


def sample(instances: Sequence[Instance]) -> list[Instance]:
    """One for each template, type and arch, at places in their lists that vary, so that tiles and layouts do too."""
    groups: dict[tuple[str, ...], list[Instance]] = {}
    for instance in instances:
        kernel = instance.kernel
        if not instance.always_built:
            kind = (kernel.spec.op, kernel.family, kernel.template, kernel.dtype_name, kernel.spec.arch.name)
            groups.setdefault(kind, []).append(instance)
    return [group[index * 7 % len(group)] for index, group in enumerate(groups.values())]


def _definition(op: ElementOp) -> str:
    scalars = {"scalars": _mapping(op.scalars)} if op.scalars else {}
    return _mapping({"inputs": f"[{', '.join(op.inputs)}]", **scalars, "expr": json.dumps(op.text)})


def _mapping(pairs: Mapping[str, object]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in pairs.items()) + "}"
