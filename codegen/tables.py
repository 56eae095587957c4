"""The registry's tables, in the form of common/abi/row.h."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from codegen.hardware import ARCHES, mma
from codegen.hardware.arch import Arch
from codegen.hardware.figures import figures
from codegen.instance import Instance
from codegen.kernel import CValue
from codegen.load.element_ops import ElementOp
from codegen.load.keys import OPS
from codegen.render import render

CODE_SUFFIX = ".co"


@dataclass(frozen=True, slots=True)
class Row:
    folder: str
    declarations: str
    initializer: str
    lists_yaml_ops: bool


def c_initializer(value: CValue) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | int | float):
        return str(value)
    if isinstance(value, Mapping):
        members = [f".{name} = {c_initializer(member)}" for name, member in value.items()]
    else:
        members = [c_initializer(member) for member in value]
    return "{" + (", ".join(members) or "0") + "}"


def table_row(instance: Instance, source_hash: str) -> Row:
    name, kernel, spec = instance.name, instance.kernel, instance.kernel.spec
    parameters = " ".join(f'"{key}\\0" {json.dumps(value)[:-1]}\\0"' for key, value in instance.parameters().items())
    fields: dict[str, CValue] = {
        "name": f'"{name}"',
        "parameters": parameters,
        "arch": "&arch",
        "family": f"&twi_{kernel.folder}_family",
        "needs": f"&{name}_needs",
        "identity": f"TWK_IDENTITY_OF({source_hash})",
        "op": OPS.index(spec.op) + 1,
        "dtypes": " | ".join(f"1U << {dtype.constant}" for dtype in kernel.dtypes),
        "tile": (*spec.tile, 1, 1)[:3],
        "general": kernel.general,
        **{role: f'"{op}"' for role, op in (("a_op", spec.a_op), ("b_op", spec.b_op), ("e_op", spec.e_op)) if op},
    }
    if spec.arch.backend == "cpu":
        code = f"extern const char twk_{name}[];"
        fields["functions"] = f"twk_{name}"
    else:
        code = f'TWK_EMBED({name}_code, "{name}{CODE_SUFFIX}");'
        entry_points = [f'"{entry_point}"' for entry_point in instance.entry_points]
        fields |= {"code": f"{name}_code", "code_end": f"{name}_code_end", "entry_points": entry_points}
        fields["resources"] = f"TWK_RESOURCES_OF({name})"
        if kernel.general:
            fields["yaml_ops"] = "yaml_ops"
    needs = f"static const twk_{kernel.folder}_needs {name}_needs =\n    {c_initializer(kernel.needs())};"
    members = ",\n     ".join(f".{field} = {c_initializer(value)}" for field, value in fields.items())
    return Row(kernel.folder, f"{code}\n{needs}\n", f"{{{members}}}", "yaml_ops" in fields)


def arch_table(arch: Arch, rows: Sequence[Row], element_ops: Mapping[str, ElementOp], is_supplement: bool) -> str:
    return render(
        "table.c.j2",
        arch=arch,
        figures=figures(arch),
        rows=rows,
        folders=sorted({row.folder for row in rows}),
        op_codes=[*(op.code for op in element_ops.values()), 0],
        is_supplement=is_supplement,
    )


def index(arches: Sequence[Arch], element_ops: Mapping[str, ElementOp]) -> str:
    instructions = {name: mma.instructions(arch) for name, arch in ARCHES.items()}
    return render(
        "index.c.j2", arches=arches, known_arches=ARCHES, instructions=instructions, ops=list(element_ops.values())
    )
