"""What a problem means, in NumPy and double precision."""

import math
import re
from dataclasses import dataclass

import ml_dtypes
import numpy as np

DTYPES = {
    name: np.dtype(dtype)
    for name, dtype in {
        "f64": np.float64,
        "f32": np.float32,
        "f16": np.float16,
        "bf16": ml_dtypes.bfloat16,
        "i8": np.int8,
        "i32": np.int32,
        "i64": np.int64,
        "c64": np.complex64,
        "c128": np.complex128,
        "e4m3": ml_dtypes.float8_e4m3fn,
        "e5m2": ml_dtypes.float8_e5m2,
        "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
        "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    }.items()
}
INTEGERS = ("i8", "i32", "i64")
COMPLEX = ("c64", "c128")
BYTE_FLOATS = ("e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz")

INPUT_OPS = {
    None: lambda x: x,
    "negate": np.negative,
    "abs": np.abs,
    "square": np.square,
    "relu": lambda x: np.maximum(x, 0),
    "clamp": lambda x: np.clip(x, -1, 1),
}
BINARY_OPS = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "min": np.minimum,
    "max": np.maximum,
}
ACTIVATIONS = {
    "relu": INPUT_OPS["relu"],
    "gelu": lambda x: x / 2 * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2)),
    "fast_gelu": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "leaky": lambda x: np.where(x > 0, x, float(np.float32(0.1)) * x),
}
ROUNDING_OPS = ("gelu", "silu", "leaky", "divide")
ULPS_OF_ROUNDING_OPS = 8


def widen(values):
    return np.asarray(values, np.complex128 if np.iscomplexobj(values) else np.float64)


def store(values, dtype):
    """Rounds to nearest even. i32 and i64 wrap, and i8 and 8-bit floats saturate, though e5m2 keeps an infinity."""
    if dtype in INTEGERS:
        limits, nearest = np.iinfo(DTYPES[dtype]), np.rint(np.nan_to_num(np.asarray(values, np.longdouble)))
        wrapped = nearest - np.floor(nearest / 2.0**limits.bits + 0.5) * 2.0**limits.bits
        values = np.where(np.isfinite(values) & (dtype != "i8"), wrapped, np.clip(nearest, limits.min, limits.max))
    elif dtype in BYTE_FLOATS:
        largest = float(ml_dtypes.finfo(DTYPES[dtype]).max)
        values = np.where(np.isinf(values) & (dtype == "e5m2"), values, np.clip(values, -largest, largest))
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(DTYPES[dtype])


@dataclass(frozen=True)
class Model:
    """The layouts come from `problem`, and the ops from `text`."""

    text: str
    problem: object
    scalars: dict

    def key(self, name):
        match = re.search(rf"\s{re.escape(name)}=(\S*)", self.text)
        return match and match[1]

    @property
    def element_op(self):
        return self.key("epilogue") or self.key("op")

    def along_e(self, name, values):
        """Lines a tensor's modes up with E's, so that it broadcasts."""
        modes, e = self.problem.tensors[name].modes, self.problem.tensors["e"]
        kept = "".join(mode for mode in e.modes if mode in modes)
        shape = [length if mode in modes else 1 for mode, length in zip(e.modes, e.shape, strict=True)]
        return np.einsum(f"{modes}->{kept}", values).reshape(shape)

    def operand(self, name, inputs):
        values, op = widen(inputs[name]), self.key(f"{name}.op")
        if self.problem.tensors[name].conjugate:
            values = values.conj()
        if op == "scale":
            return self.scalars.get(f"{name}_scale", 1) * values
        values = INPUT_OPS[op](values)
        is_factor = self.problem.operation in ("contraction", "reduce") and name in ("a", "b")
        is_rounded = is_factor and op != "negate" and self.problem.compute != "tf32"
        return widen(store(values, self.problem.compute)) if is_rounded else values

    def bilinear(self, x, y):
        alpha, beta = self.scalars.get("alpha", 1), self.scalars.get("beta", 1)
        return alpha * x + beta * y if beta else alpha * x

    def contraction(self, inputs):
        factors = [name for name in "ab" if name in inputs]
        spec = ",".join(self.problem.tensors[name].modes for name in factors) + "->" + self.problem.tensors["e"].modes
        x = np.einsum(spec, *(self.operand(name, inputs) for name in factors), optimize=True)
        ds = (self.along_e(name, self.operand(name, inputs)) for name in sorted(inputs) if name.startswith("d"))
        for word in re.findall("fast_gelu|[a-z]+", self.element_op or ""):
            if word == "scale":
                x = self.scalars.get("alpha", 1) * x
            elif word == "bilinear":
                x = self.bilinear(x, next(ds))
            else:
                x = ACTIVATIONS[word](x) if word in ACTIVATIONS else BINARY_OPS[word](x, next(ds))
        return x

    def reduce(self, inputs):
        a, e = (self.problem.tensors[name].modes for name in "ae")
        dropped = "".join(sorted(set(a) - set(e)))
        terms = np.einsum(f"{a}->{dropped}{e}", self.operand("a", inputs))
        return getattr(np, self.element_op or "sum")(terms, axis=tuple(range(len(dropped))))

    def transpose(self, inputs):
        return self.along_e("a", self.operand("a", inputs))

    def elementwise(self, inputs):
        op = self.bilinear if self.element_op == "bilinear" else BINARY_OPS[self.element_op or "add"]
        return op(*(self.along_e(name, self.operand(name, inputs)) for name in "ab"))

    def evaluate(self, inputs):
        """E before it is rounded."""
        with np.errstate(all="ignore"):
            return np.broadcast_to(getattr(self, self.problem.operation)(inputs), self.problem.tensors["e"].shape)

    def slack(self, exact):
        """How far from `exact` the value may be before it is stored. On small integers, most ops do not round."""
        if not any(op in (self.element_op or "") for op in ROUNDING_OPS):
            return 0
        in_double = self.problem.compute in ("f64", "c128")
        ulp = np.finfo(np.float64 if in_double else np.float32).eps
        return ULPS_OF_ROUNDING_OPS * float(ulp) * np.maximum(np.nan_to_num(np.abs(exact), posinf=0), 1)
