"""The types of a map, on every back end."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import ClassVar

from codegen.hardware.dtypes import ALL_DTYPES, DTYPES, STORED, DType
from codegen.kernel import CValue, Kernel, Key

MAP_OPS = ("transpose", "elementwise")

# Only a general instance computes with i64. A plain transpose of f64 moves it.
_TYPED = tuple(name for name in STORED if name != "i64")

B_DTYPE = Key("b_dtype", "word", "the type of an elementwise B, if it is not `dtype`", words=_TYPED)
E_DTYPE = Key("e_dtype", "word", "the type of E; a transpose that has one can scale and convert", words=_TYPED)


@dataclass(frozen=True)
class Math:
    """A type that arithmetic is done in."""

    name: str
    binary_ops: tuple[str, ...]
    input_ops = ("TWK_SCALE", "TWK_NEGATE", "TWK_ABS", "TWK_SQUARE", "TWK_INPUT_RELU")

    @property
    def dtype(self) -> DType:
        return ALL_DTYPES[self.name]

    @property
    def c_type(self) -> str:
        return self.dtype.c_type

    @property
    def is_complex(self) -> bool:
        return self.dtype.is_complex

    @property
    def scalar_type(self) -> str:
        return "float" if self.name in ("f32", "c64") else "double"

    def scalar(self, name: str) -> str:
        """A scalar of `ops`, as this type's functions in common/ops.h take it."""
        precision = "f32" if self.scalar_type == "float" else "f64"
        return f"ops->{precision}.{name}" + ("" if self.is_complex else "[0]")

    def __str__(self) -> str:
        return self.name


_RING_OPS = ("TWK_ADD", "TWK_SUBTRACT", "TWK_MULTIPLY")
_ORDER_OPS = ("TWK_MIN", "TWK_MAX")
_FIELD_OPS = ("TWK_DIVIDE", "TWK_BILINEAR")
MATHS = {
    math.name: math
    for math in (
        Math("f32", _RING_OPS + _ORDER_OPS + _FIELD_OPS),
        Math("f64", _RING_OPS + _ORDER_OPS + _FIELD_OPS),
        Math("i32", _RING_OPS + _ORDER_OPS),
        Math("bigint", _RING_OPS + _ORDER_OPS),
        Math("c64", _RING_OPS + _FIELD_OPS),
        Math("c128", _RING_OPS + _FIELD_OPS),
    )
}


class MapKernel(Kernel):
    """`dtype` is A's type. A transpose with no `e_dtype` and no op is plain: it serves every type of that size."""

    tile_ranks: ClassVar[tuple[int, ...]] = (1, 2)

    @classmethod
    def serves_map(cls, op: str, dtype: DType) -> bool:
        return op in MAP_OPS and dtype.name in _TYPED and dtype.bytes > 0

    @property
    def volume(self) -> int:
        return prod(self.spec.tile)

    @property
    def is_elementwise(self) -> bool:
        return self.spec.op == "elementwise"

    @property
    def is_plain(self) -> bool:
        return not (self.is_elementwise or self.spec.a_op or "e_dtype" in self.spec.options)

    @property
    def a_dtype(self) -> DType:
        return self.spec.dtype

    @property
    def b_dtype(self) -> DType:
        return DTYPES[str(self.spec.options.get("b_dtype", self.spec.dtype))]

    @property
    def e_dtype(self) -> DType:
        return DTYPES[str(self.spec.options.get("e_dtype", self.spec.dtype))]

    @property
    def inputs(self) -> Mapping[str, DType]:
        return {"a": self.a_dtype, "b": self.b_dtype} if self.is_elementwise else {"a": self.a_dtype}

    @property
    def has_yaml_op(self) -> bool:
        return bool(self.spec.a_op or self.spec.b_op or self.spec.e_op)

    @property
    def math(self) -> Math:
        """The arithmetic that a problem of these types has unless it asks for another."""
        return self.math_for(self.e_dtype)

    def math_for(self, e_dtype: DType) -> Math:
        names = {dtype.name for dtype in self.inputs.values()}
        if not self.is_elementwise:
            names |= {"f32", e_dtype.name}
        if names <= {"i8", "i32"}:
            can_overflow = "i32" in names and e_dtype.name != "i32"
            return MATHS["f64" if self.has_yaml_op or can_overflow else "i32"]
        names.add(e_dtype.name)
        is_double = bool(names & {"f64", "i32", "c128"})
        if names & {"c64", "c128"}:
            return MATHS["c128" if is_double else "c64"]
        return MATHS["f64" if is_double else "f32"]

    @property
    def dtype_name(self) -> str:
        return f"b{8 * self.a_dtype.bytes}" if self.is_plain else self.a_dtype.name

    @property
    def dtypes(self) -> Sequence[DType]:
        if self.is_plain:
            return [dtype for dtype in STORED.values() if dtype.bytes == self.a_dtype.bytes]
        if not self.is_elementwise:
            return (self.a_dtype,)
        common = [dtype for dtype in STORED.values() if dtype.accumulator == self.math.dtype]
        return list(dict.fromkeys((self.a_dtype, self.math.dtype, *(common if self.a_dtype != self.b_dtype else ()))))

    def type_faults(self) -> Iterator[str]:
        tensors = {*self.inputs.values(), self.e_dtype}
        if "b_dtype" in self.spec.options and not self.is_elementwise:
            yield "a transpose has no B, so it takes no b_dtype"
        if any(dtype.is_complex for dtype in tensors) and (len(tensors) > 1 or self.has_yaml_op):
            yield "a complex instance has one type and no YAML op; the general instance takes the rest"

    def type_parameters(self) -> dict[str, str]:
        if self.is_plain:
            return {}
        return ({"b_dtype": self.b_dtype.name} if self.is_elementwise else {}) | {"e_dtype": self.e_dtype.name}

    def type_name_parts(self) -> list[str]:
        others = (("with", self.b_dtype), ("to", self.e_dtype))
        return [f"{word}_{dtype}" for word, dtype in others if dtype != self.a_dtype]

    def map_types(self) -> Mapping[str, CValue]:
        """Its twk_map_types."""
        if self.is_plain:
            return {"plain_bytes": self.a_dtype.bytes}
        dtypes = [dtype.constant for dtype in (self.a_dtype, self.b_dtype, self.e_dtype)]
        return {"dtype": dtypes, "math": self.math.dtype.constant}
