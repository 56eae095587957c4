"""Element ops that the YAML defines, and the names of those that are built in."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from codegen import expression
from codegen.diagnostics import InputError, Location, Report, quote, unknown
from codegen.expression import Expression, ExpressionError, Printer
from codegen.load.document import Node, Scalar, Table, as_items, as_table, as_text

MAX_OPS = 256
MAX_INPUTS = 5  # the sum and four D tensors
MAX_SCALARS = 4
_CODES = range(16, 2**31)  # from TWK_YAML_OP up
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")

FIELDS = {
    "inputs": "Names for its inputs: one for an a_op or b_op, two for an elementwise op, and for an epilogue the sum "
    "and then each D.",
    "scalars": "Numbers that a caller can set on each run, with their defaults. In a plain list, each defaults to 1.",
    "expr": "A C expression over the inputs and scalars.",
}

BUILT_IN_WORDS = (
    *("identity", "none", "scale", "negate", "abs", "square", "relu", "gelu", "fast_gelu", "silu"),
    *("add", "subtract", "multiply", "divide", "min", "max", "bilinear"),
)
_WORD = "|".join(BUILT_IN_WORDS)
BUILT_IN = re.compile(f"(?:{_WORD})(?:_(?:{_WORD}))*")


@dataclass(frozen=True)
class ElementOp:
    name: str
    inputs: tuple[str, ...]
    scalars: Mapping[str, float]
    expression: Expression
    text: str = field(compare=False)
    location: Location = field(compare=False)

    @cached_property
    def code(self) -> int:
        """What kernels know it by: a hash of all that defines it."""
        definition = (self.name, len(self.inputs), *self.scalars.items(), self.kernel_code("f64"))
        return _CODES[int.from_bytes(hashlib.sha256(repr(definition).encode()).digest()) % len(_CODES)]

    def kernel_code(self, precision: str) -> str:
        """A C expression over the arrays `inputs` and `scalars`, in "f32" or "f64", that calls common/math.h."""
        printer = Printer(precision == "f32", lambda name: f"twk_{name}_{precision}", self._elements)
        return printer.value(self.expression)

    def reference_code(self) -> str:
        """The same in f64, calling the C library, with each result held to the range of the kernels' arithmetic."""
        return Printer(False, str, self._elements, "in_range({}, single)".format).value(self.expression)

    @property
    def _elements(self) -> dict[str, str]:
        inputs = {name: f"inputs[{index}]" for index, name in enumerate(self.inputs)}
        return inputs | {name: f"scalars[{index}]" for index, name in enumerate(self.scalars)}


def read_element_op(key: Scalar, node: Node, report: Report) -> ElementOp:
    name = _name(key, "an element op")
    if BUILT_IN.fullmatch(name.lower()):
        raise InputError(key.location, f"'{name}' is kept for a built-in op; choose another name, such as 'my_{name}'")
    table = as_table(node, 'a mapping such as {inputs: [x], expr: "2 * x"}')
    if strangers := [key for key, _ in table.pairs.values() if key.text not in FIELDS]:
        for stranger in strangers[1:]:
            report.error(stranger.location, _unknown_field(stranger))
        raise InputError(strangers[0].location, _unknown_field(strangers[0]))
    for required in ("inputs", "expr"):
        if required not in table.pairs:
            raise InputError(key.location, f"the element op '{name}' needs '{required}'")

    inputs, scalars = _inputs(table.pairs["inputs"][1]), _scalars(table)
    variables = [*inputs, *scalars]
    if twice := next((variable for variable in variables if variables.count(variable) > 1), None):
        raise InputError(table.location, f"'{twice}' names two of the inputs and scalars of '{name}'; rename one")
    source = table.pairs["expr"][1]
    tree = _expression(source, variables)
    for unused in sorted(set(variables) - set(expression.variables_in(tree))):
        report.warning(source.location, f"the expression of '{name}' does not use '{unused}'")
    return ElementOp(name, inputs, scalars, tree, " ".join(as_text(source, "text").split()), key.location)


def _unknown_field(key: Scalar) -> str:
    if not re.fullmatch(r"\w+", key.text):
        return f"{quote(key.text)} is read as a key; put the whole expression in quotes"
    return unknown("key", key.text, FIELDS)


def _name(node: Node, what: str) -> str:
    name = as_text(node, f"the name of {what}")
    if not NAME.fullmatch(name):
        rule = "start with a letter, and use at most 40 letters, digits and underscores"
        raise InputError(node.location, f"{quote(name)} cannot name {what}; {rule}")
    return name


def _inputs(node: Node) -> tuple[str, ...]:
    items = as_items(node)
    if not 1 <= len(items) <= MAX_INPUTS:
        raise InputError(node.location, f"an element op has 1 to {MAX_INPUTS} inputs, not {len(items)}")
    return tuple(_name(item, "an input") for item in items)


def _scalars(op: Table) -> dict[str, float]:
    if "scalars" not in op.pairs:
        return {}
    node = op.pairs["scalars"][1]
    scalars: dict[str, float] = {}
    for item in as_items(node):
        if isinstance(item, Table):
            scalars |= {_name(key, "a scalar"): _default(value) for key, value in item.pairs.values()}
        else:
            scalars[_name(item, "a scalar")] = 1.0
    if len(scalars) > MAX_SCALARS:
        raise InputError(node.location, f"an element op has at most {MAX_SCALARS} scalars, not {len(scalars)}")
    return scalars


def _default(node: Node) -> float:
    try:
        return expression.read_number(as_text(node, "the scalar's default").removeprefix("+"))
    except ValueError as error:
        raise InputError(node.location, str(error)) from None


def _expression(node: Node, variables: list[str]) -> Expression:
    as_text(node, "a C expression in quotes")
    assert isinstance(node, Scalar)
    try:
        return expression.parse(node.text, variables)
    except ExpressionError as error:
        location = node.location
        if node.style in ("", "'", '"'):
            location = location._replace(column=location.column + len(node.style) + error.offset)
        raise InputError(location, str(error)) from None
