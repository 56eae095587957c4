"""What a kernel family provides. Each folder in codegen/families defines subclasses of Kernel."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self, TypeAlias

from codegen.hardware.arch import Arch
from codegen.hardware.dtypes import DTYPES, DType

LAYOUTS = ("mk_nk", "mk_kn", "km_nk", "km_kn")

Shape: TypeAlias = tuple[int, ...]
Value: TypeAlias = int | bool | str | Shape
CValue: TypeAlias = int | bool | float | str | Sequence["CValue"] | Mapping[str, "CValue"]  # a str is C source


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape))


@dataclass(frozen=True)
class Key:
    """A YAML key that overrides something a family derives. Families that share a name give it the same kind."""

    name: str
    kind: Literal["int", "bool", "word", "shape"]  # ints, and a shape's numbers, are positive
    help: str
    words: tuple[str, ...] = ()  # what a "word" may be
    rank: int = 0  # how many numbers a "shape" has


@dataclass(frozen=True)
class Spec:
    """One combination from an entry's cross product."""

    op: str
    arch: Arch
    dtype: DType
    tile: Shape
    layout: str | None = None  # one of LAYOUTS if the family has layouts
    a_op: str | None = None  # names of ops defined in the YAML; e_op is the epilogue or the elementwise op
    b_op: str | None = None
    e_op: str | None = None
    options: Mapping[str, Value] = field(default_factory=dict)  # those of the family's keys that the entry gives


class Kernel(ABC):
    """One instance. It stores what the user chose, derives the rest, and reports its faults before it is rendered.

    Only `faults` is used on a kernel that has any. The template sees the kernel as `kernel`, and its full name as
    `name`. The renderer puts a banner and the kernel's YAML ops before the template's text.
    """

    family: ClassVar[str]  # the value of `family:` in the YAML, unique among the families of one op and back end
    template: ClassVar[str]  # a path under codegen/families
    priority: ClassVar[int] = 0  # an entry with no `family:` gets the highest that serves it
    tile_ranks: ClassVar[tuple[int, ...]] = (3,)  # how many numbers its tile may have
    has_layouts: ClassVar[bool] = False  # an entry with no `layout:` then gets all four
    yaml_op_roles: ClassVar[tuple[str, ...]] = ()  # which of "a_op", "b_op" and "e_op" can be compiled into it
    keys: ClassVar[tuple[Key, ...]] = ()
    compile_seconds: ClassVar[float] = 0.5  # typical, for the estimate of build time

    spec: Spec

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    @property
    def folder(self) -> str:
        """NAME, of codegen/families/NAME. Its args.h declares twk_NAME_needs, and its host side twi_NAME_family."""
        return type(self).__module__.split(".")[2]

    @classmethod
    @abstractmethod
    def serves(cls, op: str, arch: Arch, dtype: DType) -> bool:
        """Whether the family has kernels for this op, arch and type."""

    @classmethod
    def general_kernels(cls, op: str, arch: Arch) -> Iterator[Self]:
        """The general instances that are always built for this op and arch, so that every valid problem runs."""
        return iter(())

    @abstractmethod
    def faults(self) -> Iterator[str]:
        """Why it cannot work, in numbers. A kernel with no faults compiles."""

    def parameters(self) -> Mapping[str, Value]:
        """What `tilewright list` shows beside op, arch, family, dtype, tile, layout and the YAML ops.

        A parameter named after one of `keys` has the value in effect, so that an entry can be written from it.
        """
        return {}

    def name_parts(self) -> Sequence[str]:
        """Short words for whatever else tells its code apart, such as ("w2x2", "s4").

        The name is op, arch, family, dtype, layout, tile, these and the YAML ops, joined by "_". Kernels with equal
        names are one instance, so use the values in effect, whether derived or given.
        """
        return ()

    @abstractmethod
    def needs(self) -> Mapping[str, CValue]:
        """The fields of its twk_NAME_needs."""

    @property
    def general(self) -> bool:
        """Whether it takes any problem of its types with no workspace. Every YAML op is compiled into it."""
        return False

    @property
    def dtype_name(self) -> str:
        """Its type in names and listings: "b16", say, if one kernel serves every 2-byte type."""
        return self.spec.dtype.name

    @property
    def dtypes(self) -> Sequence[DType]:
        """The compute types of the problems that it may serve. f32 is precise enough for tf32."""
        return (self.spec.dtype, DTYPES["tf32"]) if self.spec.dtype.name == "f32" else (self.spec.dtype,)

    @property
    def entry_suffixes(self) -> Sequence[str]:
        """A GPU source defines a kernel called its name plus each of these. A CPU source defines `twk_<name>`."""
        return ("",)

    @property
    def flags(self) -> Sequence[str]:
        """For the compiler, beyond its arch's."""
        return ()
