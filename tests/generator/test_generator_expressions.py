"""Element ops: what is parsed, what is refused, and what the printed C computes."""

import ctypes
import math
import subprocess

import pytest

from codegen import expression
from codegen.diagnostics import Location
from codegen.load.element_ops import ElementOp
from codegen.paths import HEADERS


def op_file(expr="x", name="mine", inputs="[x]", rest=""):
    return f"element_ops:\n  {name}:\n    inputs: {inputs}\n    expr: '{expr}'\n    {rest}\n"


@pytest.mark.parametrize(
    ("expr", "column", "message"),
    [
        ("x + xx", 16, "unknown name 'xx'; did you mean 'x'?"),
        ("tan(x)", 12, "unknown function 'tan'; did you mean 'tanh'?"),
        ("pow(x)", 12, "pow takes 2 arguments, not 1"),
        ("x ** 2", 14, "expected an operator, but found '**'; use pow(x, y)"),
        ("(x + 1", 18, "expected ')', but found the end of the expression"),
        ("x ? 1", 17, "expected ':', but found the end of the expression"),
        ("x = 1", 14, "expected an operator, but found '='; compare with '=='"),
        ("x; return 0", 13, "expected an operator, but found ';'"),
        ("x /* note */", 14, "expected an operator, but found '/*'"),
        ("x, 1", 13, "expected an operator, but found ','"),
        ("x[1]", 13, "expected an operator, but found '['"),
        ("*x", 12, "expected a value, but found '*'"),
        ("--x", 12, "expected a value, but found '--'"),
        ('"x"', 12, "expected a value, but found '\"'"),
        ("{{ x }}", 12, "expected a value, but found '{'"),
        ("x * 0x10", 16, "'0x10' is not a decimal number such as 2, 0.5f or 1e-3"),
        ("x * 010", 16, "'010' is not a decimal number such as 2, 0.5f or 1e-3"),
        ("x * 1e39", 16, "'1e39' is outside the range of f32"),
        ("x * 1e-999", 16, "'1e-999' is outside the range of f32"),
        ("(" * 32 + "x" + ")" * 32, 44, "the expression is nested deeper than 32 levels"),
        ("x+" * 128 + "x", 268, "the expression is longer than the limit of 256 tokens"),
    ],
)
def test_a_mistake_in_an_expression_is_reported_at_its_column(codegen, expr, column, message):
    assert codegen("check", op_file(expr)).errors == [f"my.yaml:4:{column}: error: {message}"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "add_fast_gelu"}, "2:3: error: 'add_fast_gelu' is kept for a built-in op"),
        ({"name": "my-op"}, "2:3: error: 'my-op' cannot name an element op"),
        ({"inputs": "[x, x]"}, "3:5: error: 'x' names two of the inputs and scalars of 'mine'"),
        ({"inputs": "[x, a, b, c, d, e]"}, "3:13: error: an element op has 1 to 5 inputs, not 6"),
        ({"rest": "scalars: [a, b, c, d, e]"}, "5:14: error: an element op has at most 4 scalars, not 5"),
        ({"rest": "scalars: {a: fast}"}, "5:18: error: 'fast' is not a decimal number"),
        ({"rest": "scalar: [a]"}, "5:5: error: unknown key 'scalar'; did you mean 'scalars'?"),
    ],
)
def test_a_mistake_in_a_definition_is_reported(codegen, changes, message):
    (error,) = codegen("check", op_file(**changes)).errors
    assert error.startswith(f"my.yaml:{message}")


def test_an_unquoted_comma_suggests_quotes(codegen):
    (error,) = codegen("check", "element_ops: {mine: {inputs: x, expr: fmax(x, 0)}}").errors
    assert error.endswith("'0)' is read as a key; put the whole expression in quotes")


def test_an_op_must_have_the_inputs_that_its_role_gives(codegen, entry):
    (error,) = codegen("check", op_file("x + y", inputs="[x, y]") + entry(a_op="mine")).errors
    assert error.endswith("'mine' has 2 inputs; 'a_op' needs an op with 1")


def test_an_included_op_may_be_repeated_but_not_changed(codegen, tmp_path):
    (tmp_path / "base.yaml").write_text(op_file("2 * x"))
    assert codegen("check", "include: base.yaml\n" + op_file("(2*x)")).status == 0
    (error,) = codegen("check", "include: base.yaml\n" + op_file("3 * x")).errors
    assert error == "my.yaml:3:3: error: 'mine' has another definition at base.yaml:2:3; rename one"


def test_an_unused_input_gets_a_warning(codegen):
    warning = "my.yaml:4:11: warning: the expression of 'mine' does not use 'y'\n"
    assert codegen("check", op_file(inputs="[x, y]")).err == warning


# With x = 3, y = -2 and s = 0.5.
VALUES = {
    "x + y * 4 - 1": -6,
    "x - y - 1": 4,
    "x / y / 2": -0.75,
    "1 / 2 * x": 1.5,
    "-x * -y": -6,
    "x - -y": 1,
    "- -x": 3,
    "(x > 0) + (y > 0) * 10": 1,
    "(x > 0) / ((x > 0) + (x > 1))": 0.5,
    "x > y == 1": 1,
    "x > 0 || y > 0 && 0": 1,
    "!x + !!y": 1,
    "x * y ? s : 7": 0.5,
    "y > 0 ? 1 : x > 5 ? 2 : 3": 3,
    "(x ? 0 : 1) ? 4 : 5": 5,
    "1.5e1f + .25 + 2. + 1e-45": 17.25,
    "max(x, y) + min(x, y) * abs(y) + fabsf(y)": 1,
    "M_PI * x": 3 * math.pi,
    "x / 0": math.inf,
    "fma(x, y, s)": -5.5,
    "copysign(x, y) + pow(x, y)": -3 + 1 / 9,
    "rsqrt(x)": 3**-0.5,
    "sigmoid(y + s)": 1 / (1 + math.exp(1.5)),
    "rint(x - s) + floor(y + s) * 10 + ceil(y + s) * 100 + trunc(y - s) * 1000": -2118,
    **{
        f"{name}(x * s)": getattr(math, name)(1.5)
        for name in ("sqrt", "sin", "cos", "tanh", "exp", "exp2", "expm1", "log", "log2", "log1p", "erf", "erfc")
    },
}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """Each of VALUES as the kernels compute it, in both precisions, and as the reference does."""
    ops = {
        f"op{index:02}": ElementOp("", ("x", "y"), {"s": 0.5}, expression.parse(text, "xys"), text, Location(""))
        for index, text in enumerate(VALUES)
    }
    source = '#include "common/math.h"\n'
    for name, op in ops.items():
        for precision, real in (("f32", "float"), ("f64", "double")):
            source += f"{real} {name}_{precision}({real} *inputs, {real} *scalars) "
            source += f"{{ return {op.kernel_code(precision)}; }}\n"
    library = tmp_path_factory.mktemp("expressions") / "ops.so"
    flags = ["-std=c11", "-Wall", "-Werror", "-shared", "-fPIC", f"-I{HEADERS}"]
    subprocess.run(["cc", *flags, "-x", "c", "-", "-o", library, "-lm"], input=source, text=True, check=True)
    return ctypes.CDLL(library)


@pytest.mark.parametrize(
    ("precision", "real", "ulp"), [("f32", ctypes.c_float, 2**-23), ("f64", ctypes.c_double, 2**-52)]
)
@pytest.mark.parametrize("text", VALUES)
def test_kernels_compute_what_c_would_with_real_numbers(compiled, text, precision, real, ulp):
    function = compiled[f"op{list(VALUES).index(text):02}_{precision}"]
    function.restype = real
    assert function((real * 2)(3, -2), (real * 1)(0.5)) == pytest.approx(VALUES[text], rel=8 * ulp, abs=0)


@pytest.fixture
def reference(codegen, tmp_path):
    """Evaluates expressions as the reference does, with the range of f32 if `single`."""

    def evaluate(texts, *, single):
        ops = (
            f"  op{index:02}: {{inputs: [x, y], scalars: {{s: 0.5}}, expr: '{text}'}}\n"
            for index, text in enumerate(texts)
        )
        assert codegen("configure --arch generic --out out --rules rules", "element_ops:\n" + "".join(ops)).status == 0
        (tmp_path / "main.c").write_text("""
            #include <stdio.h>
            #include "common/abi/row.h"
            const twi_arch_table twi_generic_table;
            int main(void) {
                for (const twi_yaml_op *const *op = twi_yaml_ops; *op; op++)
                    printf("%.17g\\n", (*op)->evaluate((double[]){3, -2}, (*op)->scalar_defaults, SINGLE));
            }
        """)
        flags = ["-Wall", "-Wextra", "-Werror", f"-I{HEADERS}", f"-DSINGLE={single:d}"]
        subprocess.run(["cc", *flags, "main.c", "rules/index.c", "-lm"], check=True)
        return list(map(float, subprocess.check_output(["./a.out"], text=True).split()))

    return evaluate


def test_the_reference_computes_the_same(reference):
    assert reference(VALUES, single=False) == pytest.approx(list(VALUES.values()), rel=2**-51, abs=0)


def test_the_reference_overflows_where_the_kernels_do(reference):
    texts = ["log(exp(30 * x))", "log(exp(29 * x))", "log(exp(60 * y))", "x * 2e38 / 2e38"]
    assert reference(texts, single=True) == pytest.approx([math.inf, 87, -math.inf, math.inf], rel=1e-15)
    assert reference(texts, single=False) == pytest.approx([90, 87, -120, 3], rel=1e-15)


def test_every_function_has_a_value_above():
    tested = " ".join(VALUES).replace("max(", "fmax(").replace("min(", "fmin(").replace("fabsf", "fabs")
    assert [name for name in expression.FUNCTIONS if f"{name}(" not in tested] == []
