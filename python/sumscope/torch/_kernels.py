"""sumscope's kernels on tensors, and the table of the operations that are built from them.

Code that covers an operation runs outside the mode. Besides these kernels it may use only what IEEE
754 defines to the bit: one addition, subtraction, multiplication or division at a time.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from torch.utils.dlpack import to_dlpack

from .. import _native, _sums
from .._question import question

Tensor: TypeAlias = Any
Handler: TypeAlias = Callable[..., Any]
Dims: TypeAlias = int | Sequence[int] | None

TYPE_NAMES = {
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
}

COVERS: dict[str, Handler] = {}
"""By an operation's name. Each takes the arguments of all overloads, and returns new tensors."""
STRATEGY_COVERS: dict[str, Handler] = {}
"""The same for those that first take the block's strategy."""


class UncoveredUse(Exception):
    """Arguments that a cover leaves to PyTorch if `passes`, and that are otherwise refused."""

    def __init__(self, detail: str = "", *, passes: bool = False) -> None:
        super().__init__(detail)
        self.passes = passes


def covers(*names: str, table: dict[str, Handler] = COVERS) -> Callable[[Handler], Handler]:
    def enter(handler: Handler) -> Handler:
        table.update(dict.fromkeys(names, handler))
        return handler

    return enter


def work_type(dtype: Any) -> Any:
    return torch.float64 if dtype == torch.float64 else torch.float32


def wide(x: Tensor) -> Tensor:
    """In the type that the steps of a composite operation are taken in."""
    return x if x is None or x.dtype in (torch.float32, torch.float64) else x.float()


def layout_of(x: Tensor) -> Any:
    """That of what PyTorch's convolutions, pools and batch norm make from `x`."""
    last = {4: torch.channels_last, 5: torch.channels_last_3d}.get(x.ndim)
    is_last = last and not x.is_contiguous() and x.is_contiguous(memory_format=last)
    return last if is_last else torch.contiguous_format


def type_name(x: Tensor) -> str:
    if x.dtype not in TYPE_NAMES:
        raise UncoveredUse(f"in {x.dtype}")
    return TYPE_NAMES[x.dtype]


@functools.lru_cache(maxsize=64)
def _product_question(strategy: str, result: str, threads: int) -> _native.Question:
    return question((strategy,), "matmul", round_to=result, at=f"threads={threads}")


def multiply(strategy: str, a: Tensor, b: Tensor, bias: Tensor = None, dtype: Any = None) -> Tensor:
    """a @ b + bias, rounded to `dtype` or their own."""
    if b.dtype != a.dtype or (bias is not None and bias.dtype != a.dtype):
        raise TypeError("the operands of a product must have one type")
    out = a.new_empty(_native.product_shape(a.shape, b.shape), dtype=dtype)
    asked = _product_question(strategy, type_name(out), torch.get_num_threads())
    given = None if bias is None else to_dlpack(bias)
    _native.write_product(to_dlpack(a), to_dlpack(b), given, type_name(a), asked, to_dlpack(out))
    return without_minus_zero(out)


def without_minus_zero(sums: Tensor) -> Tensor:
    """The zeros that padding adds could change that sign, and PyTorch's sums start from +0 too."""
    return sums.add_(0.0)


def as_tensor(result: Any, dtype: Any) -> Tensor:
    return without_minus_zero(torch.from_numpy(np.asarray(result)).to(dtype))


def reduce(
    name: str, x: Tensor, dims: Dims, keepdim: bool = True, dtype: Any = None, **more: int
) -> Tensor:
    """The true `sum`, `mean`, `var`, `std` or `norm`, rounded once. No dims stand for all."""
    type_name(x)
    axis = dims if isinstance(dims, int) else tuple(dims) if dims and x.ndim else None
    dtype = dtype or x.dtype
    threads = torch.get_num_threads()
    how = {"keepdims": keepdim, "round_to": TYPE_NAMES[dtype], **more}
    return as_tensor(getattr(_sums, name)(x, "exact", axis, threads, **how), dtype).contiguous()


def elementary(name: str, x: Tensor, *, overwrite: bool = False) -> Tensor:
    """One of the functions of core/sum/elementary.hpp, for f32 or f64."""
    out = x if overwrite else torch.empty_like(x)
    if out.stride() != x.stride() or x.data_ptr() % x.element_size():
        x = out.copy_(x)
    source, target = (to_dlpack(each.as_strided((x.numel(),), (1,))) for each in (x, out))
    _native.write_elementary(name, source, type_name(x), torch.get_num_threads(), target)
    return out
