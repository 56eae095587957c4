"""What the GPU kernels of linear contractions share. A tile is rows of A, by rows of B, by a step of K."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence

from codegen.hardware.dtypes import CODES, DTYPES, DType
from codegen.hardware.nvidia import NvidiaArch
from codegen.kernel import CValue, Kernel, Key, Value

FRAGMENT_ROWS = 16  # as in common/linear_args.h
HALVES = ("f16", "bf16")
_STORED = {**DTYPES, **CODES}

B_DTYPE = Key("b_dtype", "word", "how B is stored, if it is codes to be widened", words=("u4", "e2m1", "i8", "e4m3"))


class GpuLinear(Kernel):
    priority = -3
    entry_suffixes = ("", "_sort", "_combine")

    @property
    def math_dtype(self) -> DType:
        return DTYPES["f64" if self.spec.dtype.name == "f64" else "f32"]

    @property
    def overlaps(self) -> bool:
        return isinstance(self.spec.arch, NvidiaArch) and self.spec.arch.has_wgmma

    @property
    def flags(self) -> Sequence[str]:
        """Hoisting the activations' constants out of the epilogue's loop would spill AMD's scalar registers."""
        return ("-mllvm", "-disable-machine-licm") if self.spec.arch.backend == "hip" else ()

    def stored_type(self, key: str) -> DType:
        return _STORED[str(self.spec.options.get(key, self.spec.dtype.name))]

    def number(self, key: str, default: int) -> int:
        value = self.spec.options.get(key, default)
        return value if isinstance(value, int) else default


class FastLinear(GpuLinear):
    """One that multiplies on the matrix units."""

    yaml_op_roles = ("e_op",)

    @property
    def b_dtype(self) -> DType:
        return self.stored_type("b_dtype")

    @property
    def a_dtype(self) -> DType:
        return self.stored_type("a_dtype")

    @property
    def widens(self) -> bool:
        return self.spec.dtype.name in HALVES and self.b_dtype != self.spec.dtype

    @property
    @abstractmethod
    def scale_depth(self) -> int:
        """What a block of scales must be a multiple of along K, unless it spans K; 0 if it must span K."""

    def type_faults(self) -> Iterator[str]:
        if not self.widens and self.b_dtype != self.spec.dtype:
            yield f"codes are widened to f16 or bf16, not to {self.spec.dtype}"

    def parameters(self) -> Mapping[str, Value]:
        return {"linear": True, "b_dtype": self.b_dtype.name}

    def name_parts(self) -> Sequence[str]:
        return [self.b_dtype.name] if self.b_dtype != self.spec.dtype else []

    def traits(self) -> Mapping[str, CValue]:
        """The fields of a twk_linear_traits."""
        return {
            "a_dtype": self.a_dtype.constant,
            "b_dtype": self.b_dtype.constant,
            "scale_depth": self.scale_depth,
            "overlaps": int(self.overlaps),
        }
