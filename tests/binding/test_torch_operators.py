"""The functions under autograd, torch.func, autocast, torch.compile and torch.export."""

import io
import os
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from framework_cases import CASES

import tilewright as tw
from tests.slow import slow

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
every_case = pytest.mark.parametrize("name", CASES)


@pytest.fixture(autouse=True)
def no_script(torch, monkeypatch):
    monkeypatch.setenv("PYTORCH_JIT", "0")  # or make_dual spends seconds on loading decompositions


def load(torch, name, device="cpu"):
    """Our function, PyTorch's, and inputs that require gradients."""
    nn, case = torch.nn.functional, CASES[name]
    own = {"relu": nn.relu, "gelu": nn.gelu, "fast_gelu": partial(nn.gelu, approximate="tanh"), "silu": nn.silu}
    x = SimpleNamespace(
        **vars(torch) | own, constant=lambda array, like: torch.tensor(array, dtype=like.dtype, device=device)
    )
    return (
        case.ours,
        partial(case.theirs, x),
        [
            torch.tensor(a.tolist(), device=device, dtype=torch.from_numpy(a).dtype).reshape(a.shape).requires_grad_()
            for a in case.inputs()
        ],
    )


def with_gradients(torch, function, inputs):
    result = function(*inputs)
    weights = torch.arange(result.numel(), device=result.device).reshape(result.shape) + 1
    return result, torch.autograd.grad((weights * result * (1 + 2j)).real.sum(), inputs)


def record_operators(torch, function, *inputs):
    calls = []

    class Record(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments, keywords=None):
            if operator.namespace == "tilewright":
                calls.append((operator, arguments, keywords))
            return operator(*arguments, **keywords or {})

    with Record():
        function(*inputs)
    return calls


@every_case
def test_results_and_gradients_are_pytorchs(torch, torch_device, name):
    ours, theirs, inputs = load(torch, name, torch_device)
    torch.testing.assert_close(with_gradients(torch, ours, inputs), with_gradients(torch, theirs, inputs))


@every_case
def test_gradcheck_passes_in_both_modes_and_to_second_order(torch, name):
    torch.manual_seed(0)
    ours, _, inputs = load(torch, name)
    assert torch.autograd.gradcheck(ours, inputs, fast_mode=True, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(ours, inputs, fast_mode=True, check_fwd_over_rev=True)


@every_case
def test_vmap_takes_a_batch_in_any_input_and_place(torch, name):
    ours, theirs, inputs = load(torch, name)
    for index, array in enumerate(inputs):
        batch = [*inputs[:index], torch.stack([array, 2 * array], -1), *inputs[index + 1 :]]
        axes = tuple(-1 if place == index else None for place in range(len(inputs)))
        torch.testing.assert_close(*(with_gradients(torch, torch.vmap(f, axes), batch) for f in (ours, theirs)))


@pytest.mark.parametrize("name", ["diagonals", "gelu"])
@pytest.mark.parametrize("outer", ["jacfwd", "jacrev"])
@pytest.mark.parametrize("inner", ["jacfwd", "jacrev"])
def test_transforms_nest(torch, name, outer, inner):
    ours, theirs, inputs = load(torch, name)
    got, expected = (getattr(torch.func, outer)(getattr(torch.func, inner)(f, 0), 1)(*inputs) for f in (ours, theirs))
    assert expected.any()
    torch.testing.assert_close(got, expected)


def test_no_grad_holds_at_every_level_and_an_integer_result_has_no_tangent(torch):
    def cube(x):
        with torch.no_grad():
            constant = tw.einsum(",", x, x)
        return tw.einsum(",,", constant, x, x)

    three = torch.tensor(3.0)
    assert torch.func.grad(torch.func.grad(cube))(three) == 18
    assert torch.func.jvp(lambda x: x * tw.einsum(",", x, x, dtype="i32"), (three,), (three,))[1] == 27
    assert torch.func.linearize(lambda x: tw.einsum(",", x, x), three)[1](three) == 18


@pytest.mark.parametrize("name", ["gelu", "transpose_with_op", "divide", "largest", "grouped_rows"])
def test_opcheck_passes(torch, torch_device, name):
    ours, _, inputs = load(torch, name, torch_device)
    ((operator, arguments, keywords),) = record_operators(torch, ours, *inputs)
    assert set(torch.library.opcheck(operator, arguments, keywords).values()) == {"SUCCESS"}


@slow
@every_case
def test_every_case_compiles(torch, torch_device, name):
    torch.compiler.reset()
    ours, theirs, inputs = load(torch, name, torch_device)
    compiled = torch.compile(ours, fullgraph=True, dynamic=True, backend="aot_eager")
    torch.testing.assert_close(with_gradients(torch, compiled, inputs), with_gradients(torch, theirs, inputs))


def layer(x, w, bias):
    """Uses every function, and a scalar that depends on a length."""
    y = tw.einsum("...k,nk->...n", x, w, d=bias, epilogue="add_gelu", alpha=x.shape[0] ** -0.5)
    y = tw.elementwise("mn,m->mn", y, tw.reduce("mn->m", y, "max"), "subtract")
    return tw.einsum("nk,pk,p->n", tw.tensordot(tw.transpose(y), x, 1), w, bias)


def layer_inputs(torch, device, m, k=4):
    shapes = (m, k), (3, k), (3,)
    return [torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True) for shape in shapes]


def test_one_compiled_graph_trains_at_every_length(torch, torch_device):
    torch.compiler.reset()
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    for m, k in [(5, 4), (7, 6), (2, 9)]:
        inputs = layer_inputs(torch, torch_device, m, k)
        with torch.compiler.set_stance("default" if m == 5 else "fail_on_recompile"):
            torch.testing.assert_close(with_gradients(torch, compiled, inputs), with_gradients(torch, layer, inputs))


@slow
@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_inductor_trains(torch, torch_device, mode):
    torch.compiler.reset()
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, mode=mode)
    for m in (5, 5, 5, 7):
        inputs = layer_inputs(torch, torch_device, m)
        torch.testing.assert_close(with_gradients(torch, compiled, inputs), with_gradients(torch, layer, inputs))


def test_the_first_call_may_be_compiled_and_importing_loads_no_framework(torch):
    program = """
import sys
import tilewright as tw
assert not {"torch", "jax", "cupy"} & set(sys.modules)
import torch
f = torch.compile(lambda a: tw.einsum("mk,nk", a, a, alpha=0.5), fullgraph=True, backend="aot_eager")
assert f(torch.ones(2, 6)).tolist() == [[3, 3], [3, 3]]
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_compiled_function_takes_out_a_length_from_data_and_numpy_arrays(torch):
    def function(x, out):
        rows = x[x[:, 0] > 0]
        return tw.einsum("mk,mn", rows, rows, out=out, beta=2)

    x, out = torch.tensor([[1.0, 2], [-1, 5], [3, 0]]), torch.ones(2, 2)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert torch.compile(function, fullgraph=True, backend="aot_eager")(x, out) is out
    assert out.tolist() == [[12, 4], [4, 6]]
    assert type(torch.compile(lambda a: tw.transpose(a), backend="eager")(np.ones((2, 3)))) is np.ndarray


def test_a_compiled_scalar_may_change_and_a_compiled_tangent_is_kept(torch):
    x, forward_ad = torch.full((2,), 3.0), torch.autograd.forward_ad
    scaled = torch.compile(
        lambda x, s: tw.einsum("i,i", x, x, alpha=s), fullgraph=True, dynamic=True, backend="aot_eager"
    )
    assert scaled(x, 0.5) == 9
    with torch.compiler.set_stance("fail_on_recompile"):
        assert scaled(x, 2.0) == 36

    @torch.compile(fullgraph=True, dynamic=True, backend="eager")
    def tangent(x, high):
        with forward_ad.dual_level():
            clamped = tw.transpose(x, a_op="clamp", high=high)
            return forward_ad.unpack_dual(tw.einsum("i,i", forward_ad.make_dual(x, x), clamped)).tangent

    assert (tangent(x, 2.0), tangent(x, 2.5)) == (12, 15)


def test_transforms_work_inside_a_compiled_function(torch):
    def per_sample(x, w):
        return torch.vmap(torch.func.grad(lambda w, row: tw.einsum("k,nk->", row, w, b_op="square")), (None, 0))(w, x)

    x, w = torch.randn(5, 4), torch.randn(3, 4)
    torch.testing.assert_close(torch.compile(per_sample, fullgraph=True, backend="aot_eager")(x, w), 2 * w * x[:, None])


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_is_saved_and_trains_at_another_length(torch, strict):
    module = type("Layer", (torch.nn.Module,), {"forward": lambda self, x, w, bias: layer(x, w, bias)})()
    dynamic = {0: torch.export.Dim("m", min=2)}, None, None
    program = torch.export.export(module, tuple(layer_inputs(torch, "cpu", 5)), dynamic_shapes=dynamic, strict=strict)
    names = [str(node.target) for node in program.graph.nodes if "tilewright" in str(node.target)]
    assert [name.split(".")[1] for name in names] == ["einsum", "reduce", "elementwise", "transpose", *["einsum"] * 3]
    torch.export.save(program, saved := io.BytesIO())
    loaded, inputs = torch.export.load(saved).module(), layer_inputs(torch, "cpu", 8)
    torch.testing.assert_close(with_gradients(torch, loaded, inputs), with_gradients(torch, layer, inputs))


def test_meta_tensors_give_a_shape_a_type_and_the_same_errors(torch):
    a = torch.empty(2, 3, dtype=torch.int8, device="meta")
    result = tw.einsum("mk,nk->nm", a, a[:1])
    assert (result.shape, result.dtype, result.is_meta) == ((1, 2), torch.int32, True)
    with pytest.raises(tw.ArgumentError, match="length 3 in a and 2 in b"):
        tw.einsum("mk,kn", a, a)
    with pytest.raises(tw.ArgumentError, match="both meta and cpu"):
        tw.einsum("mk,nk", a, torch.ones(2, 3))


@pytest.mark.parametrize("requires_grad", [False, True])
def test_autocast_casts_the_operands_of_a_product(torch, torch_device, requires_grad):
    x = torch.full((2, 4), 1 + 2**-10, device=torch_device, requires_grad=requires_grad)
    with torch.autocast(torch_device, torch.bfloat16):
        y = tw.einsum("mk,nk", x, x, d=x[0, :2], epilogue="add")
        assert (y.dtype, y[0, 0].item()) == (torch.bfloat16, 5)
        assert tw.tensordot(x, x, dtype="f32").item() == 8
        assert tw.tensordot(x.double(), x.double()).dtype == torch.float64
        assert tw.elementwise("mn,mn", x, x).dtype == torch.float32
        assert tw.tensordot(x, x, out=x.new_empty(())).item() > 8
    if requires_grad:
        y.sum().backward()
        assert x.grad.tolist() == [[6, 6, 4, 4], [4, 4, 4, 4]]


def test_a_narrow_product_has_narrow_gradients_and_the_same_result(torch):
    x, w = (torch.randn(4, 8, dtype=torch.bfloat16, requires_grad=True) for _ in range(2))
    y = tw.einsum("mk,nk", x, w, epilogue="silu")
    assert torch.equal(y, tw.einsum("mk,nk", x.detach(), w.detach(), epilogue="silu"))
    calls = record_operators(torch, lambda: y.sum().backward())
    assert [[array.dtype for array in arguments[1:]] for _, arguments, _ in calls] == [[torch.bfloat16] * 2] * 3


@pytest.mark.parametrize(("compute", "expected"), [("bf16", 1), ("f16", 1 + 2**-12)])
def test_a_gradient_is_computed_as_its_product_is_unless_that_lacks_range(torch, compute, expected):
    x = torch.ones(2, requires_grad=True)
    tw.einsum("k,k", x, torch.full((2,), 1 + 2**-12), compute=compute).backward()
    assert x.grad.tolist() == [expected] * 2


def test_integer_weights_and_a_small_scale_keep_an_f16_gradient(torch):
    x = torch.ones(1, 2, dtype=torch.float16, requires_grad=True)
    w, scale = torch.full((2, 64), 64, dtype=torch.int8), torch.full((64,), 2.0**-14)
    y = tw.einsum("mk,kn", x, w, d=scale, epilogue="multiply")
    y.backward(torch.full_like(y, 2**-12))
    assert x.grad.tolist() == [[2**-14] * 2]


def test_equal_extremes_share_the_gradient(torch):
    x = torch.tensor([3.0, 1, 3], requires_grad=True)
    assert torch.autograd.grad(tw.reduce("i->", x, "max"), x)[0].tolist() == [0.5, 0, 0.5]
    assert torch.autograd.grad(tw.elementwise("i,", x, torch.tensor(3.0), "min").sum(), x)[0].tolist() == [0.5, 1, 0.5]


def test_only_what_the_gradient_reads_is_kept(torch):
    x, w, residual = torch.ones(2, 2, requires_grad=True), torch.ones(2, 2), torch.ones(2, 2)
    y = tw.einsum("mk,kn", x, w, d=residual, epilogue="add")
    for array in (y, residual):
        array += 1
    assert torch.autograd.grad(y.sum(), x, retain_graph=True)[0].tolist() == [[2, 2], [2, 2]]
    w += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_out_is_recorded_as_a_write(torch):
    x = torch.full((2, 2), 2.0, requires_grad=True)
    out = 5 * x
    assert tw.einsum("mk,kn", x, x, out=out, beta=2) is out
    tw.elementwise("mn,mn", out, x, "multiply", out=out)
    assert (out.tolist(), torch.autograd.grad(out.sum(), x)[0].tolist()) == ([[56, 56]] * 2, [[64, 64]] * 2)
    with pytest.raises(tw.ArgumentError, match="out is i32"):
        tw.transpose(x, out=torch.ones(2, 2, dtype=torch.int32))


def test_a_recorded_grouped_product_keeps_the_tail_of_out_and_ignores_its_gradient(torch):
    x, w, bias = (torch.ones(shape, requires_grad=True) for shape in [(2, 3), (1, 3, 1), (1, 1, 1)])
    offs, out = torch.tensor([1], dtype=torch.int32), torch.full((2, 1), 7.0)
    assert tw.grouped_mm(x, w, offs, out, d=bias, epilogue="add").tolist() == [[4], [7]]
    tw.grouped_mm(x, w, offs, d=bias, epilogue="add").backward(torch.tensor([[2], [torch.nan]]))
    assert (x.grad[:, 0].tolist(), w.grad.sum(), bias.grad.sum()) == ([2, 0], 6, 2)


def test_a_traced_scalar_obeys_the_rules_of_a_number(torch):
    x, zero = torch.ones(2, 2), torch.zeros((), requires_grad=True)
    assert tw.einsum("mk,kn", x, x, d=x * torch.nan, epilogue="bilinear", beta=zero).tolist() == [[2, 2], [2, 2]]
    for keywords, message in [
        ({"alpha": zero, "d": [x, None], "epilogue": "add"}, "not None"),
        ({"b_scale": zero}, "b_scale is traced"),
        ({"alpha": zero * 1j}, "the problem is real"),
        ({"alpha": zero.expand(2)}, "must be a number"),
        ({"alpha": zero, "d": [x] * 4, "epilogue": "add_add_add_add"}, "already 4"),
    ]:
        with pytest.raises((tw.ArgumentError, TypeError), match=message):
            tw.einsum("mk,kn", x, x, **keywords)


def test_an_op_from_the_yaml_says_that_it_has_no_gradient(torch):
    x = torch.full((2, 2), 2.0, requires_grad=True)
    y = tw.einsum("mk,kn", x, x, d=x, epilogue="add_leaky")
    with pytest.raises(tw.Error, match="'add_leaky' has no gradient"):
        y.sum().backward()


def test_a_training_step_is_captured_in_a_graph(gpu_torch):
    torch = gpu_torch
    inputs, stream, graph = layer_inputs(torch, "cuda", 64, 32), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        captured = with_gradients(torch, layer, inputs)
    for array in inputs:
        array.detach().normal_()
    graph.replay()
    torch.testing.assert_close(captured, with_gradients(torch, layer, [x.detach().requires_grad_() for x in inputs]))
