"""The functions under jit, grad and vmap, and the handler that XLA calls."""

import re
import subprocess
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from framework_cases import CASES
from numpy.testing import assert_allclose, assert_array_equal

import tilewright as tw
from tests.slow import RUNS_SLOW_TESTS

SOURCES = Path(__file__).parents[2] / "src"

# The rules are shared with PyTorch, whose tests take every case. XLA compiles each for a second.
QUICK_CASES = ("diagonals", "real_by_conjugate", "gelu", "traced_weight", "largest", "grouped_columns")


def load(jax, name):
    nn, case = jax.nn, CASES[name]
    own = {"relu": nn.relu, "gelu": partial(nn.gelu, approximate=False), "fast_gelu": nn.gelu, "silu": nn.silu}
    x = SimpleNamespace(**vars(jax.numpy) | own, constant=lambda array, like: array)
    return case.ours, partial(case.theirs, x), case.inputs()


def derivatives(jax, function, *inputs):
    """Of a batch of two: results, tangents, cotangents, and the tangents of those."""

    def first_order(*inputs):
        result, pull = jax.vjp(function, *inputs)
        return result, pull(result * (1 + 2j if result.dtype.kind == "c" else 2))

    batches = [jax.numpy.stack([array, array + 1], -1) for array in inputs]
    return jax.jvp(jax.vmap(first_order, -1), batches, [batch[..., ::-1] for batch in batches])


@pytest.mark.parametrize("name", CASES if RUNS_SLOW_TESTS else QUICK_CASES)
def test_derivatives_and_batches_are_jaxs(jax_device, name):
    jax, device = jax_device
    with jax.enable_x64(), jax.default_device(device):
        ours, theirs, inputs = load(jax, name)
        got, expected = jax.jit(lambda *arrays: [derivatives(jax, f, *arrays) for f in (ours, theirs)])(*inputs)
        jax.tree.map(partial(assert_allclose, rtol=1e-9, atol=1e-9, strict=True), got, expected)


def test_a_training_step_is_three_custom_calls_and_no_copy(jax_device, values):
    jax, device = jax_device
    x, w, y = (jax.device_put(values(*shape), device).astype("bfloat16") for shape in [(96, 64), (80, 64), (96, 80)])

    def step(x, w):
        result, pull = jax.vjp(partial(tw.einsum, "mk,nk"), x, w)
        return result, *pull(y)

    text = jax.jit(step).lower(x, w).as_text()
    assert re.findall(r"custom_call @(\w+)", text) == ["tilewright"] * 3
    assert not re.search(r"stablehlo\.(transpose|convert|dot)", text)
    for got, expected in zip(jax.jit(step)(x, w), (x @ w.T, y @ w, y.T @ x), strict=True):
        assert_array_equal(got, expected, strict=True)


def test_a_loop_runs_in_order_with_a_workspace(jax_device, values):
    jax, device = jax_device
    a, b = values(3, 1 << 15), values(1 << 15, 2)

    def step(total, _):
        return tw.einsum("mk,kn", a + total[0, 0] % 2, b, d=total, epilogue="add") + 1, None

    expected = np.zeros((3, 2), np.float32)
    for _ in range(5):
        expected = (a + expected[0, 0] % 2) @ b + expected + 1
    loop = jax.jit(lambda total: jax.lax.scan(step, total, length=5)[0])
    for _ in range(3):
        assert_array_equal(loop(jax.device_put(np.zeros_like(expected), device)), expected)


def test_gradients_work_outside_jit_and_integers_have_none(jax):
    x, w = jax.numpy.ones((2, 3)), np.arange(6, dtype=np.int8).reshape(3, 2)
    assert jax.grad(lambda x: tw.einsum("mk,kn->", x, w))(x).tolist() == [[1, 5, 9]] * 2
    assert jax.grad(lambda x: x.sum() * tw.einsum("mk->", x, dtype="i32"))(x).tolist() == [[6] * 3] * 2


def test_constants_inside_jit_take_the_scalars_of_a_yaml_op(jax):
    x = jax.numpy.arange(4.0)
    assert jax.jit(lambda: tw.transpose(x, a_op="clamp", low=1, high=2.5))().tolist() == [1, 1, 2, 2.5]
    with pytest.raises(tw.Error, match="'clamp' has no gradient"):
        jax.jvp(partial(tw.transpose, a_op="clamp"), (x,), (x,))


def test_sharded_arrays_are_gathered_and_shard_map_runs_each_part(jax, values):
    spec, mesh = jax.sharding.PartitionSpec, jax.sharding.Mesh(jax.devices("cpu"), "x")
    x, w = values(4, 3), values(3, 2)
    rows = jax.device_put(x, jax.sharding.NamedSharding(mesh, spec("x")))
    assert_array_equal(tw.einsum("mk,kn", rows, w), x @ w)
    each = jax.shard_map(partial(tw.einsum, "mk,kn"), mesh=mesh, in_specs=(spec("x"), spec()), out_specs=spec("x"))
    assert_array_equal(jax.jit(jax.grad(lambda w: (each(rows, w) ** 2).sum()))(w), 2 * x.T @ x @ w)
    with jax.set_mesh(jax.sharding.Mesh(mesh.devices, "x", axis_types=(jax.sharding.AxisType.Explicit,))):
        gradient = jax.grad(lambda x: tw.einsum("mk,kn->", x, w))(jax.device_put(x, spec("x")))
    assert (gradient.tolist(), gradient.sharding.spec[0]) == ([w.sum(1).tolist()] * 4, "x")


def test_an_exported_function_names_its_problem(jax):
    x = np.ones((2, 3), np.float32)
    function = jax.jit(lambda x: tw.einsum("mk,nk", x, x, alpha=0.5))
    export = partial(jax.export.export, disabled_checks=[jax.export.DisabledSafetyCheck.custom_call("tilewright")])
    assert export(function)(x).call(x).tolist() == [[1.5] * 2] * 2
    assert re.search('"hip".*contraction mk,nk->mn', export(function, platforms=["rocm"])(x).mlir_module())
    with pytest.raises(tw.ArgumentError, match="symbolic"):
        export(function)(jax.ShapeDtypeStruct(jax.export.symbolic_shape("m, 3"), np.float32))


def test_faults_are_raised_while_tracing_or_by_xla(jax):
    x = jax.device_put(np.ones((2, 3), np.float32), jax.devices("cpu")[0])
    for call, message in [
        (lambda x: tw.einsum("mk,kn", x, x), "length 3 in a and 2 in b"),
        (lambda x: tw.transpose(x, dtype="f64"), "jax_enable_x64"),
        (lambda x: tw.transpose(x, dtype="i8"), "ambiguous"),
    ]:
        with pytest.raises(tw.ArgumentError, match=message):
            jax.eval_shape(call, x)
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="tilewright: offset 1 is 1"):
        jax.jit(tw.grouped_mm)(x, x.T, np.array([2, 1], np.int32)).block_until_ready()


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"problem": "transpose mn->nm m=2 n=4"}, "A does not fit in its buffer of 6 elements"),
        ({"problem": "elementwise m,m->m m=6"}, "no buffer for B"),
        ({"problem": "transpose m->m m=6", "scalar_alpha": np.ones(1)}, "'alpha' is not a pair of f64"),
        ({"problem": "transpose m->m m=6", "beta": 1.0}, "'beta' is unknown"),
        ({}, "needs the attributes"),
    ],
)
def test_the_handler_refuses_a_call_that_does_not_match_its_problem(jax, attributes, message):
    import tilewright.jax  # noqa: F401

    x = jax.device_put(np.ones(6, np.float32), jax.devices("cpu")[0])
    call = jax.ffi.ffi_call("tilewright", [x, jax.ShapeDtypeStruct((0,), np.uint8)])
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=message):
        call(x, backend="cpu", **attributes)[0].block_until_ready()


# Each of our structs, with its name in XLA and the fields that XLA names otherwise.
STRUCTS = [
    ("extension", "decltype(XLA_FFI_Metadata_Extension::extension_base)", {}),
    ("version", "XLA_FFI_Api_Version", {}),
    ("metadata", "XLA_FFI_Metadata", {}),
    ("metadata_extension", "XLA_FFI_Metadata_Extension", {}),
    ("error_args", "XLA_FFI_Error_Create_Args", {}),
    ("stream_args", "XLA_FFI_Stream_Get_Args", {}),
    ("ordinal_args", "XLA_FFI_DeviceOrdinal_Get_Args", {}),
    ("api", "XLA_FFI_Api", {"error_create": "XLA_FFI_Error_Create", "stream_get": "XLA_FFI_Stream_Get",
                            "device_ordinal_get": "XLA_FFI_DeviceOrdinal_Get"}),
    ("buffer", "XLA_FFI_Buffer", {}),
    ("buffers", "XLA_FFI_Args", {"buffers": "args"}),
    ("buffers", "XLA_FFI_Rets", {"buffers": "rets"}),
    ("string", "XLA_FFI_ByteSpan", {}),
    ("array", "XLA_FFI_Array", {}),
    ("attrs", "XLA_FFI_Attrs", {}),
    ("call_frame", "XLA_FFI_CallFrame", {}),
]  # fmt: skip
CONSTANTS = {
    "API_MAJOR": "== XLA_FFI_API_MAJOR",
    "API_MINOR": "<= XLA_FFI_API_MINOR",
    "EXTENSION_METADATA": "== +XLA_FFI_Extension_Metadata",
    "COMMAND_BUFFER_COMPATIBLE": "== +XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE",
    "INVALID_ARGUMENT": "== +XLA_FFI_Error_Code_INVALID_ARGUMENT",
    "INTERNAL": "== +XLA_FFI_Error_Code_INTERNAL",
    "ATTR_ARRAY": "== +XLA_FFI_AttrType_ARRAY",
    "ATTR_STRING": "== +XLA_FFI_AttrType_STRING",
    "F64": "== +XLA_FFI_DataType_F64",
}


def test_the_structs_and_constants_are_those_of_jaxlibs_header(jax, tmp_path):
    header = (SOURCES / "xla/ffi.h").read_text()
    bodies = dict(re.findall(r"typedef struct twi_xla_(\w+) \{(.*?)\}", header, re.S))
    assert bodies.keys() == {name for name, _, _ in STRUCTS}
    assert set(re.findall(r"TWI_XLA_(\w+) =", header)) == CONSTANTS.keys()
    facts = [f"TWI_XLA_{name} {comparison}" for name, comparison in CONSTANTS.items()]
    for name, xla, renamed in STRUCTS:
        for field in re.findall(r"(\w+)(?:[,;]|\)\(twi)", bodies[name]):
            ours, theirs = f"twi_xla_{name}", renamed.get(field, field)
            facts.append(f"offsetof({ours}, {field}) == offsetof({xla}, {theirs})")
            facts.append(f"sizeof({ours}::{field}) == sizeof({xla}::{theirs})")
    assert len(facts) > 140
    source = '#include "xla/ffi.h"\n#include "xla/ffi/api/c_api.h"\n' + "".join(f"static_assert({f});\n" for f in facts)
    (tmp_path / "facts.cc").write_text(source)
    command = ["c++", "-std=c++17", "-fsyntax-only", "-I", SOURCES, "-isystem", jax.ffi.include_dir(), "facts.cc"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
