"""The rules of differentiation, for every framework.

The derivative by any one input is linear, and has the same form: a pointwise factor on the input, a contraction with
at most one other operand, and pointwise factors on the result. Forward mode takes these in order, and reverse mode
takes their transposes backwards. Both use only the framework's own functions and our operators, so they can be
differentiated in turn."""

import functools
import operator
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from .._dtypes import COMPLEX
from .._errors import Error
from .._ops import parse_epilogue
from .framework import Framework, arithmetic_type
from .op import D_NAMES, GROUP, Inputs, Op, terms_of

_LINEAR_OPS = (None, "scale", "negate")
_INPUT_OPS = (*_LINEAR_OPS, "abs", "square", "relu")
_LINEAR_MAPS = ("add", "subtract", "bilinear", "sum", "copy")
_MAPS = (*_LINEAR_MAPS, "multiply", "divide", "min", "max")
_GRADIENT_COMPUTE_TYPES = ("bf16", "tf32", "f32", "f64")  # the others may lack the range
_DEFAULT_MAPS = {"elementwise": "add", "reduce": "sum", "transpose": "copy"}


class _Steps(NamedTuple):
    """What follows the input ops: a map, or else a sum of products and its epilogue."""

    map: str = ""
    first: str = ""
    steps: tuple[str, ...] = ()  # one for each D: "add" or "multiply"
    activation: str = ""
    late: int = 0  # how many of the steps follow the activation


class _Operand(NamedTuple):
    array: Any
    term: str
    op: str | None = None
    conjugate: bool = False
    compute: str | None = None  # of a product with it


class _Partial(NamedTuple):
    """The derivative by one input, before the activation."""

    inner: list[Any]
    scale: complex
    other: _Operand | None
    outer: list[Any]


@functools.lru_cache(maxsize=256)
def _steps(operation: str, op: str | None) -> _Steps | None:
    """None for an op from the YAML."""
    if operation in _DEFAULT_MAPS:
        name = (op or _DEFAULT_MAPS[operation]).lower()
        return _Steps(map=name) if name in _MAPS else None
    if not (parts := parse_epilogue(op)):
        return None
    steps = ["multiply" if step == "multiply" else "add" for step in (parts.steps + parts.late_steps).split("_")[:-1]]
    first = parts.first[:-1]
    all_steps = ("add",) * (first == "bilinear") + tuple(steps)
    return _Steps("", first, all_steps, parts.activation[:-1], parts.late_steps.count("_"))


def values_needed(op: Op, wanted: Collection[str]) -> Collection[str] | None:
    """The inputs, and "e" for the result, whose values the derivatives by `wanted` read. None means every input."""
    steps = _steps(op.operation, op.op)
    if not steps or steps.late or any(op.input_op(name) not in _LINEAR_OPS for name in "ab"):
        return None
    if steps.map in _LINEAR_MAPS:
        return ()
    if steps.map not in ("", "multiply") or "multiply" in steps.steps or steps.activation not in ("", "relu"):
        return None
    return {"offs", *(other for name, other in ("ab", "ba") if name in wanted)}


def needs_result(op: Op) -> bool:
    steps = _steps(op.operation, op.op)
    return steps is not None and steps.activation == "relu" and not steps.late


class Derivative:
    """Of one call. What `values_needed` and `needs_result` leave out needs only a shape and a dtype."""

    def __init__(self, framework: Framework, op: Op, inputs: Inputs, result: Any) -> None:
        steps = _steps(op.operation, op.op)
        unknown = [op.input_op(name) for name in "ab" if op.input_op(name) not in _INPUT_OPS]
        if unknown or not steps:
            raise Error(
                f"the op {(*unknown, op.op)[0]!r} has no gradient, since it is from the YAML; apply it with "
                f"{framework.kind.name}'s own functions, or define a gradient for the whole call",
                "TW_ERROR_UNSUPPORTED",
            )
        self._framework, self._xp, self._op, self._steps = framework, framework.xp, op, steps
        self._inputs, self._result, self._terms = inputs, result, terms_of(op, inputs)
        self._types = {name: framework.kind.dtype(array) for name, array in inputs.items()}
        self._result_type = framework.kind.dtype(result)
        self._wide = arithmetic_type(self._result_type, *self._types.values())

        # What a product's tangent and cotangent are kept in: 16 bits keep it fast, but a factor can outgrow f16.
        has_factors = "multiply" in steps.steps or steps.map == "divide"
        is_narrow = self._result_type == "bf16" or (self._result_type == "f16" and not has_factors)
        self._carried = self._result_type if is_narrow else self._wide

    def push(self, tangents: Inputs) -> Any:
        """The result's tangent, from those of one or more inputs."""
        cast = self._framework.cast
        early: list[Any] = []
        late: list[Any] = []
        for name, tangent in tangents.items():
            partial = self._partial(name)
            if name in self._op.conjugate:
                tangent = self._xp.conj(tangent)
            if partial.inner:
                tangent = self._times(cast(tangent, self._own_wide(name)), partial.inner)
            part = self._contract(partial, tangent, name, "e", self._carried)
            parts = late if self._is_late(name) else early
            parts.append(self._times(cast(part, self._wide), partial.outer) if partial.outer else part)
        if early:
            late.append(self._through_activation(functools.reduce(operator.add, early)))
        return cast(functools.reduce(operator.add, late), self._result_type)

    def pull(self, cotangent: Any, names: Collection[str]) -> dict[str, Any]:
        """The transpose of `push`, with nothing conjugated that the call itself does not conjugate."""
        cast, cotangents = self._framework.cast, {}
        late = cast(cotangent, self._carried)
        early = None if all(map(self._is_late, names)) else self._through_activation(late)
        for name in names:
            partial, dtype = self._partial(name), self._types[name]
            cotangent = late if self._is_late(name) else early
            part = self._times(cast(cotangent, self._wide), partial.outer) if partial.outer else cotangent
            is_last = not partial.inner and (dtype in COMPLEX) == (self._wide in COMPLEX)
            part = self._contract(partial, cast(part, self._carried), "e", name, dtype if is_last else self._wide)
            part = self._times(part, partial.inner)
            cotangents[name] = cast(self._xp.conj(part) if name in self._op.conjugate else part, dtype)
        return cotangents

    @property
    def _early_count(self) -> int:
        return len(self._steps.steps) - self._steps.late

    def _is_late(self, name: str) -> bool:
        return name in D_NAMES[self._early_count :]

    def _partial(self, name: str) -> _Partial:
        op, steps = self._op, self._steps
        if name in D_NAMES:
            return self._partial_of_d(name)
        inner, scale = self._slope(name), self._constant(name)
        if steps.first or (steps.map == "bilinear" and name == "a"):
            scale *= op.scalar("alpha")
        elif name == "b":
            scale *= {"subtract": -1, "bilinear": op.scalar("beta")}.get(steps.map, 1)
        other_name = "b" if name == "a" else "a"
        if steps.map in ("", "multiply"):
            other = self._operand(other_name) if other_name in self._inputs else None
            return _Partial(inner, scale * self._constant(other_name), other, self._multipliers(after=-1))
        if steps.map in _LINEAR_MAPS:
            return _Partial(inner, scale, None, [])
        if op.operation == "reduce":
            mask, share = self._extremes()
            return _Partial([*inner, mask], scale, None, [share])
        own, other_value = self._spread(name), self._spread(other_name)
        if steps.map == "divide":
            outer = [1 / other_value] if name == "a" else [-other_value / own, 1 / own]
        else:
            wins = own >= other_value if steps.map == "max" else own <= other_value
            outer = [wins, self._xp.where(own == other_value, 0.5, 1.0)]
        return _Partial(inner, scale, None, outer)

    def _partial_of_d(self, name: str) -> _Partial:
        index = D_NAMES.index(name)
        outer = self._multipliers(after=index)
        if self._steps.steps[index] == "multiply":
            outer.append(self._value_before(index, activated=self._is_late(name)))
        scale = self._op.scalar("beta") if index == 0 and self._steps.first == "bilinear" else 1
        if groups := self._groups(self._carried):
            outer.append(self._framework.in_a_group(self._terms, self._inputs["offs"], self._result))
        return _Partial([], scale, groups, outer)

    def _constant(self, name: str) -> complex:
        """The factor that a linear input op is."""
        return {"scale": self._op.scalar(f"{name}_scale"), "negate": -1}.get(self._op.input_op(name) or "", 1)

    def _slope(self, name: str) -> list[Any]:
        """Of any other input op."""
        op = self._op.input_op(name)
        if op in _LINEAR_OPS:
            return []
        x = self._framework.cast(self._inputs[name], self._own_wide(name))
        x = self._xp.conj(x) if name in self._op.conjugate else x
        return [2 * x if op == "square" else x > 0 if op == "relu" else self._xp.sign(x)]

    def _own_wide(self, name: str) -> str:
        return arithmetic_type(self._types[name], self._wide)

    def _operand(self, name: str) -> _Operand:
        """Without its `_constant`."""
        op = None if self._op.input_op(name) in _LINEAR_OPS else self._op.input_op(name)
        compute = self._op.compute if self._op.compute in _GRADIENT_COMPUTE_TYPES else None
        return _Operand(self._inputs[name], self._terms[name], op, name in self._op.conjugate, compute)

    def _groups(self, dtype: str) -> _Operand | None:
        """What picks its group's D for each element of a grouped product, unless the result has a mode for that."""
        if "offs" not in self._inputs or GROUP in self._terms["e"]:
            return None
        mask, term = self._framework.membership(self._terms, self._inputs["offs"], self._result)
        return _Operand(self._framework.astype(mask, self._framework.native_type(dtype)), term)

    def _spread(self, name: str) -> Any:
        """An elementwise input after its op, or a D, with the result's modes."""
        operands = [self._operand(name), *filter(None, [self._groups(self._wide)])]
        return self._einsum(operands, self._terms["e"], self._result.shape, self._wide, self._constant(name))

    def _multipliers(self, after: int) -> list[Any]:
        steps = enumerate(self._steps.steps)
        return [self._spread(D_NAMES[index]) for index, step in steps if index > after and step == "multiply"]

    def _value_before(self, index: int, *, activated: bool = False) -> Any:
        """The call's result if its epilogue stopped before that step. It is computed again, and not stored."""
        op, first = self._op, self._steps.first
        words = list(self._steps.steps[:index])
        if activated:
            words.insert(self._early_count, self._steps.activation)
        epilogue = "_".join(filter(None, (first, *words[first == "bilinear" :])))
        inputs = {name: array for name, array in self._inputs.items() if name not in D_NAMES[index:]}
        conjugate = tuple(name for name in op.conjugate if name in inputs)
        scalars = tuple(pair for pair in op.scalars if pair[0] != "beta" or first == "bilinear")
        shorter = op._replace(op=epilogue or None, conjugate=conjugate, dtype=self._wide, scalars=scalars)
        return self._framework.bind(shorter, inputs)

    def _through_activation(self, array: Any) -> Any:
        framework, activation = self._framework, self._steps.activation
        if not activation:
            return array
        at = self._result if needs_result(self._op) else self._value_before(self._early_count)
        if activation == "relu":
            return self._times(array, [framework.cast(at, self._wide if self._steps.late else self._carried) > 0])
        return framework.times_slope(activation, at, framework.cast(array, self._wide))

    def _extremes(self) -> tuple[Any, Any]:
        """Which elements are a reduction's maximum or minimum, and the equal share that each has in it."""
        framework, a, term = self._framework, self._inputs["a"], self._terms["a"]
        values = self._einsum([self._operand("a")], term, a.shape, self._wide, self._constant("a"))
        extreme = framework.bind(Op("reduce", self._op.spec, self._steps.map, dtype=self._wide), {"a": values})
        mask = values == self._einsum([_Operand(extreme, self._terms["e"])], term, a.shape, self._wide, 1)
        ones = _Operand(framework.astype(mask, framework.native_type("i8")), term)
        return mask, 1 / self._einsum([ones], self._terms["e"], self._result.shape, self._wide, 1)

    def _times(self, array: Any, factors: Sequence[Any]) -> Any:
        """A mask selects, so that it also hides what is not finite."""
        for factor in factors:
            array = self._xp.where(factor, array, 0) if factor.dtype == self._xp.bool else array * factor
        return array

    def _contract(self, partial: _Partial, array: Any, source: str, target: str, dtype: str) -> Any:
        """From an array with the modes of one tensor to one with those of another."""
        operands = [_Operand(array, self._terms[source]), *filter(None, [partial.other])]
        if "offs" in self._inputs and {source, target} & {"a", "b"}:
            op = self._product(operands, self._terms[target], dtype, partial.scale)._replace(operation="grouped_mm")
            return self._framework.bind(op, {"a": array, "b": operands[1].array, "offs": self._inputs["offs"]})
        shape = (self._result if target == "e" else self._inputs[target]).shape
        return self._einsum(operands, self._terms[target], shape, dtype, partial.scale)

    def _product(self, operands: Sequence[_Operand], output: str, dtype: str, scale: complex) -> Op:
        a, b = (*operands, _Operand(None, ""))[:2]
        return Op(
            "contraction",
            f"{','.join(operand.term for operand in operands)}->{output}",
            None if scale == 1 else "scale",
            a.op,
            b.op,
            tuple(name for name, operand in zip("ab", operands, strict=False) if operand.conjugate),
            dtype,
            None if dtype in COMPLEX else b.compute,
            self._op.batch_invariant,
            () if scale == 1 else (("alpha", scale),),
        )

    def _einsum(self, operands: Sequence[_Operand], term: str, shape: Sequence[Any], dtype: str, scale: complex) -> Any:
        """An einsum into any `term` of that shape. It is summed along a length of 1, repeated along a mode that the
        operands lack, and zero off the diagonal of a repeated letter."""
        framework, first = self._framework, operands[0]
        present = "".join(operand.term for operand in operands)
        axes = [
            axis
            for axis, letter in enumerate(term)
            if letter in present and term.index(letter) == axis and not framework.is_one(shape[axis])
        ]
        output = "".join(term[axis] for axis in axes)
        if len(operands) == 1 and first[1:4] == (output, None, False) and scale == 1:
            result = framework.cast(first.array, dtype)
        else:
            arrays = {name: operand.array for name, operand in zip("ab", operands, strict=False)}
            result = framework.bind(self._product(operands, output, dtype, scale), arrays)
        if output != term:
            result = result.reshape(
                [result.shape[axes.index(axis)] if axis in axes else 1 for axis in range(len(term))]
            )
        for axis, letter in enumerate(term):
            if term.index(letter) != axis:
                on_diagonal = self._index(shape, axis, result) == self._index(shape, term.index(letter), result)
                result = self._xp.where(on_diagonal, result, 0)
        return framework.broadcast(result, shape)

    def _index(self, shape: Sequence[Any], axis: int, like: Any) -> Any:
        return self._framework.arange(shape[axis], like).reshape([shape[axis], *[1] * (len(shape) - 1 - axis)])
