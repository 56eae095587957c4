"""PyTorch's spelling of the cases."""

import functools
from typing import Any

import torch
from torch.nn import functional

from ..arenas.arena import Tensors
from ..cases import Case, array_type_name
from ..formula import Function, Library, formula, matrix_modes, matrix_product

TORCH = Library(
    torch,
    torch.permute,
    {
        "relu": torch.relu,
        "gelu": functional.gelu,
        "fast_gelu": functools.partial(functional.gelu, approximate="tanh"),
        "silu": functional.silu,
    },
)


def torch_dtype(dtype: str) -> Any:
    return getattr(torch, array_type_name(dtype))


def as_torch(case: Case, tensors: Tensors) -> Tensors:
    """The same memory, whether it was NumPy's or PyTorch's."""

    def convert(name: str, array: Any) -> Any:
        if isinstance(array, torch.Tensor):
            return array
        same_size = array if array.dtype.kind == "c" else array.view(f"i{array.itemsize}")
        return torch.from_numpy(same_size).view(torch_dtype(case.tensors[name].dtype))

    return {name: convert(name, array) for name, array in tensors.items()}


def has_8_bit_product(case: Case) -> bool:
    return case.is_product and case.tensors["a"].dtype[0] in "ei"


def _product(case: Case, device: Any) -> Function:
    if not has_8_bit_product(case):
        return matrix_product(case, TORCH, torch.matmul)
    if case.tensors["a"].dtype[0] == "i":
        return matrix_product(case, TORCH, torch._int_mm)
    one, dtype = torch.ones((), device=device), torch_dtype(case.tensors["e"].dtype)
    return matrix_product(case, TORCH, lambda a, b: torch._scaled_mm(a, b, one, one, out_dtype=dtype))


def contiguous_formula(case: Case, device: Any, *, prefer_matmul: bool, product: Function | None = None) -> Function:
    """einsum takes no 8-bit types, so those always go to PyTorch's matrix products."""
    is_matmul = prefer_matmul and case.is_product and matrix_modes(case)
    compute = formula(case, TORCH, _product(case, device) if is_matmul or has_8_bit_product(case) else product)
    dtype = torch_dtype(case.tensors["e"].dtype)
    if case.problem.operation == "transpose":
        return lambda a: compute(a).to(dtype, memory_format=torch.contiguous_format, copy=True)
    return lambda *inputs: compute(*inputs).to(dtype).contiguous()
