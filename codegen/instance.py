"""A kernel that has passed its checks, under its name."""

from dataclasses import dataclass

from codegen.kernel import Kernel, Value, shape_text
from codegen.load.keys import ROLES

_SUFFIXES = {"cpu": ".c", "hip": ".hip", "cuda": ".cu"}


def value_text(value: Value) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return shape_text(value) if isinstance(value, tuple) else str(value)


@dataclass(frozen=True, slots=True)
class Instance:
    name: str
    kernel: Kernel
    always_built: bool  # one of the general instances that need no entry
    pack: str = ""  # the name of the pack that it is built for

    @classmethod
    def of(cls, kernel: Kernel, *, always_built: bool = False) -> "Instance":
        spec = kernel.spec
        parts = [spec.op, spec.arch.name, kernel.family, kernel.dtype_name, spec.layout, shape_text(spec.tile)]
        ops = [f"{role}_{op}" for role, op in (("a", spec.a_op), ("b", spec.b_op), ("e", spec.e_op)) if op]
        return cls("_".join(filter(None, (*parts, *kernel.name_parts(), *ops))).replace(".", "_"), kernel, always_built)

    @property
    def file_name(self) -> str:
        return self.name + _SUFFIXES[self.kernel.spec.arch.backend]

    @property
    def entry_points(self) -> list[str]:
        if self.kernel.spec.arch.backend == "cpu":
            return []
        return [self.name + suffix for suffix in self.kernel.entry_suffixes]

    @property
    def named_ops(self) -> dict[str, str]:
        """The YAML ops that its entry names, by their keys there."""
        spec = self.kernel.spec
        return {key: getattr(spec, role) for key, role in ROLES[spec.op].items() if getattr(spec, role)}

    def parameters(self) -> dict[str, str]:
        kernel, spec = self.kernel, self.kernel.spec
        common = {"op": spec.op, "arch": spec.arch.name, "family": kernel.family, "dtype": kernel.dtype_name}
        layout = {"layout": spec.layout} if spec.layout else {}
        own = {key: value_text(value) for key, value in kernel.parameters().items()}
        return (
            common
            | {"tile": shape_text(spec.tile)}
            | layout
            | self.named_ops
            | own
            | ({"pack": self.pack} if self.pack else {})
        )

    def record(self) -> dict[str, str | bool]:
        return {"name": self.name, **self.parameters(), "always_built": self.always_built}

    def entry(self) -> dict[str, str]:
        """The keys of an entry that yields just this instance."""
        spec = self.kernel.spec
        given = {"op": spec.op, "arch": spec.arch.name, "family": self.kernel.family, "dtype": spec.dtype.name}
        rest = {"tile": spec.tile, "layout": spec.layout, **spec.options, **self.named_ops}
        return given | {key: value_text(value) for key, value in rest.items() if value is not None}
