"""The subset of C expressions that element ops are written in. Kernels get C printed from the tree, never the text."""

import math
import re
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from codegen.diagnostics import counted, quote, unknown

MAX_TOKENS = 256
MAX_DEPTH = 32

# Each function and its number of arguments. common/math.h has it as twk_<name>_f32 and twk_<name>_f64.
FUNCTIONS = {
    **dict.fromkeys(("fabs", "floor", "ceil", "trunc", "rint", "sqrt", "rsqrt", "sin", "cos", "tanh"), 1),
    **dict.fromkeys(("exp", "exp2", "expm1", "log", "log2", "log1p", "erf", "erfc", "sigmoid"), 1),
    **dict.fromkeys(("fmin", "fmax", "copysign", "pow"), 2),
    "fma": 3,
}
CONSTANTS = {"M_PI": math.pi, "M_E": math.e, "M_SQRT2": math.sqrt(2), "M_SQRT1_2": math.sqrt(0.5), "M_LN2": math.log(2)}

_FUNCTION_SPELLINGS = {
    **{name + suffix: name for name in FUNCTIONS for suffix in ("", "f")},
    "abs": "fabs",
    "min": "fmin",
    "max": "fmax",
}
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/"))
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators}
_LOGICAL = ("||", "&&", "!")
_ARITHMETIC = ("+", "-", "*", "/")
_HINTS = {"**": "use pow(x, y)", "^": "use pow(x, y)", "=": "compare with '=='", "&": "use '&&'", "|": "use '||'"}
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?f?", re.ASCII | re.IGNORECASE)
_TOKEN = re.compile(r"\.?\d(?:[eE][-+]|[\w.])*|\w+|[<>=!]=|&&|\|\||\*\*|\+\+|--|/[*/]|\S", re.ASCII)


class Operation(NamedTuple):
    operator: str  # a C operator, "?" for the conditional, or one of FUNCTIONS
    operands: tuple["Expression", ...]


Expression: TypeAlias = float | str | Operation  # a str is the name of an input or a scalar


class ExpressionError(Exception):
    def __init__(self, offset: int, text: str) -> None:
        super().__init__(text)
        self.offset = offset


def parse(text: str, variables: Sequence[str]) -> Expression:
    return _Parser(text, variables).whole()


def variables_in(expression: Expression) -> Iterator[str]:
    if isinstance(expression, str):
        yield expression
    elif isinstance(expression, Operation):
        for operand in expression.operands:
            yield from variables_in(operand)


def read_number(text: str) -> float:
    """A decimal literal that f32 can hold. Raises ValueError."""
    if not _NUMBER.fullmatch(text.removeprefix("-")) or re.fullmatch(r"-?0\d+", text):
        raise ValueError(f"{quote(text)} is not a decimal number such as 2, 0.5f or 1e-3")
    value = float(text.rstrip("fF"))
    is_zero = not re.match(r"[-0.]*[1-9]", text)
    if not is_zero and not 1e-45 <= abs(value) <= 3.4028235e38:
        raise ValueError(f"{quote(text)} is outside the range of f32")
    return value


class _Parser:
    def __init__(self, text: str, variables: Sequence[str]) -> None:
        self._variables = variables
        self._tokens: list[tuple[int, str]] = []
        for match in _TOKEN.finditer(text):
            if len(self._tokens) == MAX_TOKENS:
                raise ExpressionError(match.start(), f"the expression is longer than the limit of {MAX_TOKENS} tokens")
            self._tokens.append((match.start(), match.group()))
        self._tokens.append((len(text.rstrip()), ""))
        self._tokens.reverse()
        self._depth = 0

    @property
    def _next(self) -> str:
        return self._tokens[-1][1]

    def whole(self) -> Expression:
        expression = self._conditional()
        if self._next:
            raise self._unexpected("an operator")
        return expression

    def _conditional(self) -> Expression:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ExpressionError(self._tokens[-1][0], f"the expression is nested deeper than {MAX_DEPTH} levels")
        expression = self._binary(0)
        if self._accept("?"):
            if_true = self._conditional()
            self._expect(":")
            expression = Operation("?", (expression, if_true, self._conditional()))
        self._depth -= 1
        return expression

    def _binary(self, level: int) -> Expression:
        left = self._unary()
        while _PRECEDENCE.get(self._next, -1) >= level:
            _, operator = self._tokens.pop()
            left = Operation(operator, (left, self._binary(_PRECEDENCE[operator] + 1)))
        return left

    def _unary(self) -> Expression:
        operators: list[str] = []
        while self._next in ("-", "+", "!"):
            if len(operators) == 2:
                raise self._unexpected("a value")
            operators.append(self._tokens.pop()[1])
        expression = self._primary()
        for operator in reversed(operators):
            expression = Operation(operator, (expression,))
        return expression

    def _primary(self) -> Expression:
        if self._accept("("):
            expression = self._conditional()
            self._expect(")")
            return expression
        if not re.match(r"\w|\.\d", self._next, re.ASCII):
            raise self._unexpected("a value")
        offset, word = self._tokens.pop()
        if not word.isidentifier():
            try:
                return read_number(word)
            except ValueError as error:
                raise ExpressionError(offset, str(error)) from None
        if self._accept("("):
            return self._call(offset, word)
        if word in self._variables:
            return word
        if word in CONSTANTS:
            return CONSTANTS[word]
        raise ExpressionError(offset, unknown("name", word, self._variables))

    def _call(self, offset: int, word: str) -> Expression:
        if word not in _FUNCTION_SPELLINGS:
            raise ExpressionError(offset, unknown("function", word, FUNCTIONS))
        function = _FUNCTION_SPELLINGS[word]
        arguments = [self._conditional()]
        while self._accept(","):
            arguments.append(self._conditional())
        self._expect(")")
        if len(arguments) != FUNCTIONS[function]:
            raise ExpressionError(
                offset, f"{word} takes {counted(FUNCTIONS[function], 'argument')}, not {len(arguments)}"
            )
        return Operation(function, tuple(arguments))

    def _accept(self, token: str) -> bool:
        return self._next == token and bool(self._tokens.pop())

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._unexpected(f"'{token}'")

    def _unexpected(self, wanted: str) -> ExpressionError:
        offset, token = self._tokens[-1]
        found = quote(token) if token else "the end of the expression"
        hint = f"; {_HINTS[token]}" if token in _HINTS else ""
        return ExpressionError(offset, f"expected {wanted}, but found {found}{hint}")


@dataclass(frozen=True)
class Printer:
    """Prints an expression as C in which every number has one floating type."""

    single: bool
    function: Callable[[str], str]
    variables: Mapping[str, str]
    result: Callable[[str], str] = str  # wraps each function and arithmetic operation

    def value(self, expression: Expression) -> str:
        match expression:
            case str():
                return self.variables[expression]
            case float():
                return self._literal(expression)
            case Operation("?", (condition, if_true, if_false)):
                return f"{self._condition(condition)} ? {self._operand(if_true)} : {self._operand(if_false)}"
            case Operation(function, arguments) if function in FUNCTIONS:
                return self.result(f"{self.function(function)}({', '.join(map(self.value, arguments))})")
            case Operation(operator, operands) if operator in _ARITHMETIC:
                return self.result(_applied(operator, list(map(self._operand, operands))))
        return f"{self._condition(expression)} ? {self._literal(1.0)} : {self._literal(0.0)}"

    def _operand(self, expression: Expression) -> str:
        is_bare = not isinstance(expression, Operation) or expression.operator in FUNCTIONS
        return self.value(expression) if is_bare else f"({self.value(expression)})"

    def _condition(self, expression: Expression) -> str:
        match expression:
            case Operation(operator, operands) if operator in _LOGICAL:
                return _applied(operator, [f"({self._condition(operand)})" for operand in operands])
            case Operation(operator, operands) if operator in _PRECEDENCE and operator not in _ARITHMETIC:
                return _applied(operator, list(map(self._operand, operands)))
        return f"{self._operand(expression)} != {self._literal(0.0)}"

    def _literal(self, value: float) -> str:
        if not self.single:
            return repr(value)
        (rounded,) = struct.unpack("f", struct.pack("f", value))
        return f"{value if rounded else 0.0!r}f"


def _applied(operator: str, operands: Sequence[str]) -> str:
    return operator + operands[0] if len(operands) == 1 else f" {operator} ".join(operands)
