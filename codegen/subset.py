"""A YAML file that builds just some of the instances."""

import json
import zlib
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
    """The representatives that need an entry."""
    return [instance for instance in representatives(instances) if not instance.always_built]


def representatives(instances: Sequence[Instance]) -> list[Instance]:
    """Few instances that between them have every arch, and each family's every type, wave size and instruction."""
    covered: set[tuple[str, ...]] = set()
    shuffled = sorted(instances, key=lambda instance: zlib.crc32(instance.name.encode()))
    chosen = set()
    for is_enough in (all, any):
        for instance in shuffled:
            if is_enough(trait not in covered for trait in _traits(instance)):
                chosen.add(instance.name)
                covered.update(_traits(instance))
    return [instance for instance in instances if instance.name in chosen]


def _traits(instance: Instance) -> list[tuple[str, ...]]:
    kernel, arch = instance.kernel, instance.kernel.spec.arch
    kind = (kernel.spec.op, kernel.family, kernel.template)
    if arch.backend == "cpu":
        return [(*kind, kernel.dtype_name, arch.name)]
    if any(key.name == "mma" for key in kernel.keys):
        return [(*kind, kernel.dtype_name, str(kernel.parameters()["instruction"])), (*kind, arch.name)]
    return [(*kind, kernel.dtype_name, "gpu"), (*kind, arch.backend, str(arch.wave_size)), (arch.name,)]


def _definition(op: ElementOp) -> str:
    scalars = {"scalars": _mapping(op.scalars)} if op.scalars else {}
    return _mapping({"inputs": f"[{', '.join(op.inputs)}]", **scalars, "expr": json.dumps(op.text)})


def _mapping(pairs: Mapping[str, object]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in pairs.items()) + "}"
