"""What a problem's result is in unbounded integers or long double, and how far docs/accuracy.md lets it be from that.

Values are pairs of real and imaginary parts, so that a real factor never meets an infinity as a complex zero.
"""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

from tests.properties.numpy_model import BYTE_FLOATS, COMPLEX, DTYPES, INTEGERS, Model

LONG = np.longdouble
NEED_F64 = {"f64", "c128", "i32", "i64"}
HAVE_INFINITY = {"f64", "f32", "f16", "bf16", "c64", "c128", "e5m2"}
EXACT_INTEGERS = 2.0**115  # past this, an integer keeps its low 64 bits, but has only the size of an f64
HOPPER_FP8_ROUNDOFF, HOPPER_FP8_TERMS = 2.0**-13, 132


def limits(dtype):
    """The largest finite value, the smallest normal one, and the unit roundoff."""
    if dtype in INTEGERS:
        return LONG(np.iinfo(DTYPES[dtype]).max), LONG(0), 0
    info = ml_dtypes.finfo(DTYPES["f32" if dtype == "tf32" else dtype])
    return LONG(float(info.max)), LONG(float(info.tiny)), 2.0**-10 if dtype == "tf32" else float(info.eps) / 2


@dataclass
class Value:
    real: np.ndarray  # of Python integers for as long as the arithmetic is exact
    imag: np.ndarray | None = None
    error: np.ndarray | float = 0  # infinite where a step leaves the range of the arithmetic

    @property
    def is_integer(self):
        return self.real.dtype == object

    @property
    def parts(self):
        return [np.asarray(part, LONG) for part in (self.real, self.imag) if part is not None]

    @property
    def size(self):
        """Infinities and NaN are exact, and count for nothing."""
        return sum(np.where(np.isfinite(part), abs(part), 0) for part in self.parts)

    def map(self, function):
        return Value(function(self.real), None if self.imag is None else function(self.imag), self.error)


def product(x, y, multiply=np.multiply):
    terms = {(i, j): multiply(p, q) for i, p in enumerate(x.parts) for j, q in enumerate(y.parts)}
    imag = terms.get((0, 1), 0) + terms.get((1, 0), 0) if len(terms) > 1 else None
    x_error, y_error = x.error + 0 * x.size, y.error + 0 * y.size
    error = multiply(x.size + x_error, y_error) + multiply(x_error, y.size)
    if x.is_integer and y.is_integer:
        return Value(np.asarray(multiply(x.real, y.real), object), error=error)
    return Value(terms[0, 0] - terms.get((1, 1), 0), imag, error)


def select(choose, x, y):
    """Between integers that are closer than their errors, even the low bits are unknown."""
    error = x.error + y.error
    if x.is_integer:
        error = np.where(abs(np.asarray(x.real - y.real, LONG)) < error, np.inf, error)
    return Value(choose(x.real, y.real), error=error)


class ExactModel(Model):
    """The precision follows from the text alone, and not from what the library says of the problem."""

    def __init__(self, trial):
        super().__init__(trial.text, trial.problem, trial.scalars)
        types = {name: tensor.dtype for name, tensor in trial.problem.tensors.items()}
        named, inputs = self.key("compute"), [name for name in "ab" if name in types]
        squared = {types[name] for name in inputs if self.key(f"{name}.op") == "square"}
        is_integer = named in INTEGERS or (not named and all(types[name] in INTEGERS for name in inputs))
        is_integer &= types["e"] not in COMPLEX
        deciding = [name for name in types if not (is_integer and name in inputs)]
        in_f64 = any(types[name] in NEED_F64 for name in deciding) or bool(squared & {"f32", "bf16", "c64"})
        if named and not is_integer:
            in_f64 = named in NEED_F64
        elif self.problem.operation == "transpose" or self.element_op in ("min", "max"):
            in_f64 = any(dtype in NEED_F64 for dtype in types.values())
        on_hopper = trial.device.startswith("cuda") and (named or types["a"]) in BYTE_FLOATS
        self.__dict__.update(types=types, named=named, is_integer=is_integer, inputs=trial.inputs, on_hopper=on_hopper)
        self.__dict__.update(arithmetic="f64" if in_f64 else "f32")

    def rounded(self, x, roundings=1, size=None, dtype=None):
        size = x.size if size is None else size
        if x.is_integer:
            lost = np.where(roundings * size < EXACT_INTEGERS, 0, roundings * size * limits("f64")[2])
            return Value(x.real, error=x.error + lost)
        largest, tiny, roundoff = limits(dtype or self.arithmetic)
        roundings *= len(x.parts)
        error = x.error + roundings * (roundoff * size + tiny)
        return Value(x.real, x.imag, np.where(size + error < largest, error, np.inf))

    def number(self, values):
        values = np.asarray(values)
        if self.is_integer and values.dtype.kind == "i":
            return Value(values.astype(object))
        wide = values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)
        return Value(wide.real.astype(LONG), wide.imag.astype(LONG) if values.dtype.kind == "c" else None)

    def times(self, x, y):
        return self.rounded(product(x, y), 2, x.size * y.size)

    def scaled(self, name, x):
        return self.times(x, self.number(self.scalars[name])) if name in self.scalars else x

    def plus(self, x, y):
        if x.is_integer and y.is_integer:
            return self.rounded(Value(np.asarray(x.real + y.real, object), error=x.error + y.error), 2, x.size + y.size)
        parts = [p + q for p, q in zip([*x.parts, 0], [*y.parts, 0], strict=False)][: max(len(x.parts), len(y.parts))]
        return self.rounded(Value(*parts, error=x.error + y.error), 2, x.size + y.size)

    def tensor(self, name):
        x, op = self.number(self.inputs[name]), self.key(f"{name}.op")
        if self.problem.tensors[name].conjugate:
            x.imag = -x.imag
        if op == "square":
            return self.times(x, x)
        return x.map({"abs": abs, "relu": lambda x: np.maximum(x, 0)}.get(op, lambda x: x))

    def signed(self, name, x):
        return x.map(np.negative) if self.key(f"{name}.op") == "negate" else self.scaled(f"{name}_scale", x)

    def aligned(self, name):
        x = self.tensor(name) if name.startswith("d") else self.signed(name, self.tensor(name))
        return self.rounded(x, 1)

    def factor(self, name):
        x = self.tensor(name)
        if self.named == "i8":
            return x.map(lambda part: np.clip(part, -128, 127))
        return self.rounded(x, 2, dtype=self.named) if self.named else x

    def sum(self):
        a, b, e = (self.problem.tensors[name].modes for name in "abe")
        x, y = self.factor("a"), self.factor("b")
        terms = x.real.size * y.real.shape[-1] // x.real.shape[0] // x.real.shape[-1]

        def contract(p, q):
            return np.einsum(f"{a},{b}->{e}", p, q)

        total, magnitude = product(x, y, contract), contract(x.size, y.size)
        if self.on_hopper:
            total.error = total.error + HOPPER_FP8_TERMS * HOPPER_FP8_ROUNDOFF * magnitude
        if len(a) > len(b) and not total.is_integer:  # A's own mode may be summed first
            total.error = total.error + np.where(terms * x.size.max() < limits(self.arithmetic)[0], 0, np.inf)
        return self.rounded(total, 2 * terms, magnitude)

    def combine(self, op, x, y):
        if op == "bilinear":
            return self.plus(x, self.scaled("beta", y)) if self.scalars.get("beta", 1) else x
        if op in ("min", "max"):
            x, y = (z if x.is_integer == y.is_integer else Value(z.parts[0], error=z.error) for z in (x, y))
            return select(np.minimum if op == "min" else np.maximum, x, y)
        if op == "divide":
            return self.quotient(x, y)
        return self.times(x, y) if op == "multiply" else self.plus(x, y.map(np.negative) if op == "subtract" else y)

    def quotient(self, x, y):
        divisor = y.parts[0]
        if y.imag is not None:
            x, divisor = product(x, Value(y.real, -y.imag, y.error)), y.real**2 + y.imag**2
        exact = Value(*(part / divisor for part in x.parts))
        relative = np.where(y.error < y.size / 4, 8 * y.error / y.size, np.where(y.size == 0, 0, np.inf))
        exact.error = np.where(divisor == 0, 0, 2 * x.error / abs(divisor)) + relative * exact.size
        if self.types["e"] in COMPLEX:  # which has no one infinity
            exact.error = np.where(divisor == 0, np.inf, exact.error)
        if y.is_integer and self.key("b.op") in (
            "negate",
            "scale",
        ):  # an integer zero has no sign to say which infinity
            exact.error = np.where(divisor == 0, np.inf, exact.error)
        return self.rounded(exact, 8)

    def result(self):
        """E before it is stored. Every D and map input has E's modes."""
        with np.errstate(all="ignore"):
            if self.problem.operation == "transpose":
                return self.aligned("a")
            if self.problem.operation == "elementwise":
                return self.combine(self.element_op, self.scaled("alpha", self.aligned("a")), self.aligned("b"))
            x = self.scaled("alpha", self.signed("a", self.signed("b", self.sum())))
            ds = (self.aligned(name) for name in sorted(self.inputs) if name.startswith("d"))
            for word in (self.element_op or "scale").split("_"):
                if word != "scale":
                    x = (
                        select(np.maximum, x, Value(np.zeros_like(x.real)))
                        if word == "relu"
                        else self.combine(word, x, next(ds))
                    )
            return x


def is_right(got, x, dtype):
    """For each element of E."""
    if x.is_integer and dtype in INTEGERS:
        if dtype == "i8":
            return (got == np.clip(x.real, -128, 127)) | ((x.error > 0) & (x.size < x.error + 128))
        return ((got.astype(object) - x.real) % 2 ** (8 * got.itemsize) == 0) | ~np.isfinite(x.error)
    got = got.astype(np.complex128 if dtype in COMPLEX else LONG if dtype in INTEGERS else np.float64)
    wanted = [*x.parts, LONG(0)][: 1 + (dtype in COMPLEX)]
    with np.errstate(all="ignore"):
        error = x.error + 2 * limits("f64")[2] * x.size
        right = [
            _is_stored(part, exact, error, dtype) for part, exact in zip((got.real, got.imag), wanted, strict=False)
        ]
    return np.logical_and.reduce(right) | ~np.isfinite(error)


def _is_stored(got, exact, error, dtype):
    largest, tiny, roundoff = limits(dtype)
    if dtype in INTEGERS:
        nearest = np.clip(np.where(np.isnan(exact), 0, exact), -largest - 1, largest)
        wraps, period = np.isfinite(exact) & (dtype != "i8"), 2 * (largest + 1)
        distance = np.where(wraps, got - exact - period * np.rint((got - exact) / period), got - nearest)
        return abs(distance) <= error + 0.5
    overflows = dtype in HAVE_INFINITY and dtype not in BYTE_FLOATS
    may_be_infinite = overflows & (abs(exact) + error > largest) | np.isinf(exact) & (dtype in HAVE_INFINITY)
    must_be_infinite = may_be_infinite & (abs(exact) - error > 2 * largest)
    distance = abs(np.clip(got, -largest, largest) - np.clip(exact, -largest, largest))
    near = distance <= error + roundoff * (np.minimum(abs(exact) + error, largest) + tiny)
    return np.where(np.isnan(exact), np.isnan(got), near & np.where(np.isinf(got), may_be_infinite, ~must_be_infinite))
